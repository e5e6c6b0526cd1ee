/* SPDX-License-Identifier: GPL-2.0 */
/* What the supervisor needs of a tap. All of it is under bpv_lock, unless it says otherwise. */
#ifndef BPV_TAP_PRIVATE_H
#define BPV_TAP_PRIVATE_H

#include "source.h"
#include "supervisor.h"
#include "tap.h"

struct bpv_tap {
	/* Under bpv_lock. Time is counted in ticks, so that a paused machine times nothing out. */
	struct list_head node;
	struct bpv_intake intake;
	struct bpv_source *source;
	u64 interval_ns; /* what the watches are sized for */
	u64 told_interval_ns; /* as measured at the last notice */
	unsigned int quiet_ticks, waited_ticks;
	unsigned int measurements, mismatches;
	struct delayed_work drain;

	struct mutex lock; /* guards all below; @watches is written under both locks */
	struct list_head watches;
	bool flowing; /* the FIFO may be read */
	bool heard; /* scans came since the last tick */
	s64 trusted_from_ns; /* earlier scans may be from a chip that had lost its settings */
	bool dropped; /* such scans, since the last that was taken */
	bool restore_refused; /* as it is while another reader has the ADC's buffer on */
	struct bpv_timeline timeline;
	struct bpv_block block;
	struct bpv_scratch scratch;
};

extern struct list_head bpv_taps;

#define for_each_watch(watch, tap) list_for_each_entry(watch, &(tap)->watches, tap_node)

void bpv_tap_detach(struct bpv_watch *watch, enum bpv_state state);
void bpv_tap_free_if_unused(struct bpv_tap *tap);
void bpv_tap_set_states(struct bpv_tap *tap);
int bpv_tap_restart(struct bpv_tap *tap, struct netlink_ext_ack *extack);

bool bpv_tap_is_silent(const struct bpv_tap *tap);
bool bpv_tap_is_outgrown(struct bpv_tap *tap);
bool bpv_tap_restart_would_spoil(struct bpv_tap *tap, enum bpv_window_state least);

#endif
