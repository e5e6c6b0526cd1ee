// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/job.h"
#include "core/text.h"
#include "core/timer.h"
#include "event/event.h"
#include "output/backoff.h"
#include "output/incident.h"
#include "output/private.h"
#include "store/delivery.h"
#include "store/query.h"

#define BATCH_EVENTS 64
#define FIRST_PAUSE_S 0.5
#define LONGEST_PAUSE_S 30
#define MAX_COUNTED_EVENTS 10000 /* counting holds up the loop */
#define JOB_SLICE_S 0.1 /* a job takes no further event after this, so that progress shows */

static const char *const severities[] = { "info", "warning", "critical" };

/* G_N_ELEMENTS(severities) if it is none of them. */
static int severity_rank(const char *name)
{
	int rank = 0;

	while (rank < (int)G_N_ELEMENTS(severities) && g_strcmp0(name, severities[rank]))
		rank++;
	return rank;
}

bool bpv_outbox_set_severity(struct bpv_outbox *outbox, const struct bpv_section *section,
			     const char *severity, GError **error)
{
	outbox->least_severity = severity_rank(severity);
	return outbox->least_severity < (int)G_N_ELEMENTS(severities) ||
	       bpv_section_fail(section, "severity", error,
				"severity must be info, warning or critical");
}

void bpv_outbox_follow_incidents(struct bpv_outbox *outbox)
{
	outbox->follows_incidents = true;
}

void bpv_outbox_follow(struct bpv_outbox *outbox, struct bpv_outbox *leader)
{
	outbox->leader = leader;
	leader->follower = outbox;
}

const json_t *bpv_outbox_batch(const struct bpv_outbox *outbox)
{
	return outbox->batch;
}

const struct bpv_output_host *bpv_outbox_host(const struct bpv_outbox *outbox)
{
	return &outbox->outputs->host;
}

void bpv_outbox_wake(struct bpv_outbox *outbox)
{
	if (!outbox->batch)
		event_active(outbox->step, EV_TIMEOUT, 0);
}

void bpv_outbox_hurry(struct bpv_outbox *outbox)
{
	if (!outbox->sending)
		bpv_timer_set(outbox->step, fmax(0, outbox->paused_until_s - bpv_now_s()));
}

static char *place_key(const struct bpv_outbox *outbox)
{
	return g_strconcat("outbox ", outbox->name, NULL);
}

bool bpv_outbox_save(struct bpv_outbox *outbox, GError **error)
{
	g_autofree char *key = place_key(outbox);
	g_autoptr(json_t) place = json_integer(outbox->delivered_seq);

	return bpv_store_put_value(outbox->outputs->host.store, key, place, error) &&
	       bpv_refused_save(outbox, error);
}

static void tell(const struct bpv_outbox *outbox, json_t *event)
{
	json_object_set_new(event, "output", json_string(outbox->name));
	bpv_outputs_raise(outbox->outputs, event);
}

static void note_recovery(struct bpv_outbox *outbox)
{
	g_clear_pointer(&outbox->problem, g_free);
	outbox->failures_in_a_row = 0;
	if (outbox->reported)
		tell(outbox, bpv_event_new(BPV_EVENT_OUTPUT_RESTORED, outbox->outputs->host.name,
					   NULL, "%s works again", outbox->name));
	outbox->reported = false;
}

static void note_failure(struct bpv_outbox *outbox, const char *reason)
{
	struct bpv_outputs *outputs = outbox->outputs;
	bool first = !outbox->problem;

	g_free(outbox->problem);
	outbox->problem = bpv_printable(reason);
	outbox->failures++;
	if (first) {
		outbox->failing_since_s = bpv_now_s();
		g_printerr("%s fails: %s\n", outbox->name, outbox->problem);
	}
	if (outbox->reported || bpv_now_s() - outbox->failing_since_s < outputs->report_after_s)
		return;
	outbox->reported = true;
	tell(outbox, bpv_event_new(BPV_EVENT_OUTPUT_FAILED, outputs->host.name, NULL,
				   "%s fails: %s", outbox->name, outbox->problem));
}

static void move_to(struct bpv_outbox *outbox, int64_t seq)
{
	outbox->delivered_seq = MAX(outbox->delivered_seq, seq);
	if (outbox->follower)
		bpv_outbox_wake(outbox->follower);
	bpv_outputs_review_tests(outbox->outputs);
}

/* The first @count of the batch are done with. */
static void advance(struct bpv_outbox *outbox, size_t count)
{
	int64_t seq = 0;

	while (count--) {
		const json_t *event = json_array_get(outbox->batch, 0);

		/* A repeated heartbeat does no harm, and a write a minute wears an SD card. */
		if (outbox->batch_kind != BPV_BATCH_REPEAT &&
		    !bpv_event_is(event, BPV_EVENT_GATEWAY_HEARTBEAT))
			bpv_outputs_save_soon(outbox->outputs);
		seq = bpv_integer_at(event, "seq");
		json_array_remove(outbox->batch, 0);
	}
	if (!json_array_size(outbox->batch)) {
		g_clear_pointer(&outbox->batch, json_decref);
		seq = outbox->batch_end_seq;
	}
	outbox->sending = false;
	bpv_timer_set(outbox->step, 0);
	note_recovery(outbox);
	move_to(outbox, seq);
}

void bpv_outbox_delivered(struct bpv_outbox *outbox, size_t count)
{
	if (outbox->batch_kind == BPV_BATCH_SET_ASIDE)
		bpv_refused_remove(outbox, json_array_get(outbox->batch, 0));
	advance(outbox, count);
}

void bpv_outbox_failed(struct bpv_outbox *outbox, const char *reason)
{
	double pause_s = bpv_backoff_s(outbox->failures_in_a_row++, FIRST_PAUSE_S, LONGEST_PAUSE_S);

	outbox->sending = false;
	bpv_timer_set(outbox->step, fmax(pause_s, outbox->paused_until_s - bpv_now_s()));
	note_failure(outbox, reason);
	bpv_outputs_review_tests(outbox->outputs);
}

void bpv_outbox_reconnected(struct bpv_outbox *outbox)
{
	if (!outbox->batch)
		note_recovery(outbox);
	outbox->sending = false;
	bpv_timer_set(outbox->step, 0);
}

/* The part of a batch that a thread delivers. */
struct round {
	const struct bpv_destination_ops *ops;
	void *destination;
	json_t *events;
	size_t delivered;
	struct bpv_failure failure;
	struct bpv_outbox *outbox; /* not for the thread */
};

static void release_destination(const struct bpv_destination_ops *ops, void *destination)
{
	if (destination)
		g_atomic_rc_box_release_full(destination, ops->clear);
}

static void round_run(void *data)
{
	double end_s = bpv_now_s() + JOB_SLICE_S;
	struct round *round = data;

	while (round->ops->deliver(round->destination,
				   json_array_get(round->events, round->delivered),
				   &round->failure))
		if (++round->delivered == json_array_size(round->events) || bpv_now_s() > end_s)
			break;
}

static void round_done(void *data)
{
	struct round *round = data;
	struct bpv_outbox *outbox = round->outbox;

	outbox->job = NULL;
	if (round->delivered)
		bpv_outbox_delivered(outbox, round->delivered);
	if (!round->failure.reason)
		return;
	if (round->failure.for_good) {
		bpv_refused_add(outbox, json_array_get(outbox->batch, 0), round->failure.reason);
		advance(outbox, 1);
	} else {
		outbox->paused_until_s = bpv_now_s() + round->failure.pause_s;
		bpv_outbox_failed(outbox, round->failure.reason);
	}
}

static void round_free(void *data)
{
	struct round *round = data;

	release_destination(round->ops, round->destination);
	json_decref(round->events);
	g_free(round->failure.reason);
	g_free(round);
}

static void start_round(struct bpv_outbox *outbox)
{
	static const struct bpv_job_ops ops = { round_run, round_done, round_free };
	struct round *round = g_new0(struct round, 1);
	g_autoptr(GError) error = NULL;

	round->ops = outbox->ops;
	round->destination =
		outbox->destination ? g_atomic_rc_box_acquire(outbox->destination) : NULL;
	round->events = json_incref(outbox->batch);
	round->outbox = outbox;
	outbox->job = bpv_job_start(outbox->outputs->host.base, &ops, round, &error);
	if (!outbox->job)
		bpv_outbox_failed(outbox, error->message);
}

static bool wanted(const struct bpv_outbox *outbox, const json_t *event, bool closes_incident)
{
	if (outbox->ops->wants && !outbox->ops->wants(outbox->destination, event))
		return false;
	return severity_rank(bpv_text_at(event, "severity")) >= outbox->least_severity ||
	       bpv_event_is(event, BPV_EVENT_ALERT_TEST) ||
	       (outbox->follows_incidents && closes_incident);
}

int64_t bpv_outbox_backlog(const struct bpv_outbox *outbox)
{
	g_autoptr(json_t) tally = bpv_store_tally_events(
		outbox->outputs->host.store, outbox->delivered_seq, MAX_COUNTED_EVENTS, NULL);
	const json_t *row;
	int64_t count = 0;
	size_t i;

	json_array_foreach(tally, i, row)
		if (wanted(outbox, row, bpv_incident_may_close(row)))
			count += bpv_integer_at(row, "count");
	return count;
}

/* Makes @event what the destination gets, and tells whether that closes an incident. */
static bool prepare(const struct bpv_outbox *outbox, json_t *event)
{
	json_t *incident;

	if (!outbox->ops->whole_history)
		bpv_outputs_annotate(outbox->outputs, event);
	if (!outbox->follows_incidents)
		return false;
	incident = bpv_incident_of(outbox->outputs->host.store, event);
	json_object_set_new(event, "incident", incident);
	return !g_strcmp0(bpv_text_at(incident, "action"), "close");
}

static void repeat_next(struct bpv_outbox *outbox)
{
	json_t *event;

	outbox->batch_kind = BPV_BATCH_REPEAT;
	while (!outbox->batch && (event = bpv_repeat_next(outbox))) {
		if (!prepare(outbox, event) && wanted(outbox, event, false))
			outbox->batch = json_pack("[O]", event);
		json_decref(event);
	}
}

/* One at a time, and only while nothing else waits. Each start gives them all another turn. */
static void resend_next(struct bpv_outbox *outbox)
{
	json_t *event = bpv_refused_next(outbox);

	if (event) {
		prepare(outbox, event);
		outbox->batch_kind = BPV_BATCH_SET_ASIDE;
		outbox->batch = json_pack("[o]", event);
	} else {
		bpv_outputs_review_tests(outbox->outputs);
		repeat_next(outbox);
	}
}

/* The next stored events or, after the last of those, the unstored ones. */
static json_t *next_events(struct bpv_outbox *outbox, GError **error)
{
	struct bpv_filter filter = {
		.after_seq = outbox->delivered_seq,
		.before_seq = outbox->leader ? outbox->leader->delivered_seq + 1 : 0,
		.oldest_first = true,
		.limit = BATCH_EVENTS,
	};
	json_t *events = bpv_store_events(outbox->outputs->host.store, &filter, error);

	if (json_array_size(events) || !json_array_size(outbox->unstored))
		return events;
	json_decref(events);
	g_clear_error(error);
	events = json_copy(outbox->unstored);
	json_array_clear(outbox->unstored);
	return events;
}

static void fill_batch(struct bpv_outbox *outbox)
{
	g_autoptr(json_t) batch = json_array();
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) events = next_events(outbox, &error);
	json_t *event;
	size_t i;

	outbox->batch_kind = BPV_BATCH_NEW;
	json_array_foreach(events, i, event) {
		outbox->batch_end_seq = bpv_integer_at(event, "seq");
		if (wanted(outbox, event, prepare(outbox, event)))
			json_array_append(batch, event);
	}
	if (!events) {
		bpv_outbox_failed(outbox, error->message);
	} else if (json_array_size(batch)) {
		outbox->batch = g_steal_pointer(&batch);
	} else if (json_array_size(events)) {
		bpv_timer_set(outbox->step, 0);
		move_to(outbox, outbox->batch_end_seq);
	} else {
		resend_next(outbox);
	}
}

static void on_step(evutil_socket_t fd, short what, void *data)
{
	struct bpv_outbox *outbox = data;

	if (!outbox->batch)
		fill_batch(outbox);
	if (!outbox->batch || outbox->sending)
		return;
	outbox->sending = true;
	if (outbox->ops->deliver)
		start_round(outbox);
	else
		outbox->ops->send(outbox->destination, outbox, outbox->batch);
}

static bool find_place(struct bpv_outbox *outbox, GError **error)
{
	g_autofree char *key = place_key(outbox);
	struct bpv_store *store = outbox->outputs->host.store;
	g_autoptr(json_t) place = bpv_store_value(store, key, error);

	if (!place)
		return false;
	outbox->delivered_seq = json_integer_value(place);
	if (json_is_integer(place) || outbox->ops->whole_history)
		return true;
	outbox->delivered_seq = bpv_store_last_seq(store, error);
	if (outbox->delivered_seq < 0)
		return false;
	/* A full disk is no reason not to start: there is all the more to tell. */
	bpv_outbox_save(outbox, NULL);
	return true;
}

bool bpv_outbox_start(struct bpv_outbox *outbox, GError **error)
{
	outbox->unstored = json_array();
	outbox->unsaved_refusals = json_array();
	outbox->step = evtimer_new(outbox->outputs->host.base, on_step, outbox);
	if (!find_place(outbox, error))
		return false;
	if (outbox->ops->start)
		outbox->ops->start(outbox->destination, outbox);
	bpv_repeat_start(outbox);
	bpv_outbox_wake(outbox);
	return true;
}

void bpv_outbox_free(struct bpv_outbox *outbox)
{
	bpv_job_abandon(outbox->job);
	release_destination(outbox->ops, outbox->destination);
	g_clear_pointer(&outbox->step, event_free);
	g_clear_pointer(&outbox->repeat, event_free);
	json_decref(outbox->repeats);
	json_decref(outbox->batch);
	json_decref(outbox->unstored);
	json_decref(outbox->unsaved_refusals);
	g_free(outbox->refusal);
	g_free(outbox->problem);
	g_free(outbox->name);
	g_free(outbox);
}
