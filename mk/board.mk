# SPDX-License-Identifier: GPL-2.0 OR MIT
# The model of the ADC board, and the command that drives it from a guest.

$(eval $(call program,bpv-board-model,tests/board-model,test-programs))
$(eval $(call program,bpv-boardctl,tests/boardctl,test-programs))

BOARD_KSELFTESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/kselftest/board/test_*.c))
$(BOARD_KSELFTESTS): $(call objects,tests/boardctl/client.c)

# make bench-guest: the cost of watching beside a libiio reader, the top rate without loss, and
# the commands that need a kernel.
.PHONY: bench-guest bench-watch-cost bench-top-rate bench-guest-commands bench-guest-programs

$(eval $(call program,bpv-iio-watch,tests/bench/guest/iio-watch,test-programs))
$(eval $(call program,bpv-top-rate,tests/bench/guest/top-rate,test-programs))
$(BUILD)/bpv-top-rate: $(call objects,tests/kselftest/board/board.c tests/kselftest/lib/system.c \
	tests/boardctl/client.c)

BENCH_OUT := $(BUILD)/bench-guest
# Reading the TSC is cheap, as on real machines. The HPET is an emulated device.
BENCH_GUEST := BUILD="$(abspath $(BUILD))" scripts/guest.sh --board --cpus 1 --memory 1G \
	--append clocksource=tsc --timeout 1200 --out $(BENCH_OUT) --

bench-guest:
	scripts/setup.sh build guest
	$(MAKE) -j$(JOBS) bench-guest-programs
	$(MAKE) -j1 bench-watch-cost bench-top-rate bench-guest-commands

bench-guest-programs: demo-programs $(BUILD)/bpv-iio-watch $(BUILD)/bpv-top-rate

bench-watch-cost: bench-guest-programs
	@rm -rf $(BENCH_OUT) && mkdir -p $(BENCH_OUT)
	@$(BUILD)/bpv-sim --rate 10000 -o $(BENCH_OUT)/good.csv --count 10
	@$(BUILD)/bpv train -o $(BENCH_OUT)/model.json $(BENCH_OUT)/good-*.csv >/dev/null
	@$(BUILD)/bpv-sim --rate 10000 -o $(BENCH_OUT)/running.wav --seed 11 boot:for=180
	@$(BENCH_GUEST) tests/bench/guest/watch-cost.sh

bench-top-rate: bench-guest-programs
	@$(BENCH_GUEST) bpv-top-rate

bench-guest-commands: bench-guest-programs
	@BUILD="$(abspath $(BUILD))" scripts/guest.sh --virtual-time tests/bench/guest/commands.sh
