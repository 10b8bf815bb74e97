# Builds the host emulation of the project in the current directory. `make hostsim` runs this.
#
# Build time matters more than run time. Sources are joined into five translation units, and only
# the one that computes lanes and moves words is optimised.

EMULATION ?= hostsim
BUILD := Work/hostsim
FLAGS := -std=c++20 -pipe -ffp-contract=off -fno-strict-aliasing -fno-exceptions -fno-rtti \
	-fno-asynchronous-unwind-tables -I$(EMULATION)/include -I. -Igraph -Ikernels -Iweights
SANITIZERS := -g1 -fasynchronous-unwind-tables -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
EXTRA_FLAGS := $(if $(filter-out 0,$(HOSTSIM_SANITIZE)),$(SANITIZERS)) $(HOSTSIM_CXXFLAGS)

alternate = $(if $1,$(firstword $1) $(call alternate,$(wordlist 3,$(words $1),$1)))

KERNELS := $(sort $(wildcard kernels/*.cpp))
API := $(wildcard $(EMULATION)/include/*.h $(EMULATION)/include/*/*.hpp)
PROJECT := $(wildcard graph/* kernels/* weights/*)
RUNTIME := $(wildcard $(EMULATION)/runtime/*pp $(EMULATION)/runtime/core/*pp)

UNITS := $(if $(KERNELS_APART),,odd_kernels even_kernels) core runtime graph
odd_kernels := $(call alternate,$(KERNELS))
even_kernels := $(filter-out $(odd_kernels),$(KERNELS))
core := $(sort $(wildcard $(EMULATION)/runtime/core/*.cpp))
runtime := $(sort $(wildcard $(EMULATION)/runtime/*.cpp))
graph := graph/model_graph.cpp
APART := $(if $(KERNELS_APART),$(KERNELS:kernels/%.cpp=$(BUILD)/kernel_%.o))

unexport INPUT
export HOSTSIM_SETTINGS := $(HOSTSIM_CXX) $(FLAGS) $(EXTRA_FLAGS) $(sort $(PROJECT))

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: all always

all: $(BUILD)/model
	@:

$(BUILD)/model: $(APART) $(UNITS:%=$(BUILD)/%.o)
	@$(HOSTSIM_CXX) $^ $(EXTRA_FLAGS) -o $@

$(BUILD)/odd_kernels.o $(BUILD)/even_kernels.o $(BUILD)/graph.o: $(PROJECT)
$(BUILD)/core.o $(BUILD)/runtime.o: $(RUNTIME)
$(BUILD)/core.o: OPTIMISE := -O1

$(UNITS:%=$(BUILD)/%.o): $(BUILD)/%.o: $(API) $(BUILD)/settings
	@$(HOSTSIM_CXX) $(FLAGS) $(OPTIMISE) $(EXTRA_FLAGS) $(addprefix -include ,$($*)) -c -x c++ /dev/null -o $@

# Kernels that are compiled apart share their headers, precompiled.
$(APART): $(BUILD)/kernel_%.o: kernels/%.cpp $(PROJECT) $(BUILD)/common.hpp.gch
	@$(HOSTSIM_CXX) $(FLAGS) $(EXTRA_FLAGS) -include $(BUILD)/common.hpp -c $< -o $@

$(BUILD)/common.hpp.gch: $(API) $(BUILD)/settings
	@printf '#include <%s>\n' adf.h aie_api/aie_adf.hpp cmath cstdint > $(basename $@)
	@$(HOSTSIM_CXX) $(FLAGS) $(EXTRA_FLAGS) -x c++-header $(basename $@) -o $@

# Changes when the flags do, or when a source comes or goes.
$(BUILD)/settings: always
	@mkdir -p $(BUILD)
	@printenv HOSTSIM_SETTINGS | cmp -s - $@ || printenv HOSTSIM_SETTINGS > $@
