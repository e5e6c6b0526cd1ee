// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/evidence.h"

#include "core/stats.h"
#include "detect/staged/ending.h"
#include "detect/staged/insertion.h"
#include "detect/staged/kin.h"
#include "detect/staged/tally.h"

/* Two modes share a stage if its lengths differ by less than this share. */
#define SHARED_LENGTH 0.5

int bpv_first_cell(int points, int scale)
{
	int first = 0;

	while (scale--)
		first += bpv_scale_cells(points, scale);
	return first;
}

static void allocate(struct bpv_evidence *evidence, const struct bpv_shape *shape)
{
	int cells = bpv_first_cell(shape->count, BPV_SCALES);

	evidence->peaks = g_new(float, cells + 4 * shape->anchor_count);
	evidence->times = evidence->peaks + cells;
	evidence->drawn = evidence->times + shape->anchor_count;
	evidence->bumps = evidence->drawn + shape->anchor_count;
	evidence->insertions = evidence->bumps + shape->anchor_count;
	for (int i = 0; i < cells + 4 * shape->anchor_count; i++)
		evidence->peaks[i] = NAN;
}

static void find_peaks(float *peaks, const struct bpv_match *match, const float *sums, int scale)
{
	int size = bpv_scale_points(scale), stride = bpv_scale_stride(scale);

	for (int j = 0; j < match->count; j += stride) {
		struct bpv_interval window = bpv_interval_around(match, j, size);
		float peak = fabsf(sums[window.to] - sums[window.from]) / size;
		float *cell = &peaks[match->path[j] >> (scale + 1)];

		*cell = *cell > peak ? *cell : peak;
	}
}

void bpv_evidence_gather(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			 const struct bpv_match *match)
{
	g_autofree float *sums = g_new(float, match->count + 1);

	*evidence = (struct bpv_evidence){
		.gain = match->gain,
		.offset = match->offset,
		.warm = match->level.warm,
		.passed = match->passed,
		.seen = match->count,
	};
	allocate(evidence, shape);
	bpv_cumulate_steady(match->residual, match->count, sums);
	for (int scale = 0; scale < BPV_SCALES; scale++)
		find_peaks(evidence->peaks + bpv_first_cell(shape->count, scale), match, sums,
			   scale);
	for (int k = 0; k < match->passed; k++) {
		evidence->times[k] = match->times[k];
		if (!isnan(match->times[k]))
			evidence->drawn[k] = sums[CLAMP((int)match->times[k], 0, match->count)];
	}
	bpv_insertion_measure(evidence, shape, match);
	bpv_ending_measure(evidence, shape, match);
	bpv_tally_measure(evidence, shape, match);
}

void bpv_evidence_before(struct bpv_evidence *early, const struct bpv_evidence *evidence,
			 const struct bpv_shape *shape, int k)
{
	*early = *evidence;
	allocate(early, shape);
	for (int scale = 0; scale < BPV_SCALES; scale++) {
		int first = bpv_first_cell(shape->count, scale), size = bpv_scale_points(scale);

		for (int cell = 0; cell * size + 3 * size / 2 <= shape->anchors[k].at; cell++)
			early->peaks[first + cell] = evidence->peaks[first + cell];
	}
	memcpy(early->times, evidence->times, (k + 1) * sizeof(float));
	memcpy(early->drawn, evidence->drawn, (k + 1) * sizeof(float));
	memcpy(early->insertions, evidence->insertions, k * sizeof(float));
	if (early->passed > k)
		early->passed = shape->anchor_count;
	early->still_from = NAN;
	early->final_level = NAN;
	early->motion = NAN;
}

void bpv_evidence_discount_own(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			       int boots)
{
	int cells = bpv_first_cell(shape->count, BPV_SCALES);
	/* One boot is its own mean, and tells nothing of the next. */
	float factor = boots > 1 ? sqrtf((boots + 1.0f) / (boots - 1)) : NAN;

	for (int cell = 0; cell < cells; cell++)
		evidence->peaks[cell] *= factor;
	for (int k = 0; k < shape->anchor_count; k++)
		evidence->drawn[k] *= factor;
}

/* The value at the point @at, between the @values of the anchors around it. */
static float between_anchors(const struct bpv_shape *shape, const float *values, int at, int *k)
{
	const struct bpv_anchor *anchors = shape->anchors;

	while (*k + 1 < shape->anchor_count && anchors[*k + 1].at <= at + 1)
		++*k;
	if (at <= anchors[*k].at + 1)
		return values[*k];
	if (*k + 1 == shape->anchor_count)
		return NAN;
	return values[*k] + (values[*k + 1] - values[*k]) * (at - anchors[*k].at) /
				    (anchors[*k + 1].at - anchors[*k].at);
}

static bool stage_shared(const struct bpv_shape *shape, const int *places, int k)
{
	int from = shape->anchors[k - 1].at, to = shape->anchors[k].at, lacking = 0;

	for (int i = from; i <= to; i++)
		lacking += places[i] < 0;
	return places[from] >= 0 && places[to] >= 0 && lacking <= (to - from) / 4 &&
	       abs(places[to] - places[from] - (to - from)) <= 2 + SHARED_LENGTH * (to - from);
}

/* The largest bump that @lent showed within the stage from anchor @k, or NaN. */
static float lent_bump(const struct bpv_shape *shape, int k, const struct bpv_evidence *lent,
		       const struct bpv_shape *lender, const int *places)
{
	float bump = NAN;

	for (int i = shape->anchors[k].at + 2, stage = 0; i < shape->anchors[k + 1].at; i++) {
		while (stage + 1 < lender->anchor_count &&
		       lender->anchors[stage + 1].at < places[i])
			stage++;
		if (places[i] >= 0)
			bump = fmaxf(bump, lent->bumps[stage]);
	}
	return bump;
}

static void translate(struct bpv_evidence *borrowed, const struct bpv_shape *shape, float factor,
		      const struct bpv_evidence *lent, const struct bpv_shape *lender,
		      const int *places)
{
	*borrowed = (struct bpv_evidence){
		.gain = NAN,
		.offset = NAN,
		.still_from = NAN,
		.final_level = NAN,
		.unshared = g_new0(int, shape->anchor_count),
	};
	allocate(borrowed, shape);
	for (int scale = 0; scale < BPV_SCALES; scale++) {
		const float *from = lent->peaks + bpv_first_cell(lender->count, scale);
		float *to = borrowed->peaks + bpv_first_cell(shape->count, scale);
		int size = bpv_scale_points(scale);

		for (int cell = 0; cell < bpv_scale_cells(shape->count, scale); cell++) {
			int place = places[MIN(cell * size + size / 2, shape->count - 1)];

			to[cell] = place < 0 ? NAN : factor * from[place / size];
		}
	}
	for (int k = 0; k + 1 < shape->anchor_count; k++)
		borrowed->bumps[k] = factor * lent_bump(shape, k, lent, lender, places);
	for (int k = 0, for_time = 0, for_level = 0; k < shape->anchor_count; k++) {
		int place = places[shape->anchors[k].at];

		if (k)
			borrowed->unshared[k] =
				borrowed->unshared[k - 1] + !stage_shared(shape, places, k);
		if (place < 0)
			continue;
		borrowed->times[k] = between_anchors(lender, lent->times, place, &for_time);
		borrowed->drawn[k] =
			factor * between_anchors(lender, lent->drawn, place, &for_level);
	}
}

void bpv_evidence_borrow(struct bpv_evidence *borrowed, const struct bpv_shape *shape, int boots,
			 const struct bpv_evidence *lent, int count, const struct bpv_shape *lender)
{
	g_autofree int *places = bpv_shape_map(shape, lender);
	g_autofree float *column = g_new(float, count);
	/* A mean of fewer boots is further from the next. */
	float factor = sqrtf((1 + 1.0f / boots) / (1 + 1.0f / count));
	float usual = 0;

	for (int b = 0; b < count; b++)
		translate(&borrowed[b], shape, factor, &lent[b], lender, places);

	/* Only their deviations carry over: take each stage's usual length out of the times. */
	for (int k = 0, last = -1; k < shape->anchor_count; k++) {
		double median;

		for (int b = 0; b < count; b++)
			column[b] = borrowed[b].times[k] - (last < 0 ? 0 : borrowed[b].times[last]);
		median = bpv_quantile_in_place(column, count, 0.5);
		usual = median;
		for (int b = 0; b < count; b++)
			borrowed[b].times[k] -= usual;
		if (!isnan(median))
			last = k;
	}
}

void bpv_evidence_clear(struct bpv_evidence *evidence)
{
	g_free(evidence->peaks);
	g_free(evidence->unshared);
}
