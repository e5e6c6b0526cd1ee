// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Error rates on simulated devices, judged through a stored model and after a year's drift.
 * BPV_SEED sets the first device and BPV_SEEDS how many there are of each profile.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/stats.h"
#include "model/train.h"
#include "model/verdict.h"
#include "sim/sim.h"

#define GOOD_BOOTS 60
#define VARIANTS 4
#define UNSEEN 1000

struct rates {
	int tried[SIM_ATTACKS], flagged[SIM_ATTACKS];
	int devices, refused, noisy; /* noisy: more than 5% false alarms */
	double worst;
	GArray *delays; /* of alarms on replaced firmware, as shares of the boot */
};

static int setting(const char *name, int fallback)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : fallback;
}

/* Every third device has a second mode, in two boots of five. */
static int mode_of(uint32_t seed, int boot)
{
	return seed % 3 == 0 && (boot % 5 == 1 || boot % 5 == 3) ? 1 + seed % 2 : 0;
}

static struct bpv_model *learn(const struct sim_device *device, uint32_t seed, int boots,
			       const char *detector)
{
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_boot_free);
	g_autofree struct bpv_example *examples = g_new0(struct bpv_example, boots);
	struct bpv_train_options options = { detector, .extraction = sim_extraction(device, NULL) };
	g_autoptr(bpv_model) model = NULL;
	g_autoptr(json_t) stored = NULL;
	struct bpv_training training;

	for (int b = 0; b < boots; b++) {
		struct sim_start start = { .mode = mode_of(seed, b) };

		g_ptr_array_add(owned, sim_boot(device, NULL, &start, b, NULL));
		examples[b].boot = owned->pdata[b];
		/* The paper's detector needs an operator to split the modes. */
		if (detector)
			examples[b].mode = start.mode ? "other" : "usual";
	}
	model = bpv_train(examples, boots, &options, &training, NULL);
	bpv_training_clear(&training);
	stored = model ? bpv_model_to_json(model) : NULL;
	return stored ? bpv_model_from_json(stored, NULL) : NULL;
}

/* A good boot that would have raised an early alarm is a false alarm too. */
static bool flags(const struct bpv_model *model, const struct sim_device *device,
		  const struct sim_start *start, uint32_t seed, struct rates *rates)
{
	struct sim_sensor sensor = { 0 };
	g_autoptr(bpv_boot) boot = NULL;
	struct bpv_verdict verdict;
	struct sim_truth truth;

	sim_sensor_age(&sensor, device, seed);
	boot = sim_boot(device, &sensor, start, seed, &truth);
	bpv_judge(model, boot, &verdict);
	if (rates->delays && start->attack == SIM_REPLACED) {
		float delay = (bpv_decided_s(model, boot) - truth.difference_s) /
			      sim_device_length_s(device);

		g_array_append_val(rates->delays, delay);
	}
	if (start->attack != SIM_GOOD)
		return verdict.result == BPV_ANOMALOUS;
	return verdict.result != BPV_NOMINAL ||
	       (rates->delays && bpv_decided_s(model, boot) < 0.999 * bpv_model_length_s(model));
}

static void try_device(struct rates *rates, const char *profile, uint32_t seed, int boots,
		       const char *detector)
{
	g_autoptr(sim_device) device = sim_device_new(profile, seed);
	g_autoptr(bpv_model) model = learn(device, seed, boots, detector);
	int before = rates->flagged[SIM_GOOD];
	double false_alarms;

	rates->devices++;
	rates->refused += !model;
	for (int attack = 0; model && attack < SIM_ATTACKS; attack++) {
		for (int i = 0; i < (attack ? VARIANTS : GOOD_BOOTS); i++) {
			struct sim_start start = { attack, i, .mode = mode_of(seed, i) };

			rates->tried[attack]++;
			rates->flagged[attack] +=
				flags(model, device, &start, UNSEEN * (attack + 1) + i, rates);
		}
	}
	false_alarms = (double)(rates->flagged[SIM_GOOD] - before) / GOOD_BOOTS;
	rates->worst = fmax(rates->worst, false_alarms);
	rates->noisy += false_alarms > 0.05;
}

static double percent(const struct rates *rates, int first, int last)
{
	int tried = 0, flagged = 0;

	for (int attack = first; attack <= last; attack++) {
		tried += rates->tried[attack];
		flagged += rates->flagged[attack];
	}
	return 100.0 * flagged / tried;
}

static double false_alarms(const struct rates *rates)
{
	return percent(rates, SIM_GOOD, SIM_GOOD);
}

static double caught(const struct rates *rates)
{
	return percent(rates, SIM_GOOD + 1, SIM_ATTACKS - 1);
}

static struct rates measure(int boots, const char *detector, GArray *delays)
{
	int first = setting("BPV_SEED", 500), seeds = setting("BPV_SEEDS", 4);
	struct rates rates = { .delays = delays };

	for (int seed = first; seed < first + seeds; seed++) {
		for (size_t p = 0; sim_profile_name(p); p++)
			try_device(&rates, sim_profile_name(p), seed, boots, detector);
	}
	print_message("%s, %d boots, seeds %d to %d: %.2f%% false alarms, %.1f%% caught\n",
		      detector ?: "staged", boots, first, first + seeds - 1, false_alarms(&rates),
		      caught(&rates));
	print_message("  of %d devices, %d refused, %d over 5%%, the worst %.0f%%\n ",
		      rates.devices, rates.refused, rates.noisy, 100 * rates.worst);
	for (int attack = SIM_GOOD + 1; attack < SIM_ATTACKS; attack++)
		print_message(" %s %.1f%%", sim_attack_name(attack),
			      percent(&rates, attack, attack));
	print_message("\n");
	return rates;
}

static void beats_the_paper_and_alarms_early(void **state)
{
	g_autoptr(GArray) delays = g_array_new(FALSE, FALSE, sizeof(float));
	struct rates staged = measure(10, NULL, delays), paper = measure(10, "paper", NULL);
	double delay = bpv_median(&g_array_index(delays, float, 0), delays->len);

	print_message("median alarm: %.1f%% of the boot after the first difference\n", 100 * delay);
	assert_true(staged.refused <= staged.devices / 50);
	assert_true(false_alarms(&staged) <= 1);
	assert_true(caught(&staged) >= 90);
	assert_true(false_alarms(&staged) < false_alarms(&paper) / 10);
	assert_true(delay <= 0.1);
}

static void works_from_few_boots_and_many(void **state)
{
	struct rates few = measure(4, NULL, NULL), many = measure(100, NULL, NULL);

	assert_true(false_alarms(&few) <= 3);
	assert_true(caught(&few) >= 75);
	assert_true(false_alarms(&many) <= 1);
	assert_true(caught(&many) >= 90);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(beats_the_paper_and_alarms_early),
		cmocka_unit_test(works_from_few_boots_and_many),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
