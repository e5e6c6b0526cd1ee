// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "audit.h"

#include <stdlib.h>

#include "core/stats.h"
#include "detect/verdict.h"
#include "event/status.h"
#include "web/event.h"

struct gap {
	int64_t from_us, to_us;
	char *cause;
};

/* Each time below is 0 while that does not hold. */
struct gateway {
	GHashTable *devices; /* by name */
	int64_t heartbeat_us, down_since_us, silent_since_us;
};

struct device {
	json_t *row;
	GArray *gaps;
	int64_t first_us, removed_us, silent_since_us;
};

struct bpv_audit {
	int64_t since_us, until_us;
	const char *device;
	GHashTable *gateways; /* by name */
};

static void clear_gap(void *data)
{
	g_free(((struct gap *)data)->cause);
}

static void free_device(void *data)
{
	struct device *device = data;

	json_decref(device->row);
	g_array_unref(device->gaps);
	g_free(device);
}

static void free_gateway(void *data)
{
	struct gateway *gateway = data;

	g_hash_table_destroy(gateway->devices);
	g_free(gateway);
}

struct bpv_audit *bpv_audit_new(int64_t since_us, int64_t until_us, const char *device)
{
	struct bpv_audit audit = { since_us, until_us, device,
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							 free_gateway) };

	return g_memdup2(&audit, sizeof(audit));
}

static struct gateway *gateway_of(struct bpv_audit *audit, const json_t *event)
{
	struct gateway *gateway = g_hash_table_lookup(audit->gateways, bpv_field(event, "gateway"));

	if (!gateway) {
		gateway = g_new0(struct gateway, 1);
		gateway->devices =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_device);
		g_hash_table_insert(audit->gateways, g_strdup(bpv_field(event, "gateway")),
				    gateway);
	}
	return gateway;
}

static struct device *device_of(struct gateway *gateway, const json_t *event)
{
	const char *name = bpv_field(event, "device");
	struct device *device = g_hash_table_lookup(gateway->devices, name);

	if (!device) {
		device = g_new0(struct device, 1);
		device->row = json_pack("{ss ss s[] s[]}", "gateway", bpv_field(event, "gateway"),
					"device", name, "boots", "alarms");
		device->gaps = g_array_new(false, false, sizeof(struct gap));
		g_array_set_clear_func(device->gaps, clear_gap);
		device->first_us = bpv_time_at(event, "time");
		g_hash_table_insert(gateway->devices, g_strdup(name), device);
	}
	return device;
}

static void add_gap(const struct bpv_audit *audit, struct device *device, int64_t from_us,
		    int64_t to_us, const char *cause)
{
	struct gap gap = { MAX(from_us, audit->since_us ?: device->first_us),
			   MIN(to_us, audit->until_us), NULL };

	if (!from_us || gap.from_us >= gap.to_us)
		return;
	gap.cause = g_strdup(cause);
	g_array_append_val(device->gaps, gap);
}

static void end_gap(const struct bpv_audit *audit, struct device *device, int64_t *since_us,
		    int64_t to_us, const char *cause)
{
	add_gap(audit, device, *since_us, to_us, cause);
	*since_us = 0;
}

static void end_downtime(const struct bpv_audit *audit, struct gateway *gateway, int64_t to_us,
			 const char *cause)
{
	GHashTableIter cursor;
	void *device;

	g_hash_table_iter_init(&cursor, gateway->devices);
	while (g_hash_table_iter_next(&cursor, NULL, &device))
		add_gap(audit, device, gateway->down_since_us, to_us, cause);
	gateway->down_since_us = 0;
}

/* A gateway that a hub did not hear goes on watching, and later tells of any gap itself. */
static void take_gateway_event(const struct bpv_audit *audit, struct gateway *gateway,
			       const json_t *event)
{
	int64_t time_us = bpv_time_at(event, "time");

	if (bpv_event_is(event, BPV_EVENT_GATEWAY_HEARTBEAT))
		gateway->heartbeat_us = time_us;
	else if (bpv_event_is(event, BPV_EVENT_GATEWAY_SILENT))
		gateway->silent_since_us = gateway->heartbeat_us ?: time_us;
	else if (bpv_event_is(event, BPV_EVENT_GATEWAY_RETURNED))
		gateway->silent_since_us = 0;
	else if (bpv_event_is(event, BPV_EVENT_GATEWAY_STOPPED))
		gateway->down_since_us = time_us;
	else if (bpv_event_is(event, BPV_EVENT_GATEWAY_NEW_STORE))
		gateway->down_since_us = gateway->down_since_us ?: gateway->silent_since_us;
	else if (bpv_event_is(event, BPV_EVENT_GATEWAY_STARTED))
		end_downtime(audit, gateway, time_us, "the gateway was stopped");
}

static json_t *boot_row(const json_t *event)
{
	return json_pack("{ss sO? ss ss sO? sO?}", "boot", bpv_field(event, "boot"), "boot_time",
			 json_object_get(event, "boot_time") ?: json_object_get(event, "time"),
			 "outcome", bpv_event_outcome(event), "message", bpv_event_story(event),
			 "model", json_object_get(event, "model"), "review",
			 json_object_get(event, "review"));
}

/* An alarm counts if it was open at some time in the period. The first release kept none open. */
static void take_boot(const struct bpv_audit *audit, struct device *device, const json_t *event)
{
	int64_t time_us = bpv_time_at(event, "boot_time") ?: bpv_time_at(event, "time");
	const json_t *review = json_object_get(event, "review");
	bool within = time_us >= audit->since_us;
	bool was_open = review ? bpv_time_at(review, "time") >= audit->since_us :
				 bpv_integer_at(json_object_get(event, "status"), "alarms");
	g_autoptr(json_t) row = boot_row(event);

	if (time_us >= audit->until_us)
		return;
	if (within)
		json_array_append(json_object_get(device->row, "boots"), row);
	if ((within || was_open) &&
	    g_str_equal(bpv_event_outcome(event), bpv_result_name(BPV_ANOMALOUS)))
		json_array_append(json_object_get(device->row, "alarms"), row);
}

static bool shows_live_sensor(const json_t *event)
{
	enum bpv_device_state state;

	return bpv_event_is(event, BPV_EVENT_SENSOR_RESTORED) ||
	       (bpv_device_state_parse(bpv_text_at(json_object_get(event, "status"), "state"),
				       &state) &&
		state > BPV_DEVICE_SILENT);
}

static void take_device_event(const struct bpv_audit *audit, struct device *device,
			      const json_t *event)
{
	int64_t time_us = bpv_time_at(event, "time");

	if (bpv_flag_at(event, "final"))
		take_boot(audit, device, event);
	if (bpv_event_is(event, BPV_EVENT_BOOT_NOMINAL))
		return;
	if (bpv_event_is(event, BPV_EVENT_DEVICE_UNWATCHED))
		add_gap(audit, device, bpv_time_at(event, "from"), bpv_time_at(event, "to"),
			bpv_field(event, "message"));
	if (bpv_event_is(event, BPV_EVENT_DEVICE_REMOVED))
		device->removed_us = time_us;
	if (bpv_event_is(event, BPV_EVENT_DEVICE_ADDED))
		end_gap(audit, device, &device->removed_us, time_us, "it was removed");
	if (bpv_event_is(event, BPV_EVENT_SENSOR_SILENT))
		device->silent_since_us = device->silent_since_us ?: time_us;
	else if (shows_live_sensor(event))
		end_gap(audit, device, &device->silent_since_us, time_us, "its sensor was silent");
}

void bpv_audit_take(const json_t *events, void *data)
{
	struct bpv_audit *audit = data;
	const json_t *event;
	size_t i;

	json_array_foreach(events, i, event) {
		const char *name = bpv_text_at(event, "device");
		struct gateway *gateway = gateway_of(audit, event);

		if (!name)
			take_gateway_event(audit, gateway, event);
		else if (!audit->device || g_str_equal(name, audit->device))
			take_device_event(audit, device_of(gateway, event), event);
	}
}

static int earlier_gap(const void *a, const void *b)
{
	const struct gap *first = a, *second = b;

	return BPV_COMPARE(first->from_us, second->from_us);
}

/* Gaps may overlap. Each moment counts once, under the cause that began first. */
static int64_t list_gaps(struct device *device, json_t *list)
{
	int64_t covered_us = 0, total_us = 0;

	g_array_sort(device->gaps, earlier_gap);
	for (size_t i = 0; i < device->gaps->len; i++) {
		const struct gap *gap = &g_array_index(device->gaps, struct gap, i);
		int64_t from_us = MAX(gap->from_us, covered_us);

		if (gap->to_us <= from_us)
			continue;
		json_array_append_new(list,
				      json_pack("{so so ss}", "from", bpv_json_time(from_us), "to",
						bpv_json_time(gap->to_us), "cause", gap->cause));
		total_us += gap->to_us - from_us;
		covered_us = gap->to_us;
	}
	return total_us;
}

static void sort_rows(json_t *rows, GCompareFunc compare)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		g_ptr_array_add(sorted, json_incref(row));
	g_ptr_array_sort(sorted, compare);
	for (i = 0; i < sorted->len; i++)
		json_array_set_new(rows, i, sorted->pdata[i]);
}

static int compare_field(const void *a, const void *b, const char *key)
{
	return strcmp(bpv_field(*(json_t *const *)a, key), bpv_field(*(json_t *const *)b, key));
}

static int earlier_boot(const void *a, const void *b)
{
	return compare_field(a, b, "boot_time");
}

static void finish_device(const struct bpv_audit *audit, struct device *device, json_t *rows)
{
	int64_t since_us = audit->since_us ?: device->first_us, unwatched_us;
	json_t *boots = json_object_get(device->row, "boots"), *gaps, *alarm;
	json_int_t unclosed = 0;
	size_t i;

	json_array_foreach(json_object_get(device->row, "alarms"), i, alarm)
		unclosed += json_is_null(json_object_get(alarm, "review"));
	if (!json_array_size(boots) && !unclosed &&
	    (device->first_us >= audit->until_us ||
	     (device->removed_us && device->removed_us <= since_us)))
		return;
	add_gap(audit, device, since_us, device->first_us, "it was not yet added");
	end_gap(audit, device, &device->removed_us, INT64_MAX, "it was removed");
	end_gap(audit, device, &device->silent_since_us, INT64_MAX, "its sensor was silent");
	gaps = json_array();
	unwatched_us = list_gaps(device, gaps);
	sort_rows(boots, earlier_boot);
	json_object_update_new(
		device->row,
		json_pack("{so so sI sf so}", "since", bpv_json_time(since_us), "until",
			  bpv_json_time(audit->until_us), "unclosed_alarms", unclosed,
			  "watched_share",
			  since_us < audit->until_us ?
				  1 - (double)unwatched_us / (audit->until_us - since_us) :
				  0,
			  "unwatched", gaps));
	json_array_append(rows, device->row);
}

static int worse_device(const void *a, const void *b)
{
	const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
	const int orders[] = {
		BPV_COMPARE(bpv_integer_at(second, "unclosed_alarms"),
			    bpv_integer_at(first, "unclosed_alarms")),
		BPV_COMPARE(json_array_size(json_object_get(second, "alarms")),
			    json_array_size(json_object_get(first, "alarms"))),
		BPV_COMPARE(bpv_number_at(first, "watched_share", 0),
			    bpv_number_at(second, "watched_share", 0)),
		compare_field(a, b, "gateway"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
		if (orders[i])
			return orders[i];
	return compare_field(a, b, "device");
}

json_t *bpv_audit_finish(struct bpv_audit *audit)
{
	GHashTableIter gateways, devices;
	json_t *rows = json_array();
	void *data;

	g_hash_table_iter_init(&gateways, audit->gateways);
	while (g_hash_table_iter_next(&gateways, NULL, &data)) {
		struct gateway *gateway = data;

		end_downtime(audit, gateway, INT64_MAX, "the gateway was stopped");
		gateway->down_since_us = gateway->silent_since_us;
		end_downtime(audit, gateway, INT64_MAX, "the gateway has not been heard since");
		g_hash_table_iter_init(&devices, gateway->devices);
		while (g_hash_table_iter_next(&devices, NULL, &data))
			finish_device(audit, data, rows);
	}
	g_hash_table_destroy(audit->gateways);
	g_free(audit);
	sort_rows(rows, worse_device);
	return rows;
}
