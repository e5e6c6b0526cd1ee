// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/parts.h"

#include <math.h>

/* A boot's own offset is that of so many parts on each side. */
#define NEIGHBOURS 4

/* A stage that is being cut. Places count its bins, each boot being stretched to the mean. */
struct cutter {
	struct bpv_boots *boots;
	const struct bpv_per_boot *times;
	struct bpv_opening *opening;
	struct bpv_stage *stage;
	size_t bins;
	double margin; /* a share of the stage, into which the step at each end reaches */
	double *sums; /* of the mean boot's levels before each place */
};

static double share_at(const struct cutter *cutter, size_t place)
{
	return cutter->margin + (1 - 2 * cutter->margin) * (double)place / (double)cutter->bins;
}

/* Fills @levels with each boot's mean between two places, and returns their mean. */
static double measure(const struct cutter *cutter, size_t from, size_t to,
		      struct bpv_per_boot *levels)
{
	double from_share = share_at(cutter, from), to_share = share_at(cutter, to);

	for (size_t boot = 0; boot < cutter->boots->count; boot++) {
		double start_s = cutter->times[0].of[boot];
		double seconds = cutter->times[1].of[boot] - start_s;

		levels->of[boot] = isnan(seconds) ?
					   NAN :
					   (float)bpv_steps_mean(&cutter->boots->steps[boot],
								 start_s + from_share * seconds,
								 start_s + to_share * seconds);
	}
	return bpv_mean(levels->of, cutter->boots->count);
}

static double mean_between(const struct cutter *cutter, size_t from, size_t to)
{
	return (cutter->sums[to] - cutter->sums[from]) / (double)(to - from);
}

/* Where a stretch is best cut in two, or 0. */
static size_t find_cut(const struct cutter *cutter, size_t from, size_t to)
{
	double noise = cutter->boots->noise,
	       best = bpv_warm.cut_deviations * bpv_warm.cut_deviations;
	size_t found = 0;

	for (size_t cut = from + bpv_warm.least_part_bins; cut + bpv_warm.least_part_bins <= to;
	     cut++) {
		double change = mean_between(cutter, cut, to) - mean_between(cutter, from, cut);
		double variance =
			noise * noise * (double)(to - from) / (double)((cut - from) * (to - cut)) +
			bpv_warm.level_floor * bpv_warm.level_floor;

		if (change * change > best * variance) {
			best = change * change / variance;
			found = cut;
		}
	}
	if (!found && (to - from) * bpv_warm.steady_parts > cutter->bins &&
	    to - from >= bpv_warm.least_steady_bins)
		return (from + to) / 2;
	return found;
}

/* Whether the stage's last part so far was just on the way to @level, which any change is. */
static bool was_passing(const struct cutter *cutter, double level)
{
	const struct bpv_opening *opening = cutter->opening;
	size_t count = opening->part_count - cutter->stage->first_part;
	const struct bpv_part *part;

	if (!count || opening->part_count < 2)
		return false;
	part = &opening->parts[opening->part_count - 1];
	if ((part->level - part[-1].level) * (level - part->level) <= 0 ||
	    fabs(level - part->level) < bpv_warm.level_floor)
		return false;
	if (count == 1)
		return (part->to - cutter->margin) * (double)cutter->bins < bpv_warm.settling_bins;
	return (part->to - part->from) * (double)cutter->bins < bpv_warm.passing_bins &&
	       part->from - part[-1].to < (double)bpv_warm.passing_bins / (double)cutter->bins;
}

static bool add_part(struct cutter *cutter, size_t from, size_t to)
{
	struct bpv_opening *opening = cutter->opening;
	size_t index = opening->part_count - was_passing(cutter, mean_between(cutter, from, to));

	if (index == BPV_MAX_PARTS)
		return false;
	opening->parts[index] = (struct bpv_part){
		.stage = opening->count,
		.from = share_at(cutter, from),
		.to = share_at(cutter, to),
		.level = measure(cutter, from, to, &cutter->boots->levels[index]),
		.spread = cutter->boots->noise / sqrt((double)(to - from)),
	};
	opening->part_count = index + 1;
	return true;
}

/* Cuts the first stretch for as long as it can, adds it, and goes on to what was cut off last. */
static bool cut_all(struct cutter *cutter)
{
	g_autofree size_t *ends = g_new(size_t, cutter->bins);
	size_t from = 0, count = 1;

	ends[0] = cutter->bins;
	while (count) {
		size_t cut = find_cut(cutter, from, ends[count - 1]);

		if (cut)
			ends[count++] = cut;
		else if (add_part(cutter, from, ends[count - 1]))
			from = ends[--count];
		else
			return false;
	}
	return true;
}

bool bpv_add_parts(struct bpv_boots *boots, const struct bpv_per_boot times[2],
		   struct bpv_opening *opening)
{
	struct bpv_stage *stage = &opening->stages[opening->count];
	double margin_s = fmin(stage->seconds / 4, (opening->step_width_s + opening->period_s) / 2);
	size_t bins = MAX(1, lround((stage->seconds - 2 * margin_s) / opening->period_s));
	g_autofree double *sums = g_new0(double, bins + 1);
	struct cutter cutter = {
		boots, times, opening, stage, bins, margin_s / stage->seconds, sums
	};
	struct bpv_per_boot levels;

	for (size_t i = 0; i < bins; i++)
		sums[i + 1] = sums[i] + measure(&cutter, i, i + 1, &levels);
	stage->first_part = opening->part_count;
	if (!cut_all(&cutter)) {
		opening->part_count = stage->first_part;
		return false;
	}
	stage->end_part = opening->part_count;
	return true;
}

/* How far a boot is from the mean around the part @index. */
static double local_offset(const struct bpv_boots *boots, const struct bpv_opening *opening,
			   size_t boot, size_t index)
{
	size_t end = MIN(index + NEIGHBOURS + 1, opening->part_count), count = 0;
	float offsets[2 * NEIGHBOURS];

	for (size_t i = index - MIN(index, NEIGHBOURS); i < end; i++) {
		if (i != index)
			offsets[count++] =
				boots->levels[i].of[boot] - (float)opening->parts[i].level;
	}
	return bpv_quantile_in_place(offsets, count, 0.5);
}

void bpv_spread_parts(const struct bpv_boots *boots, struct bpv_opening *opening)
{
	for (size_t i = 0; i < opening->part_count; i++) {
		struct bpv_part *part = &opening->parts[i];
		struct bpv_per_boot errors;

		for (size_t boot = 0; boot < boots->count; boot++)
			errors.of[boot] = boots->levels[i].of[boot] -
					  (float)local_offset(boots, opening, boot, i);
		/* It is no steadier than its noise allows, whatever a few boots say. */
		part->spread = hypot(fmax(part->spread, bpv_column_spread(boots, &errors)),
				     bpv_warm.level_floor);
	}
}
