// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A model's life and its stored form. */
#include "model/model.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/file.h"
#include "detect/detector.h"
#include "detect/warm/opening.h"
#include "model/places.h"

#define FORMAT "bpv-model"
#define VERSION 2
/* What the store takes. A usual model has 100 kB. */
#define MAX_FILE_BYTES (32 << 20)

void bpv_model_free(struct bpv_model *model)
{
	if (!model)
		return;
	if (model->state)
		model->detector->free(model->state);
	for (size_t i = 0; i < BPV_MAX_MODES; i++) {
		g_free(model->modes[i].name);
		g_free(model->modes[i].mean);
		g_free(model->modes[i].band);
		g_free(model->modes[i].scores);
	}
	bpv_opening_free(model->opening);
	g_clear_pointer(&model->places, g_array_unref);
	bpv_model_free(model->own);
	g_free(model->type_name);
	g_free(model->firmware);
	g_free(model);
}

const char *bpv_unit_words(enum bpv_unit unit)
{
	return unit == BPV_UNIT_NONE ? "no unit" : bpv_unit_name(unit);
}

bool bpv_check_unit(const struct bpv_boot *boot, const char *other, enum bpv_unit unit,
		    GError **error)
{
	return boot->unit == unit ||
	       bpv_fail(error, "%s is in %s, but %s is in %s", boot->name,
			bpv_unit_words(boot->unit), other, bpv_unit_words(unit));
}

bool bpv_model_check_unit(const struct bpv_model *model, const char *name, enum bpv_unit unit,
			  GError **error)
{
	return unit == model->unit ||
	       bpv_fail(error, "%s: the recording is in %s, but the model is in %s", name,
			bpv_unit_words(unit), bpv_unit_words(model->unit));
}

/* Depends on the values alone, so that a model survives being indented or having its keys sorted. */
static uint32_t digest(const json_t *json)
{
	const uint32_t prime = 16777619;
	uint32_t sum = 0;
	const char *key;
	json_t *value;
	size_t i;

	if (json_is_number(json)) {
		/* Adding zero drops the sign of -0, which not every JSON tool keeps. */
		float number = json_number_value(json) + 0.0;

		memcpy(&sum, &number, sizeof(sum));
		return sum;
	}
	if (json_is_string(json))
		return g_str_hash(json_string_value(json));
	json_array_foreach(json, i, value)
		sum = sum * prime + digest(value) + 1;
	json_object_foreach((json_t *)json, key, value) {
		if (strcmp(key, "checksum") != 0)
			sum += (2 * g_str_hash(key) + 1) * (digest(value) + 1);
	}
	return sum + json_typeof(json);
}

void bpv_model_seal(json_t *json)
{
	json_object_set_new(json, "checksum", json_integer(digest(json)));
}

static json_t *mode_to_json(const struct bpv_mode *mode, size_t points)
{
	return json_pack("{so so so so}", "name", bpv_json_text(mode->name), "scores",
			 bpv_json_floats(mode->scores, mode->boots), "mean",
			 bpv_json_floats(mode->mean, points), "band",
			 bpv_json_floats(mode->band, points));
}

json_t *bpv_model_to_json(const struct bpv_model *model)
{
	json_t *modes = json_array(), *json;

	for (size_t i = 0; i < model->mode_count; i++)
		json_array_append_new(modes, mode_to_json(&model->modes[i], model->points));
	json = json_pack("{ss si ss ss so sf sf sf sI sf so so}", "format", FORMAT, "version",
			 VERSION, "detector", model->detector->name, "unit",
			 bpv_unit_name(model->unit), "extraction",
			 bpv_extraction_to_json(&model->extraction), "off_level", model->off_level,
			 "rate_hz", model->rate_hz, "resolution_s", model->resolution_s, "points",
			 (json_int_t)model->points, "score_threshold", model->threshold, "modes",
			 modes, "state", model->detector->save(model));
	json_object_set_new(json, "opening", bpv_opening_to_json(model->opening));
	json_object_set_new(json, "self_test", bpv_self_test_to_json(&model->self_test));
	json_object_set_new(json, "coarse", json_boolean(model->coarse));
	if (model->places)
		json_object_update_new(json, json_pack("{so si}", "places",
						       bpv_places_to_json(model->places),
						       "named_mode", model->named_mode));
	if (model->type)
		json_object_set_new(json, "type",
				    json_pack("{ss* ss*}", "name", model->type_name, "firmware",
					      model->firmware));
	if (model->own)
		json_object_set_new(json, "own", bpv_model_to_json(model->own));
	bpv_model_seal(json);
	return json;
}

static bool check_format(const json_t *json, GError **error)
{
	const json_t *checksum = json_object_get(json, "checksum");
	json_int_t version = json_integer_value(json_object_get(json, "version"));

	if (g_strcmp0(json_string_value(json_object_get(json, "format")), FORMAT) != 0)
		return bpv_fail(error, "not a bpv model");
	if (version > VERSION)
		return bpv_fail(error, "the model has version %lld, and this bpv reads up to %d",
				version, VERSION);
	if (version < 1)
		return bpv_fail(error, "damaged model: it has no valid version");
	if (!json_is_integer(checksum) || json_integer_value(checksum) != digest(json))
		return bpv_fail(error, "damaged model: its contents do not match its checksum");
	return true;
}

static bool read_mode(struct bpv_mode *mode, json_t *json, size_t points, GError **error)
{
	json_t *scores, *mean, *band;
	json_error_t problem;
	const char *name;

	if (json_unpack_ex(json, &problem, JSON_STRICT, "{ss so so so}", "name", &name, "scores",
			   &scores, "mean", &mean, "band", &band))
		return bpv_fail(error, "%s", problem.text);
	mode->name = g_strdup(name);
	mode->boots = json_array_size(scores);
	mode->scores = g_new(float, mode->boots);
	mode->mean = g_new(float, points);
	mode->band = g_new(float, points);
	if (!mode->boots || !bpv_json_read_floats(scores, mode->scores, mode->boots))
		return bpv_fail(error, "a mode has no valid scores");
	if (!bpv_json_read_floats(mean, mode->mean, points) ||
	    !bpv_json_read_floats(band, mode->band, points))
		return bpv_fail(error, "a mode's curves do not hold %zu numbers", points);
	for (size_t i = 0; i < points; i++) {
		if (mode->band[i] < 0)
			return bpv_fail(error, "a mode's band is negative");
	}
	return true;
}

/* Wide enough for any device, and narrow enough that no count of samples overflows. */
static bool plausible(double value)
{
	return value >= 1e-9 && value <= 1e9;
}

static bool check_settings(const struct bpv_model *model, GError **error)
{
	const struct bpv_extraction *cut = &model->extraction;

	if (!model->points || model->points > BPV_MAX_POINTS)
		return bpv_fail(error, "it must have 1 to %d points", BPV_MAX_POINTS);
	if (!model->mode_count || model->mode_count > BPV_MAX_MODES)
		return bpv_fail(error, "it must have 1 to %d modes", BPV_MAX_MODES);
	if (!plausible(model->rate_hz) || !plausible(model->resolution_s) ||
	    !plausible(model->threshold) || !plausible(cut->window_s))
		return bpv_fail(error, "its rate, resolution, window or threshold is out of range");
	if (cut->window_s < bpv_model_length_s(model) - model->resolution_s)
		return bpv_fail(error, "its window is shorter than its length");
	if (cut->inverted ? cut->rearm < cut->threshold : cut->rearm > cut->threshold)
		return bpv_fail(error, "its re-arming level lies beyond its threshold");
	return true;
}

static bool read_places(struct bpv_model *model, const json_t *json, GError **error)
{
	const json_t *places = json_object_get(json, "places");
	json_int_t mode = json_integer_value(json_object_get(json, "named_mode"));

	if (!places)
		return true;
	if (mode < 0 || (size_t)mode >= model->mode_count)
		return bpv_fail(error, "its places are of no mode");
	model->named_mode = mode;
	model->places = bpv_places_from_json(places, error);
	return model->places;
}

static bool read_type(struct bpv_model *model, json_t *json, GError **error)
{
	const char *name = NULL, *firmware = NULL;

	if (!json)
		return true;
	if (json_unpack(json, "{s?s s?s !}", "name", &name, "firmware", &firmware) ||
	    model->detector != &bpv_staged_detector)
		return bpv_fail(error, "its type is not valid");
	model->type = true;
	model->type_name = g_strdup(name);
	model->firmware = g_strdup(firmware);
	return true;
}

static bool read_own(struct bpv_model *model, const json_t *json, GError **error)
{
	if (!json)
		return true;
	if (!model->type || json_object_get(json, "type"))
		return bpv_fail(error, "its unit's own limits are not valid");
	model->own = bpv_model_from_json(json, error);
	return model->own;
}

static bool read_model(struct bpv_model *model, const json_t *json, GError **error)
{
	const char *detector, *unit;
	json_t *extraction, *modes, *state;
	json_error_t problem;
	json_int_t points;

	if (json_unpack_ex((json_t *)json, &problem, 0, "{ss ss so sF sF sF sI sF so so}",
			   "detector", &detector, "unit", &unit, "extraction", &extraction,
			   "off_level", &model->off_level, "rate_hz", &model->rate_hz,
			   "resolution_s", &model->resolution_s, "points", &points,
			   "score_threshold", &model->threshold, "modes", &modes, "state", &state))
		return bpv_fail(error, "%s", problem.text);
	if (!bpv_extraction_from_json(extraction, &model->extraction))
		return bpv_fail(error, "its extraction is not valid");
	if (!bpv_self_test_from_json(json_object_get(json, "self_test"), &model->self_test))
		return bpv_fail(error, "its self-test is not valid");
	model->coarse = json_is_true(json_object_get(json, "coarse"));
	model->version = json_integer_value(json_object_get(json, "version"));
	model->points = points;
	model->mode_count = json_array_size(modes);
	model->detector = bpv_detector_find(detector, error);
	if (!model->detector || !check_settings(model, error) ||
	    !read_type(model, json_object_get(json, "type"), error))
		return false;
	if (!bpv_unit_parse(unit, &model->unit))
		return bpv_fail(error, "its unit is unknown");
	for (size_t i = 0; i < model->mode_count; i++) {
		if (!read_mode(&model->modes[i], json_array_get(modes, i), model->points, error))
			return false;
	}
	return read_places(model, json, error) &&
	       read_own(model, json_object_get(json, "own"), error) &&
	       bpv_opening_from_json(json_object_get(json, "opening"), &model->opening, error) &&
	       model->detector->load(model, state, error);
}

struct bpv_model *bpv_model_from_json(const json_t *json, GError **error)
{
	g_autoptr(bpv_model) model = g_new0(struct bpv_model, 1);

	if (!check_format(json, error))
		return NULL;
	if (!read_model(model, json, error)) {
		g_prefix_error(error, "damaged model: ");
		return NULL;
	}
	return g_steal_pointer(&model);
}

struct bpv_model *bpv_model_load(const char *path, GError **error)
{
	g_autoptr(GString) text = bpv_read_file(path, MAX_FILE_BYTES, error);
	struct bpv_model *model = NULL;
	g_autoptr(json_t) json = NULL;
	json_error_t problem;

	if (!text)
		return NULL;
	json = json_loadb(text->str, text->len, JSON_REJECT_DUPLICATES, &problem);
	if (json)
		model = bpv_model_from_json(json, error);
	else
		g_set_error(error, BPV_ERROR, 0, "line %d: not a bpv model, or a damaged one: %s",
			    problem.line, problem.text);
	if (!model)
		g_prefix_error(error, "%s: ", path);
	return model;
}

bool bpv_model_save(const struct bpv_model *model, const char *path, GError **error)
{
	g_autoptr(json_t) json = bpv_model_to_json(model);
	g_autofree char *text = json_dumps(json, JSON_COMPACT);
	g_autofree char *line = g_strconcat(text, "\n", NULL);

	if (!text)
		return bpv_fail(error, "%s: the model holds values that cannot be stored", path);
	if (strlen(line) > MAX_FILE_BYTES)
		return bpv_fail(error,
				"%s: the model would be larger than %d MiB; raise --resolution",
				path, MAX_FILE_BYTES >> 20);
	return g_file_set_contents_full(
		path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0666,
		error);
}
