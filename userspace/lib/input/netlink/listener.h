/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What bpv.ko multicasts. A listener outlives overflows and the module, and can precede it. */
#ifndef BPV_NETLINK_LISTENER_H
#define BPV_NETLINK_LISTENER_H

#include "input/netlink/alert.h"

/* Any may be NULL. The listener joins only the groups that @notice and @alert ask for. */
struct bpv_listener_ops {
	/* @changes is of enum bpv_change. A NULL @name means that notices were lost: list all. */
	void (*notice)(const char *name, uint32_t changes, void *context);
	/* Each alert once and in order. After an overflow the listener catches up by itself. */
	bpv_alert_fn *alert;
	/* The kernel no longer kept @count alerts that this listener missed. */
	void (*alerts_lost)(uint64_t count, void *context);
	/* The module was loaded or unloaded. Clients opened before are of no more use. */
	void (*module)(bool loaded, void *context);
};

struct bpv_listener;

/* With @past, the first dispatch also gives the alerts that the kernel still keeps. */
struct bpv_listener *bpv_listener_open(const struct bpv_listener_ops *ops, void *context, bool past,
				       GError **error);
void bpv_listener_close(struct bpv_listener *listener);

typedef struct bpv_listener bpv_listener;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_listener, bpv_listener_close)

bool bpv_listener_has_module(const struct bpv_listener *listener);

/* Call bpv_listener_dispatch() once at first, then whenever this is readable. It never changes. */
int bpv_listener_fd(const struct bpv_listener *listener);

/* Makes the calls for all that has come, without blocking. */
bool bpv_listener_dispatch(struct bpv_listener *listener, GError **error);

#endif
