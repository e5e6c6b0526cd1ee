// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "models.h"

#include "detect/detector.h"
#include "scale.h"
#include "store/query.h"
#include "model/judge.h"

static char *describe(const struct bpv_model *model, int64_t number, const json_t *about)
{
	const json_t *examples = json_object_get(about, "boots"), *item;
	GString *text = g_string_new(NULL);
	size_t i, used = 0;

	for (i = 0; i < model->mode_count; i++)
		used += model->modes[i].boots;
	g_string_printf(
		text, "%smodel %" G_GINT64_FORMAT " from %zu boots: %.3g s long, %zu mode%s.",
		bpv_flag_at(about, "provisional") ? "provisional " : "", number, used,
		bpv_model_length_s(model), model->mode_count, model->mode_count == 1 ? "" : "s");
	json_array_foreach(examples, i, item)
		if (bpv_text_at(item, "left_out"))
			g_string_append_printf(text, " Boot %s was left out: %s.",
					       bpv_text_at(item, "boot"),
					       bpv_text_at(item, "left_out"));
	if (bpv_flag_at(about, "split_by_date"))
		g_string_append(text, " The boots changed over time, as after a firmware change.");
	return g_string_free(text, FALSE);
}

static bool any_left_out(const json_t *examples)
{
	const json_t *example;
	size_t i;

	json_array_foreach(examples, i, example)
		if (bpv_text_at(example, "left_out"))
			return true;
	return false;
}

int64_t bpvd_add_model(struct bpvd_device *device, const struct bpv_model *model, json_t *about,
		       GError **error)
{
	struct bpvd *daemon = device->daemon;
	int64_t number = bpv_store_last_model(daemon->store, daemon->name, device->name, error) + 1;
	json_t *modes, *event;
	g_autofree char *text = NULL;

	if (!number)
		return 0;
	modes = json_array();
	for (size_t i = 0; i < model->mode_count; i++)
		json_array_append_new(modes, json_string(model->modes[i].name));
	json_object_update_missing_new(
		about,
		json_pack("{so sI sO? sO* sb ss sf so sb}", "time",
			  bpv_json_time(g_get_real_time()), "previous",
			  (json_int_t)device->record.last_full, "firmware", device->record.firmware,
			  "scale", device->record.scale, "provisional", false, "detector",
			  model->detector->name, "length_s", bpv_model_length_s(model), "modes",
			  modes, "warm_reboots", !!model->opening));
	bpvd_replace(&device->staged_model,
		     json_pack("{sI so sO}", "number", (json_int_t)number, "model",
			       bpv_model_to_json(model), "about", about));

	text = describe(model, number, about);
	event = bpvd_emit(device, BPV_EVENT_MODEL_TRAINED, "%s", text);
	json_object_update_new(event,
			       json_pack("{sI sO sO*}", "model", (json_int_t)number, "provisional",
					 json_object_get(about, "provisional"), "notes",
					 json_object_get(about, "notes")));
	/* A boot that is unlike the rest may be the attack. */
	if (any_left_out(json_object_get(about, "boots")))
		json_object_set_new(event, "severity", json_string("warning"));
	return number;
}

static bool example_passes(const struct bpvd_device *device, const char *id, const json_t *example,
			   const struct bpv_model *model)
{
	struct bpvd *daemon = device->daemon;
	g_autoptr(bpv_boot) boot = bpv_store_boot(daemon->store, daemon->name, id, NULL);
	struct bpv_verdict verdict;

	if (!boot)
		return false;
	bpvd_scale_boot(boot, bpvd_scale_from_json(example));
	bpv_judge(model, boot, &verdict);
	return verdict.result == BPV_NOMINAL;
}

bool bpvd_passes(const struct bpvd_device *device, const char *id, const struct bpv_model *model)
{
	return example_passes(device, id, NULL, model);
}

size_t bpvd_count_passing(const struct bpvd_device *device, const json_t *examples,
			  const struct bpv_model *model)
{
	const json_t *example;
	size_t i, count = 0;

	json_array_foreach(examples, i, example)
		count += bpv_text_at(example, "joined") &&
			 example_passes(device, bpv_text_at(example, "boot"), example, model);
	return count;
}

void bpvd_use_model(struct bpvd_device *device, int64_t number, const struct bpv_model *model,
		    const json_t *about)
{
	struct bpvd_record *record = &device->record;
	const char *firmware = bpv_text_at(about, "firmware");

	record->model = number;
	record->provisional = bpv_flag_at(about, "provisional");
	if (!record->provisional)
		record->last_full = number;
	record->damaged = record->untried = false;
	bpvd_replace(&record->firmware, firmware ? json_string(firmware) : NULL);
	bpvd_replace(&record->scale, json_deep_copy(json_object_get(about, "scale")));
	bpvd_replace(&record->examples,
		     record->provisional ? json_deep_copy(json_object_get(about, "boots")) : NULL);
	/* Should the model be damaged one day, boots are still found and reported. */
	bpvd_replace(&record->levels, bpv_extraction_to_json(&model->extraction));
	json_object_set_new(record->levels, "off", json_real(model->off_level));

	if (record->last_is_running &&
	    bpvd_passes(device, bpv_text_at(record->last, "last_boot"), model))
		record->trust = BPVD_VERIFIED;
	else if (record->trust == BPVD_VERIFIED)
		record->trust = BPVD_UNVERIFIED;
}

bool bpvd_adopt_model(struct bpvd_device *device, const struct bpv_model *model, json_t *about,
		      GError **error)
{
	int64_t number = bpvd_add_model(device, model, about, error);

	if (number)
		bpvd_use_model(device, number, model, about);
	return number;
}
