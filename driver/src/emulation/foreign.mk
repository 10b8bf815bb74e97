# Runs a project that has no `make hostsim` of its own. `gaia_ml simulate` reads this after the project's Makefile.

EMULATION := Work/hostsim/emulation
# Such kernels may give their file-scope tables the same names.
KERNELS_APART := yes
HOSTSIM_CXX ?= g++
export HOSTSIM_PART := $(AIE_PART)
export HOSTSIM_STACK_BYTES := $(AIE_STACK_SIZE)
export HOSTSIM_PORTS := $(EMULATION)/ports.txt

include $(EMULATION)/build.mk

.PHONY: emulate
emulate: $(BUILD)/model
	@mkdir -p hostsim_output
	@$<
