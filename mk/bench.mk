# SPDX-License-Identifier: GPL-2.0 OR MIT
# make bench: bpv beside its peers, each command on ten times the input, and the guest's figures.
# AEON_PYTHON=PATH names a Python that has aeon, for the rows that need it, and ARROW_PYTHON=PATH
# one that has pyarrow. bench-peers takes ONLY="..." for some of its rows: edges, mains, csv,
# detectors, resolution, verify, status, matcher.

.PHONY: bench bench-peers bench-scaling bench-programs

$(eval $(call program,bpv-bench,tests/bench/native,test-programs))

BENCH_PYTHON := PATH="$(abspath $(BUILD)):$(abspath $(BUILD))/unpacked/usr/sbin:$$PATH" /usr/bin/python3 -B

bench:
	scripts/setup.sh build bench test-fleet
	$(MAKE) -j$(JOBS) bench-programs
	$(MAKE) -j1 bench-peers bench-scaling bench-guest

bench-programs: all $(BUILD)/bpv-sim $(BUILD)/bpv-bench $(BUILD)/unpacked/mosquitto.stamp

bench-peers: bench-programs
	@$(BENCH_PYTHON) tests/bench/ratios.py $(if $(AEON_PYTHON),--aeon-python "$(AEON_PYTHON)") \
		$(if $(ARROW_PYTHON),--arrow-python "$(ARROW_PYTHON)") $(if $(ONLY),--only $(ONLY))

bench-scaling: bench-programs
	@$(BENCH_PYTHON) tests/bench/scaling.py
	@$(BENCH_PYTHON) tests/bench/services.py
