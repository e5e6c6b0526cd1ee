// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compares the kernel's account of a watch with the device's position, and tells what was missed. */
#include "device/capture.h"
#include "source/kernel/kernel.h"

void kernel_note_edge(struct watch *watch, int64_t edge_ns)
{
	struct bpvd_position *position = &watch->device->position;

	watch->last_edge_ns = position->edge_ns = edge_ns;
	position->edge_instance = watch->status.instance;
}

/* Another instance of the module may run on another boot's clock. */
int64_t kernel_known_edge_ns(const struct watch *watch)
{
	const struct bpvd_position *position = &watch->device->position;

	if (watch->last_edge_ns || position->edge_instance != (int64_t)watch->status.instance)
		return watch->last_edge_ns;
	return position->edge_ns;
}

static bool is_same_module(const struct watch *watch)
{
	return watch->device->position.instance == (int64_t)watch->status.instance;
}

static void tell_span(struct bpvd_step *step, const struct watch *watch, int64_t from_us,
		      int64_t to_ns, const char *what)
{
	int64_t to_us = bpv_boottime_to_unix_us(to_ns);

	/* A gateway without a battery starts with an earlier time. It was blind since it started. */
	if (from_us > to_us)
		from_us = bpv_boottime_to_unix_us(0);
	bpvd_on_unwatched(step, from_us, to_us, watch->last_edge_ns < to_ns, what);
}

static void tell_break(struct bpvd_step *step, const struct watch *watch)
{
	const struct bpv_watch_status *status = &watch->status;
	int64_t seen_us = watch->device->position.seen_us;
	int64_t from_ns = watch->blind_since_ns		?:
				  is_same_module(watch) ? status->blind_since_ns :
							  0;

	/* Before its first threshold a device is new or learning anew, and has been said to be. */
	if (seen_us)
		tell_span(step, watch, from_ns ? bpv_boottime_to_unix_us(from_ns) : seen_us,
			  status->watching_since_ns, "not watched");
	else if (watch->last_edge_ns < status->watching_since_ns)
		bpvd_on_missed_start(step);
}

/* The kernel finds edges by itself, but only bpvd finds warm reboots, as far back as the ring. */
static void tell_absence(struct bpvd_step *step, const struct watch *watch)
{
	int64_t seen_ns = MAX(watch->device->position.seen_ns, watch->levels.next_ns);

	if (bpvd_opening(&step->state) && watch->status.oldest_ns > seen_ns)
		tell_span(step, watch, bpv_boottime_to_unix_us(seen_ns), watch->status.oldest_ns,
			  "not watched for warm reboots");
}

/* By how much a counter of the kernel's has grown since it was @told of. */
static uint64_t count_news(const struct watch *watch, struct bpvd_told_count *told, uint64_t count)
{
	bool same =
		told->instance == (int64_t)watch->status.instance && (uint64_t)told->count <= count;
	uint64_t news = count - (same ? told->count : 0);

	*told = (struct bpvd_told_count){ watch->status.instance, count };
	return news;
}

static void tell_coverage(struct bpvd_step *step, struct watch *watch)
{
	struct bpvd_position *position = &watch->device->position;
	const struct bpv_watch_status *status = &watch->status;
	struct bpv_extraction extraction;

	if (!bpvd_extraction(&step->state, &extraction))
		position->seen_us = 0;
	bpvd_on_watching(step, status->watching_since_ns);
	if (!status->watching_since_ns) {
		if (is_same_module(watch) && !watch->blind_since_ns)
			watch->blind_since_ns = status->blind_since_ns;
		return;
	}
	if (is_same_module(watch) && position->since_ns == status->watching_since_ns)
		tell_absence(step, watch);
	else
		tell_break(step, watch);
	position->instance = status->instance;
	position->since_ns = status->watching_since_ns;
	position->seen_ns = status->newest_ns;
	position->seen_us = bpv_boottime_to_unix_us(status->newest_ns);
}

/* Without news the position moves only in memory, until the next heartbeat saves it. */
void kernel_account(struct watch *watch)
{
	struct bpvd_position *position = &watch->device->position;
	const struct bpv_watch_status *status = &watch->status;
	struct bpvd_step *step = bpvd_begin(watch->device);
	uint64_t lost = count_news(watch, &position->lost, status->counters.lost);

	tell_coverage(step, watch);
	if (lost)
		bpvd_on_lost_boots(step, lost, "the kernel's queue was full");
	if (count_news(watch, &position->resets, status->counters.resets))
		bpvd_on_adc_reset(step, "the chip was reset", true);
	if (bpvd_commit(watch->device) && status->watching_since_ns)
		watch->blind_since_ns = 0;
}
