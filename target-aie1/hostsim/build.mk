# Builds the host emulation of the project in the current directory. `make hostsim` runs this.
#
# Build time matters more than run time. Sources are joined into five translation units, and only
# the one that computes lanes and moves words is optimised.

BUILD := Work/hostsim
FLAGS := -std=c++20 -pipe -ffp-contract=off -fno-strict-aliasing -fno-exceptions -fno-rtti \
	-fno-asynchronous-unwind-tables -Ihostsim/include -I. -Igraph -Ikernels -Iweights

alternate = $(if $1,$(firstword $1) $(call alternate,$(wordlist 3,$(words $1),$1)))

KERNELS := $(sort $(wildcard kernels/*.cpp))
API := $(wildcard hostsim/include/*.h hostsim/include/*/*.hpp)
PROJECT := $(wildcard graph/* kernels/* weights/*)
RUNTIME := $(wildcard hostsim/runtime/*pp hostsim/runtime/core/*pp)

UNITS := odd_kernels even_kernels core runtime graph
odd_kernels := $(call alternate,$(KERNELS))
even_kernels := $(filter-out $(odd_kernels),$(KERNELS))
core := $(sort $(wildcard hostsim/runtime/core/*.cpp))
runtime := $(sort $(wildcard hostsim/runtime/*.cpp))
graph := graph/model_graph.cpp

unexport INPUT
export HOSTSIM_SETTINGS := $(HOSTSIM_CXX) $(FLAGS) $(HOSTSIM_CXXFLAGS) $(sort $(PROJECT))

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: all always

all: $(BUILD)/model
	@:

$(BUILD)/model: $(UNITS:%=$(BUILD)/%.o)
	@$(HOSTSIM_CXX) $^ $(HOSTSIM_CXXFLAGS) -o $@

$(BUILD)/odd_kernels.o $(BUILD)/even_kernels.o $(BUILD)/graph.o: $(PROJECT)
$(BUILD)/core.o $(BUILD)/runtime.o: $(RUNTIME)
$(BUILD)/core.o: OPTIMISE := -O1

$(UNITS:%=$(BUILD)/%.o): $(BUILD)/%.o: $(API) $(BUILD)/settings
	@$(HOSTSIM_CXX) $(FLAGS) $(OPTIMISE) $(HOSTSIM_CXXFLAGS) $(addprefix -include ,$($*)) -c -x c++ /dev/null -o $@

# Changes when the flags do, or when a source comes or goes.
$(BUILD)/settings: always
	@mkdir -p $(BUILD)
	@printenv HOSTSIM_SETTINGS | cmp -s - $@ || printenv HOSTSIM_SETTINGS > $@
