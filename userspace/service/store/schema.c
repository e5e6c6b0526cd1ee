// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The tables. A new store goes through the same steps as an old one, so both end alike. A step
 * never changes once it is released.
 */
#include "store/private.h"

#define APPLICATION_ID 0x62707653 /* "bpvS" */

/*
 * AUTOINCREMENT, because outputs remember a seq, and the newest event may be a heartbeat that is
 * replaced. Samples are apart from their boot, so that changing its worth does not rewrite them.
 */
static const char to_version_1[] =
	"CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL,"
	"  gateway TEXT NOT NULL, device TEXT, code TEXT NOT NULL, final_of TEXT,"
	"  json TEXT NOT NULL, UNIQUE (id, gateway));"
	"CREATE UNIQUE INDEX events_by_boot ON events (final_of, gateway)"
	"  WHERE final_of IS NOT NULL;"
	"CREATE INDEX events_by_gateway ON events (gateway);"
	"CREATE INDEX events_by_device ON events (device, gateway);"
	"CREATE INDEX events_by_code ON events (code, gateway);"
	"CREATE TABLE statuses (gateway TEXT, device TEXT, rank INTEGER NOT NULL,"
	"  json TEXT NOT NULL, PRIMARY KEY (gateway, device)) WITHOUT ROWID;"
	"CREATE INDEX statuses_by_device ON statuses (device);"
	"CREATE INDEX statuses_by_rank ON statuses (rank);"
	"CREATE TABLE boots (seq INTEGER PRIMARY KEY, gateway TEXT NOT NULL, id TEXT NOT NULL,"
	"  device TEXT NOT NULL, worth INTEGER NOT NULL, UNIQUE (id, gateway));"
	"CREATE INDEX boots_by_worth ON boots (worth);"
	"CREATE TABLE samples (seq INTEGER PRIMARY KEY REFERENCES boots ON DELETE CASCADE,"
	"  packed BLOB NOT NULL);"
	"CREATE TABLE models (gateway TEXT, device TEXT, number INTEGER, about TEXT NOT NULL,"
	"  packed BLOB NOT NULL, PRIMARY KEY (gateway, device, number));"
	"CREATE TABLE vals (key TEXT PRIMARY KEY, packed BLOB NOT NULL);";

static const char to_version_2[] =
	"CREATE INDEX events_by_alarm ON events (json ->> 'boot') WHERE " BPV_SQL_ABOUT_ALARM ";"
	/* In version 1, only a gateway that has replayed recordings has this. */
	"CREATE TABLE IF NOT EXISTS replayed (device, file, PRIMARY KEY (device, file))"
	"  WITHOUT ROWID;"
	"ALTER TABLE replayed ADD COLUMN version TEXT NOT NULL DEFAULT '';"
	"CREATE TABLE refused (seq INTEGER REFERENCES events ON DELETE CASCADE, output TEXT,"
	"  answer TEXT NOT NULL, PRIMARY KEY (seq, output)) WITHOUT ROWID;"
	/* In version 1, only a hub has these. */
	"CREATE TABLE IF NOT EXISTS gateways (name TEXT PRIMARY KEY, silent INTEGER NOT NULL)"
	"  WITHOUT ROWID;"
	"CREATE TABLE IF NOT EXISTS pieces (gateway TEXT, start INTEGER, item TEXT NOT NULL,"
	"  bytes BLOB NOT NULL, PRIMARY KEY (gateway, start));"

	"ALTER TABLE gateways RENAME COLUMN silent TO absence;"
	"ALTER TABLE gateways ADD COLUMN heard INTEGER NOT NULL DEFAULT 0;"
	"UPDATE gateways SET heard = coalesce((SELECT unixepoch(json ->> 'time') FROM events"
	"  WHERE code = 'gateway.heartbeat' AND gateway = name), 0);"

	/* The newest seq that a hub has seen in each gateway's own store. */
	"CREATE TABLE sent (gateway TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;"
	"INSERT INTO sent SELECT gateway, 1 FROM events WHERE code = 'gateway.started'"
	"  GROUP BY gateway;"

	/* An order's bytes go once it has expired. */
	"CREATE TABLE orders (id TEXT PRIMARY KEY, issued INTEGER NOT NULL,"
	"  expires INTEGER NOT NULL, about TEXT NOT NULL, whole BLOB);"
	"CREATE TABLE targets (id TEXT REFERENCES orders, gateway TEXT, device TEXT,"
	"  answered INTEGER NOT NULL, refusal TEXT, PRIMARY KEY (id, gateway, device))"
	"  WITHOUT ROWID;"
	"CREATE INDEX targets_waiting ON targets (gateway) WHERE NOT answered;"
	/* Only a hub has had any gateways. */
	"CREATE TABLE held_alarms (gateway TEXT, device TEXT, boot TEXT, boot_time TEXT,"
	"  reason TEXT, closed INTEGER NOT NULL, UNIQUE (gateway, device, boot));"
	"CREATE INDEX held_alarms_open ON held_alarms (gateway) WHERE NOT closed;"
	"INSERT INTO held_alarms SELECT gateway, device, json ->> 'last_boot',"
	"  json ->> 'last_boot_time', 'it was anomalous before the upgrade', false FROM statuses"
	"  WHERE json ->> 'state' = 'anomalous' AND json ->> 'last_verdict' = 'anomalous'"
	"  AND gateway IN (SELECT name FROM gateways);"
	/* A model holds for the events from since_seq on. The uplink remembers a rowid. */
	"CREATE TABLE models_2 (gateway TEXT, device TEXT, number INTEGER, about TEXT NOT NULL,"
	"  packed BLOB NOT NULL, since_seq INTEGER NOT NULL,"
	"  PRIMARY KEY (gateway, device, number, since_seq));"
	"INSERT INTO models_2 (rowid, gateway, device, number, about, packed, since_seq)"
	"  SELECT rowid, *, 0 FROM models;"
	"DROP TABLE models; ALTER TABLE models_2 RENAME TO models;"

	/* In the order and with the columns of a listing, which then sorts and parses nothing. */
	"CREATE TABLE statuses_2 (gateway TEXT, device TEXT, rank INTEGER, json TEXT NOT NULL,"
	"  firmware AS (json ->> 'firmware') STORED, summary AS (json ->> 'summary') STORED,"
	"  last_boot AS (json ->> 'last_boot') STORED, alarms AS (json ->> 'alarms') STORED,"
	"  last_boot_time AS (json ->> 'last_boot_time') STORED,"
	"  PRIMARY KEY (rank, gateway, device), UNIQUE (gateway, device)) WITHOUT ROWID;"
	"INSERT INTO statuses_2 SELECT gateway, device, rank,"
	"  json_remove(json, '$.gateway', '$.device') FROM statuses;"
	"DROP TABLE statuses; ALTER TABLE statuses_2 RENAME TO statuses;"
	"CREATE INDEX statuses_by_device ON statuses (device);"
	"CREATE INDEX statuses_by_rank ON statuses (rank);"

	"CREATE INDEX events_by_time ON events (" BPV_SQL_EVENT_TIME ");";

static const char *const steps[BPV_STORE_VERSION] = { to_version_1, to_version_2 };

int64_t bpv_schema_version(struct bpv_store *store, GError **error)
{
	int64_t tables = bpv_sql_count(store, error, "SELECT count(*) FROM sqlite_schema", "");
	int64_t id = tables < 0 ? -1 : bpv_sql_count(store, error, "PRAGMA application_id", "");
	int64_t version = id < 0 ? -1 : bpv_sql_count(store, error, "PRAGMA user_version", "");

	if (version < 0 || !tables)
		return MIN(version, 0);
	if (id != APPLICATION_ID || !version)
		(void)bpv_store_fail(store, error, BPV_STORE_DAMAGED, "not a bpv store");
	else if (version > BPV_STORE_VERSION)
		(void)bpv_store_fail(store, error, BPV_STORE_FAILED,
				     "a store of version %" G_GINT64_FORMAT
				     ", but this program reads versions up to %d",
				     version, BPV_STORE_VERSION);
	else
		return version;
	return -1;
}

static bool run_steps(struct bpv_store *store, GError **error)
{
	g_autofree char *stamp =
		g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
				APPLICATION_ID, BPV_STORE_VERSION);
	int64_t version = bpv_schema_version(store, error);

	if (version < 0)
		return false;
	for (; version < BPV_STORE_VERSION; version++)
		if (!bpv_sql_script(store, steps[version], error))
			return false;
	return bpv_sql_script(store, stamp, error);
}

bool bpv_schema_upgrade(struct bpv_store *store, GError **error)
{
	return bpv_store_begin(store, error) &&
	       bpv_store_end(store, run_steps(store, error), error);
}
