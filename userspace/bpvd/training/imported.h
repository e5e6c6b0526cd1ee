/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Training for a model that was imported without its boots. */
#ifndef BPVD_TRAINING_IMPORTED_H
#define BPVD_TRAINING_IMPORTED_H

#include "device/step.h"
#include "model/train.h"

/*
 * Returns the training's earlier model, moved to the new scale and with the accepted @examples
 * adopted. If the unit's own limits are due, they are learned.
 */
struct bpv_model *bpvd_adapt_imported(const struct bpvd_training *training,
				      const struct bpv_example *examples, size_t count,
				      GError **error);

#endif
