/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A model: what was learned from good boots. Threads may share one for judging. */
#ifndef BPV_DETECT_MODEL_H
#define BPV_DETECT_MODEL_H

#include "core/boot.h"
#include "core/json.h"
#include "detect/self_test.h"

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

#define BPV_PLACE_SIZE 64

/* A line of a good boot's console log. */
struct bpv_place {
	double time_s; /* after the edge */
	char name[BPV_PLACE_SIZE];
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
	int version; /* of the file that it was read from; 0 if it was not */
	struct bpv_self_test self_test;
	bool coarse; /* it failed the floor of that test, and the operator kept it */
	bool type; /* it is for every unit of a type */
	char *type_name, *firmware; /* of a type model; either may be NULL */
	struct bpv_model
		*own; /* of the one unit that a type model judges, or NULL; both must pass */
	struct bpv_opening *opening; /* finds warm reboots; NULL if it is not distinct enough */
	GArray *places; /* of struct bpv_place, in the time of @named_mode; or NULL */
	int named_mode;
	void *state; /* the detector's own */
};

static inline double bpv_model_length_s(const struct bpv_model *model)
{
	return model->points * model->resolution_s;
}

#endif
