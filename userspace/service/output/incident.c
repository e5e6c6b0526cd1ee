// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "output/incident.h"

#include "event/event.h"
#include "output/private.h"
#include "store/delivery.h"

#define ID_DIGITS 32

enum subject {
	BOOT,
	DEVICE,
	GATEWAY
};

static const struct kind {
	enum subject subject;
	enum bpv_event_code opening[2], closing[2];
} kinds[] = {
	{ BOOT,
	  { BPV_EVENT_BOOT_ANOMALOUS, BPV_EVENT_BOOT_ROLLBACK },
	  { BPV_EVENT_ALARM_CLOSED, BPV_EVENT_ALARM_CLOSED } },
	{ DEVICE,
	  { BPV_EVENT_SENSOR_SILENT, BPV_EVENT_SENSOR_SILENT },
	  { BPV_EVENT_SENSOR_RESTORED, BPV_EVENT_DEVICE_REMOVED } },
	/* The only change that an operator makes to a whole gateway is to have a hub forget it. */
	{ GATEWAY,
	  { BPV_EVENT_GATEWAY_SILENT, BPV_EVENT_GATEWAY_SILENT },
	  { BPV_EVENT_GATEWAY_RETURNED, BPV_EVENT_OPERATOR_CHANGE } },
};

static bool is_either(const json_t *event, const enum bpv_event_code codes[2])
{
	return bpv_event_is(event, codes[0]) || bpv_event_is(event, codes[1]);
}

static const struct kind *kind_of(const json_t *event)
{
	for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
		if ((is_either(event, kind->opening) || is_either(event, kind->closing)) &&
		    (kind->subject == GATEWAY) == !bpv_text_at(event, "device"))
			return kind;
	return NULL;
}

bool bpv_incident_may_close(const json_t *event)
{
	const struct kind *kind = kind_of(event);

	return kind && is_either(event, kind->closing);
}

/* NULL also if the store fails: the event must go out all the same. */
static json_t *find(struct bpv_store *store, const json_t *event,
		    const enum bpv_event_code codes[2], int64_t after_seq, int64_t before_seq,
		    bool last)
{
	const struct bpv_event_match match = {
		.codes = { bpv_event_code_name(codes[0]), bpv_event_code_name(codes[1]) },
		.gateway = bpv_text_at(event, "gateway"),
		.device = bpv_text_at(event, "device"),
		.boot = kind_of(event)->subject == BOOT ? bpv_text_at(event, "boot") : NULL,
		.after_seq = after_seq,
		.before_seq = before_seq,
	};
	json_t *found = bpv_store_match_event(store, &match, last, NULL);

	return json_is_null(found) ? NULL : found;
}

static json_t *describe(const json_t *first, const char *action, const char *topic,
			const char *instance)
{
	g_autofree char *key = g_strjoin("\n", bpv_text_at(first, "gateway"),
					 bpv_text_at(first, "device") ?: "", topic, instance, NULL);
	g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);

	return json_pack("{ss# ss ss* ss* ss* sO*}", "id", id, ID_DIGITS, "action", action, "code",
			 bpv_text_at(first, "code"), "severity", bpv_text_at(first, "severity"),
			 "time", bpv_text_at(first, "time"), "labels", bpv_labels_of(first));
}

static json_t *notice(const json_t *event)
{
	return describe(event, "notice", bpv_text_at(event, "code"), bpv_text_at(event, "boot"));
}

json_t *bpv_incident_of(struct bpv_store *store, const json_t *event)
{
	int64_t seq = bpv_integer_at(event, "seq") ?: INT64_MAX;
	bool closes = bpv_incident_may_close(event);
	const struct kind *kind = kind_of(event);
	g_autoptr(json_t) closed = NULL, first = NULL;

	if (!kind)
		return notice(event);
	closed = find(store, event, kind->closing, 0, seq, true);
	if (kind->subject == BOOT) {
		/* An operator may close an early alarm before the boot's final event. */
		const char *action = closes || closed ? "close" : NULL;

		first = find(store, event, kind->opening, 0, seq, false);
		return describe(first ?: event,
				action	      ?:
					first ? "update" :
						"open",
				"boot", bpv_text_at(event, "boot"));
	}
	first = find(store, event, kind->opening, bpv_integer_at(closed, "seq"), seq, false);
	if (closes && !first)
		return notice(event);
	return describe(first ?: event, closes ? "close" : "open", "silence",
			bpv_text_at(first ?: event, "id"));
}

int64_t bpv_incident_closing_seq(struct bpv_store *store, const json_t *event)
{
	const struct kind *kind = kind_of(event);
	g_autoptr(json_t) closing = NULL;

	if (kind && is_either(event, kind->opening))
		closing = find(store, event, kind->closing, bpv_integer_at(event, "seq"), INT64_MAX,
			       false);
	return bpv_integer_at(closing, "seq");
}
