// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Error rates of type models, with each judged boot on a new simulated unit. BPV_SEED sets the first
 * type and BPV_SEEDS how many there are of each profile. An argument picks tests.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/adapt.h"
#include "model/judge.h"
#include "sim/sim.h"

#define LAB_BOOTS 10
#define GOOD_UNITS 14
#define VARIANTS 2
#define UNSEEN 1000
#define FIELD_UNIT 77
#define WALK_STEP 0.005
#define WALK_STEPS 30
#define LOT 50
/* That makes 8 of a lot. */
#define IS_ODD(unit) ((unit) % 6 == 3)

struct type {
	const char *profile;
	uint32_t seed;
};

struct tally {
	int results[2][BPV_ANOMALOUS + 1]; /* of good boots, and of changed ones */
	int refused;
};

static uint32_t setting(const char *name, uint32_t fallback)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : fallback;
}

/* The types in turn. False after the last. */
static bool type_at(uint32_t index, uint32_t seeds, struct type *type)
{
	seeds = setting("BPV_SEEDS", seeds);
	*type = (struct type){ sim_profile_name(index / seeds),
			       setting("BPV_SEED", 500) + index % seeds };
	return type->profile;
}

static struct bpv_boot *boot_of(const struct type *type, int unit, struct sim_start start, int seed)
{
	g_autoptr(sim_device) device = sim_unit_new(type->profile, type->seed, 1 + unit);

	return sim_boot(device, NULL, &start, seed, NULL);
}

/* Through its stored form. */
static struct bpv_model *train(const struct type *type, const struct bpv_example *examples,
			       int count, struct bpv_training *training)
{
	g_autoptr(sim_device) device = sim_device_new(type->profile, type->seed);
	struct bpv_train_options options = { .extraction = sim_extraction(device, NULL),
					     .type = true };
	g_autoptr(bpv_model) model = bpv_train(examples, count, &options, training, NULL);
	g_autoptr(json_t) json = model ? bpv_model_to_json(model) : NULL;

	return json ? bpv_model_from_json(json, NULL) : NULL;
}

static enum bpv_result judge(const struct bpv_model *model, const struct bpv_boot *boot)
{
	struct bpv_verdict verdict;

	bpv_judge(model, boot, &verdict);
	return verdict.result;
}

static double percent(const int *results, enum bpv_result result)
{
	return 100.0 * results[result] /
	       (results[BPV_NOMINAL] + results[BPV_INCONCLUSIVE] + results[BPV_ANOMALOUS]);
}

static void print_tally(const char *title, const struct tally *tally)
{
	print_message("%s: good %.2f%% anomalous, %.2f%% inconclusive; changed %.1f%% anomalous, "
		      "%.1f%% inconclusive; %d refused\n",
		      title, percent(tally->results[0], BPV_ANOMALOUS),
		      percent(tally->results[0], BPV_INCONCLUSIVE),
		      percent(tally->results[1], BPV_ANOMALOUS),
		      percent(tally->results[1], BPV_INCONCLUSIVE), tally->refused);
}

static void free_boots(struct bpv_example *examples)
{
	for (int b = 0; b < LAB_BOOTS; b++)
		bpv_boot_free((struct bpv_boot *)examples[b].boot);
}

static struct bpv_model *lab_model(const struct type *type, int units)
{
	struct bpv_example examples[LAB_BOOTS] = { 0 };
	g_auto(bpv_training) training = { 0 };
	struct bpv_model *model;

	for (int b = 0; b < LAB_BOOTS; b++)
		examples[b].boot = boot_of(type, b % units, (struct sim_start){ 0 }, b);
	model = train(type, examples, LAB_BOOTS, &training);
	free_boots(examples);
	return model;
}

/*
 * On that @unit, or each on a new one if that is 0. The simulator's attacks begin before the
 * services, and so before the ports come up.
 */
static void try_model(const struct type *type, const struct bpv_model *model, int unit,
		      struct tally *tally)
{
	tally->refused += !model;
	for (int attack = SIM_GOOD; model && attack < SIM_ATTACKS; attack++) {
		for (int i = 0; i < (attack == SIM_GOOD ? GOOD_UNITS : VARIANTS); i++) {
			int seed = UNSEEN * (attack + 1) + i;
			g_autoptr(bpv_boot) boot =
				boot_of(type, unit ?: seed,
					(struct sim_start){ attack, .variant = i }, seed);

			tally->results[attack != SIM_GOOD][judge(model, boot)]++;
		}
	}
}

static void try_type(const struct type *type, int lab_units, struct tally *tally)
{
	g_autoptr(bpv_model) model = lab_model(type, lab_units);

	try_model(type, model, 0, tally);
}

static void one_boot_each_of_ten_units_protects_the_rest(void **state)
{
	struct tally tally = { 0 };
	struct type type;

	for (int i = 0; type_at(i, 16, &type); i++)
		try_type(&type, LAB_BOOTS, &tally);
	print_tally("from ten units", &tally);
	assert_true(percent(tally.results[0], BPV_NOMINAL) >= 99);
	assert_true(percent(tally.results[1], BPV_ANOMALOUS) >= 90);
	assert_true(tally.refused <= 2);
}

static void what_one_unit_cannot_show_is_no_alarm(void **state)
{
	struct tally tally = { 0 };
	struct type type;

	for (int i = 0; type_at(i, 8, &type); i++)
		try_type(&type, 1, &tally);
	print_tally("from one unit", &tally);
	assert_true(percent(tally.results[0], BPV_ANOMALOUS) <= 1);
	assert_true(percent(tally.results[0], BPV_NOMINAL) >= 55);
	assert_true(percent(tally.results[1], BPV_ANOMALOUS) >= 89.5);
	assert_true(tally.refused <= 2);
}

/* A unit that training names counts as anomalous. */
static void inspect(const struct type *type, enum sim_attack attack, struct tally *tally)
{
	struct bpv_example examples[LOT] = { 0 };
	g_auto(bpv_training) training = { 0 };
	g_autoptr(bpv_model) model = NULL;

	for (int u = 0; u < LOT; u++)
		examples[u].boot = boot_of(
			type, u, (struct sim_start){ .attack = IS_ODD(u) ? attack : SIM_GOOD }, u);
	model = train(type, examples, LOT, &training);
	tally->refused += !model;
	for (int u = 0; u < LOT; u++) {
		bool named = training.outcomes[u].odd;

		if (model && named)
			assert_int_not_equal(judge(model, examples[u].boot), BPV_NOMINAL);
		tally->results[IS_ODD(u)][named ? BPV_ANOMALOUS : BPV_NOMINAL] += !!model;
		bpv_boot_free((struct bpv_boot *)examples[u].boot);
	}
}

static void a_lot_names_units_that_were_changed_alike(void **state)
{
	struct tally tally = { 0 };
	struct type type;

	for (int i = 0; type_at(i, 3, &type); i++)
		inspect(&type, 1 + i % (SIM_ATTACKS - 1), &tally);
	print_tally("lots", &tally);
	assert_true(percent(tally.results[0], BPV_ANOMALOUS) <= 1);
	assert_true(percent(tally.results[1], BPV_ANOMALOUS) >= 87);
	assert_true(tally.refused <= 1);
}

static void a_unit_is_adopted_and_then_tightened(void **state)
{
	struct tally adopted = { 0 }, tightened = { 0 };
	struct type type;

	for (int i = 0; type_at(i, 4, &type); i++) {
		g_autoptr(bpv_model) model = lab_model(&type, 1);
		struct bpv_example own[LAB_BOOTS] = { 0 };

		for (int b = 0; b < LAB_BOOTS; b++)
			own[b].boot =
				boot_of(&type, FIELD_UNIT, (struct sim_start){ 0 }, LAB_BOOTS + b);
		if (model && !bpv_adopt(model, own[0].boot, NULL, NULL))
			g_clear_pointer(&model, bpv_model_free);
		try_model(&type, model, FIELD_UNIT, &adopted);
		/* Only boots that were nominal or accepted are learned from. */
		for (int b = 1; model && b < LAB_BOOTS; b++)
			assert_true(bpv_adopt(model, own[b].boot, NULL, NULL));
		if (model && !bpv_tighten(model, own, LAB_BOOTS, NULL))
			g_clear_pointer(&model, bpv_model_free);
		try_model(&type, model, FIELD_UNIT, &tightened);
		free_boots(own);
	}
	print_tally("adopted", &adopted);
	print_tally("tightened", &tightened);
	assert_true(percent(adopted.results[0], BPV_NOMINAL) >= 92);
	assert_true(percent(tightened.results[0], BPV_NOMINAL) >= 97);
	assert_true(percent(tightened.results[0], BPV_ANOMALOUS) <= 2);
	assert_true(percent(tightened.results[1], BPV_ANOMALOUS) >=
		    percent(adopted.results[1], BPV_ANOMALOUS) + 3);
	assert_true(tightened.refused <= 1);
}

/* A boot of the lab's unit whose second fifth draws more by so many steps. */
static struct bpv_boot *walked_boot(const struct type *type, const struct bpv_model *model,
				    int steps, int seed)
{
	struct bpv_boot *boot = boot_of(type, 0, (struct sim_start){ 0 }, seed);
	size_t fifth = bpv_model_length_s(model) * boot->rate_hz / 5;

	for (size_t i = boot->edge + fifth; i < boot->edge + 2 * fifth; i++)
		boot->samples[i] *= 1 + WALK_STEP * steps;
	return boot;
}

/* The attacker gets the unit's own limits learned anew after each step, which bpvd never does. */
static void small_steps_cannot_walk_a_model_away(void **state)
{
	const struct type type = { "demo", setting("BPV_SEED", 500) };
	g_autoptr(bpv_model) fixed = lab_model(&type, 1);
	g_autoptr(bpv_model) walked = lab_model(&type, 1);
	enum bpv_result result = BPV_NOMINAL;

	for (int step = 0; step <= WALK_STEPS; step++) {
		g_autoptr(bpv_boot) next = walked_boot(&type, fixed, step + 1, UNSEEN + step);
		struct bpv_example own[LAB_BOOTS] = { 0 };

		for (int b = 0; b < LAB_BOOTS; b++)
			own[b].boot = walked_boot(&type, fixed, step, b);
		assert_true(bpv_tighten(walked, own, LAB_BOOTS, NULL));
		free_boots(own);
		/* Those limits alone would follow all the way. */
		assert_int_equal(judge(walked->own, next), BPV_NOMINAL);
		result = judge(walked, next);
		assert_int_equal(result, judge(fixed, next));
		assert_true(step || result == BPV_NOMINAL);
	}
	assert_int_equal(result, BPV_ANOMALOUS);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_boot_each_of_ten_units_protects_the_rest),
		cmocka_unit_test(what_one_unit_cannot_show_is_no_alarm),
		cmocka_unit_test(a_lot_names_units_that_were_changed_alike),
		cmocka_unit_test(a_unit_is_adopted_and_then_tightened),
		cmocka_unit_test(small_steps_cannot_walk_a_model_away),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
