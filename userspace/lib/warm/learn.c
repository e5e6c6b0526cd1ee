// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Chooses the boots and the settings for an opening, and says whether it is distinct. */
#include <math.h>

#include "core/stats.h"
#include "warm/describe.h"
#include "warm/matcher.h"

#define LEAST_BOOTS 3
#define BINS_PER_BOOT 3000
#define SHORTEST_PERIOD_S 0.001

/* Shares of a boot: where to look, and what a boot ROM may take. */
#define OPENING_SHARE 0.4
#define ROM_SHARE (1.0 / 6)

#define WIDEST_STEP_BINS 16
/* A wider step's place depends more on what follows it, so it must be clearly better. */
#define WIDER_STEP_GAIN 1.15
/* Evidence counts 1/e as much in that choice for each such share of the boot that it is late. */
#define EARLY_SHARE 0.07
#define LEAST_STEP 0.02
#define STEP_DEVIATIONS 3
#define MEDIAN_TO_DEVIATION 1.48

/* What a good boot's own errors cost it in each stage, and the margin for an unlucky one. */
#define USUAL_MISFIT 1.0
#define SPARE_EVIDENCE 3.0

struct learner {
	size_t count;
	const struct bpv_boot *boots[BPV_OPENING_BOOTS];
	size_t bins; /* in which to look for stages */
	/* From each boot's edge. The first boot is whole, to show what else the device does. */
	float *levels[BPV_OPENING_BOOTS];
	size_t lengths[BPV_OPENING_BOOTS];
	struct bpv_steps steps[BPV_OPENING_BOOTS];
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
	for (size_t i = count; i-- && learner->count < BPV_OPENING_BOOTS;) {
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
		size_t whole = (size_t)((double)(boot->count - boot->edge - 1) / per_bin);

		learner->lengths[i] = i ? learner->bins : MIN(whole, BPV_MAX_OPENING_BINS);
		learner->levels[i] = g_new(float, learner->lengths[i]);
		for (size_t bin = 0; bin < learner->lengths[i]; bin++) {
			size_t from = (size_t)((double)bin * per_bin + 0.5);
			size_t to = (size_t)((double)(bin + 1) * per_bin + 0.5);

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

/* What a usual warm boot gains from a stage. */
static double usual_evidence(const struct bpv_opening *opening, size_t index)
{
	const struct bpv_stage *stage = &opening->stages[index];
	double evidence =
		(stage->seconds_evidence + stage->tilt_evidence - USUAL_MISFIT) / stage->turns;

	if (bpv_is_cold_only(opening, stage))
		return 0;
	if (!bpv_is_cold_only(opening, stage - 1))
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
	bpv_describe_stages(learner->steps, learner->count, opening);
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
	float repeats_s[BPV_OPENING_BOOTS];
	double repeat_s;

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

	/* Some devices reset themselves in every boot. In just a few, it was a true reboot. */
	opening->quiet_s = recognised_s(opening);
	for (size_t boot = 0; boot < learner->count; boot++)
		repeats_s[boot] = (float)last_repeat_s(opening, learner->boots[boot]);
	repeat_s = bpv_median(repeats_s, learner->count);
	if (repeat_s > opening->length_s)
		return "the running device repeats the boot's opening";
	if (repeat_s > opening->quiet_s)
		opening->quiet_s = opening->length_s;
	return NULL;
}

static void note_reach(const struct bpv_opening *opening, struct bpv_training *training)
{
	double seconds = recognised_s(opening);

	if (seconds <= ROM_SHARE * opening->length_s)
		bpv_training_note(training,
				  "The opening is distinct: warm reboots will be found by the "
				  "boot's first %.3g s.",
				  seconds);
	else
		bpv_training_note(training,
				  "The opening is not distinct: warm reboots will be found only "
				  "if their firmware keeps the boot's first %.3g s.",
				  seconds);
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
	note_reach(opening, training);
	return g_steal_pointer(&opening);
}
