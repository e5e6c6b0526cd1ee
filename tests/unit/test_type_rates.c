// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Error rates of type models, with each judged boot on a new simulated unit. BPV_SEED sets the first
 * type and BPV_SEEDS how many there are of each profile.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/judge.h"
#include "model/train.h"
#include "sim/sim.h"

#define LAB_BOOTS 10
#define GOOD_UNITS 14
#define VARIANTS 2
#define UNSEEN 1000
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

/* The simulator's attacks begin before the services, and so before the ports come up. */
static void try_type(const struct type *type, int lab_units, struct tally *tally)
{
	struct bpv_example examples[LAB_BOOTS] = { 0 };
	g_auto(bpv_training) training = { 0 };
	g_autoptr(bpv_model) model = NULL;

	for (int b = 0; b < LAB_BOOTS; b++)
		examples[b].boot = boot_of(type, b % lab_units, (struct sim_start){ 0 }, b);
	model = train(type, examples, LAB_BOOTS, &training);
	tally->refused += !model;
	for (int attack = SIM_GOOD; model && attack < SIM_ATTACKS; attack++) {
		for (int i = 0; i < (attack == SIM_GOOD ? GOOD_UNITS : VARIANTS); i++) {
			int unit = UNSEEN * (attack + 1) + i;
			g_autoptr(bpv_boot) boot = boot_of(
				type, unit, (struct sim_start){ attack, .variant = i }, unit);

			tally->results[attack != SIM_GOOD][judge(model, boot)]++;
		}
	}
	for (int b = 0; b < LAB_BOOTS; b++)
		bpv_boot_free((struct bpv_boot *)examples[b].boot);
}

static void one_boot_each_of_ten_units_protects_the_rest(void **state)
{
	struct tally tally = { 0 };
	struct type type;

	for (int i = 0; type_at(i, 8, &type); i++)
		try_type(&type, LAB_BOOTS, &tally);
	print_tally("from ten units", &tally);
	assert_true(percent(tally.results[0], BPV_NOMINAL) >= 99);
	assert_true(percent(tally.results[1], BPV_ANOMALOUS) >= 82);
	assert_true(tally.refused <= 2);
}

static void what_one_unit_cannot_show_is_no_alarm(void **state)
{
	struct tally tally = { 0 };
	struct type type;

	for (int i = 0; type_at(i, 8, &type); i++)
		try_type(&type, 1, &tally);
	print_tally("from one unit", &tally);
	assert_true(percent(tally.results[0], BPV_ANOMALOUS) <= 1.5);
	assert_true(percent(tally.results[0], BPV_NOMINAL) >= 50);
	assert_true(percent(tally.results[1], BPV_ANOMALOUS) >= 81);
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
	assert_true(percent(tally.results[1], BPV_ANOMALOUS) >= 75);
	assert_true(tally.refused <= 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_boot_each_of_ten_units_protects_the_rest),
		cmocka_unit_test(what_one_unit_cannot_show_is_no_alarm),
		cmocka_unit_test(a_lot_names_units_that_were_changed_alike),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
