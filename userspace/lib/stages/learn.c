// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Every step of one boot is tried as a landmark. It stays if all boots show it alike, and better
 * than any look-alike nearby. That drops random bursts, and services that start in any order.
 */
#include "core/stats.h"
#include "stages/stages.h"

struct learner {
	struct bpv_stages *stages;
	const struct bpv_trace *const *traces;
	int count;
	struct bpv_observation *seen; /* of each trace */
	struct bpv_means *means;
};

static float nearest_rival(const struct bpv_scale *scale, const struct bpv_landmark *landmark,
			   const struct bpv_means *means, int block, float jitter)
{
	int near = bpv_reach(scale) * landmark->stride, first;
	float mismatches[2 * BPV_MAX_BLOCKS], least = FLT_MAX;
	int places = bpv_mismatches(scale, landmark, means, block,
				    near + MIN(bpv_tuning.rival_share * scale->blocks +
						       bpv_tuning.rival_jitters * jitter,
					       scale->blocks / 2.0f),
				    bpv_tuning.search_level, &first, mismatches);

	for (int j = 0; j < places; j++) {
		if (abs(first + j - block) >= near && mismatches[j] < least)
			least = mismatches[j];
	}
	return least;
}

static float step_at(const struct bpv_means *means, int stride, int block)
{
	const float *values = stride == 1 ? means->narrow : means->wide;

	return fabsf(values[block + stride] - values[block - stride]);
}

static bool is_peak(const struct bpv_means *means, int stride, int block, int from, int to)
{
	float step = step_at(means, stride, block);
	bool peak = step > bpv_tuning.least_step;

	for (int i = from; peak && i < to; i++)
		peak = i < block ? step_at(means, stride, i) < step :
				   step_at(means, stride, i) <= step;
	return peak;
}

/* Adds the first boot's steps of that @stride, wherever there is no landmark yet. */
static void propose(struct learner *learner, int stride)
{
	struct bpv_stages *stages = learner->stages;
	const struct bpv_scale *scale = &stages->scale;
	const struct bpv_trace *trace = learner->traces[0];
	const struct bpv_observation *seen = learner->seen;
	int apart = bpv_reach(scale) * stride, half = bpv_tile_blocks(scale, stride);
	int first = bpv_start_blocks(scale) + half, known = stages->count, next = 1;
	int end = MIN(scale->blocks, trace->blocks) - half, width = 2 * half * scale->per_block;
	g_autofree struct bpv_landmark *old = g_memdup2(stages->landmarks, known * sizeof(*old));

	stages->count = 1;
	for (int j = first; j < end && stages->count + known - next < BPV_MAX_LANDMARKS; j++) {
		const float *tile = trace->points + (j - half) * scale->per_block;
		struct bpv_landmark *landmark;

		while (next < known && !(seen->times[next] > j))
			stages->landmarks[stages->count++] = old[next++];
		if (j - seen->times[next - 1] < apart ||
		    (next < known && seen->times[next] - j < apart) ||
		    !is_peak(learner->means, stride, j, MAX(j - apart + 1, first),
			     MIN(j + apart, end)) ||
		    isnan(bpv_sum(tile, width)))
			continue;
		landmark = &stages->landmarks[stages->count++];
		*landmark = (struct bpv_landmark){
			.at = j + old[next - 1].at - seen->times[next - 1],
			.stride = stride,
			.tolerance = FLT_MAX,
			.tile = g_new(float, width),
		};
		for (int i = 0; i < width; i++)
			landmark->tile[i] = (tile[i] - seen->offset) / seen->gain;
		bpv_context(scale, stride, landmark->tile, landmark->context);
	}
	while (next < known)
		stages->landmarks[stages->count++] = old[next++];
}

static void align_all(struct learner *learner)
{
	for (int b = 0; b < learner->count; b++) {
		struct bpv_observation *seen = &learner->seen[b];

		bpv_observation_clear(seen);
		bpv_stages_align(learner->stages, learner->traces[b], seen);
		bpv_means_init(&learner->means[b], learner->traces[b], seen->gain, seen->offset);
	}
}

/* The points of the tile that boot @b has at the landmark @k, or NULL. */
static const float *tile_of(const struct learner *learner, int b, int k)
{
	const struct bpv_stages *stages = learner->stages;
	float at = learner->seen[b].times[k];

	if (isnan(at))
		return NULL;
	return learner->traces[b]->points + lroundf(at * stages->scale.per_block) -
	       bpv_half_tile(&stages->scale, &stages->landmarks[k]);
}

static void average_tile(struct learner *learner, int k)
{
	const struct bpv_scale *scale = &learner->stages->scale;
	struct bpv_landmark *landmark = &learner->stages->landmarks[k];
	int width = 2 * bpv_half_tile(scale, landmark), found = 0;

	for (int b = 0; b < learner->stages->own; b++) {
		const float *tile = tile_of(learner, b, k);
		float offset = learner->seen[b].offset, per_gain = 1 / learner->seen[b].gain, share;

		if (!tile)
			continue;
		share = 1.0f / ++found;
		for (int i = 0; i < width; i++)
			landmark->tile[i] +=
				((tile[i] - offset) * per_gain - landmark->tile[i]) * share;
	}
	bpv_context(scale, landmark->stride, landmark->tile, landmark->context);
}

/* The deviation of the time from the landmark before. The less sure its place, the more rivals. */
static float jitter_of(const struct learner *learner, int k)
{
	g_autofree float *durations = g_new(float, learner->stages->own);

	for (int b = 0; b < learner->stages->own; b++)
		durations[b] = learner->seen[b].times[k] - learner->seen[b].times[k - 1];
	return fmax(bpv_deviation(durations, learner->stages->own), 0);
}

/* Fills @mismatches for each boot; NaN where it does not show the landmark. */
static void measure_mismatches(const struct learner *learner, int k, float *mismatches)
{
	const struct bpv_scale *scale = &learner->stages->scale;
	const struct bpv_landmark *landmark = &learner->stages->landmarks[k];

	for (int b = 0; b < learner->count; b++) {
		const struct bpv_observation *seen = &learner->seen[b];
		const float *tile = tile_of(learner, b, k);
		float context[BPV_MAX_CONTEXT];

		mismatches[b] = NAN;
		if (!tile)
			continue;
		bpv_context(scale, landmark->stride, tile, context);
		for (int i = 0; i <= 2 * bpv_reach(scale); i++)
			context[i] = (context[i] - seen->offset) / seen->gain;
		mismatches[b] = bpv_mismatch(scale, landmark, context, bpv_tuning.level_floor);
	}
}

/* The mismatch of the best look-alike in a usual boot. */
static float usual_rival(const struct learner *learner, int k)
{
	g_autofree float *rivals = g_new(float, learner->count);
	float jitter = jitter_of(learner, k);
	int shown = 0;

	for (int b = 0; b < learner->count; b++) {
		float at = learner->seen[b].times[k];

		if (!isnan(at))
			rivals[shown++] = nearest_rival(&learner->stages->scale,
							&learner->stages->landmarks[k],
							&learner->means[b], lroundf(at), jitter);
	}
	return bpv_quantile_in_place(rivals, shown, 0.5);
}

/* Another mode's boots must all show it too, unless it is this mode's alone. */
static bool always_shown(const struct learner *learner, int k)
{
	int own = learner->stages->own, shown = 0, lacked = 0;

	for (int b = 0; b < learner->count; b++) {
		bool lacks = bpv_stages_lost(learner->stages, learner->traces[b],
					     learner->seen[b].times, k);

		if (b < own && lacks)
			return false;
		shown += b >= own && !isnan(learner->seen[b].times[k]);
		lacked += lacks;
	}
	return !lacked || (!shown && own >= BPV_LEAST_WITNESSES);
}

/* A few boots of other firmware take most landmarks with them. That gives them away. */
static void measure_dissent(const struct learner *learner, float *dissents)
{
	int own = learner->stages->own, shared = 0;
	g_autofree int *lost = g_new0(int, own);

	for (int k = 1; k < learner->stages->count; k++) {
		int lacking = 0;

		for (int b = 0; b < own; b++)
			lacking += learner->seen[b].lost[k + 1] - learner->seen[b].lost[k];
		if (lacking > bpv_tuning.mode_share * own)
			continue;
		shared++;
		for (int b = 0; b < own; b++)
			lost[b] += learner->seen[b].lost[k + 1] - learner->seen[b].lost[k];
	}
	for (int b = 0; b < own; b++)
		dissents[b] = bpv_lost_score(lost[b], shared);
}

/* Keeps the times of the observations in step. */
static void remove_landmark(struct learner *learner, int k)
{
	struct bpv_stages *stages = learner->stages;
	int after = --stages->count - k;

	g_free(stages->landmarks[k].tile);
	memmove(&stages->landmarks[k], &stages->landmarks[k + 1],
		after * sizeof(*stages->landmarks));
	for (int b = 0; b < learner->count; b++)
		memmove(&learner->seen[b].times[k], &learner->seen[b].times[k + 1],
			after * sizeof(float));
}

/* Returns whether there were any. */
static bool prune_unshown(struct learner *learner)
{
	int count = learner->stages->count;

	for (int k = count - 1; k > 0; k--) {
		if (!always_shown(learner, k))
			remove_landmark(learner, k);
	}
	return learner->stages->count < count;
}

static void prune(struct learner *learner)
{
	struct bpv_stages *stages = learner->stages;
	g_autofree float *mismatches = g_new(float, learner->count);
	float usual[BPV_MAX_LANDMARKS], noise;

	prune_unshown(learner);
	for (int k = 1; k < stages->count; k++) {
		measure_mismatches(learner, k, mismatches);
		usual[k] = bpv_mean(mismatches, learner->count);
	}
	noise = bpv_tuning.match_ratio * bpv_median(usual + 1, stages->count - 1);
	for (int k = 1; k < stages->count; k++) {
		struct bpv_landmark *landmark = &stages->landmarks[k];
		float worst, contrast = bpv_contrast(&stages->scale, landmark);

		/* The worst but for a boot in which a burst has hit it. */
		measure_mismatches(learner, k, mismatches);
		worst = bpv_quantile_in_place(mismatches, learner->count,
					      bpv_tuning.mismatch_quantile);
		if (worst > bpv_tuning.repeat_ratio * contrast + noise ||
		    !(worst + bpv_tuning.rival_floor * contrast <
		      bpv_tuning.rival_ratio * fminf(usual_rival(learner, k), contrast)))
			remove_landmark(learner, k--);
		else
			landmark->tolerance = MAX(bpv_tuning.match_ratio * worst,
						  bpv_tuning.match_floor * contrast);
	}
}

/* Moves each landmark to its mean time. Boots that do not show it must not put it out of order. */
static void place_landmarks(struct learner *learner)
{
	struct bpv_stages *stages = learner->stages;

	for (int k = 1; k < stages->count; k++) {
		g_autofree float *times = g_new(float, stages->own);

		for (int b = 0; b < stages->own; b++)
			times[b] = learner->seen[b].times[k];
		stages->landmarks[k].at = bpv_mean(times, stages->own);
		if (!(stages->landmarks[k].at >= stages->landmarks[k - 1].at + 1))
			remove_landmark(learner, k--);
	}
}

static void prune_racing(struct learner *learner)
{
	int ordered = bpv_ordered_landmarks(learner->stages, learner->seen, learner->count);

	while (learner->stages->count > ordered)
		remove_landmark(learner, ordered);
}

/* What an idle device does on a timer is no part of its boot. */
static void prune_idle(struct learner *learner)
{
	struct bpv_stages *stages = learner->stages;
	const struct bpv_observation *first = learner->seen;

	for (int k = stages->count - 1; k > 0 && first->times[k] > first->times[k - 1]; k--) {
		int from = first->times[k - 1], away = 0,
		    to = MIN(first->times[k] + bpv_reach(&stages->scale), first->blocks);

		for (int j = from; j < to; j++)
			away += fabsf(first->smooth[j] - first->idle) > bpv_tuning.level_floor;
		if (away > bpv_reach(&stages->scale) / 2)
			break;
		remove_landmark(learner, k);
	}
}

void bpv_stages_learn(struct bpv_stages *stages, const struct bpv_scale *scale,
		      const struct bpv_trace *const *traces, int own, int count)
{
	/* Until there are observations, alignment takes its rough gain from the first trace. */
	struct bpv_observation first = { .blocks = traces[0]->blocks, .levels = traces[0]->means };
	g_autofree float *dissents = g_new0(float, own);
	g_autofree struct bpv_means *means = g_new(struct bpv_means, count);
	struct learner learner = { stages, traces, count, g_new0(struct bpv_observation, count),
				   means };

	*stages = (struct bpv_stages){ *scale, 1, g_new0(struct bpv_landmark, BPV_MAX_LANDMARKS),
				       .own = own, .boots = &first };
	bpv_stages_align(stages, traces[0], learner.seen);
	bpv_means_init(means, traces[0], 1, 0);
	for (int stride = 1; stride <= BPV_WIDE_STRIDE; stride *= BPV_WIDE_STRIDE) {
		propose(&learner, stride);
		align_all(&learner);
		/* One boot's tile is noisy, so the boots are aligned again to the mean of all. */
		for (int k = 1; k < stages->count; k++)
			average_tile(&learner, k);
		align_all(&learner);
		if (stride == 1)
			measure_dissent(&learner, dissents);
		prune(&learner);
		place_landmarks(&learner);
	}
	prune_idle(&learner);
	prune_racing(&learner);
	/* A faint landmark may have been found only for the sake of one that has gone. */
	do
		align_all(&learner);
	while (own >= BPV_LEAST_WITNESSES && prune_unshown(&learner));

	stages->landmarks = g_renew(struct bpv_landmark, stages->landmarks, stages->count);
	for (int b = 0; b < own; b++)
		learner.seen[b].dissent = dissents[b];
	stages->boots = learner.seen;
	stages->boot_count = count;
	stages->level_floor = bpv_tuning.level_floor;
	stages->restless = bpv_is_restless(stages);
	bpv_stages_derive(stages);
}

void bpv_stages_derive(struct bpv_stages *stages)
{
	stages->lamp = bpv_lamp_swing(stages);
	stages->early = bpv_before_services(stages, stages->boots, stages->count);
}

void bpv_stages_clear(struct bpv_stages *stages)
{
	for (int k = 0; k < stages->count; k++)
		g_free(stages->landmarks[k].tile);
	for (int b = 0; b < stages->boot_count; b++)
		bpv_observation_clear(&stages->boots[b]);
	g_free(stages->landmarks);
	g_free(stages->boots);
	*stages = (struct bpv_stages){ 0 };
}
