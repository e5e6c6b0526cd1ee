// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Usage: bpv-ablate SEEDS [TRIAL]...
 * Halves and doubles each tuning constant in turn, and prints how the errors change on SEEDS
 * simulated devices and types of each profile, and on the TRIALs. Each of those is a folder of
 * recordings with one boot each: train-*, nominal-*, and changed ones under any other name.
 */
#include <stdio.h>

#include "ablate/warm.h"
#include "extract/collect.h"
#include "model/judge.h"
#include "model/train.h"
#include "sim/sim.h"
#include "stages/tuning.h"

#define TRAINING_BOOTS 10
#define GOOD_BOOTS 30
#define VARIANTS 3
#define UNSEEN 1000
/* So many good boots are also judged as they grow, which takes long. */
#define EARLY_BOOTS 2

enum role {
	TRAINING,
	GOOD,
	CHANGED,
	ROLES
};

struct trial {
	struct bpv_extraction extraction;
	bool type;
	GPtrArray *boots[ROLES];
};

struct errors {
	int false_alarms, missed;
	double scores; /* their sum, to tell whether a constant had any effect */
};

/* With @lab_units, a type is trained on so many, and each other boot is on a new unit. */
static struct trial simulate(const char *profile, uint32_t seed, int lab_units)
{
	g_autoptr(sim_device) device = sim_device_new(profile, seed);
	struct trial trial = { .extraction = sim_extraction(device, NULL), .type = lab_units };

	for (int role = 0; role < ROLES; role++)
		trial.boots[role] = g_ptr_array_new();
	for (int b = 0; b < TRAINING_BOOTS + GOOD_BOOTS + VARIANTS * (SIM_ATTACKS - 1); b++) {
		int changed = b - TRAINING_BOOTS - GOOD_BOOTS;
		enum role role = b < TRAINING_BOOTS ? TRAINING : changed < 0 ? GOOD : CHANGED;
		bool other_mode = !lab_units && seed % 3 == 0 && b % 5 % 2;
		struct sim_start start = { .mode = other_mode ? 1 + seed % 2 : 0 };
		g_autoptr(sim_device) unit = sim_unit_new(
			profile, seed, !lab_units ? 0 : 1 + (role == TRAINING ? b % lab_units : b));
		struct sim_sensor sensor = { 0 };

		if (role == CHANGED) {
			start.attack = 1 + changed / VARIANTS;
			start.variant = changed;
			start.anywhere = !lab_units;
		}
		if (role != TRAINING)
			sim_sensor_age(&sensor, device, UNSEEN + b);
		g_ptr_array_add(trial.boots[role], sim_boot(unit, &sensor, &start, b, NULL));
	}
	return trial;
}

static bool read_trial(const char *folder, struct trial *trial, GError **error)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
	struct bpv_extract_options extract = BPV_EXTRACT_DEFAULTS;
	struct bpv_read_options read = { 0 };

	*trial = (struct trial){ 0 };
	for (int role = 0; dir && role < ROLES; role++) {
		g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, true);
		g_auto(bpv_collection) found = { 0 };

		g_dir_rewind(dir);
		for (const char *name; (name = g_dir_read_name(dir));) {
			if (role == (g_str_has_prefix(name, "train-")	? TRAINING :
				     g_str_has_prefix(name, "nominal-") ? GOOD :
									  CHANGED))
				g_ptr_array_add(names, g_build_filename(folder, name, NULL));
		}
		if (!names->len) {
			g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
				    "%s lacks training, good or changed boots", folder);
			return false;
		}
		if (role == TRAINING ?
			    !bpv_collect((char **)names->pdata, &read, &extract, &found, error) :
			    !bpv_collect_with((char **)names->pdata, &read, &trial->extraction,
					      NULL, &found, error))
			return false;
		trial->extraction = found.extraction;
		trial->boots[role] = g_steal_pointer(&found.boots);
	}
	return dir;
}

/* A refused training gets every boot wrong. */
static void run_trial(const struct trial *trial, struct errors *errors)
{
	const GPtrArray *boots = trial->boots[TRAINING];
	g_autofree struct bpv_example *examples = g_new0(struct bpv_example, boots->len);
	/* The order of a folder's files is no date. */
	struct bpv_train_options options = { .extraction = trial->extraction,
					     .dated_modes = true,
					     .type = trial->type };
	g_auto(bpv_training) training = { 0 };
	g_autoptr(bpv_model) model = NULL;

	for (guint b = 0; b < boots->len; b++)
		examples[b].boot = boots->pdata[b];
	model = bpv_train(examples, boots->len, &options, &training, NULL);
	for (int role = GOOD; role < ROLES; role++) {
		for (guint b = 0; b < trial->boots[role]->len; b++) {
			const struct bpv_boot *boot = trial->boots[role]->pdata[b];
			struct bpv_verdict verdict = { 0 };
			bool passes;

			if (model)
				bpv_judge(model, boot, &verdict);
			passes = verdict.result == BPV_NOMINAL || verdict.unlearned;
			if (passes && role == GOOD && b < EARLY_BOOTS)
				passes = bpv_decided_s(model, boot) >= bpv_model_length_s(model);
			errors->false_alarms += role == GOOD && !passes;
			errors->missed += role == CHANGED && verdict.result != BPV_ANOMALOUS;
			errors->scores += verdict.result == BPV_INCONCLUSIVE ? 0 : verdict.score;
		}
	}
}

static struct errors run_trials(const GArray *trials)
{
	struct errors errors = { 0 };

	for (guint t = 0; t < trials->len; t++)
		run_trial(&g_array_index(trials, struct trial, t), &errors);
	return errors;
}

static void ablate(const GArray *trials, const struct errors *usual, const char *name, float *value,
		   const char *meaning)
{
	static const float factors[] = { 0.5, 2 };
	float kept = *value;

	printf("%-18s %7g", name, kept);
	for (size_t f = 0; f < G_N_ELEMENTS(factors); f++) {
		struct errors errors;

		/* No quantile lies beyond 1. */
		*value = value == &bpv_tuning.mismatch_quantile ? MIN(kept * factors[f], 1) :
								  kept * factors[f];
		errors = run_trials(trials);
		if (errors.scores == usual->scores)
			printf("  %11s", "no effect");
		else
			printf("  %+5d %+5d", errors.false_alarms - usual->false_alarms,
			       errors.missed - usual->missed);
	}
	printf("  %s\n", meaning);
	fflush(stdout);
	*value = kept;
}

int main(int argc, char **argv)
{
	g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(struct trial));
	int seeds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
	g_autoptr(GError) error = NULL;
	struct errors usual;
	struct trial trial;

	for (int seed = 1; seed <= seeds; seed++) {
		for (size_t p = 0; sim_profile_name(p); p++) {
			trial = simulate(sim_profile_name(p), seed, 0);
			g_array_append_val(trials, trial);
			trial = simulate(sim_profile_name(p), seed, seed % 2 ? 1 : TRAINING_BOOTS);
			g_array_append_val(trials, trial);
		}
	}
	for (int i = 2; i < argc; i++) {
		if (!read_trial(argv[i], &trial, &error)) {
			fprintf(stderr, "bpv-ablate: %s\n", error->message);
			return 2;
		}
		g_array_append_val(trials, trial);
	}
	usual = run_trials(trials);
	printf("%u trials give %d false alarms and miss %d changes. Those two change by:\n%-18s %7s  %11s  %11s\n",
	       trials->len, usual.false_alarms, usual.missed, "constant", "value", "halved",
	       "doubled");
#define ABLATE(name, value, meaning) ablate(trials, &usual, #name, &bpv_tuning.name, meaning);
	BPV_TUNING(ABLATE)
	ablate_warm(seeds);
	return 0;
}
