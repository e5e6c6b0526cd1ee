// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <signal.h>

#include "core/timer.h"
#include "event/event.h"
#include "output/private.h"
#include "store/delivery.h"

/* Saving costs a sync. After a crash, what was delivered in this last while is sent again. */
#define SAVE_DELAY_S 1
#define MAX_UNSTORED_EVENTS 1000

struct alert_values {
	double report_after_s;
	const char *page_url;
};

static const struct bpv_setting alert_settings[] = {
	BPV_SETTING(alert_values, "report_failure_after", SECONDS, report_after_s,
		    .preset = "1min"),
	BPV_SETTING(alert_values, "page_url", TEXT, page_url),
	{},
};

char *bpv_destination_name(const char *kind, const struct bpv_section *section)
{
	return g_strjoin(" ", kind, bpv_section_name(section), NULL);
}

struct bpv_outbox *bpv_outputs_add(struct bpv_outputs *outputs, const char *name,
				   const struct bpv_destination_ops *ops, void *destination)
{
	struct bpv_outbox *outbox = g_new0(struct bpv_outbox, 1);

	outbox->outputs = outputs;
	outbox->name = g_strdup(name);
	outbox->ops = ops;
	outbox->destination = destination;
	g_ptr_array_add(outputs->outboxes, outbox);
	return outbox;
}

void bpv_outputs_add_server(struct bpv_outputs *outputs, const struct bpv_server_ops *ops,
			    void *server)
{
	struct bpv_server entry = { ops, server };

	g_array_append_val(outputs->servers, entry);
}

static void clear_server(void *data)
{
	const struct bpv_server *server = data;

	server->ops->free(server->data);
}

enum bpv_role bpv_outputs_role(const struct bpv_outputs *outputs)
{
	return outputs->role;
}

static bool add_kind(struct bpv_outputs *outputs, struct bpv_config *config,
		     const struct bpv_output_kind *kind, GError **error)
{
	struct bpv_section *section = NULL;

	if (kind->always)
		return kind->add(outputs, bpv_config_section(config, kind->section), error);
	while ((section = bpv_config_next(config, kind->section, section))) {
		if (!kind->add)
			return bpv_section_fail(section, NULL, error,
						"%s was built without this output",
						g_get_prgname());
		if (!kind->add(outputs, section, error))
			return false;
	}
	return true;
}

static bool take_alerts(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	struct alert_values values = {};

	if (!bpv_section_take(section, alert_settings, &values, error))
		return false;
	outputs->report_after_s = values.report_after_s;
	return !values.page_url ||
	       bpv_outputs_take_page_url(outputs, section, values.page_url, error);
}

struct bpv_outputs *bpv_outputs_new(struct bpv_config *config, enum bpv_role role,
				    const struct bpv_output_kind *kinds, GError **error)
{
	g_autoptr(bpv_outputs) outputs = g_new0(struct bpv_outputs, 1);

	outputs->outboxes = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_outbox_free);
	outputs->servers = g_array_new(false, false, sizeof(struct bpv_server));
	g_array_set_clear_func(outputs->servers, clear_server);
	outputs->role = role;
	for (; kinds->section; kinds++)
		if (!add_kind(outputs, config, kinds, error))
			return NULL;
	if (!take_alerts(outputs, bpv_config_section(config, "alerts"), error))
		return NULL;
	return g_steal_pointer(&outputs);
}

/* All in one sync. If it fails, the next change tries again. */
bool bpv_outputs_save(struct bpv_outputs *outputs, GError **error)
{
	bool ok = true;

	event_del(outputs->save);
	if (!bpv_store_begin(outputs->host.store, error))
		return false;
	for (size_t i = 0; ok && i < outputs->outboxes->len; i++)
		ok = bpv_outbox_save(outputs->outboxes->pdata[i], error);
	if (!bpv_store_end(outputs->host.store, ok, error))
		return false;
	for (size_t i = 0; i < outputs->outboxes->len; i++) {
		const struct bpv_outbox *outbox = outputs->outboxes->pdata[i];

		json_array_clear(outbox->unsaved_refusals);
	}
	return true;
}

/* So that the store has all that was set aside. */
static void save_refusals(struct bpv_outputs *outputs)
{
	for (size_t i = 0; i < outputs->outboxes->len; i++) {
		const struct bpv_outbox *outbox = outputs->outboxes->pdata[i];

		if (json_array_size(outbox->unsaved_refusals))
			bpv_outputs_save(outputs, NULL);
	}
}

static void on_save(evutil_socket_t fd, short what, void *outputs)
{
	bpv_outputs_save(outputs, NULL);
}

void bpv_outputs_save_soon(struct bpv_outputs *outputs)
{
	bpv_timer_ensure(outputs->save, SAVE_DELAY_S);
}

bool bpv_outputs_start(struct bpv_outputs *outputs, const struct bpv_output_host *host,
		       GError **error)
{
	/* TLS libraries write to sockets without MSG_NOSIGNAL. */
	signal(SIGPIPE, SIG_IGN);
	outputs->host = *host;
	outputs->host.name = g_strdup(host->name);
	for (size_t i = 0; i < outputs->outboxes->len; i++)
		if (!bpv_outbox_start(outputs->outboxes->pdata[i], error))
			return false;
	outputs->save = evtimer_new(host->base, on_save, outputs);
	bpv_outputs_add_commands(outputs);
	for (size_t i = 0; i < outputs->servers->len; i++) {
		const struct bpv_server *server =
			&g_array_index(outputs->servers, struct bpv_server, i);

		server->ops->start(server->data, &outputs->host, outputs);
	}
	return true;
}

void bpv_outputs_wake(struct bpv_outputs *outputs)
{
	for (size_t i = 0; i < outputs->outboxes->len; i++)
		bpv_outbox_wake(outputs->outboxes->pdata[i]);
}

void bpv_outputs_send_unstored(struct bpv_outputs *outputs, json_t *event)
{
	for (size_t i = 0; i < outputs->outboxes->len; i++) {
		struct bpv_outbox *outbox = outputs->outboxes->pdata[i];

		if (json_array_size(outbox->unstored) < MAX_UNSTORED_EVENTS)
			json_array_append_new(outbox->unstored, json_deep_copy(event));
	}
	json_decref(event);
	bpv_outputs_wake(outputs);
}

void bpv_outputs_raise(struct bpv_outputs *outputs, json_t *event)
{
	if (!bpv_store_add_event(outputs->host.store, event, NULL)) {
		bpv_outputs_send_unstored(outputs, event);
		return;
	}
	json_decref(event);
	bpv_outputs_wake(outputs);
}

json_t *bpv_outputs_status(struct bpv_outputs *outputs)
{
	json_t *rows = json_array();

	save_refusals(outputs);
	for (size_t i = 0; i < outputs->outboxes->len; i++) {
		const struct bpv_outbox *outbox = outputs->outboxes->pdata[i];
		g_autoptr(json_t) refused =
			bpv_store_count_refused(outputs->host.store, outbox->name, NULL);

		json_array_append_new(
			rows, json_pack("{ss sI sI ss? sI ss?}", "output", outbox->name, "backlog",
					(json_int_t)bpv_outbox_backlog(outbox), "failures",
					(json_int_t)outbox->failures, "problem", outbox->problem,
					"refused", (json_int_t)bpv_integer_at(refused, "count"),
					"answer", bpv_text_at(refused, "answer")));
	}
	return rows;
}

static bool busy(const struct bpv_outputs *outputs)
{
	for (size_t i = 0; i < outputs->outboxes->len; i++) {
		const struct bpv_outbox *outbox = outputs->outboxes->pdata[i];

		if (!outbox->problem &&
		    (outbox->batch || event_pending(outbox->step, EV_TIMEOUT, NULL)))
			return true;
	}
	return false;
}

static void on_limit(evutil_socket_t fd, short what, void *expired)
{
	*(bool *)expired = true;
}

void bpv_outputs_drain(struct bpv_outputs *outputs, double limit_s)
{
	bool expired = false;
	struct event *limit = evtimer_new(outputs->host.base, on_limit, &expired);

	bpv_timer_set(limit, limit_s);
	bpv_outputs_wake(outputs);
	while (!expired && busy(outputs))
		event_base_loop(outputs->host.base, EVLOOP_ONCE);
	event_free(limit);
}

void bpv_outputs_free(struct bpv_outputs *outputs)
{
	if (!outputs)
		return;
	g_array_unref(outputs->servers);
	if (outputs->save) {
		bpv_outputs_remove_commands(outputs);
		if (event_pending(outputs->save, EV_TIMEOUT, NULL))
			bpv_outputs_save(outputs, NULL);
		event_free(outputs->save);
	}
	g_ptr_array_free(outputs->outboxes, true);
	g_free((char *)outputs->host.name);
	g_free(outputs->page_url);
	g_free(outputs);
}
