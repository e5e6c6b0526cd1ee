# SPDX-License-Identifier: GPL-2.0 OR MIT
# make lab: real firmware in QEMU with a modelled draw, and which changes to it bpv sees.
# BPV=PATH scores another build.

.PHONY: lab lab-record lab-score check-lab

BPV ?= $(BUILD)/bpv
LAB_PLUGIN := $(BUILD)/lab-plugin.so
LAB_PYTHON := PATH="$$PATH:/usr/sbin:/sbin" /usr/bin/python3 -B

$(LAB_PLUGIN): $(wildcard tests/lab/plugin/*)
	@mkdir -p $(@D)
	$(call quiet,CC) $(CC) $(BPV_CPPFLAGS) $(BPV_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ \
		$(filter %.c,$^) -lglib-2.0

test-programs: $(LAB_PLUGIN)

lab:
	scripts/setup.sh build long-lab
	$(MAKE) -j$(JOBS) $(BPV) lab-record
	$(MAKE) lab-score

lab-record: $(LAB_PLUGIN)
	@$(LAB_PYTHON) tests/lab/record.py $(LAB_PLUGIN)

lab-score: $(BPV)
	@$(LAB_PYTHON) tests/lab/score.py $(BPV)

check-aside: check-lab
check-lab: $(LAB_PLUGIN)
	BUILD="$(abspath $(BUILD))" $(LAB_PYTHON) -m unittest discover -v tests/lab
