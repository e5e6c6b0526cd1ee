// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The control socket's side of `bpv alert`. */
#include "core/error.h"
#include "core/timer.h"
#include "event/event.h"
#include "output/private.h"
#include "store/delivery.h"
#include "store/query.h"

#define TEST_LIMIT_S 25
#define MAX_LISTED 1000 /* events that one destination refused */

struct test {
	struct bpv_outputs *outputs;
	struct bpv_call *call;
	int64_t seq; /* of its event, or 0 if it waits for those that were set aside */
	struct event *limit;
	size_t open;
	struct {
		int64_t failures; /* before the test */
		bool answered;
	} outboxes[];
};

static void answer(struct test *test, size_t index, const char *result, const char *reason)
{
	const struct bpv_outbox *outbox = test->outputs->outboxes->pdata[index];
	g_autoptr(json_t) row = json_pack("{ss ss ss?}", "output", outbox->name, "result", result,
					  "reason", reason);

	bpv_call_row(test->call, row);
	test->outboxes[index].answered = true;
	test->open--;
}

static void answer_resend(struct test *test, size_t index)
{
	const struct bpv_outbox *outbox = test->outputs->outboxes->pdata[index];
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) left = NULL;
	g_autofree char *reason = NULL;

	if (bpv_outputs_save(test->outputs, &error))
		left = bpv_store_count_refused(test->outputs->host.store, outbox->name, &error);
	if (bpv_integer_at(left, "count"))
		reason =
			g_strdup_printf("%" G_GINT64_FORMAT " still set aside: %s",
					bpv_integer_at(left, "count"), bpv_text_at(left, "answer"));
	answer(test, index, error || reason ? "failed" : "delivered",
	       error ? error->message : reason);
}

/* With a @last_word, the destinations that have not answered fail for that reason. */
static void review(struct test *test, const char *last_word)
{
	for (size_t i = 0; i < test->outputs->outboxes->len; i++) {
		const struct bpv_outbox *outbox = test->outputs->outboxes->pdata[i];

		if (test->outboxes[i].answered)
			continue;
		if (!test->seq && outbox->resent_seq == BPV_ALL_RESENT)
			answer_resend(test, i);
		else if (test->seq && outbox->ops->untested)
			answer(test, i, "skipped", outbox->ops->untested);
		else if (test->seq && outbox->refused_seq == test->seq)
			answer(test, i, "failed", outbox->refusal);
		else if (test->seq && outbox->delivered_seq >= test->seq)
			answer(test, i, "delivered", NULL);
		else if (outbox->failures > test->outboxes[i].failures ||
			 outbox->paused_until_s > bpv_now_s())
			answer(test, i, "failed", outbox->problem);
		else if (last_word)
			answer(test, i, "failed", last_word);
	}
	if (test->open)
		return;
	test->outputs->tests = g_list_remove(test->outputs->tests, test);
	bpv_call_finish(test->call, NULL);
	event_free(test->limit);
	g_free(test);
}

static void review_all(struct bpv_outputs *outputs, const char *last_word)
{
	for (GList *link = outputs->tests, *next; link; link = next) {
		next = link->next;
		review(link->data, last_word);
	}
}

void bpv_outputs_review_tests(struct bpv_outputs *outputs)
{
	review_all(outputs, NULL);
}

static void on_limit(evutil_socket_t fd, short what, void *test)
{
	review(test, "not delivered in " G_STRINGIFY(TEST_LIMIT_S) " s");
}

static struct test *new_test(struct bpv_outputs *outputs, struct bpv_call *call, int64_t seq)
{
	size_t count = outputs->outboxes->len;
	struct test *test = g_malloc0(sizeof(*test) + count * sizeof(test->outboxes[0]));

	test->outputs = outputs;
	test->call = call;
	test->seq = seq;
	test->limit = evtimer_new(outputs->host.base, on_limit, test);
	bpv_timer_set(test->limit, TEST_LIMIT_S);
	outputs->tests = g_list_prepend(outputs->tests, test);
	for (size_t i = 0; i < count; i++)
		test->outboxes[i].answered = true;
	return test;
}

static void await_outbox(struct test *test, size_t index)
{
	struct bpv_outbox *outbox = test->outputs->outboxes->pdata[index];

	test->outboxes[index].answered = false;
	test->outboxes[index].failures = outbox->failures;
	test->open++;
	bpv_outbox_hurry(outbox);
}

static void run_test(struct bpv_call *call, const json_t *request, void *data)
{
	struct bpv_outputs *outputs = data;
	g_autoptr(json_t) event = bpv_event_new(BPV_EVENT_ALERT_TEST, outputs->host.name, NULL,
						"a test alert from %s", bpv_call_user(call));
	g_autoptr(GError) error = NULL;
	struct test *test;
	int64_t seq = -1;

	if (bpv_store_add_event(outputs->host.store, event, &error))
		seq = bpv_store_last_seq(outputs->host.store, &error);
	if (seq < 0) {
		bpv_call_finish(call, error);
		return;
	}
	test = new_test(outputs, call, seq);
	for (size_t i = 0; i < outputs->outboxes->len; i++)
		await_outbox(test, i);
	review(test, NULL);
}

/* Whether the request names this destination, or none. */
static bool is_meant(const struct bpv_outbox *outbox, const json_t *request)
{
	const char *name = bpv_text_at(request, "output");

	return !name || g_str_equal(name, outbox->name);
}

/* Checks the request's "output", and has the store up to date. If not, the call is finished. */
static bool prepare_refused(struct bpv_outputs *outputs, struct bpv_call *call,
			    const json_t *request)
{
	g_autoptr(GError) error = NULL;
	bool known = false;

	for (size_t i = 0; i < outputs->outboxes->len; i++)
		known |= is_meant(outputs->outboxes->pdata[i], request);
	if (!known)
		g_set_error(&error, BPV_ERROR, 0,
			    "there is no destination \"%s\"; see `bpv alert status`",
			    bpv_text_at(request, "output"));
	if (known && bpv_outputs_save(outputs, &error))
		return true;
	bpv_call_finish(call, error);
	return false;
}

/* How many events the destination has set aside, if it is meant. */
static int64_t count_refused(const struct bpv_outbox *outbox, const json_t *request)
{
	g_autoptr(json_t) refused =
		bpv_store_count_refused(outbox->outputs->host.store, outbox->name, NULL);

	return is_meant(outbox, request) ? bpv_integer_at(refused, "count") : 0;
}

static void resend(struct bpv_call *call, const json_t *request, void *data)
{
	struct bpv_outputs *outputs = data;
	struct test *test;

	if (!prepare_refused(outputs, call, request))
		return;
	test = new_test(outputs, call, 0);
	for (size_t i = 0; i < outputs->outboxes->len; i++) {
		struct bpv_outbox *outbox = outputs->outboxes->pdata[i];

		if (!count_refused(outbox, request))
			continue;
		outbox->resent_seq = 0;
		await_outbox(test, i);
	}
	review(test, NULL);
}

static bool list_one(const struct bpv_outbox *outbox, struct bpv_call *call, GError **error)
{
	g_autoptr(json_t) events =
		bpv_store_refused(outbox->outputs->host.store, outbox->name, 0, MAX_LISTED, error);
	json_t *event;
	size_t i;

	json_array_foreach(events, i, event) {
		json_object_set_new(event, "output", json_string(outbox->name));
		bpv_call_row(call, event);
	}
	return events;
}

static bool discard_one(const struct bpv_outbox *outbox, struct bpv_call *call, GError **error)
{
	const struct bpv_output_host *host = &outbox->outputs->host;
	json_int_t count = count_refused(outbox, NULL);
	json_t *event;

	if (!bpv_store_discard_refused(host->store, outbox->name, error))
		return false;
	event = bpv_event_new(BPV_EVENT_OUTPUT_DISCARDED, host->name, NULL,
			      "%s discarded %" JSON_INTEGER_FORMAT " event%s that %s refused",
			      bpv_call_user(call), count, count == 1 ? "" : "s", outbox->name);
	json_object_update_new(event, json_pack("{ss ss sI}", "output", outbox->name, "user",
						bpv_call_user(call), "count", count));
	bpv_call_row(call, event);
	bpv_outputs_raise(outbox->outputs, event);
	return true;
}

static void for_each_refusing(struct bpv_outputs *outputs, struct bpv_call *call,
			      const json_t *request,
			      bool (*act)(const struct bpv_outbox *, struct bpv_call *, GError **))
{
	g_autoptr(GError) error = NULL;

	if (!prepare_refused(outputs, call, request))
		return;
	for (size_t i = 0; !error && i < outputs->outboxes->len; i++)
		if (count_refused(outputs->outboxes->pdata[i], request))
			act(outputs->outboxes->pdata[i], call, &error);
	bpv_call_finish(call, error);
}

static void list_refused(struct bpv_call *call, const json_t *request, void *outputs)
{
	for_each_refusing(outputs, call, request, list_one);
}

static void discard(struct bpv_call *call, const json_t *request, void *outputs)
{
	for_each_refusing(outputs, call, request, discard_one);
}

static void tell_status(struct bpv_call *call, const json_t *request, void *outputs)
{
	g_autoptr(json_t) rows = bpv_outputs_status(outputs);
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		bpv_call_row(call, row);
	bpv_call_finish(call, NULL);
}

static const struct {
	const char *name;
	bpv_command_handler *handler;
} commands[] = {
	{ "alert-test", run_test },	   { "alert-status", tell_status },
	{ "alert-refused", list_refused }, { "alert-resend", resend },
	{ "alert-discard", discard },
};

void bpv_outputs_add_commands(struct bpv_outputs *outputs)
{
	for (size_t i = 0; outputs->host.control && i < G_N_ELEMENTS(commands); i++)
		bpv_control_add(outputs->host.control, commands[i].name, commands[i].handler,
				outputs);
}

void bpv_outputs_remove_commands(struct bpv_outputs *outputs)
{
	review_all(outputs, "the outputs were stopped or reloaded");
	for (size_t i = 0; outputs->host.control && i < G_N_ELEMENTS(commands); i++)
		bpv_control_add(outputs->host.control, commands[i].name, NULL, NULL);
}
