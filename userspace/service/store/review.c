// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/review.h"

#include "event/event.h"
#include "store/private.h"

#define REVIEW_COLUMNS \
	"json ->> 'user' AS user, json ->> 'action' AS action, json ->> 'time' AS time, json ->> 'note' AS note"

/* In order of precedence. Each takes the gateway, the device, the boot and its event's seq. */
static const char *const lookups[] = {
	"SELECT about ->> 'by' AS user, 'accept' AS action, about ->> 'time' AS time, NULL AS note"
	" FROM models WHERE gateway = ?1 AND device = ?2 AND instr(about, ?3) AND ?4 AND EXISTS"
	" (SELECT 1 FROM json_each(about, '$.boots') WHERE iif(type = 'object',"
	"  value ->> 'boot' = ?3 AND value ->> 'accepted', false)) ORDER BY since_seq, number LIMIT 1",

	"SELECT " REVIEW_COLUMNS " FROM events INDEXED BY events_by_alarm"
	" WHERE json ->> 'boot' = ?3 AND " BPV_SQL_ABOUT_ALARM " AND code = 'alarm.closed'"
	" AND gateway = ?1 AND device = ?2 AND ?4 LIMIT 1",

	/* Of very many open alarms, the oldest are closed without an event of their own. */
	"SELECT " REVIEW_COLUMNS " FROM events INDEXED BY events_by_code"
	" WHERE code = 'operator.change' AND gateway = ?1 AND seq > ?4 AND device = ?2"
	" AND json ->> 'action' = 'ack' AND json ->> 'alarms' > json_array_length(json, '$.closed')"
	" AND (SELECT json ->> '$.status.alarms' FROM events WHERE seq = ?4) ORDER BY seq LIMIT 1",
};

bool bpv_store_add_review(struct bpv_store *store, json_t *event, GError **error)
{
	bool alarm = bpv_event_is_alarm(event);
	bool flagged =
		bpv_text_at(event, "verdict") && !bpv_event_is(event, BPV_EVENT_BOOT_NOMINAL);

	/* Only the store says this, and no gateway's event. */
	json_object_del(event, "review");
	for (size_t i = 0; i < (alarm ? G_N_ELEMENTS(lookups) : flagged); i++) {
		g_autoptr(json_t) review = bpv_sql_first(
			bpv_sql_rows(store, error, lookups[i], "sssi",
				     bpv_text_at(event, "gateway"), bpv_text_at(event, "device"),
				     bpv_text_at(event, "boot"), bpv_integer_at(event, "seq")));

		if (!json_is_null(review))
			return review && !json_object_set(event, "review", review);
	}
	return true;
}

bool bpv_store_add_reviews(struct bpv_store *store, json_t *events, GError **error)
{
	json_t *event;
	size_t i;

	json_array_foreach(events, i, event)
		if (!bpv_store_add_review(store, event, error))
			return false;
	return events;
}

json_t *bpv_store_alarm(struct bpv_store *store, const char *gateway, const char *id,
			GError **error)
{
	return bpv_sql_first(bpv_sql_rows(
		store, error,
		"SELECT seq, gateway, json FROM events INDEXED BY events_by_alarm"
		" WHERE json ->> 'boot' = ?1 AND " BPV_SQL_ABOUT_ALARM " AND code != 'alarm.closed'"
		" AND (?2 IS NULL OR gateway = ?2) ORDER BY +seq LIMIT 1",
		"ss", id, gateway));
}
