// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Training by distance: the grid, the operator's modes, and each mode's mean and threshold. */
#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "detect/distance.h"
#include "detect/fault.h"

#define DEFAULT_POINTS 600
#define MIN_POINTS 4
/* The band, which is only drawn, spans this many deviations on either side. */
#define BAND_DEVIATIONS 3
/* Identical boots would give a threshold of 0, which rounding alone exceeds. */
#define THRESHOLD_FLOOR 1e-5
#define UNASSIGNED (-2)

struct trainer {
	struct bpv_model *model;
	const struct bpv_example *examples;
	size_t count;
	const struct bpv_train_options *options;
	struct bpv_outcome *outcomes;
	bpv_threshold_rule *rule;
	float *curves; /* the model's points for each example */
};

static float *curve_of(const struct trainer *trainer, size_t example)
{
	return trainer->curves + example * trainer->model->points;
}

static bool choose_grid(const struct trainer *trainer, GError **error)
{
	struct bpv_model *model = trainer->model;
	double length_s = trainer->options->length_s;
	double resolution_s = trainer->options->resolution_s ?:
				      fmax(length_s / DEFAULT_POINTS, 1 / model->rate_hz);
	double points = floor(length_s / resolution_s + 1e-6);

	if (!(points >= MIN_POINTS && points <= BPV_MAX_POINTS))
		return bpv_fail(
			error,
			"%g s at a resolution of %g s gives %.0f points; a model has %d to %d",
			length_s, resolution_s, points, MIN_POINTS, BPV_MAX_POINTS);
	model->points = points;
	model->resolution_s = resolution_s;
	model->extraction.window_s = length_s * (1 + BPV_SLACK);
	return true;
}

static bool make_curves(struct trainer *trainer, GError **error)
{
	const struct bpv_model *model = trainer->model;
	size_t whole = 0;

	for (size_t i = 0; i < trainer->count; i++) {
		const struct bpv_boot *boot = trainer->examples[i].boot;
		struct bpv_finding fault;

		if (bpv_find_early_end(boot, bpv_model_length_s(model), model->resolution_s,
				       &fault)) {
			trainer->outcomes[i].why = bpv_finding_describe(&fault);
			continue;
		}
		bpv_distance_curve(model, boot, curve_of(trainer, i));
		trainer->outcomes[i].mode = UNASSIGNED;
		whole++;
	}
	if (whole < BPV_MIN_TRAINING_BOOTS)
		return bpv_fail(error, "training needs at least %d whole boots, and has %zu",
				BPV_MIN_TRAINING_BOOTS, whole);
	return true;
}

/* Puts the example in the mode of that name, which it starts if need be. */
static bool assign(const struct trainer *trainer, size_t example, const char *name, GError **error)
{
	struct bpv_model *model = trainer->model;
	size_t m = 0;

	while (m < model->mode_count && !g_str_equal(model->modes[m].name, name))
		m++;
	if (m == BPV_MAX_MODES)
		return bpv_fail(error, "a model has at most %d modes", BPV_MAX_MODES);
	if (m == model->mode_count) {
		model->modes[m].name = g_strdup(name);
		model->modes[m].mean = g_new(float, model->points);
		model->modes[m].band = g_new(float, model->points);
		model->mode_count++;
	}
	trainer->outcomes[example].mode = m;
	return true;
}

/* Sets the mode's mean, band and threshold, and leaves its boots' distances in its scores. */
static void fit_mode(const struct trainer *trainer, int index)
{
	struct bpv_model *model = trainer->model;
	struct bpv_mode *mode = &model->modes[index];
	g_autofree const float **curves = g_new(const float *, trainer->count);
	g_autofree float *deviation = g_new(float, model->points);
	g_autofree float *column = g_new(float, trainer->count);
	float *thresholds = model->state;
	struct bpv_cluster cluster;
	double squares = 0;

	mode->boots = 0;
	for (size_t i = 0; i < trainer->count; i++) {
		if (trainer->outcomes[i].mode == index)
			curves[mode->boots++] = curve_of(trainer, i);
	}
	for (size_t p = 0; p < model->points; p++) {
		double mean;

		for (size_t i = 0; i < mode->boots; i++)
			column[i] = curves[i][p];
		mean = bpv_mean(column, mode->boots);
		mode->mean[p] = !isnan(mean) ? mean : p ? mode->mean[p - 1] : 0;
		deviation[p] = fmax(bpv_deviation(column, mode->boots), 0);
		mode->band[p] = BAND_DEVIATIONS * deviation[p];
		squares += (double)mode->mean[p] * mode->mean[p];
	}
	mode->scores = g_renew(float, mode->scores, mode->boots);
	for (size_t i = 0; i < mode->boots; i++)
		mode->scores[i] = bpv_distance(curves[i], mode->mean, model->points);

	cluster = (struct bpv_cluster){
		.boots = mode->boots,
		.points = model->points,
		.resolution_s = model->resolution_s,
		.curves = curves,
		.mean = mode->mean,
		.deviation = deviation,
		.distances = mode->scores,
	};
	thresholds[index] = fmax(trainer->rule(&cluster, trainer->options),
				 fmax(THRESHOLD_FLOOR * sqrt(squares), FLT_MIN));
}

/* A mode with too few boots to show its spread borrows that of the largest. */
static void fit_modes(const struct trainer *trainer)
{
	struct bpv_model *model = trainer->model;
	float *thresholds = model->state;
	size_t largest = 0;

	for (size_t m = 0; m < model->mode_count; m++) {
		fit_mode(trainer, m);
		if (model->modes[m].boots > model->modes[largest].boots)
			largest = m;
	}
	for (size_t m = 0; m < model->mode_count; m++) {
		struct bpv_mode *mode = &model->modes[m];

		if (mode->boots < BPV_MIN_TRAINING_BOOTS) {
			/* So few boots are as far from the true mean as the next one will be. */
			double borrowed = thresholds[largest] * sqrt(1 + 1.0 / mode->boots);

			if (m != largest)
				thresholds[m] = fmax(thresholds[m], borrowed);
		}
		for (size_t i = 0; i < mode->boots; i++)
			mode->scores[i] /= thresholds[m];
	}
}

/* The operator's modes, or else one mode of all the boots that need no one to vouch for them. */
static bool seed_modes(const struct trainer *trainer, GError **error)
{
	size_t named = 0, plain = 0;

	for (size_t i = 0; i < trainer->count; i++) {
		if (trainer->outcomes[i].mode == UNASSIGNED) {
			named += trainer->examples[i].mode && !trainer->examples[i].accepted;
			plain += !trainer->examples[i].mode && !trainer->examples[i].accepted;
		}
	}
	for (size_t i = 0; i < trainer->count; i++) {
		const struct bpv_example *example = &trainer->examples[i];
		const char *name = example->mode;

		if (!name && !named && (!example->accepted || plain < BPV_MIN_TRAINING_BOOTS))
			name = "1";
		if (name && trainer->outcomes[i].mode == UNASSIGNED &&
		    !assign(trainer, i, name, error))
			return false;
	}
	return true;
}

/* An accepted boot that no mode would pass starts its own, so that it widens none. */
static bool join_closest(const struct trainer *trainer, size_t example, GError **error)
{
	const struct bpv_model *model = trainer->model;
	const float *thresholds = model->state;
	g_autofree char *name = NULL;
	double least = INFINITY;
	size_t closest = 0;

	for (size_t m = 0; m < model->mode_count; m++) {
		double distance = bpv_distance(curve_of(trainer, example), model->modes[m].mean,
					       model->points);

		if (distance < least) {
			least = distance;
			closest = m;
		}
	}
	trainer->outcomes[example].mode = closest;
	if (!trainer->examples[example].accepted || least <= thresholds[closest])
		return true;
	name = g_strdup_printf("accepted-%zu", model->mode_count);
	if (!assign(trainer, example, name, error))
		return false;
	fit_modes(trainer);
	return true;
}

static bool find_modes(const struct trainer *trainer, GError **error)
{
	bool joined = false;

	if (!seed_modes(trainer, error))
		return false;
	fit_modes(trainer);
	for (size_t i = 0; i < trainer->count; i++) {
		if (trainer->outcomes[i].mode != UNASSIGNED)
			continue;
		if (!join_closest(trainer, i, error))
			return false;
		joined = true;
	}
	if (joined)
		fit_modes(trainer);
	return true;
}

static void note_outliers(const struct trainer *trainer, struct bpv_training *training)
{
	size_t seen[BPV_MAX_MODES] = { 0 };

	for (size_t i = 0; i < trainer->count; i++) {
		int m = trainer->outcomes[i].mode;
		double score = m == BPV_LEFT_OUT ? 0 : trainer->model->modes[m].scores[seen[m]++];

		if (score > 1)
			bpv_training_note(
				training,
				"%s is at %.2f times the threshold, but stays in the mean.",
				trainer->examples[i].boot->name, score);
	}
}

bool bpv_distance_train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
			const struct bpv_train_options *options, struct bpv_training *training,
			bpv_threshold_rule *rule, GError **error)
{
	struct trainer trainer = {
		model, examples, count, options, training->outcomes, rule, NULL
	};
	g_autofree float *curves = NULL;

	if (!choose_grid(&trainer, error))
		return false;
	curves = g_new(float, count * model->points);
	trainer.curves = curves;
	model->state = g_new0(float, BPV_MAX_MODES);
	if (!make_curves(&trainer, error) || !find_modes(&trainer, error)) {
		for (size_t i = 0; i < count; i++)
			training->outcomes[i].mode = BPV_LEFT_OUT;
		return false;
	}
	note_outliers(&trainer, training);
	return true;
}
