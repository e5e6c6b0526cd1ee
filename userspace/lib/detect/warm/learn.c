// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Chooses the mode for an opening, tries the opening on its boots, and says what it will find. */
#include "core/stats.h"
#include "detect/staged/staged.h"
#include "detect/warm/describe.h"
#include "detect/warm/matcher.h"

#define BINS_PER_BOOT 3000
#define SHORTEST_PERIOD_S 0.001
/* An opening is called distinct if this share of the window is enough for a match. */
#define DISTINCT_SHARE 0.125

struct learner {
	bool from_reset; /* the boots are warm ones that start at the reset */
	int mode;
	size_t count;
	const struct bpv_boot *boots[BPV_OPENING_BOOTS];
	double needed_s; /* how much of a boot a match needs */
};

static bool is_wanted(const struct learner *learner, const struct bpv_example *example,
		      const struct bpv_outcome *outcome)
{
	return outcome->mode != BPV_LEFT_OUT &&
	       (learner->from_reset ? example->from_reset :
				      example->boot->trigger == BPV_TRIGGER_EDGE);
}

/* Modes share the boot ROM, so the commonest stands for all. Takes the newest of its boots. */
static void choose_boots(struct learner *learner, const struct bpv_example *examples, size_t count,
			 const struct bpv_outcome *outcomes)
{
	size_t sizes[BPV_MAX_MODES] = {};

	for (size_t i = 0; i < count; i++) {
		if (is_wanted(learner, &examples[i], &outcomes[i]) &&
		    ++sizes[outcomes[i].mode] > sizes[learner->mode])
			learner->mode = outcomes[i].mode;
	}
	for (size_t i = count; i-- && learner->count < BPV_OPENING_BOOTS;) {
		if (is_wanted(learner, &examples[i], &outcomes[i]) &&
		    outcomes[i].mode == learner->mode)
			learner->boots[learner->count++] = examples[i].boot;
	}
}

/* The evidence that the boots usually give for another boot, whose edge is after @from_s. */
static double own_evidence(const struct learner *learner, const struct bpv_opening *opening,
			   double from_s)
{
	float evidence[BPV_LEAST_OPENING_BOOTS];

	for (size_t b = 0; b < G_N_ELEMENTS(evidence); b++)
		evidence[b] = fmax(
			bpv_best_match(opening, learner->boots[b], from_s, INFINITY).evidence, 0);
	return bpv_median(evidence, G_N_ELEMENTS(evidence));
}

/* Allows for code that resembles the opening. False if the running device draws just the same. */
static bool allow_for_repeats(const struct learner *learner, struct bpv_opening *opening)
{
	double threshold = bpv_opening_threshold(opening), own;

	/* A given reset may be a cold boot's middle. */
	opening->quiet_s = learner->from_reset ? opening->length_s : bpv_opening_rom_s(opening);
	own = own_evidence(learner, opening, opening->quiet_s);
	/* Some devices reset themselves in every boot. */
	if (own >= threshold) {
		opening->quiet_s = opening->length_s;
		own = own_evidence(learner, opening, opening->quiet_s);
	}
	opening->likeness = fmax(own - bpv_tuning.warm_margin, 0);
	return own < threshold;
}

/* In a usual boot. A later one fits less well, so it is allowed an outlier. */
static double needed_s(const struct learner *learner, const struct bpv_opening *opening)
{
	double enough = bpv_opening_threshold(opening) + bpv_tuning.warm_outlier;
	float needs_s[BPV_OPENING_BOOTS];

	for (size_t b = 0; b < learner->count; b++) {
		struct bpv_match match =
			bpv_best_match(opening, learner->boots[b], -INFINITY, enough);

		needs_s[b] = match.found ? match.reached_s : 2 * opening->length_s;
	}
	return bpv_median(needs_s, learner->count);
}

/* Returns why the opening cannot be used, or NULL. */
static const char *learn(struct learner *learner, const struct bpv_model *model,
			 struct bpv_opening *opening)
{
	static const char indistinct[] = "the opening is not distinct enough";
	const struct bpv_staged *staged = model->state;
	const struct bpv_stages *stages = &staged->modes[learner->mode].stages;

	if (learner->count < BPV_LEAST_OPENING_BOOTS)
		return "there are too few boots of one mode";
	opening->usual_draw = bpv_draw_sign(&model->extraction) * stages->scale.level;
	opening->rearm = (model->extraction.rearm - model->off_level) / opening->usual_draw;
	bpv_describe_opening(opening, model, stages, learner->boots, learner->count);
	if (!opening->count)
		return indistinct;
	if (!allow_for_repeats(learner, opening))
		return "the running device repeats the boot's opening";
	learner->needed_s = needed_s(learner, opening);
	return learner->needed_s > opening->length_s ? indistinct : NULL;
}

static void note_reach(const struct learner *learner, const struct bpv_opening *opening,
		       struct bpv_training *training)
{
	const char *whose = learner->from_reset ? "The given resets'" : "The";

	if (learner->needed_s <= DISTINCT_SHARE * opening->length_s)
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
				     const struct bpv_outcome *outcomes, bool from_reset,
				     struct bpv_training *training)
{
	g_autofree struct bpv_opening *opening = g_new0(struct bpv_opening, 1);
	struct learner learner = { .from_reset = from_reset };
	double length_s = bpv_model_length_s(model);
	double period_s = fmax(length_s / BINS_PER_BOOT, SHORTEST_PERIOD_S);
	const char *why;

	opening->off_level = model->off_level;
	opening->length_s = length_s;
	opening->period_s = fmax(1, round(period_s * model->rate_hz)) / model->rate_hz;
	choose_boots(&learner, examples, count, outcomes);
	why = learn(&learner, model, opening);
	if (why && !from_reset && learner.count >= BPV_LEAST_OPENING_BOOTS &&
	    bpv_plateau_learn(opening, model, learner.boots, learner.count)) {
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
	note_reach(&learner, opening, training);
	return g_steal_pointer(&opening);
}

struct bpv_opening *bpv_opening_learn(const struct bpv_model *model,
				      const struct bpv_example *examples, size_t count,
				      const struct bpv_outcome *outcomes,
				      struct bpv_training *training)
{
	struct bpv_opening *cold = learn_one(model, examples, count, outcomes, false, training),
			   *warm = NULL;
	bool resets = false;

	for (size_t i = 0; i < count; i++)
		resets |= examples[i].from_reset;
	if (resets)
		warm = learn_one(model, examples, count, outcomes, true, training);
	if (!warm)
		return cold;
	if (!cold || !cold->count) {
		g_free(cold);
		return warm;
	}
	cold->other = warm;
	return cold;
}
