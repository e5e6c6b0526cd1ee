// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An opening's stored form. Its "stages" are the segments. */
#include "core/error.h"
#include "detect/warm/segment.h"

/* A match may be this much longer than the segments' mean lengths, and ends a few widths late. */
#define MOST_STRETCH 1.25
#define LATE_WIDTHS 4
#define MOST_WIDTH_BINS 16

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

static json_t *segment_to_json(const struct bpv_opening *opening, const struct bpv_segment *segment)
{
	json_t *parts = json_array();

	for (size_t i = segment->first_part; i < segment->end_part; i++) {
		const struct bpv_part *part = &opening->parts[i];

		json_array_append_new(parts, json_pack("[ffff]", part->from, part->to, part->level,
						       part->spread));
	}
	return json_pack("{sf sf sf so}", "seconds", segment->seconds, "seconds_spread",
			 segment->spread, "height", segment->height, "parts", parts);
}

static json_t *own_json(const struct bpv_opening *opening)
{
	json_t *segments;

	if (!opening->count)
		return json_pack("{sf sf sf sf sf s{sf sf}}", "off_level", opening->off_level,
				 "usual_draw", opening->usual_draw, "rearm", opening->rearm,
				 "length_s", opening->length_s, "period_s", opening->period_s,
				 "plateau", "seconds", opening->plateau.seconds, "level",
				 opening->plateau.level);
	segments = json_array();
	for (size_t i = 0; i < opening->count; i++)
		json_array_append_new(segments, segment_to_json(opening, &opening->segments[i]));
	return json_pack("{sf sf sf sf sf sf sf sf sf so}", "off_level", opening->off_level,
			 "usual_draw", opening->usual_draw, "rearm", opening->rearm, "length_s",
			 opening->length_s, "period_s", opening->period_s, "step_width_s",
			 opening->step_width_s, "least_step", opening->least_step, "quiet_s",
			 opening->quiet_s, "likeness", opening->likeness, "stages", segments);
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

static bool read_segment(json_t *json, struct bpv_opening *opening, struct bpv_segment *segment)
{
	json_t *parts;

	if (json_unpack(json, "{sF sF sF so}", "seconds", &segment->seconds, "seconds_spread",
			&segment->spread, "height", &segment->height, "parts", &parts))
		return false;
	segment->first_part = opening->part_count;
	for (size_t i = 0; i < json_array_size(parts); i++) {
		if (opening->part_count == BPV_MAX_PARTS ||
		    !read_part(json_array_get(parts, i), &opening->parts[opening->part_count++]))
			return false;
	}
	segment->end_part = opening->part_count;
	return segment->end_part > segment->first_part && segment->seconds > 0 &&
	       segment->spread > 0;
}

static bool read_segments(json_t *json, struct bpv_opening *opening)
{
	json_t *segments;

	if (json_unpack(json, "{sF sF sF sF so}", "step_width_s", &opening->step_width_s,
			"least_step", &opening->least_step, "quiet_s", &opening->quiet_s,
			"likeness", &opening->likeness, "stages", &segments))
		return false;
	opening->count = json_array_size(segments);
	if (!opening->count || opening->count > BPV_MAX_SEGMENTS)
		return false;
	for (size_t i = 0; i < opening->count; i++) {
		if (!read_segment(json_array_get(segments, i), opening, &opening->segments[i]))
			return false;
	}
	bpv_opening_derive(opening);
	return opening->least_step > 0 && opening->step_width_s > 0 &&
	       opening->step_width_s <= MOST_WIDTH_BINS * opening->period_s &&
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
	       (plateau ? read_plateau(plateau, opening) : read_segments(json, opening)) &&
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
