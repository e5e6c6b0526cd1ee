/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_MODEL_TRAIN_H
#define BPV_MODEL_TRAIN_H

#include "detect/training.h"
#include "model/model.h"

/* Returns a new model, or NULL with the cause. Fills @training either way. */
struct bpv_model *bpv_train(const struct bpv_example *examples, size_t count,
			    const struct bpv_train_options *options, struct bpv_training *training,
			    GError **error);

#endif
