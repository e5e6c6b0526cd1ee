// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Puts a window's samples, each with its own time, on the even grid that a boot needs. */
#include <inttypes.h>
#include <math.h>

#include "core/stats.h"
#include "input/netlink/format.h"
#include "input/netlink/window.h"

/*
 * A hole of more than this many median intervals is a gap. Every scheduler makes such holes at
 * high rates, so one that is too short for a detector to see is bridged.
 */
#define HOLE_INTERVALS 5
#define BRIDGED_SHARE (1.0 / 300)

/* Samples from a sample clock are taken as they are. Their times are in whole microseconds. */
#define EVEN_SHARE 0.05
#define EVEN_US 1.5

/* The rate has changed if the mean intervals of the window's parts differ by this factor. */
#define RATE_CHANGE 1.3
#define PARTS 8
#define MIN_PART_STEPS 32
/* Counted samples are even, unless their bursts come this far from where they should. */
#define COUNTED_DRIFT_US 100000

/* Fewer steps than this say less of the rate than the kernel does. */
#define MIN_STEPS 8
#define MAX_GAP_SLOTS (1 << 24)

struct timing {
	const uint32_t *times_us;
	size_t count;
	double hole_us, interval_us;
};

static double time_us(const struct timing *timing, size_t i)
{
	return timing->times_us[i] & ~BPV_TIME_GAP;
}

static double step_us(const struct timing *timing, size_t i)
{
	return time_us(timing, i) - time_us(timing, i - 1);
}

static bool after_gap(const struct timing *timing, size_t i)
{
	return timing->times_us[i] & BPV_TIME_GAP || (i && step_us(timing, i) > timing->hole_us);
}

static double find_hole_us(const struct timing *timing, const struct bpv_window_info *info)
{
	g_autofree float *steps = NULL;

	if (info->time_source == BPV_TIME_COUNTED || timing->count <= MIN_STEPS)
		return INFINITY;
	steps = g_new(float, timing->count - 1);
	for (size_t i = 1; i < timing->count; i++)
		steps[i - 1] = step_us(timing, i);
	return fmax(HOLE_INTERVALS * bpv_quantile_in_place(steps, timing->count - 1, 0.5),
		    BRIDGED_SHARE * info->length_us);
}

/* Over the steps that lead to samples @from to @to, gaps aside. NaN if they are too few. */
static double mean_step_us(const struct timing *timing, size_t from, size_t to, size_t least)
{
	size_t steps = 0;
	double sum = 0;

	for (size_t i = MAX(from, 1); i < to; i++) {
		if (!after_gap(timing, i)) {
			sum += step_us(timing, i);
			steps++;
		}
	}
	return steps >= least && sum > 0 ? sum / steps : NAN;
}

static bool is_even(const struct timing *timing)
{
	double tolerance_us = fmax(EVEN_SHARE * timing->interval_us, EVEN_US);

	for (size_t i = 1; i < timing->count; i++)
		if (fabs(step_us(timing, i) - timing->interval_us) > tolerance_us &&
		    !after_gap(timing, i))
			return false;
	return true;
}

static bool parts_differ(const struct timing *timing)
{
	size_t parts = MIN(PARTS, timing->count / (2 * MIN_PART_STEPS));
	double least = INFINITY, most = 0;

	for (size_t part = 0; part < parts; part++) {
		double mean = mean_step_us(timing, timing->count / parts * part,
					   timing->count / parts * (part + 1), MIN_PART_STEPS);

		least = fmin(least, mean);
		most = fmax(most, mean);
	}
	return most > RATE_CHANGE * least;
}

static bool drifts(const struct timing *timing, const double *slots)
{
	double limit_us = fmax(COUNTED_DRIFT_US, HOLE_INTERVALS * timing->interval_us);

	for (size_t i = 0; i < timing->count; i++)
		if (fabs((slots[i] - slots[0]) * timing->interval_us - time_us(timing, i)) >
		    limit_us)
			return true;
	return false;
}

/* Where each sample falls on the grid. The edge falls on a slot, and each gap holds one. */
static double *place(const struct timing *timing, size_t edge, bool even)
{
	double *slots = g_new0(double, timing->count);
	double shift;

	slots[0] = !edge && after_gap(timing, 0);
	for (size_t i = 1; i < timing->count; i++) {
		double steps = step_us(timing, i) / timing->interval_us;

		if (after_gap(timing, i))
			steps = fmax(even ? round(steps) : steps, 2);
		else if (even)
			steps = 1;
		slots[i] = slots[i - 1] + steps;
	}
	shift = slots[edge] - floor(slots[edge]);
	for (size_t i = 0; i < timing->count; i++)
		slots[i] -= shift;
	return slots;
}

static void interpolate(struct bpv_boot *boot, const struct bpv_window *window,
			const struct timing *timing, const double *slots)
{
	struct bpv_calibration calibration = bpv_format_calibration(&window->info.format);
	const int32_t *values = (const void *)window->values->data;
	size_t i = 0;

	for (size_t slot = 0; slot < boot->count; slot++) {
		double value = NAN;

		while (i < timing->count && slots[i] < slot)
			i++;
		if (i < timing->count && slots[i] == slot)
			value = values[i];
		else if (i && i < timing->count && !after_gap(timing, i))
			value = values[i] + ((double)values[i - 1] - values[i]) *
						    (slots[i] - slot) / (slots[i] - slots[i - 1]);
		boot->samples[slot] = calibration.zero + value * calibration.step;
	}
}

/* A full window that ends in a gap is as long as it should be. */
static size_t count_slots(const struct bpv_window_info *info, const struct timing *timing,
			  const double *slots, size_t edge)
{
	double missing_us =
		time_us(timing, edge) + info->length_us - time_us(timing, timing->count - 1);
	double last = slots[timing->count - 1];

	if (info->end == BPV_END_FULL && missing_us > fmax(HOLE_INTERVALS * timing->interval_us,
							   BRIDGED_SHARE * info->length_us))
		last += missing_us / timing->interval_us - 1;
	return floor(last) + 1;
}

static struct bpv_boot *resample(const char *name, const struct bpv_window *window)
{
	const struct bpv_window_info *info = &window->info;
	struct timing timing = { .times_us = (const void *)window->times_us->data,
				 .count = window->times_us->len };
	bool counted = info->time_source == BPV_TIME_COUNTED;
	size_t edge = MIN(info->edge, timing.count - 1);
	g_autofree double *slots = NULL;
	struct bpv_boot *boot;

	timing.hole_us = find_hole_us(&timing, info);
	timing.interval_us = mean_step_us(&timing, 0, timing.count, MIN_STEPS);
	if (isnan(timing.interval_us))
		timing.interval_us = info->interval_ns / 1e3;
	timing.interval_us = fmax(timing.interval_us, (time_us(&timing, edge) + info->length_us) /
							      (timing.count + MAX_GAP_SLOTS));
	slots = place(&timing, edge, counted || is_even(&timing));

	boot = bpv_boot_new(name, count_slots(info, &timing, slots, edge),
			    1e6 / timing.interval_us);
	interpolate(boot, window, &timing, slots);
	boot->rate_changed = counted ? drifts(&timing, slots) : parts_differ(&timing);
	/* A boot that began somewhere in a gap starts with that gap. */
	if (edge == info->edge)
		boot->edge = (size_t)slots[edge] - after_gap(&timing, edge);
	else
		boot->edge = boot->count;
	return boot;
}

static enum bpv_boot_end boot_end(enum bpv_end end)
{
	switch (end) {
	case BPV_END_OPEN:
		return BPV_BOOT_OPEN;
	case BPV_END_FULL:
		return BPV_BOOT_FULL;
	case BPV_END_POWER_LOST:
		return BPV_BOOT_POWER_LOST;
	default:
		return BPV_BOOT_CUT;
	}
}

struct bpv_boot *bpv_window_to_boot(const struct bpv_window *window)
{
	const struct bpv_window_info *info = &window->info;
	struct bpv_calibration calibration = bpv_format_calibration(&info->format);
	g_autofree char *name = g_strdup_printf("%016" PRIx64, info->id);
	struct bpv_boot *boot = window->values->len ?
					resample(name, window) :
					bpv_boot_new(name, 0, 1e9 / info->interval_ns);

	boot->start_s = boot->edge / boot->rate_hz;
	boot->recorded_us = info->edge_unix_us;
	boot->clip_low = calibration.clip_low;
	boot->clip_high = calibration.clip_high;
	boot->unit = calibration.unit;
	boot->end = boot_end(info->end);
	boot->trigger = info->warm ? BPV_TRIGGER_WARM : BPV_TRIGGER_EDGE;
	boot->skipped_s = info->skipped_us / 1e6;
	return boot;
}
