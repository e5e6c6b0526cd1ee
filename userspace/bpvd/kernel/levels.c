// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The level stream shows what has no edge yet, or never has one. */
#include <errno.h>
#include <math.h>

#include "../capture.h"
#include "../health.h"
#include "../learn.h"
#include "core/stats.h"
#include "kernel.h"
#include "detect/warm/matcher.h"

#define LEVEL_PERIOD_S 0.05
#define RECENT_LEVELS 200
/* An inrush or a bounce is over by then, and the boot's own level shows. */
#define SETTLED_LEVELS 6
#define TRUE_OFF_LEVELS 3
#define OFF_SETTLING_NS NS_PER_S /* capacitors take their time to empty */

static double sample_period_s(const struct watch *watch)
{
	return watch->status.average / watch->status.rate_hz;
}

static uint32_t period_us(const struct watch *watch, double wanted_s)
{
	return CLAMP(ceil(1e6 * fmax(wanted_s, sample_period_s(watch))), BPV_MIN_PERIOD_US,
		     BPV_MAX_PERIOD_US);
}

/* With a new model, it looks again at the last moments, which the old one had not decided. */
void kernel_restart_levels(struct watch *watch)
{
	const struct bpv_opening *opening = bpvd_capture_opening(watch->device);

	if (opening && watch->levels.next_ns)
		watch->levels.next_ns =
			MAX(1, watch->levels.next_ns - 2 * bpv_opening_delay_s(opening) * NS_PER_S);
	g_clear_pointer(&watch->matcher, bpv_matcher_free);
	g_array_set_size(watch->recent, 0);
	watch->levels.period_us = 0;
	watch->off_count = 0;
}

static void start_stream(struct watch *watch)
{
	const struct bpv_opening *opening = bpvd_capture_opening(watch->device);

	if (opening) {
		watch->levels.period_us = period_us(watch, bpv_opening_period_s(opening));
		watch->matcher = bpv_matcher_new(opening, 1e6 / watch->levels.period_us);
		watch->matcher_start_ns = 0;
	}
	if (!watch->matcher)
		watch->levels.period_us = period_us(watch, LEVEL_PERIOD_S);
}

/* The first rise since @from_ns to the sample, as the kernel would have dated it; or 0. */
static int64_t date_edge(struct kernel *kernel, const struct watch *watch, int64_t from_ns,
			 const struct bpv_extraction *extraction)
{
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(float));
	struct bpv_levels fine = {
		.name = watch->device->name,
		.period_us = period_us(watch, 0),
		.calibration = watch->status.calibration,
		.next_ns = from_ns,
		.values = values,
	};
	float *samples;
	ssize_t edge;

	if (!bpv_netlink_read_levels(kernel->netlink, &(struct bpv_levels *){ &fine }, 1, NULL))
		return 0;
	/* With jitter, a period this short may hold no sample. */
	samples = (float *)values->data;
	for (size_t i = 1; i < values->len; i++)
		samples[i] = isnan(samples[i]) ? samples[i - 1] : samples[i];
	edge = bpvd_find_edge(samples, values->len, 1e6 / fine.period_us, extraction);
	return edge < 0 ? 0 : fine.start_ns + edge * (int64_t)fine.period_us * 1000;
}

/* The index of the first level after the first rise, if the device has been on for long enough. */
static ssize_t find_rise(const GArray *levels, const struct bpv_extraction *extraction)
{
	const float *values = (const float *)levels->data;
	double sign = extraction->inverted ? -1 : 1;
	bool was_off = false;
	ssize_t first = -1;
	size_t on = 0;

	for (size_t i = 0; i < levels->len && on < SETTLED_LEVELS; i++) {
		was_off |= sign * values[i] <= sign * extraction->rearm;
		on = was_off && sign * values[i] > sign * extraction->threshold ? on + 1 : 0;
		first = on && first < 0 ? (ssize_t)i : first;
	}
	return on == SETTLED_LEVELS ? first : -1;
}

static bool is_seeking(const struct watch *watch)
{
	struct bpv_extraction extraction;

	return !watch->matcher && !bpvd_capture_extraction(watch->device, &extraction);
}

/*
 * Sets the threshold while the first boot is still in the ring, and opens its window back then.
 * That ends the window of a smaller rise. False if there is no such boot yet.
 */
static bool seek_threshold(struct kernel *kernel, struct watch *watch)
{
	const struct bpv_levels *levels = &watch->levels;
	int64_t period_ns = (int64_t)levels->period_us * 1000, edge_ns;
	const char *name = watch->device->name;
	struct bpv_extraction extraction = { 0 };
	struct bpv_power_levels found;
	GArray *recent = watch->recent;
	struct bpv_stretch stretch;
	ssize_t rise = -1;

	g_array_append_vals(recent, levels->values->data, levels->values->len);
	stretch =
		(struct bpv_stretch){ (float *)recent->data, recent->len, 1e6 / levels->period_us };
	/* A step that ends near zero is a device going off, and no start on a reversed sensor. */
	if (bpv_find_threshold(&stretch, 1, NAN, &extraction, &found, NULL) &&
	    fabs(found.on) > fabs(found.off) / 2 &&
	    (is_seeking(watch) ||
	     bpvd_capture_is_dwarfed(watch->device, extraction.threshold, found.off)))
		rise = find_rise(recent, &extraction);
	if (rise < 0) {
		g_array_remove_range(recent, 0, recent->len - MIN(recent->len, RECENT_LEVELS));
		return false;
	}
	edge_ns = levels->next_ns - (recent->len - rise) * period_ns;
	edge_ns = date_edge(kernel, watch, edge_ns - SETTLED_LEVELS * period_ns, &extraction) ?:
			  edge_ns;
	if (bpvd_capture_found(watch->device, &extraction, found.off) &&
	    bpvd_capture_extraction(watch->device, &extraction) &&
	    bpv_netlink_set_extraction(kernel->netlink, name, &extraction, NULL))
		bpv_netlink_open_window(kernel->netlink, name, edge_ns, BPV_TRIGGER_EDGE, 0, NULL,
					NULL);
	return true;
}

static void open_warm(struct kernel *kernel, struct watch *watch, const struct bpv_match *match)
{
	int64_t edge_ns = watch->matcher_start_ns + (int64_t)(match->edge_s * NS_PER_S);
	g_autoptr(GError) error = NULL;

	/* The kernel counts a boot that it has no room for, and knows one that it has already. */
	if (bpv_netlink_open_window(kernel->netlink, watch->device->name, edge_ns, BPV_TRIGGER_WARM,
				    match->skipped_s, NULL, &error) ||
	    error->code == EEXIST || error->code == ENOSPC)
		return;
	bpvd_health_lost(watch->device, 1, "a warm reboot was recognised too late to be captured");
	bpvd_commit(watch->device, NULL);
}

static void seek_reboots(struct kernel *kernel, struct watch *watch)
{
	const struct bpv_levels *levels = &watch->levels;
	const float *values = (const float *)levels->values->data;
	size_t left = levels->values->len;

	if (!watch->matcher_start_ns)
		watch->matcher_start_ns = watch->matcher_next_ns = levels->start_ns;
	if (levels->start_ns > watch->matcher_next_ns)
		bpv_matcher_skip(watch->matcher, (levels->start_ns - watch->matcher_next_ns) /
							 1000 / levels->period_us);
	watch->matcher_next_ns = levels->next_ns;
	bpv_matcher_edge(watch->matcher,
			 (kernel_known_edge_ns(watch) - watch->matcher_start_ns) / 1e9);
	while (left && watch->matcher) {
		struct bpv_match match;
		size_t taken = bpv_matcher_feed(watch->matcher, values, left, &match);

		values += taken;
		left -= taken;
		if (match.found)
			open_warm(kernel, watch, &match);
	}
}

/* A median of several readings, since the last may hold the start of a boot. */
static void measure_off(struct watch *watch)
{
	const struct bpv_levels *levels = &watch->levels;

	if (watch->status.power != BPV_POWER_OFF ||
	    levels->start_ns < watch->status.power_since_ns + OFF_SETTLING_NS) {
		watch->off_count = 0;
		return;
	}
	watch->off_readings[watch->off_count++] =
		bpv_median((float *)levels->values->data, levels->values->len);
	if (watch->off_count < OFF_READINGS)
		return;
	watch->off_count = 0;
	bpvd_health_off_level(watch->device, bpv_median(watch->off_readings, OFF_READINGS));
}

/* An off level far from zero may be that of an idle device, until a model is made with it. */
static bool doubts_off_level(const struct watch *watch)
{
	const struct bpvd_device *device = watch->device;

	return bpvd_is_learning(device) && isnan(device->settings->threshold) &&
	       bpvd_capture_is_below_off(device, 0);
}

/* If the device is switched off for real, the search starts again from there. */
static void seek_true_off(struct watch *watch)
{
	struct bpv_levels *levels = &watch->levels;
	int64_t period_ns = (int64_t)levels->period_us * 1000;

	for (size_t i = 0; i < levels->values->len; i++) {
		float level = g_array_index(levels->values, float, i);

		watch->below_count = bpvd_capture_is_below_off(watch->device, level) ?
					     watch->below_count + 1 :
					     0;
		if (watch->below_count <
		    MAX(TRUE_OFF_LEVELS, TRUE_OFF_LEVELS * LEVEL_PERIOD_S * NS_PER_S / period_ns))
			continue;
		bpvd_health_off_level(watch->device, level);
		if (!doubts_off_level(watch))
			levels->next_ns =
				levels->start_ns +
				((int64_t)i + 1 - (int64_t)watch->below_count) * period_ns;
		watch->below_count = 0;
		return;
	}
}

static bool wants_levels(struct watch *watch)
{
	if (!is_attached(watch) || watch->stale)
		return false;
	if (!watch->levels.period_us)
		start_stream(watch);
	watch->levels.calibration = watch->status.calibration;
	if (watch->matcher || is_seeking(watch) || doubts_off_level(watch) ||
	    bpvd_capture_is_tentative(watch->device) || watch->status.power == BPV_POWER_OFF)
		return true;
	watch->levels.next_ns = watch->status.newest_ns;
	return false;
}

void kernel_follow_levels(struct kernel *kernel)
{
	struct bpv_levels *streams[BPV_MAX_WATCHES];
	struct watch *watches[BPV_MAX_WATCHES];
	size_t count = 0;

	for (size_t i = 0; i < kernel->watches->len && count < BPV_MAX_WATCHES; i++) {
		watches[count] = kernel->watches->pdata[i];
		streams[count] = &watches[count]->levels;
		count += wants_levels(watches[count]);
	}
	if (!count || !bpv_netlink_read_levels(kernel->netlink, streams, count, NULL))
		return;
	for (size_t i = 0; i < count; i++) {
		if (!streams[i]->values->len)
			continue;
		if (is_seeking(watches[i])) {
			seek_threshold(kernel, watches[i]);
			continue;
		}
		if (bpvd_capture_is_tentative(watches[i]->device) &&
		    seek_threshold(kernel, watches[i]))
			continue;
		if (watches[i]->matcher)
			seek_reboots(kernel, watches[i]);
		if (doubts_off_level(watches[i]))
			seek_true_off(watches[i]);
		else
			measure_off(watches[i]);
	}
}
