// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The events that a receiver refused for good: setting them aside, and sending them again. */
#include "core/timer.h"
#include "event/event.h"
#include "output/incident.h"
#include "output/private.h"
#include "store/delivery.h"

#define REPORT_PAUSE_S 3600

/* It is written with the outbox's place, so that a crash or a full disk cannot part the two. */
static void note(struct bpv_outbox *outbox, int64_t seq, const char *answer)
{
	json_array_append_new(outbox->unsaved_refusals,
			      json_pack("{sI ss?}", "seq", (json_int_t)seq, "answer", answer));
	bpv_outputs_save_soon(outbox->outputs);
}

bool bpv_refused_save(struct bpv_outbox *outbox, GError **error)
{
	const json_t *refusal;
	size_t i;

	json_array_foreach(outbox->unsaved_refusals, i, refusal)
		if (!bpv_store_put_refused(outbox->outputs->host.store, outbox->name,
					   bpv_integer_at(refusal, "seq"),
					   bpv_text_at(refusal, "answer"), error))
			return false;
	return true;
}

/* Each critical event is reported. A receiver that refuses all must not double the others. */
static void report(struct bpv_outbox *outbox, const json_t *event, const char *answer)
{
	bool critical = !g_strcmp0(bpv_text_at(event, "severity"), "critical");
	const char *device = bpv_text_at(event, "device");
	json_t *news;

	if (bpv_event_is(event, BPV_EVENT_OUTPUT_REFUSED) ||
	    (!critical && bpv_now_s() < outbox->next_report_s))
		return;
	outbox->next_report_s = bpv_now_s() + REPORT_PAUSE_S;
	news = bpv_event_new(BPV_EVENT_OUTPUT_REFUSED, outbox->outputs->host.name, NULL,
			     "%s refused %s of %s: %s", outbox->name, bpv_text_at(event, "code"),
			     device ?: bpv_text_at(event, "gateway"), answer);
	json_object_update_new(news, json_pack("{ss ss ss ss*}", "output", outbox->name, "refused",
					       bpv_text_at(event, "id"), "answer", answer,
					       "severity", critical ? "critical" : NULL));
	bpv_outputs_raise(outbox->outputs, news);
}

void bpv_refused_add(struct bpv_outbox *outbox, const json_t *event, const char *answer)
{
	/* The first answer to it stands. */
	if (outbox->batch_kind == BPV_BATCH_REPEAT)
		return;
	outbox->refused_seq = bpv_integer_at(event, "seq");
	g_free(outbox->refusal);
	outbox->refusal = g_strdup(answer);
	note(outbox, outbox->refused_seq, answer);
	if (outbox->batch_kind == BPV_BATCH_NEW)
		report(outbox, event, answer);
}

void bpv_refused_remove(struct bpv_outbox *outbox, const json_t *event)
{
	int64_t closing_seq = outbox->follows_incidents ?
				      bpv_incident_closing_seq(outbox->outputs->host.store, event) :
				      0;

	note(outbox, bpv_integer_at(event, "seq"), NULL);
	if (!closing_seq || closing_seq > outbox->delivered_seq)
		return;
	/* The receiver has just opened an incident whose end it was told of before. */
	note(outbox, closing_seq, "it must follow an event that was set aside");
	bpv_outputs_save(outbox->outputs, NULL);
}

json_t *bpv_refused_next(struct bpv_outbox *outbox)
{
	g_autoptr(json_t) events = NULL;
	json_t *event;

	if (outbox->resent_seq == BPV_ALL_RESENT)
		return NULL;
	events = bpv_store_refused(outbox->outputs->host.store, outbox->name, outbox->resent_seq, 1,
				   NULL);
	event = json_array_get(events, 0);
	outbox->resent_seq = bpv_integer_at(event, "seq") ?: BPV_ALL_RESENT;
	json_object_del(event, "answer");
	return json_incref(event);
}
