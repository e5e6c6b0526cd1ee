// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What ten good boots can fail to show of waits and services, beside the attacks that resemble it. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/train.h"
#include "model/judge.h"

#define RATE_HZ 200
#define LEAD_S 1
#define WINDOW_S 40
#define IDLE_LEVEL 0.75
#define TRAINING_BOOTS 10
#define TRIED_BOOTS 10

struct stage {
	double seconds, level;
};

enum {
	WAIT = 7,
	FIRST_SERVICE = 10,
	STAGES = 13
};

static const struct stage usual[STAGES + 1] = {
	{ 1, 0.6 },   { 2, 1.1 },  { 1.5, 0.85 }, { 3, 1.25 }, { 2, 0.95 },
	{ 2.5, 1.3 }, { 2, 1.05 }, { 2.4, 0.7 },  { 3, 1.2 },  { 2, 0.9 },
	{ 1, 1.35 },  { 1.4, 1 },  { 0.8, 1.15 },
};

/* @stages ends with one of no length. */
static struct bpv_boot *play(const struct stage *stages, uint32_t seed)
{
	struct bpv_boot *boot = bpv_boot_new("stairs", (LEAD_S + WINDOW_S) * RATE_HZ, RATE_HZ);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	double end_s = LEAD_S, level = 0;

	boot->edge = LEAD_S * RATE_HZ;
	for (size_t i = 0; i < boot->count; i++) {
		if (i >= end_s * RATE_HZ) {
			level = stages->seconds ? stages->level : IDLE_LEVEL;
			end_s += stages->seconds * g_rand_double_range(random, 0.99, 1.01);
			stages += stages->seconds > 0;
		}
		boot->samples[i] = level + g_rand_double_range(random, -0.02, 0.02);
	}
	return boot;
}

static int train(void **state)
{
	struct bpv_train_options options = { .extraction = { 0.3, 0.2, .window_s = WINDOW_S } };
	struct bpv_example examples[TRAINING_BOOTS] = { 0 };
	struct bpv_training training;

	for (int b = 0; b < TRAINING_BOOTS; b++)
		examples[b].boot = play(usual, b);
	*state = bpv_train(examples, TRAINING_BOOTS, &options, &training, NULL);
	bpv_training_clear(&training);
	for (int b = 0; b < TRAINING_BOOTS; b++)
		bpv_boot_free((struct bpv_boot *)examples[b].boot);
	return !*state;
}

static int forget(void **state)
{
	bpv_model_free(*state);
	return 0;
}

/* A good boot must raise no early alarm either. */
static void expect(const struct bpv_model *model, const struct stage *stages,
		   enum bpv_result result)
{
	for (int b = 0; b < TRIED_BOOTS; b++) {
		g_autoptr(bpv_boot) boot = play(stages, TRAINING_BOOTS + b);
		struct bpv_verdict verdict;

		bpv_judge(model, boot, &verdict);
		if (verdict.result != result)
			fail_msg("score %.2f: %s", verdict.score, bpv_verdict_reason(&verdict));
		boot->count = boot->edge + round(bpv_decided_s(model, boot) * RATE_HZ);
		boot->end = BPV_BOOT_OPEN;
		bpv_judge(model, boot, &verdict);
		if (result == BPV_NOMINAL && verdict.result == BPV_ANOMALOUS)
			fail_msg("early alarm at %.2f s: %s", bpv_boot_length_s(boot),
				 bpv_verdict_reason(&verdict));
	}
}

static void passes_services_in_a_new_order(void **state)
{
	static const int orders[][3] = {
		{ 0, 2, 1 }, { 1, 0, 2 }, { 1, 2, 0 }, { 2, 0, 1 }, { 2, 1, 0 },
	};
	struct stage stages[STAGES + 1];

	memcpy(stages, usual, sizeof(usual));
	for (size_t o = 0; o < G_N_ELEMENTS(orders); o++) {
		for (int i = 0; i < 3; i++)
			stages[FIRST_SERVICE + i] = usual[FIRST_SERVICE + orders[o][i]];
		expect(*state, stages, BPV_NOMINAL);
	}
}

static void catches_a_change_under_a_new_order(void **state)
{
	struct stage stages[STAGES + 1];

	memcpy(stages, usual, sizeof(usual));
	stages[FIRST_SERVICE + 1] = usual[FIRST_SERVICE + 2];
	stages[FIRST_SERVICE + 2] = usual[FIRST_SERVICE + 1];
	stages[WAIT + 1].level *= 1.06;
	expect(*state, stages, BPV_ANOMALOUS);
	stages[WAIT + 1] = usual[WAIT + 1];
	stages[FIRST_SERVICE].level = 0.5;
	expect(*state, stages, BPV_ANOMALOUS);
}

static void passes_a_poll_more_or_fewer(void **state)
{
	struct stage stages[STAGES + 1];

	memcpy(stages, usual, sizeof(usual));
	for (int polls = 3; polls <= 6; polls++) {
		stages[WAIT].seconds = usual[WAIT].seconds * polls / 4;
		expect(*state, stages, BPV_NOMINAL);
	}
}

static void catches_busy_code_cut_short(void **state)
{
	struct stage stages[STAGES + 1];

	memcpy(stages, usual, sizeof(usual));
	stages[WAIT + 1].seconds -= usual[WAIT].seconds / 4;
	expect(*state, stages, BPV_ANOMALOUS);
}

static void catches_code_added_to_a_wait(void **state)
{
	struct stage stages[STAGES + 2];

	memcpy(stages, usual, (WAIT + 1) * sizeof(*usual));
	memcpy(stages + WAIT + 2, usual + WAIT + 1, (STAGES - WAIT) * sizeof(*usual));
	stages[WAIT + 1] = (struct stage){ 0.25, usual[WAIT].level + 0.04 };
	expect(*state, stages, BPV_ANOMALOUS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_services_in_a_new_order),
		cmocka_unit_test(catches_a_change_under_a_new_order),
		cmocka_unit_test(passes_a_poll_more_or_fewer),
		cmocka_unit_test(catches_busy_code_cut_short),
		cmocka_unit_test(catches_code_added_to_a_wait),
	};

	return cmocka_run_group_tests(tests, train, forget);
}
