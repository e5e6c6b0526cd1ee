// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What ten good boots can fail to show of waits and services, beside the attacks that resemble it. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/judge.h"
#include "stairs.h"

#define RATE_HZ 200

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

static const struct board board = {
	RATE_HZ,	.idle_level = 0.75,  .noise = 0.02,
	.jitter = 0.01, .rest_jitter = 0.01, .extraction = { 0.3, 0.2, .window_s = 40 },
};

static int train(void **state)
{
	*state = learn(&board, usual);
	return !*state;
}

/* A good boot must raise no early alarm either. */
static void expect(const struct bpv_model *model, const struct stage *stages,
		   enum bpv_result result)
{
	for (int b = 0; b < TRIED_BOOTS; b++) {
		g_autoptr(bpv_boot) boot = play(&board, stages, TRAINING_BOOTS + b);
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
