// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A device's mark says how far it was watched: the module's "instance", the start of the unbroken
 * watch ("since_ns"), the last moment that bpvd knew it to go on ("seen_ns", "seen_us"), and the
 * counts of "lost" boots and "resets". Where the kernel now says otherwise, something was missed.
 * It also keeps the newest boot's edge ("edge_ns"), which the kernel's ring soon forgets.
 */
#include "../capture.h"
#include "../health.h"
#include "kernel.h"

static int64_t mark_of(const struct watch *watch, const char *key)
{
	return bpv_integer_at(watch->device->record.mark, key);
}

void kernel_set_mark(struct watch *watch, const char *key, json_t *value)
{
	json_t **mark = &watch->device->record.mark;

	*mark = *mark ?: json_object();
	json_object_set_new(*mark, key, value);
}

void kernel_note_edge(struct watch *watch, int64_t edge_ns)
{
	watch->last_edge_ns = edge_ns;
	kernel_set_mark(watch, "edge_instance", json_integer(watch->status.instance));
	kernel_set_mark(watch, "edge_ns", json_integer(edge_ns));
}

/* Another instance of the module may run on another boot's clock. */
int64_t kernel_known_edge_ns(const struct watch *watch)
{
	if (watch->last_edge_ns ||
	    mark_of(watch, "edge_instance") != (int64_t)watch->status.instance)
		return watch->last_edge_ns;
	return mark_of(watch, "edge_ns");
}

static bool is_same_module(const struct watch *watch)
{
	return mark_of(watch, "instance") == (int64_t)watch->status.instance;
}

static bool is_unbroken(const struct watch *watch)
{
	return is_same_module(watch) &&
	       mark_of(watch, "since_ns") == watch->status.watching_since_ns;
}

static void tell_span(struct watch *watch, int64_t from_us, int64_t to_ns, const char *what)
{
	int64_t to_us = bpv_boottime_to_unix_us(to_ns);

	/* A gateway without a battery starts with an earlier time. It was blind since it started. */
	if (from_us > to_us)
		from_us = bpv_boottime_to_unix_us(0);
	bpvd_health_unwatched(watch->device, from_us, to_us, watch->last_edge_ns < to_ns, what);
}

static void tell_break(struct watch *watch)
{
	const struct bpv_watch_status *status = &watch->status;
	int64_t from_ns = watch->blind_since_ns		?:
				  is_same_module(watch) ? status->blind_since_ns :
							  0;

	/* Before its first threshold a device is new or learning anew, and has been said to be. */
	if (mark_of(watch, "seen_us"))
		tell_span(watch,
			  from_ns ? bpv_boottime_to_unix_us(from_ns) : mark_of(watch, "seen_us"),
			  status->watching_since_ns, "not watched");
}

/* The kernel finds edges by itself, but only bpvd finds warm reboots, as far back as the ring. */
static bool tell_absence(struct watch *watch)
{
	int64_t seen_ns = MAX(mark_of(watch, "seen_ns"), watch->levels.next_ns);

	if (!bpvd_capture_opening(watch->device) || watch->status.oldest_ns <= seen_ns)
		return false;
	tell_span(watch, bpv_boottime_to_unix_us(seen_ns), watch->status.oldest_ns,
		  "not watched for warm reboots");
	return true;
}

/* By how much a counter of the kernel's has grown since this last returned more than 0. */
static uint64_t count_news(struct watch *watch, const char *key, uint64_t count)
{
	g_autofree char *instance_key = g_strconcat(key, "_instance", NULL);
	uint64_t told = mark_of(watch, key);

	if (mark_of(watch, instance_key) != (int64_t)watch->status.instance || told > count)
		told = 0;
	if (count != told) {
		kernel_set_mark(watch, instance_key, json_integer(watch->status.instance));
		kernel_set_mark(watch, key, json_integer(count));
	}
	return count - told;
}

static bool tell_losses(struct watch *watch)
{
	uint64_t lost = count_news(watch, "lost", watch->status.counters.lost);

	if (lost)
		bpvd_health_lost(watch->device, lost, "the kernel's queue was full");
	return lost;
}

static bool tell_resets(struct watch *watch)
{
	uint64_t resets = count_news(watch, "resets", watch->status.counters.resets);

	if (resets)
		bpvd_emit(watch->device, BPV_EVENT_SENSOR_RESET,
			  "the ADC lost its settings (the chip was reset); they were restored");
	return resets;
}

static bool tell_coverage(struct watch *watch)
{
	const struct bpv_watch_status *status = &watch->status;
	struct bpv_extraction extraction;

	if (!bpvd_capture_extraction(watch->device, &extraction))
		kernel_set_mark(watch, "seen_us", json_integer(0));
	if (!status->watching_since_ns) {
		if (is_same_module(watch) && !watch->blind_since_ns)
			watch->blind_since_ns = status->blind_since_ns;
		return false;
	}
	if (is_unbroken(watch))
		return tell_absence(watch);
	tell_break(watch);
	kernel_set_mark(watch, "instance", json_integer(status->instance));
	kernel_set_mark(watch, "since_ns", json_integer(status->watching_since_ns));
	return true;
}

/* Without news the mark moves only in memory, until the next heartbeat saves it. */
void kernel_account(struct watch *watch)
{
	const struct bpv_watch_status *status = &watch->status;
	bool news;

	/* The boots that wait came first, and their verdicts must not outlive this news. */
	if (bpvd_is_busy(watch->device))
		return;
	news = tell_coverage(watch);
	news |= tell_losses(watch);
	news |= tell_resets(watch);
	if (status->watching_since_ns) {
		kernel_set_mark(watch, "seen_ns", json_integer(status->newest_ns));
		kernel_set_mark(watch, "seen_us",
				json_integer(bpv_boottime_to_unix_us(status->newest_ns)));
	}
	if (news && bpvd_commit(watch->device, NULL) && status->watching_since_ns)
		watch->blind_since_ns = 0;
}
