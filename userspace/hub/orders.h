/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Takes operators' orders for the gateways. It cannot make one, and need not trust one. */
#ifndef BPV_HUB_ORDERS_H
#define BPV_HUB_ORDERS_H

#include "receiver.h"

/* Adds the control commands "order", "orders" and "order-exceptions". */
void orders_add_commands(struct receiver *receiver);

#endif
