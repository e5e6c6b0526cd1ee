/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A model: what was learned from good boots. Threads may share one for judging. */
#ifndef BPV_MODEL_MODEL_H
#define BPV_MODEL_MODEL_H

#include "core/boot.h"
#include "core/json.h"

#define BPV_MAX_MODES 32
#define BPV_MAX_POINTS 20000

struct bpv_detector;
struct bpv_opening;

/* One way in which the device boots. Curves have the model's points, above the off level. */
struct bpv_mode {
	char *name;
	float *mean;
	float *band; /* good boots stay within this of the mean */
	size_t boots;
	float *scores; /* of each of its training boots; 1 is the threshold */
};

struct bpv_model {
	const struct bpv_detector *detector;
	enum bpv_unit unit;
	struct bpv_extraction extraction; /* its window is at least the length */
	double off_level; /* with the sensor's sign */
	double rate_hz; /* of the training boots */
	double resolution_s;
	size_t points;
	double threshold; /* divides the detector's scores: 1 unless known anomalies placed it */
	size_t mode_count;
	struct bpv_mode modes[BPV_MAX_MODES];
	struct bpv_opening *opening; /* finds warm reboots; NULL if it is not distinct enough */
	void *state; /* the detector's own */
};

static inline double bpv_model_length_s(const struct bpv_model *model)
{
	return model->points * model->resolution_s;
}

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
