// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/delivery.h"

#include "event/status.h"
#include "store/gateways.h"
#include "store/private.h"

json_t *bpv_store_tally_events(struct bpv_store *store, int64_t seq, int64_t limit, GError **error)
{
	return bpv_sql_rows(store, error,
			    "SELECT code, severity, device, count(*) AS count FROM"
			    " (SELECT code, json ->> 'severity' AS severity, device FROM events"
			    "  WHERE seq > ? ORDER BY seq LIMIT ?) GROUP BY 1, 2, device IS NULL",
			    "ii", seq, limit);
}

json_t *bpv_store_match_event(struct bpv_store *store, const struct bpv_event_match *match,
			      bool last, GError **error)
{
	g_autofree char *sql = g_strdup_printf(
		"SELECT seq, gateway, json FROM events WHERE seq = (SELECT %s(+seq) FROM events"
		" INDEXED BY %s code IN (?1, ?2) AND gateway = ?3 AND device IS ?4"
		" AND seq > ?6 AND seq < ?7)",
		last ? "max" : "min",
		match->boot ? "events_by_alarm WHERE json ->> 'boot' = ?5 AND " BPV_SQL_ABOUT_ALARM
			      " AND" :
			      "events_by_code WHERE");

	return bpv_sql_first(bpv_sql_rows(store, error, sql, "sssssii", match->codes[0],
					  match->codes[1], match->gateway, match->device,
					  match->boot, match->after_seq, match->before_seq));
}

/* An alarm of version 1, or from a gateway's earlier store, is not open though nothing closed it. */
json_t *bpv_store_troubles(struct bpv_store *store, GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT max(seq) AS seq FROM statuses CROSS JOIN events AS alarm"
		" INDEXED BY events_by_code USING (gateway, device)"
		" WHERE rank = ?1 AND alarms AND code IN ('boot.anomalous', 'boot.rollback')"
		" AND (alarm.json ->> '$.status.alarms' OR EXISTS (SELECT 1 FROM held_alarms AS held"
		"  WHERE (held.gateway, held.device, boot) ="
		"  (alarm.gateway, alarm.device, alarm.json ->> 'boot') AND NOT closed))"
		" AND NOT EXISTS (SELECT 1 FROM events"
		"  WHERE code = 'gateway.new_store' AND gateway = alarm.gateway AND seq > alarm.seq)"
		" AND NOT EXISTS (SELECT 1 FROM events INDEXED BY events_by_alarm"
		"  WHERE json ->> 'boot' = alarm.json ->> 'boot' AND " BPV_SQL_ABOUT_ALARM
		"  AND code = 'alarm.closed' AND gateway = alarm.gateway)"
		" GROUP BY gateway, alarm.json ->> 'boot'"
		" UNION SELECT max(seq) FROM events INDEXED BY events_by_code"
		" CROSS JOIN statuses USING (gateway, device)"
		" WHERE code = 'sensor.silent' AND rank <= ?2 GROUP BY gateway, device"
		" UNION SELECT max(seq) FROM gateways CROSS JOIN events ON gateway = name"
		" WHERE absence = ?3 AND code = 'gateway.silent' GROUP BY gateway ORDER BY 1 DESC",
		"iii", (int64_t)BPV_DEVICE_ANOMALOUS, (int64_t)BPV_DEVICE_SILENT,
		(int64_t)BPV_SILENT);
}

/* The event may be gone by now, if it was a heartbeat. */
bool bpv_store_put_refused(struct bpv_store *store, const char *output, int64_t seq,
			   const char *answer, GError **error)
{
	if (!answer)
		return bpv_sql_run(store, error, "DELETE FROM refused WHERE seq = ? AND output = ?",
				   "is", seq, output);
	return bpv_sql_run(store, error,
			   "REPLACE INTO refused SELECT seq, ?, ? FROM events WHERE seq = ?", "ssi",
			   output, answer, seq);
}

bool bpv_store_discard_refused(struct bpv_store *store, const char *output, GError **error)
{
	return bpv_sql_run(store, error, "DELETE FROM refused WHERE output = ?", "s", output);
}

json_t *bpv_store_refused(struct bpv_store *store, const char *output, int64_t seq, int64_t limit,
			  GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT seq, gateway, answer, json FROM refused CROSS JOIN events USING (seq)"
		" WHERE output = ? AND seq > ? ORDER BY seq LIMIT ?",
		"sii", output, seq, limit);
}

json_t *bpv_store_count_refused(struct bpv_store *store, const char *output, GError **error)
{
	return bpv_sql_first(bpv_sql_rows(
		store, error,
		"SELECT count(*) AS count, answer, max(seq) FROM refused WHERE output = ?", "s",
		output));
}
