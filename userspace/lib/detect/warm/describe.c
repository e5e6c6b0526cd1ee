// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/describe.h"

#include <math.h>

#include "detect/warm/parts.h"

/* Whether @step is clear of the noise, and could not be taken for another within @error_s. */
static bool stands_alone(const struct bpv_steps *steps, const struct bpv_step *step, double error_s)
{
	double apart_s = error_s + steps->bin_s / 2;

	return fabs(step->height) > bpv_warm.clear_step * steps->opening->least_step &&
	       !bpv_steps_find(steps, step->height, step->at_s - apart_s, error_s) &&
	       !bpv_steps_find(steps, step->height, step->at_s + apart_s, error_s);
}

/* Looks for the first boot's @step in every boot. Says whether it is shared. */
static bool share_step(const struct bpv_boots *boots, const struct bpv_step *step, double error_s,
		       const struct bpv_per_boot *lags, struct bpv_per_boot *times,
		       struct bpv_per_boot *heights)
{
	struct bpv_per_boot errors;
	size_t shared = 0;

	for (size_t boot = 0; boot < boots->count; boot++) {
		double due_s = step->at_s + lags->of[boot];
		const struct bpv_step *found =
			bpv_steps_find(&boots->steps[boot], step->height, due_s, error_s);

		times->of[boot] = found ? (float)found->at_s : NAN;
		heights->of[boot] = found ? (float)found->height : NAN;
		if (times->of[boot] <= times[-1].of[boot])
			times->of[boot] = NAN;
		errors.of[boot] = times->of[boot] - (float)due_s;
		shared += !isnan(times->of[boot]);
	}
	return (double)shared >= bpv_warm.shared_by * (double)boots->count &&
	       (bpv_deviation(errors.of, boots->count) < bpv_warm.most_scatter * error_s ||
		stands_alone(&boots->steps[0], step, error_s));
}

/*
 * How often the device does the like anyway, in a loop, with a lamp or at a timer's ticks: the
 * share of its steps of this size that come as long after another. One such is chance.
 */
static double commonness(const struct bpv_steps *steps, const struct bpv_stage *stage)
{
	double as_high = 0, alike = 0;

	for (size_t i = 1; i < steps->count; i++) {
		const struct bpv_step *step = bpv_step(steps, i);
		double ratio = fabs(step->height / stage->height);

		if (step->at_s < bpv_warm.own_share * steps->opening->length_s ||
		    ratio < 1 / bpv_warm.alike_factor || ratio > bpv_warm.alike_factor)
			continue;
		as_high++;
		alike += fabs(step->at_s - step[-1].at_s - stage->seconds) <
			 bpv_warm.alike_spreads * stage->seconds_spread;
	}
	return alike > 1 ? (alike - 1) / as_high : 0;
}

static struct bpv_per_boot difference(const struct bpv_boots *boots,
				      const struct bpv_per_boot *from,
				      const struct bpv_per_boot *to)
{
	struct bpv_per_boot result = {};

	for (size_t boot = 0; boot < boots->count; boot++)
		result.of[boot] = to->of[boot] - from->of[boot];
	return result;
}

/* Appends the stage between two @times, which ends in a step of @heights unless that is NULL. */
static bool add_stage(struct bpv_boots *boots, const struct bpv_per_boot times[2],
		      const struct bpv_per_boot *heights, struct bpv_opening *opening)
{
	struct bpv_stage *stage = &opening->stages[opening->count];
	struct bpv_per_boot seconds = difference(boots, &times[0], &times[1]);

	*stage = (struct bpv_stage){ .seconds = bpv_mean(seconds.of, boots->count) };
	stage->seconds_spread = hypot(bpv_column_spread(boots, &seconds),
				      hypot(bpv_warm.clock_spread * stage->seconds,
					    bpv_warm.timing_floor_bins * opening->period_s));
	if (heights) {
		stage->height = bpv_mean(heights->of, boots->count);
		stage->height_spread = hypot(bpv_column_spread(boots, heights),
					     bpv_warm.gain_spread * stage->height);
		stage->commonness = commonness(&boots->steps[0], stage);
	}
	if (!(stage->seconds_spread > 0) || !bpv_add_parts(boots, times, opening))
		return false;
	opening->count++;
	return true;
}

static double spread_between(const struct bpv_boots *boots, const struct bpv_per_boot *from,
			     const struct bpv_per_boot *to)
{
	struct bpv_per_boot seconds = difference(boots, from, to);

	return bpv_column_spread(boots, &seconds);
}

/* A step on a ramp, or a faint one, is hard to place. It must not spoil its neighbours' timing. */
static bool is_blurred(const struct bpv_boots *boots, const struct bpv_per_boot *times,
		       double period_s)
{
	return fmin(spread_between(boots, &times[-1], times),
		    spread_between(boots, times, &times[1])) >
	       bpv_warm.blurred_factor *
		       hypot(spread_between(boots, &times[-1], &times[1]), period_s / 2);
}

/* Fills @times and @heights with the edge and the steps that the boots share. Returns how many. */
static size_t share_steps(const struct bpv_boots *boots, const struct bpv_opening *opening,
			  struct bpv_per_boot *times, struct bpv_per_boot *heights)
{
	const struct bpv_steps *first = &boots->steps[0];
	struct bpv_per_boot lags = {};
	size_t count = 1;

	times[0] = (struct bpv_per_boot){};
	for (size_t i = 0; i < first->count && count < BPV_MAX_STAGES; i++) {
		const struct bpv_step *step = bpv_step(first, i);
		double since_s = step->at_s - times[count - 1].of[0];
		double error_s =
			bpv_warm.timing_share * since_s + opening->step_width_s + opening->period_s;

		if (step->at_s > boots->span_s)
			break;
		/* Supplies and crystals do not always take as long to start. */
		if (count == 1)
			error_s += bpv_warm.cold_share * opening->length_s;
		if (!share_step(boots, step, error_s, &lags, &times[count], &heights[count]))
			continue;
		for (size_t boot = 0; boot < boots->count; boot++) {
			if (!isnan(times[count].of[boot]))
				lags.of[boot] = times[count].of[boot] - (float)step->at_s;
		}
		if (count > 1 && is_blurred(boots, &times[count - 1], opening->period_s)) {
			times[count - 1] = times[count];
			heights[count - 1] = heights[count];
		} else {
			count++;
		}
	}
	return count;
}

void bpv_describe_stages(struct bpv_boots *boots, struct bpv_opening *opening)
{
	struct bpv_per_boot times[BPV_MAX_STAGES + 1], heights[BPV_MAX_STAGES];
	size_t count = share_steps(boots, opening, times, heights);
	double left_s = boots->span_s - bpv_quantile(times[count - 1].of, boots->count, 1);

	/* What follows the last step has no end of its own. */
	for (size_t boot = 0; boot < boots->count; boot++)
		times[count].of[boot] = times[count - 1].of[boot] + (float)left_s;
	opening->count = opening->part_count = 0;
	for (size_t i = 1; i < count + (left_s > opening->step_width_s); i++) {
		if (!add_stage(boots, &times[i - 1], i < count ? &heights[i] : NULL, opening))
			break;
	}
	bpv_spread_parts(boots, opening);
	bpv_opening_weigh(opening);
}
