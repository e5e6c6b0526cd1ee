// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What training does for every detector, and the paper's thresholds. */
#include "unit/steps.h"

#include "core/stats.h"
#include "detect/margin.h"

static bool has_note(const struct steps_set *set, const char *part)
{
	for (size_t i = 0; i < set->training.notes->len; i++) {
		if (strstr(set->training.notes->pdata[i], part))
			return true;
	}
	return false;
}

static enum bpv_result judge(const struct steps_set *set, const struct bpv_boot *boot)
{
	struct bpv_verdict verdict;

	bpv_judge(set->model, boot, &verdict);
	return verdict.result;
}

static void faulty_boots_are_named_and_never_learned(void **state)
{
	struct steps_set *set = *state;

	steps_add(set->boots[1], 1, 1.1, NAN);
	set->boots[3]->count = steps_index(set->boots[3], 1.5);
	set->boots[5]->clip_high = 2;
	set->boots[7]->rate_changed = true;
	steps_add(set->boots[8], 2.5, 2.6, NAN);
	assert_int_equal(steps_train(set)->modes[0].boots, 6);
	assert_contains(set->training.outcomes[1].why, "1.00 to 1.10 s: samples are missing");
	assert_contains(set->training.outcomes[3].why, "ends");
	assert_contains(set->training.outcomes[5].why, "range");
	assert_contains(set->training.outcomes[7].why, "rate");
	assert_int_equal(set->training.outcomes[8].mode, 0);

	set->count = 6;
	assert_null(steps_train(set));
	assert_contains(set->error->message, "at least 4 good boots, and has 3");
	assert_contains(set->training.outcomes[1].why, "missing");
}

static void a_fault_after_the_found_length_does_not_count(void **state)
{
	struct steps_set *set = *state;

	set->options.length_s = 0;
	for (size_t i = 1; i < set->count; i++)
		set->boots[i]->count = steps_index(set->boots[i], 2.2);
	steps_add(set->boots[0], 2.5, 2.6, NAN);
	assert_int_equal(steps_train(set)->modes[0].boots, STEPS_BOOTS);
}

static void faults_in_every_boot_count_only_within_the_length(void **state)
{
	struct steps_set *set = *state;

	set->options.length_s = 0;
	for (size_t i = 0; i < set->count; i++)
		steps_add(set->boots[i], 2.8, 2.9, NAN);
	assert_int_equal(steps_train(set)->modes[0].boots, STEPS_BOOTS);
	assert_true(bpv_model_length_s(set->model) > 1.5);

	/* A model of only the start would be blind to the rest. */
	for (size_t i = 0; i < set->count; i++)
		steps_add(set->boots[i], 1.3, 1.4, NAN);
	assert_null(steps_train(set));
}

static void refuses_mixed_units_and_no_boots(void **state)
{
	struct steps_set *set = *state;

	set->boots[4]->unit = BPV_UNIT_WATT;
	assert_null(steps_train(set));
	assert_contains(set->error->message, "is in W, but steps is in A");
	set->count = 0;
	assert_null(steps_train(set));
	assert_contains(set->error->message, "has 0");
}

static void the_papers_threshold_is_the_outlier_fence(void **state)
{
	struct steps_set *set = *state;

	for (int printed = 0; printed < 2; printed++) {
		const float *scores;
		double q1, q3;

		set->options.printed_threshold = printed;
		scores = steps_train(set)->modes[0].scores;
		q1 = bpv_quantile(scores, STEPS_BOOTS, 0.25);
		q3 = bpv_quantile(scores, STEPS_BOOTS, 0.75);
		assert_near((printed ? 0 : q3) + 1.5 * (q3 - q1), 1, 1e-4);
	}
}

static void unnamed_boots_join_the_closest_mode(void **state)
{
	struct steps_set *set = *state;

	for (size_t i = 0; i < STEPS_BOOTS; i++) {
		set->examples[i].mode = i < 4 ? "usual" : NULL;
		steps_add(steps_append(set, (struct bpv_example){ .mode = i < 4 ? "fsck" : NULL }),
			  1.1, 1.4, 0.5);
	}
	for (size_t d = 0; bpv_detectors[d]; d++) {
		set->options.detector = bpv_detectors[d]->name;
		assert_int_equal(steps_train(set)->mode_count, 2);
		for (size_t i = 0; i < set->count; i++) {
			assert_int_not_equal(set->training.outcomes[i].mode, BPV_LEFT_OUT);
			assert_string_equal(set->model->modes[set->training.outcomes[i].mode].name,
					    i < STEPS_BOOTS ? "usual" : "fsck");
		}
	}
}

static void an_accepted_boot_widens_no_other_mode(void **state)
{
	struct steps_set *set = *state;
	g_autoptr(bpv_boot) alike = steps_boot(50, 1000), between = steps_boot(51, 1000);

	steps_add(steps_append(set, (struct bpv_example){ .accepted = true }), 1.1, 1.4, 0.5);
	steps_add(alike, 1.1, 1.4, 0.5);
	steps_add(between, 1.1, 1.4, 0.25);
	for (size_t d = 0; bpv_detectors[d]; d++) {
		set->options.detector = bpv_detectors[d]->name;
		assert_int_equal(steps_train(set)->mode_count, 2);
		assert_int_equal(judge(set, alike), BPV_NOMINAL);
		assert_int_equal(judge(set, between), BPV_ANOMALOUS);
	}
}

static void the_margin_is_the_middle_of_the_best_gap(void **state)
{
	assert_true(bpv_widest_margin((float[]){ 2, 1 }, 2, (float[]){ 9, 4 }, 2) == 3);
	assert_true(bpv_widest_margin((float[]){ 1, 2, 3, 8 }, 4, (float[]){ 2.5, 7, 9, 9 }, 4) ==
		    5);
	assert_true(bpv_widest_margin((float[]){ 1, 2, 3, 20 }, 4, (float[]){ 7, 9 }, 2) == 5);
	assert_true(bpv_widest_margin((float[]){ 5, 6 }, 2, (float[]){ 1, 5 }, 2) == 6);
}

static void known_anomalies_place_the_threshold(void **state)
{
	struct steps_set *set = *state;
	g_autoptr(bpv_boot) slight = steps_boot(50, 1000), most = steps_boot(51, 1000);

	steps_add(slight, 1.1, 1.4, 0.2);
	steps_add(most, 1.1, 1.4, 0.3);
	assert_int_equal(judge(set, slight), BPV_ANOMALOUS);
	steps_add(steps_append(set, (struct bpv_example){ .anomalous = true }), 1.1, 1.4, 0.5);
	assert_int_equal(steps_train(set)->modes[0].boots, STEPS_BOOTS);
	assert_int_equal(judge(set, slight), BPV_NOMINAL);
	assert_int_equal(judge(set, most), BPV_ANOMALOUS);
	assert_false(has_note(set, "overlap"));

	/* One gross anomaly must not blind a calibrated detector to the slight ones. */
	for (size_t d = 0; bpv_detectors[d]; d++) {
		set->options.detector = bpv_detectors[d]->name;
		steps_train(set);
		assert_int_equal(judge(set, slight),
				 bpv_detectors[d]->calibrated ? BPV_ANOMALOUS : BPV_NOMINAL);
	}
}

static void anomalies_among_the_good_boots_are_reported(void **state)
{
	struct steps_set *set = *state;

	for (size_t i = 0; i < STEPS_BOOTS; i++) {
		steps_add(set->boots[i], 0, 3, 0.004 * i - 0.018);
		steps_append(set, (struct bpv_example){ .anomalous = true });
	}
	assert_non_null(steps_train(set));
	assert_true(has_note(set, "overlap"));
}

static double aim_threshold(struct steps_set *set, uint32_t seed, double deviations)
{
	set->options.detector = "aim";
	set->options.seed = seed;
	set->options.aim_shift_deviations[0] = set->options.aim_shift_deviations[1] = deviations;
	return 1 / steps_train(set)->modes[0].scores[0];
}

static void aim_follows_its_seed_and_ranges(void **state)
{
	struct steps_set *set = *state;
	double first = aim_threshold(set, 1, 4);

	assert_true(first > 1);
	assert_true(aim_threshold(set, 1, 4) == first);
	assert_true(aim_threshold(set, 2, 4) != first);
	assert_true(aim_threshold(set, 1, 40) > first);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STEPS_TEST(faulty_boots_are_named_and_never_learned),
		STEPS_TEST(a_fault_after_the_found_length_does_not_count),
		STEPS_TEST(faults_in_every_boot_count_only_within_the_length),
		STEPS_TEST(refuses_mixed_units_and_no_boots),
		STEPS_TEST(the_papers_threshold_is_the_outlier_fence),
		STEPS_TEST(unnamed_boots_join_the_closest_mode),
		STEPS_TEST(an_accepted_boot_widens_no_other_mode),
		cmocka_unit_test(the_margin_is_the_middle_of_the_best_gap),
		STEPS_TEST(known_anomalies_place_the_threshold),
		STEPS_TEST(anomalies_among_the_good_boots_are_reported),
		STEPS_TEST(aim_follows_its_seed_and_ranges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
