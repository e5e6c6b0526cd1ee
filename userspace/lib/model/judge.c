// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From a detector's score and the capture's faults to a verdict. */
#include "model/judge.h"

#include <math.h>

#include "detect/detector.h"
#include "detect/points.h"
#include "detect/fault.h"
#include "model/places.h"

/* An early alarm comes at most this share of the boot after its evidence. */
#define EARLY_LOOKS 80
#define MIN_EARLY_INTERVAL_S 0.02
/* A good boot may draw this much more than the model's band, through drift in gain. */
#define GAIN_HEADROOM 1.1
/* And a stretch that counts as clipped may be up to half dips, and run long. */
#define TIME_HEADROOM 2

static void add_fault(struct bpv_verdict *verdict, const struct bpv_finding *fault)
{
	bpv_verdict_add(verdict, fault->kind, fault->from_s, fault->to_s, 0, "%s", fault->text);
}

/* Whether a good boot could have held the sensor at @limit for as long as the @fault lasts. */
static bool good_boots_reach(const struct bpv_model *model, const struct bpv_boot *boot,
			     const struct bpv_finding *fault, float limit)
{
	double level = fabs(limit - bpv_off_level(model, boot));

	for (size_t m = 0; m < model->mode_count; m++) {
		const struct bpv_mode *mode = &model->modes[m];
		size_t points = 0;

		for (size_t i = 0; i < model->points; i++)
			points += GAIN_HEADROOM * (mode->mean[i] + mode->band[i]) >= level;
		if (TIME_HEADROOM * points * model->resolution_s >= fault->to_s - fault->from_s)
			return true;
	}
	return false;
}

static void score(const struct bpv_model *model, const struct bpv_boot *boot,
		  struct bpv_verdict *verdict)
{
	model->detector->score(model, boot, verdict);
	verdict->score /= model->threshold;
	for (size_t i = 0; i < verdict->finding_count; i++)
		verdict->findings[i].score /= model->threshold;
	/* The worse of the two counts, so a unit's own boots can never widen its type's limits. */
	if (model->own && !(verdict->score > 1)) {
		struct bpv_verdict own = { .score = NAN, .mode = -1, .gain = 1 };

		score(model->own, boot, &own);
		own.mode = verdict->mode;
		if (own.score > 1 ||
		    (!verdict->unlearned && (own.unlearned || own.score > verdict->score)))
			*verdict = own;
	}
}

/* Samples at @limit say only "at least this much", so they count as not seen. */
static void score_unclipped(const struct bpv_model *model, const struct bpv_boot *boot, float limit,
			    struct bpv_verdict *verdict)
{
	g_autofree float *samples = g_memdup2(boot->samples, boot->count * sizeof(float));
	struct bpv_boot masked = *boot;

	for (size_t i = boot->edge; i < boot->count; i++) {
		if (model->extraction.inverted ? samples[i] <= limit : samples[i] >= limit)
			samples[i] = NAN;
	}
	masked.samples = samples;
	score(model, &masked, verdict);
}

/* These faults leave no part of the boot that could be compared with the model. */
static bool can_score(const struct bpv_model *model, const struct bpv_boot *boot,
		      struct bpv_verdict *verdict)
{
	struct bpv_finding fault;

	if (boot->unit != model->unit) {
		bpv_verdict_add(verdict, "unit", 0, bpv_model_length_s(model), 0,
				"the boot is in %s, but the model is in %s",
				bpv_unit_words(boot->unit), bpv_unit_words(model->unit));
		return false;
	}
	if (bpv_find_bare_restart(boot, bpv_model_length_s(model), &fault) ||
	    bpv_find_bad_rate(boot, model->rate_hz, model->resolution_s, &fault)) {
		add_fault(verdict, &fault);
		return false;
	}
	return true;
}

void bpv_judge(const struct bpv_model *model, const struct bpv_boot *boot,
	       struct bpv_verdict *verdict)
{
	double length_s = bpv_model_length_s(model);
	bool open = boot->end == BPV_BOOT_OPEN, clipped;
	struct bpv_finding faults[3];
	size_t count;
	float limit;

	*verdict = (struct bpv_verdict){ .score = NAN, .mode = -1, .gain = 1 };
	if (!can_score(model, boot, verdict))
		return;

	clipped = bpv_find_clipping(boot, length_s, model->extraction.inverted, faults, &limit);
	count = clipped;
	count += bpv_find_gap(boot, length_s, &faults[count]);
	count += !open && bpv_find_early_end(boot, length_s, model->resolution_s, &faults[count]);

	if (clipped && good_boots_reach(model, boot, faults, limit))
		score_unclipped(model, boot, limit, verdict);
	else if (boot->count > boot->edge)
		score(model, boot, verdict);

	if (verdict->score > 1) {
		verdict->result = BPV_ANOMALOUS;
		if (!verdict->finding_count)
			bpv_verdict_add(verdict, "distance", 0,
					MIN(length_s, bpv_boot_length_s(boot)), verdict->score,
					"unlike the good boots");
		bpv_name_findings(model, boot, verdict);
	} else if (verdict->unlearned) {
		verdict->result = BPV_INCONCLUSIVE;
	} else if (count || open || isnan(verdict->score)) {
		verdict->finding_count = 0;
		if (!count)
			bpv_verdict_add(verdict, open ? "open" : "unscored", 0, length_s, 0, "%s",
					open ? "the boot is not over" : "nothing could be scored");
	} else {
		verdict->result = BPV_NOMINAL;
		if (model->coarse)
			bpv_verdict_add(verdict, "coarse", 0, length_s, 0,
					"the model is coarse, and sees only gross changes");
	}
	for (size_t i = 0; i < count; i++)
		add_fault(verdict, &faults[i]);
}

double bpv_early_interval_s(const struct bpv_model *model)
{
	return fmax(bpv_model_length_s(model) / EARLY_LOOKS,
		    fmax(model->resolution_s, MIN_EARLY_INTERVAL_S));
}

double bpv_decided_s(const struct bpv_model *model, const struct bpv_boot *boot)
{
	double end_s = MIN(bpv_model_length_s(model), bpv_boot_length_s(boot));
	double interval_s = bpv_early_interval_s(model);
	struct bpv_boot prefix = *boot;
	struct bpv_verdict verdict;

	prefix.end = BPV_BOOT_OPEN;
	for (int look = 1; look * interval_s < end_s; look++) {
		prefix.count = boot->edge + (size_t)round(look * interval_s * boot->rate_hz);
		bpv_judge(model, &prefix, &verdict);
		if (verdict.result == BPV_ANOMALOUS)
			return look * interval_s;
	}
	return end_s;
}

void bpv_align(const struct bpv_model *model, int mode, const struct bpv_boot *boot, float *curve,
	       float *lags_s)
{
	if (mode >= 0 && boot->count > boot->edge && model->detector->align) {
		model->detector->align(model, mode, boot, curve, lags_s);
		return;
	}
	bpv_points(model, boot, model->resolution_s,
		   mode >= 0 ? BPV_REMOVE_IMPULSES : BPV_KEEP_IMPULSES, curve, model->points);
	for (size_t i = 0; lags_s && i < model->points; i++)
		lags_s[i] = NAN;
}
