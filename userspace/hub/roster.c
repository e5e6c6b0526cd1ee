// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "roster.h"

#include "core/error.h"
#include "core/timer.h"
#include "event/event.h"
#include "event/status.h"
#include "fleet/intake.h"
#include "store/sql.h"

#define CHECKS_A_PERIOD 10
#define MISSED_HEARTBEATS 3
#define LONGEST_HEARTBEAT_S 3600 /* that bpvd allows */
/* For each gateway. It doubles while the trouble lasts, so that junk floods no alerts or disk. */
#define SHORTEST_COMPLAINT_PAUSE_S 60
#define LONGEST_COMPLAINT_PAUSE_S 86400

struct roster {
	const struct bpv_output_host *host;
	struct bpv_outputs *outputs;
	double silent_after_s;
	GHashTable *gateways; /* by name */
	struct event *check;
};

/* Who is known and who is silent is in the store alone, so that it follows a rollback. */
struct gateway {
	double heard_s, next_complaint_s, complaint_pause_s;
};

static struct gateway *find(struct roster *roster, const char *name)
{
	struct gateway *gateway = g_hash_table_lookup(roster->gateways, name);

	if (!gateway) {
		gateway = g_new0(struct gateway, 1);
		gateway->heard_s = bpv_now_s();
		g_hash_table_insert(roster->gateways, g_strdup(name), gateway);
	}
	return gateway;
}

static bool store_event(struct bpv_store *store, json_t *new_event, GError **error)
{
	g_autoptr(json_t) event = new_event;

	return bpv_store_add_event(store, event, error);
}

/* No device counts as verified while no one can say so. An anomaly stays on show. */
static json_t *veiled(json_t *status)
{
	json_t *veil = json_copy(status);

	if (g_strcmp0(bpv_text_at(status, "state"), bpv_device_state_name(BPV_DEVICE_ANOMALOUS))) {
		json_object_set_new(veil, "state",
				    json_string(bpv_device_state_name(BPV_DEVICE_SILENT)));
		json_object_set_new(veil, "summary", json_string("its gateway is silent"));
	}
	json_object_set(veil, "before_silence", status);
	return veil;
}

static bool set_silent(struct bpv_store *store, const char *name, bool silent, GError **error)
{
	g_autoptr(json_t) statuses = bpv_sql_rows(
		store, error, "SELECT device, json FROM statuses WHERE gateway = ?", "s", name);
	json_t *status;
	size_t i;

	json_array_foreach(statuses, i, status) {
		g_autoptr(json_t) changed =
			silent ? veiled(status) :
				 json_incref(json_object_get(status, "before_silence"));

		if (changed && !bpv_store_put_status(store, name, bpv_text_at(status, "device"),
						     changed, error))
			return false;
	}
	return statuses && bpv_sql_run(store, error, "REPLACE INTO gateways VALUES (?, ?)", "si",
				       name, (int64_t)silent);
}

bool roster_heard(struct roster *roster, const char *name, GError **error)
{
	struct bpv_store *store = roster->host->store;
	g_autoptr(json_t) known =
		bpv_sql_rows(store, error, "SELECT silent FROM gateways WHERE name = ?", "s", name);

	find(roster, name)->heard_s = bpv_now_s();
	if (!json_array_size(known))
		return known && set_silent(store, name, false, error);
	if (!bpv_integer_at(json_array_get(known, 0), "silent"))
		return true;
	return set_silent(store, name, false, error) &&
	       store_event(store,
			   bpv_event_new(BPV_EVENT_GATEWAY_RETURNED, name, NULL,
					 "the hub hears from the gateway again"),
			   error);
}

bool roster_complain(struct roster *roster, const char *name, const char *fault, GError **error)
{
	struct gateway *gateway = find(roster, name);
	double overdue_s = bpv_now_s() - gateway->next_complaint_s;

	if (overdue_s < 0)
		return true;
	if (overdue_s > gateway->complaint_pause_s)
		gateway->complaint_pause_s = 0;
	gateway->complaint_pause_s = CLAMP(2 * gateway->complaint_pause_s,
					   SHORTEST_COMPLAINT_PAUSE_S, LONGEST_COMPLAINT_PAUSE_S);
	gateway->next_complaint_s = bpv_now_s() + gateway->complaint_pause_s;
	return store_event(roster->host->store,
			   bpv_event_new(BPV_EVENT_GATEWAY_REFUSED, name, NULL,
					 "the hub did not take %s", fault),
			   error);
}

/* As the gateway last gave it, or 0. */
static int64_t heartbeat_interval_s(struct bpv_store *store, const char *name)
{
	int64_t interval_s = bpv_sql_count(
		store, NULL,
		"SELECT json ->> 'interval_s' FROM events WHERE code = ? AND gateway = ?", "ss",
		bpv_event_code_name(BPV_EVENT_GATEWAY_HEARTBEAT), name);

	return CLAMP(interval_s, 0, LONGEST_HEARTBEAT_S);
}

static bool mark_silent_ones(struct roster *roster, GError **error)
{
	struct bpv_store *store = roster->host->store;
	g_autoptr(json_t) rows =
		bpv_sql_rows(store, error, "SELECT name FROM gateways WHERE NOT silent", "");
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const char *name = bpv_text_at(row, "name");
		double quiet_s = bpv_now_s() - find(roster, name)->heard_s;

		if (quiet_s < roster->silent_after_s ||
		    quiet_s < MISSED_HEARTBEATS * heartbeat_interval_s(store, name))
			continue;
		if (!set_silent(store, name, true, error) ||
		    !store_event(store,
				 bpv_event_new(BPV_EVENT_GATEWAY_SILENT, name, NULL,
					       "nothing from the gateway for %.0f s", quiet_s),
				 error))
			return false;
	}
	return rows;
}

static void on_check(evutil_socket_t fd, short what, void *data)
{
	g_autoptr(GError) error = NULL;
	struct roster *roster = data;
	struct bpv_store *store = roster->host->store;

	if (bpv_store_begin(store, &error) &&
	    bpv_store_end(store, mark_silent_ones(roster, &error), &error))
		bpv_outputs_wake(roster->outputs);
	else
		bpv_outputs_raise(roster->outputs,
				  bpv_event_new(BPV_EVENT_STORE_FAILED, roster->host->name, NULL,
						"a gateway may be silent: %s", error->message));
}

/* Its history stays. */
static bool forget(struct bpv_store *store, const char *name, const char *user, GError **error)
{
	int64_t known = bpv_sql_count(store, error,
				      "DELETE FROM gateways WHERE name = ? RETURNING 1", "s", name);

	if (known <= 0)
		return !known && bpv_fail(error, "there is no gateway \"%s\"", name);
	return bpv_sql_run(store, error, "DELETE FROM statuses WHERE gateway = ?", "s", name) &&
	       bpv_sql_run(store, error, "DELETE FROM events WHERE code = ? AND gateway = ?", "ss",
			   bpv_event_code_name(BPV_EVENT_GATEWAY_HEARTBEAT), name) &&
	       bpv_intake_forget(store, name, error) &&
	       store_event(store,
			   bpv_event_new(BPV_EVENT_OPERATOR_CHANGE, name, NULL,
					 "%s made the hub forget the gateway", user),
			   error);
}

static void on_forget(struct bpv_call *call, const json_t *request, void *data)
{
	const char *name = bpv_text_at(request, "gateway") ?: "";
	g_autoptr(GError) error = NULL;
	struct roster *roster = data;
	struct bpv_store *store = roster->host->store;

	if (bpv_store_begin(store, &error))
		bpv_store_end(store, forget(store, name, bpv_call_user(call), &error), &error);
	bpv_outputs_wake(roster->outputs);
	bpv_call_finish(call, error);
}

struct roster *roster_new(const struct bpv_output_host *host, struct bpv_outputs *outputs,
			  double silent_after_s, GError **error)
{
	struct roster *roster;

	if (!bpv_sql_script(host->store,
			    "CREATE TABLE IF NOT EXISTS gateways (name TEXT PRIMARY KEY,"
			    " silent INTEGER NOT NULL) WITHOUT ROWID",
			    error))
		return NULL;
	roster = g_new0(struct roster, 1);
	roster->host = host;
	roster->outputs = outputs;
	roster->silent_after_s = silent_after_s;
	roster->gateways = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	roster->check = event_new(host->base, -1, EV_PERSIST, on_check, roster);
	bpv_timer_set(roster->check, silent_after_s / CHECKS_A_PERIOD);
	bpv_control_add(host->control, "forget", on_forget, roster);
	return roster;
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	bpv_control_add(roster->host->control, "forget", NULL, NULL);
	event_free(roster->check);
	g_hash_table_destroy(roster->gateways);
	g_free(roster);
}
