// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Other tests trust what the simulator says of its boots. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sim/sim.h"

static void samples_depend_on_the_seeds_alone(void **state)
{
	g_autoptr(sim_device) device = sim_device_new("router", 3);
	g_autoptr(sim_recording) whole = sim_recording_new(device, NULL, 4);
	g_autoptr(sim_recording) parts = sim_recording_new(device, NULL, 4);
	g_autoptr(sim_recording) other = sim_recording_new(device, NULL, 5);
	float expected[1000], samples[1000];

	sim_busy(whole, 20);
	sim_busy(parts, 20);
	sim_busy(other, 20);
	assert_int_equal(sim_read(whole, expected, 1000), 1000);
	for (size_t i = 0; i < 1000; i += 8)
		assert_int_equal(sim_read(parts, &samples[i], 8), 8);
	assert_memory_equal(samples, expected, sizeof(samples));
	sim_read(other, samples, 1000);
	assert_memory_not_equal(samples, expected, sizeof(samples));
}

static void the_edge_is_where_the_level_passes_the_threshold(void **state)
{
	for (size_t i = 0; sim_profile_name(i); i++) {
		g_autoptr(sim_device) device = sim_device_new(sim_profile_name(i), 1);
		struct sim_sensor sensor = { .reversed = i % 2, .standby = 0.5 * (double)i };
		g_autoptr(bpv_boot) boot = sim_boot(device, &sensor, NULL, 1, NULL);
		double threshold = sim_extraction(device, &sensor).threshold;

		for (size_t at = 0; at < boot->count; at++) {
			bool on = (boot->samples[at] > threshold) != sensor.reversed;

			if (at + 1 < boot->edge || at > boot->edge + 1)
				assert_int_equal(on, at > boot->edge);
		}
	}
}

static void attacks_leave_the_boot_rom_alone(void **state)
{
	for (uint32_t seed = 0; seed < 200; seed++) {
		g_autoptr(sim_device) device = sim_device_new(sim_profile_name(seed % 7), seed);

		for (enum sim_attack attack = SIM_GOOD; attack < SIM_ATTACKS; attack++) {
			g_autoptr(sim_recording) recording = sim_recording_new(device, NULL, seed);
			struct sim_start start = { attack, seed, SIM_ANY_MODE, .anywhere = true };
			struct sim_truth truth = sim_play(recording, &start, 0);

			assert_int_equal(isnan(truth.difference_s) != 0, attack == SIM_GOOD);
			assert_false(truth.difference_s < truth.rom_s);
			assert_false(truth.difference_s > truth.length_s);
		}
	}
}

static void attacks_come_among_the_services_too(void **state)
{
	static const enum sim_attack attacks[] = { SIM_ADDED, SIM_SKIPPED, SIM_HANG, SIM_PLUGGED };
	g_autoptr(sim_device) device = sim_device_new("server", 1);

	for (size_t i = 0; i < G_N_ELEMENTS(attacks); i++) {
		int late = 0;

		for (uint32_t variant = 0; variant < 200; variant++) {
			g_autoptr(sim_recording) recording = sim_recording_new(device, NULL, 1);
			struct sim_start start = { attacks[i], variant, .anywhere = true };
			struct sim_truth truth = sim_play(recording, &start, 0);

			late += truth.difference_s >= truth.ports_s;
		}
		/* 5 of the 23 places. */
		assert_in_range(late, 25, 65);
	}
}

static double mean_between(const struct bpv_boot *boot, double from_s, double to_s)
{
	size_t from = boot->edge + (size_t)(from_s * boot->rate_hz);
	size_t to = boot->edge + (size_t)(to_s * boot->rate_hz);
	double sum = 0;

	for (size_t i = from; i < to; i++)
		sum += boot->samples[i];
	return sum / (double)(to - from);
}

static void units_keep_the_timing_and_differ_most_after_their_ports(void **state)
{
	g_autoptr(sim_device) first = sim_device_new("switch", 2);
	struct sim_truth usual, truth;
	g_autoptr(bpv_boot) reference = sim_boot(first, NULL, NULL, 7, &usual);
	double before = 0, after = 0;

	for (uint32_t unit = 1; unit <= 20; unit++) {
		g_autoptr(sim_device) device = sim_unit_new("switch", 2, unit);
		g_autoptr(bpv_boot) boot = sim_boot(device, NULL, NULL, 7, &truth);
		double idle_s = 1.1 * usual.length_s, end_s = 1.3 * usual.length_s;

		assert_true(truth.ports_s == usual.ports_s);
		assert_true(truth.length_s != usual.length_s);
		before += fabs(mean_between(boot, 0, usual.ports_s) /
				       mean_between(reference, 0, usual.ports_s) -
			       1);
		after += fabs(mean_between(boot, idle_s, end_s) /
				      mean_between(reference, idle_s, end_s) -
			      1);
	}
	assert_in_range(100 * before / 20, 1, 4);
	assert_true(after > 2 * before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_depend_on_the_seeds_alone),
		cmocka_unit_test(the_edge_is_where_the_level_passes_the_threshold),
		cmocka_unit_test(attacks_leave_the_boot_rom_alone),
		cmocka_unit_test(attacks_come_among_the_services_too),
		cmocka_unit_test(units_keep_the_timing_and_differ_most_after_their_ports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
