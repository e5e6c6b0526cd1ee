// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "warm/describe.h"

#include <math.h>

#include "core/stats.h"

/* A step is shared if this many of the boots have it, about as high and about as late. */
#define SHARED_BY 0.8
#define HEIGHT_FACTOR 2.0
#define TIMING_SHARE 0.15
/* Steps that scatter over the whole search are chance ones, or different turns of a loop. */
#define MOST_SCATTER 0.3

/* A stage is a loop's or a lamp's if a boot shows its like this often. */
#define LEAST_TURNS 3
#define TURN_HEIGHT_SHARE 0.15
#define TURN_SPREADS 3

/* What training cannot show: a year's drift in the gain and the clock, and other interference. */
#define GAIN_SPREAD 0.03
#define CLOCK_SPREAD 0.002
#define TIMING_FLOOR_BINS 0.3
#define LEVEL_FLOOR 0.002
#define ONE_BIN_FLOOR 0.01

struct boots {
	const struct bpv_steps *steps;
	size_t count;
};

/* One quantity in each boot, or NaN where a boot lacks it. */
struct column {
	float of[BPV_OPENING_BOOTS];
};

/* The step nearest to @due_s of those about as high as @height, which may be NaN; or NULL. */
static const struct bpv_step *find_step(const struct bpv_steps *steps, double height, double due_s,
					double error_s)
{
	const struct bpv_step *found = NULL;
	size_t low = 0, high = steps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (bpv_step(steps, middle)->at_s < due_s - error_s)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < steps->count && bpv_step(steps, low)->at_s < due_s + error_s; low++) {
		const struct bpv_step *step = bpv_step(steps, low);

		if (step->height / height < 1 / HEIGHT_FACTOR ||
		    step->height / height > HEIGHT_FACTOR)
			continue;
		error_s = fabs(step->at_s - due_s);
		found = step;
	}
	return found;
}

/* Looks for the first boot's @step in every boot. Fills @times, and says whether it is shared. */
static bool share_step(const struct boots *boots, const struct bpv_step *step, double error_s,
		       const struct column *lags, struct column *times)
{
	struct column errors;
	size_t shared = 0;

	for (size_t boot = 0; boot < boots->count; boot++) {
		double due_s = step->at_s + lags->of[boot];
		const struct bpv_step *found =
			find_step(&boots->steps[boot], step->height, due_s, error_s);

		times->of[boot] = found ? (float)found->at_s : NAN;
		if (times->of[boot] <= times[-1].of[boot])
			times->of[boot] = NAN;
		errors.of[boot] = times->of[boot] - (float)due_s;
		shared += !isnan(times->of[boot]);
	}
	return (double)shared >= SHARED_BY * (double)boots->count &&
	       bpv_deviation(errors.of, boots->count) < MOST_SCATTER * error_s;
}

/* Fills @times with the edge and the steps that the boots share. Returns how many. */
static size_t share_steps(const struct boots *boots, const struct bpv_opening *opening,
			  struct column *times)
{
	struct column lags = {};
	size_t count = 1;

	times[0] = (struct column){};
	for (size_t i = 0; i < boots->steps[0].count && count <= BPV_MAX_STAGES; i++) {
		const struct bpv_step *step = bpv_step(&boots->steps[0], i);
		double since_s = step->at_s - times[count - 1].of[0];
		double error_s = TIMING_SHARE * since_s + opening->step_width_s + opening->period_s;

		/* Supplies and crystals do not always take as long to start. */
		if (count == 1)
			error_s += BPV_COLD_SHARE * opening->length_s;
		if (!share_step(boots, step, error_s, &lags, &times[count]))
			continue;
		for (size_t boot = 0; boot < boots->count; boot++) {
			if (!isnan(times[count].of[boot]))
				lags.of[boot] = times[count].of[boot] - (float)step->at_s;
		}
		count++;
	}
	return count;
}

/* A deviation from a few boots is often too small. */
static double spread_of(const struct boots *boots, const struct column *column)
{
	double deviation = bpv_deviation(column->of, boots->count);

	return deviation * (1 + 2.0 / (double)boots->count);
}

static double level_floor(const struct bpv_opening *opening, double seconds)
{
	return LEVEL_FLOOR + ONE_BIN_FLOOR * sqrt(opening->period_s / seconds);
}

/* Describes the stage between two steps. Its level's spread needs the next stage's @levels too. */
static void describe_stage(const struct boots *boots, const struct bpv_opening *opening,
			   const struct column *times, struct bpv_stage *stage,
			   struct column *levels)
{
	struct column seconds, shapes[BPV_STAGE_PARTS];
	double variance = 0, tallest = 0;

	for (size_t boot = 0; boot < boots->count; boot++) {
		double parts[BPV_STAGE_PARTS] = {};

		seconds.of[boot] = times[1].of[boot] - times[0].of[boot];
		levels->of[boot] = NAN;
		if (!isnan(seconds.of[boot]))
			levels->of[boot] = (float)bpv_steps_measure(
				&boots->steps[boot], times[0].of[boot], times[1].of[boot], parts);
		for (int i = 0; i < BPV_STAGE_PARTS; i++)
			shapes[i].of[boot] = (float)parts[i] - levels->of[boot];
	}
	stage->seconds = bpv_mean(seconds.of, boots->count);
	stage->seconds_spread =
		hypot(spread_of(boots, &seconds),
		      hypot(CLOCK_SPREAD * stage->seconds, TIMING_FLOOR_BINS * opening->period_s));
	stage->level = bpv_mean(levels->of, boots->count);
	for (int i = 0; i < BPV_STAGE_PARTS; i++) {
		stage->shape[i] = bpv_mean(shapes[i].of, boots->count);
		variance += pow(spread_of(boots, &shapes[i]), 2) / BPV_STAGE_PARTS;
		tallest = fmax(tallest, fabs(stage->shape[i]));
	}
	stage->shape_spread = hypot(sqrt(variance),
				    hypot(GAIN_SPREAD * tallest,
					  level_floor(opening, stage->seconds / BPV_STAGE_PARTS)));
}

/* Counts the steps as high as the one at @at_s that have another step @distance_s away. */
static double count_likes(const struct bpv_steps *steps, double at_s, double distance_s,
			  double error_s)
{
	const struct bpv_step *own = find_step(steps, NAN, at_s, steps->bin_s / 2);
	double count = 0;

	for (size_t i = 0; own && i < steps->count; i++) {
		const struct bpv_step *step = bpv_step(steps, i);

		count += fabs(step->height / own->height - 1) < TURN_HEIGHT_SHARE &&
			 find_step(steps, NAN, step->at_s + distance_s, error_s);
	}
	return count;
}

static double count_turns(const struct bpv_steps *steps, const struct column *times,
			  const struct bpv_stage *stage)
{
	double error_s = fmin(TURN_SPREADS * stage->seconds_spread, stage->seconds / 2);
	double turns = fmax(count_likes(steps, times[0].of[0], stage->seconds, error_s),
			    count_likes(steps, times[1].of[0], -stage->seconds, error_s));

	return turns < LEAST_TURNS ? 1 : turns;
}

/* Steps of a few bins vary in height, so that their loops show only in the mean of all boots. */
static double count_like_stages(const struct bpv_opening *opening, const struct bpv_stage *stage)
{
	double count = 0;

	for (size_t i = 0; i < opening->count; i++) {
		const struct bpv_stage *other = &opening->stages[i];
		double seconds_spread = fmin(other->seconds_spread, stage->seconds_spread);
		double level_spread = fmin(other->level_spread, stage->level_spread);

		count += fabs(other->seconds - stage->seconds) < TURN_SPREADS * seconds_spread &&
			 fabs(other->level - stage->level) < TURN_SPREADS * level_spread;
	}
	return count;
}

void bpv_describe_stages(const struct bpv_steps *steps, size_t count, struct bpv_opening *opening)
{
	const struct boots *boots = &(struct boots){ steps, count };
	struct column times[BPV_MAX_STAGES + 1], later = {};

	opening->count = share_steps(boots, opening, times) - 1;
	for (size_t i = opening->count; i--;) {
		struct bpv_stage *stage = &opening->stages[i];
		const struct bpv_stage *next = &opening->stages[MIN(i + 1, opening->count - 1)];
		struct column levels, heights;

		describe_stage(boots, opening, &times[i], stage, &levels);
		for (size_t boot = 0; boot < boots->count; boot++)
			heights.of[boot] = later.of[boot] - levels.of[boot];
		stage->level_spread =
			hypot(GAIN_SPREAD * (next->level - stage->level),
			      level_floor(opening, fmin(stage->seconds, next->seconds)));
		if (next != stage)
			stage->level_spread =
				hypot(stage->level_spread, spread_of(boots, &heights));
		stage->turns = count_turns(&boots->steps[0], &times[i], stage);
		later = levels;
	}
	for (size_t i = 0; i < opening->count; i++) {
		struct bpv_stage *stage = &opening->stages[i];

		stage->turns = fmax(stage->turns, count_like_stages(opening, stage));
	}
	bpv_opening_weigh(opening);
}
