/* SPDX-License-Identifier: GPL-2.0 */
/* All watches, by name. Every function here but exit needs bpv_lock. */
#ifndef BPV_REGISTRY_H
#define BPV_REGISTRY_H

#include "tap.h"

/* A watch keeps its slot for life, so a dump can resume from one. Free slots are NULL. */
extern struct bpv_watch *bpv_watches[BPV_MAX_WATCHES];

/* Each is NULL to leave the setting alone. */
struct bpv_size_changes {
	const u32 *length_us, *lead_us, *budget_bytes, *level_hz;
	bool mains; /* goes with @level_hz */
};

struct bpv_watch *bpv_registry_find(const char *name);

/* Creates, changes or reattaches a watch. */
struct bpv_watch *bpv_registry_set(const char *name, const struct bpv_input *input,
				   const struct bpv_size_changes *changes,
				   struct netlink_ext_ack *extack);

void bpv_registry_delete(struct bpv_watch *watch);

/* Deletes all watches, and refuses new ones. */
void bpv_registry_exit(void);

#endif
