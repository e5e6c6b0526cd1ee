/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Requests to bpv.ko. Each call blocks only while the kernel works. Errors are in the domain
 * BPV_NETLINK_ERROR, with an errno as their code and the kernel's own words in their message.
 * ENOPKG means that the module is not loaded, or was reloaded: open a new client.
 */
#ifndef BPV_NETLINK_CLIENT_H
#define BPV_NETLINK_CLIENT_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>
#include <linux/bpv.h>

#define BPV_NETLINK_ERROR g_quark_from_static_string("bpv-netlink")

struct bpv_netlink;

struct bpv_netlink *bpv_netlink_open(GError **error);
void bpv_netlink_close(struct bpv_netlink *netlink);

typedef struct bpv_netlink bpv_netlink;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_netlink, bpv_netlink_close)

/* Makes this client the verifier until it is closed. */
bool bpv_netlink_claim(struct bpv_netlink *netlink, GError **error);

/* The kernel's times are on CLOCK_BOOTTIME. */
int64_t bpv_boottime_ns(void);

/* @boottime_ns in Unix time, by the wall clock as it is now. */
int64_t bpv_boottime_to_unix_us(int64_t boottime_ns);

#endif
