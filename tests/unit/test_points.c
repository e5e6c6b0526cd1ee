// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "unit/steps.h"

#include "detect/points.h"

static const struct bpv_model grid = { .extraction = STEPS_EXTRACTION, .off_level = 0.2 };

static void keeps_the_area_at_any_ratio(void **state)
{
	static const double rates_hz[] = { 30, 100, 250, 1000, 44100, 1e6 };

	for (size_t r = 0; r < G_N_ELEMENTS(rates_hz); r++) {
		g_autoptr(bpv_boot) boot = steps_boot(1, rates_hz[r]);
		float points[7];

		assert_int_equal(bpv_points(&grid, boot, 0.3, BPV_KEEP_IMPULSES, points, 7), 7);
		assert_near(points[0], 1, STEPS_NOISE);
		assert_near(points[1], (2 * 1 + 2) / 3.0, STEPS_NOISE);
		assert_near(points[3], (2 + 2 * 1.5) / 3.0, STEPS_NOISE);
	}
}

static void repeats_samples_that_are_longer_than_a_point(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(1, 10);
	float points[20];

	bpv_points(&grid, boot, 0.03, BPV_KEEP_IMPULSES, points, 20);
	assert_true(points[0] == points[2]);
	assert_near(points[16], (2 * 1 + 2) / 3.0, 2 * STEPS_NOISE);
}

static void marks_only_what_was_not_seen(void **state)
{
	for (int impulses = BPV_KEEP_IMPULSES; impulses <= BPV_REMOVE_IMPULSES; impulses++) {
		g_autoptr(bpv_boot) boot = steps_boot(1, 1000);
		float points[40];

		steps_add(boot, 1.0, 1.1, NAN);
		steps_add(boot, 1.55, 1.551, NAN);
		boot->skipped_s = 0.15;
		assert_int_equal(bpv_points(&grid, boot, 0.1, impulses, points, 40), 30);
		for (size_t i = 0; i < 40; i++)
			assert_int_equal(!!isnan(points[i]),
					 i < 2 || i == 10 || i == 15 || i >= 30);
	}
}

static void removes_single_impulses_on_request(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(1, 1000);
	float points[5];

	steps_add(boot, 0.2, 0.201, 10);
	steps_add(boot, 0.35, 0.351, -10);
	bpv_points(&grid, boot, 0.1, BPV_KEEP_IMPULSES, points, 5);
	assert_near(points[2], 1.1, STEPS_NOISE);
	bpv_points(&grid, boot, 0.1, BPV_REMOVE_IMPULSES, points, 5);
	assert_near(points[2], 1, STEPS_NOISE);
	assert_near(points[3], 1, STEPS_NOISE);
}

static void corrects_a_reversed_sensor(void **state)
{
	struct bpv_model reversed = { .extraction = { -0.5, -0.3, true, 3 } };
	g_autoptr(bpv_boot) boot = steps_boot(1, 1000);
	float points[2];

	for (size_t i = 0; i < boot->count; i++)
		boot->samples[i] = -boot->samples[i];
	bpv_points(&reversed, boot, 0.5, BPV_KEEP_IMPULSES, points, 2);
	assert_near(points[1], 2, STEPS_NOISE);
}

static void takes_the_off_level_from_the_lead_if_it_shows_it(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(1, 1000);

	steps_add(boot, -0.5, -0.15, 1);
	assert_near(bpv_off_level(&grid, boot), STEPS_OFF, STEPS_NOISE);
	boot->trigger = BPV_TRIGGER_WARM;
	assert_true(bpv_off_level(&grid, boot) == grid.off_level);
	boot->trigger = BPV_TRIGGER_EDGE;
	boot->edge = 0;
	assert_true(bpv_off_level(&grid, boot) == grid.off_level);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_the_area_at_any_ratio),
		cmocka_unit_test(repeats_samples_that_are_longer_than_a_point),
		cmocka_unit_test(marks_only_what_was_not_seen),
		cmocka_unit_test(removes_single_impulses_on_request),
		cmocka_unit_test(corrects_a_reversed_sensor),
		cmocka_unit_test(takes_the_off_level_from_the_lead_if_it_shows_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
