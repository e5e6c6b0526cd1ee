// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The staged detector on simulated devices: modes, reasons, drift, prefixes and refusals. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/train.h"
#include "model/judge.h"
#include "sim/sim.h"

#define MOST_BOOTS 16
#define UNSEEN 1000

struct bench {
	struct sim_device *device;
	struct bpv_example examples[MOST_BOOTS];
	size_t count;
	struct bpv_train_options options;
	struct bpv_training training;
	struct bpv_model *model;
	GError *error;
};

static struct bench *bench_new(const char *profile, uint32_t seed)
{
	struct bench *bench = g_new0(struct bench, 1);

	bench->device = sim_device_new(profile, seed);
	bench->options.extraction = sim_extraction(bench->device, NULL);
	return bench;
}

static int set_up(void **state)
{
	*state = bench_new("demo", 1);
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	for (size_t i = 0; i < bench->count; i++)
		bpv_boot_free((struct bpv_boot *)bench->examples[i].boot);
	bpv_training_clear(&bench->training);
	bpv_model_free(bench->model);
	sim_device_free(bench->device);
	g_clear_error(&bench->error);
	g_free(bench);
	return 0;
}

static struct bench *renew(void **state, const char *profile, uint32_t seed)
{
	tear_down(state);
	return *state = bench_new(profile, seed);
}

static struct bpv_boot *boot_of(const struct bench *bench, int mode, enum sim_attack attack,
				uint32_t seed)
{
	struct sim_start start = { .mode = mode, .attack = attack };

	return sim_boot(bench->device, NULL, &start, seed, NULL);
}

/* A letter for each boot: 0 and 2 are modes, x is replaced firmware, o and z are 0 and 2 warm. */
static struct bpv_boot *lettered(const struct bench *bench, char letter, uint32_t seed)
{
	struct bpv_boot *boot = boot_of(bench, strchr("2z", letter) ? 2 : 0,
					letter == 'x' ? SIM_REPLACED : SIM_GOOD, seed);

	if (strchr("oz", letter))
		boot->trigger = BPV_TRIGGER_WARM;
	return boot;
}

static void offer(struct bench *bench, const char *boots)
{
	for (; *boots; boots++, bench->count++)
		bench->examples[bench->count].boot = lettered(bench, *boots, bench->count);
}

static bool train(struct bench *bench)
{
	bpv_training_clear(&bench->training);
	bpv_model_free(bench->model);
	g_clear_error(&bench->error);
	bench->model = bpv_train(bench->examples, bench->count, &bench->options, &bench->training,
				 &bench->error);
	return bench->model;
}

/* Frees @boot. */
static struct bpv_verdict judge(const struct bench *bench, struct bpv_boot *boot)
{
	struct bpv_verdict verdict;

	bpv_judge(bench->model, boot, &verdict);
	bpv_boot_free(boot);
	return verdict;
}

static size_t index_at(const struct bpv_boot *boot, double seconds)
{
	return CLAMP(boot->edge + seconds * boot->rate_hz, 0, boot->count);
}

static struct bpv_boot *scaled(struct bpv_boot *boot, double from_s, double to_s, float factor)
{
	for (size_t i = index_at(boot, from_s); i < MIN(index_at(boot, to_s), boot->count); i++)
		boot->samples[i] *= factor;
	return boot;
}

static struct bpv_boot *delayed(struct bpv_boot *boot, double at_s, double by_s)
{
	size_t at = index_at(boot, at_s), by = index_at(boot, at_s + by_s) - at;

	memmove(boot->samples + at + by, boot->samples + at,
		(boot->count - at - by) * sizeof(float));
	for (size_t i = at; i < at + by; i++)
		boot->samples[i] = boot->samples[at - 1];
	return boot;
}

static void chooses_a_window_over_the_whole_boot(void **state)
{
	struct bench *bench = *state;
	double length_s = sim_device_length_s(bench->device);

	offer(bench, "0000000000");
	assert_true(train(bench));
	assert_in_range(100 * bpv_model_length_s(bench->model) / length_s, 100, 125);
	assert_int_equal(bench->model->mode_count, 1);
	assert_in_range(1000 * bpv_usual_reach(bench->model->self_test.more_draw), 15, 60);
	assert_true(bpv_usual_reach(bench->model->self_test.added_s) < 0.03);
}

static void finds_modes_and_names_a_lone_boot(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0202x02002");
	assert_true(train(bench));
	assert_int_equal(bench->model->mode_count, 2);
	assert_int_equal(bench->training.outcomes[4].mode, BPV_LEFT_OUT);
	assert_non_null(strstr(bench->training.outcomes[4].why, "unlike the others"));
	assert_int_equal(judge(bench, boot_of(bench, 2, SIM_GOOD, UNSEEN)).result, BPV_NOMINAL);
	assert_int_equal(judge(bench, boot_of(bench, 0, SIM_GOOD, UNSEEN)).result, BPV_NOMINAL);
	assert_int_equal(judge(bench, boot_of(bench, 0, SIM_REPLACED, UNSEEN)).result,
			 BPV_ANOMALOUS);
}

static void names_a_slightly_changed_training_boot(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0000000000");
	scaled((struct bpv_boot *)bench->examples[6].boot, 0.1, 0.25, 1.06f);
	assert_true(train(bench));
	for (size_t i = 0; i < bench->count; i++)
		assert_int_equal(bench->training.outcomes[i].mode, i == 6 ? BPV_LEFT_OUT : 0);
}

static void uses_dated_modes_only_if_agreed(void **state)
{
	struct bench *bench = *state;

	offer(bench, "00000xxxxx");
	assert_true(train(bench));
	assert_true(bench->training.split_by_date);
	assert_int_equal(judge(bench, boot_of(bench, 0, SIM_REPLACED, UNSEEN)).result,
			 BPV_ANOMALOUS);
	bench->options.dated_modes = true;
	assert_true(train(bench));
	assert_int_equal(judge(bench, boot_of(bench, 0, SIM_REPLACED, UNSEEN)).result, BPV_NOMINAL);
}

static void keeps_an_accepted_boot(void **state)
{
	struct bench *bench = *state;

	offer(bench, "00000000002");
	bench->examples[10].accepted = true;
	assert_true(train(bench));
	assert_int_equal(bench->training.outcomes[10].mode, 1);
	assert_int_equal(judge(bench, boot_of(bench, 2, SIM_GOOD, UNSEEN)).result, BPV_NOMINAL);
	assert_int_equal(judge(bench, boot_of(bench, 2, SIM_MENU, UNSEEN)).result, BPV_ANOMALOUS);
}

/* Mode 1 has a long stage of random bursts, which its one boot shows in one way only. */
static void passes_the_like_of_one_accepted_boot(void **state)
{
	const int devices = 12, boots = 10;
	int passed = 0, caught = 0;

	for (int seed = 1; seed <= devices; seed++) {
		struct bench *bench = renew(state, sim_profile_name(seed % 4), seed);

		offer(bench, "0000000000");
		bench->examples[bench->count++] = (struct bpv_example){
			.boot = boot_of(bench, 1, SIM_GOOD, 10),
			.accepted = true,
		};
		assert_true(train(bench));
		for (int b = 0; b < boots; b++)
			passed += judge(bench, boot_of(bench, 1, SIM_GOOD, UNSEEN + b)).result ==
				  BPV_NOMINAL;
		caught += judge(bench, boot_of(bench, 1, SIM_MENU, UNSEEN)).result == BPV_ANOMALOUS;
	}
	assert_in_range(100 * passed / (devices * boots), 80, 100);
	assert_int_equal(caught, devices);
}

/* Trains, then expects new boots of some letters to pass, and others to be like warm ones only. */
static void expect_trained(struct bench *bench, size_t modes, const char *pass,
			   const char *unlearned)
{
	assert_true(train(bench));
	for (; *pass; pass++)
		assert_int_equal(judge(bench, lettered(bench, *pass, UNSEEN)).result, BPV_NOMINAL);
	for (; *unlearned; unlearned++) {
		struct bpv_verdict verdict = judge(bench, lettered(bench, *unlearned, UNSEEN));

		assert_int_equal(verdict.result, BPV_INCONCLUSIVE);
		assert_string_equal(verdict.findings[0].kind, "unlearned");
	}
	assert_int_equal(judge(bench, lettered(bench, 'x', UNSEEN)).result, BPV_ANOMALOUS);
	assert_int_equal(bench->model->mode_count, modes);
}

static void keeps_a_warm_mode_for_warm_boots(void **state)
{
	offer(*state, "0z0z00z00z");
	expect_trained(*state, 2, "0oz", "2");
}

static void leaves_out_a_cold_boot_that_only_warm_ones_are_like(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0z0z20z00z0");
	expect_trained(bench, 2, "0oz", "2");
	assert_int_equal(bench->training.outcomes[4].mode, BPV_LEFT_OUT);
	assert_non_null(strstr(bench->training.outcomes[4].why, "unlike the others"));
	bench->examples[4].accepted = true;
	expect_trained(bench, 3, "02oz", "");
}

static void takes_no_accepted_warm_boot_for_a_cold_ones_like(void **state)
{
	struct bench *bench = *state;

	offer(bench, "z0000200000");
	bench->examples[0].accepted = true;
	expect_trained(bench, 2, "0oz", "2");
}

static void name_first(struct bench *bench, int boots, const char *mode)
{
	for (int b = 0; b < boots; b++)
		bench->examples[b].mode = mode;
}

static void opens_a_named_warm_mode_only_to_named_cold_boots(void **state)
{
	struct bench *bench = *state;

	offer(bench, "zzzz2000000");
	name_first(bench, 4, "quick");
	expect_trained(bench, 2, "0oz", "2");
	bench->examples[5].mode = "usual";
	expect_trained(bench, 2, "0oz", "2");
	bench->examples[4].mode = "quick";
	expect_trained(bench, 2, "02oz", "");
}

static void keeps_other_warm_boots_out_of_a_named_cold_mode(void **state)
{
	struct bench *bench = *state;

	offer(bench, "00000zzzzz");
	name_first(bench, 5, "usual");
	expect_trained(bench, 2, "0oz", "2");
}

static void gives_like_warm_and_cold_boots_one_mode(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0o2z0o2z0o2z0");
	expect_trained(bench, 2, "02oz", "");
	assert_int_equal(bench->model->modes[0].boots + bench->model->modes[1].boots, bench->count);
}

static void expect_finding(struct bpv_verdict verdict, const char *kind, const char *text,
			   double at_s)
{
	assert_int_equal(verdict.result, BPV_ANOMALOUS);
	for (size_t i = 0; i < verdict.finding_count; i++) {
		const struct bpv_finding *finding = &verdict.findings[i];

		if (!strcmp(finding->kind, kind) && strstr(finding->text, text) &&
		    finding->from_s <= at_s && finding->to_s >= at_s)
			return;
	}
	fail_msg("no %s finding \"%s\" at %g s in: %s", kind, text, at_s,
		 bpv_verdict_reason(&verdict));
}

static struct bpv_boot *fast_reboot(const struct bench *bench, uint32_t seed)
{
	return sim_boot(bench->device, NULL, &(struct sim_start){ .reset = SIM_WARM_FAST }, seed,
			NULL);
}

static void accept_warm(struct bench *bench, struct sim_start start, int count)
{
	for (; count--; bench->count++)
		bench->examples[bench->count] = (struct bpv_example){
			.boot = sim_boot(bench->device, NULL, &start, bench->count, NULL),
			.accepted = true,
		};
}

static void keeps_the_only_cold_boot(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0");
	accept_warm(bench, (struct sim_start){ .reset = SIM_WARM }, 9);
	expect_trained(bench, 2, "0", "");
	assert_int_not_equal(bench->training.outcomes[0].mode, BPV_LEFT_OUT);
}

static void refuses_a_model_without_cold_boots(void **state)
{
	struct bench *bench = *state;

	accept_warm(bench, (struct sim_start){ .reset = SIM_WARM }, 9);
	assert_false(train(bench));
	assert_non_null(strstr(bench->error->message, "needs a cold boot"));
	/* Either of two that differ may be the attack. */
	offer(bench, "0x");
	assert_false(train(bench));
	assert_non_null(strstr(bench->error->message, "has only warm ones"));
}

static void flags_a_cold_boot_that_skips_what_warm_ones_do(void **state)
{
	struct bench *bench = *state;
	struct bpv_boot *cold = boot_of(bench, 0, SIM_GOOD, UNSEEN);
	g_autoptr(bpv_boot) warm = fast_reboot(bench, UNSEEN);

	offer(bench, "0000000000");
	accept_warm(bench, (struct sim_start){ .reset = SIM_WARM_FAST }, 5);
	assert_true(train(bench));
	for (size_t i = warm->skipped_s * warm->rate_hz;
	     i < MIN(cold->count - cold->edge, warm->count - warm->edge); i++)
		cold->samples[cold->edge + i] = warm->samples[warm->edge + i];
	assert_int_equal(judge(bench, cold).result, BPV_ANOMALOUS);
}

static void leaves_open_the_cold_boot_of_firmware_known_only_warm(void **state)
{
	struct bench *bench = *state;
	g_autoptr(bpv_boot) cold = boot_of(bench, 0, SIM_REPLACED, UNSEEN);
	struct bpv_verdict verdict;

	offer(bench, "0000000000");
	accept_warm(bench, (struct sim_start){ .attack = SIM_REPLACED, .reset = SIM_WARM }, 5);
	assert_true(train(bench));
	verdict = judge(bench, bpv_boot_copy(cold));
	assert_int_equal(verdict.result, BPV_INCONCLUSIVE);
	assert_string_equal(verdict.findings[0].kind, "unlearned");
	assert_true(bpv_decided_s(bench->model, cold) >= bpv_model_length_s(bench->model));
	assert_int_equal(judge(bench, delayed(bpv_boot_copy(cold), 0.7, 0.1)).result,
			 BPV_ANOMALOUS);
	assert_int_equal(judge(bench, scaled(bpv_boot_copy(cold), -0.1, 9, 1.4f)).result,
			 BPV_ANOMALOUS);
}

/* Another release shortens some stages a little, which is not what warm boots do. */
static void tells_a_new_release_from_skipped_stages(void **state)
{
	const int devices = 20;
	int flagged = 0;

	for (int seed = 1; seed <= devices; seed++) {
		struct bench *bench = renew(state, sim_profile_name(seed % 4), seed);

		offer(bench, "0000000000");
		accept_warm(bench, (struct sim_start){ .attack = SIM_ROLLBACK, .reset = SIM_WARM },
			    5);
		assert_true(train(bench));
		flagged += judge(bench, boot_of(bench, 0, SIM_ROLLBACK, UNSEEN)).result ==
			   BPV_ANOMALOUS;
	}
	assert_in_range(flagged, 0, devices / 5);
}

static void keeps_the_landmarks_of_boots_whose_edge_is_unseen(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0000000000");
	accept_warm(bench, (struct sim_start){ .reset = SIM_WARM_FAST }, 5);
	assert_true(train(bench));
	assert_int_equal(bench->model->mode_count, 2);
	assert_int_equal(judge(bench, fast_reboot(bench, UNSEEN)).result, BPV_NOMINAL);
	expect_finding(judge(bench, scaled(fast_reboot(bench, UNSEEN), 0.6, 0.75, 1.06f)), "level",
		       "6% more", 0.68);
	assert_in_range(1000 * bpv_usual_reach(bench->model->self_test.more_draw), 15, 60);
}

static void says_where_and_what(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0000000000");
	assert_true(train(bench));
	expect_finding(judge(bench, scaled(boot_of(bench, 0, SIM_GOOD, UNSEEN), 0.6, 0.75, 1.06f)),
		       "level", "6% more", 0.68);
	expect_finding(judge(bench, delayed(boot_of(bench, 0, SIM_GOOD, UNSEEN), 0.7, 0.05)),
		       "timing", "s longer", 0.72);
	expect_finding(judge(bench, delayed(boot_of(bench, 0, SIM_GOOD, UNSEEN), 0.7, 9)), "hang",
		       "stops at 0.", 1);
	expect_finding(judge(bench, scaled(boot_of(bench, 0, SIM_GOOD, UNSEEN), -0.1, 9, 1.35f)),
		       "gain", "higher", 1);
}

static void calls_other_firmware_foreign_and_not_hung(void **state)
{
	struct bench *bench = *state;
	struct bpv_verdict verdict;

	offer(bench, "0000000000");
	assert_true(train(bench));
	verdict = judge(bench, delayed(boot_of(bench, 0, SIM_REPLACED, UNSEEN), 1.2, 9));
	expect_finding(verdict, "foreign", "mostly unlike", 1);
	for (size_t i = 0; i < verdict.finding_count; i++)
		assert_string_not_equal(verdict.findings[i].kind, "hang");
}

static void judges_a_prefix(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0000000000");
	assert_true(train(bench));
	for (int attacked = 0; attacked < 2; attacked++) {
		struct bpv_boot *boot =
			boot_of(bench, 0, attacked ? SIM_REPLACED : SIM_GOOD, UNSEEN);

		boot->count = index_at(boot, 0.9);
		boot->end = BPV_BOOT_CUT;
		assert_int_equal(judge(bench, boot).result,
				 attacked ? BPV_ANOMALOUS : BPV_INCONCLUSIVE);
	}
}

/* The first has an early step like a later landmark, and the second such a step after a wait. */
static void takes_no_look_alike_for_a_landmark_to_come(void **state)
{
	static const struct {
		const char *profile;
		uint32_t seed;
	} devices[] = { { "pc", 61051 }, { "server", 61027 } };

	for (size_t d = 0; d < G_N_ELEMENTS(devices); d++) {
		struct bench *bench = renew(state, devices[d].profile, devices[d].seed);

		offer(bench, "0000000000");
		assert_true(train(bench));
		for (int b = 0; b < 10; b++) {
			g_autoptr(bpv_boot) boot = boot_of(bench, 0, SIM_GOOD, UNSEEN + b);

			assert_true(bpv_decided_s(bench->model, boot) >=
				    0.999 * bpv_model_length_s(bench->model));
		}
	}
}

static void refuses_a_flat_line(void **state)
{
	struct bench *bench = *state;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	offer(bench, "000000");
	for (size_t b = 0; b < bench->count; b++) {
		const struct bpv_boot *boot = bench->examples[b].boot;

		for (size_t i = boot->edge; i < boot->count; i++)
			boot->samples[i] = g_rand_double_range(random, 0.297, 0.303);
	}
	assert_false(train(bench));
	assert_non_null(strstr(bench->error->message, "flat line"));
}

static void refuses_boots_that_share_nothing(void **state)
{
	struct bench *bench = *state;

	for (; bench->count < 10; bench->count++) {
		g_autoptr(sim_device) other = sim_device_new("demo", UNSEEN + bench->count);

		bench->examples[bench->count].boot = sim_boot(other, NULL, NULL, 0, NULL);
	}
	assert_false(train(bench));
	assert_non_null(strstr(bench->error->message, "the boots share"));
}

static void leaves_out_a_small_group_until_one_is_accepted(void **state)
{
	static const enum sim_attack attacks[] = { SIM_REPLACED, SIM_HANG };

	for (int n = 0; n < 28; n++) {
		struct bench *bench = renew(state, sim_profile_name(n % 7), 1 + n / 14);
		enum sim_attack attack = attacks[n / 7 % 2];

		for (; bench->count < 10; bench->count++)
			bench->examples[bench->count].boot = boot_of(
				bench, 0, bench->count % 4 == 3 ? attack : SIM_GOOD, bench->count);
		if (!train(bench))
			fail_msg("device %d: %s", n, bench->error->message);
		assert_int_equal(bench->training.outcomes[3].mode, BPV_LEFT_OUT);
		assert_int_equal(bench->training.outcomes[7].mode, BPV_LEFT_OUT);
		assert_int_equal(judge(bench, boot_of(bench, 0, attack, UNSEEN)).result,
				 BPV_ANOMALOUS);
		bench->examples[3].accepted = true;
		assert_true(train(bench));
		assert_int_not_equal(bench->training.outcomes[3].mode, BPV_LEFT_OUT);
	}
}

static void passes_the_good_boots_of_awkward_devices(void **state)
{
	static const struct {
		const char *profile;
		uint32_t seed;
		bool two_modes;
		const char *trait;
	} devices[] = {
		{ "sbc", 649, false, "a slow lamp" },
		{ "switch", 595, false, "a lamp in its wait" },
		{ "server", 477, true, "stages whose errors cancel" },
		{ "router", 94167, true, "a wait that only the other mode shows" },
		{ "pc", 94195, false, "a wait whose level drifts" },
		{ "pc", 94426, false, "a wait above the idle level" },
		{ "demo", 94156, false, "no burst in the windows of its training" },
		{ "server", 94301, false, "a service that looks like its last landmark" },
		{ "switch", 94168, false, "a faint landmark before those that are dropped" },
		{ "demo", 100195, false, "a burst whose two edges pass for landmarks" },
		{ "switch", 100323, true,
		  "training boots that share an order of services by chance" },
	};
	int noisy = 0;

	for (size_t d = 0; d < G_N_ELEMENTS(devices); d++) {
		struct bench *bench = renew(state, devices[d].profile, devices[d].seed);
		int failed = 0;

		offer(bench, devices[d].two_modes ? "0202002020" : "0000000000");
		assert_true(train(bench));
		for (size_t b = 0; b < bench->count; b++)
			assert_int_not_equal(bench->training.outcomes[b].mode, BPV_LEFT_OUT);
		for (int b = 0; b < 60; b++)
			failed += judge(bench, boot_of(bench, 0, SIM_GOOD, UNSEEN + b)).result !=
				  BPV_NOMINAL;
		if (failed > 1)
			print_error("%d false alarms for %s\n", failed, devices[d].trait);
		noisy += failed > 1;
	}
	assert_int_equal(noisy, 0);
}

static void refuses_boots_that_stop_before_they_settle(void **state)
{
	const int devices = 56;
	int refused = 0;

	for (int n = 0; n < devices; n++) {
		struct bench *bench = renew(state, sim_profile_name(n % 7), 1 + n / 7);

		offer(bench, "0000000000");
		for (size_t b = 0; b < bench->count; b++) {
			struct bpv_boot *boot = (struct bpv_boot *)bench->examples[b].boot;

			boot->count = index_at(boot, 0.4 * sim_device_length_s(bench->device));
		}
		refused += !train(bench) && strstr(bench->error->message, "not seen to settle");
	}
	print_message("%d%% of the cut recordings are refused\n", 100 * refused / devices);
	assert_in_range(100 * refused / devices, 83, 100);
}

static void ends_the_window_before_busy_use(void **state)
{
	for (int n = 0; n < 7; n++) {
		struct bench *bench = renew(state, sim_profile_name(n), 1);
		double length_s = sim_device_length_s(bench->device);

		for (; bench->count < 10; bench->count++) {
			g_autoptr(sim_recording) day =
				sim_recording_new(bench->device, NULL, bench->count);
			struct bpv_boot *boot = bpv_boot_new("day", 8 * length_s * sim_rate_hz(day),
							     sim_rate_hz(day));

			sim_off(day, length_s / 10);
			boot->edge = sim_play(day, NULL, 0).edge_s * boot->rate_hz;
			sim_busy(day, 8 * length_s);
			sim_read(day, boot->samples, boot->count);
			bench->examples[bench->count].boot = boot;
		}
		assert_true(train(bench));
		assert_in_range(100 * bpv_model_length_s(bench->model) / length_s, 80, 130);
	}
}

static void passes_no_more_gain_for_boots_that_differ_in_it(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0000000000");
	for (size_t b = 0; b < bench->count; b++)
		scaled((struct bpv_boot *)bench->examples[b].boot, -9, 9,
		       b == 4 ? 0.65f :
		       b == 8 ? 1.55f :
				1);
	assert_true(train(bench));
	assert_non_null(strstr(bench->training.outcomes[4].why, "35% lower"));
	assert_non_null(strstr(bench->training.outcomes[8].why, "55% higher"));
	expect_finding(judge(bench, scaled(boot_of(bench, 0, SIM_GOOD, UNSEEN), -9, 9, 1.5f)),
		       "gain", "higher", 1);
}

static struct bpv_boot *other_supply(struct bpv_boot *boot, int kind)
{
	float draw = boot->samples[index_at(boot, 1)];

	for (size_t i = boot->edge; i < boot->count; i++) {
		double time_s = (i - boot->edge) / boot->rate_hz;
		const float factors[] = { 0.8f, 1.2f, 1, 1, MIN(time_s / 0.015, 1) };
		const float terms[] = { 0, 0, 0.05f, 0.05f * sin(2 * G_PI * 60 * time_s), 0 };

		boot->samples[i] = boot->samples[i] * factors[kind] + draw * terms[kind];
	}
	return boot;
}

/* Less and more gain, an offset, hum and a soft start. */
static void judges_the_firmware_whatever_the_supply(void **state)
{
	struct bench *bench = *state;

	offer(bench, "0000000000");
	assert_true(train(bench));
	for (int kind = 0; kind < 5; kind++) {
		g_autoptr(bpv_boot) boot =
			other_supply(boot_of(bench, 0, SIM_GOOD, UNSEEN + kind), kind);
		struct bpv_verdict verdict = judge(bench, bpv_boot_copy(boot));

		assert_int_equal(verdict.result, BPV_NOMINAL);
		if (kind < 2)
			assert_string_equal(verdict.findings[0].kind, "gain");
		assert_true(bpv_decided_s(bench->model, boot) >= bpv_model_length_s(bench->model));
		expect_finding(judge(bench, delayed(bpv_boot_copy(boot), 0.7, 0.02)), "timing",
			       "s longer", 0.71);
	}
}

static void keeps_a_slow_meters_model_only_as_coarse(void **state)
{
	struct bench *bench = renew(state, "pc", 1);
	struct sim_sensor meter = { .rate_hz = 0.5 };
	struct bpv_verdict verdict;

	for (; bench->count < 10; bench->count++)
		bench->examples[bench->count].boot =
			sim_boot(bench->device, &meter, NULL, bench->count, NULL);
	assert_false(train(bench));
	assert_non_null(strstr(bench->error->message, "needs a sensor that reads at least"));
	bench->options.coarse = true;
	assert_true(train(bench));
	verdict = judge(bench, sim_boot(bench->device, &meter, NULL, UNSEEN, NULL));
	assert_int_equal(verdict.result, BPV_NOMINAL);
	assert_string_equal(verdict.findings[0].kind, "coarse");
}

static void passes_good_boots_however_few_the_points(void **state)
{
	for (int seed = 1; seed <= 4; seed++) {
		struct bench *bench = renew(state, "demo", seed);

		offer(bench, "0000000000");
		bench->options.coarse = true;
		bench->options.length_s = sim_device_length_s(bench->device);
		for (int points = 8; points <= 100; points += points / 2) {
			bench->options.resolution_s = bench->options.length_s / points;
			assert_true(train(bench));
			assert_int_equal(judge(bench, boot_of(bench, 0, SIM_GOOD, UNSEEN)).result,
					 BPV_NOMINAL);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
		TEST(chooses_a_window_over_the_whole_boot),
		TEST(finds_modes_and_names_a_lone_boot),
		TEST(names_a_slightly_changed_training_boot),
		TEST(uses_dated_modes_only_if_agreed),
		TEST(keeps_an_accepted_boot),
		TEST(passes_the_like_of_one_accepted_boot),
		TEST(keeps_a_warm_mode_for_warm_boots),
		TEST(leaves_out_a_cold_boot_that_only_warm_ones_are_like),
		TEST(takes_no_accepted_warm_boot_for_a_cold_ones_like),
		TEST(opens_a_named_warm_mode_only_to_named_cold_boots),
		TEST(keeps_other_warm_boots_out_of_a_named_cold_mode),
		TEST(gives_like_warm_and_cold_boots_one_mode),
		TEST(keeps_the_only_cold_boot),
		TEST(refuses_a_model_without_cold_boots),
		TEST(flags_a_cold_boot_that_skips_what_warm_ones_do),
		TEST(leaves_open_the_cold_boot_of_firmware_known_only_warm),
		TEST(tells_a_new_release_from_skipped_stages),
		TEST(keeps_the_landmarks_of_boots_whose_edge_is_unseen),
		TEST(says_where_and_what),
		TEST(calls_other_firmware_foreign_and_not_hung),
		TEST(judges_a_prefix),
		TEST(leaves_out_a_small_group_until_one_is_accepted),
		TEST(passes_the_good_boots_of_awkward_devices),
		TEST(refuses_boots_that_stop_before_they_settle),
		TEST(ends_the_window_before_busy_use),
		TEST(passes_no_more_gain_for_boots_that_differ_in_it),
		TEST(judges_the_firmware_whatever_the_supply),
		TEST(keeps_a_slow_meters_model_only_as_coarse),
		TEST(passes_good_boots_however_few_the_points),
		TEST(takes_no_look_alike_for_a_landmark_to_come),
		TEST(refuses_a_flat_line),
		TEST(refuses_boots_that_share_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
