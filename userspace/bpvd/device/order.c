// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The outcome of a signed order is stored in one step with the fact that it was taken. */
#include "device/machine.h"

void bpvd_on_order_ended(struct bpvd_step *step, const struct bpvd_order *order,
			 const char *refusal)
{
	step->user = order->user;
	step->action = order->action;
	step->state.ordered_us = order->issued_us;
	if (refusal)
		json_object_update_new(bpvd_audit(step, "ordered `%s`, which was refused: %s",
						  order->action, refusal),
				       json_pack("{so ss}", "refused", bpv_json_text(refusal),
						 "severity", "warning"));
	else if (!step->events->len)
		bpvd_audit(step, "ordered `%s`, which changed nothing", order->action);

	for (size_t i = 0; i < step->events->len; i++) {
		const struct bpvd_event *event = &g_array_index(step->events, struct bpvd_event, i);

		if (event->code == BPV_EVENT_OPERATOR_CHANGE)
			json_object_set_new(event->fields, "order", json_string(order->id));
	}
}
