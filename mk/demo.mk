# SPDX-License-Identifier: GPL-2.0 OR MIT
# make demo                                                  with a simulated device
# make demo RECORDINGS="FILE..." [THRESHOLD=T] [LENGTH=S]    with your own boots, the good ones first

.PHONY: demo demo-programs check-demo

DEMO := BUILD="$(abspath $(BUILD))" scripts/demo/run.sh

demo-programs: all modules $(addprefix $(BUILD)/,bpv-sim bpv-board-model bpv-boardctl)

demo:
	@scripts/setup.sh build guest demo
	@echo "Building the programs and the kernel modules"
	@$(MAKE) -s -j$(JOBS) demo-programs quiet=@
	@$(DEMO) $(if $(THRESHOLD),--threshold $(THRESHOLD)) $(if $(LENGTH),--length $(LENGTH)) -- \
		$(strip $(RECORDINGS))

check: check-demo
check-demo: demo-programs
	@$(DEMO)
