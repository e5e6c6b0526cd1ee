// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Trains the staged detector: chooses the scale, fills in the model, and refuses a weak one. */
#include "core/error.h"
#include "core/stats.h"
#include "detect/points.h"
#include "detect/staged/modes.h"

/* Finer points would cost time and show no more. */
#define DEFAULT_POINTS 40000
/* The band, which is only drawn, spans this many deviations on either side. */
#define BAND_DEVIATIONS 3

static bool choose_scale(struct bpv_model *model, const struct bpv_train_options *options,
			 struct bpv_scale *scale, GError **error)
{
	double length_s = options->length_s, samples = length_s * model->rate_hz;
	double point_s = options->resolution_s ?: ceil(samples / DEFAULT_POINTS) / model->rate_hz;
	double points = floor(length_s / point_s + 1e-3);

	if (!(points >= BPV_STAGED_MIN_BLOCKS &&
	      (points <= BPV_MAX_POINTS || !options->resolution_s)))
		return bpv_fail(
			error,
			"%g s at a resolution of %g s gives %.0f points; a model has %d to %d",
			length_s, point_s, points, BPV_STAGED_MIN_BLOCKS, BPV_MAX_POINTS);
	scale->point_s = point_s;
	scale->per_block = ceil(points / BPV_MAX_BLOCKS);
	scale->blocks = points / scale->per_block;
	model->points = options->resolution_s ? points : scale->blocks;
	model->resolution_s = options->resolution_s ?: bpv_block_s(scale);
	model->extraction.window_s = bpv_model_length_s(model) * (1 + BPV_SLACK);
	return true;
}

/* Whether the boots show nothing after their start. */
static bool is_flat(const struct bpv_groups *groups, int count)
{
	int start = bpv_start_blocks(&groups->scale), blocks = groups->scale.blocks - start - 1;

	for (const struct bpv_trace *trace = groups->traces; trace < groups->traces + count;
	     trace++) {
		if (!trace->open &&
		    bpv_deviation(trace->means + start, blocks) > bpv_tuning.least_step)
			return false;
	}
	return true;
}

/* The lowest number that names no mode yet. */
static char *free_name(const struct bpv_model *model, const struct bpv_groups *groups)
{
	for (int number = 1;; number++) {
		g_autofree char *name = g_strdup_printf("%d", number);
		bool taken = false;

		for (guint g = 0; g < groups->all->len; g++)
			taken |= !g_strcmp0(bpv_group_at(groups, g)->name ?: model->modes[g].name,
					    name);
		if (!taken)
			return g_steal_pointer(&name);
	}
}

void bpv_draw_mode(const struct bpv_model *model, const struct bpv_stages *stages,
		   struct bpv_mode *mode)
{
	g_autofree float *places = g_new(float, stages->own * model->points);
	float column[BPV_MAX_OWN_BOOTS];

	mode->mean = g_new(float, model->points);
	mode->band = g_new(float, model->points);
	for (int b = 0; b < stages->own; b++)
		bpv_stages_warp(stages, &stages->boots[b],
				model->resolution_s / bpv_block_s(&stages->scale),
				places + b * model->points, model->points);
	for (size_t i = 0; i < model->points; i++) {
		for (int b = 0; b < stages->own; b++)
			column[b] = bpv_block_at(&stages->boots[b], stages->boots[b].levels,
						 places[b * model->points + i]) *
				    stages->scale.level;
		mode->mean[i] = bpv_mean(column, stages->own);
		if (isnan(mode->mean[i]))
			mode->mean[i] = i ? mode->mean[i - 1] : 0;
		mode->band[i] = fmax(BAND_DEVIATIONS * bpv_deviation(column, stages->own),
				     stages->level_floor * stages->scale.level);
	}
}

/* In the order of the examples. */
static void score_members(const struct bpv_groups *groups, int index,
			  const struct bpv_training *training, struct bpv_mode *mode)
{
	const struct bpv_group *group = bpv_group_at(groups, index);
	struct bpv_reference good;

	bpv_reference_init(&good, &group->stages, -1);
	mode->scores = g_new(float, group->members->len);
	for (size_t b = 0; b < training->count; b++) {
		if (training->outcomes[b].mode != index)
			continue;
		mode->scores[mode->boots++] =
			groups->scores[b] ?: bpv_trial_score(&good, &groups->traces[b]);
	}
}

/* Whether a warm group differs from a cold one only by what it leaves out. */
static bool only_skips(const struct bpv_groups *groups, const struct bpv_group *group)
{
	for (guint g = 0; g < groups->all->len; g++) {
		const struct bpv_group *cold = bpv_group_at(groups, g);
		struct bpv_reference good;

		bpv_reference_init(&good, &cold->stages, -1);
		good.may_skip = true;
		for (int b = 0; b < group->stages.own && !cold->warm; b++) {
			if (bpv_trial_score(&good, &groups->traces[bpv_member(group, b)]) <= 1)
				return true;
		}
	}
	return false;
}

static enum bpv_mode_kind kind_of(const struct bpv_groups *groups, const struct bpv_group *group,
				  const struct bpv_example *examples)
{
	if (!group->warm)
		return BPV_MODE_COLD;
	return examples[bpv_member(group, 0)].from_reset || only_skips(groups, group) ?
		       BPV_MODE_SKIPPING :
		       BPV_MODE_WARM;
}

static bool test_largest_mode(struct bpv_model *model, const struct bpv_groups *groups, bool coarse,
			      struct bpv_training *training, GError **error)
{
	const struct bpv_group *largest = bpv_group_at(groups, 0);
	const struct bpv_trace *traces[BPV_MAX_OWN_BOOTS];
	bool passes_time;
	const char *passes;

	for (guint g = 1; g < groups->all->len; g++) {
		if (bpv_group_at(groups, g)->members->len > largest->members->len)
			largest = bpv_group_at(groups, g);
	}
	for (int b = 0; b < largest->stages.own; b++)
		traces[b] = &groups->traces[bpv_member(largest, b)];
	bpv_run_self_test(&largest->stages, traces, &model->self_test);
	passes_time = isnan(bpv_usual_reach(model->self_test.added_s));
	model->coarse = passes_time || isnan(bpv_usual_reach(model->self_test.more_draw));
	if (!model->coarse)
		return true;
	passes =
		passes_time ? "a tenth of the boot added" : "20% more draw for a tenth of the boot";
	if (coarse) {
		bpv_training_note(training, "The model is coarse: in most places it passes %s.",
				  passes);
		return true;
	}
	if (groups->scale.blocks < BPV_MAX_BLOCKS / 4)
		return bpv_fail(
			error,
			"in most places the model would pass %s. It needs a sensor that reads "
			"at least %.0f times a second; --coarse keeps it for gross changes",
			passes, ceil(BPV_MAX_BLOCKS / 2.0 / bpv_model_length_s(model)));
	return bpv_fail(
		error,
		"the boots share too little: in most places the model would pass %s. If they are "
		"of one device, it needs a quieter sensor, on a supply that feeds nothing else, or "
		"more boots; --coarse keeps it for gross changes",
		passes);
}

static bool fill_model(struct bpv_model *model, struct bpv_groups *groups,
		       const struct bpv_example *examples, const struct bpv_train_options *options,
		       struct bpv_training *training, GError **error)
{
	struct bpv_staged *staged = g_new0(struct bpv_staged, 1);

	model->state = staged;
	model->mode_count = groups->all->len;
	if (!test_largest_mode(model, groups, options->coarse, training, error))
		return false;
	for (size_t m = 0; m < model->mode_count; m++) {
		struct bpv_group *group = bpv_group_at(groups, m);

		model->modes[m].name = g_strdup(group->name) ?: free_name(model, groups);
		bpv_draw_mode(model, &group->stages, &model->modes[m]);
		score_members(groups, m, training, &model->modes[m]);
		staged->modes[m].kind = kind_of(groups, group, examples);
	}
	for (size_t m = 0; m < model->mode_count; m++) {
		staged->modes[m].stages = bpv_group_at(groups, m)->stages;
		bpv_group_at(groups, m)->stages = (struct bpv_stages){ 0 };
	}
	return true;
}

bool bpv_staged_train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		      const struct bpv_train_options *options, struct bpv_training *training,
		      GError **error)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(bpv_group_free);
	g_autofree struct bpv_trace *traces = g_new(struct bpv_trace, count);
	g_autofree float *scores = g_new0(float, count);
	struct bpv_groups groups = {
		.traces = traces, .scores = scores, .all = all, .type = options->type
	};
	bool trained;

	if (!choose_scale(model, options, &groups.scale, error))
		return false;
	groups.scale.level = bpv_usual_draw(model, examples, count, options->length_s);
	if (!(groups.scale.level > 0))
		return bpv_fail(error, "the draw averages to nothing after the edge");
	for (size_t b = 0; b < count; b++)
		bpv_boot_trace(model, &groups.scale, examples[b].boot, &traces[b]);
	if (is_flat(&groups, count))
		trained =
			bpv_fail(error, "the draw is a flat line after the edge: it shows no boot");
	else
		trained = bpv_find_modes(&groups, examples, count, options->dated_modes, training,
					 error) &&
			  fill_model(model, &groups, examples, options, training, error);
	for (size_t b = 0; b < count; b++)
		bpv_trace_clear(&traces[b]);
	return trained;
}
