// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The stored form of each detector's models. */
#include "core/json.h"
#include "unit/steps.h"

static void a_reloaded_model_gives_the_same_scores(void **state)
{
	struct steps_set *set = *state;
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);

	steps_add(boot, 1.1, 1.4, 0.1);
	for (size_t d = 0; bpv_detectors[d]; d++) {
		g_autoptr(json_t) json = NULL, parsed = NULL;
		g_autoptr(bpv_model) loaded = NULL;
		struct bpv_verdict before, after;
		g_autofree char *text = NULL;

		set->options.detector = bpv_detectors[d]->name;
		json = bpv_model_to_json(steps_train(set));
		text = json_dumps(json, JSON_INDENT(2) | JSON_SORT_KEYS);
		parsed = json_loads(text, 0, NULL);
		loaded = bpv_model_from_json(parsed, NULL);
		assert_non_null(loaded);
		bpv_judge(set->model, boot, &before);
		bpv_judge(loaded, boot, &after);
		assert_true(before.score == after.score);
	}
}

static void identical_flat_boots_pass_their_own_model(void **state)
{
	struct steps_set *set = *state;

	for (size_t i = 0; i < set->count; i++) {
		for (size_t s = 0; s < set->boots[i]->count; s++)
			set->boots[i]->samples[s] = roundf(10 * set->boots[i]->samples[s]) / 10;
	}
	for (size_t d = 0; bpv_detectors[d]; d++) {
		g_autoptr(bpv_model) loaded = NULL;
		g_autoptr(json_t) json = NULL;
		struct bpv_verdict verdict;

		set->options.detector = bpv_detectors[d]->name;
		json = bpv_model_to_json(steps_train(set));
		loaded = bpv_model_from_json(json, NULL);
		assert_non_null(loaded);
		bpv_judge(loaded, set->boots[0], &verdict);
		assert_int_equal(verdict.result, BPV_NOMINAL);
	}
}

static void expect_refusal(const json_t *json, const char *cause)
{
	g_autoptr(GError) error = NULL;

	assert_null(bpv_model_from_json(json, &error));
	assert_contains(error->message, cause);
}

static void one_changed_number_is_damage(void **state)
{
	const struct steps_set *set = *state;
	g_autoptr(json_t) json = bpv_model_to_json(set->model);
	json_t *mean = json_object_get(json_array_get(json_object_get(json, "modes"), 0), "mean");

	for (size_t i = 0; i < json_array_size(mean); i++) {
		json_t *number = json_array_get(mean, i);
		double value = json_real_value(number);

		json_real_set(number, value * 1.0001);
		expect_refusal(json, "checksum");
		json_real_set(number, value);
	}
}

static void impossible_contents_are_refused_even_with_a_checksum(void **state)
{
	static const char *const cases[][2] = {
		{ "{\"version\":3}", "version 3" },
		{ "{\"version\":\"1\"}", "version" },
		{ "{\"format\":\"other\"}", "not a bpv model" },
		{ "{\"detector\":\"lax\"}", "no detector \"lax\"" },
		{ "{\"unit\":\"mA\"}", "unit" },
		{ "{\"points\":-1}", "points" },
		{ "{\"points\":599}", "599 numbers" },
		{ "{\"modes\":[]}", "modes" },
		{ "{\"modes\":[{\"name\":\"1\"}]}", "scores" },
		{ "{\"resolution_s\":0}", "out of range" },
		{ "{\"score_threshold\":-1}", "out of range" },
		{ "{\"rate_hz\":null}", "damaged" },
		{ "{\"extraction\":{\"window_s\":1}}", "shorter" },
		{ "{\"extraction\":{\"rearm\":1}}", "re-arming" },
		{ "{\"state\":{\"thresholds\":[0]}}", "not positive" },
		{ "{\"state\":null}", "threshold" },
	};
	const struct steps_set *set = *state;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(json_t) json = bpv_model_to_json(set->model);
		g_autoptr(json_t) change = json_loads(cases[i][0], 0, NULL);

		json_object_update_recursive(json, change);
		bpv_model_seal(json);
		expect_refusal(json, cases[i][1]);
	}
}

static void a_landmark_before_the_edge_is_refused(void **state)
{
	struct steps_set *set = *state;
	g_autofree float *times = NULL;
	g_autoptr(json_t) json = NULL;
	json_t *boot;
	size_t count;

	set->options.detector = "staged";
	json = bpv_model_to_json(steps_train(set));
	assert_false(json_unpack(json, "{s{s[{s[o]}]}}", "state", "modes", "boots", &boot));
	times = bpv_json_unpack_floats(json_object_get(boot, "times"), INFINITY, &count);
	assert_true(count > 1);
	times[1] = -times[1];
	json_object_set_new(boot, "times", bpv_json_pack_floats(times, count));
	bpv_model_seal(json);
	expect_refusal(json, "boot");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STEPS_TEST(a_reloaded_model_gives_the_same_scores),
		STEPS_TEST(identical_flat_boots_pass_their_own_model),
		STEPS_TEST(one_changed_number_is_damage),
		STEPS_TEST(impossible_contents_are_refused_even_with_a_checksum),
		STEPS_TEST(a_landmark_before_the_edge_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
