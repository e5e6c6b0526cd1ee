# SPDX-License-Identifier: GPL-2.0 OR MIT
# Tests of reading: the fuzzers, and the iiod that the guest's tests talk to.

.PHONY: fuzzers check-fuzz check-fuzz-long

kselftest: $(BUILD)/unpacked/iiod.stamp
