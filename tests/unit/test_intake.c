// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a hub makes of messages, sound and otherwise. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "event/event.h"
#include "fleet/intake.h"
#include "fleet/message.h"
#include "store/pack.h"
#include "store/private.h"
#include "store/quota.h"

static struct bpv_store *store;
static json_t *ack;

static int set_up(void **state)
{
	store = bpv_store_open(":memory:", BPV_STORE_WRITE, NULL);
	return !bpv_quota_prepare(store, NULL);
}

static int tear_down(void **state)
{
	g_clear_pointer(&ack, json_decref);
	bpv_store_close(store);
	return 0;
}

static void take_bytes(const char *gateway, GBytes *message)
{
	json_decref(ack);
	ack = bpv_intake_take(store, gateway, message, NULL);
	g_bytes_unref(message);
}

static void take(const char *gateway, json_t *header, const void *body, size_t size)
{
	json_object_set_new(header, "id", json_string("m1"));
	take_bytes(gateway, bpv_message_new(header, body, size));
	json_decref(header);
}

static void take_events(const char *gateway, json_t *events)
{
	g_autoptr(GBytes) packed = bpv_json_pack(events);

	take(gateway, json_pack("{ss}", "kind", "events"), g_bytes_get_data(packed, NULL),
	     g_bytes_get_size(packed));
	json_decref(events);
}

static void take_piece(const char *boot, GBytes *packed, size_t index)
{
	size_t size, offset = index * BPV_PIECE_BYTES;
	const char *bytes = g_bytes_get_data(packed, &size);

	take("north",
	     json_pack("{ss ss sI sI}", "kind", "boot", "boot", boot, "size", (json_int_t)size,
		       "offset", (json_int_t)offset),
	     bytes + offset, MIN(size - offset, BPV_PIECE_BYTES));
}

static json_t *verdict(const char *boot)
{
	json_t *event = bpv_event_new(BPV_EVENT_BOOT_NOMINAL, "south", "pump", "nominal");

	json_object_update_new(event, json_pack("{ss sb s{ss}}", "boot", boot, "final", true,
						"status", "state", "verified"));
	return event;
}

static int64_t count(const char *what)
{
	g_autofree char *sql = g_strconcat("SELECT count(*) FROM ", what, NULL);

	return bpv_sql_count(store, NULL, sql, "");
}

static void assert_says(const char *key, const char *part)
{
	assert_non_null(strstr(bpv_text_at(ack, key) ?: "", part));
}

/* Without @noise it packs to almost nothing. */
static GBytes *packed_boot(size_t samples, bool noise)
{
	g_autoptr(bpv_boot) boot = bpv_boot_new("boot", samples, 1000);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < samples; i++)
		boot->samples[i] = noise ? g_rand_double(random) : 0;
	return bpv_boot_pack(boot);
}

static void test_events_are_stored_once_and_under_the_topics_gateway(void **state)
{
	g_autoptr(json_t) event = verdict("b1");

	take_events("north", json_pack("[O]", event));
	take_events("north", json_pack("[Oo]", event, verdict("b2")));
	assert_string_equal(bpv_text_at(ack, "id"), "m1");
	assert_int_equal(json_object_size(ack), 1);
	assert_int_equal(count("events"), 2);
	assert_int_equal(count("events WHERE gateway = 'north' AND json NOT LIKE '%south%'"), 2);
	assert_int_equal(count("statuses WHERE gateway != 'north'"), 0);
}

static void test_a_bad_event_is_refused_and_costs_no_other(void **state)
{
	static const char *const spoilers[] = {
		"{\"id\": 7}",
		"{\"time\": \"yesterday\"}",
		"{\"boot\": \"../../etc/passwd\"}",
		"{\"boot\": null}",
		"{\"device\": \"\\u001b[2J\"}",
		"{\"device\": null}",
		"{\"status\": {\"state\": \"fine\"}}",
		"{\"status\": null}",
		"{\"status\": {\"state\": \"off\", \"before_silence\": 1}}",
		"{\"code\": \"gateway.heartbeat\", \"devices\": [{\"state\": \"off\"}]}",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(spoilers); i++) {
		g_autofree char *boot = g_strdup_printf("b%zu", i);
		json_t *bad = verdict("bad");

		assert_int_equal(json_object_update_new(bad, json_loads(spoilers[i], 0, NULL)), 0);
		take_events("north", json_pack("[oo]", bad, verdict(boot)));
		assert_says("refused", "an event: ");
		assert_int_equal(count("events"), i + 1);
	}
}

static void test_sizes_are_capped_also_after_decompression(void **state)
{
	g_autofree char *padding = g_strnfill(BPV_MAX_EVENTS_BYTES, ' ');
	g_autoptr(GBytes) flat = packed_boot(BPV_MAX_SAMPLES_BYTES / sizeof(float), false);
	json_t *wordy = verdict("b2");

	take("north", json_pack("{ss}", "kind", "events"), padding, BPV_MAX_MESSAGE_BYTES);
	assert_says("error", "more than 262144 bytes");
	take_events("north", json_pack("[s]", padding));
	assert_says("refused", "the limit is 1048576");
	json_object_set_new(wordy, "message", json_stringn(padding, 70000));
	take_events("north", json_pack("[oo]", verdict("b1"), wordy));
	assert_says("refused", "larger than 65536");
	take_piece("b1", flat, 0);
	assert_says("refused", "the limit is 67108864");
	take("north", json_pack("{ss ss si}", "kind", "boot", "boot", "b1", "size", 1 << 30),
	     padding, BPV_PIECE_BYTES);
	assert_says("refused", "the limit is 33554432");
	take("north",
	     json_pack("{ss ss si s{} sI}", "kind", "model", "device", "pump", "number", 1, "about",
		       "size", (json_int_t)g_bytes_get_size(flat)),
	     g_bytes_get_data(flat, NULL), g_bytes_get_size(flat));
	assert_says("refused", "the limit is 8388608");
	assert_int_equal(count("samples") + count("pieces") + count("models"), 0);
}

static void test_pieces_may_be_repeated_skipped_or_abandoned(void **state)
{
	static const struct {
		const char *boot;
		size_t index, pieces_had;
	} steps[] = {
		{ "b2", 0, 1 }, { "b1", 1, 0 }, { "b1", 0, 1 }, { "b1", 1, 2 },
		{ "b1", 0, 2 }, { "b1", 3, 2 }, { "b1", 2, 3 },
	};
	g_autoptr(GBytes) packed = packed_boot(60000, true), stored = NULL;

	take_events("north", json_pack("[oo]", verdict("b1"), verdict("b2")));
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		take_piece(steps[i].boot, packed, steps[i].index);
		assert_int_equal(bpv_integer_at(ack, "have"),
				 steps[i].pieces_had * BPV_PIECE_BYTES);
	}
	take_piece("b1", packed, 3);
	assert_int_equal(bpv_integer_at(ack, "have"), g_bytes_get_size(packed));
	stored = bpv_store_packed_boot(store, "north", "b1", NULL);
	assert_true(g_bytes_equal(stored, packed));
	assert_int_equal(count("pieces"), 0);
}

static void test_no_gateway_can_supply_the_samples_of_another(void **state)
{
	g_autoptr(GBytes) packed = packed_boot(10, true);

	take_events("south", json_pack("[o]", verdict("b1")));
	take_piece("b1", packed, 0);
	assert_says("refused", "no event");
	assert_int_equal(count("samples"), 0);
}

static void test_a_newer_version_is_named_and_left_with_the_gateway(void **state)
{
	static const char message[] = "{\"version\": 2, \"id\": \"m1\", \"kind\": \"events\"}\n";

	take_bytes("north", g_bytes_new(message, strlen(message)));
	assert_says("error", "version 2");
	assert_null(json_object_get(ack, "refused"));
}

static void test_nothing_is_acknowledged_while_the_store_fails(void **state)
{
	assert_true(bpv_sql_script(store, "PRAGMA query_only = ON", NULL));
	take_events("north", json_pack("[o]", verdict("b1")));
	assert_null(ack);
}

static json_t *numbered(json_t *event, int seq)
{
	json_object_set_new(event, "seq", json_integer(seq));
	return event;
}

static void take_model(int number, const char *content)
{
	g_autoptr(json_t) record = json_string(content);
	g_autoptr(json_t) list = json_pack("[O]", record);
	g_autoptr(GBytes) packed = bpv_json_pack(list);

	take("north",
	     json_pack("{ss ss si s{} sI}", "kind", "model", "device", "pump", "number", number,
		       "about", "size", (json_int_t)g_bytes_get_size(packed)),
	     g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
}

static void assert_model_of(const char *boot, int number, const char *content)
{
	g_autoptr(json_t) event = bpv_store_final_event(store, "north", boot, NULL);
	g_autoptr(json_t) record = bpv_store_model_record_at(store, "north", "pump", number,
							     bpv_integer_at(event, "seq"), NULL);

	assert_string_equal(json_string_value(json_array_get(record, 0)), content);
}

#define NEW_STORES "events WHERE code = 'gateway.new_store'"

static void test_a_new_or_restored_store_changes_no_earlier_model(void **state)
{
	g_autoptr(json_t) first =
		json_pack("[oo]", numbered(verdict("b1"), 1), numbered(verdict("b2"), 9));

	for (int repeat = 0; repeat < 2; repeat++) {
		take_events("north", json_incref(first));
		take_model(1, "first");
		take_model(2, "second");
	}
	assert_int_equal(count(NEW_STORES), 0);

	/* From a backup that has model 1. */
	take_events("north",
		    json_pack("[oo]", numbered(verdict("b3"), 5), numbered(verdict("b4"), 6)));
	take_model(2, "other");
	assert_int_equal(count(NEW_STORES), 1);
	assert_model_of("b2", 2, "second");
	assert_model_of("b3", 2, "other");
	assert_model_of("b3", 1, "first");

	/* If the events did not show it, the model does. */
	take_model(2, "third");
	take_events("north", json_pack("[o]", numbered(verdict("b5"), 7)));
	assert_int_equal(count(NEW_STORES), 2);
	assert_model_of("b4", 2, "other");
	assert_model_of("b5", 2, "third");
	assert_int_equal(count("models"), 4);
}

static int64_t used_bytes(const char *gateway)
{
	return bpv_sql_count(store, NULL, "SELECT bytes FROM usage WHERE gateway = ?", "s",
			     gateway);
}

static json_t *heartbeat(int devices, const char *state)
{
	json_t *event = bpv_event_new(BPV_EVENT_GATEWAY_HEARTBEAT, "north", NULL, "alive");
	json_t *statuses = json_array();

	for (int i = 0; i < devices; i++)
		json_array_append_new(statuses, json_pack("{so ss}", "device",
							  json_sprintf("d%d", i), "state", state));
	json_object_set_new(event, "devices", statuses);
	return json_pack("[o]", event);
}

static void test_a_quota_takes_only_that_gateways_samples(void **state)
{
	g_autoptr(GBytes) packed = packed_boot(10000, true);
	int64_t without_samples;
	bool fits;

	take_events("south", json_pack("[o]", verdict("b1")));
	assert_true(bpv_store_put_boot(store, "south", "pump", "b1", packed, NULL));
	take_events("north", json_pack("[oo]", verdict("b1"), verdict("b2")));
	without_samples = used_bytes("north");
	take_piece("b1", packed, 0);
	take_piece("b2", packed, 0);

	assert_true(bpv_quota_trim(store, "north", used_bytes("north") - 1, &fits, NULL) && fits);
	assert_int_equal(count("boots WHERE gateway = 'north' AND id = 'b2'"), 1);
	assert_int_equal(count("samples"), 2);
	assert_true(bpv_quota_trim(store, "north", without_samples - 1, &fits, NULL) && !fits);
	assert_int_equal(used_bytes("north"), without_samples);
	assert_int_equal(count("boots WHERE gateway = 'south'"), 1);
	assert_int_equal(count("events"), 3);
}

static void test_what_is_replaced_counts_once(void **state)
{
	int64_t first;

	take_events("north", heartbeat(2, "off"));
	first = used_bytes("north");
	take_events("north", heartbeat(9, "verified"));
	assert_true(used_bytes("north") > first);
	take_events("north", heartbeat(2, "off"));
	assert_int_equal(count("statuses"), 2);
	assert_int_equal(used_bytes("north"), first);
}

/* SQLite counts the rows that it passes over without an index. */
static int rows_scanned(void)
{
	int rows = 0;

	for (sqlite3_stmt *at = NULL; (at = sqlite3_next_stmt(store->db, at));)
		rows += sqlite3_stmt_status(at, SQLITE_STMTSTATUS_FULLSCAN_STEP, true);
	return rows;
}

static void test_a_few_statuses_are_found_without_reading_all(void **state)
{
	const struct bpv_filter filters[] = {
		{ .device = "d7" },
		{ .gateway = "south" },
		{ .state = "anomalous" },
		{ .limit = 1 },
	};

	take_events("north", heartbeat(1000, "verified"));
	take_events("south", heartbeat(1, "anomalous"));
	rows_scanned();
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		g_autoptr(json_t) statuses = bpv_store_statuses(store, &filters[i], NULL);

		assert_int_equal(json_array_size(statuses), 1);
		assert_in_range(rows_scanned(), 0, 1);
	}
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_events_are_stored_once_and_under_the_topics_gateway),
		TEST(test_a_bad_event_is_refused_and_costs_no_other),
		TEST(test_sizes_are_capped_also_after_decompression),
		TEST(test_pieces_may_be_repeated_skipped_or_abandoned),
		TEST(test_no_gateway_can_supply_the_samples_of_another),
		TEST(test_a_newer_version_is_named_and_left_with_the_gateway),
		TEST(test_nothing_is_acknowledged_while_the_store_fails),
		TEST(test_a_new_or_restored_store_changes_no_earlier_model),
		TEST(test_a_quota_takes_only_that_gateways_samples),
		TEST(test_what_is_replaced_counts_once),
		TEST(test_a_few_statuses_are_found_without_reading_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
