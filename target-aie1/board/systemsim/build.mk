# Builds the project's own host and mover with the emulated graph, and stand-ins for XRT and HLS. `make systemsim` runs this.

include hostsim/build.mk

STAND_INS := board/systemsim
SYSTEM_FLAGS := -pipe -ffp-contract=off -fno-strict-aliasing -Wno-unknown-pragmas -I$(STAND_INS)/include $(EXTRA_FLAGS)
SYSTEM_FILES := $(wildcard board/host/* board/pl/* $(STAND_INS)/*pp $(STAND_INS)/include/*.h $(STAND_INS)/include/xrt/*) $(RUNTIME) $(API) $(BUILD)/settings

$(BUILD)/system: $(addprefix $(BUILD)/,$(addsuffix .o,host stand_ins mover idle_graph $(filter-out graph,$(UNITS))))
	@$(HOSTSIM_CXX) $^ $(EXTRA_FLAGS) -o $@

# The host has its own copy of the code that it shares with the emulation.
$(BUILD)/host.o: $(SYSTEM_FILES)
	@$(HOSTSIM_CXX) -std=c++17 $(SYSTEM_FLAGS) -Dhostsim=host_copy $(addprefix -include ,$(HOST_SOURCES)) -c -x c++ /dev/null -o $@

$(BUILD)/stand_ins.o: $(SYSTEM_FILES)
	@$(HOSTSIM_CXX) -std=c++20 $(SYSTEM_FLAGS) $(addprefix -include $(STAND_INS)/,array.cpp link.cpp xrt.cpp) -c -x c++ /dev/null -o $@

$(BUILD)/mover.o: $(SYSTEM_FILES)
	@$(HOSTSIM_CXX) -std=c++17 $(SYSTEM_FLAGS) -c $(STAND_INS)/call.cpp -o $@

$(BUILD)/idle_graph.o: $(PROJECT) $(API) $(BUILD)/settings
	@$(HOSTSIM_CXX) $(FLAGS) $(EXTRA_FLAGS) -Dmain=simulator_main -c graph/model_graph.cpp -o $@
