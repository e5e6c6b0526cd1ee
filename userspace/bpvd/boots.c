// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "boots.h"

#include "doubt.h"
#include "health.h"
#include "judge.h"
#include "learn.h"
#include "storage.h"
#include "store/query.h"
#include "update.h"

/* The same each time, so that an alarm that went out while the store failed is not a new one. */
static json_t *event_id(const json_t *event, const char *boot, bool final)
{
	g_autofree char *seed =
		g_strdup_printf("%s\n%s\n%d", bpv_text_at(event, "gateway"), boot, final);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);

	/* A UUID of version 8. */
	return json_sprintf("%.8s-%.4s-8%.3s-8%.3s-%.12s", hash, hash + 8, hash + 12, hash + 15,
			    hash + 18);
}

void bpvd_describe_boot(json_t *event, const char *id, const struct bpv_boot *boot, bool final)
{
	json_object_update_new(event, json_pack("{so ss sb}", "id", event_id(event, id, final),
						"boot", id, "final", final));
	if (!boot)
		return;
	json_object_set_new(event, "boot_time",
			    bpv_json_time(boot->recorded_us ?: g_get_real_time()));
	json_object_set_new(event, "trigger", json_string(bpv_trigger_name(boot->trigger)));
	if (!g_str_equal(boot->name, id))
		json_object_update_new(event,
				       json_pack("{so so}", "file", bpv_json_text(boot->name),
						 "start_s", bpv_json_number(boot->start_s)));
}

static void stage_final(struct bpvd_device *device, json_t *event)
{
	struct bpvd_record *record = &device->record;
	const char *verdict = bpv_text_at(event, "verdict");

	if (!g_strcmp0(verdict, "anomalous"))
		record->trust = BPVD_ANOMALOUS;
	else if (!g_strcmp0(verdict, "nominal"))
		record->trust = BPVD_VERIFIED;
	else if (record->trust == BPVD_VERIFIED || bpv_event_is(event, BPV_EVENT_BOOT_TRAINING))
		record->trust = BPVD_UNVERIFIED;
	bpvd_replace(&record->last,
		     json_pack("{ss sO? ss?}", "last_boot", bpv_text_at(event, "boot"),
			       "last_boot_time", json_object_get(event, "boot_time"),
			       "last_verdict", verdict));
	record->last_is_running = true;
	bpvd_stage(device, event);
}

/* Takes the record's alarm, dated now. */
static json_t *repeat_alarm(struct bpvd_device *device)
{
	json_t *event = g_steal_pointer(&device->record.alarm);

	json_object_set_new(event, "time", bpv_json_time(g_get_real_time()));
	return event;
}

void bpvd_close_alarm(struct bpvd_device *device)
{
	json_t *event = device->record.alarm ? repeat_alarm(device) : NULL;
	g_autofree char *id = g_strdup(bpv_text_at(event, "boot"));

	if (!event)
		return;
	bpvd_describe_boot(event, id, NULL, true);
	stage_final(device, event);
}

static void conclude(struct bpvd_device *device, const char *id, const struct bpv_boot *boot)
{
	bool alarmed = !g_strcmp0(bpv_text_at(device->record.alarm, "boot"), id);
	json_t *event;

	bpvd_update_check_deadline(device);
	if (alarmed) {
		/* Someone may have acted on the alarm, perhaps by cutting the power. It stands. */
		g_autoptr(json_t) alarm = repeat_alarm(device);

		event = bpvd_judge_flagged(device, boot) ?: json_incref(alarm);
		json_object_set(event, "decided_s", json_object_get(alarm, "decided_s"));
	} else {
		bpvd_close_alarm(device);
		event = bpvd_judge(device, id, boot);
	}
	bpvd_describe_boot(event, id, boot, true);
	stage_final(device, event);
	bpvd_health_boot(device, boot, event);
}

bool bpvd_take_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot)
{
	struct bpvd *daemon = device->daemon;
	g_autoptr(GError) error = NULL;
	int64_t known = bpv_store_has_boot(daemon->store, daemon->name, id, &error);

	if (known < 0) {
		bpvd_storage_failed(daemon, error, NULL);
		bpvd_undo(device);
	}
	if (known)
		return known > 0;
	if (bpvd_skip_candidate(device, boot))
		return true;
	if (bpvd_is_busy(device))
		device->backlog = true;
	else
		conclude(device, id, boot);
	if (!bpvd_commit_boot(device, id, boot))
		return false;
	bpvd_learn(device);
	return true;
}

static bool conclude_stored(struct bpvd_device *device, const char *id)
{
	struct bpvd *daemon = device->daemon;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = bpv_store_boot(daemon->store, daemon->name, id, &error);
	json_t *event;

	if (g_error_matches(error, BPV_STORE_ERROR, BPV_STORE_FAILED)) {
		bpvd_storage_failed(daemon, error, NULL);
		return false;
	}
	if (boot) {
		conclude(device, id, boot);
	} else if (!g_strcmp0(bpv_text_at(device->record.alarm, "boot"), id)) {
		bpvd_close_alarm(device);
	} else {
		event = bpvd_inconclusive(device, "damaged", error->message);
		bpvd_describe_boot(event, id, NULL, true);
		stage_final(device, event);
	}
	return bpvd_commit(device, NULL);
}

void bpvd_catch_up(struct bpvd_device *device)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) waiting = NULL;
	const json_t *boot;
	size_t i;

	bpvd_learn(device);
	if (device->lesson || !device->backlog)
		return;
	waiting = bpv_store_unjudged(device->daemon->store, &error);
	if (!waiting) {
		bpvd_storage_failed(device->daemon, error, NULL);
		return;
	}
	json_array_foreach(waiting, i, boot) {
		if (!g_str_equal(bpv_text_at(boot, "device"), device->name))
			continue;
		if (!conclude_stored(device, bpv_text_at(boot, "id")))
			return;
		bpvd_learn(device);
		if (device->lesson)
			return;
	}
	device->backlog = false;
}

double bpvd_preview_interval_s(const struct bpvd_device *device)
{
	const struct bpv_model *model = bpvd_device_model(device);

	/* An early alarm may cut the power, which is too much to stake on a provisional model. */
	if (!model || device->record.provisional || !device->settings->early_alarm)
		return 0;
	return bpv_early_interval_s(model);
}

void bpvd_preview_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot)
{
	json_t *event;

	if (bpvd_is_busy(device) || !bpvd_preview_interval_s(device) ||
	    !g_strcmp0(bpv_text_at(device->record.alarm, "boot"), id))
		return;
	event = bpvd_judge_early(device, boot);
	if (!event)
		return;
	bpvd_close_alarm(device);
	bpvd_describe_boot(event, id, boot, false);
	json_object_set_new(event, "decided_s", json_real(bpv_boot_length_s(boot)));
	device->record.alarm = json_deep_copy(event);
	json_object_set_new(event, "message",
			    json_sprintf("early alarm at %.2f s: %s", bpv_boot_length_s(boot),
					 bpv_text_at(event, "reason")));
	device->record.trust = BPVD_ANOMALOUS;
	device->record.last_is_running = false;
	bpvd_stage(device, event);
	bpvd_commit(device, NULL);
}
