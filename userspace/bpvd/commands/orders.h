/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Checks the orders that come through a hub, and runs them as commands, one order at a time. */
#ifndef BPVD_COMMANDS_ORDERS_H
#define BPVD_COMMANDS_ORDERS_H

#include "gateway/gateway.h"

struct bpvd_orders *bpvd_orders_new(struct bpvd *daemon);
void bpvd_orders_free(struct bpvd_orders *orders);

/* For a struct bpv_output_host, with the orders as @data. */
bool bpvd_take_order(void *data, const char *gateway, const char *id, GBytes *whole);
/* Goes on with the devices that were busy. */
void bpvd_orders_tick(struct bpvd_orders *orders);

/* Orders expire by a clock that never goes back. This stores it, */
bool bpvd_orders_save_clock(struct bpvd_orders *orders, GError **error);
/* and this sets it to the system's, for someone at the gateway who has corrected that. */
void bpvd_orders_reset_clock(struct bpvd_orders *orders);

#endif
