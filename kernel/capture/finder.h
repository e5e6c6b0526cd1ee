/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a ring's edges into a queue's windows. */
#ifndef BPV_FINDER_H
#define BPV_FINDER_H

#include "edge.h"
#include "queue.h"

struct bpv_finder {
	struct bpv_ring ring;
	struct bpv_queue queue;
	struct bpv_window model; /* what each new window starts from */
	u32 lead_us;

	bool has_threshold;
	struct bpv_threshold threshold;
	struct bpv_edge edge;
	u64 scanned; /* the ring's index of the next sample for @edge */
	u64 restarted; /* and of its first since it last forgot its state */
	bool restarted_by_gap;
	s64 last_boot_ns;
	bool dropped; /* since that boot */

	enum bpv_power power;
	s64 power_since_ns, watching_since_ns, blind_since_ns;
	u32 changes; /* enum bpv_change, not yet announced */
};

void bpv_finder_init(struct bpv_finder *finder);
void bpv_finder_destroy(struct bpv_finder *finder);

/* The samples over which edges are found, at this interval. */
u32 bpv_finder_span(u64 interval_ns);
int bpv_finder_set_interval(struct bpv_finder *finder, u64 interval_ns);

/* NULL for none. */
void bpv_finder_set_threshold(struct bpv_finder *finder, const struct bpv_threshold *threshold);
void bpv_finder_set_length(struct bpv_finder *finder, u32 length_us);

void bpv_finder_put(struct bpv_finder *finder, const s32 *values, const s64 *times_ns, u32 count,
		    bool after_gap);

/* No samples will come for now. */
void bpv_finder_interrupt(struct bpv_finder *finder, enum bpv_end reason);

/* And those that come later may be from another input. */
void bpv_finder_forget(struct bpv_finder *finder);

/* Those that come later are of another kind: it needs a new threshold, and knows no boot in them. */
void bpv_finder_change_format(struct bpv_finder *finder, const struct bpv_format *format);

/* Fails as BPV_CMD_OPEN_WINDOW does. */
int bpv_finder_open_at(struct bpv_finder *finder, s64 edge_ns, bool warm, u32 skipped_us, u64 *id);

#endif
