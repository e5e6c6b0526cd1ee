// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "update.h"

#include "capture.h"
#include "core/error.h"
#include "learn.h"
#include "models.h"

#define MAX_DEADLINE_S (366 * 86400.0)
/* Each stays in memory. A rollback to an older one is still anomalous, only without the name. */
#define MAX_RETIRED 8

#define INVISIBLE "a rollback would be invisible"

static json_t *time_after(double seconds)
{
	return bpv_json_time(g_get_real_time() + (int64_t)(seconds * G_USEC_PER_SEC));
}

static bool take_span(const json_t *request, const char *key, double *seconds, GError **error)
{
	*seconds = bpv_number_at(request, key, 0);
	return (*seconds >= 0 && *seconds <= MAX_DEADLINE_S) ||
	       bpv_fail(error, "that time is not within a year");
}

bool bpvd_update_plan(struct bpvd_order *order, GError **error)
{
	struct bpvd_device *device = order->device;
	struct bpvd_record *record = &device->record;
	const char *firmware = bpv_text_at(order->request, "firmware");
	const char *old = bpv_text_at(order->request, "old_firmware");
	double deadline_s;

	if (!bpv_name_check(firmware, error) || (old && !bpv_name_check(old, error)) ||
	    !take_span(order->request, "deadline_s", &deadline_s, error))
		return false;
	if (!bpvd_device_model(device) || record->provisional)
		return bpv_fail(error, "%s has no full model to update; use `bpv relearn`",
				device->name);
	if (record->update && !g_str_equal(firmware, bpv_text_at(record->update, "firmware")))
		return bpv_fail(error, "%s is already being updated to %s", device->name,
				bpv_text_at(record->update, "firmware"));
	if (!g_strcmp0(firmware, old ?: json_string_value(record->firmware)))
		return bpv_fail(error, "%s is the firmware that %s has now", firmware,
				device->name);
	if (old)
		bpvd_replace(&record->firmware, json_string(old));
	record->update = record->update ?: json_pack("{ss}", "firmware", firmware);
	json_object_set_new(record->update, "deadline", time_after(deadline_s));
	bpvd_order_audit(order, "planned an update to firmware %s, to be confirmed by %.19sZ",
			 firmware, bpv_text_at(record->update, "deadline"));
	return true;
}

/* Adds to the message of @event if boots of the old firmware pass under the new @model. */
static void compare_firmwares(const struct bpvd_device *device, const struct bpv_model *model,
			      json_t *event)
{
	const struct bpvd_model *old = bpvd_device_find_model(device, device->record.model);
	const json_t *boots = json_object_get(old->about, "boots");
	size_t alike = bpvd_count_passing(device, boots, model);
	const char *message = bpv_text_at(event, "message");

	json_object_set_new(event, "rollback_visible", boots ? json_boolean(!alike) : json_null());
	if (!boots)
		json_object_set_new(
			event, "message",
			json_sprintf(
				"%s; the old model was imported, so try whether a rollback shows",
				message));
	else if (alike)
		json_object_set_new(
			event, "message",
			json_sprintf(
				"%s; %zu of the old firmware's boots pass as the new, so " INVISIBLE,
				message, alike));
}

static int64_t add_candidate(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error)
{
	json_object_update_new(lesson->about,
			       json_pack("{sO sb}", "firmware",
					 json_object_get(device->record.update, "firmware"),
					 "candidate", true));
	return bpvd_add_model(device, lesson->model, lesson->about, error);
}

bool bpvd_update_propose(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error)
{
	int64_t number = add_candidate(device, lesson, error);
	json_t *update = device->record.update;

	if (!number)
		return false;
	device->record.untried = false;
	json_object_set_new(update, "candidate", json_integer(number));
	compare_firmwares(device, lesson->model,
			  bpvd_emit(device, BPV_EVENT_UPDATE_READY,
				    "firmware %s is learned as model %" G_GINT64_FORMAT
				    ", and waits for `bpv confirm`",
				    bpv_text_at(update, "firmware"), number));
	return true;
}

static void end_update(struct bpvd_device *device)
{
	bpvd_replace(&device->record.update, NULL);
	bpvd_forget(device, false);
}

void bpvd_unretire(struct bpvd_device *device)
{
	struct bpvd_record *record = &device->record;

	for (size_t i = json_array_size(record->retired); i--;) {
		const json_t *retired = json_array_get(record->retired, i);

		if (bpv_integer_at(retired, "model") != record->model &&
		    !json_equal(json_object_get(retired, "firmware"), record->firmware))
			continue;
		/* It may have been named only after its model was made. */
		if (!record->firmware)
			record->firmware = json_deep_copy(json_object_get(retired, "firmware"));
		json_array_remove(record->retired, i);
	}
}

static void switch_firmware(struct bpvd_device *device, const struct bpvd_model *next,
			    const char *user, double grace_s)
{
	struct bpvd_record *record = &device->record;
	json_t *old = json_incref(record->firmware) ?:
			      json_sprintf("model-%" G_GINT64_FORMAT, record->model);
	g_autofree char *text = g_strdup_printf(
		"confirmed firmware %s; firmware %s %s", bpv_text_at(record->update, "firmware"),
		json_string_value(old), grace_s ? "is retired when its grace ends" : "is retired");

	compare_firmwares(device, next->model, bpvd_audit(device, user, "confirm", text));
	record->retired = record->retired ?: json_array();
	json_array_insert_new(record->retired, 0,
			      json_pack("{sI so so}", "model", (json_int_t)record->model,
					"firmware", old, "valid_until",
					grace_s ? time_after(grace_s) : json_null()));
	json_array_remove(record->retired, MAX_RETIRED);
	end_update(device);
	bpvd_use_model(device, next->number, next->model, next->about);
	bpvd_unretire(device);
}

static bool confirm_trained(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error)
{
	struct bpvd_model next = { add_candidate(device, lesson, error), lesson->model,
				   lesson->about };

	if (next.number)
		switch_firmware(device, &next, bpv_text_at(lesson->about, "by"),
				bpv_number_at(lesson->request, "grace_s", 0));
	return next.number;
}

/* Every boot since the plan has passed under the old model, which therefore stays. */
static void confirm_alike(struct bpvd_order *order)
{
	struct bpvd_record *record = &order->device->record;
	const char *firmware = bpv_text_at(record->update, "firmware");
	json_t *event =
		bpvd_order_audit(order,
				 "confirmed firmware %s; its boots cannot be told from the old "
				 "firmware's, so " INVISIBLE " (or it was never installed)",
				 firmware);

	json_object_set_new(event, "rollback_visible", json_false());
	bpvd_replace(&record->firmware, json_string(firmware));
	end_update(order->device);
}

bool bpvd_check_not_updating(const struct bpvd_device *device, GError **error)
{
	return !device->record.update ||
	       bpv_fail(error, "%s is being updated; confirm or cancel that first", device->name);
}

static bool check_updating(const struct bpvd_device *device, GError **error)
{
	return device->record.update || bpv_fail(error, "no update of %s is planned", device->name);
}

bool bpvd_update_confirm(struct bpvd_order *order, GError **error)
{
	struct bpvd_device *device = order->device;
	const json_t *update = device->record.update;
	const struct bpvd_model *next =
		bpvd_device_find_model(device, bpv_integer_at(update, "candidate"));
	struct bpvd_lesson plan = { .conclude = confirm_trained };
	size_t count = bpvd_learned(device);
	double grace_s;

	if (!check_updating(device, error) ||
	    !take_span(order->request, "grace_s", &grace_s, error))
		return false;
	if (next && next->model) {
		switch_firmware(device, next, bpv_call_user(order->call), grace_s);
		return true;
	}
	if (!count && bpv_integer_at(update, "passed") >= BPV_MIN_TRAINING_BOOTS) {
		confirm_alike(order);
		return true;
	}
	if (count < BPV_MIN_TRAINING_BOOTS)
		return bpv_fail(
			error,
			"firmware %s needs %d boots; so far %zu differ from the old firmware's, and %d do not",
			bpv_text_at(update, "firmware"), BPV_MIN_TRAINING_BOOTS, count,
			(int)bpv_integer_at(update, "passed"));
	bpvd_capture_extraction(device, &plan.extraction);
	plan.examples = json_deep_copy(device->record.examples);
	plan.about =
		bpvd_order_about(order, "confirmed firmware %s", bpv_text_at(update, "firmware"));
	return bpvd_order_train(order, &plan);
}

bool bpvd_update_cancel(struct bpvd_order *order, GError **error)
{
	if (!check_updating(order->device, error))
		return false;
	bpvd_order_audit(order, "cancelled the update to firmware %s",
			 bpv_text_at(order->device->record.update, "firmware"));
	end_update(order->device);
	return true;
}

bool bpvd_is_in_grace(const json_t *retired)
{
	return bpv_json_time_us(json_object_get(retired, "valid_until")) > g_get_real_time();
}

/* For good: a gateway without a battery may start with an earlier time. */
static void end_graces(struct bpvd_record *record)
{
	json_t *retired;
	size_t i;

	json_array_foreach(record->retired, i, retired)
		if (!bpvd_is_in_grace(retired))
			json_object_set_new(retired, "valid_until", json_null());
}

void bpvd_update_check_deadline(struct bpvd_device *device)
{
	const json_t *update = device->record.update;

	end_graces(&device->record);
	if (!update || g_get_real_time() < bpv_json_time_us(json_object_get(update, "deadline")))
		return;
	bpvd_emit(device, BPV_EVENT_UPDATE_EXPIRED,
		  "the update to firmware %s %s by its deadline; only the old firmware is valid",
		  bpv_text_at(update, "firmware"),
		  bpvd_learned(device) ? "was not confirmed" : "was not seen");
	end_update(device);
}
