/* SPDX-License-Identifier: GPL-2.0 */
/* One channel and one device. */
#ifndef BPV_WATCH_H
#define BPV_WATCH_H

#include <linux/mutex.h>

#include "capture/reduction.h"
#include "capture/timeline.h"
#include "channel.h"

/* The settings that hold while a watch is attached. What is 0 or empty is not given. */
struct bpv_input {
	char adc[BPV_NAME_SIZE];
	char channel[BPV_NAME_SIZE];
	u32 rate_millihz, average, history_ms, shunt_uohm;
	struct bpv_ratio gain;
};

struct bpv_sizes {
	u32 length_us, lead_us, budget_bytes, level_hz;
	bool mains;
};

struct bpv_watch {
	char name[BPV_NAME_SIZE];

	/* Under bpv_lock. The tap's worker reads the last two, under the tap's lock. */
	struct bpv_input input;
	struct bpv_sizes sizes;
	u64 scan_interval_ns; /* what the ring and the budget were made for */
	struct bpv_tap *tap; /* NULL while detached */
	struct list_head tap_node;
	struct bpv_channel channel;

	struct mutex lock; /* guards all below; taken after bpv_lock and the tap's */
	enum bpv_state state;
	struct bpv_finder finder;
	struct bpv_format format; /* of the samples before they are reduced */
	struct bpv_reduction reduction;
	struct bpv_mean mean;
	s64 mean_first_ns;
	bool gap; /* before the next sample that goes into the ring */
	bool flowing; /* samples have come since it was attached */
	u64 samples, gaps, lost_samples, resets;
	size_t reserved_bytes;
};

struct bpv_watch *bpv_watch_new(const char *name);
void bpv_watch_free(struct bpv_watch *watch);

/* Sizes the ring and the budget. On failure the watch runs on as it was. */
int bpv_watch_resize(struct bpv_watch *watch, const struct bpv_sizes *sizes, u64 scan_interval_ns,
		     struct netlink_ext_ack *extack);

/* Takes on @channel's format. A threshold that was set for another is dropped. */
void bpv_watch_bind(struct bpv_watch *watch, const struct bpv_channel *channel, bool same_input);

void bpv_watch_set_state(struct bpv_watch *watch, enum bpv_state state);

struct bpv_scratch {
	s32 values[BPV_BLOCK_SCANS];
	s64 times_ns[BPV_BLOCK_SCANS];
};

void bpv_watch_take(struct bpv_watch *watch, const struct bpv_block *block,
		    struct bpv_scratch *scratch);

enum bpv_window_state {
	BPV_WINDOW_NONE,
	BPV_WINDOW_SPOILT, /* open, but with a gap already */
	BPV_WINDOW_WHOLE,
};

enum bpv_window_state bpv_watch_window_state(struct bpv_watch *watch);

/* The device is on and its boot is over, so the next edge must wait for a drop. */
bool bpv_watch_is_calm(struct bpv_watch *watch);

/* Frees @window. False if it is still open. */
bool bpv_watch_acknowledge(struct bpv_watch *watch, struct bpv_window *window);

void bpv_watch_count_reset(struct bpv_watch *watch);

/* Sends one notice for all that has changed since the last. */
void bpv_watch_announce(struct bpv_watch *watch);

#endif
