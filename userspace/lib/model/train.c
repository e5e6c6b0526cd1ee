// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What training does for every detector: it screens the boots and uses the known anomalies. */
#include "model/train.h"

#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "detect/detector.h"
#include "detect/margin.h"
#include "detect/points.h"
#include "detect/staged/length.h"
#include "detect/fault.h"
#include "detect/warm/opening.h"
#include "model/judge.h"

/* A boot this much short of a given length is whole at any detector's resolution. */
#define FINEST_SHARE (1.0 / 1000)

struct job {
	const struct bpv_detector *detector;
	const struct bpv_example *examples;
	size_t count;
	const struct bpv_train_options *options;
	struct bpv_training *training;
	double rate_hz;
	struct bpv_finding *faults; /* each example's first; no kind if it has none */
};

static bool check_examples(const struct job *job, GError **error)
{
	for (size_t i = 0; i < job->count; i++) {
		const struct bpv_boot *first = job->examples[0].boot, *boot = job->examples[i].boot;
		const char *mode = job->examples[i].mode;

		if (!bpv_check_unit(boot, first->name, first->unit, error))
			return false;
		if (mode && (!*mode || !g_utf8_validate(mode, -1, NULL)))
			return bpv_fail(error, "%s: a mode needs a name, in UTF-8", boot->name);
	}
	return true;
}

static double usual_rate_hz(const struct job *job)
{
	g_autofree float *rates = g_new(float, job->count);

	for (size_t i = 0; i < job->count; i++)
		rates[i] = job->examples[i].anomalous ? NAN : job->examples[i].boot->rate_hz;
	return bpv_quantile_in_place(rates, job->count, 0.5);
}

static void find_first_fault(const struct job *job, const struct bpv_boot *boot,
			     struct bpv_finding *first)
{
	const struct bpv_train_options *options = job->options;
	double length_s = options->length_s ?: bpv_boot_length_s(boot);
	double resolution_s = options->resolution_s ?: length_s * FINEST_SHARE;
	struct bpv_finding fault;
	float limit;

	if (bpv_find_bad_rate(boot, job->rate_hz, resolution_s, first))
		return;
	if (!bpv_find_gap(boot, INFINITY, first))
		bpv_find_early_end(boot, length_s, resolution_s, first);
	if (bpv_find_clipping(boot, INFINITY, options->extraction.inverted, &fault, &limit) &&
	    (!first->kind || fault.from_s < first->from_s))
		*first = fault;
}

/* Whether the example is good and has no fault before @length_s. */
static bool usable(const struct job *job, size_t index, double length_s)
{
	const struct bpv_finding *fault = &job->faults[index];

	return !job->examples[index].anomalous && (!fault->kind || fault->from_s >= length_s);
}

static size_t count_usable(const struct job *job, double length_s)
{
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++)
		count += usable(job, i, length_s);
	return count;
}

static double usual_off_level(const struct bpv_example *examples, size_t count,
			      const struct bpv_extraction *extraction)
{
	g_autofree float *levels = g_new(float, count);
	double level;

	for (size_t i = 0; i < count; i++)
		levels[i] = bpv_lead_level(examples[i].boot, extraction);
	level = bpv_quantile_in_place(levels, count, 0.5);
	return isnan(level) ? bpv_implied_off_level(extraction) : level;
}

static bool has_cold_boot(const struct bpv_example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (examples[i].boot->trigger == BPV_TRIGGER_EDGE)
			return true;
	}
	return false;
}

static struct bpv_model *run_detector(const struct job *job, const struct bpv_example *examples,
				      size_t count, GError **error)
{
	g_autoptr(bpv_model) model = NULL;

	if (count < BPV_MIN_TRAINING_BOOTS) {
		g_set_error(error, BPV_ERROR, 0,
			    "training needs at least %d good boots, and has %zu",
			    BPV_MIN_TRAINING_BOOTS, count);
		return NULL;
	}
	if (!has_cold_boot(examples, count)) {
		g_set_error(error, BPV_ERROR, 0,
			    "training needs a cold boot: warm reboots do not show a power-on");
		return NULL;
	}
	model = g_new0(struct bpv_model, 1);
	model->detector = job->detector;
	model->unit = examples[0].boot->unit;
	model->extraction = job->options->extraction;
	model->off_level = usual_off_level(examples, count, &model->extraction);
	model->rate_hz = job->rate_hz;
	model->threshold = 1;
	if (!job->detector->train(model, examples, count, job->options, job->training, error))
		return NULL;
	return g_steal_pointer(&model);
}

/* Spreads the outcomes of the examples that the detector saw over all of them. */
static void complete_outcomes(const struct job *job, double length_s)
{
	struct bpv_training *training = job->training;
	g_autofree struct bpv_outcome *seen = training->outcomes;
	size_t next = 0;

	training->count = job->count;
	training->outcomes = g_new(struct bpv_outcome, job->count);
	for (size_t i = 0; i < job->count; i++) {
		struct bpv_outcome *outcome = &training->outcomes[i];

		if (usable(job, i, length_s))
			*outcome = seen[next++];
		else if (job->examples[i].anomalous)
			*outcome = (struct bpv_outcome){ BPV_LEFT_OUT, g_strdup("known anomaly") };
		else
			*outcome = (struct bpv_outcome){ BPV_LEFT_OUT,
							 bpv_finding_describe(&job->faults[i]) };
	}
}

/* Trains on the boots that have no fault before @length_s, each cut off at its fault. */
static struct bpv_model *train_usable(const struct job *job, double length_s, GError **error)
{
	g_autofree struct bpv_example *examples = g_new(struct bpv_example, job->count);
	g_autofree struct bpv_boot *boots = g_new(struct bpv_boot, job->count);
	struct bpv_model *model;
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++) {
		struct bpv_boot *boot = &boots[i];

		if (!usable(job, i, length_s))
			continue;
		*boot = *job->examples[i].boot;
		if (job->faults[i].kind) {
			boot->count = boot->edge + round(job->faults[i].from_s * boot->rate_hz);
			boot->end = BPV_BOOT_CUT;
		}
		examples[count] = job->examples[i];
		examples[count++].boot = boot;
	}
	bpv_training_clear(job->training);
	bpv_training_init(job->training, count);
	model = run_detector(job, examples, count, error);
	complete_outcomes(job, length_s);
	return model;
}

/* How long the boots are, faults and all. Cut off at their faults, they would seem too short. */
static double length_despite_faults_s(const struct job *job, bool with_resets)
{
	g_autofree struct bpv_example *examples = g_new(struct bpv_example, job->count);
	struct bpv_model model = { .extraction = job->options->extraction,
				   .rate_hz = job->rate_hz };
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++) {
		if (usable(job, i, DBL_MIN) && (with_resets || !job->examples[i].from_reset))
			examples[count++] = job->examples[i];
	}
	if (count < BPV_MIN_TRAINING_BOOTS)
		return INFINITY;
	model.off_level = usual_off_level(examples, count, &model.extraction);
	return bpv_find_length_s(&model, examples, count);
}

/* The other boots' length, if short recordings of resets would cut into it; or else 0. */
static double length_despite_resets_s(const struct job *job)
{
	bool resets = false;
	double length_s;

	for (size_t i = 0; i < job->count; i++)
		resets |= job->examples[i].from_reset;
	if (!resets)
		return 0;
	length_s = length_despite_faults_s(job, false);
	return isfinite(length_s) && length_s > length_despite_faults_s(job, true) ? length_s : 0;
}

static void find_faults(const struct job *job)
{
	for (size_t i = 0; i < job->count; i++) {
		job->faults[i] = (struct bpv_finding){ 0 };
		find_first_fault(job, job->examples[i].boot, &job->faults[i]);
	}
}

static void score_anomalies(const struct job *job, const struct bpv_model *model, GArray *scores)
{
	for (size_t i = 0; i < job->count; i++) {
		struct bpv_verdict verdict;

		if (!job->examples[i].anomalous)
			continue;
		bpv_judge(model, job->examples[i].boot, &verdict);
		if (verdict.result == BPV_INCONCLUSIVE) {
			g_autofree char *reason = bpv_verdict_reason(&verdict);

			bpv_training_note(job->training, "The known anomaly %s is not used: %s.",
					  job->examples[i].boot->name, reason);
		} else {
			g_array_append_vals(scores, &(float){ verdict.score }, 1);
		}
	}
}

static size_t count_above(const GArray *scores, double threshold)
{
	size_t count = 0;

	for (size_t i = 0; i < scores->len; i++)
		count += g_array_index(scores, float, i) > threshold;
	return count;
}

static void place_threshold(const struct job *job, struct bpv_model *model)
{
	g_autoptr(GArray) good = g_array_new(FALSE, FALSE, sizeof(float));
	g_autoptr(GArray) bad = g_array_new(FALSE, FALSE, sizeof(float));
	size_t flagged, missed;
	double margin;

	score_anomalies(job, model, bad);
	if (!bad->len)
		return;
	for (size_t m = 0; m < model->mode_count; m++)
		g_array_append_vals(good, model->modes[m].scores, model->modes[m].boots);
	margin = bpv_widest_margin(&g_array_index(good, float, 0), good->len,
				   &g_array_index(bad, float, 0), bad->len);
	flagged = count_above(good, margin);
	missed = bad->len - count_above(bad, margin);

	if (flagged || missed)
		bpv_training_note(job->training,
				  "The known anomalies overlap the good boots: at best, %zu of %u "
				  "pass and %zu of %u good boots fail.",
				  missed, bad->len, flagged, good->len);
	if (margin <= 0 || (model->detector->calibrated && (margin >= 1 || flagged))) {
		bpv_training_note(job->training,
				  "The threshold stays: it catches %zu of %u known anomalies.",
				  count_above(bad, 1), bad->len);
		return;
	}
	bpv_training_note(job->training,
			  "The known anomalies put the threshold at %.3g times the detector's own.",
			  margin);
	model->threshold = margin;
	for (size_t m = 0; m < model->mode_count; m++) {
		for (size_t i = 0; i < model->modes[m].boots; i++)
			model->modes[m].scores[i] /= margin;
	}
}

struct bpv_model *bpv_train(const struct bpv_example *examples, size_t count,
			    const struct bpv_train_options *options, struct bpv_training *training,
			    GError **error)
{
	g_autofree struct bpv_finding *faults = g_new0(struct bpv_finding, count);
	struct bpv_train_options settled = *options;
	struct job job = {
		.detector = bpv_detector_find(options->detector, error),
		.examples = examples,
		.count = count,
		.options = &settled,
		.training = training,
		.faults = faults,
	};
	struct bpv_model *model;
	double length_s;

	bpv_training_init(training, count);
	if (!job.detector || !check_examples(&job, error))
		return NULL;
	job.rate_hz = usual_rate_hz(&job);
	find_faults(&job);
	settled.length_s = options->length_s ?: length_despite_resets_s(&job);
	if (settled.length_s != options->length_s)
		find_faults(&job);
	length_s = settled.length_s ?: INFINITY;

	/* Flawless boots settle the length. Then a boot whose fault comes after it is good too. */
	if (isinf(length_s) && count_usable(&job, length_s) < BPV_MIN_TRAINING_BOOTS)
		length_s = length_despite_faults_s(&job, true);
	model = train_usable(&job, length_s, error);
	if (model && count_usable(&job, bpv_model_length_s(model)) > count_usable(&job, length_s)) {
		length_s = bpv_model_length_s(model);
		bpv_model_free(model);
		model = train_usable(&job, length_s, error);
	}
	if (!model)
		return NULL;
	place_threshold(&job, model);
	model->opening = bpv_opening_learn(model, examples, count, training);
	return model;
}
