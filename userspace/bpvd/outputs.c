// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "outputs.h"

#include "fleet/uplink.h"
#include "output/kinds.h"
#include "web/web.h"

/* Outboxes wake in this order, and the alarm command is the one in a hurry. */
const struct bpv_output_kind bpvd_output_kinds[] = {
	{ "command", .add = bpv_alarm_add },
	{ "webhook", .add = BPV_IF_WEBHOOK(bpv_webhook_add) },
	{ "mqtt", .add = BPV_IF_MQTT(bpv_publisher_add) },
	{ "fleet", .add = BPV_IF_MQTT(bpv_uplink_add) },
	{ "journal", .add = bpv_journal_add, .always = true },
	{ "web", .add = bpv_web_add },
	{},
};
