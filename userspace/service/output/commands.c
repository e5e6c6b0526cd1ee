// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The control socket's side of `bpv alert status` and `bpv alert test`. */
#include "core/error.h"
#include "core/timer.h"
#include "event/event.h"
#include "output/private.h"
#include "store/query.h"

#define TEST_LIMIT_S 25

struct test {
	struct bpv_outputs *outputs;
	struct bpv_call *call;
	int64_t seq; /* of its event */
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

/* With a @last_word, the destinations that have not answered fail for that reason. */
static void review(struct test *test, const char *last_word)
{
	for (size_t i = 0; i < test->outputs->outboxes->len; i++) {
		const struct bpv_outbox *outbox = test->outputs->outboxes->pdata[i];

		if (test->outboxes[i].answered)
			continue;
		if (outbox->ops->untested)
			answer(test, i, "skipped", outbox->ops->untested);
		else if (outbox->delivered_seq >= test->seq)
			answer(test, i, "delivered", NULL);
		else if (outbox->failures > test->outboxes[i].failures)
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

static void begin_test(struct bpv_outputs *outputs, struct bpv_call *call, int64_t seq)
{
	size_t count = outputs->outboxes->len;
	struct test *test = g_malloc0(sizeof(*test) + count * sizeof(test->outboxes[0]));

	test->outputs = outputs;
	test->call = call;
	test->seq = seq;
	test->open = count;
	test->limit = evtimer_new(outputs->host.base, on_limit, test);
	bpv_timer_set(test->limit, TEST_LIMIT_S);
	outputs->tests = g_list_prepend(outputs->tests, test);
	for (size_t i = 0; i < count; i++) {
		struct bpv_outbox *outbox = outputs->outboxes->pdata[i];

		test->outboxes[i].failures = outbox->failures;
		bpv_outbox_hurry(outbox);
	}
}

static void run_test(struct bpv_call *call, const json_t *request, void *data)
{
	struct bpv_outputs *outputs = data;
	g_autoptr(json_t) event = bpv_event_new(BPV_EVENT_ALERT_TEST, outputs->host.name, NULL,
						"a test alert from %s", bpv_call_user(call));
	g_autoptr(GError) error = NULL;
	int64_t seq = -1;

	if (bpv_store_add_event(outputs->host.store, event, &error))
		seq = bpv_store_last_seq(outputs->host.store, &error);
	if (seq < 0)
		bpv_call_finish(call, error);
	else
		begin_test(outputs, call, seq);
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

void bpv_outputs_add_commands(struct bpv_outputs *outputs)
{
	if (!outputs->host.control)
		return;
	bpv_control_add(outputs->host.control, "alert-test", run_test, outputs);
	bpv_control_add(outputs->host.control, "alert-status", tell_status, outputs);
}

void bpv_outputs_remove_commands(struct bpv_outputs *outputs)
{
	if (!outputs->host.control)
		return;
	review_all(outputs, "the outputs were stopped or reloaded");
	bpv_control_add(outputs->host.control, "alert-test", NULL, NULL);
	bpv_control_add(outputs->host.control, "alert-status", NULL, NULL);
}
