// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Capture faults and open boots, with each detector. */
#include "unit/steps.h"

#include "detect/fault.h"

static const char *detector;

static int set_up(void **state)
{
	struct steps_set *set;

	steps_set_up(state);
	set = *state;
	set->options.detector = detector;
	/* Wider limits than noise alone gives, so that no test hangs on one draw of it. */
	for (size_t i = 0; i < set->count; i++)
		steps_add(set->boots[i], 0, 3, 0.004 * i - 0.018);
	return !steps_train(set);
}

static void expect(void **state, const struct bpv_boot *boot, enum bpv_result result,
		   const char *kind)
{
	const struct steps_set *set = *state;
	struct bpv_verdict verdict;
	bool named = !kind;

	bpv_judge(set->model, boot, &verdict);
	if (verdict.result != result)
		fail_msg("%s: %s", bpv_result_name(verdict.result), bpv_verdict_reason(&verdict));
	for (size_t i = 0; i < verdict.finding_count; i++)
		named |= !g_strcmp0(verdict.findings[i].kind, kind);
	assert_true(named);
}

static void clip(struct bpv_boot *boot, float limit)
{
	for (size_t i = 0; i < boot->count; i++)
		boot->samples[i] = MIN(boot->samples[i], limit);
}

static void a_gap_is_inconclusive_unless_the_rest_is_anomalous(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	steps_add(boot, 2.001, 2.5, NAN);
	expect(state, boot, BPV_NOMINAL, NULL);
	steps_add(boot, 1.2, 1.23, NAN);
	expect(state, boot, BPV_INCONCLUSIVE, "gap");
	steps_add(boot, 0.1, 0.4, 0.5);
	expect(state, boot, BPV_ANOMALOUS, "gap");
	steps_add(boot, -0.5, 3, NAN);
	expect(state, boot, BPV_INCONCLUSIVE, "gap");
}

static void an_early_end_is_inconclusive_unless_the_start_is_anomalous(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	boot->end = BPV_BOOT_CUT;
	boot->count = steps_index(boot, 1.998);
	expect(state, boot, BPV_NOMINAL, NULL);
	boot->count = steps_index(boot, 1.3);
	expect(state, boot, BPV_INCONCLUSIVE, "cut");
	boot->end = BPV_BOOT_POWER_LOST;
	expect(state, boot, BPV_INCONCLUSIVE, "power-lost");
	steps_add(boot, 0.1, 0.4, 0.5);
	expect(state, boot, BPV_ANOMALOUS, "power-lost");
	for (boot->count = boot->edge; boot->count < boot->edge + 12; boot->count++)
		expect(state, boot, BPV_INCONCLUSIVE, "power-lost");
}

static void clipping_is_a_fault_with_or_without_known_limits(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	clip(boot, 1.8);
	expect(state, boot, BPV_INCONCLUSIVE, "clipping");
	boot->clip_high = 1.8;
	expect(state, boot, BPV_INCONCLUSIVE, "clipping");
}

static void saturation_below_the_known_limit_is_clipping(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	clip(boot, 1.8);
	boot->clip_high = 3.3;
	expect(state, boot, BPV_INCONCLUSIVE, "clipping");
}

/* Off, a stage at 1 and one at 2, through an amplifier that ends at @rail and then an ADC. */
static struct bpv_boot *amplified_boot(double device_noise, double top_noise, double rail)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct bpv_boot *boot = steps_boot(50, 1000);

	for (size_t i = 0; i < boot->count; i++) {
		bool top = i >= steps_index(boot, 1) && i < steps_index(boot, 1.3);
		double noise =
			(top ? top_noise : device_noise) * g_rand_double_range(random, -1, 1);
		double draw = i < boot->edge ? 0 : 1 + top + noise;

		boot->samples[i] = MIN(draw, rail) + 0.001 * g_rand_int_range(random, -1, 2);
	}
	boot->clip_high = 3.3;
	return boot;
}

static void an_amplifiers_rail_is_clipping_under_the_adcs_noise(void **state)
{
	g_autoptr(bpv_boot) saturated = amplified_boot(0.03, 0.03, 1.8);
	g_autoptr(bpv_boot) whole = amplified_boot(0.03, 0.03, 3);
	g_autoptr(bpv_boot) quiet = amplified_boot(0, 0, 3);
	g_autoptr(bpv_boot) quiet_at_the_top = amplified_boot(0.03, 0, 3);
	struct bpv_finding fault;
	float limit;

	assert_true(bpv_find_clipping(saturated, INFINITY, false, &fault, &limit));
	assert_float_equal(limit, 1.8, 0.01);
	assert_float_equal(fault.from_s, 1, 0.01);
	assert_false(bpv_find_clipping(whole, INFINITY, false, &fault, &limit));
	assert_false(bpv_find_clipping(quiet, INFINITY, false, &fault, &limit));
	steps_add(quiet_at_the_top, 0, 0.02, 1.5);
	assert_false(bpv_find_clipping(quiet_at_the_top, INFINITY, false, &fault, &limit));
}

static void a_boot_that_clips_throughout_is_inconclusive(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	clip(boot, 0.8);
	expect(state, boot, BPV_INCONCLUSIVE, "clipping");
}

static void a_slow_meters_steady_reading_is_not_clipping(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);
	struct bpv_finding fault;
	float limit;

	clip(boot, 1.8);
	assert_true(bpv_find_clipping(boot, INFINITY, false, &fault, &limit));
	boot->rate_hz = 1;
	assert_false(bpv_find_clipping(boot, INFINITY, false, &fault, &limit));
}

static void clipping_far_above_the_good_boots_is_anomalous(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	steps_add(boot, 1.1, 1.4, 5);
	clip(boot, 4);
	expect(state, boot, BPV_ANOMALOUS, "clipping");
}

static void a_clipped_inrush_and_a_coarse_meter_are_no_faults(void **state)
{
	struct steps_set *set = *state;

	for (size_t i = 0; i < set->count; i++) {
		steps_add(set->boots[i], 0, 0.08, 5);
		clip(set->boots[i], 3);
		set->boots[i]->clip_high = i % 2 ? 3 : NAN;
	}
	assert_int_equal(steps_train(set)->modes[0].boots, STEPS_BOOTS);
	expect(state, set->boots[5], BPV_NOMINAL, NULL);

	for (size_t i = 0; i < set->count; i++) {
		for (size_t s = 0; s < set->boots[i]->count; s++)
			set->boots[i]->samples[s] = roundf(10 * set->boots[i]->samples[s]) / 10;
	}
	assert_int_equal(steps_train(set)->modes[0].boots, STEPS_BOOTS);
	expect(state, set->boots[4], BPV_NOMINAL, NULL);
}

static void another_rate_is_resampled_if_it_is_fine_enough(void **state)
{
	g_autoptr(bpv_boot) fine = steps_boot(50, 44100), coarse = steps_boot(50, 20);

	expect(state, fine, BPV_NOMINAL, NULL);
	expect(state, coarse, BPV_INCONCLUSIVE, "rate");
}

static void only_a_slow_meter_may_fall_a_fifth_short_of_the_rate(void **state)
{
	struct steps_set *set = *state;
	g_autoptr(bpv_boot) near = steps_boot(50, 950), fifth_short = steps_boot(50, 820);
	g_autoptr(bpv_boot) meter = steps_boot(50, 8.2);
	struct bpv_finding fault;

	set->options.resolution_s = 0.001;
	assert_non_null(steps_train(set));
	assert_false(bpv_find_bad_rate(near, 1000, 0.001, &fault));
	assert_false(bpv_find_bad_rate(meter, 10, 0.1, &fault));
	expect(state, fifth_short, BPV_INCONCLUSIVE, "rate");
}

static void a_change_is_seen_at_any_resolution(void **state)
{
	struct steps_set *set = *state;
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	steps_add(boot, 1.1, 1.4, 0.3);
	for (int milliseconds = 2; milliseconds < 30; milliseconds += 2) {
		set->options.resolution_s = milliseconds / 1000.0;
		assert_non_null(steps_train(set));
		expect(state, boot, BPV_ANOMALOUS, NULL);
	}
}

static void a_false_time_base_or_unit_proves_nothing(void **state)
{
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	boot->rate_hz = 800;
	boot->rate_changed = true;
	expect(state, boot, BPV_INCONCLUSIVE, "rate");
	boot->rate_changed = false;
	boot->unit = BPV_UNIT_WATT;
	expect(state, boot, BPV_INCONCLUSIVE, "unit");
}

static void an_open_boot_is_never_nominal_but_can_raise_the_alarm(void **state)
{
	const struct steps_set *set = *state;
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	boot->end = BPV_BOOT_OPEN;
	expect(state, boot, BPV_INCONCLUSIVE, "open");
	steps_add(boot, 0.7, 3, 1);
	expect(state, boot, BPV_ANOMALOUS, NULL);
	assert_near(bpv_decided_s(set->model, boot), 0.85, 0.15);
}

static void keeps_the_strongest_findings_in_order(void **state)
{
	struct bpv_verdict verdict = { 0 };
	g_autofree char *reason = NULL;

	for (int i = 0; i < 20; i++)
		bpv_verdict_add(&verdict, "level", 4.2, 5.1, i * 7 % 20, "%d", i * 7 % 20);
	assert_int_equal(verdict.finding_count, BPV_MAX_FINDINGS);
	assert_string_equal(verdict.findings[BPV_MAX_FINDINGS - 1].text, "12");
	reason = bpv_verdict_reason(&verdict);
	assert_string_equal(reason,
			    "4.2 to 5.1 s: 19; 4.2 to 5.1 s: 18; 4.2 to 5.1 s: 17; and 5 more");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, steps_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_gap_is_inconclusive_unless_the_rest_is_anomalous),
		TEST(an_early_end_is_inconclusive_unless_the_start_is_anomalous),
		TEST(clipping_is_a_fault_with_or_without_known_limits),
		TEST(saturation_below_the_known_limit_is_clipping),
		cmocka_unit_test(an_amplifiers_rail_is_clipping_under_the_adcs_noise),
		TEST(a_boot_that_clips_throughout_is_inconclusive),
		cmocka_unit_test(a_slow_meters_steady_reading_is_not_clipping),
		TEST(clipping_far_above_the_good_boots_is_anomalous),
		TEST(a_clipped_inrush_and_a_coarse_meter_are_no_faults),
		TEST(another_rate_is_resampled_if_it_is_fine_enough),
		TEST(only_a_slow_meter_may_fall_a_fifth_short_of_the_rate),
		TEST(a_change_is_seen_at_any_resolution),
		TEST(a_false_time_base_or_unit_proves_nothing),
		TEST(an_open_boot_is_never_nominal_but_can_raise_the_alarm),
		cmocka_unit_test(keeps_the_strongest_findings_in_order),
	};
	int failures = 0;

	for (size_t i = 0; bpv_detectors[i]; i++) {
		detector = bpv_detectors[i]->name;
		print_message("detector %s\n", detector);
		failures += cmocka_run_group_tests_name(detector, tests, NULL, NULL);
	}
	return failures;
}
