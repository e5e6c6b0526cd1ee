// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The cheapest path through the grid of (points of the mean, points of the curve), within a band
 * around its diagonal. The grid is swept by antidiagonals, whose cells do not depend on one
 * another, in 16-bit integers: so the loop is vector code, and exact on every processor.
 */
#include "detect/staged/warp.h"

#include <stdbool.h>
#include <stdint.h>

#include "core/stats.h"
#include "core/vector.h"

/* Costs are negative log likelihoods, in units of 1 / NAT. */
#define NAT 8
/* A point costs z * z / 2, but no more than at this z: foreign code is only so unlikely. */
#define MAX_Z 4
#define MAX_POINT_COST (NAT * MAX_Z * MAX_Z / 2)
/* Or than at this z, while the device may be idling. */
#define IDLE_Z 1.8
/* To start a stretch or a cut, and for each point of one. */
#define OPEN_COST 48
#define STRETCH_COST 2
#define CUT_COST 6
/* For each point of the curve after the mean's end, so that ending early is no gain. */
#define REST_COST 3
#define UNREACHED 30000
/* Costs grow slowly enough to stay in 16 bits between two subtractions of their least. */
#define RENORMALIZE_EVERY 64

/* The usual draw in integers, and the range that differences of levels allow. */
#define UNIT_LEVEL 2048
#define MAX_LEVEL 16000
/* Stage levels vary this much between boots even where the noise is lower. */
#define LEVEL_FLOOR 0.008

/* The furthest that a curve may run ahead or behind, as a share of the mean. Narrow comes first. */
#define NARROW_BAND 0.06
#define WIDE_BAND 0.32
#define MAX_WIDTH 1024
#define VECTOR_CELLS 32
/* The narrow band has lost the boot if this share of its points is unlike the mean. */
#define LOST_SHARE 0.015

enum move {
	MATCH,
	STRETCH, /* the curve goes on and the mean waits */
	CUT, /* the reverse */
	MOVE_MASK,
	STRETCH_GOES_ON = 4,
	CUT_GOES_ON = 8,
};

enum table {
	LOW,
	HIGH,
	REACH,
	SCALE,
	STAY,
	TABLES
};

struct bpv_warp {
	int count, narrow, wide;
	int16_t *tables[TABLES]; /* each has a margin of the wide band on both sides */
	int16_t storage[];
};

/* The cheapest cost of each cell of one antidiagonal, overall and for each way of gapping. */
struct diagonal {
	int16_t *best, *stretched, *cut;
};

struct sweep {
	const struct bpv_warp *warp;
	const int16_t *reversed, *known; /* the curve, last point first */
	int count, width;
	uint8_t *moves;
	int end_cost, end_i, end_j;
};

static int16_t quantize(float level)
{
	return CLAMP(level * UNIT_LEVEL, -MAX_LEVEL, MAX_LEVEL);
}

static int band_width(int count, double share)
{
	return MIN((int)(count * share / VECTOR_CELLS + 1) * VECTOR_CELLS, MAX_WIDTH);
}

struct bpv_warp *bpv_warp_new(const float *mean, const float *noise, int count, int idle_from)
{
	int wide = band_width(count, WIDE_BAND), margin = wide + 2, stride = count + 2 * margin;
	struct bpv_warp *warp = g_malloc0(sizeof(*warp) + TABLES * stride * sizeof(int16_t));
	float usual = hypotf(bpv_median(noise, count), LEVEL_FLOOR);

	warp->count = count;
	warp->narrow = band_width(count, NARROW_BAND);
	warp->wide = wide;
	for (int table = 0; table < TABLES; table++)
		warp->tables[table] = warp->storage + table * stride + margin;
	/* Waiting before the first point would skip the start of the curve for nothing. */
	warp->tables[STAY][-1] = 2 * MAX_POINT_COST;

	for (int i = 0; i < count; i++) {
		/* A point may fall up to half a point to either side. */
		float before = (mean[i] + mean[MAX(i - 1, 0)]) / 2;
		float after = (mean[i] + mean[MIN(i + 1, count - 1)]) / 2;
		float low = MIN(mean[i], MIN(before, after)),
		      high = MAX(mean[i], MAX(before, after));
		float deviation = sqrtf(bpv_square(noise[i]) + bpv_square(LEVEL_FLOOR) +
					bpv_square((high - low) / 4));
		int scale = MAX(INT16_MAX / (MAX_Z * UNIT_LEVEL * deviation), 1);
		/* A vague or steep point fits any level, so waiting on it must cost. */
		float vagueness = MAX((deviation + (high - low) / 2) / usual - 1.5f, 0);

		warp->tables[LOW][i] = quantize(low);
		warp->tables[HIGH][i] = quantize(high);
		warp->tables[SCALE][i] = scale;
		warp->tables[REACH][i] = INT16_MAX / scale * (i < idle_from ? 1 : IDLE_Z / MAX_Z);
		warp->tables[STAY][i] = STRETCH_COST + NAT * MIN(vagueness, MAX_Z * MAX_Z / 2.0f);
	}
	return warp;
}

void bpv_warp_free(struct bpv_warp *warp)
{
	g_free(warp);
}

static inline int16_t least(int16_t a, int16_t b)
{
	return a < b ? a : b;
}

static inline int16_t most(int16_t a, int16_t b)
{
	return a > b ? a : b;
}

static inline int16_t point_cost(const struct bpv_warp *warp, int i, int16_t level)
{
	int16_t miss = most(most(warp->tables[LOW][i] - level, level - warp->tables[HIGH][i]), 0);
	/* z, with MAX_Z at 128 */
	uint16_t z = (uint16_t)(least(miss, warp->tables[REACH][i]) * warp->tables[SCALE][i]) >> 8;

	return (uint16_t)(z * z) >> 8;
}

/* How many points of the mean the first cell of that antidiagonal has behind it. */
static inline int first_row(const struct sweep *sweep, int diagonal)
{
	return (diagonal + 1) / 2 - sweep->width / 2;
}

/* @now holds the antidiagonal before @last, and gets the one after it. */
static inline void advance(const struct sweep *sweep, int diagonal, struct diagonal last,
			   struct diagonal now)
{
	const struct bpv_warp warp = *sweep->warp;
	int row = first_row(sweep, diagonal), shift = diagonal & 1;
	int column = sweep->count - diagonal + row, width = sweep->width & -VECTOR_CELLS;
	const int16_t *levels = sweep->reversed + column, *known = sweep->known + column;
	uint8_t *moves = sweep->moves + (size_t)diagonal * width;

#ifndef __clang__
#pragma GCC ivdep
#endif
	for (int k = 0; k < width; k++) {
		int16_t cost = point_cost(&warp, row + k - 1, levels[k]) & known[k];
		int16_t match = now.best[k] + cost;
		int16_t new_stretch = last.best[k + shift] + OPEN_COST;
		int16_t old_stretch = last.stretched[k + shift];
		int16_t new_cut = last.best[k + shift - 1] + OPEN_COST;
		int16_t old_cut = last.cut[k + shift - 1];
		int16_t stretch =
			least(new_stretch, old_stretch) + cost + warp.tables[STAY][row + k - 1];
		int16_t cut = least(new_cut, old_cut) + CUT_COST;
		int16_t gap = least(stretch, cut), move = cut < stretch ? CUT : STRETCH;

		move = gap < match ? move : MATCH;
		move |= old_stretch < new_stretch ? STRETCH_GOES_ON : 0;
		move |= old_cut < new_cut ? CUT_GOES_ON : 0;
		moves[k] = move;
		now.best[k] = least(least(match, gap), UNREACHED);
		now.stretched[k] = stretch;
		now.cut[k] = cut;
	}
}

/* Subtracts the least cost in @now from both antidiagonals, and returns it. */
static inline int renormalize(const struct diagonal *both, const struct diagonal *now, int width)
{
	int16_t lowest = UNREACHED;

	for (int k = 0; k < width; k++)
		lowest = least(lowest, now->best[k]);
	for (int side = 0; side < 2; side++) {
		for (int k = 0; k < width; k++) {
			both[side].best[k] -= lowest;
			both[side].stretched[k] -= lowest;
			both[side].cut[k] -= lowest;
		}
	}
	return lowest;
}

static inline void offer_end(struct sweep *sweep, const struct diagonal *now, int spent, int i,
			     int j)
{
	int k = i - first_row(sweep, i + j), cost;

	if (k < 0 || k >= sweep->width || i < 1 || j < 1 || i > sweep->warp->count ||
	    j > sweep->count)
		return;
	cost = spent + now->best[k] + (sweep->count - j) * REST_COST;
	if (cost < sweep->end_cost) {
		sweep->end_cost = cost;
		sweep->end_i = i;
		sweep->end_j = j;
	}
}

BPV_VECTORIZED static void fill_grid(struct sweep *sweep, int diagonals)
{
	int stride = sweep->width + 2 * VECTOR_CELLS, spent = 0;
	g_autofree int16_t *cells = g_new0(int16_t, 6 * stride);
	struct diagonal both[2];

	for (int k = 0; k < 6 * stride; k++)
		cells[k] = UNREACHED;
	for (int side = 0; side < 2; side++) {
		int16_t *first = cells + 3 * side * stride + VECTOR_CELLS;

		both[side] = (struct diagonal){ first, first + stride, first + 2 * stride };
	}
	both[0].best[sweep->width / 2] = 0;

	for (int diagonal = 1; diagonal < diagonals; diagonal++) {
		const struct diagonal *now = &both[diagonal & 1];

		advance(sweep, diagonal, both[!(diagonal & 1)], *now);
		if (diagonal % RENORMALIZE_EVERY == 0)
			spent += renormalize(both, now, sweep->width);
		offer_end(sweep, now, spent, sweep->warp->count, diagonal - sweep->warp->count);
		offer_end(sweep, now, spent, diagonal - sweep->count, sweep->count);
	}
}

static void trace_back(const struct sweep *sweep, int *path)
{
	int i = sweep->end_i, j = sweep->end_j;
	enum move move = MATCH;
	bool goes_on = false;

	while (i > 0 && j > 0) {
		int k = CLAMP(i - first_row(sweep, i + j), 0, sweep->width - 1);
		uint8_t cell = sweep->moves[(size_t)(i + j) * sweep->width + k];

		if (!goes_on)
			move = cell & MOVE_MASK;
		goes_on = move != MATCH && cell & (move == CUT ? CUT_GOES_ON : STRETCH_GOES_ON);
		if (move != CUT)
			path[--j] = i - 1;
		if (move != STRETCH)
			i--;
	}
	while (j > 0)
		path[--j] = 0;
}

static void run_band(struct sweep *sweep, int width, int *path)
{
	int shorter = MIN(sweep->count, sweep->warp->count);
	int diagonals = MIN(sweep->count + sweep->warp->count + 1, 2 * shorter + width);
	g_autofree uint8_t *moves = g_new(uint8_t, (size_t)diagonals * width);

	sweep->width = width;
	sweep->moves = moves;
	sweep->end_cost = G_MAXINT;
	fill_grid(sweep, diagonals);
	trace_back(sweep, path);
}

static bool lost(const struct sweep *sweep, const int *path)
{
	int unlike = 0;

	for (int j = 0; j < sweep->end_j; j++) {
		int at = sweep->count - 1 - j;

		if (abs(path[j] - j) > sweep->width * 7 / 8)
			return true;
		unlike += (point_cost(sweep->warp, path[j], sweep->reversed[at]) &
			   sweep->known[at]) > MAX_POINT_COST * 3 / 4;
	}
	return unlike > LOST_SHARE * sweep->warp->count;
}

int bpv_warp_run(const struct bpv_warp *warp, const struct bpv_curve *curve, int *path)
{
	int margin = warp->wide + 2, stride = curve->count + 2 * margin;
	g_autofree int16_t *storage = g_new0(int16_t, 2 * stride);
	int16_t *reversed = storage + margin, *known = reversed + stride;
	struct sweep sweep = {
		.warp = warp, .reversed = reversed, .known = known, .count = curve->count
	};

	if (!curve->count)
		return 0;
	for (int j = 0; j < curve->count; j++) {
		float level = curve->points[curve->count - 1 - j];

		known[j] = isnan(level) ? 0 : -1;
		reversed[j] = isnan(level) ? 0 : quantize(level);
	}
	run_band(&sweep, warp->narrow, path);
	if (warp->wide > warp->narrow && lost(&sweep, path))
		run_band(&sweep, warp->wide, path);
	return sweep.end_j;
}
