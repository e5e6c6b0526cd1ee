// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Off is a level at one end of the range, where the device rests before it boots. Both ends are
 * tried, since a sensor may be wired either way, and the one that looks more like off wins.
 */
#include "extract/threshold.h"

#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "capture/edge.h"
#include "extract/start.h"

/* Shares of the range of levels. */
#define QUIET_SHARE 0.25 /* noise is measured below this */
#define FLOOR_SHARE 0.02 /* this near to the floor is off, however small the noise */
#define REST_S 0.2 /* a running device's dips are shorter */
#define STANDBY_SHARE 0.12 /* a level below this that lasts is standby, not a boot's first stage */
#define DRIFT_SHARE 0.15 /* a recording whose floor is higher never shows off */
#define BOOT_SHARE 0.2 /* a boot gets at least this far */
#define NEAR_ZERO_SHARE 0.12

#define STANDBY_S 2.0
#define BURST_S 0.5 /* a start from standby lasts longer */
#define LONGEST_BOOT_S 600
#define OFF_DEVIATIONS 4 /* of the noise: this near to the floor is off */
#define CLEAR_DEVIATIONS 7 /* between off and on, so that noise reaches no threshold */
#define FLAT_DEVIATIONS 10 /* noise alone spans less */
#define PASSING_LEVELS 2 /* that a step may catch on its way */
#define STEADY_SHARE 0.25 /* of its height: how much a steady level may move in three steps */
#define REARM_SHARE 0.5 /* of the way from off to the threshold */
#define MAD_OF_STEPS 0.954 /* the median step of white noise, in deviations */

/* All stretches in one, smoothed, with a NaN after each and the sign that is being tried. */
struct series {
	float *values;
	size_t count;
	double rate_hz;
	float floor, range;
	double noise;
};

/* What the series shows with the sign that was tried. */
struct trial {
	double off, on; /* @on is NaN if nothing rises */
	double usual, stages; /* a boot's median level, and the span of its levels */
	size_t rises;
	size_t starts; /* stretches that begin at @off */
	size_t longest_rest;
	double noise;
	double drift; /* the span of the stretches' off levels, of which @off is the middle */
	bool clear; /* the rises are starts from off */
};

static double quantile(const GArray *values, double share)
{
	return bpv_quantile((float *)values->data, values->len, share);
}

static void join(struct series *series, const struct bpv_stretch *stretches, size_t count,
		 float sign)
{
	float floor = INFINITY, top = -INFINITY, *to = series->values;

	for (const struct bpv_stretch *stretch = stretches; stretch < stretches + count;
	     stretch++) {
		const float *from = stretch->values;

		for (size_t i = 0; i < stretch->count; i++, to++) {
			bool inner = i && i + 1 < stretch->count &&
				     !isnan(from[i - 1] + from[i] + from[i + 1]);

			*to = sign *
			      (inner ? bpv_median_of_three(from[i - 1], from[i], from[i + 1]) :
				       from[i]);
			/* A level lasts through a gap, so that a start within one counts. */
			if (i && isnan(*to))
				*to = to[-1];
			floor = MIN(*to, floor);
			top = MAX(*to, top);
		}
		*to++ = NAN;
	}
	series->floor = floor;
	series->range = top - floor;
}

/* Takes out the offsets that drift gave the stretches. Returns the largest. */
static double level_floors(struct series *series, const struct bpv_stretch *stretches, size_t count)
{
	float *values = series->values, largest = 0;

	for (size_t i = 0; i < count; values += stretches[i++].count + 1) {
		float drift = INFINITY;

		for (size_t j = 0; j < stretches[i].count; j++)
			drift = MIN(values[j] - series->floor, drift);
		if (!(drift <= DRIFT_SHARE * series->range))
			continue;
		largest = MAX(largest, drift);
		for (size_t j = 0; j < stretches[i].count; j++)
			values[j] -= drift;
	}
	return largest;
}

/* From the steps, before smoothing, between levels in the lowest @share of the range. */
static double measure_noise(const struct series *series, const struct bpv_stretch *stretches,
			    size_t count, double share)
{
	g_autofree float *steps = g_new(float, series->count);
	double quiet = series->floor + share * series->range;
	const float *smooth = series->values;
	size_t taken = 0;

	for (size_t i = 0; i < count; smooth += stretches[i++].count + 1) {
		for (size_t j = 1; j < stretches[i].count; j++) {
			float step = fabsf(stretches[i].values[j] - stretches[i].values[j - 1]);

			if (smooth[j] <= quiet && smooth[j - 1] <= quiet && !isnan(step))
				steps[taken++] = step;
		}
	}
	return taken ? bpv_quantile_in_place(steps, taken, 0.5) / MAD_OF_STEPS : 0;
}

static double margin(const struct series *series)
{
	return MAX(OFF_DEVIATIONS * series->noise, FLOOR_SHARE * series->range);
}

static double median_up_to(const struct series *series, double limit)
{
	g_autofree float *low = g_new(float, series->count);
	size_t count = 0;

	for (size_t i = 0; i < series->count; i++)
		if (series->values[i] <= limit)
			low[count++] = series->values[i];
	return bpv_quantile_in_place(low, count, 0.5);
}

/* Whether the rise at @place is soon back at the @level that it came from, as a radio's is. */
static bool is_burst(const struct series *series, size_t place, double level)
{
	const float *values = series->values;

	for (size_t i = place; i < place + BURST_S * series->rate_hz && !isnan(values[i]); i++)
		if (values[i] <= level + margin(series))
			return true;
	return false;
}

/*
 * The highest low level from which the device starts, such as standby after being plugged in. An
 * idle level follows a boot, so it is never taken.
 */
static double find_standby(const struct series *series, double off)
{
	const float *values = series->values;
	double low = off + STANDBY_SHARE * series->range, cut = off + margin(series), standby = off;
	size_t least = MAX(ceil(STANDBY_S * series->rate_hz), 3), start = 0;
	bool resting = false;

	for (size_t i = 0; i < series->count; i++) {
		if (isnan(values[i]) || values[i] <= cut) {
			resting = !isnan(values[i]);
			start = i + 1;
		} else if (resting && values[i] > low) {
			bool lasted = i - start >= least;

			if (lasted && is_burst(series, i, bpv_median(values + i - least, least)))
				continue;
			if (lasted)
				standby = MAX(standby, bpv_median(values + start, i - start));
			resting = false;
		}
	}
	return standby;
}

/* Leaves out the ramp at the start and the decay at the end, which pass through every level. */
static float lowest_steady(const float *values, size_t count, double off)
{
	float lowest = INFINITY;
	size_t first = 0, end = count;

	while (first + 1 < end &&
	       values[first + 1] - values[first] > STEADY_SHARE / 4 * (values[first] - off))
		first++;
	while (end > first + 1 && values[end - 2] > values[end - 1])
		end--;
	for (size_t i = first; i + 2 < end; i++) {
		float least = MIN(MIN(values[i], values[i + 1]), values[i + 2]);
		float most = MAX(MAX(values[i], values[i + 1]), values[i + 2]);

		if (most - least <= STEADY_SHARE * (most - off))
			lowest = MIN(lowest,
				     bpv_median_of_three(values[i], values[i + 1], values[i + 2]));
	}
	return isinf(lowest) ? bpv_quantile(values + first, end - first, 0) : lowest;
}

/* The runs above @cut that begin below it and get as high as a boot does. */
static GArray *find_power_ons(const struct series *series, double cut, double off)
{
	GArray *ons = g_array_new(FALSE, FALSE, sizeof(struct bpv_power_on));
	const float *values = series->values;

	for (size_t start = 1, end; start < series->count; start = end + 1) {
		struct bpv_power_on on = { .rise_s = start / series->rate_hz };
		float peak = -INFINITY;

		for (end = start; values[end] > cut; end++)
			peak = MAX(peak, values[end]);
		on.length_s = (end - start) / series->rate_hz;
		on.power_lost = !isnan(values[end]);
		if (values[start - 1] <= cut && peak >= off + BOOT_SHARE * series->range)
			g_array_append_val(ons, on);
	}
	return ons;
}

static void measure_boots(const struct series *series, double cut, struct trial *trial)
{
	g_autoptr(GArray) lows = g_array_new(FALSE, FALSE, sizeof(float));
	g_autoptr(GArray) usuals = g_array_new(FALSE, FALSE, sizeof(float));
	g_autoptr(GArray) stages = g_array_new(FALSE, FALSE, sizeof(float));
	g_autoptr(GArray) ons = find_power_ons(series, cut, trial->off);

	for (size_t i = 0; i < ons->len; i++) {
		const struct bpv_power_on *on = &g_array_index(ons, struct bpv_power_on, i);
		const float *values = series->values + lround(on->rise_s * series->rate_hz);
		size_t count = MAX(lround(MIN(on->length_s, LONGEST_BOOT_S) * series->rate_hz), 1);
		float low;

		if (bpv_classify_start(on, ons->len - i, INFINITY) == BPV_START_FALSE)
			continue;
		low = lowest_steady(values, count, trial->off);
		g_array_append_val(lows, low);
		g_array_append_val(usuals, (float){ bpv_median(values, count) });
		g_array_append_val(stages, (float){ bpv_quantile(values, count, 0.98) - low });
	}
	trial->rises = lows->len;
	/* One odd boot does not decide, and a mode with a lower stage does. */
	trial->on = quantile(lows, 0.25);
	trial->usual = quantile(usuals, 0.5);
	trial->stages = quantile(stages, 0.25);
}

static size_t count_within(const struct series *series, double above, double up_to)
{
	size_t count = 0;

	for (size_t i = 0; i < series->count; i++)
		count += series->values[i] > above && series->values[i] <= up_to;
	return count;
}

/*
 * On top of a large level, such as a second machine's, a start is told from a running device's
 * work only by its form: a rest, one clear step, and then stages that all stay well up.
 */
static bool is_load_step(const struct series *series, const struct trial *trial, double cut)
{
	double step = trial->on - trial->off;
	size_t resting = count_within(series, -INFINITY, cut);
	size_t between = count_within(series, cut, trial->off + 0.6 * step);

	if (fabs(trial->off) < step / 2)
		return false;
	return step < 0.4 * (trial->usual - trial->off) ||
	       trial->stages < MAX(0.15 * step, OFF_DEVIATIONS * series->noise) ||
	       between > PASSING_LEVELS * trial->rises + resting / 50 ||
	       resting < MAX(PASSING_LEVELS, REST_S * series->rate_hz) * trial->rises;
}

static void try_sign(struct series *series, const struct bpv_stretch *stretches, size_t count,
		     float sign, struct trial *trial)
{
	const float *values = series->values;
	double cut;

	join(series, stretches, count, sign);
	*trial = (struct trial){ .drift = level_floors(series, stretches, count) };
	trial->noise = series->noise = measure_noise(series, stretches, count, QUIET_SHARE);
	trial->off =
		find_standby(series, median_up_to(series, series->floor + 1.5 * margin(series)));
	cut = trial->off + margin(series);
	measure_boots(series, cut, trial);
	trial->clear = trial->rises && trial->on - trial->off > CLEAR_DEVIATIONS * series->noise &&
		       !is_load_step(series, trial, cut);
	for (size_t i = 0, run = 0; i < series->count; i++) {
		run = values[i] <= cut ? run + 1 : 0;
		trial->longest_rest = MAX(trial->longest_rest, run);
	}
	for (size_t i = 0; i < count; values += stretches[i++].count + 1)
		trial->starts += values[0] <= cut;
	trial->off += trial->drift / 2;
	trial->on += trial->drift / 2;
}

/* Off is near zero, gives clear boots, comes first, lasts, is quiet and lies far from the rest. */
static double likeness(const struct trial *trial, const struct trial *other, double range,
		       size_t stretches)
{
	double near_zero = MAX(0, 1 - fabs(trial->off) / (NEAR_ZERO_SHARE * range));
	double quiet = other->noise > 1.5 * trial->noise;
	double lasts = trial->longest_rest > 2 * other->longest_rest;
	double apart = trial->rises ? (trial->on - trial->off) / range : 0;
	/* One recording may start anywhere by chance. Several do not. */
	double first = (double)trial->starts / stretches * (stretches > 2 ? 2.5 : 0.75);

	return 3 * near_zero + 1.5 * trial->clear + first + 0.5 * (lasts + quiet) + 2 * apart;
}

static bool explain(const struct series *series, const struct trial *trial, double noise,
		    float sign, GError **error)
{
	if (!(series->range > FLAT_DEVIATIONS * noise))
		return bpv_fail(
			error,
			"the signal is a flat line at %.4g; check the sensor and the channel",
			sign * trial->off);
	if (!trial->rises)
		return bpv_fail(error, "the level never rises from off; start recording before the "
				       "device is switched on");
	return bpv_fail(error,
			"the step from %.4g to %.4g looks like a running device's load, not a "
			"start from off; if it is one, give --threshold",
			sign * trial->off, sign * trial->on);
}

bool bpv_find_threshold(const struct bpv_stretch *stretches, size_t count, double threshold,
			struct bpv_extraction *extraction, struct bpv_power_levels *found,
			GError **error)
{
	struct series series = { .count = count };
	struct trial plain, reversed, *trial;
	g_autofree float *values = NULL;
	double highest_off;
	float sign;

	for (size_t i = 0; i < count; i++) {
		series.count += stretches[i].count;
		series.rate_hz += stretches[i].rate_hz / count;
	}
	series.values = values = g_new0(float, series.count);
	try_sign(&series, stretches, count, 1, &plain);
	try_sign(&series, stretches, count, -1, &reversed);
	sign = likeness(&reversed, &plain, series.range, count) >
			       likeness(&plain, &reversed, series.range, count) ?
		       -1 :
		       1;
	/* A threshold that the levels never cross leaves nothing to choose. */
	if (!isnan(threshold) && !(plain.off <= threshold && threshold <= -reversed.off))
		sign = threshold < 0 ? -1 : 1;
	trial = sign < 0 ? &reversed : &plain;

	if (isnan(threshold)) {
		if (series.count < count + BPV_EDGE_MIN_SPAN)
			return bpv_fail(error, "the recording is too short to hold a boot");
		if (!trial->clear)
			return explain(&series, trial,
				       measure_noise(&series, stretches, count, INFINITY), sign,
				       error);
		threshold = sign * (trial->off + trial->on) / 2;
	}
	*found = (struct bpv_power_levels){ sign * trial->off, sign * trial->on, trial->rises };
	extraction->inverted = sign < 0;
	extraction->threshold = threshold;
	extraction->rearm = threshold;
	highest_off = trial->off + trial->drift / 2;
	if (highest_off < sign * threshold)
		extraction->rearm =
			sign * highest_off + REARM_SHARE * (threshold - sign * highest_off);
	return true;
}
