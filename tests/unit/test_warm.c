// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the matcher does with each kind of stream, and the opening's stored form. */
#include "unit/warm.h"

#include "detect/warm/segment.h"

#define ON_TIME_S 0.005

static const struct sim_start warm = { .reset = SIM_WARM };

static int set_up(void **state)
{
	struct subject subject = subject_new("demo", 2, (struct sim_sensor){});

	assert_true(subject.distinct);
	*state = g_memdup2(&subject, sizeof(subject));
	return 0;
}

static int tear_down(void **state)
{
	subject_clear(*state);
	g_free(*state);
	return 0;
}

static void assert_one_match(const GArray *matches, double edge_s)
{
	assert_int_equal(matches->len, 1);
	assert_float_equal(match_at(matches, 0)->edge_s, edge_s, ON_TIME_S);
}

static void assert_finds_reboot(const struct subject *subject, const struct sim_sensor *sensor)
{
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, sensor, 50);
	g_autoptr(GArray) matches = NULL;
	struct sim_truth truth;

	sim_off(recording, 1);
	sim_play(recording, NULL, 0);
	sim_busy(recording, 5);
	truth = sim_play(recording, &warm, 5);
	matches = match_recording(subject->model->opening, recording);
	assert_one_match(matches, truth.edge_s);
	assert_true(match_at(matches, 0)->skipped_s >= truth.skipped_s);
	assert_true(match_at(matches, 0)->skipped_s < truth.rom_s);
}

static void a_reboot_is_found_at_any_rate_that_is_high_enough(void **state)
{
	static const double rates_hz[] = { 500, 660, 999, 1500, 10000, 44100 };
	const struct subject *subject = *state;

	for (size_t i = 0; i < G_N_ELEMENTS(rates_hz); i++)
		assert_finds_reboot(subject, &(struct sim_sensor){ .rate_hz = rates_hz[i] });
	assert_null(bpv_matcher_new(subject->model->opening, 100));
	assert_null(bpv_matcher_new(NULL, 1000));
}

static void any_sensor_will_do(void **state)
{
	static const struct sim_sensor sensors[] = {
		{ .reversed = true },
		{ .standby = 3 },
		{ .scale = 1e-4, .unit = BPV_UNIT_VOLT, .reversed = true, .standby = 1 },
		{ .rate_hz = 25000 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(sensors); i++) {
		g_auto(warm_subject) subject = subject_new("demo", 1, sensors[i]);

		assert_finds_reboot(&subject, &sensors[i]);
	}
}

static void assert_no_cold_match(const struct subject *subject, double rate_hz)
{
	struct sim_sensor sensor = { .rate_hz = rate_hz };
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, &sensor, 51);
	g_autoptr(GArray) matches = NULL;

	for (uint32_t i = 0; i < 6 * SIM_ATTACKS; i++) {
		struct sim_start start = { i % SIM_ATTACKS, i, SIM_ANY_MODE, .reset = SIM_COLD };

		sim_off(recording, subject->length_s / 10);
		sim_play(recording, &start, 0);
	}
	matches = match_recording(subject->model->opening, recording);
	assert_int_equal(matches->len, 0);
}

/* A delay shifts the later stages, which must not be taken for a second boot. */
static void no_cold_boot_is_a_match(void **state)
{
	for (size_t profile = 0; sim_profile_name(profile); profile++) {
		g_auto(warm_subject) subject =
			subject_new(sim_profile_name(profile), 2, (struct sim_sensor){});

		assert_true(subject.model && subject.model->opening);
		assert_no_cold_match(&subject, 0);
		assert_no_cold_match(&subject, 0.5 / subject.model->opening->period_s);
		assert_no_cold_match(&subject, 0.26 / subject.model->opening->period_s);
	}
}

static void every_kind_of_warm_boot_is_one_match(void **state)
{
	const struct subject *subject = *state;
	unsigned int missed = 0;

	for (uint32_t i = 0; i < 6 * SIM_ATTACKS; i++) {
		g_autoptr(sim_recording) recording = sim_recording_new(subject->device, NULL, i);
		struct sim_start start = { i % SIM_ATTACKS, i, SIM_ANY_MODE,
					   .reset = i % 3 ? SIM_WARM : SIM_WARM_FAST };
		g_autoptr(GArray) matches = NULL;
		struct sim_truth truth;

		sim_busy(recording, 1);
		truth = sim_play(recording, &start, 4);
		matches = match_recording(subject->model->opening, recording);
		if (matches->len)
			assert_one_match(matches, truth.edge_s);
		else
			missed++;
	}
	/* Other firmware may draw what the ROM's last stage does, and so hide where that ends. */
	assert_in_range(missed, 0, 2);
}

static void a_reboot_in_mid_boot_is_found(void **state)
{
	const struct subject *subject = *state;
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, NULL, 52);
	g_autoptr(GArray) matches = NULL;
	struct sim_truth truths[3];

	sim_off(recording, 1);
	sim_play(recording, NULL, subject->length_s / 2);
	for (size_t i = 0; i < G_N_ELEMENTS(truths); i++)
		truths[i] = sim_play(recording, &warm, subject->length_s / 3);
	matches = match_recording(subject->model->opening, recording);
	assert_int_equal(matches->len, G_N_ELEMENTS(truths));
	for (size_t i = 0; i < G_N_ELEMENTS(truths); i++)
		assert_float_equal(match_at(matches, i)->edge_s, truths[i].edge_s, ON_TIME_S);
}

static void a_drop_too_short_for_an_edge_is_a_warm_reboot(void **state)
{
	const struct subject *subject = *state;
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, NULL, 53);
	g_autoptr(GArray) matches = NULL;
	struct sim_truth truth;

	sim_idle(recording, 1);
	sim_off(recording, 0.01);
	truth = sim_play(recording, NULL, 0);
	matches = match_recording(subject->model->opening, recording);
	assert_one_match(matches, truth.edge_s);
}

static void a_boot_that_began_before_the_stream_is_no_match(void **state)
{
	const struct subject *subject = *state;
	g_autoptr(bpv_boot) boot = sim_boot(subject->device, NULL, NULL, 54, NULL);

	for (size_t from = boot->edge + 5; from < boot->count; from += 20) {
		g_autoptr(bpv_matcher) matcher =
			bpv_matcher_new(subject->model->opening, boot->rate_hz);
		g_autoptr(GArray) matches = matches_new();

		feed(matcher, &boot->samples[from], boot->count - from, matches);
		assert_int_equal(matches->len, 0);
	}
}

static void blocks_of_any_size_give_the_same_match_in_time(void **state)
{
	const struct subject *subject = *state;
	const struct bpv_opening *opening = subject->model->opening;
	struct sim_sensor sensor = { .rate_hz = 7000 };
	g_autoptr(bpv_boot) boot = sim_boot(subject->device, &sensor, &warm, 55, NULL);
	size_t latest = boot->edge + (size_t)(bpv_opening_delay_s(opening) * boot->rate_hz);

	for (size_t block = 1; block < latest; block = 2 * block + 1) {
		g_autoptr(bpv_matcher) matcher = bpv_matcher_new(opening, boot->rate_hz);
		g_autoptr(GArray) matches = matches_new();

		for (size_t i = 0; i < latest; i += block)
			feed(matcher, &boot->samples[i], MIN(block, latest - i), matches);
		assert_one_match(matches, boot->start_s);
	}
}

static void gaps_and_wild_samples_leave_no_trace(void **state)
{
	static const float wild[] = { NAN, INFINITY, -INFINITY, 3e38f, -1e20f };
	const struct subject *subject = *state;
	const uint64_t year = 7000ULL * 86400 * 365 + 3;
	struct sim_sensor sensor = { .rate_hz = 7000 };
	g_autoptr(bpv_boot) boot = sim_boot(subject->device, &sensor, &warm, 56, NULL);
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(subject->model->opening, boot->rate_hz);
	g_autoptr(GArray) matches = matches_new();
	uint64_t fed = year;

	for (size_t i = 0; i < G_N_ELEMENTS(wild); i++) {
		feed(matcher, boot->samples, 100, matches);
		feed(matcher, &wild[i], 1, matches);
		fed += 101;
	}
	bpv_matcher_skip(matcher, year);
	feed(matcher, boot->samples, boot->count, matches);
	assert_int_equal(matches->len, 1);
	assert_float_equal((match_at(matches, 0)->edge_s - (double)fed / boot->rate_hz),
			   boot->start_s, ON_TIME_S);
}

/* Trains on the subject's boots as @change leaves them, and checks the last note. */
static struct bpv_model *train_changed(const struct subject *subject,
				       void (*change)(struct bpv_boot *boot), const char *note)
{
	struct bpv_train_options options = { .extraction = subject->model->extraction,
					     .length_s = subject->length_s };
	struct bpv_example examples[WARM_TRAINING_BOOTS] = {};
	struct bpv_training training;
	struct bpv_model *model;

	for (uint32_t i = 0; i < WARM_TRAINING_BOOTS; i++) {
		struct bpv_boot *boot = sim_boot(subject->device, NULL, NULL, i, NULL);

		change(boot);
		examples[i].boot = boot;
	}
	model = bpv_train(examples, WARM_TRAINING_BOOTS, &options, &training, NULL);
	assert_non_null(model);
	assert_non_null(strstr(training.notes->pdata[training.notes->len - 1], note));
	for (size_t i = 0; i < WARM_TRAINING_BOOTS; i++)
		bpv_boot_free((struct bpv_boot *)examples[i].boot);
	bpv_training_clear(&training);
	return model;
}

static void flatten_opening(struct bpv_boot *boot)
{
	for (size_t i = boot->edge; i < boot->count / 2; i++)
		boot->samples[i] = boot->samples[boot->count / 2];
}

static void repeat_opening_at(struct bpv_boot *boot, size_t at)
{
	memcpy(&boot->samples[at], &boot->samples[boot->edge + 5], 500 * sizeof(float));
}

static void repeat_in_boot(struct bpv_boot *boot)
{
	repeat_opening_at(boot, boot->edge + 900);
}

static void repeat_when_running(struct bpv_boot *boot)
{
	repeat_opening_at(boot, boot->count - 550);
}

static void an_opening_that_cannot_be_told_is_refused(void **state)
{
	g_autoptr(bpv_model) flat = train_changed(*state, flatten_opening, "not distinct enough");
	g_autoptr(bpv_model) repeated = train_changed(*state, repeat_when_running, "repeats");

	assert_null(flat->opening);
	assert_null(repeated->opening);
}

static void a_reset_that_every_boot_has_is_no_match(void **state)
{
	const struct subject *subject = *state;
	g_autoptr(bpv_model) model = train_changed(subject, repeat_in_boot, "is distinct");
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(model->opening, model->rate_hz);
	g_autoptr(bpv_boot) boot = sim_boot(subject->device, NULL, NULL, 57, NULL);
	g_autoptr(GArray) matches = matches_new();

	repeat_in_boot(boot);
	feed(matcher, boot->samples, boot->count, matches);
	assert_int_equal(matches->len, 0);
}

/* Its own code gives part of the evidence for nothing. */
static void repeat_a_little(struct bpv_boot *boot)
{
	memcpy(&boot->samples[boot->count - 550], &boot->samples[boot->edge + 5],
	       150 * sizeof(float));
}

static void code_like_the_opening_raises_the_threshold(void **state)
{
	const struct subject *subject = *state;
	g_autoptr(bpv_model) model = train_changed(subject, repeat_a_little, "will be found");

	assert_true(bpv_opening_threshold(model->opening) >
		    bpv_opening_threshold(subject->model->opening) + 2);
}

static void add_impulses(struct bpv_boot *boot)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(g_str_hash(boot->name));

	for (size_t i = 0; i < boot->count; i += g_rand_int_range(rand, 5, 200))
		boot->samples[i] *= 3;
}

static void impulses_are_removed(void **state)
{
	const struct subject *subject = *state;
	g_autoptr(bpv_model) model = train_changed(subject, add_impulses, "will be found");
	struct sim_start start = { .reset = SIM_WARM, .attack = SIM_REPLACED };

	for (uint32_t seed = 60; seed < 65; seed++) {
		g_autoptr(bpv_boot) boot = sim_boot(subject->device, NULL, &start, seed, NULL);
		g_autoptr(bpv_matcher) matcher = bpv_matcher_new(model->opening, boot->rate_hz);
		g_autoptr(GArray) matches = matches_new();

		add_impulses(boot);
		feed(matcher, boot->samples, boot->count, matches);
		assert_one_match(matches, boot->start_s);
	}
}

/* Whether a cold boot is found in the running device when it lacks its first @skipped_s. */
static bool finds_cut_boot(const struct subject *subject, double skipped_s)
{
	g_autoptr(bpv_boot) boot = sim_boot(subject->device, NULL, NULL, 58, NULL);
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(subject->model->opening, boot->rate_hz);
	size_t running = boot->count / 4, from = boot->edge + (size_t)(skipped_s * boot->rate_hz);
	double edge_s = (double)running / boot->rate_hz - skipped_s;
	g_autoptr(GArray) matches = matches_new();

	feed(matcher, &boot->samples[boot->count - running], running, matches);
	feed(matcher, &boot->samples[from], boot->count - from, matches);
	return matches->len == 1 &&
	       fabs(match_at(matches, 0)->edge_s - edge_s) < subject->length_s / 50 &&
	       match_at(matches, 0)->skipped_s >= skipped_s - subject->length_s / 100;
}

static void a_warm_boot_may_skip_early_stages(void **state)
{
	static const struct {
		double skipped, found;
	} shares[] = { { 0.04, 0.9 }, { 0.08, 0.8 }, { 0.12, 0.3 } };
	unsigned int devices = 0, found[G_N_ELEMENTS(shares)] = {};

	for (size_t profile = 0; sim_profile_name(profile); profile++) {
		for (uint32_t seed = 10; seed < 13; seed++, devices++) {
			g_auto(warm_subject) subject =
				subject_new(sim_profile_name(profile), seed, (struct sim_sensor){});

			for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
				found[i] += finds_cut_boot(&subject,
							   shares[i].skipped * subject.length_s);
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
		assert_in_range(found[i], ceil(shares[i].found * devices), devices);
}

static void the_opening_is_stored_with_the_model(void **state)
{
	struct subject loaded = *(struct subject *)*state;
	g_autoptr(json_t) json = bpv_model_to_json(loaded.model);
	g_autoptr(bpv_model) model = bpv_model_from_json(json, NULL);

	assert_non_null(model);
	loaded.model = model;
	assert_finds_reboot(&loaded, NULL);
}

static void assert_damaged(const json_t *json)
{
	g_autoptr(GError) error = NULL;
	struct bpv_opening *opening;

	assert_false(bpv_opening_from_json(json, &opening, &error));
	assert_non_null(error);
}

static void a_damaged_opening_is_an_error(void **state)
{
	static const char *const positive[] = { "usual_draw",	"length_s",   "period_s",
						"step_width_s", "least_step", "quiet_s" };
	const struct subject *subject = *state;
	g_autoptr(json_t) good = bpv_opening_to_json(subject->model->opening);
	const char *key;
	json_t *value;

	assert_damaged(NULL);
	json_object_foreach(good, key, value) {
		g_autoptr(json_t) json = json_copy(good);

		json_object_del(json, key);
		assert_damaged(json);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(positive); i++) {
		g_autoptr(json_t) json = json_copy(good);

		json_object_set_new(json, positive[i], json_real(0));
		assert_damaged(json);
	}
	json_object_set_new(good, "other", json_object());
	assert_damaged(good);
	json_object_del(good, "other");

	value = json_array_get(json_object_get(good, "stages"), 1);
	json_array_append_new(json_object_get(value, "parts"), json_pack("[iiii]", 0, 2, 1, 1));
	assert_damaged(good);
	json_array_clear(json_object_get(value, "parts"));
	assert_damaged(good);
	json_array_remove(json_object_get(good, "stages"), 1);

	value = json_array_get(json_object_get(good, "stages"), 0);
	json_object_set_new(value, "seconds", json_real(1e12));
	assert_damaged(good);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reboot_is_found_at_any_rate_that_is_high_enough),
		cmocka_unit_test(any_sensor_will_do),
		cmocka_unit_test(no_cold_boot_is_a_match),
		cmocka_unit_test(every_kind_of_warm_boot_is_one_match),
		cmocka_unit_test(a_reboot_in_mid_boot_is_found),
		cmocka_unit_test(a_drop_too_short_for_an_edge_is_a_warm_reboot),
		cmocka_unit_test(a_boot_that_began_before_the_stream_is_no_match),
		cmocka_unit_test(blocks_of_any_size_give_the_same_match_in_time),
		cmocka_unit_test(gaps_and_wild_samples_leave_no_trace),
		cmocka_unit_test(an_opening_that_cannot_be_told_is_refused),
		cmocka_unit_test(a_reset_that_every_boot_has_is_no_match),
		cmocka_unit_test(code_like_the_opening_raises_the_threshold),
		cmocka_unit_test(impulses_are_removed),
		cmocka_unit_test(a_warm_boot_may_skip_early_stages),
		cmocka_unit_test(the_opening_is_stored_with_the_model),
		cmocka_unit_test(a_damaged_opening_is_an_error),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
