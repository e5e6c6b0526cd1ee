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
			struct sim_start start = { attack, seed, SIM_ANY_MODE, SIM_COLD };
			struct sim_truth truth = sim_play(recording, &start, 0);

			assert_int_equal(isnan(truth.difference_s) != 0, attack == SIM_GOOD);
			assert_false(truth.difference_s < truth.rom_s);
			assert_false(truth.difference_s > truth.length_s);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_depend_on_the_seeds_alone),
		cmocka_unit_test(the_edge_is_where_the_level_passes_the_threshold),
		cmocka_unit_test(attacks_leave_the_boot_rom_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
