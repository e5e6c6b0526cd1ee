// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Off is a level at one end of the range, where the device rests before it boots. Both ends are
 * tried, since a sensor may be wired either way, and the one that looks more like off wins.
 */
#include "extract/threshold.h"

#include <math.h>

#include "core/error.h"
#include "core/stats.h"

/* Shares of the range of levels. */
#define QUIET_SHARE 0.25 /* noise is measured below this */
#define FLOOR_SHARE 0.02 /* this near to the floor is off, however small the noise */
#define STANDBY_SHARE 0.12 /* a level below this that lasts is standby, not a boot's first stage */
#define BOOT_SHARE 0.2 /* a boot gets at least this far */
#define NEAR_ZERO_SHARE 0.15

#define STANDBY_S 2.0
#define LONGEST_BOOT_S 600
#define OFF_DEVIATIONS 4 /* of the noise: this near to the floor is off */
#define CLEAR_DEVIATIONS 7 /* between off and on, so that noise reaches no threshold */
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

/* One reading of the series, with the sign that was tried. */
struct reading {
	double off, on; /* @on is NaN if nothing rises */
	double usual, highest; /* of the boots' levels */
	size_t rises;
	double likeness; /* how much @off looks like an off level */
};

static float median3(float a, float b, float c)
{
	return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

static double quantile(const GArray *values, double share)
{
	return bpv_quantile((float *)values->data, values->len, share);
}

static void join(struct series *series, const struct bpv_stretch *stretches, size_t count,
		 float sign)
{
	float top = -INFINITY, *to = series->values;

	series->floor = INFINITY;
	for (const struct bpv_stretch *stretch = stretches; stretch < stretches + count;
	     stretch++) {
		const float *from = stretch->values;

		for (size_t i = 0; i < stretch->count; i++, to++) {
			bool inner = i && i + 1 < stretch->count &&
				     !isnan(from[i - 1] + from[i] + from[i + 1]);

			*to = sign * (inner ? median3(from[i - 1], from[i], from[i + 1]) : from[i]);
			/* A level lasts through a gap, so that a start within one counts. */
			if (i && isnan(*to))
				*to = to[-1];
			series->floor = fminf(series->floor, *to);
			top = fmaxf(top, *to);
		}
		*to++ = NAN;
	}
	series->range = top - series->floor;
}

/* From the steps between levels near the floor, before smoothing. */
static double measure_noise(const struct series *series, const struct bpv_stretch *stretches,
			    size_t count)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(float));
	double quiet = series->floor + QUIET_SHARE * series->range;
	const float *smooth = series->values;

	for (size_t i = 0; i < count; smooth += stretches[i++].count + 1) {
		for (size_t j = 1; j < stretches[i].count; j++) {
			float step = fabsf(stretches[i].values[j] - stretches[i].values[j - 1]);

			if (smooth[j] <= quiet && smooth[j - 1] <= quiet && !isnan(step))
				g_array_append_val(steps, step);
		}
	}
	return steps->len ? quantile(steps, 0.5) / MAD_OF_STEPS : 0;
}

static double margin(const struct series *series)
{
	return MAX(OFF_DEVIATIONS * series->noise, FLOOR_SHARE * series->range);
}

static double median_up_to(const struct series *series, double limit, size_t *count)
{
	g_autofree float *low = g_new(float, series->count);

	*count = 0;
	for (size_t i = 0; i < series->count; i++)
		if (series->values[i] <= limit)
			low[(*count)++] = series->values[i];
	return bpv_quantile_in_place(low, *count, 0.5);
}

/*
 * The highest low level from which the device starts: standby after being plugged in, or the off
 * level of a recording with more offset. An idle level follows a boot, so it is never taken.
 */
static double find_standby(const struct series *series, double off)
{
	const float *values = series->values;
	double low = off + STANDBY_SHARE * series->range, cut = off + margin(series), standby = off;
	size_t start = 0;
	bool resting = false;

	for (size_t i = 0; i < series->count; i++) {
		if (isnan(values[i]) || values[i] <= cut) {
			resting = !isnan(values[i]);
			start = i + 1;
		} else if (values[i] > low) {
			if (resting && i - start >= MAX(STANDBY_S * series->rate_hz, 3))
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
			lowest = MIN(lowest, median3(values[i], values[i + 1], values[i + 2]));
	}
	return isinf(lowest) ? bpv_quantile(values + first, end - first, 0) : lowest;
}

static void measure_boots(const struct series *series, double cut, struct reading *reading)
{
	g_autoptr(GArray) lows = g_array_new(FALSE, FALSE, sizeof(float));
	g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(float));
	const float *values = series->values;

	for (size_t start = 1, end; start < series->count; start = end + 1) {
		float peak = -INFINITY, low;
		size_t count;

		for (end = start; values[end] > cut; end++)
			peak = MAX(peak, values[end]);
		if (!(values[start - 1] <= cut) || peak < reading->off + BOOT_SHARE * series->range)
			continue;
		count = MIN(end - start, LONGEST_BOOT_S * series->rate_hz + 1);
		low = lowest_steady(values + start, count, reading->off);
		g_array_append_val(lows, low);
		g_array_append_vals(levels, values + start, count);
	}
	reading->rises = lows->len;
	/* One odd boot does not decide, and a mode with a lower stage does. */
	reading->on = quantile(lows, 0.25);
	reading->usual = quantile(levels, 0.5);
	reading->highest = quantile(levels, 0.98);
}

/* Off is near zero, comes first, lasts, and lies far from all other levels. */
static double rate_likeness(const struct series *series, const struct bpv_stretch *stretches,
			    size_t count, double cut, const struct reading *reading)
{
	double starts = 0, resting = 0, apart = 0;
	const float *values = series->values;
	bool near_zero = fabs(reading->off) < NEAR_ZERO_SHARE * series->range;

	for (size_t i = 0; i < count; values += stretches[i++].count + 1)
		starts += values[0] <= cut;
	for (size_t i = 0; i < series->count; i++)
		resting += series->values[i] <= cut;
	if (reading->rises)
		apart = (reading->on - reading->off) / series->range;
	return 1.5 * near_zero + starts / count + apart + 0.25 * resting / series->count;
}

static void read_series(struct series *series, const struct bpv_stretch *stretches, size_t count,
			float sign, struct reading *reading)
{
	size_t resting;
	double cut;

	join(series, stretches, count, sign);
	series->noise = measure_noise(series, stretches, count);
	reading->off = median_up_to(series, series->floor + 1.5 * margin(series), &resting);
	reading->off = find_standby(series, reading->off);
	cut = reading->off + margin(series);
	measure_boots(series, cut, reading);
	reading->likeness = rate_likeness(series, stretches, count, cut, reading);
}

/* On top of a large level, only a clear step into several stages is a boot. */
static bool is_load_step(const struct reading *reading, double noise)
{
	double step = reading->on - reading->off, stages = reading->highest - reading->on;

	if (fabs(reading->off) < step)
		return false;
	return step < 0.3 * (reading->usual - reading->off) ||
	       stages < MAX(0.1 * step, CLEAR_DEVIATIONS * noise);
}

static bool check_reading(const struct series *series, const struct reading *reading, float sign,
			  GError **error)
{
	if (!(series->range > 1.5 * CLEAR_DEVIATIONS * series->noise))
		return bpv_fail(
			error,
			"the signal is a flat line at %.4g; check the sensor and the channel",
			sign * (series->floor + series->range / 2));
	if (!reading->rises)
		return bpv_fail(
			error,
			"the level never rises from off; start recording before the device is switched on");
	if (reading->on - reading->off < CLEAR_DEVIATIONS * series->noise ||
	    is_load_step(reading, series->noise))
		return bpv_fail(
			error,
			"the step from %.4g to %.4g looks like a running device's load, not a start from off; if it is one, give --threshold",
			sign * reading->off, sign * reading->on);
	return true;
}

bool bpv_find_threshold(const struct bpv_stretch *stretches, size_t count, double threshold,
			struct bpv_extraction *extraction, struct bpv_power_levels *found,
			GError **error)
{
	struct series series[2] = { { .count = count } };
	struct reading readings[2], *reading;
	g_autofree float *values = NULL;
	bool inverted;
	float sign;

	for (size_t i = 0; i < count; i++) {
		series->count += stretches[i].count;
		series->rate_hz += stretches[i].rate_hz / count;
	}
	series->values = values = g_new(float, series->count);
	series[1] = series[0];
	read_series(&series[0], stretches, count, 1, &readings[0]);
	read_series(&series[1], stretches, count, -1, &readings[1]);
	inverted = readings[1].likeness > readings[0].likeness;
	/* A threshold that the levels never cross leaves nothing to choose. */
	if (!(readings[0].off <= threshold && -readings[1].off >= threshold) && !isnan(threshold))
		inverted = threshold < 0;
	reading = &readings[inverted];
	sign = inverted ? -1 : 1;

	if (isnan(threshold)) {
		if (series->count == count)
			return bpv_fail(error, "the recording is too short to hold a boot");
		if (!check_reading(&series[inverted], reading, sign, error))
			return false;
		threshold = sign * (reading->off + reading->on) / 2;
	}
	*found = (struct bpv_power_levels){ sign * reading->off, sign * reading->on,
					    reading->rises };
	extraction->inverted = inverted;
	extraction->threshold = threshold;
	extraction->rearm = threshold;
	if (reading->off < sign * threshold)
		extraction->rearm = found->off + REARM_SHARE * (threshold - found->off);
	return true;
}
