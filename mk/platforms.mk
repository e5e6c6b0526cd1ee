# SPDX-License-Identifier: GPL-2.0 OR MIT
# The other kernels and architectures that bpv is tested on.

.PHONY: arm64-guest-programs check-platforms check-unit-arm64 test-debug

# Runs make for arm64, against Debian's libraries in the cache.
CROSS_MAKE = sysroot=$$(scripts/fetch.sh sysroot-arm64) && \
	PKG_CONFIG_SYSROOT_DIR="$$sysroot" QEMU_LD_PREFIX="$$sysroot" \
	PKG_CONFIG_LIBDIR="$$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$$sysroot/usr/share/pkgconfig" \
	$(MAKE) -j$(JOBS) BUILD=$(BUILD)/arm64 RUNNER=qemu-aarch64 AR=aarch64-linux-gnu-ar \
	CC="aarch64-linux-gnu-gcc --sysroot=$$sysroot"

arm64-guest-programs: $(OVERLAYS) $(TEST_OVERLAYS)
	@$(CROSS_MAKE) all kselftest-programs

# Emulation is slow, so the error rates are taken on fewer devices.
check-unit-arm64:
	@export BPV_SEEDS=1 WARM_DEVICES=2; $(CROSS_MAKE) check-unit

check-long: check-platforms
check-platforms: check-unit-arm64 overlays
	PI_KERNELS='6.1-arm64 6.12-arm64' $(BATS) tests/cli/overlays.bats
	$(MAKE) modules KERNEL=6.1-armhf
	$(MAKE) kselftest KERNEL=6.1-arm64
	$(MAKE) kselftest KERNEL=6.12-arm64
	$(MAKE) kselftest KERNEL=6.12-amd64

test-debug:
	scripts/setup.sh build guest test debug
	@$(RIG) scripts/debug-kernel.sh
	$(MAKE) -j$(JOBS) all test-programs
	GUEST_TIMEOUT_S=3600 $(MAKE) kselftest KERNEL=debug-amd64
