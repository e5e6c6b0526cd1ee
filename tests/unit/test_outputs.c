// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The outbox, the journal and the alarm command, on a real store and event loop. */
#undef _FORTIFY_SOURCE /* which would rename syslog() */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include <cmocka.h>
#include <glib/gstdio.h>

#include "core/timer.h"
#include "event/event.h"
#include "output/kinds.h"
#include "output/outbox.h"
#include "store/query.h"
#include "store/sql.h"

#define PATIENCE_S 60
#define QUIET "[journal]\nseverity = critical\n"

static struct bpv_output_host host = { .name = "gateway" };
static struct bpv_outputs *outputs;
static char *folder;

/* The scripted destination: what reached it, and how many attempts it fails first. */
static GString *received;
static int failures_left;

/* The pager refuses for good the events with this message, and with "*" it fails for all. */
static const char *unwelcome;
static GPtrArray *incidents; /* their ids, in the order in which they first came */

/* These three stand in for the libraries', so that nothing reaches this machine's log. */
static GAsyncQueue *journal;

gboolean g_log_writer_is_journald(gint fd)
{
	return true;
}

int sd_journal_sendv(const struct iovec *fields, int count);
int sd_journal_sendv(const struct iovec *fields, int count)
{
	GString *entry = g_string_new("|");

	for (int i = 0; i < count; i++)
		g_string_append_printf(entry, "%.*s|", (int)fields[i].iov_len,
				       (char *)fields[i].iov_base);
	g_async_queue_push(journal, g_string_free(entry, false));
	return 0;
}

void syslog(int priority, const char *format, ...)
{
	g_autofree char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	line = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_async_queue_push(journal, g_strdup_printf("<%d>%s", priority, line));
}

#define run_until(condition)                                                  \
	for (double end_s = bpv_now_s() + PATIENCE_S; !(condition);) {        \
		assert_true(bpv_now_s() < end_s);                             \
		event_base_loopexit(host.base, &(struct timeval){ 0, 2000 }); \
		event_base_dispatch(host.base);                               \
	}

/* Confirms one event at a time. */
static void send_scripted(void *destination, struct bpv_outbox *outbox, const json_t *events)
{
	if (failures_left) {
		failures_left--;
		bpv_outbox_failed(outbox, "scripted");
		return;
	}
	g_string_append_printf(received, "%s;", bpv_text_at(json_array_get(events, 0), "message"));
	bpv_outbox_delivered(outbox, 1);
}

static void configure(const char *text)
{
	static const struct bpv_output_kind kinds[] = {
		{ "command", .add = bpv_alarm_add },
		{ "journal", .add = bpv_journal_add, .always = true },
		{},
	};
	g_autoptr(bpv_config) config = NULL;

	bpv_outputs_free(outputs);
	assert_true(g_file_set_contents("conf", text, -1, NULL));
	config = bpv_config_read("conf", NULL);
	outputs = bpv_outputs_new(config, BPV_ROLE_GATEWAY, kinds, NULL);
	assert_non_null(outputs);
}

static void start(const char *text)
{
	static const struct bpv_destination_ops ops = { .send = send_scripted };

	configure(text);
	bpv_outputs_add(outputs, "scripted", &ops, NULL);
	assert_true(bpv_outputs_start(outputs, &host, NULL));
}

static int set_up(void **state)
{
	folder = g_dir_make_tmp("bpv-outputs-XXXXXX", NULL);
	assert_int_equal(chdir(folder), 0);
	host.base = event_base_new();
	host.store = bpv_store_open(":memory:", BPV_STORE_WRITE, NULL);
	received = g_string_new(NULL);
	journal = g_async_queue_new_full(g_free);
	failures_left = 0;
	unwelcome = NULL;
	incidents = g_ptr_array_new_with_free_func(g_free);
	return 0;
}

static int tear_down(void **state)
{
	bpv_outputs_drain(outputs, PATIENCE_S);
	g_clear_pointer(&outputs, bpv_outputs_free);
	bpv_store_close(host.store);
	event_base_free(host.base);
	g_string_free(received, true);
	g_async_queue_unref(journal);
	g_ptr_array_unref(incidents);
	g_remove("conf");
	g_remove("runs");
	assert_int_equal(g_rmdir(folder), 0);
	g_free(folder);
	return 0;
}

static json_t *note(const char *message)
{
	return bpv_event_new(BPV_EVENT_DEVICE_OFF, host.name, "pump", "%s", message);
}

static void store(json_t *event)
{
	assert_true(bpv_store_add_event(host.store, event, NULL));
	json_decref(event);
}

static void test_a_new_destination_gets_no_history(void **state)
{
	store(note("old"));
	start(QUIET);
	bpv_outputs_raise(outputs, note("new"));
	bpv_outputs_drain(outputs, PATIENCE_S);
	assert_string_equal(received->str, "new;");
}

static void test_a_long_backlog_arrives_in_order_after_a_restart(void **state)
{
	g_autoptr(GString) expected = g_string_new("first;");

	start(QUIET);
	bpv_outputs_raise(outputs, note("first"));
	bpv_outputs_drain(outputs, PATIENCE_S);
	failures_left = G_MAXINT;
	for (int i = 0; i < 300; i++) {
		g_autofree char *number = g_strdup_printf("%d", i);

		bpv_outputs_raise(outputs, note(number));
		g_string_append_printf(expected, "%d;", i);
	}
	run_until(failures_left < G_MAXINT);
	failures_left = 0;
	start(QUIET);
	bpv_outputs_drain(outputs, PATIENCE_S);
	assert_string_equal(received->str, expected->str);
}

static void test_an_outage_is_one_event_and_so_is_its_end(void **state)
{
	start(QUIET "[alerts]\nreport_failure_after = 0\n");
	failures_left = 2;
	bpv_outputs_raise(outputs, note("off"));
	run_until(g_str_has_suffix(received->str, "again;"));
	assert_string_equal(received->str, "off;scripted fails: scripted;scripted works again;");
}

static void test_what_cannot_be_stored_is_still_sent(void **state)
{
	start(QUIET);
	bpv_outputs_raise(outputs, note("stored"));
	assert_true(bpv_sql_script(host.store, "PRAGMA query_only = ON", NULL));
	bpv_outputs_raise(outputs, note("not stored"));
	bpv_outputs_drain(outputs, PATIENCE_S);
	assert_string_equal(received->str, "stored;not stored;");
}

static json_t *verdict(const char *device, const char *boot, const char *result, bool final,
		       int age_s)
{
	bool bad = g_str_equal(result, "anomalous");
	json_t *event = bpv_event_new(bad ? BPV_EVENT_BOOT_ANOMALOUS : BPV_EVENT_BOOT_NOMINAL,
				      host.name, device, "two\nlines\033[2J");
	int64_t boot_us = g_get_real_time() - age_s * G_TIME_SPAN_SECOND;

	json_object_update_new(event, json_pack("{ss ss sb sf so}", "boot", boot, "verdict", result,
						"final", final, "score", 2.5, "boot_time",
						bpv_json_time(boot_us)));
	return event;
}

static bool deliver_incident(void *destination, const json_t *event, struct bpv_failure *failure)
{
	const json_t *incident = json_object_get(event, "incident");
	const char *owner = bpv_text_at(json_object_get(incident, "labels"), "owner");
	unsigned int number;

	if (!g_strcmp0(bpv_text_at(event, "message"), unwelcome) || !g_strcmp0("*", unwelcome)) {
		*failure = (struct bpv_failure){ g_strdup("no"), .for_good = *unwelcome != '*' };
		return false;
	}
	if (!g_ptr_array_find_with_equal_func(incidents, bpv_text_at(incident, "id"), g_str_equal,
					      &number)) {
		number = incidents->len;
		g_ptr_array_add(incidents, g_strdup(bpv_text_at(incident, "id")));
	}
	g_string_append_printf(received, "%s %u%s;", bpv_text_at(incident, "action"), number,
			       owner ?: "");
	return true;
}

static void start_pager(void)
{
	static const struct bpv_destination_ops ops = { .deliver = deliver_incident };
	struct bpv_outbox *outbox;

	configure(QUIET);
	outbox = bpv_outputs_add(outputs, "pager", &ops, NULL);
	bpv_outbox_follow_incidents(outbox);
	assert_true(bpv_outbox_set_severity(outbox, NULL, "critical", NULL));
	assert_true(bpv_outputs_start(outputs, &host, NULL));
}

static void tell(enum bpv_event_code code, const char *device, const char *boot, const char *owner)
{
	json_t *event = bpv_event_new(code, host.name, device, "%s", bpv_event_code_name(code));

	json_object_update_new(event, json_pack("{ss*}", "boot", boot));
	if (owner)
		json_object_set_new(
			event, "status",
			json_pack("{ss s{ss}}", "state", "anomalous", "labels", "owner", owner));
	bpv_outputs_raise(outputs, event);
}

static void expect_received(const char *expected)
{
	bpv_outputs_drain(outputs, PATIENCE_S);
	assert_string_equal(received->str, expected);
	g_string_truncate(received, 0);
}

static int64_t pager_status(const char *key)
{
	g_autoptr(json_t) rows = bpv_outputs_status(outputs);

	return bpv_integer_at(json_array_get(rows, json_array_size(rows) - 1), key);
}

static void test_a_boot_is_one_incident_with_its_first_labels(void **state)
{
	start_pager();
	tell(BPV_EVENT_BOOT_ANOMALOUS, "pump", "b1", "a");
	tell(BPV_EVENT_BOOT_ANOMALOUS, "fan", "b1", NULL);
	tell(BPV_EVENT_BOOT_ROLLBACK, "pump", "b1", "b");
	tell(BPV_EVENT_BOOT_ANOMALOUS, "pump", "b2", "b");
	tell(BPV_EVENT_OPERATOR_CHANGE, "pump", NULL, "b");
	tell(BPV_EVENT_ALARM_CLOSED, "pump", "b1", "c");
	tell(BPV_EVENT_ALARM_CLOSED, "pump", "b2", "c");
	tell(BPV_EVENT_BOOT_ANOMALOUS, "pump", "b2", "c");
	expect_received("open 0a;open 1;update 0a;open 2b;close 0a;close 2b;close 2b;");
}

static void test_each_silence_is_an_incident_and_the_rest_are_notices(void **state)
{
	start_pager();
	tell(BPV_EVENT_SENSOR_RESTORED, "pump", NULL, NULL);
	tell(BPV_EVENT_SENSOR_SILENT, "pump", NULL, NULL);
	tell(BPV_EVENT_SENSOR_SILENT, "pump", NULL, NULL);
	tell(BPV_EVENT_SENSOR_RESTORED, "pump", NULL, NULL);
	tell(BPV_EVENT_SENSOR_SILENT, "pump", NULL, NULL);
	tell(BPV_EVENT_DEVICE_REMOVED, "fan", NULL, NULL);
	tell(BPV_EVENT_DEVICE_REMOVED, "pump", NULL, NULL);
	expect_received("open 0;open 0;close 0;open 1;close 1;");
	tell(BPV_EVENT_GATEWAY_SILENT, NULL, NULL, NULL);
	tell(BPV_EVENT_STORE_FULL, NULL, NULL, NULL);
	tell(BPV_EVENT_STORE_FULL, NULL, NULL, NULL);
	tell(BPV_EVENT_OPERATOR_CHANGE, NULL, NULL, NULL);
	expect_received("open 2;notice 3;notice 3;close 2;");
}

static void test_an_alarm_that_is_sent_again_leaves_no_incident_open(void **state)
{
	start_pager();
	unwelcome = "boot.anomalous";
	tell(BPV_EVENT_BOOT_ANOMALOUS, "pump", "b1", NULL);
	tell(BPV_EVENT_ALARM_CLOSED, "pump", "b1", NULL);
	expect_received("close 0;notice 1;");
	start_pager();
	expect_received("");
	assert_int_equal(pager_status("refused"), 1);

	unwelcome = NULL;
	start_pager();
	tell(BPV_EVENT_BOOT_ANOMALOUS, "pump", "b2", NULL);
	expect_received("open 2;open 0;close 0;");
	assert_int_equal(pager_status("refused"), 0);
}

static void test_a_refusal_on_a_full_disk_delays_and_loses_nothing(void **state)
{
	start_pager();
	unwelcome = "boot.anomalous";
	tell(BPV_EVENT_BOOT_ANOMALOUS, "pump", "b1", NULL);
	assert_true(bpv_sql_script(host.store, "PRAGMA query_only = ON", NULL));
	tell(BPV_EVENT_STORE_FULL, NULL, NULL, NULL);
	expect_received("notice 0;notice 1;");
	assert_true(bpv_sql_script(host.store, "PRAGMA query_only = OFF", NULL));
	unwelcome = NULL;
	start_pager();
	expect_received("open 2;");
}

static void test_only_what_will_be_sent_is_waiting(void **state)
{
	start_pager();
	unwelcome = "*";
	tell(BPV_EVENT_BOOT_ANOMALOUS, "pump", "b1", NULL);
	for (int i = 0; i < 200; i++)
		tell(i % 2 ? BPV_EVENT_BOOT_LOOP : BPV_EVENT_OPERATOR_CHANGE, "pump", NULL, NULL);
	tell(BPV_EVENT_ALARM_CLOSED, "pump", "b1", NULL);
	tell(BPV_EVENT_ALERT_TEST, NULL, NULL, NULL);
	run_until(pager_status("failures"));
	assert_int_equal(pager_status("backlog"), 3);
}

static void test_the_journal_gets_a_field_for_each_fact(void **state)
{
	static const char *const fields[] = {
		"|MESSAGE=pump: boot.anomalous: two lines",
		"|PRIORITY=2|",
		"|BPV_DEVICE=pump|",
		"|BPV_CODE=boot.anomalous|",
		"|BPV_BOOT=b1|",
		"|BPV_SCORE=2.5|",
		"|BPV_FINAL=true|",
		"|BPV_EVENT={",
	};
	g_autofree char *entry = NULL;

	start("");
	bpv_outputs_raise(outputs,
			  bpv_event_new(BPV_EVENT_GATEWAY_HEARTBEAT, host.name, NULL, "-"));
	bpv_outputs_raise(outputs, verdict("pump", "b1", "anomalous", true, 0));
	run_until((entry = g_async_queue_try_pop(journal)));
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		assert_non_null(strstr(entry, fields[i]));
	assert_null(strpbrk(entry, "\n\033"));
}

#define COMMAND QUIET "[command]\nrun = echo \"$BPV_DEVICE $BPV_BOOT $(jq .final)\" >>runs\n"

static bool runs_are(const char *expected)
{
	g_autofree char *runs = NULL;

	return g_file_get_contents("runs", &runs, NULL, NULL) && g_str_equal(runs, expected);
}

/* Waits until every command has ended and was reaped. */
static void settle(void)
{
	siginfo_t child;

	bpv_outputs_drain(outputs, PATIENCE_S);
	run_until(waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT));
}

static void test_syslog_gets_a_line_with_its_priority(void **state)
{
	g_autofree char *line = NULL;

	start("[journal]\nsyslog = yes\n");
	bpv_outputs_raise(outputs,
			  bpv_event_new(BPV_EVENT_BOOT_LOST, host.name, "%n", "two\nlines"));
	bpv_outputs_drain(outputs, PATIENCE_S);
	line = g_async_queue_try_pop(journal);
	assert_string_equal(line, "<26>%n: boot.lost: two lines");
	assert_int_equal(g_async_queue_length(journal), 0);
}

static void test_the_command_runs_once_a_boot_even_across_a_restart(void **state)
{
	start(COMMAND);
	bpv_outputs_raise(outputs, verdict("$(false) 'a'", "b1", "anomalous", false, 0));
	settle();
	start(COMMAND);
	bpv_outputs_raise(outputs, verdict("$(false) 'a'", "b1", "anomalous", true, 0));
	bpv_outputs_raise(outputs, verdict("pump", "b2", "nominal", true, 0));
	bpv_outputs_raise(outputs, verdict("pump", "b3", "anomalous", true, 0));
	settle();
	assert_true(runs_are("$(false) 'a' b1 false\npump b3 true\n"));
}

static void test_the_command_is_spared_alarms_that_are_out_of_date(void **state)
{
	start(COMMAND);
	g_clear_pointer(&outputs, bpv_outputs_free);
	store(verdict("mended", "b1", "anomalous", true, 20));
	store(verdict("mended", "b2", "nominal", true, 10));
	store(verdict("stale", "b3", "anomalous", true, 3600));
	store(verdict("current", "b4", "anomalous", true, 20));
	start(COMMAND);
	settle();
	assert_true(runs_are("current b4 true\n"));
	assert_non_null(strstr(received->str, "command for boot b3: not run"));
}

static void test_a_failed_command_is_told_with_the_labels(void **state)
{
	struct bpv_filter filter = { .code = "command.failed" };
	json_t *event = verdict("pump", "b1", "anomalous", true, 0);
	g_autoptr(json_t) failures = NULL;

	start(QUIET "[command]\nrun = false\n");
	json_object_set_new(
		event, "status",
		json_pack("{ss s{ss}}", "state", "anomalous", "labels", "owner", "mill"));
	bpv_outputs_raise(outputs, event);
	run_until(strstr(received->str, "command for boot b1"));
	failures = bpv_store_events(host.store, &filter, NULL);
	assert_string_equal(
		bpv_text_at(json_object_get(json_array_get(failures, 0), "labels"), "owner"),
		"mill");
}

static void test_a_recording_is_as_recent_as_its_file(void **state)
{
	json_t *event = verdict("pump", "b1", "anomalous", true, 7200);

	start(QUIET "[command]\nrun = touch runs\n");
	json_object_set_new(event, "file_time", bpv_json_time(g_get_real_time()));
	bpv_outputs_raise(outputs, event);
	run_until(!access("runs", F_OK));
}

static void test_a_command_that_hangs_is_stopped_and_holds_up_no_other(void **state)
{
	start(QUIET "[command]\ntimeout = 1\n"
		    "run = if [ $BPV_BOOT = b1 ]; then sleep 600; else exit 3; fi\n");
	bpv_outputs_raise(outputs, verdict("pump", "b1", "anomalous", true, 0));
	bpv_outputs_raise(outputs, verdict("fan", "b2", "anomalous", true, 0));
	run_until(strstr(received->str, "b1: stopped at its time limit") &&
		  strstr(received->str, "command for boot b2: "));
}

static void test_more_alarms_than_may_run_at_once_all_get_their_turn(void **state)
{
	g_autofree char *dots = g_strnfill(100, '.');

	start(QUIET "[command]\nrun = printf . >>runs\n");
	for (size_t i = 0; dots[i]; i++) {
		g_autofree char *name = g_strdup_printf("%zu", i);

		bpv_outputs_raise(outputs, verdict(name, name, "anomalous", true, 0));
	}
	settle();
	assert_true(runs_are(dots));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_new_destination_gets_no_history),
		TEST(test_a_long_backlog_arrives_in_order_after_a_restart),
		TEST(test_an_outage_is_one_event_and_so_is_its_end),
		TEST(test_what_cannot_be_stored_is_still_sent),
		TEST(test_a_boot_is_one_incident_with_its_first_labels),
		TEST(test_each_silence_is_an_incident_and_the_rest_are_notices),
		TEST(test_an_alarm_that_is_sent_again_leaves_no_incident_open),
		TEST(test_a_refusal_on_a_full_disk_delays_and_loses_nothing),
		TEST(test_only_what_will_be_sent_is_waiting),
		TEST(test_the_journal_gets_a_field_for_each_fact),
		TEST(test_syslog_gets_a_line_with_its_priority),
		TEST(test_the_command_runs_once_a_boot_even_across_a_restart),
		TEST(test_the_command_is_spared_alarms_that_are_out_of_date),
		TEST(test_a_failed_command_is_told_with_the_labels),
		TEST(test_a_recording_is_as_recent_as_its_file),
		TEST(test_a_command_that_hangs_is_stopped_and_holds_up_no_other),
		TEST(test_more_alarms_than_may_run_at_once_all_get_their_turn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
