// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "roster.h"

#include <math.h>

#include "core/error.h"
#include "core/timer.h"
#include "event/event.h"
#include "event/status.h"
#include "fleet/intake.h"
#include "store/gateways.h"
#include "store/query.h"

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

static const char *const absence_texts[] = {
	[BPV_SILENT] = "its gateway is silent",
	[BPV_STOPPED] = "its gateway has stopped",
	[BPV_OVERDUE] = "its gateway has not been heard since the hub started",
};

/* A new status, for what @reported is worth while no one can confirm it. */
static json_t *status_in_absence(json_t *reported, enum bpv_absence absence)
{
	json_t *shown = json_copy(reported);
	enum bpv_device_state state;

	bpv_device_state_parse(bpv_text_at(reported, "state"), &state);
	state = bpv_device_state_unwatched(state, true);
	json_object_set_new(shown, "state", json_string(bpv_device_state_name(state)));
	json_object_set_new(shown, "summary",
			    state == BPV_DEVICE_SILENT ?
				    json_string(absence_texts[absence]) :
				    json_sprintf("%s, %s",
						 bpv_text_at(reported, "summary") ?:
							 bpv_device_state_name(state),
						 absence_texts[absence]));
	json_object_set(shown, BPV_REPORTED_STATUS, reported);
	return shown;
}

static bool restate_devices(struct bpv_store *store, const char *name, enum bpv_absence absence,
			    GError **error)
{
	g_autoptr(json_t) statuses =
		bpv_store_statuses(store, &(struct bpv_filter){ .gateway = name }, error);
	json_t *status;
	size_t i;

	json_array_foreach(statuses, i, status) {
		json_t *reported = json_object_get(status, BPV_REPORTED_STATUS) ?: status;
		g_autoptr(json_t) shown =
			absence ? status_in_absence(reported, absence) : json_incref(reported);

		if (!bpv_store_put_status(store, name, bpv_text_at(status, "device"), shown, error))
			return false;
	}
	return statuses;
}

bool roster_restate(struct bpv_store *store, const char *name, GError **error)
{
	g_autoptr(json_t) known = bpv_store_gateways(store, name, error);

	return known && restate_devices(store, name,
					bpv_integer_at(json_array_get(known, 0), "absence"), error);
}

static bool set_absent(struct bpv_store *store, const char *name, enum bpv_absence absence,
		       GError **error)
{
	return restate_devices(store, name, absence, error) &&
	       bpv_store_put_gateway(store, name, absence, 0, error);
}

/* A start is followed by what went unwatched and then a heartbeat, so only that ends a stop. */
static bool has_stopped(struct bpv_store *store, const char *name, bool *stopped, GError **error)
{
	static const enum bpv_event_code sequence[] = {
		BPV_EVENT_GATEWAY_STOPPED,
		BPV_EVENT_GATEWAY_STARTED,
		BPV_EVENT_GATEWAY_HEARTBEAT,
	};
	int64_t previous = 0;

	*stopped = false;
	for (size_t i = 0; i < G_N_ELEMENTS(sequence); i++) {
		int64_t seq = bpv_store_last_seq_of(store, name, sequence[i], error);

		if (seq < 0)
			return false;
		*stopped |= seq < previous;
		previous = seq;
	}
	return true;
}

bool roster_heard(struct roster *roster, const char *name, GError **error)
{
	struct bpv_store *store = roster->host->store;
	g_autoptr(json_t) known = bpv_store_gateways(store, name, error);
	enum bpv_absence before = bpv_integer_at(json_array_get(known, 0), "absence"), absence;
	bool stopped;

	find(roster, name)->heard_s = bpv_now_s();
	if (!known || !has_stopped(store, name, &stopped, error))
		return false;
	absence = stopped ? BPV_STOPPED : BPV_PRESENT;
	if ((before || absence) && !restate_devices(store, name, absence, error))
		return false;
	return bpv_store_put_gateway(store, name, absence, g_get_real_time() / G_USEC_PER_SEC,
				     error) &&
	       (before != BPV_SILENT ||
		store_event(store,
			    bpv_event_new(BPV_EVENT_GATEWAY_RETURNED, name, NULL,
					  "the hub hears from the gateway again"),
			    error));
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

static bool is_too_quiet(const struct roster *roster, const char *name, double quiet_s)
{
	const struct bpv_filter heartbeat = {
		.gateway = name,
		.code = bpv_event_code_name(BPV_EVENT_GATEWAY_HEARTBEAT),
	};
	g_autoptr(json_t) events = NULL;

	if (quiet_s < roster->silent_after_s)
		return false;
	events = bpv_store_events(roster->host->store, &heartbeat, NULL);
	return quiet_s >=
	       MISSED_HEARTBEATS * MIN(bpv_number_at(json_array_get(events, 0), "interval_s", 0),
				       LONGEST_HEARTBEAT_S);
}

static bool mark_silent_ones(struct roster *roster, GError **error)
{
	struct bpv_store *store = roster->host->store;
	g_autoptr(json_t) rows = bpv_store_gateways(store, NULL, error);
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const char *name = bpv_text_at(row, "gateway");
		double quiet_s = bpv_now_s() - find(roster, name)->heard_s;

		if (bpv_integer_at(row, "absence") == BPV_SILENT ||
		    !is_too_quiet(roster, name, quiet_s))
			continue;
		if (!set_absent(store, name, BPV_SILENT, error) ||
		    !store_event(store,
				 bpv_event_new(BPV_EVENT_GATEWAY_SILENT, name, NULL,
					       "nothing from the gateway for %.0f s", quiet_s),
				 error))
			return false;
	}
	return rows;
}

/* What was heard before the hub went down is as old as it is, though no gateway is to blame. */
static bool mark_overdue_ones(struct roster *roster, GError **error)
{
	struct bpv_store *store = roster->host->store;
	g_autoptr(json_t) rows = bpv_store_gateways(store, NULL, error);
	int64_t now_s = g_get_real_time() / G_USEC_PER_SEC;
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const char *name = bpv_text_at(row, "gateway");

		if (!bpv_integer_at(row, "absence") &&
		    is_too_quiet(roster, name, fabs(now_s - bpv_number_at(row, "heard", 0))) &&
		    !set_absent(store, name, BPV_OVERDUE, error))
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

static bool forget(struct bpv_store *store, const char *name, const char *user, GError **error)
{
	int64_t known = bpv_store_forget_gateway(store, name, error);

	if (known <= 0)
		return !known && bpv_fail(error, "there is no gateway \"%s\"", name);
	return store_event(store,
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
	struct roster *roster = g_new0(struct roster, 1);

	roster->host = host;
	roster->outputs = outputs;
	roster->silent_after_s = silent_after_s;
	roster->gateways = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	roster->check = event_new(host->base, -1, EV_PERSIST, on_check, roster);
	bpv_timer_set(roster->check, silent_after_s / CHECKS_A_PERIOD);
	bpv_control_add(host->control, "forget", on_forget, roster);
	if (!bpv_store_begin(host->store, error) ||
	    !bpv_store_end(host->store, mark_overdue_ones(roster, error), error))
		g_clear_pointer(&roster, roster_free);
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
