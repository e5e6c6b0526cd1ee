// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "source/levels.h"

#include <math.h>

#include "core/stats.h"
#include "device/capture.h"
#include "extract/threshold.h"

/* An inrush or a bounce is over by then, and the boot's own level shows. */
#define SETTLED_LEVELS 6
/* The rise that shows a reduction must lie within the samples that bpv.ko can still reduce. */
#define SUMMARY_LEVELS 60
#define HUM_SHARE 0.001 /* of the sensor's range */
#define TRUE_OFF_LEVELS 3
#define OFF_SETTLING_S 1 /* capacitors take their time to empty */

void bpvd_follower_clear(struct bpvd_follower *follower)
{
	g_clear_pointer(&follower->recent, g_array_unref);
	g_clear_pointer(&follower->summary, bpv_summary_free);
}

static void forget_levels(struct bpvd_follower *follower)
{
	g_clear_pointer(&follower->recent, g_array_unref);
	follower->below_count = follower->off_count = 0;
	follower->off_s = 0;
}

void bpvd_follower_break(struct bpvd_follower *follower)
{
	bpvd_follower_clear(follower);
	forget_levels(follower);
}

static void keep_recent(struct bpvd_follower *follower, size_t count)
{
	GArray *recent = follower->recent;

	g_array_remove_range(recent, 0, recent->len - MIN(recent->len, count));
}

/* An off level far from zero may be that of an idle device, until a model is made with it. */
static bool seeks_true_off(const struct bpvd_state *state)
{
	return bpvd_is_learning(state) && isnan(state->settings->threshold) &&
	       bpvd_is_below_off(state, 0);
}

bool bpvd_wants_levels(const struct bpvd_state *state)
{
	return bpvd_seeks_threshold(state) || bpvd_seeks_reduction(state) ||
	       seeks_true_off(state) || state->off_since_us || state->frozen ||
	       bpvd_is_noisy(state);
}

static bool check_frozen(struct bpvd_follower *follower, struct bpvd_device *device, float level)
{
	bool was_frozen = device->state.frozen, changed = level != follower->repeated;
	bool first = !follower->repeated_s;

	if (isnan(level))
		return true;
	follower->repeated = level;
	follower->repeated_s = (changed ? 0 : follower->repeated_s) + follower->period_s;
	if (was_frozen ?
		    first || !changed :
		    changed || follower->repeated_s < bpvd_repeat_limit_s(&device->state, level))
		return true;
	return bpvd_tell(device, bpvd_on_frozen, !was_frozen);
}

/* If the device is switched off for real, the search starts again from there. */
static bool seek_true_off(struct bpvd_follower *follower, struct bpvd_device *device, float level)
{
	follower->below_count =
		bpvd_is_below_off(&device->state, level) ? follower->below_count + 1 : 0;
	if (follower->below_count <
	    TRUE_OFF_LEVELS * fmax(1, BPVD_LEVEL_PERIOD_S / follower->period_s))
		return true;
	keep_recent(follower, follower->below_count);
	follower->below_count = 0;
	return bpvd_tell(device, bpvd_on_off_level, level);
}

/* A median of several readings, since the last may hold the start of a boot. */
static void measure_off(struct bpvd_follower *follower, struct bpvd_device *device,
			const float *levels, size_t count)
{
	bool settled = follower->off_s >= OFF_SETTLING_S;

	follower->off_s =
		device->state.off_since_us ? follower->off_s + count * follower->period_s : 0;
	if (!settled || !follower->off_s) {
		follower->off_count = 0;
		return;
	}
	follower->off_readings[follower->off_count++] = bpv_median(levels, count);
	if (follower->off_count < BPVD_OFF_READINGS)
		return;
	follower->off_count = 0;
	bpvd_tell(device, bpvd_on_off_level, bpv_median(follower->off_readings, BPVD_OFF_READINGS));
}

/* The index of the first level after the first rise, if the device has been on for long enough. */
static ssize_t find_rise(const struct bpv_stretch *levels, const struct bpv_extraction *extraction)
{
	bool was_off = false;
	ssize_t first = -1;
	size_t on = 0;

	for (size_t i = 0; i < levels->count && on < SETTLED_LEVELS; i++) {
		was_off |= bpv_level_is_off(extraction, levels->values[i]);
		on = was_off && bpv_level_is_on(extraction, levels->values[i]) ? on + 1 : 0;
		first = on && first < 0 ? (ssize_t)i : first;
	}
	return on == SETTLED_LEVELS ? first : -1;
}

/* A step that ends near zero is a device going off, and no start on a reversed sensor. */
static bool is_start(const struct bpv_power_levels *found)
{
	return fabs(found->on) > fabs(found->off) / 2;
}

/* A rise that is surely no boot need not cost an inconclusive one before it is given up. */
static bool is_too_small(const struct bpv_power_levels *found, double threshold, double range)
{
	if (!isnan(threshold))
		return (found->off < threshold) != (threshold < found->on);
	return fabs(found->on - found->off) < HUM_SHARE * range;
}

int bpvd_follow_samples(struct bpvd_follower *follower, struct bpvd_device *device,
			const struct bpv_block *block, double rate_hz, double range)
{
	double chosen = device->state.settings->threshold;
	struct bpv_extraction extraction = { 0 };
	struct bpv_power_levels found;

	if (!bpvd_seeks_reduction(&device->state) || rate_hz != follower->summary_hz)
		g_clear_pointer(&follower->summary, bpv_summary_free);
	if (!bpvd_seeks_reduction(&device->state))
		return 0;
	follower->summary_hz = rate_hz;
	follower->summary = follower->summary ?: bpv_summary_new(rate_hz);
	bpv_summary_keep_last(follower->summary, SUMMARY_LEVELS);
	bpv_summary_add(follower->summary, block);
	if (!bpv_summary_find(&follower->summary, 1, NAN, false, &extraction, &found, NULL) ||
	    !is_start(&found) || is_too_small(&found, chosen, range) ||
	    !bpvd_wants_reduction(&device->state, &extraction, found.off))
		return 0;
	if (!isnan(chosen))
		extraction.threshold = chosen;
	return bpvd_tell(device, bpvd_on_threshold, &extraction, found.off) ? 1 : -1;
}

static ssize_t seek_threshold(struct bpvd_follower *follower, struct bpvd_device *device)
{
	const struct bpv_stretch recent = { (float *)follower->recent->data, follower->recent->len,
					    1 / follower->period_s };
	struct bpv_extraction extraction = { .reduction = follower->reduction };
	struct bpv_power_levels found;
	ssize_t rise;

	if (!bpv_find_threshold(&recent, 1, NAN, &extraction, &found, NULL) || !is_start(&found) ||
	    !bpvd_wants_threshold(&device->state, extraction.threshold, found.off))
		return 0;
	rise = find_rise(&recent, &extraction);
	if (rise < 0)
		return 0;
	if (!bpvd_tell(device, bpvd_on_threshold, &extraction, found.off))
		return -1;
	return (ssize_t)recent.count - rise;
}

ssize_t bpvd_follow_levels(struct bpvd_follower *follower, struct bpvd_device *device,
			   const float *levels, size_t count, double period_s)
{
	const struct bpvd_state *state = &device->state;
	struct bpv_reduction reduction = bpvd_reduction(state);
	bool stored = true;

	if (!count)
		return 0;
	if (period_s != follower->period_s || reduction.level_hz != follower->reduction.level_hz)
		forget_levels(follower);
	follower->reduction = reduction;
	follower->period_s = period_s;
	follower->recent = follower->recent ?: g_array_new(FALSE, FALSE, sizeof(float));
	keep_recent(follower, bpvd_is_learning(state) || state->lost ? BPVD_RECENT_LEVELS : 0);
	for (size_t i = 0; i < count; i++) {
		g_array_append_val(follower->recent, levels[i]);
		stored = stored && check_frozen(follower, device, levels[i]) &&
			 (!seeks_true_off(state) || seek_true_off(follower, device, levels[i]));
	}
	if (!stored)
		return -1;
	if (!seeks_true_off(state))
		measure_off(follower, device, levels, count);
	return bpvd_seeks_threshold(state) ? seek_threshold(follower, device) : 0;
}
