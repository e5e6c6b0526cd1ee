// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The level stream shows what has no edge yet, or never has one. */
#include <errno.h>
#include <math.h>

#include "device/capture.h"
#include "extract/dip.h"
#include "source/kernel/kernel.h"
#include "detect/warm/matcher.h"

/* How many levels before the one that rose the edge is sought. */
#define EDGE_REACH_LEVELS 6
#define FINE_PERIOD_S 0.0004

static uint32_t period_at_us(double rate_hz, double wanted_s)
{
	return CLAMP(ceil(1e6 * fmax(wanted_s, 1 / rate_hz)), BPV_MIN_PERIOD_US, BPV_MAX_PERIOD_US);
}

static uint32_t period_us(const struct watch *watch, double wanted_s)
{
	return period_at_us(watch->status.sample_hz, wanted_s);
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

/* A window's lead shows only the time off. */
struct bpv_break kernel_find_break(struct kernel *kernel, const struct watch *watch,
				   int64_t edge_ns)
{
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(float));
	struct bpv_levels view = {
		.name = watch->device->name,
		/* With jitter, a period of one sample may hold none. */
		.period_us = period_us(watch,
				       fmax(1.0 / BPV_BREAK_VIEW_HZ, 2 / watch->status.sample_hz)),
		.calibration = watch->status.calibration,
		.next_ns = edge_ns - BPV_BREAK_VIEW_S * NS_PER_S,
		.values = values,
	};
	size_t count = BPV_BREAK_VIEW_S * 1e6 / view.period_us;

	if (!watch->status.has_threshold || view.next_ns < watch->status.oldest_ns ||
	    !bpv_netlink_read_levels(kernel->netlink, &(struct bpv_levels *){ &view }, 1, NULL) ||
	    values->len < count)
		return (struct bpv_break){ 0 };
	return bpv_find_break((float *)values->data, count, &watch->status.extraction);
}

/*
 * Gives the kernel the first threshold while the boot that showed it is still in the ring, and
 * opens its window back then: at the first rise since @from_ns, or else at @edge_ns unless that is
 * 0. That ends the window of a smaller rise.
 */
static void open_first(struct kernel *kernel, struct watch *watch, int64_t from_ns, int64_t edge_ns)
{
	const char *name = watch->device->name;
	struct bpv_extraction extraction;

	bpvd_extraction(&watch->device->state, &extraction);
	/* A reduction changes the samples' rate and format. */
	if (!bpv_netlink_set_extraction(kernel->netlink, name, &extraction, NULL) ||
	    !bpv_netlink_get_watch(kernel->netlink, name, &watch->status, NULL))
		return;
	edge_ns = date_edge(kernel, watch, from_ns, &extraction) ?: edge_ns;
	if (edge_ns)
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

/* Whether it has changed the reduction, which makes the levels that were read worthless. */
static bool seek_reduction(struct kernel *kernel, struct watch *watch)
{
	struct bpv_levels *samples = &watch->samples;
	const struct bpv_watch_status *status = &watch->status;
	struct bpv_block block = { 0 };

	if (!bpvd_seeks_reduction(&watch->device->state))
		return false;
	samples->period_us = period_at_us(status->rate_hz / status->average, FINE_PERIOD_S);
	samples->unreduced = status->extraction.reduction.level_hz;
	samples->calibration = status->unreduced_calibration;
	samples->next_ns = MAX(samples->next_ns,
			       watch->levels.start_ns - watch->levels.period_us * INT64_C(1000));
	if (!bpv_netlink_read_levels(kernel->netlink, &samples, 1, NULL))
		return false;
	block.samples = (float *)samples->values->data;
	block.count = samples->values->len;
	if (bpvd_follow_samples(&watch->follower, watch->device, &block, 1e6 / samples->period_us,
				samples->calibration.clip_high - samples->calibration.clip_low) <=
	    0)
		return false;
	open_first(kernel, watch, 0, 0);
	return true;
}

static void follow(struct kernel *kernel, struct watch *watch)
{
	/* A new threshold restarts the stream. */
	struct bpv_levels levels = watch->levels;
	int64_t period_ns = (int64_t)levels.period_us * 1000;
	ssize_t rise;

	if (seek_reduction(kernel, watch))
		return;
	if (watch->matcher)
		seek_reboots(kernel, watch);
	rise = bpvd_follow_levels(&watch->follower, watch->device, (float *)levels.values->data,
				  levels.values->len, levels.period_us / 1e6);
	if (rise > 0)
		open_first(kernel, watch, levels.next_ns - (rise + EDGE_REACH_LEVELS) * period_ns,
			   levels.next_ns - rise * period_ns);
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
