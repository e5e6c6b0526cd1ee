/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The staged detector's state in a model, and its operations. docs/method.md explains it. */
#ifndef BPV_STAGED_STAGED_H
#define BPV_STAGED_STAGED_H

#include "detect/detector.h"
#include "detect/staged/grid.h"
#include "detect/staged/mode.h"

/* Fewer points leave no room for a step and the levels around it. */
#define BPV_STAGED_MIN_POINTS 16

struct bpv_staged {
	struct bpv_grid grid;
	struct bpv_staged_mode modes[BPV_MAX_MODES];
};

/* Sets the shape's mean from the model's mode, which is what is stored, and prepares its warp. */
void bpv_staged_adopt_mean(struct bpv_shape *shape, const struct bpv_mode *mode, double level);

bool bpv_staged_train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		      const struct bpv_train_options *options, struct bpv_training *training,
		      GError **error);
json_t *bpv_staged_save(const struct bpv_model *model);
bool bpv_staged_load(struct bpv_model *model, const json_t *json, GError **error);

#endif
