// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Evidence is the logarithm of a likelihood ratio: a boot against a running device. That either
 * goes on as its recent past predicts, or changes at random, on any scale of time and of level.
 */
#include "detect/warm/chain.h"

#define SQRT_2_PI 2.5066282746310002
/* How far off a step is looked for, and how near a loop's turns are to each other. */
#define DEVIATIONS 4
/* The most segments, or levels, in a loop's turn. */
#define TURN 4
/* The one at its end, and one for noise or a ramp. */
#define STEPS_PER_SEGMENT 2
/* So much of a boot ROM may be a cold boot's wait for supplies and clocks. */
#define COLD_SHARE 0.25
/* A first step may be off by this share of its height. It only saves time. */
#define HEIGHT_SHARE 0.25

/* The evidence lost to an @error. The tails are longer than a Gaussian's (Huber's loss). */
static double misfit(double error, double spread)
{
	double deviations = fabs(error / spread);

	return deviations < 2 ? deviations * deviations / 2 : 2 * deviations - 2;
}

/* What an exact fit shows, if a random change would put the value anywhere in @range. */
static double rarity(double range, double spread)
{
	return log(range / (spread * SQRT_2_PI));
}

/*
 * Most false matches are brief, or begin in code that the running device runs too. One such piece
 * of code can give any evidence, so a match must also last as long as what it skipped.
 */
static void add(struct bpv_chain *chain, double evidence)
{
	double rom_s = bpv_opening_rom_s(chain->opening);
	double skipped = chain->joined_s / rom_s, unseen = MAX(1 - chain->reached_s / rom_s, 0);
	double cost = bpv_tuning.rom_cost * (unseen + skipped + skipped * skipped);

	evidence = MAX(evidence, -bpv_tuning.warm_outlier);
	chain->evidence += chain->segment->repeats ? MIN(evidence, 0) : evidence;
	chain->peak = MAX(chain->peak, chain->evidence);
	if (chain->reached_s >= 2 * chain->joined_s)
		chain->score = MAX(chain->score, chain->evidence - cost);
}

/* The time from the edge at that @share of @segment. */
static double time_at(const struct bpv_segment *segment, double share)
{
	return segment->start_s + share * segment->seconds;
}

/* Weighs a @part of the next segment, if that ends at @end_s. False if it is an outlier. */
static bool add_level(struct bpv_chain *chain, const struct bpv_part *part,
		      const struct bpv_bins *bins, double end_s)
{
	struct bpv_fit *fit = &chain->fit;
	double seconds = end_s - chain->at_s, range = bpv_tuning.warm_jump, predicted = INFINITY;
	double level = bpv_bins_mean(bins, chain->at_s + part->from * seconds,
				     chain->at_s + part->to * seconds) -
		       fit->offset - fit->gain * part->level;
	double with_offset = fit->offset_variance + fit->covariance * part->level;
	double with_gain = fit->covariance + fit->gain_variance * part->level;
	double variance = with_offset + with_gain * part->level + part->spread * part->spread;
	double error = level - part->level, spread = sqrt(variance), evidence;

	/* It may be up or down from the last level, unless it is the chain's first. */
	if (chain->reached_s) {
		range = fmin(range, 2 * bpv_tuning.warm_scales *
					    (fabs(level - part[-1].level) + part->spread));
		predicted = part->predicted;
	}
	evidence = fmin(rarity(range, spread), misfit(level - predicted, spread)) -
		   misfit(error, spread);
	chain->reached_s = time_at(chain->segment, part->to);
	add(chain, evidence);
	if (!(evidence > -bpv_tuning.warm_outlier))
		return false;
	fit->offset += with_offset / variance * error;
	fit->gain += with_gain / variance * error;
	fit->offset_variance -= with_offset * with_offset / variance;
	fit->covariance -= with_offset * with_gain / variance;
	fit->gain_variance -= with_gain * with_gain / variance;
	return true;
}

/* A time that is rounded to a bin has a variance of a twelfth of that squared. */
static double length_variance(const struct bpv_segment *segment, const struct bpv_bins *bins)
{
	return segment->spread * segment->spread + bins->bin_s * bins->bin_s / 12;
}

/* How far off either end of the next segment is looked for. */
static double range_s(const struct bpv_chain *chain)
{
	return fmin(DEVIATIONS * sqrt(chain->at_variance), chain->segment->seconds / 2);
}

/* How far apart a running device would have its steps. Hum or a loop puts one near any time. */
static double chance_spacing_s(const struct bpv_chain *chain, const struct bpv_bins *bins)
{
	double rate = 1 / (bpv_tuning.warm_scales * chain->segment->seconds);

	if (bins->steps > chain->steps)
		rate += (double)(bins->steps - chain->steps) /
			(bpv_bins_now_s(bins) - chain->started_s);
	return 1 / rate;
}

/*
 * Looks for the step at one end of the next segment, which is due at *@at_s, and moves that there.
 * Any height will do: other code comes before the boot ROM, and other firmware may follow it.
 * Returns the evidence of the length. Noise may hide a step, so that costs none.
 */
static double time_step(const struct bpv_chain *chain, const struct bpv_bins *bins, double *at_s)
{
	struct bpv_step step = bpv_bins_find_step(bins, *at_s, range_s(chain));
	double spread = sqrt(chain->at_variance);
	double evidence =
		rarity(chance_spacing_s(chain, bins), spread) - misfit(step.at_s - *at_s, spread);

	if (!step.height || !(evidence > 0) ||
	    fabs(step.at_s - *at_s) > chain->segment->seconds / 2)
		return 0;
	*at_s = step.at_s;
	return evidence;
}

/* Goes on to the next segment, which starts at @at_s, unless the chain has lost too much. */
static void move_on(struct bpv_chain *chain, const struct bpv_bins *bins, double at_s)
{
	const struct bpv_segment *segment = ++chain->segment;

	if (segment == chain->opening->segments + chain->opening->count ||
	    chain->evidence < chain->peak - 2 * bpv_tuning.warm_outlier) {
		chain->segment = NULL;
		return;
	}
	chain->steps += STEPS_PER_SEGMENT;
	chain->at_s = at_s;
	chain->at_variance += length_variance(segment, bins);
	chain->due_s = at_s + segment->seconds + range_s(chain) + bpv_bins_delay_s(bins);
}

void bpv_chain_follow(struct bpv_chain *chain, const struct bpv_bins *bins)
{
	const struct bpv_segment *segment = chain->segment;
	double end_s = chain->at_s + segment->seconds, timing = time_step(chain, bins, &end_s);

	for (size_t i = segment->first_part; i < segment->end_part; i++)
		add_level(chain, &chain->opening->parts[i], bins, end_s);
	add(chain, timing);
	if (timing)
		chain->at_variance = 0;
	move_on(chain, bins, end_s);
}

/* Begins the chain with the part @first of @segment. False if one from there on does not fit. */
static bool join(struct bpv_chain *chain, const struct bpv_opening *opening,
		 const struct bpv_segment *segment, size_t first, const struct bpv_bins *bins,
		 double end_s)
{
	double drift = bpv_tuning.warm_drift * bpv_tuning.warm_drift;

	*chain = (struct bpv_chain){
		.opening = opening,
		.edge_s = end_s - segment->seconds - segment->start_s,
		.joined_s = time_at(segment, opening->parts[first].from),
		.score = -INFINITY,
		.segment = segment,
		.at_s = end_s - segment->seconds,
		.at_variance = length_variance(segment, bins),
		.started_s = end_s,
		.steps = bins->steps,
		.fit = { .offset_variance = drift, .gain_variance = drift },
	};
	for (size_t i = first; i < segment->end_part; i++) {
		if (!add_level(chain, &opening->parts[i], bins, end_s))
			return false;
	}
	/* The first part may fit by chance, and a reset only resembles a cold boot's start. */
	chain->sure_s = MAX(time_at(segment, opening->parts[first].to),
			    MIN(chain->reached_s, bpv_opening_rom_s(opening) * COLD_SHARE));
	return true;
}

bool bpv_chain_start(struct bpv_chain *chain, const struct bpv_opening *opening,
		     const struct bpv_segment *segment, const struct bpv_bins *bins,
		     const struct bpv_step *step)
{
	size_t first = segment->first_part;

	if (!(fabs(step->height - segment->height) <
	      opening->least_step + HEIGHT_SHARE * fabs(segment->height)))
		return false;
	/* A reset may cut a segment short. */
	while (!join(chain, opening, segment, first, bins, step->at_s)) {
		if (++first == segment->end_part)
			return false;
	}
	if (first == segment->first_part) {
		chain->started_s = chain->at_s;
		chain->steps += STEPS_PER_SEGMENT - bpv_bins_steps_since(bins, chain->at_s);
		add(chain, time_step(chain, bins, &chain->at_s));
	}
	chain->at_variance = 0;
	move_on(chain, bins, step->at_s);
	return true;
}

static bool is_alike(const struct bpv_opening *opening, const struct bpv_segment *segment,
		     const struct bpv_segment *other)
{
	const struct bpv_part *part = &opening->parts[segment->end_part - 1];

	return fabs(other->seconds - segment->seconds) <
		       DEVIATIONS * segment->spread + opening->period_s &&
	       fabs(opening->parts[other->end_part - 1].level - part->level) <
		       DEVIATIONS * part->spread;
}

/* A running device holds its level, returns to a recent one, or goes on with a ramp. */
static double predict(const struct bpv_part *part, size_t earlier)
{
	double nearest = earlier > 1 ? 2 * part[-1].level - part[-2].level : INFINITY;

	for (const struct bpv_part *other = part - MIN(earlier, TURN); other < part; other++) {
		if (fabs(other->level - part->level) < fabs(nearest - part->level))
			nearest = other->level;
	}
	return nearest;
}

void bpv_opening_derive(struct bpv_opening *opening)
{
	opening->span_s = 0;
	for (size_t i = 0; i < opening->count; i++) {
		struct bpv_segment *segment = &opening->segments[i];

		segment->start_s = opening->span_s;
		opening->span_s += segment->seconds;
		for (size_t back = 1; back <= MIN(i, TURN); back++)
			segment->repeats |= is_alike(opening, segment, segment - back);
	}
	for (size_t i = 1; i < opening->part_count; i++)
		opening->parts[i].predicted = predict(&opening->parts[i], i);
}
