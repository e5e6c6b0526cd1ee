// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/summary.h"

#include <linux/bpv.h>
#include <math.h>

#include "capture/edge.h"
#include "core/error.h"
#include "core/stats.h"
#include "extract/mains.h"

/* The figures come from samples picked at this rate, or at up to twice it. */
#define PICK_RATE_HZ 1000
enum {
	MAX_PICKS = 2 * PICK_RATE_HZ / BPV_EDGE_SPANS_PER_S + 1
};

#define PAUSES_PER_LEVEL 4
#define LONG_PAUSE_QUANTILE 0.9

/* What a scope kept from before its trigger lies this far from the first step's level. */
#define PRETRIGGER_DEVIATIONS 6
#define PRETRIGGER_SHARE 0.1 /* of the range */
#define ABRUPT_FACTOR 2
#define ASSUMED_OFF_STEPS 8

struct bpv_summary {
	GArray *steps;
	uint64_t stride, skip;
	size_t per_step, count;
	double rate_hz; /* of the picks */
	float picks[MAX_PICKS];
	float first; /* the median of the first three picks, or NaN */
};

struct bpv_summary *bpv_summary_new(double rate_hz)
{
	struct bpv_summary *summary = g_new0(struct bpv_summary, 1);

	summary->steps = g_array_new(FALSE, FALSE, sizeof(struct bpv_summary_step));
	summary->stride = CLAMP(rate_hz / PICK_RATE_HZ, 1, G_MAXUINT32);
	summary->rate_hz = rate_hz / summary->stride;
	summary->per_step = CLAMP(round(summary->rate_hz / BPV_EDGE_SPANS_PER_S), 1, MAX_PICKS);
	summary->first = NAN;
	return summary;
}

void bpv_summary_free(struct bpv_summary *summary)
{
	if (!summary)
		return;
	g_array_unref(summary->steps);
	g_free(summary);
}

static const struct bpv_summary_step *steps_of(const struct bpv_summary *summary)
{
	return (const struct bpv_summary_step *)summary->steps->data;
}

size_t bpv_summary_length(const struct bpv_summary *summary)
{
	return summary->steps->len;
}

bool bpv_summary_begins_abruptly(const struct bpv_summary *summary)
{
	const struct bpv_summary_step *steps = steps_of(summary);

	for (size_t i = 1; i < MIN(summary->steps->len, 1 + BPV_LASTING_STEPS); i++)
		if (steps[0].figures[BPV_STEP_DEVIATION] >
		    ABRUPT_FACTOR * steps[i].figures[BPV_STEP_DEVIATION])
			return true;
	return false;
}

void bpv_summary_keep_last(struct bpv_summary *summary, size_t length)
{
	if (summary->steps->len <= length)
		return;
	g_array_remove_range(summary->steps, 0, summary->steps->len - length);
	summary->first = NAN;
}

static struct bpv_summary_step measure_step(struct bpv_summary *summary)
{
	float mean = bpv_mean(summary->picks, summary->count), squares = 0;
	float centred[MAX_PICKS] = { 0 }, median;
	struct bpv_summary_step step = { 0 };

	for (size_t i = 0; i < summary->count; i++)
		centred[i] = summary->picks[i] - mean;
	median = bpv_quantile_in_place(summary->picks, summary->count, 0.5);
	for (size_t i = 0, run = 0; i < summary->count; i++) {
		squares += centred[i] * centred[i];
		run = (run + 1) * ((centred[i] < 0) == (median < mean));
		step.pause = MAX(step.pause, run);
	}
	step.level_hz = bpv_find_mains_waveform(centred, summary->count, summary->rate_hz);
	step.figures[BPV_STEP_MEDIAN] = median;
	step.figures[BPV_STEP_MEAN] = mean;
	step.figures[BPV_STEP_DEVIATION] =
		sqrtf((isinf(squares) ? FLT_MAX : squares) / summary->count);
	return step;
}

void bpv_summary_add(struct bpv_summary *summary, const struct bpv_block *block)
{
	const float *picks = summary->picks;
	uint64_t at = summary->skip;

	if (block->gap >= summary->stride * summary->per_step) {
		g_array_append_vals(summary->steps,
				    &(struct bpv_summary_step){ .figures = { NAN, NAN, NAN } }, 1);
		summary->count = 0;
	}
	for (; at < block->count; at += summary->stride) {
		struct bpv_summary_step step;

		summary->picks[summary->count++] = block->samples[at];
		if (summary->count < summary->per_step)
			continue;
		if (!summary->steps->len && summary->count >= 3)
			summary->first = bpv_median_of_three(picks[0], picks[1], picks[2]);
		step = measure_step(summary);
		g_array_append_val(summary->steps, step);
		summary->count = 0;
	}
	summary->skip = at - block->count;
}

/* The off level if the recording shows it for less than a step before the device starts, or 0. */
static float find_pretrigger(const struct bpv_summary *summary, const float *levels, size_t count)
{
	double sign = count > 1 && levels[0] < 0 ? -1 : 1, first = sign * summary->first;
	double low = sign * bpv_quantile(levels, count, sign < 0),
	       high = sign * bpv_quantile(levels, count, sign > 0);
	double margin = PRETRIGGER_SHARE * (high - first);

	if (count > 1 && first < low + margin &&
	    sign * levels[0] - first >
		    MAX(margin,
			PRETRIGGER_DEVIATIONS * steps_of(summary)[1].figures[BPV_STEP_DEVIATION]))
		return summary->first;
	return 0;
}

static bool find_threshold(struct bpv_summary *const *summaries, size_t count,
			   enum bpv_figure figure, double threshold, bool from_zero,
			   struct bpv_extraction *extraction, struct bpv_power_levels *found,
			   GError **error)
{
	g_autofree struct bpv_stretch *stretches = g_new(struct bpv_stretch, count);
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);

	for (size_t k = 0; k < count; k++) {
		const struct bpv_summary *summary = summaries[k];
		size_t length = summary->steps->len, assumed;
		float *room = g_new(float, ASSUMED_OFF_STEPS + length),
		      *levels = room + ASSUMED_OFF_STEPS;
		float off = NAN;

		g_ptr_array_add(owned, room);
		for (size_t i = 0; i < length; i++)
			levels[i] = steps_of(summary)[i].figures[figure];
		if (from_zero)
			off = figure == BPV_STEP_MEDIAN ? find_pretrigger(summary, levels, length) :
							  0;
		assumed = isnan(off) ? 0 : ASSUMED_OFF_STEPS;
		for (size_t i = 0; i < assumed; i++)
			room[i] = off;
		stretches[k] = (struct bpv_stretch){ levels - assumed, length + assumed,
						     summary->rate_hz / summary->per_step };
	}
	return bpv_find_threshold(stretches, count, threshold, extraction, found, error);
}

/* The rate of levels that smooth the bursts, if the device is ever on by its means alone; or 0. */
static unsigned int find_burst_level_hz(struct bpv_summary *const *summaries, size_t count,
					const struct bpv_extraction *by_means)
{
	g_autoptr(GArray) pauses_s = g_array_new(FALSE, FALSE, sizeof(float));
	double sign = by_means->inverted ? -1 : 1, pause_s;

	for (size_t k = 0; k < count; k++) {
		const struct bpv_summary_step *steps = steps_of(summaries[k]);

		for (size_t i = 0, run = 0; i < summaries[k]->steps->len; i++) {
			bool bursts =
				sign * steps[i].figures[BPV_STEP_MEAN] >
					sign * by_means->threshold &&
				sign * steps[i].figures[BPV_STEP_MEDIAN] <= sign * by_means->rearm;

			run = bursts ? run + 1 : 0;
			if (run >= BPV_LASTING_STEPS)
				g_array_append_val(pauses_s, (float){ steps[i].pause /
								      summaries[k]->rate_hz });
		}
	}
	if (!pauses_s->len)
		return 0;
	pause_s = bpv_quantile((float *)pauses_s->data, pauses_s->len, LONG_PAUSE_QUANTILE);
	return CLAMP(1 / (PAUSES_PER_LEVEL * pause_s), BPV_MIN_LEVEL_HZ, BPV_MAX_LEVEL_HZ);
}

bool bpv_summary_find(struct bpv_summary *const *summaries, size_t count, double threshold,
		      bool from_zero, struct bpv_extraction *extraction,
		      struct bpv_power_levels *found, GError **error)
{
	struct bpv_reduction *reduction = &extraction->reduction;
	g_autofree const GArray **steps = g_new(const GArray *, count);
	float strongest = 0;
	unsigned int hz;

	for (size_t k = 0; k < count; k++)
		steps[k] = summaries[k]->steps;
	hz = bpv_find_mains_level_hz(steps, count, &strongest);
	*reduction = (struct bpv_reduction){ hz, hz };
	if (hz) {
		if (!find_threshold(summaries, count, BPV_STEP_DEVIATION, threshold, from_zero,
				    extraction, found, error))
			return false;
		/* A step of direct current also raises the deviation, above any hum before it. */
		if (extraction->inverted || (isnan(threshold) && extraction->threshold > strongest))
			return bpv_fail(error, "the mains current never rises from off");
		return true;
	}
	if (find_threshold(summaries, count, BPV_STEP_MEAN, threshold, from_zero, extraction, found,
			   NULL))
		reduction->level_hz = find_burst_level_hz(summaries, count, extraction);
	return reduction->level_hz || find_threshold(summaries, count, BPV_STEP_MEDIAN, threshold,
						     from_zero, extraction, found, error);
}
