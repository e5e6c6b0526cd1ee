/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Boots that are a given row of flat stages, with jitter and noise. */
#ifndef TESTS_UNIT_STAIRS_H
#define TESTS_UNIT_STAIRS_H

#include "model/train.h"

#define LEAD_S 1
#define TRAINING_BOOTS 10
#define TRIED_BOOTS 10
#define HOLE_SAMPLES 8

struct stage {
	double seconds, level;
};

struct board {
	double rate_hz, idle_level, noise;
	double jitter, rest_jitter; /* shares of a stage's length; the second at the idle level */
	struct bpv_extraction extraction;
	bool type; /* its model is for every unit */
	int holes; /* in each recording, at random places */
};

/* @stages ends with one of no length. */
static inline struct bpv_boot *play(const struct board *board, const struct stage *stages,
				    uint32_t seed)
{
	struct bpv_boot *boot = bpv_boot_new(
		"stairs", (LEAD_S + board->extraction.window_s) * board->rate_hz, board->rate_hz);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	double end_s = LEAD_S, level = 0, jitter;

	boot->edge = LEAD_S * board->rate_hz;
	for (size_t i = 0; i < boot->count; i++) {
		if (i >= end_s * board->rate_hz) {
			level = stages->seconds ? stages->level : board->idle_level;
			jitter = level == board->idle_level ? board->rest_jitter : board->jitter;
			end_s += stages->seconds *
				 g_rand_double_range(random, 1 - jitter, 1 + jitter);
			stages += stages->seconds > 0;
		}
		boot->samples[i] = level + g_rand_double_range(random, -board->noise, board->noise);
	}
	for (int hole = 0; hole < board->holes; hole++) {
		int from = g_rand_int_range(random, boot->edge + 1, boot->count - HOLE_SAMPLES);

		for (int i = from; i < from + HOLE_SAMPLES; i++)
			boot->samples[i] = NAN;
	}
	return boot;
}

/* Every third boot has the @other stages. */
static inline struct bpv_model *learn_modes(const struct board *board, const struct stage *stages,
					    const struct stage *other)
{
	struct bpv_train_options options = { .extraction = board->extraction, .type = board->type };
	struct bpv_example examples[TRAINING_BOOTS] = { 0 };
	g_auto(bpv_training) training = { 0 };
	struct bpv_model *model;

	for (int b = 0; b < TRAINING_BOOTS; b++)
		examples[b].boot = play(board, b % 3 ? stages : other, b);
	model = bpv_train(examples, TRAINING_BOOTS, &options, &training, NULL);
	for (int b = 0; b < TRAINING_BOOTS; b++)
		bpv_boot_free((struct bpv_boot *)examples[b].boot);
	return model;
}

static inline struct bpv_model *learn(const struct board *board, const struct stage *stages)
{
	return learn_modes(board, stages, stages);
}

static inline int forget(void **state)
{
	bpv_model_free(*state);
	return 0;
}

#endif
