/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A boot whose every sample is known, for tests that need exact values. */
#ifndef TESTS_UNIT_STEPS_H
#define TESTS_UNIT_STEPS_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "detect/detector.h"
#include "model/judge.h"
#include "model/train.h"

#define STEPS_OFF 0.1
#define STEPS_LEAD_S 0.5
#define STEPS_LENGTH_S 2.0
#define STEPS_NOISE 0.01

#define STEPS_EXTRACTION                                      \
	{                                                     \
		.threshold = 0.5, .rearm = 0.3, .window_s = 3 \
	}

/* Off, then 1, 2, 1.5 and 1.2 A above that for half a second each; the last goes on to 3 s. */
static inline struct bpv_boot *steps_boot(uint32_t seed, double rate_hz)
{
	static const float levels[] = { 0, 1, 2, 1.5, 1.2, 1.2, 1.2 };
	struct bpv_boot *boot = bpv_boot_new("steps", 3.5 * rate_hz, rate_hz);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	boot->edge = STEPS_LEAD_S * rate_hz;
	boot->unit = BPV_UNIT_AMPERE;
	for (size_t i = 0; i < boot->count; i++)
		boot->samples[i] = STEPS_OFF + levels[(size_t)(2 * i / rate_hz)] +
				   g_rand_double_range(random, -STEPS_NOISE, STEPS_NOISE);
	return boot;
}

static inline size_t steps_index(const struct bpv_boot *boot, double time_s)
{
	return boot->edge + lround(time_s * boot->rate_hz);
}

/* Adding NaN makes a gap. */
static inline void steps_add(struct bpv_boot *boot, double from_s, double to_s, float amount)
{
	for (size_t i = steps_index(boot, from_s); i < steps_index(boot, to_s); i++)
		boot->samples[i] += amount;
}

#define STEPS_BOOTS 10

/* Ten good examples, and room for more. */
struct steps_set {
	struct bpv_boot *boots[2 * STEPS_BOOTS];
	struct bpv_example examples[2 * STEPS_BOOTS];
	size_t count;
	struct bpv_train_options options;
	struct bpv_training training;
	struct bpv_model *model;
	GError *error;
};

static inline struct bpv_boot *steps_append(struct steps_set *set, struct bpv_example example)
{
	example.boot = set->boots[set->count] = steps_boot(set->count, 1000);
	set->examples[set->count] = example;
	return set->boots[set->count++];
}

static inline struct bpv_model *steps_train(struct steps_set *set)
{
	bpv_model_free(set->model);
	bpv_training_clear(&set->training);
	g_clear_error(&set->error);
	set->model =
		bpv_train(set->examples, set->count, &set->options, &set->training, &set->error);
	return set->model;
}

static inline int steps_set_up(void **state)
{
	struct steps_set *set = g_new0(struct steps_set, 1);

	set->options = (struct bpv_train_options){ .detector = "paper",
						   .extraction = STEPS_EXTRACTION,
						   .length_s = STEPS_LENGTH_S };
	while (set->count < STEPS_BOOTS)
		steps_append(set, (struct bpv_example){ 0 });
	*state = set;
	return !steps_train(set);
}

static inline int steps_tear_down(void **state)
{
	struct steps_set *set = *state;

	for (size_t i = 0; i < G_N_ELEMENTS(set->boots); i++)
		bpv_boot_free(set->boots[i]);
	bpv_model_free(set->model);
	bpv_training_clear(&set->training);
	g_clear_error(&set->error);
	g_free(set);
	return 0;
}

#define STEPS_TEST(name) cmocka_unit_test_setup_teardown(name, steps_set_up, steps_tear_down)

#define assert_contains(text, part)                                      \
	do {                                                             \
		if (!strstr((text), (part)))                             \
			fail_msg("\"%s\" lacks \"%s\"", (text), (part)); \
	} while (0)

/* Unlike cmocka's own, this fails on NaN. */
#define assert_near(value, expected, within) \
	assert_true(fabs((double)(value) - (expected)) <= (within))

#endif
