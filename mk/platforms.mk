# SPDX-License-Identifier: GPL-2.0 OR MIT
# The other kernels and architectures that bpv is tested on.

.PHONY: arm64-programs check-platforms check-unit-arm64 check-arm-builds test-debug

# Runs make for arm64, against Debian's libraries in the cache.
CROSS_MAKE = sysroot=$$(scripts/fetch.sh sysroot-arm64) && \
	PKG_CONFIG_SYSROOT_DIR="$$sysroot" QEMU_LD_PREFIX="$$sysroot" \
	PKG_CONFIG_LIBDIR="$$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$$sysroot/usr/share/pkgconfig" \
	$(MAKE) -j$(JOBS) BUILD=$(BUILD)/arm64 RUNNER=qemu-aarch64 AR=aarch64-linux-gnu-ar \
	CC="aarch64-linux-gnu-gcc --sysroot=$$sysroot"

arm64-programs: $(OVERLAYS) $(TEST_OVERLAYS)
	@$(CROSS_MAKE) all kselftest-programs unit-programs

# Emulation is too slow to measure error rates. On a few devices, they must equal the host's.
RATE_TESTS := unit/test_accuracy unit/test_type_rates unit/test_warm_rates
FEW_DEVICES := BPV_SEEDS=1 BPV_DEVICES=1 WARM_DEVICES=1

check-unit-arm64: arm64-programs $(RATE_TESTS:%=$(BUILD)/%)
	@$(CROSS_MAKE) check-unit SKIP='$(RATE_TESTS)'
	@set -e; export $(FEW_DEVICES) QEMU_LD_PREFIX="$$(scripts/fetch.sh sysroot-arm64)"; \
	for test in $(RATE_TESTS); do \
		$(BUILD)/$$test 2>&1 | grep % >$(BUILD)/$$test.rates; \
		qemu-aarch64 $(BUILD)/arm64/$$test 2>&1 | grep % | diff $(BUILD)/$$test.rates -; \
		echo "$$test: the same rates on arm64"; \
	done

check-arm-builds: overlays
	PI_KERNELS='6.1-arm64 6.12-arm64' $(BATS) tests/cli/overlays.bats
	$(MAKE) modules KERNEL=6.1-armhf

OTHER_KSELFTESTS := $(addprefix kselftest-,6.1-arm64 6.12-arm64 6.12-amd64 newest-amd64)
.PHONY: $(OTHER_KSELFTESTS)
$(OTHER_KSELFTESTS): kselftest-%:
	$(MAKE) kselftest KERNEL=$*

check-platforms: check-unit-arm64 check-arm-builds $(OTHER_KSELFTESTS)
check-long: $(OTHER_KSELFTESTS)
check-aside: check-unit-arm64 check-arm-builds

test-debug:
	scripts/setup.sh build guest test debug
	@$(RIG) scripts/debug-kernel.sh
	$(MAKE) -j$(JOBS) all test-programs
	GUEST_TIMEOUT_S=3600 $(MAKE) kselftest KERNEL=debug-amd64
