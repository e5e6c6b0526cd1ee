/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A model's life and its stored form. */
#ifndef BPV_MODEL_MODEL_H
#define BPV_MODEL_MODEL_H

#include "detect/model.h"

void bpv_model_free(struct bpv_model *model);

typedef struct bpv_model bpv_model;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_model, bpv_model_free)

/* The caller frees what these return. Damage of any kind is an error, never a lax model. */
json_t *bpv_model_to_json(const struct bpv_model *model);
struct bpv_model *bpv_model_from_json(const json_t *json, GError **error);
struct bpv_model *bpv_model_load(const char *path, GError **error);

/* Sets the checksum in a model's JSON. Only tests, which alter one on purpose, need to. */
void bpv_model_seal(json_t *json);

/* For messages: "A", "V", "W" or "no unit". */
const char *bpv_unit_words(enum bpv_unit unit);

/* Fails, naming both, unless @boot is in the @unit that @other has. */
bool bpv_check_unit(const struct bpv_boot *boot, const char *other, enum bpv_unit unit,
		    GError **error);

/* The same, for the recording of that @name and the model. */
bool bpv_model_check_unit(const struct bpv_model *model, const char *name, enum bpv_unit unit,
			  GError **error);

/* Replaces @path atomically and durably. */
bool bpv_model_save(const struct bpv_model *model, const char *path, GError **error);

#endif
