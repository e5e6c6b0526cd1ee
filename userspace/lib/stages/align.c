// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Aligns by seeding and chaining: each landmark gets a few candidate places, and the chain through
 * them that matches best, with the fewest changes of lag, is then timed at the full resolution.
 */
#include "core/stats.h"
#include "stages/stages.h"

#define CANDIDATES 8
#define LOOK_BACK 64
#define FIT_ROUNDS 5
/* The shortest start that gives a rough gain is over one part in so many of the longest. */
#define GAIN_STARTS 5
/* The weight of the off level, which keeps the fit defined if all contexts are at one level. */
#define OFFSET_PRIOR 0.1

struct candidate {
	int landmark, block;
	float worth; /* of the best chain that ends here */
	int previous;
};

/*
 * From the early levels, where a boot has had no time to fall behind. Another mode may part from
 * these boots soon, so it is the median of whichever start those levels bear out, the earliest most.
 */
static float rough_gain(const struct bpv_stages *stages, const struct bpv_trace *trace)
{
	const struct bpv_observation *good = stages->boots;
	int count = MIN(trace->blocks, good->blocks), most_taken = stages->scale.blocks / 4 + 1,
	    taken = 0;
	float ratios[BPV_MAX_BLOCKS] = { 0 }, gain = 1, most = 0;

	for (int j = 0; j < count && taken < most_taken; j++) {
		ratios[taken] = trace->means[j] / good->levels[j];
		taken += isfinite(ratios[taken]);
	}
	for (int start = taken; start && start > MIN(taken - 1, most_taken / GAIN_STARTS);
	     start /= 2) {
		float median = bpv_median(ratios, start), near = 0;

		for (int j = 0; j < taken; j++) {
			if (fabsf(ratios[j] - median) < bpv_tuning.settled_level * median)
				near += 1 / (j + 1 + taken / (2.0f * GAIN_STARTS));
		}
		if (near > most && median > FLT_EPSILON) {
			most = near;
			gain = median;
		}
	}
	return gain;
}

/*
 * What a sensor that has become noisier adds to the variance of a block. It is bounded, so that noise
 * cannot make anything match.
 */
static float added_noise(const struct bpv_stages *stages, const struct bpv_trace *trace, float gain)
{
	float added = bpv_noise_variance(trace->means, trace->blocks) / bpv_square(gain) -
		      bpv_noise_variance(stages->boots->levels, stages->boots->blocks);

	return fminf(fmaxf(added, 0), bpv_square(bpv_tuning.level_floor));
}

/* Appends the deepest local minima of the mismatch, and returns how many. */
static int seed(const struct bpv_stages *stages, int index, const struct bpv_means *means,
		struct candidate *found)
{
	const struct bpv_scale *scale = &stages->scale;
	const struct bpv_landmark *landmark = &stages->landmarks[index];
	int range = bpv_tuning.search_share * MIN(scale->blocks, 2 * landmark->at) +
		    2 * bpv_reach(scale);
	float contrast = bpv_contrast(scale, landmark), most = bpv_tuning.search_ratio * contrast;
	float mismatches[2 * BPV_MAX_BLOCKS];
	int first, count = 0;
	int places = bpv_mismatches(scale, landmark, means, landmark->at, range,
				    bpv_tuning.search_level, &first, mismatches);

	for (int j = 0; j < places; j++) {
		float worth;
		int at;

		if (!(mismatches[j] < most) || (j && mismatches[j - 1] <= mismatches[j]) ||
		    (j + 1 < places && mismatches[j + 1] < mismatches[j]))
			continue;
		worth = (1 - mismatches[j] / most) * sqrtf(contrast);
		for (at = count; at && found[at - 1].worth < worth; at--)
			found[at] = found[at - 1];
		found[at] = (struct candidate){ index, first + j, .worth = worth };
		count = MIN(count + 1, CANDIDATES);
	}
	return count;
}

static float link_cost(const struct bpv_stages *stages, const struct candidate *from,
		       const struct candidate *to)
{
	float usual = stages->landmarks[to->landmark].at - stages->landmarks[from->landmark].at;
	float found = to->block - from->block, change = MAX(fabsf(found - usual) - 1, 0), cost;

	if (from->landmark == to->landmark || found <= 0)
		return INFINITY;
	cost = bpv_tuning.lag_cost * change / (change + bpv_tuning.lag_scale * usual + 1);
	if (found < usual)
		cost += bpv_tuning.shrink_cost * change / (found + bpv_reach(&stages->scale));
	return cost;
}

/* Sets the block of each landmark in the best chain, and leaves the others alone. */
static void chain(const struct bpv_stages *stages, const struct bpv_means *means, bool open,
		  int *places)
{
	g_autofree struct candidate *all = g_new0(struct candidate, stages->count * CANDIDATES + 1);
	int count = 1, best = 0;

	for (int k = 1; k < stages->count; k++) {
		const struct bpv_landmark *landmark = &stages->landmarks[k];
		float lag = all[best].block - stages->landmarks[all[best].landmark].at;
		int before = best, end;

		/* Until a landmark is due, only its look-alikes can be found. */
		if (open && landmark->at + lag + bpv_tile_blocks(&stages->scale, landmark->stride) >
				    means->count)
			break;
		end = count + seed(stages, k, means, all + count);
		for (int c = count; c < end; c++) {
			float most = -link_cost(stages, all, &all[c]);

			for (int i = MAX(count - LOOK_BACK, 0); i <= count; i++) {
				int from = i < count ? i : before;
				float worth = all[from].worth;

				if (worth > most)
					worth -= link_cost(stages, &all[from], &all[c]);
				if (worth > most) {
					most = worth;
					all[c].previous = from;
				}
			}
			all[c].worth += most;
			best = all[c].worth > all[best].worth ? c : best;
		}
		count = end;
	}
	for (; best; best = all[best].previous)
		places[all[best].landmark] = all[best].block;
}

/* Least squares on the contexts, reweighted after Cauchy so that a changed stage has no say. */
static void fit_gain(const struct bpv_stages *stages, float (*contexts)[BPV_MAX_CONTEXT],
		     struct bpv_observation *seen)
{
	int width = 2 * bpv_reach(&stages->scale) + 1;

	for (int round = 0; round < FIT_ROUNDS; round++) {
		float per_scale = 1 / (bpv_tuning.level_floor * seen->gain);
		double n = OFFSET_PRIOR, x = 0, y = 0, xx = 0, xy = 0;

		for (int k = 1; k < stages->count; k++) {
			for (int i = 0; i < width && !isnan(seen->times[k]); i++) {
				float good = stages->landmarks[k].context[i], own = contexts[k][i];
				float residual = own - seen->gain * good - seen->offset;
				float weight = 1 / (1 + bpv_square(residual * per_scale));

				n += weight;
				x += weight * good;
				y += weight * own;
				xx += weight * good * good;
				xy += weight * good * own;
			}
		}
		if (!(n * xy - x * y > 0 && n * xx - x * x > 0))
			return;
		seen->gain = (n * xy - x * y) / (n * xx - x * x);
		seen->offset = (y - seen->gain * x) / n;
	}
}

bool bpv_stages_lost(const struct bpv_stages *stages, const struct bpv_trace *trace,
		     const float *times, int index)
{
	const struct bpv_scale *scale = &stages->scale;
	int half = bpv_half_tile(scale, &stages->landmarks[index]) + 2 * scale->per_block,
	    before = index, due, from, to;
	float late = trace->open ? bpv_tuning.wait_share * scale->blocks : 0, lag;

	if (!isnan(times[index]))
		return false;
	while (before && isnan(times[before]))
		before--;
	lag = before ? times[before] - stages->landmarks[before].at : 0;
	due = (stages->landmarks[index].at + lag) * scale->per_block;
	from = MAX(due - half, 0);
	to = MIN(due + half, trace->count);
	return due + late * scale->per_block < trace->count && from < to &&
	       !isnan(bpv_sum(trace->points + from, to - from));
}

void bpv_stages_align(const struct bpv_stages *stages, const struct bpv_trace *trace,
		      struct bpv_observation *seen)
{
	const struct bpv_scale *scale = &stages->scale;
	float contexts[BPV_MAX_LANDMARKS][BPV_MAX_CONTEXT] = { 0 };
	int places[BPV_MAX_LANDMARKS] = { 0 };
	struct bpv_means means;
	/* Another unit's rails change the height of a step. */
	float rails = stages->type ? bpv_square(bpv_tuning.rail_level / 2) : 0, noise;

	*seen = (struct bpv_observation){
		.times = g_new(float, stages->count),
		.blocks = trace->blocks,
		.levels = g_new(float, trace->blocks),
		.rise = bpv_trace_rise(trace, scale),
		.gain = rough_gain(stages, trace),
	};
	bpv_means_init(&means, trace, seen->gain, 0);
	chain(stages, &means, trace->open, places);

	seen->times[0] = 0;
	for (int k = 1; k < stages->count; k++) {
		const struct bpv_landmark *landmark = &stages->landmarks[k];
		float at = NAN;

		if (places[k])
			at = bpv_landmark_refine(scale, landmark, trace, places[k], seen->gain,
						 &seen->errors[k]);
		seen->errors[k] /= scale->per_block;
		seen->times[k] = at / scale->per_block;
		if (!isnan(at))
			bpv_context(scale, landmark->stride,
				    trace->points + lroundf(at) - bpv_half_tile(scale, landmark),
				    contexts[k]);
	}
	fit_gain(stages, contexts, seen);
	noise = added_noise(stages, trace, seen->gain);
	for (int k = 1; k < stages->count; k++) {
		const struct bpv_landmark *landmark = &stages->landmarks[k];

		if (isnan(seen->times[k]))
			continue;
		for (int i = 0; i <= 2 * bpv_reach(scale); i++)
			contexts[k][i] = (contexts[k][i] - seen->offset) / seen->gain;
		if (!(bpv_mismatch(scale, landmark, contexts[k], bpv_tuning.search_level) <=
		      landmark->tolerance + rails +
			      bpv_tuning.match_ratio * noise / (2 * landmark->stride)))
			seen->times[k] = NAN;
	}
	for (int k = 1; k < stages->count; k++)
		seen->lost[k + 1] = seen->lost[k] + bpv_stages_lost(stages, trace, seen->times, k);
	for (int j = 0; j < trace->blocks; j++)
		seen->levels[j] = (trace->means[j] - seen->offset) / seen->gain;
	bpv_observation_smooth(seen, stages);
}

void bpv_stages_warp(const struct bpv_stages *stages, const struct bpv_observation *seen,
		     double step, float *places, int count)
{
	float from = 0, from_lag = 0;

	for (int i = 0, next = 1; i < count; i++) {
		float at = (i + 0.5) * step, lag;

		while (next < stages->count &&
		       (isnan(seen->times[next]) || stages->landmarks[next].at <= at)) {
			if (!isnan(seen->times[next])) {
				from = stages->landmarks[next].at;
				from_lag = seen->times[next] - from;
			}
			next++;
		}
		lag = from_lag;
		if (next < stages->count)
			lag += (seen->times[next] - stages->landmarks[next].at - from_lag) *
			       (at - from) / (stages->landmarks[next].at - from);
		places[i] = at + lag;
	}
}
