// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What training does for every detector: it screens the boots and uses the known anomalies. */
#include "model/train.h"

#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "detect/detector.h"
#include "detect/margin.h"
#include "detect/points.h"
#include "detect/length.h"
#include "detect/fault.h"
#include "detect/warm/opening.h"
#include "model/judge.h"
#include "model/places.h"

/* A boot this much short of a given length is whole at any detector's resolution. */
#define FINEST_SHARE (1.0 / 1000)

struct job {
	const struct bpv_detector *detector;
	const struct bpv_example *examples;
	size_t count;
	const struct bpv_train_options *options;
	struct bpv_training *training;
	double rate_hz;
	struct bpv_finding *faults; /* one for each example; no kind if it has none in the window */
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

static void find_fault(const struct job *job, const struct bpv_boot *boot,
		       struct bpv_finding *fault)
{
	const struct bpv_train_options *options = job->options;
	double length_s = options->length_s;
	double resolution_s = options->resolution_s ?: length_s * FINEST_SHARE;
	float limit;

	if (!bpv_find_bare_restart(boot, length_s, fault) &&
	    !bpv_find_bad_rate(boot, job->rate_hz, resolution_s, fault) &&
	    !bpv_find_clipping(boot, length_s, options->extraction.inverted, fault, &limit) &&
	    !bpv_find_gap(boot, length_s, fault))
		bpv_find_early_end(boot, length_s, resolution_s, fault);
}

static bool usable(const struct job *job, size_t index)
{
	return !job->examples[index].anomalous && !job->faults[index].kind;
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

static bool check_count(size_t count, GError **error)
{
	return count >= BPV_MIN_TRAINING_BOOTS ||
	       bpv_fail(error, "training needs at least %d good boots, and has %zu",
			BPV_MIN_TRAINING_BOOTS, count);
}

static struct bpv_model *run_detector(const struct job *job, const struct bpv_example *examples,
				      size_t count, GError **error)
{
	g_autoptr(bpv_model) model = NULL;

	if (!check_count(count, error))
		return NULL;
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
	model->type = job->options->type;
	model->type_name = g_strdup(job->options->type_name);
	model->firmware = g_strdup(job->options->firmware);
	if (!job->detector->train(model, examples, count, job->options, job->training, error))
		return NULL;
	return g_steal_pointer(&model);
}

/* Spreads the outcomes of the examples that the detector saw over all of them. */
static void complete_outcomes(const struct job *job)
{
	struct bpv_training *training = job->training;
	g_autofree struct bpv_outcome *seen = training->outcomes;
	size_t next = 0;

	training->count = job->count;
	training->outcomes = g_new(struct bpv_outcome, job->count);
	for (size_t i = 0; i < job->count; i++) {
		struct bpv_outcome *outcome = &training->outcomes[i];

		if (usable(job, i))
			*outcome = seen[next++];
		else if (job->examples[i].anomalous)
			*outcome = (struct bpv_outcome){ BPV_LEFT_OUT,
							 .why = g_strdup("known anomaly") };
		else
			*outcome = (struct bpv_outcome){ BPV_LEFT_OUT, .why = bpv_finding_describe(
									       &job->faults[i]) };
	}
}

static struct bpv_model *train_usable(const struct job *job, GError **error)
{
	g_autofree struct bpv_example *examples = g_new(struct bpv_example, job->count);
	struct bpv_model *model;
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++) {
		find_fault(job, job->examples[i].boot, &job->faults[i]);
		if (usable(job, i))
			examples[count++] = job->examples[i];
	}
	bpv_training_clear(job->training);
	bpv_training_init(job->training, count);
	model = run_detector(job, examples, count, error);
	complete_outcomes(job);
	return model;
}

/* Recordings of resets count only if there are too few others, for they may stop sooner. */
static bool find_length(const struct job *job, double *length_s, GError **error)
{
	g_autofree struct bpv_example *examples = g_new(struct bpv_example, job->count);
	struct bpv_model model = { .extraction = job->options->extraction,
				   .rate_hz = job->rate_hz };
	size_t count = 0;

	for (int resets = 0; resets < 2 && count < BPV_MIN_TRAINING_BOOTS; resets++) {
		for (size_t i = 0; i < job->count; i++) {
			if (!job->examples[i].anomalous && job->examples[i].from_reset == resets)
				examples[count++] = job->examples[i];
		}
	}
	if (!check_count(count, error))
		return false;
	model.off_level = usual_off_level(examples, count, &model.extraction);
	return bpv_find_length(&model, examples, count, length_s, error);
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

/* The opening is read from stages. Another detector has none, so they are learned for it. */
static struct bpv_opening *learn_opening(const struct job *job, const struct bpv_model *model)
{
	struct bpv_train_options options = {
		.extraction = job->options->extraction,
		.length_s = bpv_model_length_s(model),
		.dated_modes = true,
		.coarse = true,
	};
	g_auto(bpv_training) training = { 0 };
	g_autoptr(bpv_model) staged = NULL;
	struct job stages = *job;

	if (job->detector != &bpv_staged_detector) {
		stages.detector = &bpv_staged_detector;
		stages.options = &options;
		stages.training = &training;
		model = staged = train_usable(&stages, NULL);
	}
	if (model)
		return bpv_opening_learn(model, job->examples, job->count,
					 stages.training->outcomes, job->training);
	bpv_training_note(job->training,
			  "Warm reboots will not be found: the boots show no stages.");
	return NULL;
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

	bpv_training_init(training, count);
	if (!job.detector || !check_examples(&job, error))
		return NULL;
	job.rate_hz = usual_rate_hz(&job);
	if (!settled.length_s && !find_length(&job, &settled.length_s, error))
		return NULL;
	model = train_usable(&job, error);
	if (!model)
		return NULL;
	if (model->mode_count > 1)
		bpv_training_note(training,
				  "The device boots in %zu ways, and each now passes. "
				  "Check that every mode's boots are good.",
				  model->mode_count);
	place_threshold(&job, model);
	model->opening = learn_opening(&job, model);
	if (!bpv_learn_places(model, examples, options, training, error))
		g_clear_pointer(&model, bpv_model_free);
	return model;
}
