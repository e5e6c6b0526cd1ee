// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A board like the lab's: its processor draws much the same whatever it runs, with a few pulses, and
 * half of that while it waits for its disk.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "detect/warm/matcher.h"
#include "model/judge.h"
#include "stairs.h"

#define RATE_HZ 1000
#define IDLE_LEVEL 0.5
#define NOISE 0.012
#define HOUR_S 3600

enum {
	EARLY_STAGE = 4,
	DISK = 14,
	SERVICE = 15,
	LATE_SERVICE = 18,
	STAGES = 21
};

static const struct stage usual[STAGES + 1] = {
	{ 0.28, 1 },	{ 0.015, 1.05 }, { 0.04, 1 },  { 0.03, 1.08 }, { 0.49, 1 },
	{ 0.015, 1.3 }, { 3, 1 },	 { 0.5, 1.1 }, { 2, 1 },       { 0.3, 1.2 },
	{ 3, 1 },	{ 0.4, 1.15 },	 { 0.5, 1 },   { 0.2, 1.1 },   { 0.02, IDLE_LEVEL },
	{ 0.3, 1.1 },	{ 0.3, 1.3 },	 { 0.4, 1 },   { 0.3, 1.2 },   { 1, 1 },
	{ 0.3, 1.1 },
};

/* The disk takes up to twice as long as its stage says. */
static const struct board board = {
	RATE_HZ,	 IDLE_LEVEL,	   NOISE,
	.jitter = 0.001, .rest_jitter = 1, .extraction = { 0.25, 0.15, .window_s = 18 },
};

static int train(void **state)
{
	*state = learn(&board, usual);
	return !*state;
}

/* With that @stage changed. The boots are anomalous for a @reason of that pattern, or else nominal. */
static void expect(const struct bpv_model *model, int stage, double seconds, const char *reason)
{
	struct stage stages[STAGES + 1];
	struct board tried = board;

	if (stage == DISK)
		tried.rest_jitter = board.jitter;
	memcpy(stages, usual, sizeof(usual));
	stages[stage].seconds += seconds;
	for (int b = 0; b < TRIED_BOOTS; b++) {
		g_autoptr(bpv_boot) boot = play(&tried, stages, TRAINING_BOOTS + b);
		g_autofree char *found = NULL;
		struct bpv_verdict verdict;

		bpv_judge(model, boot, &verdict);
		found = bpv_verdict_reason(&verdict);
		if (verdict.result != (reason ? BPV_ANOMALOUS : BPV_NOMINAL) ||
		    !g_regex_match_simple(reason ?: "", found, 0, 0))
			fail_msg("score %.2f: %s", verdict.score, found);
	}
}

static void passes_a_stall_of_the_disk(void **state)
{
	expect(*state, DISK, 0.1, NULL);
}

static void catches_a_sleep_that_is_no_stall(void **state)
{
	expect(*state, DISK, 0.4, "longer");
}

static void catches_work_within_the_disks_jitter(void **state)
{
	expect(*state, SERVICE, 0.03, "more work");
	expect(*state, SERVICE, -0.03, "less work");
}

/* The good boots may all have stalled there, while busy. Early in a boot nothing stalls. */
static void passes_a_late_stage_that_is_a_little_shorter(void **state)
{
	expect(*state, LATE_SERVICE, -0.006, NULL);
	expect(*state, LATE_SERVICE, -0.03, ": 0.0(2[6-9]|3[0-4]?) s (shorter|less work)");
	expect(*state, EARLY_STAGE, -0.006, "shorter");
}

static void takes_no_hum_for_the_pulses_of_a_reboot(void **state)
{
	const struct bpv_model *model = *state;
	g_autofree float *samples = g_new(float, HOUR_S *RATE_HZ);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(bpv_boot) reboot = play(&board, usual, TRAINING_BOOTS);

	for (int hz = 50; hz <= 60; hz += 10) {
		g_autoptr(bpv_matcher) matcher = bpv_matcher_new(model->opening, RATE_HZ);
		struct bpv_match match;

		for (int i = 0; i < HOUR_S * RATE_HZ; i++)
			samples[i] = 1 + 0.05 * sin(2 * G_PI * (hz + 0.03) * i / RATE_HZ) +
				     g_rand_double_range(random, -NOISE, NOISE);
		bpv_matcher_feed(matcher, samples, HOUR_S * RATE_HZ, &match);
		assert_false(match.found);
		bpv_matcher_feed(matcher, reboot->samples + reboot->edge,
				 reboot->count - reboot->edge, &match);
		assert_true(match.found);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_a_stall_of_the_disk),
		cmocka_unit_test(catches_a_sleep_that_is_no_stall),
		cmocka_unit_test(catches_work_within_the_disks_jitter),
		cmocka_unit_test(passes_a_late_stage_that_is_a_little_shorter),
		cmocka_unit_test(takes_no_hum_for_the_pulses_of_a_reboot),
	};

	return cmocka_run_group_tests(tests, train, forget);
}
