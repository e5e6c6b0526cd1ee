// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Chooses the boots and the settings for an opening, and says whether it is distinct. */
#include <math.h>

#include "core/stats.h"
#include "detect/warm/reach.h"

#define MOST_BINS 16000

#define WIDEST_STEP_BINS 16
#define WIDTHS_IN_OPENING 4
#define MEDIAN_TO_DEVIATION 1.48

struct learner {
	bool from_reset; /* the boots are warm ones that start at the reset */
	size_t count;
	const struct bpv_boot *boots[BPV_OPENING_BOOTS];
	size_t bins; /* in which to look for stages */
	float *levels[BPV_OPENING_BOOTS]; /* from each boot's edge */
	size_t lengths[BPV_OPENING_BOOTS];
	struct bpv_boots binned;
	double needed_s; /* how much of a boot a match needs */
};

static bool is_wanted(const struct learner *learner, const struct bpv_example *example,
		      const struct bpv_outcome *outcome)
{
	return outcome->mode != BPV_LEFT_OUT && !example->anomalous &&
	       (learner->from_reset ? example->from_reset :
				      example->boot->trigger == BPV_TRIGGER_EDGE);
}

/* Modes share the boot ROM, so the commonest stands for all. Takes the newest of its boots. */
static void choose_boots(struct learner *learner, const struct bpv_example *examples, size_t count,
			 const struct bpv_outcome *outcomes, double span_s)
{
	size_t sizes[BPV_MAX_MODES] = {};
	int commonest = 0;

	for (size_t i = 0; i < count; i++) {
		if (is_wanted(learner, &examples[i], &outcomes[i]) &&
		    ++sizes[outcomes[i].mode] > sizes[commonest])
			commonest = outcomes[i].mode;
	}
	for (size_t i = count; i-- && learner->count < BPV_OPENING_BOOTS;) {
		if (is_wanted(learner, &examples[i], &outcomes[i]) &&
		    outcomes[i].mode == commonest && bpv_boot_length_s(examples[i].boot) > span_s)
			learner->boots[learner->count++] = examples[i].boot;
	}
}

static void bin_boots(struct learner *learner, double period_s)
{
	size_t enough = (size_t)ceil((double)learner->bins *
				     (1 + bpv_warm.late_share / bpv_warm.opening_share));

	for (size_t i = 0; i < learner->count; i++) {
		const struct bpv_boot *boot = learner->boots[i];
		double per_bin = period_s * boot->rate_hz;
		size_t whole = (size_t)((double)(boot->count - boot->edge - 1) / per_bin);

		learner->lengths[i] = MIN(whole, i < BPV_WHOLE_BOOTS ? MOST_BINS : enough);
		learner->levels[i] = g_new(float, learner->lengths[i]);
		for (size_t bin = 0; bin < learner->lengths[i]; bin++) {
			size_t from = (size_t)((double)bin * per_bin + 0.5);
			size_t to = (size_t)((double)(bin + 1) * per_bin + 0.5);

			learner->levels[i][bin] = (float)bpv_mean(&boot->samples[boot->edge + from],
								  MAX(to - from, 1));
		}
	}
}

/*
 * The noise in the difference between two neighbouring means of @width bins. Early in the boot,
 * what two boots do alike is at the same place in both, and cancels.
 */
static double contrast_noise(const struct learner *learner, size_t width)
{
	size_t count = learner->bins / bpv_warm.noise_pieces,
	       pairs = MIN(learner->count - 1, bpv_warm.noise_pairs);
	g_autofree float *contrasts = g_malloc_n(pairs * count, sizeof(float));

	for (size_t pair = 0; pair < pairs; pair++) {
		const float *one = learner->levels[pair], *other = learner->levels[pair + 1];

		for (size_t i = 0; i < count; i++) {
			float contrast = 0;

			for (size_t j = i; j < i + width; j++)
				contrast += one[j + width] - one[j] - (other[j + width] - other[j]);
			contrasts[pair * count + i] = fabsf(contrast);
		}
	}
	return MEDIAN_TO_DEVIATION * bpv_quantile_in_place(contrasts, pairs * count, 0.5) /
	       (G_SQRT2 * (double)width);
}

static bool has_spike(const float *levels, size_t from, size_t to, double least)
{
	for (size_t i = from; i < to; i++) {
		if (levels[i] - MAX(levels[i - 1], levels[i + 1]) > least ||
		    MIN(levels[i - 1], levels[i + 1]) - levels[i] > least)
			return true;
	}
	return false;
}

/* A spike that every boot has is evidence. One that the next boot lacks is interference. */
static bool has_impulses(const struct learner *learner, double noise)
{
	double least = bpv_warm.spike_deviations * noise;
	size_t count = 0;

	for (size_t boot = 1; boot < learner->count; boot++) {
		for (size_t i = 1; i < learner->bins; i++) {
			size_t lag = bpv_warm.spike_lag_bins +
				     (size_t)(bpv_warm.spike_lag_share * (double)i);

			count += i > lag && i + lag < learner->bins &&
				 has_spike(learner->levels[boot], i, i + 1, least) &&
				 !has_spike(learner->levels[boot - 1], i - lag, i + lag, least / 2);
		}
	}
	return count >= learner->count;
}

/* How exactly the early steps are timed. The inrush's end is no step of a warm boot. */
static double early_timing(const struct bpv_opening *opening)
{
	double cold_s = fmax(bpv_warm.cold_share * opening->length_s,
			     opening->step_width_s + 2 * opening->period_s);
	double sum = 0;

	for (size_t i = 0; i < opening->count; i++) {
		const struct bpv_stage *stage = &opening->stages[i];
		double worth = fmin(bpv_seconds_evidence(stage, stage->seconds_spread),
				    stage->most_seconds_evidence + bpv_warm.step_worth);

		if (stage->height && stage->start_s > cold_s)
			sum += worth * exp(-bpv_stage_end_s(stage) /
					   (bpv_warm.early_share * opening->length_s));
	}
	return sum;
}

static void find_steps(struct learner *learner, struct bpv_opening *opening, size_t width)
{
	double noise = contrast_noise(learner, width) / fabs(opening->usual_draw);

	opening->step_width_s = (double)width * opening->period_s;
	opening->least_step = fmax(bpv_warm.least_step, bpv_warm.step_deviations * noise);
	for (size_t boot = 0; boot < learner->count; boot++) {
		const float *levels = learner->levels[boot];
		size_t length = learner->lengths[boot];
		struct bpv_steps *steps = &learner->binned.steps[boot];

		bpv_steps_clear(steps);
		bpv_steps_init(steps, opening, 1 / opening->period_s,
			       (double)length * opening->period_s);
		for (size_t taken = 0; taken < length;)
			taken += bpv_steps_feed(steps, &levels[taken], length - taken, UINT64_MAX);
	}
}

/* Narrow steps show short stages, and wide ones stand out from noise. */
static void learn_stages(struct learner *learner, struct bpv_opening *opening)
{
	g_autofree struct bpv_opening *tried = g_memdup2(opening, sizeof(*opening));
	struct bpv_boots *boots = &learner->binned;
	size_t best = 1;

	boots->count = learner->count;
	boots->span_s = (double)learner->bins * opening->period_s;
	boots->noise = contrast_noise(learner, 1) / fabs(opening->usual_draw) / G_SQRT2;
	tried->impulses = has_impulses(learner, boots->noise * fabs(opening->usual_draw));
	for (size_t width = 1;
	     width <= WIDEST_STEP_BINS && WIDTHS_IN_OPENING * width < learner->bins; width *= 2) {
		find_steps(learner, tried, width);
		bpv_describe_stages(boots, tried);
		if (width == 1 ||
		    early_timing(tried) > bpv_warm.wider_step_gain * early_timing(opening)) {
			*opening = *tried;
			best = width;
		}
	}
	find_steps(learner, opening, best);
}

/* Allows for code that resembles the opening. False if the running device draws just the same. */
static bool allow_for_repeats(const struct learner *learner, struct bpv_opening *opening)
{
	const struct bpv_boots *boots = &learner->binned;
	double quiet_s = bpv_warm.quiet_share * opening->length_s;
	double booting = bpv_best_repeat(opening, boots, quiet_s, opening->length_s);
	double running = bpv_best_repeat(opening, boots, opening->length_s, INFINITY);
	/* Some devices reset themselves in every boot. A given reset may be a cold boot's middle. */
	bool resets = booting >= opening->needed_evidence || learner->from_reset;

	opening->quiet_s = resets ? opening->length_s : quiet_s;
	opening->likeness = fmax(0, fmax(running, resets ? 0 : booting) - bpv_warm.chance_evidence);
	return running < opening->needed_evidence;
}

/* Returns why the opening cannot be used, or NULL. */
static const char *learn(struct learner *learner, struct bpv_opening *opening)
{
	static const char indistinct[] = "the opening is not distinct enough";

	if (learner->count < BPV_WHOLE_BOOTS)
		return "there are too few boots of one mode";
	if (learner->bins <= WIDTHS_IN_OPENING)
		return "the boot is too short for the sample rate";
	bin_boots(learner, opening->period_s);
	opening->usual_draw = bpv_median(learner->levels[0], learner->bins) - opening->off_level;
	opening->rearm = (opening->rearm - opening->off_level) / opening->usual_draw;
	if (isfinite(opening->rearm))
		learn_stages(learner, opening);
	if (!opening->count)
		return indistinct;
	if (!allow_for_repeats(learner, opening))
		return "the running device repeats the boot's opening";
	learner->needed_s = bpv_needed_s(opening, &learner->binned);
	return learner->needed_s > opening->span_s + opening->period_s ? indistinct : NULL;
}

static void note_reach(const struct learner *learner, const struct bpv_opening *opening,
		       struct bpv_training *training)
{
	const char *whose = learner->from_reset ? "The given resets'" : "The";

	if (learner->needed_s <= bpv_cautious_rom_s(opening))
		bpv_training_note(training,
				  "%s opening is distinct: warm reboots will be found by the "
				  "boot's first %.3g s, into any firmware if the boot ROM lasts "
				  "that long.",
				  whose, learner->needed_s);
	else
		bpv_training_note(training,
				  "%s opening is only partly distinct: warm reboots will be found "
				  "by the boot's first %.3g s. That may outlast the boot ROM, so "
				  "one into other firmware may be missed.",
				  whose, learner->needed_s);
}

static struct bpv_opening *learn_one(const struct bpv_model *model,
				     const struct bpv_example *examples, size_t count,
				     bool from_reset, struct bpv_training *training)
{
	g_autofree struct bpv_opening *opening = g_new0(struct bpv_opening, 1);
	g_autofree struct learner *learner = g_new0(struct learner, 1);
	double length_s = bpv_model_length_s(model);
	double period_s = fmax(length_s / bpv_warm.bins_per_boot, bpv_warm.shortest_period_s);
	const char *why;

	opening->off_level = model->off_level;
	opening->rearm = model->extraction.rearm;
	opening->length_s = length_s;
	opening->period_s = fmax(1, round(period_s * model->rate_hz)) / model->rate_hz;
	learner->from_reset = from_reset;
	learner->bins = (size_t)(bpv_warm.opening_share * length_s / opening->period_s);
	choose_boots(learner, examples, count, training->outcomes,
		     (double)(learner->bins + 2) * opening->period_s);
	why = learn(learner, opening);
	for (size_t boot = 0; boot < learner->count; boot++) {
		g_free(learner->levels[boot]);
		bpv_steps_clear(&learner->binned.steps[boot]);
	}
	if (why && !from_reset && learner->count >= BPV_WHOLE_BOOTS &&
	    bpv_plateau_learn(opening, model, learner->boots, learner->count)) {
		bpv_training_note(
			training,
			"Warm reboots will be noticed by the low draw of the boot's first "
			"%.3g s, but will be inconclusive: %s.",
			opening->plateau.seconds, why);
		return g_steal_pointer(&opening);
	}
	if (why) {
		bpv_training_note(training, "Warm reboots%s will not be found: %s.",
				  from_reset ? " like the given resets" : "", why);
		return NULL;
	}
	note_reach(learner, opening, training);
	return g_steal_pointer(&opening);
}

struct bpv_opening *bpv_opening_learn(const struct bpv_model *model,
				      const struct bpv_example *examples, size_t count,
				      struct bpv_training *training)
{
	struct bpv_opening *cold = learn_one(model, examples, count, false, training), *warm = NULL;
	bool resets = false;

	for (size_t i = 0; i < count; i++)
		resets |= examples[i].from_reset;
	if (resets)
		warm = learn_one(model, examples, count, true, training);
	if (!warm)
		return cold;
	if (!cold || !cold->count) {
		g_free(cold);
		return warm;
	}
	cold->other = warm;
	return cold;
}
