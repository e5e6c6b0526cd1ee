// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Converts a version 1 model. That kept no boots, only their mean, each point's deviation, and each
 * stage's deviations in length and level. Boots that vary so are drawn, and learned from.
 */
#include "core/error.h"
#include "core/stats.h"
#include "detect/staged/staged.h"

#define BOOTS 16
/* Random bursts and services stay at one level for about so many points. */
#define BURST_POINTS 8
/* Its mean has blurred the steps and the bursts. */
#define LEVEL_FLOOR 0.03f
#define SPAN_FIELDS 5
#define SPAN_LENGTH 3
/* Its deviations have floors and margins in them, which the limits now add themselves. */
#define BARE_SHARE 0.6f
#define SPAN_LEVEL 4
#define MOST_VALUE 1e6f

struct old_mode {
	int points, anchors;
	float *mean, *noise;
	float steady; /* more noise than this comes from bursts */
	struct {
		int at;
		float length, level; /* of the stage that starts there */
	} * stages;
};

static float normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static void draw_boot(const struct old_mode *old, const struct bpv_scale *scale, GRand *random,
		      struct bpv_trace *trace)
{
	int most = scale->blocks * (1 + BPV_SLACK) * scale->per_block, count = 0;
	float *points = g_new(float, most), burst = 0;

	for (int k = 0; k < old->anchors; k++) {
		bool last = k + 1 == old->anchors;
		int from = old->stages[k].at,
		    usual = (last ? old->points : old->stages[k + 1].at) - from;
		float length = MAX(usual + old->stages[k].length * normal(random), usual / 2.0f);
		float level = old->stages[k].level * normal(random);

		for (int j = 0; count < most && (last || j + 0.5f < length); j++) {
			int i = MIN(from + (int)(j * usual / length), old->points - 1);

			if (count % BURST_POINTS == 0)
				burst = normal(random);
			points[count++] = old->mean[i] + level +
					  MIN(old->noise[i], old->steady) * normal(random) +
					  MAX(old->noise[i] - old->steady, 0) * burst;
		}
	}
	bpv_trace_init(trace, scale, points, count);
}

static bool read_stages(struct old_mode *old, const json_t *anchors, const json_t *spans)
{
	for (int k = 0; k < old->anchors; k++) {
		json_int_t at = json_integer_value(json_array_get(json_array_get(anchors, k), 0));
		float fields[SPAN_FIELDS] = { 0 };

		/* The spans of one stage come first. The stage after the last anchor has none. */
		if ((k ? at <= old->stages[k - 1].at : at) || at >= old->points ||
		    (k + 1 < old->anchors &&
		     !bpv_json_read_floats(json_array_get(spans, k), fields, SPAN_FIELDS)) ||
		    fabsf(fields[SPAN_LENGTH]) + fabsf(fields[SPAN_LEVEL]) > MOST_VALUE)
			return false;
		old->stages[k].at = at;
		old->stages[k].length = BARE_SHARE * fields[SPAN_LENGTH];
		old->stages[k].level = BARE_SHARE * fields[SPAN_LEVEL];
	}
	return old->anchors;
}

static bool convert_mode(const struct bpv_model *model, size_t index, const struct bpv_scale *scale,
			 const json_t *json)
{
	struct bpv_staged_mode *mode = &((struct bpv_staged *)model->state)->modes[index];
	const json_t *anchors = json_object_get(json, "anchors");
	struct old_mode old = { model->points,
				.anchors = MIN(json_array_size(anchors), model->points) };
	g_autofree void *stages = old.stages = g_malloc_n(old.anchors, sizeof(*old.stages));
	g_autofree float *mean = old.mean = g_new(float, old.points);
	g_autofree float *noise = old.noise = g_new(float, old.points);
	g_autoptr(GRand) random = g_rand_new_with_seed(0);
	const struct bpv_trace *pointers[BOOTS];
	struct bpv_trace traces[BOOTS];

	if (!stages || !bpv_json_read_floats(json_object_get(json, "noise"), noise, old.points) ||
	    !read_stages(&old, anchors, json_object_get(json, "spans")))
		return false;
	for (int i = 0; i < old.points; i++) {
		mean[i] = model->modes[index].mean[i] / scale->level;
		if (!(fabsf(mean[i]) + fabsf(noise[i]) < MOST_VALUE))
			return false;
	}
	old.steady = bpv_median(noise, old.points);
	for (int b = 0; b < BOOTS; b++) {
		draw_boot(&old, scale, random, &traces[b]);
		pointers[b] = &traces[b];
	}
	bpv_stages_learn(&mode->stages, scale, pointers, BOOTS, BOOTS);
	for (int b = 0; b < BOOTS; b++)
		bpv_trace_clear(&traces[b]);
	mode->stages.level_floor = LEVEL_FLOOR;
	mode->stages.restless = true;
	if (json_is_true(json_object_get(json, "warm")))
		mode->kind =
			json_object_get(json, "novel_from") ? BPV_MODE_WARM : BPV_MODE_SKIPPING;
	return true;
}

bool bpv_staged_convert(struct bpv_model *model, const json_t *json, GError **error)
{
	const json_t *modes = json_object_get(json, "modes");
	struct bpv_scale scale = { .point_s = model->resolution_s };

	scale.level = json_number_value(json_object_get(json, "level"));
	scale.per_block = (model->points + BPV_MAX_BLOCKS - 1) / BPV_MAX_BLOCKS;
	scale.blocks = model->points / scale.per_block;
	if (!isnormal((float)scale.level) || scale.level < 0 ||
	    scale.blocks < BPV_STAGED_MIN_BLOCKS || json_array_size(modes) != model->mode_count)
		return bpv_fail(error, "its level, points or modes are not valid");
	for (size_t m = 0; m < model->mode_count; m++) {
		if (!convert_mode(model, m, &scale, json_array_get(modes, m)))
			return bpv_fail(error, "a mode's stages are not valid");
	}
	return true;
}
