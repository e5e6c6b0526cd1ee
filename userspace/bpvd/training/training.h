/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Carries out a run of training. It touches only its arguments, so it may run in any thread. */
#ifndef BPVD_TRAINING_TRAINING_H
#define BPVD_TRAINING_TRAINING_H

#include "device/step.h"

/* A new list of the ids of the stored boots that @training needs. */
char **bpvd_training_boots(const struct bpvd_training *training);

/* @packed has the GBytes of each of those. Completes the training's model, or sets its error. */
void bpvd_train(struct bpvd_training *training, const GPtrArray *packed);

#endif
