# SPDX-License-Identifier: GPL-2.0 OR MIT
# Tests that run on the host: cmocka for libbpv, bats for the programs.

.PHONY: test-programs unit-programs check-unit check-cli check-cli-long check-cli-recordings

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
SIM_OBJECTS := $(call objects,$(filter-out %/main.c,$(wildcard tests/sim/*.c)))
BATS := BUILD="$(abspath $(BUILD))" bats --print-output-on-failure --timing

$(BUILD)/obj/tests/%.o: BPV_CPPFLAGS += -Itests
$(eval $(call program,bpv-sim,tests/sim,test-programs))

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(SIM_OBJECTS) $(LIBBPV)
	@mkdir -p $(@D)
	$(call quiet,LD) $(LINK) -lcmocka

test-programs: unit-programs
unit-programs: $(UNIT_TESTS)

check: check-unit check-cli
check-unit: $(filter-out $(SKIP:%=$(BUILD)/%),$(UNIT_TESTS))
	@set -e; for test in $^; do echo "== $$test"; $(RUNNER) $$test; done

check-cli: all test-programs
	$(BATS) tests/cli

check-long: check-cli-long
check-cli-long: all test-programs
	$(BATS) tests/long

check-recordings: check-cli-recordings
check-cli-recordings: all test-programs
	DATA="$(DATA)" $(BATS) tests/recordings
