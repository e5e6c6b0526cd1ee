// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Error rates on simulated devices, judged through a stored model and after a year's drift.
 * BPV_SEED sets the first device and BPV_SEEDS how many there are of each profile. The tests of
 * accepted boots take BPV_DEVICES in all, from each profile in turn. An argument picks tests.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/stats.h"
#include "model/train.h"
#include "model/judge.h"
#include "sim/sim.h"

#define GOOD_BOOTS 60
#define VARIANTS 4
#define UNSEEN 1000
#define USUAL_BOOTS 10
#define ACCEPTED_REBOOTS 5
/* How many boots like the accepted ones are judged on each device, and how many cold ones. */
#define LIKE_BOOTS 20
#define COLD_BOOTS 5
/* No judged attack has this variant. */
#define OTHER_FIRMWARE 99

struct setup {
	int boots;
	const char *detector;
	int readings; /* of a slow meter, in a boot's length */
};

struct rates {
	struct setup setup;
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

static int first_seed(void)
{
	return setting("BPV_SEED", 500);
}

/* Every third device has a second mode, in two boots of five. */
static int mode_of(uint32_t seed, int boot)
{
	return seed % 3 == 0 && (boot % 5 == 1 || boot % 5 == 3) ? 1 + seed % 2 : 0;
}

static struct sim_sensor sensor_of(const struct sim_device *device, const struct setup *setup)
{
	return (struct sim_sensor){ .rate_hz = setup->readings / sim_device_length_s(device) };
}

/* Frees the boots. */
static struct bpv_model *train(const struct sim_device *device, struct bpv_example *examples,
			       const struct setup *setup)
{
	struct sim_sensor sensor = sensor_of(device, setup);
	struct bpv_train_options options = { setup->detector,
					     .extraction = sim_extraction(device, &sensor),
					     .coarse = setup->readings };
	struct bpv_training training;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_model) model = bpv_train(examples, setup->boots, &options, &training, &error);
	g_autoptr(json_t) stored = model ? bpv_model_to_json(model) : NULL;

	if (!model)
		print_message("refused: %s\n", error->message);
	bpv_training_clear(&training);
	for (int b = 0; b < setup->boots; b++)
		bpv_boot_free((struct bpv_boot *)examples[b].boot);
	return stored ? bpv_model_from_json(stored, NULL) : NULL;
}

static struct bpv_model *learn(const struct sim_device *device, uint32_t seed,
			       const struct setup *setup)
{
	g_autofree struct bpv_example *examples = g_new0(struct bpv_example, setup->boots);
	struct sim_sensor sensor = sensor_of(device, setup);

	for (int b = 0; b < setup->boots; b++) {
		struct sim_start start = { .mode = mode_of(seed, b) };

		examples[b].boot = sim_boot(device, &sensor, &start, b, NULL);
		/* The paper's detector needs an operator to split the modes. */
		if (setup->detector)
			examples[b].mode = start.mode ? "other" : "usual";
	}
	return train(device, examples, setup);
}

static bool alarms_early(const struct bpv_model *model, const struct bpv_boot *boot)
{
	return bpv_decided_s(model, boot) < 0.999 * bpv_model_length_s(model);
}

/* A good boot that would have raised an early alarm is a false alarm too. */
static bool flags(const struct bpv_model *model, const struct sim_device *device,
		  const struct sim_start *start, bool good, uint32_t seed, struct rates *rates)
{
	struct sim_sensor sensor = sensor_of(device, &rates->setup);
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
	if (!good)
		return verdict.result == BPV_ANOMALOUS;
	return verdict.result != BPV_NOMINAL || (rates->delays && alarms_early(model, boot));
}

static void try_device(struct rates *rates, const char *profile, uint32_t seed)
{
	g_autoptr(sim_device) device = sim_device_new(profile, seed);
	g_autoptr(bpv_model) model = learn(device, seed, &rates->setup);
	int before = rates->flagged[SIM_GOOD];
	double false_alarms;

	rates->devices++;
	rates->refused += !model;
	for (int attack = 0; model && attack < SIM_ATTACKS; attack++) {
		for (int i = 0; i < (attack ? VARIANTS : GOOD_BOOTS); i++) {
			struct sim_start start = { attack, i, .mode = mode_of(seed, i),
						   .anywhere = true };

			rates->tried[attack]++;
			rates->flagged[attack] += flags(model, device, &start, !attack,
							UNSEEN * (attack + 1) + i, rates);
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

static struct rates measure(struct setup setup, GArray *delays)
{
	int first = first_seed(), seeds = setting("BPV_SEEDS", 4);
	struct rates rates = { setup, .delays = delays };

	for (int seed = first; seed < first + seeds; seed++) {
		for (size_t p = 0; sim_profile_name(p); p++)
			try_device(&rates, sim_profile_name(p), seed);
	}
	if (setup.readings)
		print_message("%d readings, ", setup.readings);
	print_message("%s, %d boots, seeds %d to %d: %.2f%% false alarms, %.1f%% caught\n",
		      setup.detector ?: "staged", setup.boots, first, first + seeds - 1,
		      false_alarms(&rates), caught(&rates));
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
	static const double floors[SIM_ATTACKS] = {
		[SIM_REPLACED] = 99, [SIM_ROLLBACK] = 85, [SIM_ADDED] = 82,   [SIM_SKIPPED] = 85,
		[SIM_MENU] = 99,     [SIM_HANG] = 98,	  [SIM_PLUGGED] = 97,
	};
	g_autoptr(GArray) delays = g_array_new(FALSE, FALSE, sizeof(float));
	struct rates staged = measure((struct setup){ .boots = 10 }, delays);
	struct rates paper = measure((struct setup){ 10, .detector = "paper" }, NULL);
	double delay = bpv_median(&g_array_index(delays, float, 0), delays->len);

	print_message("median alarm: %.1f%% of the boot after the first difference\n", 100 * delay);
	assert_true(staged.refused <= staged.devices / 50);
	assert_true(false_alarms(&staged) <= 0.6);
	assert_true(caught(&staged) >= 94);
	for (int attack = SIM_GOOD + 1; attack < SIM_ATTACKS; attack++)
		assert_true(percent(&staged, attack, attack) >= floors[attack]);
	assert_true(false_alarms(&staged) < false_alarms(&paper) / 10);
	assert_true(delay <= 0.04);
}

static void works_from_few_boots_and_many(void **state)
{
	struct rates few = measure((struct setup){ .boots = 4 }, NULL);
	struct rates many = measure((struct setup){ .boots = 100 }, NULL);

	assert_true(false_alarms(&few) <= 4);
	assert_true(caught(&few) >= 90);
	assert_true(false_alarms(&many) <= 0.5);
	assert_true(caught(&many) >= 94);
}

static void a_slow_meter_sees_less_but_stays_quiet(void **state)
{
	struct rates hundred = measure((struct setup){ 10, .readings = 100 }, NULL);
	struct rates thirty = measure((struct setup){ 10, .readings = 30 }, NULL);

	assert_true(false_alarms(&hundred) <= 1);
	assert_true(percent(&hundred, SIM_REPLACED, SIM_REPLACED) >= 95);
	assert_true(false_alarms(&thirty) <= 3);
	assert_true(percent(&thirty, SIM_REPLACED, SIM_REPLACED) >= 60);
}

static struct sim_device *nth_device(int n)
{
	int profiles = 1;

	while (sim_profile_name(profiles))
		profiles++;
	return sim_device_new(sim_profile_name(n % profiles), first_seed() + n / profiles);
}

static int accepting_devices(void)
{
	return setting("BPV_DEVICES", 21);
}

static struct bpv_model *learn_accepted(const struct sim_device *device,
					const struct sim_start *like, int accepted)
{
	g_autofree struct bpv_example *examples =
		g_new0(struct bpv_example, USUAL_BOOTS + accepted);

	for (int b = 0; b < USUAL_BOOTS + accepted; b++) {
		examples[b].accepted = b >= USUAL_BOOTS;
		examples[b].boot =
			sim_boot(device, NULL, examples[b].accepted ? like : NULL, b, NULL);
	}
	return train(device, examples, &(struct setup){ .boots = USUAL_BOOTS + accepted });
}

/* If @like is other firmware, the attacks are on the usual one, for a boot has only one. */
static struct rates measure_accepted(const struct sim_start *like, int accepted)
{
	struct rates rates = { 0 };

	for (int n = 0; n < accepting_devices(); n++) {
		g_autoptr(sim_device) device = nth_device(n);
		g_autoptr(bpv_model) model = learn_accepted(device, like, accepted);

		rates.refused += !model;
		for (int attack = 0; model && attack < SIM_ATTACKS; attack++) {
			for (int i = 0; i < (attack ? VARIANTS : LIKE_BOOTS); i++) {
				struct sim_start changed = { attack, i, like->mode,
							     .reset = like->reset };

				rates.tried[attack]++;
				rates.flagged[attack] +=
					flags(model, device, attack ? &changed : like, !attack,
					      UNSEEN * (attack + 1) + i, &rates);
			}
		}
	}
	assert_true(rates.refused <= accepting_devices() / 50);
	return rates;
}

static void accepted_boots_become_modes(void **state)
{
	static const struct {
		const char *name;
		struct sim_start like;
	} kinds[] = {
		{ "no self-test", { .reset = SIM_WARM_FAST } },
		{ "another medium", { .mode = 2 } },
		{ "file system check", { .mode = 1 } },
		{ "other firmware", { .attack = SIM_REPLACED, .variant = OTHER_FIRMWARE } },
	};
	double alarms[2] = { 0 }, least[2] = { 100, 100 };

	for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
		struct rates one = measure_accepted(&kinds[k].like, 1);
		struct rates three = measure_accepted(&kinds[k].like, 3);

		print_message("%s: false alarms and caught %.1f%%, %.1f%% from one boot; "
			      "%.1f%%, %.1f%% from three\n",
			      kinds[k].name, false_alarms(&one), caught(&one), false_alarms(&three),
			      caught(&three));
		least[0] = MIN(least[0], caught(&one));
		least[1] = MIN(least[1], caught(&three));
		alarms[0] += false_alarms(&one) / G_N_ELEMENTS(kinds);
		alarms[1] += false_alarms(&three) / G_N_ELEMENTS(kinds);
	}
	assert_true(least[0] >= 82 && least[1] >= 86);
	/* False alarms cluster on a few devices, so one kind alone says little. */
	assert_true(alarms[0] <= 5 && alarms[1] <= 2.5);
}

/* The simulator's cold boots skip nothing, so one that does goes on as a warm one. */
static struct bpv_boot *cold_like(const struct sim_device *device, struct sim_start like,
				  uint32_t seed)
{
	struct bpv_boot *cold = sim_boot(
		device, NULL, &(struct sim_start){ .attack = like.attack, .variant = like.variant },
		seed, NULL);

	if (like.reset == SIM_WARM_FAST) {
		g_autoptr(bpv_boot) warm = sim_boot(device, NULL, &like, seed + UNSEEN, NULL);

		for (size_t i = warm->skipped_s * warm->rate_hz;
		     i < MIN(cold->count - cold->edge, warm->count - warm->edge); i++)
			cold->samples[cold->edge + i] = warm->samples[warm->edge + i];
	}
	return cold;
}

/* Returns the percentage of cold boots that are anomalous. */
static double measure_cold(const char *name, struct sim_start like)
{
	int results[BPV_ANOMALOUS + 1] = { 0 }, undone = 0;
	double each = 100.0 / (accepting_devices() * COLD_BOOTS);

	for (int n = 0; n < accepting_devices(); n++) {
		g_autoptr(sim_device) device = nth_device(n);
		g_autoptr(bpv_model) model = learn_accepted(device, &like, ACCEPTED_REBOOTS);

		assert_non_null(model);
		for (int i = 0; i < COLD_BOOTS; i++) {
			g_autoptr(bpv_boot) boot = cold_like(device, like, UNSEEN + i);
			struct bpv_verdict verdict;

			bpv_judge(model, boot, &verdict);
			results[verdict.result]++;
			undone += verdict.unlearned && alarms_early(model, boot);
		}
	}
	print_message("cold boots %s: %.1f%% anomalous, %.1f%% nominal, %.1f%% inconclusive "
		      "(%.1f%% after an early alarm)\n",
		      name, each * results[BPV_ANOMALOUS], each * results[BPV_NOMINAL],
		      each * results[BPV_INCONCLUSIVE], each * undone);
	assert_true(each * undone <= 5);
	return each * results[BPV_ANOMALOUS];
}

static void accepted_reboots_tell_a_release_from_a_skip(void **state)
{
	assert_true(measure_cold("of a new release",
				 (struct sim_start){ SIM_ROLLBACK, 1, .reset = SIM_WARM }) <= 10);
	assert_true(measure_cold("without the self-test",
				 (struct sim_start){ .reset = SIM_WARM_FAST }) >= 80);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(beats_the_paper_and_alarms_early),
		cmocka_unit_test(works_from_few_boots_and_many),
		cmocka_unit_test(a_slow_meter_sees_less_but_stays_quiet),
		cmocka_unit_test(accepted_boots_become_modes),
		cmocka_unit_test(accepted_reboots_tell_a_release_from_a_skip),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
