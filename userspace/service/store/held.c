// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/held.h"

#include "event/event.h"
#include "store/private.h"

static bool vouches(const json_t *event)
{
	return bpv_event_is(event, BPV_EVENT_OPERATOR_CHANGE) &&
	       !json_object_get(event, "refused") &&
	       g_strv_contains((const char *[]){ "accept", "rebase", NULL },
			       bpv_text_at(event, "action") ?: "");
}

bool bpv_store_note_alarm(struct bpv_store *store, const json_t *event, GError **error)
{
	const char *gateway = bpv_text_at(event, "gateway"), *device = bpv_text_at(event, "device");
	const json_t *status = json_object_get(event, "status");
	const char *boot = bpv_text_at(event, "boot");

	/* Release 1 names the boots that it takes as good only in the message. */
	if (bpv_event_is(event, BPV_EVENT_ALARM_CLOSED) || vouches(event))
		return bpv_sql_run(store, error,
				   "UPDATE held_alarms SET closed = true WHERE gateway = ?"
				   " AND device = ? AND NOT closed AND instr(?, boot)",
				   "sss", gateway, device, boot ?: bpv_text_at(event, "message"));
	if (!boot || !status || json_object_get(status, "alarms") ||
	    g_strcmp0(bpv_text_at(event, "verdict"), "anomalous"))
		return true;
	return bpv_sql_run(
		store, error,
		"INSERT OR IGNORE INTO held_alarms VALUES (?, ?, ?, substr(?, 1, 40), substr(?, 1, 255), false)",
		"sssss", gateway, device, boot, bpv_text_at(event, "boot_time"),
		bpv_text_at(event, "reason"));
}

json_t *bpv_store_newest_held_alarms(struct bpv_store *store, const char *gateway, GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT device, count, boot, boot_time, reason FROM (SELECT *, max(rowid),"
		" count(*) AS count FROM held_alarms INDEXED BY held_alarms_open"
		" WHERE NOT closed AND gateway = ? GROUP BY device)",
		"s", gateway);
}

json_t *bpv_store_held_boots(struct bpv_store *store, const char *gateway, const char *device,
			     GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT boot FROM held_alarms WHERE NOT closed AND gateway = ? AND device = ?",
		"ss", gateway, device);
}
