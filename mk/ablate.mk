# SPDX-License-Identifier: GPL-2.0 OR MIT
# make ablate [SEEDS=N] [TRIALS='FOLDER...']: what each of the detector's constants buys.

.PHONY: ablate

SEEDS ?= 6

test-programs: $(BUILD)/bpv-ablate
$(BUILD)/bpv-ablate: \
	$(call objects,$(filter-out tests/sim/main.c,$(call sources_in,tests/ablate tests/sim))) \
	$(LIBBPV)
	$(call quiet,LD) $(LINK)

ablate: $(BUILD)/bpv-ablate
	@$< $(SEEDS) $(TRIALS)
