// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/summary.h"

#include <linux/bpv.h>
#include <math.h>
#include <string.h>

#include "capture/edge.h"
#include "core/error.h"
#include "core/stats.h"
#include "extract/mains.h"

/* The figures come from samples picked at this rate, or at up to twice it. */
#define PICK_RATE_HZ 1000
G_STATIC_ASSERT(2 * PICK_RATE_HZ / BPV_EDGE_SPANS_PER_S < BPV_MAX_STEP_PICKS);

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
	float picks[BPV_STEPS_AT_ONCE * BPV_MAX_STEP_PICKS];
	float first; /* the median of the first three picks, or NaN */
};

struct bpv_summary *bpv_summary_new(double rate_hz)
{
	struct bpv_summary *summary = g_new0(struct bpv_summary, 1);

	summary->steps = g_array_new(FALSE, FALSE, sizeof(struct bpv_summary_step));
	summary->stride = CLAMP(rate_hz / PICK_RATE_HZ, 1, G_MAXUINT32);
	summary->rate_hz = rate_hz / summary->stride;
	summary->per_step =
		CLAMP(round(summary->rate_hz / BPV_EDGE_SPANS_PER_S), 1, BPV_MAX_STEP_PICKS);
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

/* Leaves the picks of a step that is not yet whole. */
static void measure_whole_steps(struct bpv_summary *summary)
{
	size_t per_step = summary->per_step, whole = summary->count / per_step;
	struct bpv_summary_step steps[BPV_STEPS_AT_ONCE];
	float *picks = summary->picks;

	if (!whole)
		return;
	if (!summary->steps->len && per_step >= 3)
		summary->first = bpv_median_of_three(picks[0], picks[1], picks[2]);
	bpv_measure_steps(steps, whole, picks, per_step, summary->rate_hz);
	g_array_append_vals(summary->steps, steps, whole);
	summary->count %= per_step;
	memcpy(picks, picks + whole * per_step, summary->count * sizeof(*picks));
}

void bpv_summary_add(struct bpv_summary *summary, const struct bpv_block *block)
{
	const size_t room = BPV_STEPS_AT_ONCE * summary->per_step;
	const uint64_t stride = summary->stride;
	uint64_t at = summary->skip;

	if (block->gap >= stride * summary->per_step) {
		g_array_append_vals(summary->steps,
				    &(struct bpv_summary_step){ .figures = { NAN, NAN, NAN } }, 1);
		summary->count = 0;
	}
	while (at < block->count) {
		size_t count = MIN((block->count - at - 1) / stride + 1, room - summary->count);

		for (size_t i = 0; i < count; i++)
			summary->picks[summary->count + i] = block->samples[at + i * stride];
		summary->count += count;
		at += count * stride;
		measure_whole_steps(summary);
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
		size_t length = summary->steps->len, assumed = from_zero ? ASSUMED_OFF_STEPS : 0;
		float *room = g_new(float, ASSUMED_OFF_STEPS + length), *levels = room + assumed,
		      off = 0;

		g_ptr_array_add(owned, room);
		for (size_t i = 0; i < length; i++)
			levels[i] = steps_of(summary)[i].figures[figure];
		if (from_zero && figure == BPV_STEP_MEDIAN)
			off = find_pretrigger(summary, levels, length);
		for (size_t i = 0; i < assumed; i++)
			room[i] = off;
		stretches[k] = (struct bpv_stretch){ room, assumed + length,
						     summary->rate_hz / summary->per_step };
	}
	return bpv_find_threshold(stretches, count, threshold, extraction, found, error);
}

/* The rate of levels that smooth the bursts, if the device is ever on by its means alone; or 0. */
static unsigned int find_burst_level_hz(struct bpv_summary *const *summaries, size_t count,
					const struct bpv_extraction *by_means)
{
	g_autoptr(GArray) pauses_s = g_array_new(FALSE, FALSE, sizeof(float));
	double sign = bpv_draw_sign(by_means), pause_s;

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

/* Sets *@strongest for mains, as bpv_find_mains_level_hz() does. */
static struct bpv_reduction find_reduction(struct bpv_summary *const *summaries, size_t count,
					   double threshold, bool from_zero, float *strongest)
{
	g_autofree const GArray **steps = g_new(const GArray *, count);
	struct bpv_extraction by_means;
	struct bpv_power_levels found;
	unsigned int hz;

	for (size_t k = 0; k < count; k++)
		steps[k] = summaries[k]->steps;
	hz = bpv_find_mains_level_hz(steps, count, strongest);
	if (hz)
		return (struct bpv_reduction){ hz, true };
	if (find_threshold(summaries, count, BPV_STEP_MEAN, threshold, from_zero, &by_means, &found,
			   NULL))
		hz = find_burst_level_hz(summaries, count, &by_means);
	return (struct bpv_reduction){ hz, false };
}

struct bpv_reduction bpv_summary_reduction(struct bpv_summary *summary)
{
	return find_reduction(&summary, 1, NAN, false, &(float){ 0 });
}

bool bpv_summary_find(struct bpv_summary *const *summaries, size_t count, double threshold,
		      bool from_zero, struct bpv_extraction *extraction,
		      struct bpv_power_levels *found, GError **error)
{
	float strongest = 0;
	struct bpv_reduction reduction =
		find_reduction(summaries, count, threshold, from_zero, &strongest);
	enum bpv_figure figure = reduction.mains    ? BPV_STEP_DEVIATION :
				 reduction.level_hz ? BPV_STEP_MEAN :
						      BPV_STEP_MEDIAN;

	extraction->reduction = reduction;
	if (!find_threshold(summaries, count, figure, threshold, from_zero, extraction, found,
			    error))
		return false;
	/* A step of direct current also raises the deviation, above any hum before it. */
	if (reduction.mains &&
	    (extraction->inverted || (isnan(threshold) && extraction->threshold > strongest)))
		return bpv_fail(error, "the mains current never rises from off");
	return true;
}
