/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The operator's commands on the control socket. */
#ifndef BPVD_COMMANDS_H
#define BPVD_COMMANDS_H

#include "lesson.h"

/* A command for one device, which is not in a lesson. */
struct bpvd_order {
	struct bpvd_device *device;
	const json_t *request;
	struct bpv_call *call;
	bool deferred; /* a lesson will answer */
};

/* Stages its change. What it staged is dropped if it fails. */
typedef bool bpvd_command(struct bpvd_order *order, GError **error);

void bpvd_add_commands(struct bpvd *daemon);

/* Unless there is an @error, commits and replies with the events. Finishes @call. */
void bpvd_answer(struct bpvd_device *device, struct bpv_call *call, const GError *error);

/* Stages the entry of the audit trail: "@user @text". */
json_t *bpvd_audit(struct bpvd_device *device, const char *user, const char *action,
		   const char *text);

/* The same, for an order. */
json_t *bpvd_order_audit(const struct bpvd_order *order, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/* A new "about" for the model that the order makes. The text is for the audit trail. */
json_t *bpvd_order_about(const struct bpvd_order *order, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/* Stages the entry of the audit trail for such an @about. */
void bpvd_audit_model(struct bpvd_device *device, const json_t *about);

/* Hands the order over to a lesson. Always true. */
bool bpvd_order_train(struct bpvd_order *order, struct bpvd_lesson *plan);

/* The final event of the boot whose id starts with @id, if it is the device's. */
json_t *bpvd_order_boot(const struct bpvd_order *order, const char *id, GError **error);

#endif
