// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Damages real models behind their checksum. Each must be refused, or else be safe to judge with.
 * Changed bytes would seldom be JSON, so an input is a list of edits to a model's values.
 * $OLD_MODEL names a staged model of version 1, which has few points: converting it is slow.
 */
#include <math.h>

#include "fuzz/fuzz.h"
#include "model/console.h"
#include "model/train.h"
#include "model/judge.h"
#include "sim/sim.h"

#define BOOTS 6
#define MAX_DEPTH 6
/* Few points keep a run short. */
#define RESOLUTION_S 0.02
#define LOG "0.1 loader\n0.7 kernel"

static const char *const detectors[] = { "staged", "paper", "aim" };
static json_t *models[G_N_ELEMENTS(detectors) + 1];
static struct bpv_boot *boots[BOOTS], *replaced;

struct edit {
	uint8_t path[MAX_DEPTH]; /* the member to take at each level */
	uint8_t depth, change;
	uint8_t place; /* in an array that is packed in Base64, in 256ths of it */
};

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	g_autoptr(sim_device) device = sim_device_new("demo", 1);
	g_autoptr(GArray) log = bpv_console_parse(LOG, sizeof(LOG), NULL, NULL);
	struct bpv_example examples[BOOTS] = { 0 };

	for (size_t i = 0; i < BOOTS; i++)
		examples[i].boot = boots[i] = sim_boot(device, NULL, NULL, i + 1, NULL);
	replaced = sim_boot(device, NULL, &(struct sim_start){ .attack = SIM_REPLACED }, BOOTS + 1,
			    NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(detectors); i++) {
		struct bpv_train_options options = {
			.detector = detectors[i],
			.extraction = sim_extraction(device, NULL),
			.length_s = sim_device_length_s(device),
			.resolution_s = RESOLUTION_S,
			.log = log,
		};
		struct bpv_training training;
		g_autoptr(bpv_model) model = bpv_train(examples, BOOTS, &options, &training, NULL);

		g_assert_nonnull(model);
		models[i] = bpv_model_to_json(model);
		bpv_training_clear(&training);
	}
	models[G_N_ELEMENTS(detectors)] = json_load_file(g_getenv("OLD_MODEL") ?: "", 0, NULL);
	g_assert_nonnull(models[G_N_ELEMENTS(detectors)]);
	return 0;
}

/* A new value in place of @old, or NULL to remove it. */
static json_t *changed(const json_t *old, uint8_t change)
{
	static const char *const constants[] = {
		"0",	"-1",	 "1",	  "0.0",  "-1.0",      "1e-300",     "1e-30",
		"1e30", "1e300", "-1e30", "32",	  "20000",     "2147483648", "9223372036854775807",
		"null", "true",	 "false", "\"\"", "\"paper\"", "\"staged\"", "\"V\"",
		"[]",	"{}",
	};
	static const double factors[] = { -1, 1e-3, 0.5, 0.99, 1.01, 2, 1e3 };
	size_t kind = change % (G_N_ELEMENTS(constants) + G_N_ELEMENTS(factors) + 2);
	json_t *longer;

	if (kind < G_N_ELEMENTS(constants))
		return json_loads(constants[kind], JSON_DECODE_ANY, NULL);
	kind -= G_N_ELEMENTS(constants);
	if (kind < G_N_ELEMENTS(factors) && json_is_integer(old))
		return json_integer(CLAMP(json_integer_value(old) * factors[kind], -1e18, 1e18));
	if (kind < G_N_ELEMENTS(factors))
		return json_real(json_number_value(old) * factors[kind]);
	if (kind > G_N_ELEMENTS(factors) || !json_array_size(old))
		return NULL;
	longer = json_deep_copy(old);
	json_array_append_new(longer, json_deep_copy(json_array_get(old, 0)));
	return longer;
}

/* The same for a packed array: it changes one value or all from there on, or ends there. */
static json_t *repacked(float *values, size_t count, const struct edit *edit)
{
	size_t from = count * edit->place / 256, to = edit->place % 2 ? count : from + 1;

	for (size_t i = from; i < to; i++) {
		g_autoptr(json_t) old = json_real(values[i]);
		g_autoptr(json_t) new = changed(old, edit->change);

		if (!new)
			return bpv_json_pack_floats(values, i);
		values[i] = json_is_number(new) ? json_number_value(new) : NAN;
	}
	return bpv_json_pack_floats(values, count);
}

static json_t *edited(const json_t *old, const struct edit *edit)
{
	size_t count;
	g_autofree float *values = bpv_json_unpack_floats(old, INFINITY, &count);

	return values && edit->place ? repacked(values, count, edit) : changed(old, edit->change);
}

static const char *key_at(json_t *object, size_t place)
{
	void *member = json_object_iter(object);

	while (place--)
		member = json_object_iter_next(object, member);
	return json_object_iter_key(member);
}

static size_t member_count(const json_t *json)
{
	return json_object_size(json) + json_array_size(json);
}

static void apply(json_t *parent, const struct edit *edit)
{
	for (size_t depth = 0; member_count(parent); depth++) {
		size_t place = edit->path[depth] % member_count(parent);
		g_autofree char *key =
			json_is_object(parent) ? g_strdup(key_at(parent, place)) : NULL;
		json_t *child = key ? json_object_get(parent, key) : json_array_get(parent, place);

		if (depth < MIN(edit->depth % (4 * MAX_DEPTH), MAX_DEPTH - 1) &&
		    member_count(child)) {
			parent = child;
			continue;
		}
		child = edited(child, edit);
		if (child)
			key ? json_object_set_new(parent, key, child) :
			      json_array_set_new(parent, place, child);
		else
			key ? json_object_del(parent, key) : json_array_remove(parent, place);
		return;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(json_t) json = json_deep_copy(models[size ? *data % G_N_ELEMENTS(models) : 0]);
	g_autoptr(bpv_model) model = NULL;
	g_autoptr(GError) error = NULL;
	g_autofree char *reason = NULL;
	g_autofree float *curve = NULL;
	struct bpv_verdict verdict;

	for (size_t at = 1; at + sizeof(struct edit) <= size; at += sizeof(struct edit))
		apply(json, (const struct edit *)(data + at));
	bpv_model_seal(json);
	model = bpv_model_from_json(json, &error);
	g_assert_true(!model != !error);
	if (!model)
		return 0;
	bpv_judge(model, size % 2 ? replaced : boots[0], &verdict);
	g_assert_true(verdict.result != BPV_NOMINAL || verdict.score <= 1);
	reason = bpv_verdict_reason(&verdict);
	curve = g_new(float, 2 * model->points);
	bpv_align(model, verdict.mode, boots[0], curve, curve + model->points);
	json_decref(bpv_model_to_json(model));
	return 0;
}
