// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finds the steps that good boots share, and how exactly the stages between them repeat. */
#include <math.h>

#include "core/stats.h"
#include "warm/matcher.h"
#include "warm/steps.h"

#define LEAST_BOOTS 3
/* More boots would add little but time. */
#define MOST_BOOTS 16
#define BINS_PER_BOOT 3000
#define SHORTEST_PERIOD_S 0.001

/* Shares of a boot: where to look, what only a cold one has, and what a boot ROM may take. */
#define OPENING_SHARE 0.4
#define COLD_SHARE 0.005
#define ROM_SHARE (1.0 / 6)

#define WIDEST_STEP_BINS 16
/* A wider step's place depends more on what follows it, so it must be clearly better. */
#define WIDER_STEP_GAIN 1.15
/* Evidence counts 1/e as much in that choice for each such share of the boot that it is late. */
#define EARLY_SHARE 0.07
#define LEAST_STEP 0.02
#define STEP_DEVIATIONS 3
#define MEDIAN_TO_DEVIATION 1.48

/* A step is shared if this many of the boots have it, about as high and about as late. */
#define SHARED_BY 0.8
#define HEIGHT_FACTOR 2.0
#define TIMING_SHARE 0.1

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

/* What a good boot's own errors cost it in each stage, and the margin for an unlucky one. */
#define USUAL_MISFIT 1.0
#define SPARE_EVIDENCE 3.0

struct learner {
	size_t count;
	const struct bpv_boot *boots[MOST_BOOTS];
	size_t bins;
	/* From each boot's edge. The first boot is whole, to show what else the device does. */
	float *levels[MOST_BOOTS];
	size_t lengths[MOST_BOOTS];
	struct bpv_steps steps[MOST_BOOTS];
};

/* One quantity in each boot, or NaN where a boot lacks it. */
struct column {
	float of[MOST_BOOTS];
};

static bool is_kept_cold_boot(const struct bpv_example *example, const struct bpv_outcome *outcome)
{
	return outcome->mode != BPV_LEFT_OUT && !example->anomalous &&
	       example->boot->trigger == BPV_TRIGGER_EDGE;
}

/* Modes share the boot ROM, so the commonest stands for all. Takes the newest of its boots. */
static void choose_boots(struct learner *learner, const struct bpv_example *examples, size_t count,
			 const struct bpv_outcome *outcomes, double span_s)
{
	size_t sizes[BPV_MAX_MODES] = {};
	int commonest = 0;

	for (size_t i = 0; i < count; i++) {
		if (is_kept_cold_boot(&examples[i], &outcomes[i]) &&
		    ++sizes[outcomes[i].mode] > sizes[commonest])
			commonest = outcomes[i].mode;
	}
	for (size_t i = count; i-- && learner->count < MOST_BOOTS;) {
		if (is_kept_cold_boot(&examples[i], &outcomes[i]) &&
		    outcomes[i].mode == commonest && bpv_boot_length_s(examples[i].boot) > span_s)
			learner->boots[learner->count++] = examples[i].boot;
	}
}

static void bin_boots(struct learner *learner, double period_s)
{
	for (size_t i = 0; i < learner->count; i++) {
		const struct bpv_boot *boot = learner->boots[i];
		double per_bin = period_s * boot->rate_hz;
		size_t whole = (size_t)(bpv_boot_length_s(boot) / period_s) - 1;

		learner->lengths[i] = i ? learner->bins : MIN(whole, BPV_MAX_OPENING_BINS);
		learner->levels[i] = g_new(float, learner->lengths[i]);
		for (size_t bin = 0; bin < learner->lengths[i]; bin++) {
			size_t from = (size_t)((double)bin * per_bin + 0.01);
			size_t to = (size_t)((double)(bin + 1) * per_bin + 0.01);

			learner->levels[i][bin] = (float)bpv_mean(&boot->samples[boot->edge + from],
								  MAX(to - from, 1));
		}
	}
}

/* The deviation of the difference between two neighbouring means of @width bins. */
static double contrast_noise(const struct learner *learner, size_t width)
{
	size_t count = learner->bins - 2 * width;
	g_autofree float *contrasts = g_new(float, count);

	for (size_t i = 0; i < count; i++) {
		float contrast = 0;

		for (size_t j = i; j < i + width; j++)
			contrast += learner->levels[0][j + width] - learner->levels[0][j];
		contrasts[i] = fabsf(contrast);
	}
	return MEDIAN_TO_DEVIATION * bpv_quantile_in_place(contrasts, count, 0.5) / (double)width;
}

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

/* Fills @times with the edge and the first boot's steps that the others share. Returns how many. */
static size_t share_steps(const struct learner *learner, const struct bpv_opening *opening,
			  struct column *times)
{
	const struct bpv_steps *first = &learner->steps[0];
	double lag_s[MOST_BOOTS] = {};
	size_t count = 1;

	times[0] = (struct column){};
	for (size_t i = 0; i < first->count && count <= BPV_MAX_STAGES; i++) {
		const struct bpv_step *step = bpv_step(first, i);
		double since_s = step->at_s - times[count - 1].of[0];
		double error_s = TIMING_SHARE * since_s + opening->step_width_s + opening->period_s;
		size_t shared = 0;

		if (step->at_s > OPENING_SHARE * opening->length_s)
			break;
		/* Supplies and crystals do not always take as long to start. */
		if (count == 1)
			error_s += COLD_SHARE * opening->length_s;
		for (size_t boot = 0; boot < learner->count; boot++) {
			const struct bpv_step *found =
				find_step(&learner->steps[boot], step->height,
					  step->at_s + lag_s[boot], error_s);
			float at_s = found ? (float)found->at_s : NAN;

			times[count].of[boot] = at_s <= times[count - 1].of[boot] ? NAN : at_s;
			shared += !isnan(times[count].of[boot]);
		}
		if ((double)shared < SHARED_BY * (double)learner->count)
			continue;
		for (size_t boot = 0; boot < learner->count; boot++) {
			if (!isnan(times[count].of[boot]))
				lag_s[boot] = times[count].of[boot] - step->at_s;
		}
		count++;
	}
	return count;
}

/* A deviation from a few boots is often too small. */
static double spread_of(const struct learner *learner, const struct column *column)
{
	double deviation = bpv_deviation(column->of, learner->count);

	return deviation * (1 + 2.0 / (double)learner->count);
}

static double level_floor(const struct bpv_opening *opening, double seconds)
{
	return LEVEL_FLOOR + ONE_BIN_FLOOR * sqrt(opening->period_s / seconds);
}

/* Describes all of the stage between two steps but its level's spread, for which it fills @levels. */
static void describe_stage(const struct learner *learner, const struct bpv_opening *opening,
			   const struct column *times, struct bpv_stage *stage,
			   struct column *levels)
{
	struct column seconds, shapes[BPV_STAGE_PARTS];
	double variance = 0, tallest = 0;

	for (size_t boot = 0; boot < learner->count; boot++) {
		double parts[BPV_STAGE_PARTS] = {};

		seconds.of[boot] = times[1].of[boot] - times[0].of[boot];
		levels->of[boot] = NAN;
		if (!isnan(seconds.of[boot]))
			levels->of[boot] = (float)bpv_steps_measure(
				&learner->steps[boot], times[0].of[boot], times[1].of[boot], parts);
		for (int i = 0; i < BPV_STAGE_PARTS; i++)
			shapes[i].of[boot] = (float)parts[i] - levels->of[boot];
	}
	stage->seconds = bpv_mean(seconds.of, learner->count);
	stage->seconds_spread =
		hypot(spread_of(learner, &seconds),
		      hypot(CLOCK_SPREAD * stage->seconds, TIMING_FLOOR_BINS * opening->period_s));
	stage->level = bpv_mean(levels->of, learner->count);
	for (int i = 0; i < BPV_STAGE_PARTS; i++) {
		stage->shape[i] = bpv_mean(shapes[i].of, learner->count);
		variance += pow(spread_of(learner, &shapes[i]), 2) / BPV_STAGE_PARTS;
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

static void describe_stages(const struct learner *learner, struct bpv_opening *opening)
{
	struct column times[BPV_MAX_STAGES + 1], later = {};

	opening->count = share_steps(learner, opening, times) - 1;
	for (size_t i = opening->count; i--;) {
		struct bpv_stage *stage = &opening->stages[i];
		const struct bpv_stage *next = &opening->stages[MIN(i + 1, opening->count - 1)];
		struct column levels, heights;

		describe_stage(learner, opening, &times[i], stage, &levels);
		for (size_t boot = 0; boot < learner->count; boot++)
			heights.of[boot] = later.of[boot] - levels.of[boot];
		stage->level_spread =
			hypot(GAIN_SPREAD * (next->level - stage->level),
			      level_floor(opening, fmin(stage->seconds, next->seconds)));
		if (next != stage)
			stage->level_spread =
				hypot(stage->level_spread, spread_of(learner, &heights));
		stage->turns = count_turns(&learner->steps[0], &times[i], stage);
		later = levels;
	}
	bpv_opening_weigh(opening);
}

/* What a usual warm boot gains from a stage. */
static double usual_evidence(const struct bpv_opening *opening, size_t index)
{
	const struct bpv_stage *stage = &opening->stages[index];
	double cold_s = COLD_SHARE * opening->length_s;
	double evidence =
		(stage->seconds_evidence + stage->tilt_evidence - USUAL_MISFIT) / stage->turns;

	if (stage->start_s < cold_s)
		return 0;
	if (stage[-1].start_s >= cold_s)
		evidence += stage[-1].most_level_evidence;
	return evidence;
}

static double early_evidence(const struct bpv_opening *opening)
{
	double evidence = 0;

	for (size_t i = 0; i < opening->count; i++) {
		const struct bpv_stage *stage = &opening->stages[i];

		evidence += usual_evidence(opening, i) * exp(-(stage->start_s + stage->seconds) /
							     (EARLY_SHARE * opening->length_s));
	}
	return evidence;
}

/* When a usual warm boot has shown enough. */
static double recognised_s(const struct bpv_opening *opening)
{
	double evidence = 0;

	for (size_t i = 0; i < opening->count; i++) {
		const struct bpv_stage *stage = &opening->stages[i];

		evidence += usual_evidence(opening, i);
		if (evidence >= opening->needed_evidence + SPARE_EVIDENCE)
			return stage->start_s + stage->seconds;
	}
	return INFINITY;
}

static void learn_at_width(struct learner *learner, struct bpv_opening *opening, size_t width)
{
	double noise = contrast_noise(learner, width) / fabs(opening->usual_draw);

	opening->step_width_s = (double)width * opening->period_s;
	opening->least_step = fmax(LEAST_STEP, STEP_DEVIATIONS * noise);
	for (size_t boot = 0; boot < learner->count; boot++) {
		const float *levels = learner->levels[boot];
		size_t length = learner->lengths[boot];
		struct bpv_steps *steps = &learner->steps[boot];

		bpv_steps_init(steps, opening, 1 / opening->period_s,
			       (double)length * opening->period_s);
		for (size_t taken = 0; taken < length;)
			taken += bpv_steps_feed(steps, &levels[taken], length - taken);
	}
	describe_stages(learner, opening);
	for (size_t boot = 0; boot < learner->count; boot++)
		bpv_steps_clear(&learner->steps[boot]);
}

/* Narrow steps show short stages, and wide ones stand out from noise. */
static void learn_stages(struct learner *learner, struct bpv_opening *opening)
{
	struct bpv_opening tried = *opening;

	for (size_t width = 1; width <= WIDEST_STEP_BINS && 4 * width < learner->bins; width *= 2) {
		learn_at_width(learner, &tried, width);
		if (early_evidence(&tried) > WIDER_STEP_GAIN * early_evidence(opening))
			*opening = tried;
	}
}

/* How long after its edge @boot last seems to start again, or 0. */
static double last_repeat_s(const struct bpv_opening *opening, const struct bpv_boot *boot)
{
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(opening, boot->rate_hz);
	struct bpv_match match;
	double last_s = 0;

	for (size_t i = boot->edge; matcher && i < boot->count;) {
		i += bpv_matcher_feed(matcher, &boot->samples[i], boot->count - i, &match);
		if (match.found)
			last_s = match.edge_s;
	}
	return last_s;
}

/* Returns why the opening cannot be used, or NULL. */
static const char *learn(struct learner *learner, struct bpv_opening *opening)
{
	double repeat_s = 0;

	if (learner->count < LEAST_BOOTS)
		return "there are too few cold boots of one mode";
	if (!learner->bins)
		return "the boot is too short for the sample rate";
	bin_boots(learner, opening->period_s);
	opening->usual_draw = bpv_median(learner->levels[0], learner->bins) - opening->off_level;
	opening->rearm = (opening->rearm - opening->off_level) / opening->usual_draw;
	if (isfinite(opening->rearm))
		learn_stages(learner, opening);
	if (isinf(recognised_s(opening)))
		return "the opening is not distinct enough";

	/* Some devices reset themselves in every boot. */
	opening->quiet_s = recognised_s(opening);
	for (size_t boot = 0; boot < learner->count; boot++)
		repeat_s = fmax(repeat_s, last_repeat_s(opening, learner->boots[boot]));
	if (repeat_s > opening->length_s)
		return "the running device repeats the boot's opening";
	if (repeat_s > opening->quiet_s)
		opening->quiet_s = opening->length_s;
	return NULL;
}

struct bpv_opening *bpv_opening_learn(const struct bpv_model *model,
				      const struct bpv_example *examples, size_t count,
				      struct bpv_training *training)
{
	g_autofree struct bpv_opening *opening = g_new0(struct bpv_opening, 1);
	double length_s = bpv_model_length_s(model);
	double period_s = fmax(length_s / BINS_PER_BOOT, SHORTEST_PERIOD_S);
	struct learner learner = {};
	const char *why;

	opening->off_level = model->off_level;
	opening->rearm = model->extraction.rearm;
	opening->length_s = length_s;
	opening->period_s = fmax(1, round(period_s * model->rate_hz)) / model->rate_hz;
	learner.bins = (size_t)(OPENING_SHARE * length_s / opening->period_s);
	choose_boots(&learner, examples, count, training->outcomes,
		     (double)(learner.bins + 2) * opening->period_s);
	why = learn(&learner, opening);
	for (size_t boot = 0; boot < learner.count; boot++)
		g_free(learner.levels[boot]);
	if (why) {
		bpv_training_note(training, "Warm reboots will not be found: %s.", why);
		return NULL;
	}
	if (recognised_s(opening) <= ROM_SHARE * length_s)
		bpv_training_note(
			training,
			"The opening is distinct: warm reboots will be found by the boot's first %.3g s.",
			recognised_s(opening));
	else
		bpv_training_note(
			training,
			"The opening is not distinct: warm reboots will be found only if their firmware keeps the boot's first %.3g s.",
			recognised_s(opening));
	return g_steal_pointer(&opening);
}
