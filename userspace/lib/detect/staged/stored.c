// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The staged detector's part of a model file: the landmarks, and what each good boot showed. */
#include "core/error.h"
#include "detect/staged/staged.h"

/* Wide enough for any level, and narrow enough that sums of squares are floats. */
#define MOST_LEVEL 1e9f

static const char *const kind_names[] = {
	[BPV_MODE_COLD] = "cold",
	[BPV_MODE_SKIPPING] = "skipping",
	[BPV_MODE_WARM] = "warm",
};

static json_t *save_mode(const struct bpv_staged_mode *mode)
{
	const struct bpv_stages *stages = &mode->stages;
	json_t *landmarks = json_array(), *boots = json_array();

	for (const struct bpv_landmark *mark = stages->landmarks + 1;
	     mark < stages->landmarks + stages->count; mark++)
		json_array_append_new(
			landmarks,
			json_pack("{sf si sf so}", "at", mark->at, "stride", mark->stride,
				  "tolerance", mark->tolerance, "tile",
				  bpv_json_pack_floats(mark->tile,
						       2 * bpv_half_tile(&stages->scale, mark))));
	for (const struct bpv_observation *boot = stages->boots;
	     boot < stages->boots + stages->boot_count; boot++)
		json_array_append_new(
			boots, json_pack("{sf sf sf so so}", "gain", boot->gain, "offset",
					 boot->offset, "rise", boot->rise, "times",
					 bpv_json_pack_floats(boot->times, stages->count), "levels",
					 bpv_json_pack_floats(boot->levels, boot->blocks)));
	return json_pack("{ss sf sb si so so}", "kind", kind_names[mode->kind], "level_floor",
			 stages->level_floor, "restless", stages->restless, "own", stages->own,
			 "landmarks", landmarks, "boots", boots);
}

json_t *bpv_staged_save(const struct bpv_model *model)
{
	const struct bpv_staged *staged = model->state;
	const struct bpv_scale *scale = &staged->modes[0].stages.scale;
	json_t *modes = json_array();

	for (size_t m = 0; m < model->mode_count; m++)
		json_array_append_new(modes, save_mode(&staged->modes[m]));
	return json_pack("{sf sf si si so}", "point_s", scale->point_s, "level", scale->level,
			 "per_block", scale->per_block, "blocks", scale->blocks, "modes", modes);
}

static bool plausible(double value)
{
	return value >= 1 / MOST_LEVEL && value <= MOST_LEVEL;
}

static bool load_landmark(struct bpv_landmark *landmark, const struct bpv_scale *scale,
			  json_t *json)
{
	double at, tolerance;
	json_t *tile;
	size_t count;

	if (json_unpack(json, "{sF si sF so !}", "at", &at, "stride", &landmark->stride,
			"tolerance", &tolerance, "tile", &tile) ||
	    !(at >= landmark[-1].at + 0.5 && at <= scale->blocks * (1 + BPV_SLACK)) ||
	    (landmark->stride != 1 && landmark->stride != BPV_WIDE_STRIDE) ||
	    !(tolerance >= 0 && tolerance < MOST_LEVEL))
		return false;
	landmark->at = at;
	landmark->tolerance = tolerance;
	landmark->tile = bpv_json_unpack_floats(tile, MOST_LEVEL, &count);
	if (!landmark->tile || count != 2 * (size_t)bpv_half_tile(scale, landmark))
		return false;
	bpv_context(scale, landmark->stride, landmark->tile, landmark->context);
	return !isnan(bpv_contrast(scale, landmark));
}

static bool load_boot(struct bpv_observation *boot, const struct bpv_stages *stages, json_t *json)
{
	double gain, offset, rise;
	json_t *times, *levels;
	size_t count;

	if (json_unpack(json, "{sF sF sF so so !}", "gain", &gain, "offset", &offset, "rise", &rise,
			"times", &times, "levels", &levels) ||
	    !plausible(gain) || !(fabs(offset) < MOST_LEVEL) ||
	    !(rise >= 0 && rise <= stages->scale.blocks))
		return false;
	*boot = (struct bpv_observation){ .gain = gain, .offset = offset, .rise = rise };
	boot->levels = bpv_json_unpack_floats(levels, MOST_LEVEL, &count);
	if (!boot->levels || count + 1 < (size_t)stages->scale.blocks ||
	    count > stages->scale.blocks * (1 + BPV_SLACK))
		return false;
	boot->blocks = count;
	boot->times = bpv_json_unpack_floats(times, boot->blocks, &count);
	if (!boot->times || count != (size_t)stages->count || boot->times[0] != 0)
		return false;
	for (int k = 1; k < stages->count; k++) {
		if (boot->times[k] < 0)
			return false;
	}
	bpv_observation_smooth(boot, stages);
	return true;
}

static bool load_mode(struct bpv_staged_mode *mode, json_t *json, GError **error)
{
	struct bpv_stages *stages = &mode->stages;
	json_t *landmarks, *boots;
	json_error_t problem;
	double level_floor;
	const char *kind;
	int restless;

	if (json_unpack_ex(json, &problem, JSON_STRICT, "{ss sF sb si so so}", "kind", &kind,
			   "level_floor", &level_floor, "restless", &restless, "own", &stages->own,
			   "landmarks", &landmarks, "boots", &boots))
		return bpv_fail(error, "%s", problem.text);
	for (mode->kind = 0; !g_str_equal(kind, kind_names[mode->kind]); mode->kind++) {
		if (mode->kind == G_N_ELEMENTS(kind_names) - 1)
			return bpv_fail(error, "a mode's kind is unknown");
	}
	if (!plausible(level_floor) || level_floor >= 1 ||
	    json_array_size(landmarks) >= BPV_MAX_LANDMARKS || stages->own < 1 ||
	    stages->own > BPV_MAX_OWN_BOOTS ||
	    json_array_size(boots) - stages->own > BPV_MAX_LENT_BOOTS)
		return bpv_fail(
			error, "a mode's floor, or its number of landmarks or boots, is not valid");
	stages->level_floor = level_floor;
	stages->restless = restless;
	stages->count = json_array_size(landmarks) + 1;
	stages->landmarks = g_new0(struct bpv_landmark, stages->count);
	for (int k = 1; k < stages->count; k++) {
		if (!load_landmark(&stages->landmarks[k], &stages->scale,
				   json_array_get(landmarks, k - 1)))
			return bpv_fail(error, "a mode's landmarks are not valid");
	}
	stages->boot_count = json_array_size(boots);
	stages->boots = g_new0(struct bpv_observation, stages->boot_count);
	for (int b = 0; b < stages->boot_count; b++) {
		if (!load_boot(&stages->boots[b], stages, json_array_get(boots, b)))
			return bpv_fail(error, "a mode's boots are not valid");
	}
	bpv_stages_derive(stages);
	return true;
}

static bool load_modes(struct bpv_model *model, const json_t *json, GError **error)
{
	struct bpv_staged *staged = model->state;
	struct bpv_scale scale;
	json_error_t problem;
	json_t *modes;

	if (json_unpack_ex((json_t *)json, &problem, JSON_STRICT, "{sF sF si si so}", "point_s",
			   &scale.point_s, "level", &scale.level, "per_block", &scale.per_block,
			   "blocks", &scale.blocks, "modes", &modes))
		return bpv_fail(error, "%s", problem.text);
	if (!plausible(scale.point_s) || !isnormal((float)scale.level) || scale.level < 0 ||
	    scale.per_block < 1 || scale.per_block > BPV_MAX_PER_BLOCK ||
	    scale.blocks < BPV_STAGED_MIN_BLOCKS || scale.blocks > BPV_MAX_BLOCKS ||
	    fabs(bpv_model_length_s(model) / bpv_block_s(&scale) - scale.blocks) > 1 ||
	    json_array_size(modes) != model->mode_count)
		return bpv_fail(error, "its scale or its modes are not valid");
	for (size_t m = 0; m < model->mode_count; m++) {
		staged->modes[m].stages.scale = scale;
		staged->modes[m].stages.type = model->type;
		if (!load_mode(&staged->modes[m], json_array_get(modes, m), error))
			return false;
	}
	return true;
}

bool bpv_staged_load(struct bpv_model *model, const json_t *json, GError **error)
{
	struct bpv_staged *staged = g_new0(struct bpv_staged, 1);
	bool cold = false;

	model->state = staged;
	if (!(model->version == 1 ? bpv_staged_convert : load_modes)(model, json, error))
		return false;
	for (size_t m = 0; m < model->mode_count; m++)
		cold |= staged->modes[m].kind == BPV_MODE_COLD;
	return cold || bpv_fail(error, "it has no mode of cold boots");
}
