# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# make              build the programs in build/
# make demo         install what is missing, then run the whole path in a QEMU guest
# make demo-fleet   one lab unit protects 200 simulated devices, through a hub
# make test         install what is missing, then run the tests
# make test-long    the soak, kill, fleet, package and other kernels' tests in full
# make test-debug   the kselftests under KASAN, UBSAN, lockdep and kmemleak
# make lint         formatters, linters and type checks
# make check-data   checks on public recordings: DATA=folder
# make bench        times bpv beside its peers
# make ablate       shows what each of the detector's constants buys
# make lab          which changes to real firmware bpv sees, with a modelled draw
# make deb, install, uninstall
#
# Each file in mk/ adds its programs to `all` and its checks to `check`, `check-long`, `check-aside`,
# `check-lint` or `check-recordings`. Those assume that the packages are installed.

VERSION := 0.2.0
BUILD ?= build
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

.PHONY: all test test-long lint check-data clean
.PHONY: check check-long check-aside check-both-long check-lint check-recordings
all:

include mk/userspace.mk
include $(filter-out mk/userspace.mk,$(sort $(wildcard mk/*.mk)))

# Checks run one at a time, because the guests play samples in real time.
define set_up_and_run
	scripts/setup.sh build $(1)
	$(MAKE) -j$(JOBS) all test-programs
	$(MAKE) $(2)
endef

test:
	$(call set_up_and_run,guest test,check)

test-long:
	$(call set_up_and_run,guest test long,check-both-long)

# What has no limit on its time takes the second core, and gives way to what has.
check-both-long: arm64-programs
	@echo "Meanwhile, check-aside writes to $(BUILD)/aside.log"
	@nice $(MAKE) -k check-aside >$(BUILD)/aside.log 2>&1 & \
	$(MAKE) -k check-cli-long check-long; first=$$?; wait $$!; second=$$?; \
	cat $(BUILD)/aside.log; exit $$((first || second))

check-data:
	@test -d "$(DATA)" || { echo "check-data: set DATA to the recordings' folder" >&2; exit 2; }
	$(call set_up_and_run,test,check-recordings DATA="$(abspath $(DATA))")

lint:
	scripts/setup.sh build guest lint
	$(MAKE) -j$(JOBS) check-lint

clean:
	rm -rf $(BUILD)
