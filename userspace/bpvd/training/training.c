// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "training/training.h"

#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "detect/points.h"
#include "device/capture.h"
#include "extract/start.h"
#include "extract/threshold.h"
#include "model/train.h"
#include "store/pack.h"
#include "training/imported.h"

#define LEVEL_PERIOD_S 0.05
/* Candidates are boots if most correlate so well with the one before, over so many points. */
#define MIN_CORRELATION 0.6
#define SHAPE_POINTS 32

char **bpvd_training_boots(const struct bpvd_training *training)
{
	const struct bpvd_model *model = training->model;
	g_autoptr(GStrvBuilder) ids = g_strv_builder_new();

	for (size_t i = 0; i < model->examples->len; i++)
		g_strv_builder_add(ids, bpvd_example_at(model->examples, i)->boot);
	if (*model->rebased_on)
		g_strv_builder_add(ids, model->rebased_on);
	return g_strv_builder_end(ids);
}

static bool unpack_boots(const struct bpvd_training *training, const GPtrArray *packed,
			 GPtrArray *boots, GError **error)
{
	g_auto(GStrv) ids = bpvd_training_boots(training);
	const GArray *examples = training->model->examples;

	for (size_t i = 0; ids[i]; i++) {
		struct bpv_boot *boot = bpv_boot_unpack(packed->pdata[i], ids[i], error);

		if (!boot) {
			g_prefix_error(error, "boot %s: ", ids[i]);
			return false;
		}
		if (i < examples->len)
			bpvd_scale_boot(boot, bpvd_example_at(examples, i)->scale);
		g_ptr_array_add(boots, boot);
	}
	return true;
}

static void refine_threshold(struct bpvd_training *training, struct bpv_boot *const *boots,
			     size_t count)
{
	g_autofree struct bpv_stretch *stretches = g_new(struct bpv_stretch, count);
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
	struct bpv_extraction found = training->extraction;
	struct bpv_power_levels power;

	for (size_t i = 0; i < count; i++) {
		const struct bpv_boot *boot = boots[i];
		size_t step = MAX(1, lround(LEVEL_PERIOD_S * boot->rate_hz));
		float *levels = g_new(float, boot->count / step);

		for (size_t k = 0; k < boot->count / step; k++)
			levels[k] = bpv_median(boot->samples + k * step, step);
		stretches[i] =
			(struct bpv_stretch){ levels, boot->count / step, boot->rate_hz / step };
		g_ptr_array_add(owned, levels);
	}
	if (bpv_find_threshold(stretches, count, training->threshold, &found, &power, NULL) &&
	    found.inverted == training->extraction.inverted)
		training->extraction = found;
}

/* The examples may have been cut with other thresholds than the model will have. */
static void redate_edge(struct bpv_boot *boot, const struct bpv_extraction *extraction,
			double least_s)
{
	size_t reach = BPVD_SAME_EDGE_S * boot->rate_hz, from = boot->edge - MIN(boot->edge, reach);
	size_t count = MIN(boot->count, boot->edge + reach) - from;
	ssize_t edge = bpvd_find_edge(boot->samples + from, count, boot->rate_hz, extraction);

	if (edge >= 0 && boot->trigger == BPV_TRIGGER_EDGE &&
	    boot->count - from - edge >= least_s * boot->rate_hz)
		boot->edge = from + edge;
	bpv_skip_bounce(boot, extraction);
}

static bool take_outcomes(struct bpvd_model *model, struct bpv_training *report, GError **error)
{
	model->notes = g_ptr_array_ref(report->notes);
	model->split_by_date = report->split_by_date;
	for (size_t i = 0; i < model->examples->len; i++) {
		struct bpvd_example *example = bpvd_example_at(model->examples, i);
		const struct bpv_outcome *outcome = &report->outcomes[i];
		bool left_out = outcome->mode == BPV_LEFT_OUT;

		example->candidate = false;
		bpvd_set_text(example->joined,
			      left_out ? NULL : model->trained->modes[outcome->mode].name);
		bpvd_set_text(example->left_out,
			      left_out ? outcome->why ?: "unlike the rest" : NULL);
		if (left_out && example->accepted && model->change)
			return bpv_fail(error, "boot %s cannot be trained on: %s", example->boot,
					example->left_out);
	}
	return true;
}

/* A refusal's advice is for `bpv train`, whose options are settings here. */
static void name_settings(GError *refusal)
{
	static const char *const advice[][2] = {
		{ "--coarse", "`coarse = yes`" },
		{ "Record until the device idles",
		  "Leave the device on until it idles, with a `max_length` beyond that" },
		{ "give --length", "set `length`" },
	};
	GString *text = g_string_new(refusal->message);

	for (size_t i = 0; i < G_N_ELEMENTS(advice); i++)
		g_string_replace(text, advice[i][0], advice[i][1], 0);
	g_free(refusal->message);
	refusal->message = g_string_free(text, FALSE);
}

static bool fit(struct bpvd_training *training, struct bpv_boot *const *boots, GError **error)
{
	struct bpvd_model *model = training->model;
	size_t count = model->examples->len;
	g_autofree struct bpv_example *examples = g_new(struct bpv_example, count);
	g_auto(bpv_training) report = { 0 };
	struct bpv_train_options options = {
		.detector = bpvd_or_null(training->detector),
		.extraction = training->extraction,
		.length_s = training->length_s,
		.resolution_s = training->resolution_s,
		.dated_modes = model->dated_modes,
		.coarse = training->coarse,
		.log = training->log,
		.earlier = training->earlier ? training->earlier->trained : NULL,
	};

	for (size_t i = 0; i < count; i++) {
		const struct bpvd_example *example = bpvd_example_at(model->examples, i);

		redate_edge(boots[i], &training->extraction, training->length_s);
		examples[i] = (struct bpv_example){
			.boot = boots[i],
			.mode = bpvd_or_null(example->mode),
			.accepted = example->accepted,
			.logged = g_str_equal(example->boot, training->logged),
		};
	}
	if (model->adapted) {
		model->trained = bpvd_adapt_imported(training, examples, count, error);
		return model->trained;
	}
	model->trained = bpv_train(examples, count, &options, &report, error);
	if (!model->trained)
		name_settings(*error);
	return model->trained && take_outcomes(model, &report, error);
}

/* Fills @shape with the boot's coarse levels, less their mean and scaled to a length of 1. */
static void read_shape(const struct bpv_model *model, const struct bpv_boot *boot, float *shape)
{
	double mean, norm;

	bpv_points(model, boot, bpv_model_length_s(model) / SHAPE_POINTS, BPV_KEEP_IMPULSES, shape,
		   SHAPE_POINTS);
	mean = bpv_mean(shape, SHAPE_POINTS);
	norm = bpv_deviation(shape, SHAPE_POINTS) * sqrt(SHAPE_POINTS - 1);
	for (size_t i = 0; i < SHAPE_POINTS; i++)
		shape[i] = isnan(shape[i]) || !(norm > 0) ? 0 : (shape[i] - mean) / norm;
}

static double median_correlation(const struct bpv_model *model, struct bpv_boot *const *boots,
				 size_t count)
{
	g_autofree float *correlations = g_new0(float, count);
	float shapes[2][SHAPE_POINTS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		read_shape(model, boots[i], shapes[i % 2]);
		for (size_t k = 0; k < SHAPE_POINTS; k++)
			correlations[i] += shapes[0][k] * shapes[1][k];
	}
	return bpv_median(correlations + 1, count - 1);
}

static bool train(struct bpvd_training *training, struct bpv_boot *const *boots, GError **error)
{
	const struct bpvd_model *model = training->model;
	size_t count = model->examples->len;

	if (training->refine_threshold)
		refine_threshold(training, boots, count);
	if (!fit(training, boots, error))
		return false;
	if (training->must_correlate &&
	    median_correlation(model->trained, boots, count) < MIN_CORRELATION)
		return bpv_fail(error, "the rises differ in their shape");
	return !*model->rebased_on || bpvd_is_nominal(model->trained, boots[count]) ||
	       bpv_fail(
		       error,
		       "boot %s differs in more than gain and offset; if it is good, use `bpv relearn`",
		       model->rebased_on);
}

void bpvd_train(struct bpvd_training *training, const GPtrArray *packed)
{
	g_autoptr(GPtrArray) boots = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_boot_free);

	if (unpack_boots(training, packed, boots, &training->error))
		train(training, (struct bpv_boot *const *)boots->pdata, &training->error);
}
