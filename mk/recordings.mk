# SPDX-License-Identifier: GPL-2.0 OR MIT
# Tests of reading: the fuzzers, and the iiod that the guest's tests talk to.
#
# make check-fuzz [FUZZ_RUNS=N] [FUZZ_SEED=N]

.PHONY: fuzzers check-fuzz check-fuzz-long

kselftest: $(BUILD)/unpacked/iiod.stamp $(BUILD)/unpacked/iiod-with-hwmon
$(BUILD)/unpacked/iiod-with-hwmon: $(BUILD)/unpacked/iiod.stamp
	folder=$$(scripts/fetch.sh iiod) && cp "$$folder/iiod" $@

FUZZ_RUNS ?= 5000
FUZZ_SEED ?= 1
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all
FUZZ_SOURCES := kernel/capture/edge.c kernel/capture/reduce.c $(filter-out %/main.c,$(wildcard tests/sim/*.c)) \
	$(call sources_in,$(addprefix userspace/lib/,core signal input stages detect extract model))

# This rule runs in the make below, whose objects are all instrumented.
$(BUILD)/%-fuzzer: $(BUILD)/obj/tests/fuzz/%.o $(call objects,$(FUZZ_SOURCES))
	$(call quiet,LD) $(LINK) -fsanitize=fuzzer

fuzzers:
	$(MAKE) -j$(JOBS) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS="$(FUZZ_CFLAGS)" \
		$(patsubst tests/fuzz/%.c,$(FUZZ_BUILD)/%-fuzzer,$(wildcard tests/fuzz/*.c))

check: check-fuzz
check-fuzz: fuzzers
	tests/fuzz/run.sh $(FUZZ_BUILD) $(FUZZ_RUNS) $(FUZZ_SEED)

check-aside: check-fuzz-long
check-fuzz-long: fuzzers
	tests/fuzz/run.sh $(FUZZ_BUILD) 20000 $(FUZZ_SEED)
