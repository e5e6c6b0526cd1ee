// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The staged detector's part of a model file. */
#include "core/error.h"
#include "detect/staged/staged.h"

#define SPAN_FIELDS 5

static json_t *save_mode(const struct bpv_staged_mode *mode)
{
	const struct bpv_shape *shape = &mode->shape;
	const struct bpv_limits *limits = &mode->limits;
	json_t *anchors = json_array(), *spans = json_array(), *tallies = json_array();

	for (int k = 0; k < shape->anchor_count; k++)
		json_array_append_new(
			anchors, json_pack("[ii]", shape->anchors[k].at, shape->anchors[k].reach));
	for (int s = 0; s < limits->timing.count; s++) {
		const struct bpv_span *span = &limits->timing.spans[s];
		float fields[SPAN_FIELDS] = { span->usual, span->longer, span->shorter, span->plain,
					      span->level };

		json_array_append_new(spans, bpv_json_floats(fields, SPAN_FIELDS));
	}
	for (int t = 0; t < BPV_TALLIES; t++)
		json_array_append_new(
			tallies,
			json_pack("[oo]",
				  bpv_json_floats(limits->tallies[t].usual, BPV_TALLY_LEVELS),
				  bpv_json_floats(limits->tallies[t].limit, BPV_TALLY_LEVELS)));
	return json_pack(
		"{sb so* sb so so so so so so sf sf s[fffff]}", "warm", mode->warm, "novel_from",
		mode->novel_from ? json_integer(mode->novel_from) : NULL, "unordered",
		shape->unordered, "tallies", tallies, "noise",
		bpv_json_floats(shape->noise, shape->count), "anchors", anchors, "spans", spans,
		"insertion_limits", bpv_json_floats(limits->insertions, shape->anchor_count),
		"level_limits",
		bpv_json_floats(limits->level.cells, bpv_first_cell(shape->count, BPV_SCALES)),
		"gain_limit", limits->level.gain, "offset_limit", limits->level.offset, "ending",
		limits->ending.still_from, limits->ending.level, limits->ending.deviation,
		limits->ending.motion, limits->ending.motion_margin);
}

json_t *bpv_staged_save(const struct bpv_model *model)
{
	const struct bpv_staged *staged = model->state;
	json_t *modes = json_array();

	for (size_t m = 0; m < model->mode_count; m++)
		json_array_append_new(modes, save_mode(&staged->modes[m]));
	return json_pack("{sf so}", "level", staged->grid.level, "modes", modes);
}

/* Wide enough for any limit, and narrow enough that its square is a float. */
static bool plausible(double value)
{
	return value > 1e-6 && value < 1e9;
}

static bool read_positive(const json_t *array, float *values, int count)
{
	bool good = bpv_json_read_floats(array, values, count);

	for (int i = 0; good && i < count; i++)
		good = plausible(values[i]);
	return good;
}

static bool load_anchors(struct bpv_shape *shape, const json_t *array)
{
	shape->anchor_count = MIN(json_array_size(array), (size_t)shape->count);
	shape->anchors = g_new(struct bpv_anchor, shape->anchor_count);
	for (int k = 0; k < shape->anchor_count; k++) {
		struct bpv_anchor *anchor = &shape->anchors[k];

		if (json_unpack(json_array_get(array, k), "[ii!]", &anchor->at, &anchor->reach) ||
		    (k ? anchor->at <= anchor[-1].at : anchor->at) || anchor->at >= shape->count ||
		    anchor->reach < 1 || anchor->reach > shape->count)
			return false;
	}
	return shape->anchor_count;
}

static bool load_spans(struct bpv_timing *timing, int anchors, const json_t *array)
{
	bpv_timing_init(timing, anchors);
	for (int s = 0; s < timing->count; s++) {
		struct bpv_span *span = &timing->spans[s];
		float fields[SPAN_FIELDS];

		if (!bpv_json_read_floats(json_array_get(array, s), fields, SPAN_FIELDS))
			return false;
		*span = (struct bpv_span){ span->first, span->last, fields[0], fields[1],
					   fields[2],	fields[3],  fields[4] };
		if (!plausible(span->longer) || !plausible(span->shorter) ||
		    !plausible(span->plain) || !plausible(span->level))
			return false;
	}
	return json_array_size(array) == (size_t)timing->count;
}

static bool load_tallies(struct bpv_tally_limits *tallies, const json_t *array)
{
	for (int t = 0; t < BPV_TALLIES; t++) {
		const json_t *pair = json_array_get(array, t);

		if (!bpv_json_read_floats(json_array_get(pair, 0), tallies[t].usual,
					  BPV_TALLY_LEVELS) ||
		    !read_positive(json_array_get(pair, 1), tallies[t].limit, BPV_TALLY_LEVELS))
			return false;
	}
	return true;
}

static bool load_mode(struct bpv_staged_mode *mode, int points, json_t *json, GError **error)
{
	int cells = bpv_first_cell(points, BPV_SCALES);
	struct bpv_limits *limits = &mode->limits;
	json_t *noise, *anchors, *spans, *insertions, *levels, *tallies;
	int unordered, warm;
	double gain, offset, ending[5];
	json_error_t problem;

	if (json_unpack_ex(json, &problem, JSON_STRICT,
			   "{sb s?i sb so so so so so so sF sF s[FFFFF]}", "warm", &warm,
			   "novel_from", &mode->novel_from, "unordered", &unordered, "tallies",
			   &tallies, "noise", &noise, "anchors", &anchors, "spans", &spans,
			   "insertion_limits", &insertions, "level_limits", &levels, "gain_limit",
			   &gain, "offset_limit", &offset, "ending", &ending[0], &ending[1],
			   &ending[2], &ending[3], &ending[4]))
		return bpv_fail(error, "%s", problem.text);
	if (mode->novel_from < 0 || mode->novel_from >= points)
		return bpv_fail(error, "a mode's first point is not valid");
	mode->warm = warm;
	mode->shape.count = points;
	mode->shape.unordered = unordered;
	mode->shape.mean = g_new(float, points);
	mode->shape.noise = g_new(float, points);
	limits->level = (struct bpv_level_limits){ g_new(float, cells), gain, offset };
	limits->ending =
		(struct bpv_ending){ ending[0], ending[1], ending[2], ending[3], ending[4] };

	if (!read_positive(noise, mode->shape.noise, points) ||
	    !read_positive(levels, limits->level.cells, cells) || !plausible(gain) ||
	    !plausible(offset) || !plausible(ending[2]) || !plausible(ending[4]) ||
	    !load_tallies(limits->tallies, tallies))
		return bpv_fail(error, "a mode's limits on levels are not valid");
	if (!load_anchors(&mode->shape, anchors))
		return bpv_fail(error, "a mode's anchors are not valid");
	limits->insertions = g_new(float, mode->shape.anchor_count);
	if (!load_spans(&limits->timing, mode->shape.anchor_count, spans) ||
	    !read_positive(insertions, limits->insertions, mode->shape.anchor_count))
		return bpv_fail(error, "a mode's limits on timing are not valid");
	return true;
}

bool bpv_staged_load(struct bpv_model *model, const json_t *json, GError **error)
{
	struct bpv_staged *staged = g_new0(struct bpv_staged, 1);
	json_error_t problem;
	bool cold = false;
	json_t *modes;

	model->state = staged;
	staged->grid.resolution_s = model->resolution_s;
	staged->grid.points = model->points;
	if (json_unpack_ex((json_t *)json, &problem, JSON_STRICT, "{sF so}", "level",
			   &staged->grid.level, "modes", &modes))
		return bpv_fail(error, "%s", problem.text);
	if (!isnormal((float)staged->grid.level) || staged->grid.level < 0 ||
	    model->points < BPV_STAGED_MIN_POINTS || json_array_size(modes) != model->mode_count)
		return bpv_fail(error, "its level, points or modes are not valid");
	for (size_t m = 0; m < model->mode_count; m++) {
		struct bpv_staged_mode *mode = &staged->modes[m];

		mode->shape.resolution_s = model->resolution_s;
		if (!load_mode(mode, model->points, json_array_get(modes, m), error))
			return false;
		for (size_t i = 0; i < model->points; i++) {
			if (!plausible(1 + fabsf(model->modes[m].mean[i]) / staged->grid.level))
				return bpv_fail(error, "a mode's mean is far from its usual level");
		}
		bpv_staged_adopt_mean(&mode->shape, &model->modes[m], staged->grid.level);
		cold |= !mode->warm;
	}
	return cold || bpv_fail(error, "it has no mode of cold boots");
}
