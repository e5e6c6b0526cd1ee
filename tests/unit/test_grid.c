// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From the kernel's windows to boots. Each sample is its own time in µs, so its place shows. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "input/netlink/format.h"
#include "input/netlink/window.h"

#define SEED 1

static const struct bpv_format volts = {
	.scale = { 1000, 1 },
	.offset = { 0, 1 },
	.gain = { 1, 1 },
	.quantity = BPV_QUANTITY_MILLIVOLT,
};

static struct bpv_window *new_window(uint32_t edge, uint32_t length_us)
{
	struct bpv_window *window = bpv_window_new(0xab);

	window->info.end = BPV_END_FULL;
	window->info.format = volts;
	window->info.edge = edge;
	window->info.length_us = length_us;
	window->info.interval_ns = 1000000;
	return window;
}

static void add(struct bpv_window *window, uint32_t from_us, double step_us, size_t count,
		bool after_gap)
{
	for (size_t i = 0; i < count; i++) {
		int32_t value = from_us + lround(i * step_us);
		uint32_t time_us = value | (after_gap && !i ? BPV_TIME_GAP : 0);

		g_array_append_val(window->values, value);
		g_array_append_val(window->times_us, time_us);
	}
	window->info.count += count;
}

static size_t count_missing(const struct bpv_boot *boot)
{
	size_t missing = 0;

	for (size_t i = 0; i < boot->count; i++)
		missing += !!isnan(boot->samples[i]);
	return missing;
}

static void assert_in_place(const struct bpv_boot *boot, double edge_us, double tolerance_us)
{
	for (size_t i = 0; i < boot->count; i++) {
		double time_us = edge_us + ((double)i - boot->edge) * 1e6 / boot->rate_hz;

		assert_false(fabs(boot->samples[i] - time_us) > tolerance_us);
	}
}

static void sample_clock_is_kept_as_it_is(void **state)
{
	g_autoptr(bpv_window) window = new_window(100, 100000);
	g_autoptr(bpv_boot) boot = NULL;

	add(window, 0, 33.4, 3094, false);
	boot = bpv_window_to_boot(window);
	assert_string_equal(boot->name, "00000000000000ab");
	assert_int_equal(boot->count, 3094);
	assert_int_equal(boot->edge, 100);
	assert_float_equal(boot->rate_hz, 1e6 / 33.4, 0.3);
	assert_false(boot->rate_changed);
	for (size_t i = 0; i < boot->count; i++)
		assert_true(boot->samples[i] == g_array_index(window->values, int32_t, i));
}

static void jitter_is_put_on_a_grid(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
	g_autoptr(bpv_window) window = new_window(100, 1900000);
	g_autoptr(bpv_boot) boot = NULL;

	for (int i = 0; i < 2000; i++)
		add(window, i * 1000 + (i ? g_rand_int_range(random, 0, 900) : 0), 0, 1, false);
	boot = bpv_window_to_boot(window);
	assert_in_range(boot->count, 1998, 2000);
	assert_int_equal(count_missing(boot), 0);
	assert_false(boot->rate_changed);
	assert_in_place(boot, g_array_index(window->values, int32_t, 100), 1500);
}

static void gaps_are_never_closed_up(void **state)
{
	g_autoptr(bpv_window) window = new_window(100, 3000000);
	g_autoptr(bpv_boot) boot = NULL;

	add(window, 0, 1000, 500, false);
	add(window, 501000, 1000, 499, true);
	add(window, 1030000, 1000, 970, false); /* too short a hole for the kernel to mark */
	boot = bpv_window_to_boot(window);
	assert_int_equal(boot->count, 3100);
	assert_int_equal(count_missing(boot), 1 + 30 + 1100);
	assert_in_place(boot, 100000, 0.5);
}

static void scheduler_hiccup_is_a_gap(void **state)
{
	g_autoptr(bpv_window) window = new_window(0, 10000000);
	g_autoptr(bpv_boot) boot = NULL;

	add(window, 0, 1000, 5000, false);
	add(window, 5010000, 1000, 4990, false);
	boot = bpv_window_to_boot(window);
	assert_int_equal(count_missing(boot), 10);
	assert_in_place(boot, 0, 1);
}

static void boot_that_began_in_a_gap_starts_with_it(void **state)
{
	for (uint32_t lead = 0; lead <= 100; lead += 100) {
		g_autoptr(bpv_window) window = new_window(lead, 1000000);
		g_autoptr(bpv_boot) boot = NULL;

		add(window, 0, 1000, lead, false);
		add(window, lead * 2000, 1000, 1000, true);
		boot = bpv_window_to_boot(window);
		assert_true(isnan(boot->samples[boot->edge]));
		assert_true(boot->samples[boot->edge + 1] == lead * 2000);
	}
}

static void a_short_gap_at_the_edge_is_part_of_the_boot(void **state)
{
	g_autoptr(bpv_window) window = new_window(100, 1000000);
	g_autoptr(bpv_boot) boot = NULL;

	add(window, 0, 1000, 100, false);
	add(window, 108000, 1000, 1000, true);
	boot = bpv_window_to_boot(window);
	assert_int_equal(boot->edge, 100);
	assert_int_equal(count_missing(boot), 8);
}

static void an_adc_that_is_polled_too_fast_gives_its_own_rate(void **state)
{
	g_autoptr(bpv_window) window = new_window(500, 3500000);
	g_autoptr(bpv_boot) boot = NULL;

	window->info.time_source = BPV_TIME_ARRIVAL;
	add(window, 0, 1000, 4000, false);
	for (int i = 0; i < 4000; i++)
		g_array_index(window->values, int32_t, i) = i / 10 * (i / 10) % 997;
	boot = bpv_window_to_boot(window);
	assert_float_equal(boot->rate_hz, 100, 1);
	assert_int_equal(boot->edge, 50);
	assert_true(boot->samples[boot->edge] == 50 * 50 % 997);
}

static void slowing_is_flagged(void **state)
{
	for (int source = BPV_TIME_DRIVER; source <= BPV_TIME_COUNTED; source++) {
		g_autoptr(bpv_window) window = new_window(0, 2600000);
		g_autoptr(bpv_boot) boot = NULL;

		window->info.time_source = source;
		add(window, 0, 1000, 1000, false);
		add(window, 1000000, 1600, 1000, false);
		boot = bpv_window_to_boot(window);
		assert_true(boot->rate_changed);
	}
}

static void tiny_windows_convert(void **state)
{
	for (uint32_t count = 0; count < 4; count++) {
		for (uint32_t edge = 0; edge <= count; edge++) {
			g_autoptr(bpv_window) window = new_window(edge, 1000000);
			g_autoptr(bpv_boot) boot = NULL;

			window->info.end = BPV_END_NO_MEMORY;
			add(window, 0, 1000, count, false);
			boot = bpv_window_to_boot(window);
			assert_int_equal(boot->count, count);
			assert_int_equal(boot->edge, edge);
			assert_int_equal(boot->end, BPV_BOOT_CUT);
			assert_float_equal(boot->rate_hz, 1000, 1e-3);
		}
	}
}

static void shunt_and_gain_give_amperes(void **state)
{
	struct bpv_format format = {
		.scale = { 3300, 1024 },
		.offset = { -512, 1 },
		.gain = { -20, 1 },
		.shunt_uohm = 100000,
		.quantity = BPV_QUANTITY_MILLIVOLT,
		.highest = 1023,
	};
	struct bpv_calibration calibration = bpv_format_calibration(&format);

	assert_int_equal(calibration.unit, BPV_UNIT_AMPERE);
	assert_float_equal(calibration.zero + 256 * calibration.step, 0.4125, 1e-6);
	assert_float_equal(calibration.clip_high, 0.825, 1e-6);
	assert_float_equal(calibration.clip_low, -0.825 * 511 / 512, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sample_clock_is_kept_as_it_is),
		cmocka_unit_test(jitter_is_put_on_a_grid),
		cmocka_unit_test(gaps_are_never_closed_up),
		cmocka_unit_test(scheduler_hiccup_is_a_gap),
		cmocka_unit_test(boot_that_began_in_a_gap_starts_with_it),
		cmocka_unit_test(a_short_gap_at_the_edge_is_part_of_the_boot),
		cmocka_unit_test(an_adc_that_is_polled_too_fast_gives_its_own_rate),
		cmocka_unit_test(slowing_is_flagged),
		cmocka_unit_test(tiny_windows_convert),
		cmocka_unit_test(shunt_and_gain_give_amperes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
