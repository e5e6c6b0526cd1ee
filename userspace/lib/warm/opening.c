// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What an opening's stages are worth as evidence, and its stored form.
 *
 * Evidence is the logarithm of a likelihood ratio: a boot against a running device that steps
 * at random, on the boot's own time scales. Such a device reaches evidence E at no more than one
 * step in e^E, which gives the evidence that an alert needs.
 */
#include <math.h>

#include "core/error.h"
#include "warm/stages.h"

#define YEAR_S (365.25 * 86400)
#define YEARLY_FALSE_ALERTS 0.5
#define SQRT_2_PI 2.5066282746310002
/* A running device's stages: lengths spread evenly over this many e-folds, */
#define LENGTH_E_FOLDS 5.0
/* and heights spread evenly over this range, with small ones, such as a lamp's, more common. */
#define HEIGHT_RANGE 1.5
#define SMALL_HEIGHT 0.05
/* Bursts return to the level they left, so that a return is no surprise. */
#define RETURN_EVIDENCE 0.7
#define RETURN_SPREADS 3
#define TILT_SPREADS 4
/* A match may be this much longer than the stages' mean lengths, and ends a few widths late. */
#define MOST_STRETCH 1.25
#define LATE_WIDTHS 4
#define MOST_WIDTH_PERIODS 16

static double height_evidence(double height, double spread)
{
	double density = (1 + SMALL_HEIGHT / (fabs(height) + spread)) / HEIGHT_RANGE;

	return fmax(0, -log(density * spread * SQRT_2_PI));
}

/* Whether @level is that of the stage @index or the one before. */
static bool is_return(const struct bpv_opening *opening, size_t index, double level)
{
	for (size_t i = index ? index - 1 : 0; i <= index; i++) {
		double spread =
			fmin(opening->stages[i].level_spread, opening->stages[index].level_spread);

		if (fabs(level - opening->stages[i].level) < RETURN_SPREADS * spread)
			return true;
	}
	return false;
}

static void weigh_stage(struct bpv_opening *opening, size_t index)
{
	struct bpv_stage *stage = &opening->stages[index];
	const struct bpv_stage *next = &opening->stages[MIN(index + 1, opening->count - 1)];
	double tilt = bpv_tilt(stage->shape);

	stage->seconds_evidence =
		fmax(0, log(stage->seconds * LENGTH_E_FOLDS / (stage->seconds_spread * SQRT_2_PI)));
	stage->level_evidence = height_evidence(next->level - stage->level, stage->level_spread);
	stage->most_level_evidence =
		is_return(opening, index, next->level) ? RETURN_EVIDENCE : stage->level_evidence;
	stage->most_level_evidence /= fmin(stage->turns, next->turns);
	stage->tilt_evidence = fabs(tilt) > TILT_SPREADS * stage->shape_spread ?
				       height_evidence(tilt, G_SQRT2 * stage->shape_spread) :
				       0;
}

void bpv_opening_weigh(struct bpv_opening *opening)
{
	opening->span_s = 0;
	for (size_t i = 0; i < opening->count; i++) {
		opening->stages[i].start_s = opening->span_s;
		opening->span_s += opening->stages[i].seconds;
		weigh_stage(opening, i);
	}
	/* The running device steps as often as the opening does. */
	opening->needed_evidence =
		log(YEAR_S * (double)opening->count / opening->span_s / YEARLY_FALSE_ALERTS);
}

void bpv_opening_free(struct bpv_opening *opening)
{
	g_free(opening);
}

double bpv_opening_period_s(const struct bpv_opening *opening)
{
	return opening->period_s;
}

double bpv_opening_delay_s(const struct bpv_opening *opening)
{
	return MOST_STRETCH * opening->span_s + LATE_WIDTHS * opening->step_width_s;
}

static json_t *stage_to_json(const struct bpv_stage *stage)
{
	return json_pack("{sf sf sf sf sf sf s[ffff]}", "seconds", stage->seconds, "seconds_spread",
			 stage->seconds_spread, "turns", stage->turns, "level", stage->level,
			 "level_spread", stage->level_spread, "shape_spread", stage->shape_spread,
			 "shape", stage->shape[0], stage->shape[1], stage->shape[2],
			 stage->shape[3]);
}

json_t *bpv_opening_to_json(const struct bpv_opening *opening)
{
	json_t *stages;

	if (!opening)
		return json_null();
	stages = json_array();
	for (size_t i = 0; i < opening->count; i++)
		json_array_append_new(stages, stage_to_json(&opening->stages[i]));
	return json_pack("{sf sf sf sf sf sf sf sf so}", "off_level", opening->off_level,
			 "usual_draw", opening->usual_draw, "rearm", opening->rearm, "length_s",
			 opening->length_s, "period_s", opening->period_s, "step_width_s",
			 opening->step_width_s, "least_step", opening->least_step, "quiet_s",
			 opening->quiet_s, "stages", stages);
}

static bool read_stage(json_t *json, struct bpv_stage *stage)
{
	return !json_unpack(json, "{sF sF sF sF sF sF s[FFFF!]}", "seconds", &stage->seconds,
			    "seconds_spread", &stage->seconds_spread, "turns", &stage->turns,
			    "level", &stage->level, "level_spread", &stage->level_spread,
			    "shape_spread", &stage->shape_spread, "shape", &stage->shape[0],
			    &stage->shape[1], &stage->shape[2], &stage->shape[3]) &&
	       stage->seconds > 0 && stage->seconds_spread > 0 && stage->level_spread > 0 &&
	       stage->shape_spread > 0 && stage->turns >= 1;
}

static bool read_opening(json_t *json, struct bpv_opening *opening)
{
	json_t *stages;

	if (json_unpack(json, "{sF sF sF sF sF sF sF sF so}", "off_level", &opening->off_level,
			"usual_draw", &opening->usual_draw, "rearm", &opening->rearm, "length_s",
			&opening->length_s, "period_s", &opening->period_s, "step_width_s",
			&opening->step_width_s, "least_step", &opening->least_step, "quiet_s",
			&opening->quiet_s, "stages", &stages))
		return false;
	opening->count = json_array_size(stages);
	if (!opening->count || opening->count > BPV_MAX_STAGES)
		return false;
	for (size_t i = 0; i < opening->count; i++) {
		if (!read_stage(json_array_get(stages, i), &opening->stages[i]))
			return false;
	}
	bpv_opening_weigh(opening);
	return opening->usual_draw && opening->least_step > 0 &&
	       opening->period_s >= BPV_LEAST_PERIOD_S && opening->period_s < opening->span_s &&
	       opening->span_s < opening->length_s && opening->length_s < YEAR_S &&
	       opening->span_s <= BPV_MAX_OPENING_BINS * opening->period_s &&
	       opening->step_width_s > 0 &&
	       opening->step_width_s <= MOST_WIDTH_PERIODS * opening->period_s &&
	       opening->quiet_s > 0 && opening->quiet_s <= opening->length_s;
}

bool bpv_opening_from_json(const json_t *json, struct bpv_opening **opening, GError **error)
{
	struct bpv_opening loaded = {};

	*opening = NULL;
	if (json_is_null(json))
		return true;
	if (!read_opening((json_t *)json, &loaded))
		return bpv_fail(error, "its opening is not valid");
	*opening = g_memdup2(&loaded, sizeof(loaded));
	return true;
}
