/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel's windows, and the boots that they hold. */
#ifndef BPV_NETLINK_WINDOW_H
#define BPV_NETLINK_WINDOW_H

#include "core/boot.h"
#include "input/netlink/client.h"

struct bpv_window_info {
	uint64_t id;
	char name[BPV_NAME_SIZE]; /* the watch's */
	enum bpv_end end;
	enum bpv_time_source time_source;
	struct bpv_format format;
	uint32_t count, edge, average;
	uint32_t length_us, skipped_us;
	uint64_t interval_ns;
	int64_t start_ns, edge_ns, edge_unix_us;
	bool warm;
};

struct bpv_window {
	struct bpv_window_info info;
	GArray *values; /* of int32_t */
	GArray *times_us; /* of uint32_t, after info.start_ns, perhaps with BPV_TIME_GAP */
};

/* An empty window, for bpv_netlink_read_window() to fill. */
struct bpv_window *bpv_window_new(uint64_t id);
void bpv_window_free(struct bpv_window *window);

typedef struct bpv_window bpv_window;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_window, bpv_window_free)

/* A new array of struct bpv_window_info: open and queued windows, each watch's oldest first. */
GArray *bpv_netlink_list_windows(struct bpv_netlink *netlink, GError **error);

/* Fetches what @window lacks, and renews its info. Call it again while the window is open. */
bool bpv_netlink_read_window(struct bpv_netlink *netlink, struct bpv_window *window,
			     GError **error);

/* Frees the kernel's copy. Only for the verifier, and only once the boot is on disk. */
bool bpv_netlink_ack_window(struct bpv_netlink *netlink, uint64_t id, GError **error);

/*
 * Opens a window with its edge at a past time, and ends the open one there. ERANGE if the ring
 * does not hold that time, EEXIST if the open window is no older, ENOSPC if the boot is lost to
 * a full queue. @trigger and @skipped_s come back in the boot. @id may be NULL.
 */
bool bpv_netlink_open_window(struct bpv_netlink *netlink, const char *name, int64_t edge_ns,
			     enum bpv_trigger trigger, double skipped_s, uint64_t *id,
			     GError **error);

/* A new boot, named by the window's id in 16 hex digits: on an even grid, with NaN in gaps. */
struct bpv_boot *bpv_window_to_boot(const struct bpv_window *window);

#endif
