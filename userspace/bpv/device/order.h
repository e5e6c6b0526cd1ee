/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* With --key, a command becomes a signed order that a hub passes on. */
#ifndef BPV_DEVICE_ORDER_H
#define BPV_DEVICE_ORDER_H

#include "remote.h"

#define BPV_DEFAULT_EXPIRY "7d"

/* clang-format off */
#define BPV_ORDER_ENTRIES(remote) \
	{ "key", 0, 0, G_OPTION_ARG_FILENAME, &(remote).key, \
	  "Sign an order with this private key, and hand it to a hub", "FILE" }, \
	{ "type", 0, 0, G_OPTION_ARG_FILENAME, &(remote).type, \
	  "With --key: all devices of this type, in place of DEVICE", "NAME" }, \
	{ "expires", 0, 0, G_OPTION_ARG_STRING, &(remote).expires, \
	  "With --key: the order holds so long (" BPV_DEFAULT_EXPIRY ")", "TIME" }
#define BPV_YES_ENTRY(remote) \
	{ "yes", 0, 0, G_OPTION_ARG_NONE, &(remote).yes, \
	  "With --key: sign for the boots listed without asking", NULL }
/* clang-format on */

/* Takes DEVICE off @operands unless --type stands for it. Returns the rest, or complains: NULL. */
char **bpv_take_target(struct bpv_remote *remote, char **operands);

/*
 * Takes over @request, and asks the gateway or orders it, with the @boots, which may be NULL.
 * Returns the exit status.
 */
int bpv_change_target(const struct bpv_remote *remote, json_t *request, char **boots);

/* The same, with the model in the file at @path. */
int bpv_send_model(const struct bpv_remote *remote, json_t *request, const char *path);

/* Prints how an order has fared, after a short wait for answers if @wait. Returns the exit status. */
int bpv_show_order(const struct bpv_remote *remote, const char *id, bool wait);

#endif
