// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An opening's stored form. */
#include "core/error.h"
#include "detect/warm/stages.h"

/* A match may be this much longer than the stages' mean lengths, and ends a few widths late. */
#define MOST_STRETCH 1.25
#define LATE_WIDTHS 4
#define MOST_WIDTH_PERIODS 16

void bpv_opening_free(struct bpv_opening *opening)
{
	if (opening)
		g_free(opening->other);
	g_free(opening);
}

double bpv_opening_period_s(const struct bpv_opening *opening)
{
	return opening->period_s;
}

static double own_delay_s(const struct bpv_opening *opening)
{
	if (!opening->count)
		return 2 * (opening->plateau.seconds + LATE_WIDTHS * opening->period_s);
	return MOST_STRETCH * opening->span_s + LATE_WIDTHS * opening->step_width_s;
}

double bpv_opening_delay_s(const struct bpv_opening *opening)
{
	return MAX(own_delay_s(opening), opening->other ? own_delay_s(opening->other) : 0);
}

static json_t *stage_to_json(const struct bpv_opening *opening, const struct bpv_stage *stage)
{
	json_t *parts = json_array();

	for (size_t i = stage->first_part; i < stage->end_part; i++) {
		const struct bpv_part *part = &opening->parts[i];

		json_array_append_new(parts, json_pack("[ffff]", part->from, part->to, part->level,
						       part->spread));
	}
	return json_pack("{sf sf sf sf sf so}", "seconds", stage->seconds, "seconds_spread",
			 stage->seconds_spread, "height", stage->height, "height_spread",
			 stage->height_spread, "commonness", stage->commonness, "parts", parts);
}

static json_t *own_json(const struct bpv_opening *opening)
{
	json_t *stages;

	if (!opening->count)
		return json_pack("{sf sf sf sf sf s{sf sf}}", "off_level", opening->off_level,
				 "usual_draw", opening->usual_draw, "rearm", opening->rearm,
				 "length_s", opening->length_s, "period_s", opening->period_s,
				 "plateau", "seconds", opening->plateau.seconds, "level",
				 opening->plateau.level);
	stages = json_array();
	for (size_t i = 0; i < opening->count; i++)
		json_array_append_new(stages, stage_to_json(opening, &opening->stages[i]));
	return json_pack("{sf sf sf sf sf sf sf sf sf sb so}", "off_level", opening->off_level,
			 "usual_draw", opening->usual_draw, "rearm", opening->rearm, "length_s",
			 opening->length_s, "period_s", opening->period_s, "step_width_s",
			 opening->step_width_s, "least_step", opening->least_step, "quiet_s",
			 opening->quiet_s, "likeness", opening->likeness, "impulses",
			 opening->impulses, "stages", stages);
}

json_t *bpv_opening_to_json(const struct bpv_opening *opening)
{
	json_t *json = opening ? own_json(opening) : json_null();

	if (opening && opening->other)
		json_object_set_new(json, "other", own_json(opening->other));
	return json;
}

static bool read_part(json_t *json, struct bpv_part *part)
{
	return !json_unpack(json, "[FFFF!]", &part->from, &part->to, &part->level, &part->spread) &&
	       part->from >= 0 && part->from < part->to && part->to <= 1 && part->spread > 0;
}

static bool read_stage(json_t *json, struct bpv_opening *opening, struct bpv_stage *stage)
{
	json_t *parts;

	if (json_unpack(json, "{sF sF sF sF sF so}", "seconds", &stage->seconds, "seconds_spread",
			&stage->seconds_spread, "height", &stage->height, "height_spread",
			&stage->height_spread, "commonness", &stage->commonness, "parts", &parts))
		return false;
	stage->first_part = opening->part_count;
	for (size_t i = 0; i < json_array_size(parts); i++) {
		if (opening->part_count == BPV_MAX_PARTS ||
		    !read_part(json_array_get(parts, i), &opening->parts[opening->part_count++]))
			return false;
		opening->parts[opening->part_count - 1].stage = stage - opening->stages;
	}
	stage->end_part = opening->part_count;
	return stage->end_part > stage->first_part && stage->seconds > 0 &&
	       stage->seconds_spread > 0 && stage->height_spread >= 0 && stage->commonness >= 0 &&
	       stage->commonness <= 1;
}

static bool read_stages(json_t *json, struct bpv_opening *opening)
{
	json_t *stages;
	int impulses;

	if (json_unpack(json, "{sF sF sF sF sb so}", "step_width_s", &opening->step_width_s,
			"least_step", &opening->least_step, "quiet_s", &opening->quiet_s,
			"likeness", &opening->likeness, "impulses", &impulses, "stages", &stages))
		return false;
	opening->impulses = impulses;
	opening->count = json_array_size(stages);
	if (!opening->count || opening->count > BPV_MAX_STAGES)
		return false;
	for (size_t i = 0; i < opening->count; i++) {
		if (!read_stage(json_array_get(stages, i), opening, &opening->stages[i]))
			return false;
	}
	bpv_opening_weigh(opening);
	return opening->least_step > 0 && opening->step_width_s > 0 &&
	       opening->step_width_s <= MOST_WIDTH_PERIODS * opening->period_s &&
	       opening->likeness >= 0 && opening->quiet_s > 0 &&
	       opening->quiet_s <= opening->length_s;
}

static bool read_plateau(json_t *json, struct bpv_opening *opening)
{
	struct bpv_plateau *plateau = &opening->plateau;

	if (json_unpack(json, "{sF sF}", "seconds", &plateau->seconds, "level", &plateau->level))
		return false;
	opening->span_s = plateau->seconds;
	return plateau->level > 0;
}

static bool read_opening(json_t *json, struct bpv_opening *opening)
{
	json_t *plateau = NULL;

	return !json_unpack(json, "{sF sF sF sF sF s?o}", "off_level", &opening->off_level,
			    "usual_draw", &opening->usual_draw, "rearm", &opening->rearm,
			    "length_s", &opening->length_s, "period_s", &opening->period_s,
			    "plateau", &plateau) &&
	       (plateau ? read_plateau(plateau, opening) : read_stages(json, opening)) &&
	       opening->usual_draw && opening->period_s >= BPV_LEAST_PERIOD_S &&
	       opening->period_s < opening->span_s && opening->span_s < opening->length_s &&
	       opening->length_s < BPV_YEAR_S &&
	       opening->span_s <= BPV_MAX_OPENING_BINS * opening->period_s;
}

bool bpv_opening_from_json(const json_t *json, struct bpv_opening **opening, GError **error)
{
	g_autofree struct bpv_opening *loaded = g_new0(struct bpv_opening, 1);
	json_t *other_json = json_object_get(json, "other");
	g_autofree struct bpv_opening *other = other_json ? g_new0(struct bpv_opening, 1) : NULL;

	*opening = NULL;
	if (json_is_null(json))
		return true;
	if (!read_opening((json_t *)json, loaded) ||
	    (other && (!read_opening(other_json, other) || other->period_s != loaded->period_s ||
		       !other->count || !loaded->count)))
		return bpv_fail(error, "its opening is not valid");
	loaded->other = g_steal_pointer(&other);
	*opening = g_steal_pointer(&loaded);
	return true;
}
