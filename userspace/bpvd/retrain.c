// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "retrain.h"

#include <math.h>

#include "capture.h"
#include "core/error.h"
#include "detect/points.h"
#include "learn.h"
#include "models.h"
#include "scale.h"
#include "store/query.h"
#include "update.h"
#include "model/judge.h"

/* A new array of the boots that the device's model, or else its first one, is made of. */
static json_t *copy_examples(const struct bpvd_device *device, GError **error)
{
	const struct bpvd_model *loaded = bpvd_device_find_model(device, device->record.model);
	const json_t *examples = loaded ? json_object_get(loaded->about, "boots") : NULL;

	if (!bpvd_check_not_updating(device, error))
		return NULL;
	if (bpvd_is_learning(device))
		return json_deep_copy(device->record.examples) ?: json_array();
	if (!examples)
		g_set_error(
			error, BPV_ERROR, 0,
			"the boots that %s's model was made of are not here; import its recordings",
			device->name);
	return json_deep_copy(examples);
}

static ssize_t find_example(const json_t *examples, const char *id)
{
	for (size_t i = 0; i < json_array_size(examples); i++)
		if (g_str_equal(bpv_text_at(json_array_get(examples, i), "boot"), id))
			return i;
	return -1;
}

/* A new array of the full ids of the order's "boots". Unless NULL, @among must hold them. */
static json_t *chosen_boots(const struct bpvd_order *order, const json_t *among, GError **error)
{
	g_autoptr(json_t) ids = json_array();
	const json_t *prefix;
	size_t i;

	json_array_foreach(json_object_get(order->request, "boots"), i, prefix) {
		g_autoptr(json_t) event = bpvd_order_boot(order, json_string_value(prefix), error);

		if (!event)
			return NULL;
		if (among && find_example(among, bpv_text_at(event, "boot")) < 0) {
			g_set_error(error, BPV_ERROR, 0, "boot %s is not a training boot",
				    bpv_text_at(event, "boot"));
			return NULL;
		}
		json_array_append(ids, json_object_get(event, "boot"));
	}
	return g_steal_pointer(&ids);
}

static char *join_ids(const json_t *ids)
{
	GString *text = g_string_new(json_array_size(ids) == 1 ? "boot" : "boots");
	const json_t *id;
	size_t i;

	json_array_foreach(ids, i, id)
		g_string_append_printf(text, " %s", json_string_value(id));
	return g_string_free(text, FALSE);
}

static bool adopt(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error)
{
	const json_t *example;
	size_t i;

	json_array_foreach(lesson->examples, i, example)
		if (bpv_flag_at(example, "accepted") && bpv_text_at(example, "left_out"))
			return bpv_fail(error, "boot %s cannot be trained on: %s",
					bpv_text_at(example, "boot"),
					bpv_text_at(example, "left_out"));
	bpvd_audit_model(device, lesson->about);
	return bpvd_adopt_model(device, lesson->model, lesson->about, error);
}

static struct bpvd_lesson plan_for(const struct bpvd_device *device, json_t *examples,
				   json_t *about)
{
	const struct bpvd_model *loaded = bpvd_device_find_model(device, device->record.model);
	struct bpvd_lesson plan = {
		.about = about,
		.examples = json_incref(examples),
		.refine_threshold = bpvd_is_learning(device),
		.dated_modes = loaded && bpv_flag_at(loaded->about, "dated_modes"),
		.conclude = adopt,
	};

	bpvd_capture_extraction(device, &plan.extraction);
	if (bpvd_is_learning(device) && json_array_size(examples) < device->settings->boots)
		json_object_set_new(about, "provisional", json_true());
	return plan;
}

/* A boot without a mode would join the closest one that is named. So name what there is. */
static void pin_modes(json_t *examples)
{
	json_t *example;
	size_t i;

	json_array_foreach(examples, i, example)
		if (bpv_text_at(example, "joined") && !bpv_text_at(example, "mode"))
			json_object_set(example, "mode", json_object_get(example, "joined"));
}

static bool mark_boots(struct bpvd_order *order, bool accept, GError **error)
{
	struct bpvd_device *device = order->device;
	const char *mode = bpv_text_at(order->request, "mode");
	g_autoptr(json_t) examples = copy_examples(device, error);
	g_autoptr(json_t) ids =
		examples ? chosen_boots(order, accept ? NULL : examples, error) : NULL;
	g_autofree char *text = NULL;
	struct bpvd_lesson plan;
	json_t *id, *about;
	size_t i;

	if (!ids || ((mode || !accept) && !bpv_name_check(mode, error)))
		return false;
	if (mode)
		pin_modes(examples);
	json_array_foreach(ids, i, id) {
		json_t *example;

		if (find_example(examples, json_string_value(id)) < 0)
			json_array_append_new(examples, json_pack("{sO}", "boot", id));
		example = json_array_get(examples, find_example(examples, json_string_value(id)));
		json_object_update_new(example,
				       json_pack("{sb ss*}", "accepted", true, "mode", mode));
		json_object_del(example, "doubtful");
		/* It may be long until there are enough to train on. */
		bpv_store_keep_boot(device->daemon->store, device->daemon->name,
				    json_string_value(id), true, NULL);
	}
	text = join_ids(ids);
	about = bpvd_order_about(order, "%s %s%s%s", accept ? "accepted" : "moved", text,
				 mode ? " into the mode " : "", mode ?: "");
	if (json_array_size(examples) < BPV_MIN_TRAINING_BOOTS) {
		bpvd_replace(&device->record.examples, g_steal_pointer(&examples));
		bpvd_audit_model(device, about);
		json_decref(about);
		return true;
	}
	plan = plan_for(device, examples, about);
	return bpvd_order_train(order, &plan);
}

bool bpvd_accept(struct bpvd_order *order, GError **error)
{
	return mark_boots(order, true, error);
}

bool bpvd_split(struct bpvd_order *order, GError **error)
{
	return mark_boots(order, false, error);
}

bool bpvd_retrain(struct bpvd_order *order, GError **error)
{
	g_autoptr(json_t) examples = copy_examples(order->device, error);
	g_autoptr(json_t) ids = examples ? chosen_boots(order, examples, error) : NULL;
	bool merge = bpv_flag_at(order->request, "merge");
	bool dated = bpv_flag_at(order->request, "dated_modes");
	g_autofree char *text = NULL;
	struct bpvd_lesson plan;
	json_t *item;
	size_t i;

	if (!ids)
		return false;
	json_array_foreach(ids, i, item)
		json_array_remove(examples, find_example(examples, json_string_value(item)));
	for (i = 0; merge && i < json_array_size(examples); i++)
		json_object_del(json_array_get(examples, i), "mode");
	text = json_array_size(ids) ? join_ids(ids) : NULL;
	plan = plan_for(order->device, examples,
			bpvd_order_about(order, "retrained%s%s%s%s", text ? " without " : "",
					 text ?: "", merge ? ", undoing the split into modes" : "",
					 dated ? ", allowing modes that split by date" : ""));
	plan.dated_modes |= dated;
	return bpvd_order_train(order, &plan);
}

/* Compares the levels in all, and lets the detector, which knows of stages, correct that. */
static double fit_mode(const struct bpv_model *model, const struct bpv_mode *mode,
		       const struct bpv_boot *boot, struct bpvd_scale *change)
{
	g_autoptr(bpv_boot) before = bpv_boot_copy(boot);
	g_autofree float *points = g_new(float, model->points);
	double sum = 0, expected = 0, off = bpv_off_level(model, boot);
	struct bpv_verdict verdict;

	bpv_points(model, boot, model->resolution_s, BPV_REMOVE_IMPULSES, points, model->points);
	for (size_t i = 0; i < model->points; i++) {
		sum += isnan(points[i]) ? 0 : points[i];
		expected += isnan(points[i]) ? 0 : mode->mean[i];
	}
	if (!(sum > 0 && expected > 0))
		return NAN;
	change->gain = sum / expected;
	change->offset = off - change->gain * model->off_level;

	bpvd_scale_boot(before, bpvd_scale_invert(*change));
	bpv_judge(model, before, &verdict);
	change->gain *= verdict.gain;
	change->offset = off - change->gain * model->off_level;
	return verdict.score;
}

static bool fit_change(const struct bpv_model *model, const struct bpv_boot *boot,
		       struct bpvd_scale *best, GError **error)
{
	double best_score = INFINITY;

	for (size_t i = 0; i < model->mode_count; i++) {
		struct bpvd_scale change = { 1, 0 };
		double score = fit_mode(model, &model->modes[i], boot, &change);

		if (score < best_score) {
			best_score = score;
			*best = change;
		}
	}
	return isfinite(best_score) ||
	       bpv_fail(error, "boot %s cannot be compared with the model", boot->name);
}

/* A new object with the scale that @object has, and then @change. */
static json_t *rescaled(const json_t *object, struct bpvd_scale change)
{
	return bpvd_scale_to_json(bpvd_scale_chain(bpvd_scale_from_json(object), change));
}

static bool adopt_rebased(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error)
{
	const char *id = bpv_text_at(lesson->about, "rebased_on");

	if (!bpvd_passes(device, id, lesson->model))
		return bpv_fail(
			error,
			"boot %s differs in more than gain and offset; if it is good, use `bpv relearn`",
			id);
	return adopt(device, lesson, error);
}

bool bpvd_rebase(struct bpvd_order *order, GError **error)
{
	struct bpvd_device *device = order->device;
	const struct bpv_model *model = bpvd_device_model(device);
	g_autoptr(json_t) examples = copy_examples(device, error);
	g_autoptr(json_t) ids = examples ? chosen_boots(order, NULL, error) : NULL;
	const char *id = json_string_value(json_array_get(ids, 0));
	g_autoptr(bpv_boot) boot = NULL;
	struct bpvd_scale change = { 1, 0 };
	struct bpvd_lesson plan;
	json_t *example;
	size_t i;

	if (!ids)
		return false;
	if (!model || json_array_size(ids) != 1)
		return bpv_fail(error, "a rebase needs a model and one boot");
	boot = bpv_store_boot(device->daemon->store, device->daemon->name, id, error);
	if (!boot || !fit_change(model, boot, &change, error))
		return false;
	json_array_foreach(examples, i, example)
		json_object_update_new(example, rescaled(example, change));
	plan = plan_for(device, examples,
			bpvd_order_about(order,
					 "rebased the model on boot %s: gain %.3f, offset %.3g", id,
					 change.gain, change.offset));
	json_object_update_new(plan.about, json_pack("{ss so}", "rebased_on", id, "scale",
						     rescaled(device->record.scale, change)));
	if (isnan(device->settings->threshold)) {
		plan.extraction.threshold = bpvd_scale_apply(change, plan.extraction.threshold);
		plan.extraction.rearm = bpvd_scale_apply(change, plan.extraction.rearm);
	}
	plan.conclude = adopt_rebased;
	return bpvd_order_train(order, &plan);
}
