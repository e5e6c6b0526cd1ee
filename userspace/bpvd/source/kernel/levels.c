// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The level stream shows what has no edge yet, or never has one. */
#include <errno.h>
#include <math.h>

#include "device/capture.h"
#include "source/kernel/kernel.h"
#include "detect/warm/matcher.h"

/* How many levels before the one that rose the edge is sought. */
#define EDGE_REACH_LEVELS 6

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
	const struct bpv_opening *opening = bpvd_opening(&watch->device->state);

	if (opening && watch->levels.next_ns)
		watch->levels.next_ns =
			MAX(1, watch->levels.next_ns - 2 * bpv_opening_delay_s(opening) * NS_PER_S);
	g_clear_pointer(&watch->matcher, bpv_matcher_free);
	watch->levels.period_us = 0;
}

static void start_stream(struct watch *watch)
{
	const struct bpv_opening *opening = bpvd_opening(&watch->device->state);

	if (opening) {
		watch->levels.period_us = period_us(watch, bpv_opening_period_s(opening));
		watch->matcher = bpv_matcher_new(opening, 1e6 / watch->levels.period_us);
		watch->matcher_start_ns = 0;
	}
	if (!watch->matcher)
		watch->levels.period_us = period_us(watch, BPVD_LEVEL_PERIOD_S);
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

/*
 * Gives the kernel the first threshold while the boot that showed it, so many levels @ago, is still
 * in the ring, and opens its window back then. That ends the window of a smaller rise.
 */
static void open_first(struct kernel *kernel, struct watch *watch, int64_t end_ns,
		       int64_t period_ns, ssize_t ago)
{
	int64_t edge_ns = end_ns - ago * period_ns;
	const char *name = watch->device->name;
	struct bpv_extraction extraction;

	bpvd_extraction(&watch->device->state, &extraction);
	edge_ns = date_edge(kernel, watch, edge_ns - EDGE_REACH_LEVELS * period_ns, &extraction) ?:
			  edge_ns;
	if (bpv_netlink_set_extraction(kernel->netlink, name, &extraction, NULL))
		bpv_netlink_open_window(kernel->netlink, name, edge_ns, BPV_TRIGGER_EDGE, 0, NULL,
					NULL);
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
	bpvd_tell(watch->device, bpvd_on_lost_boots, 1,
		  "a warm reboot was recognised too late to be captured");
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

static void follow(struct kernel *kernel, struct watch *watch)
{
	/* A new threshold restarts the stream. */
	struct bpv_levels levels = watch->levels;
	ssize_t rise;

	if (watch->matcher)
		seek_reboots(kernel, watch);
	rise = bpvd_follow_levels(&watch->follower, watch->device, (float *)levels.values->data,
				  levels.values->len, levels.period_us / 1e6);
	if (rise > 0)
		open_first(kernel, watch, levels.next_ns, (int64_t)levels.period_us * 1000, rise);
}

static bool wants_levels(struct watch *watch)
{
	if (!is_attached(watch) || watch->stale)
		return false;
	if (!watch->levels.period_us)
		start_stream(watch);
	watch->levels.calibration = watch->status.calibration;
	if (watch->matcher || bpvd_wants_levels(&watch->device->state))
		return true;
	watch->levels.next_ns = watch->status.newest_ns;
	bpvd_follower_break(&watch->follower);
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
	for (size_t i = 0; i < count; i++)
		if (streams[i]->values->len)
			follow(kernel, watches[i]);
}
