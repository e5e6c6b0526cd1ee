// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "replace.h"

#include "boots.h"
#include "core/error.h"
#include "learn.h"
#include "models.h"
#include "store/pack.h"
#include "store/query.h"
#include "update.h"

bool bpvd_relearn(struct bpvd_order *order, GError **error)
{
	struct bpvd_device *device = order->device;

	if (!bpvd_check_not_updating(device, error))
		return false;
	bpvd_forget(device, true);
	device->record.trust = BPVD_UNVERIFIED;
	device->record.reminded_us = g_get_real_time();
	bpvd_order_audit(order,
			 "began learning anew; the device is unprotected until that is done");
	return true;
}

/* The full model that was in use before the last change. Numbers do not tell: it may be retired. */
static int64_t previous_model(const struct bpvd_device *device, GError **error)
{
	const struct bpvd_record *record = &device->record;
	struct bpvd *daemon = device->daemon;
	g_autoptr(json_t) models = NULL;
	const json_t *about;
	size_t i;

	if (record->last_full && record->last_full != record->model)
		return record->last_full;
	models = bpv_store_models(daemon->store, daemon->name, device->name, error);
	json_array_foreach(models, i, about)
		if (bpv_integer_at(about, "number") == record->model &&
		    bpv_integer_at(about, "previous"))
			return bpv_integer_at(about, "previous");
	if (models)
		g_set_error(error, BPV_ERROR, 0,
			    "no earlier full model of %s is known; give a number from `bpv models`",
			    device->name);
	return 0;
}

bool bpvd_revert(struct bpvd_order *order, GError **error)
{
	struct bpvd_device *device = order->device;
	struct bpvd *daemon = device->daemon;
	int64_t number = bpv_integer_at(order->request, "number") ?: previous_model(device, error);
	g_autoptr(json_t) stored = NULL;
	g_autoptr(bpv_model) model = NULL;
	json_t *event;

	if (!number || !bpvd_check_not_updating(device, error))
		return false;
	stored = bpv_store_model_record(daemon->store, daemon->name, device->name, number, error);
	model = stored ? bpv_model_from_json(json_object_get(stored, "model"), error) : NULL;
	if (!model)
		return false;
	bpvd_use_model(device, number, model, json_object_get(stored, "about"));
	bpvd_unretire(device);
	event = bpvd_order_audit(order, "went back to model %" G_GINT64_FORMAT, number);
	json_object_set_new(event, "model", json_integer(number));
	return true;
}

bool bpvd_upload(struct bpvd_order *order, GError **error)
{
	g_autoptr(GBytes) packed = bpv_json_to_bytes(json_object_get(order->request, "samples"));
	g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
	const char *file = bpv_text_at(order->request, "file") ?: id;
	struct bpvd_device *device = order->device;
	g_autoptr(bpv_boot) boot = NULL;
	g_autoptr(json_t) row = NULL;

	if (!bpvd_check_not_updating(device, error))
		return false;
	boot = bpv_boot_unpack(packed, file, error);
	if (!boot)
		return false;
	bpvd_describe_boot(bpvd_emit(device, BPV_EVENT_BOOT_TRAINING, "%s uploaded a boot from %s",
				     bpv_call_user(order->call), file),
			   id, boot, true);
	if (!bpvd_commit_boot(device, id, boot))
		return bpv_fail(error, "the boot could not be stored");
	row = json_pack("{ss}", "boot", id);
	bpv_call_row(order->call, row);
	return true;
}

static bool import_model(struct bpvd_order *order, GError **error)
{
	g_autoptr(bpv_model) model =
		bpv_model_from_json(json_object_get(order->request, "model"), error);
	g_autoptr(json_t) about = bpvd_order_about(order, "imported the model %s",
						   bpv_text_at(order->request, "file") ?: "-");

	if (!model)
		return false;
	bpvd_audit_model(order->device, about);
	return bpvd_adopt_model(order->device, model, about, error);
}

static bool adopt_imported(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error)
{
	bpvd_audit_model(device, lesson->about);
	return bpvd_adopt_model(device, lesson->model, lesson->about, error);
}

bool bpvd_import(struct bpvd_order *order, GError **error)
{
	struct bpvd_lesson plan = { .conclude = adopt_imported };
	g_autoptr(json_t) examples = json_array();
	const json_t *id;
	size_t i;

	if (!bpvd_check_not_updating(order->device, error))
		return false;
	if (json_object_get(order->request, "model"))
		return import_model(order, error);
	if (!bpv_extraction_from_json(json_object_get(order->request, "extraction"),
				      &plan.extraction) ||
	    !plan.extraction.window_s)
		return bpv_fail(error, "an import needs a model, or boots and their extraction");
	json_array_foreach(json_object_get(order->request, "boots"), i, id) {
		g_autoptr(json_t) event = bpvd_order_boot(order, json_string_value(id), error);

		if (!event)
			return false;
		json_array_append_new(examples,
				      json_pack("{sO}", "boot", json_object_get(event, "boot")));
	}
	plan.about = bpvd_order_about(order, "imported %zu boots", json_array_size(examples));
	plan.examples = g_steal_pointer(&examples);
	return bpvd_order_train(order, &plan);
}
