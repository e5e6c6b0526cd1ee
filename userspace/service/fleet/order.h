/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An order is a command for gateways that an operator has signed. It is the signature, and then a
 * packed object:
 *
 *   format                  BPV_ORDER_FORMAT
 *   id, issued, expires
 *   gateway, type, device   each one that is there narrows its targets; type or device must be
 *   request                 as the control socket takes it, without a device or boots
 *   boots                   only for ack and accept, which it narrows to the devices in it: a list
 *                           of gateway, device, and the boot as it was "shown" to the operator
 *
 * All but the boots comes from the operator's command line and files. So nothing is signed on the
 * hub's word, except what a gateway can compare with its own events.
 */
#ifndef BPV_FLEET_ORDER_H
#define BPV_FLEET_ORDER_H

#include <stdint.h>

#include "core/json.h"

#define BPV_ORDER_FORMAT "bpv order 1"
#define BPV_MAX_ORDER_BYTES (4u << 20)

struct bpv_order {
	json_t *json; /* owns the rest */
	const char *id, *command;
	int64_t issued_us, expires_us;
	const char *gateway, *type, *device; /* or NULL */
	const json_t *request, *boots;
};

/* It does not check the signature. */
struct bpv_order *bpv_order_read(GBytes *whole, GError **error);
void bpv_order_free(struct bpv_order *order);

typedef struct bpv_order bpv_order;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_order, bpv_order_free)

/* What can be ordered, ending in NULL; and whether one of these has boots. */
extern const char *const bpv_order_commands[];
bool bpv_orders_boots(const char *command);

/* Whether a device is among the targets. Its @type may be NULL. */
bool bpv_order_names(const struct bpv_order *order, const char *gateway, const char *device,
		     const char *type);
/* Whether an item of an order's boots is of that device. */
bool bpv_order_boot_is_of(const json_t *item, const char *gateway, const char *device);

/* A new object with what the operator is shown of a boot, from its final @event. */
json_t *bpv_order_shown(const json_t *event);

/* A new phrase: "update to firmware 7.2, for the type sw24". */
char *bpv_order_describe(const struct bpv_order *order);

#endif
