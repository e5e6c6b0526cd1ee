// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Tells a receiver again of the incidents that are open, in case it has lost them in a restart. */
#include "core/timer.h"
#include "event/event.h"
#include "output/incident.h"
#include "output/private.h"
#include "store/delivery.h"
#include "store/query.h"

void bpv_outbox_repeat_incidents(struct bpv_outbox *outbox, double interval_s)
{
	outbox->repeat_s = interval_s;
}

/* A round that is still under way goes on, so that each incident gets its turn. */
static void on_due(evutil_socket_t fd, short what, void *data)
{
	struct bpv_outbox *outbox = data;

	if (json_array_size(outbox->repeats))
		return;
	json_decref(outbox->repeats);
	outbox->repeats = bpv_store_troubles(outbox->outputs->host.store, NULL);
	bpv_outbox_wake(outbox);
}

void bpv_repeat_start(struct bpv_outbox *outbox)
{
	if (!outbox->repeat_s)
		return;
	outbox->repeat = event_new(outbox->outputs->host.base, -1, EV_PERSIST, on_due, outbox);
	bpv_timer_set(outbox->repeat, outbox->repeat_s);
}

json_t *bpv_repeat_next(struct bpv_outbox *outbox)
{
	struct bpv_store *store = outbox->outputs->host.store;

	for (size_t left = json_array_size(outbox->repeats); left--;) {
		int64_t seq = bpv_integer_at(json_array_get(outbox->repeats, left), "seq");
		const struct bpv_filter filter = { .after_seq = seq - 1, .before_seq = seq + 1 };
		g_autoptr(json_t) events = bpv_store_events(store, &filter, NULL);
		json_t *event = json_array_get(events, 0);

		json_array_remove(outbox->repeats, left);
		if (event && !bpv_incident_closing_seq(store, event))
			return json_incref(event);
	}
	return NULL;
}
