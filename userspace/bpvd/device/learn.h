/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Collects a device's examples, and asks for training. */
#ifndef BPVD_DEVICE_LEARN_H
#define BPVD_DEVICE_LEARN_H

#include "device/step.h"

/* Whether a boot, whose proper length is not known, has a fault that rules out training on it. */
bool bpvd_find_unfit(const struct bpvd_state *state, const struct bpv_boot *boot,
		     struct bpv_finding *fault);

bool bpvd_is_candidate(const struct bpvd_step *step, const struct bpv_boot *boot);

/* Whether @boot is one candidate too many to store. A busy device makes thousands a day. */
bool bpvd_skip_candidate(struct bpvd_step *step, const struct bpv_boot *boot);

/* Drops the candidates, and takes no more until the operator vouches for one. */
void bpvd_reject_candidates(struct bpvd_step *step, const char *why);

void bpvd_forget_examples(struct bpvd_state *state);

/* Forgets the examples, the model, the threshold and the sensor's noise. */
void bpvd_start_over(struct bpvd_state *state);

/* A new model without a number, which the step's user makes. It takes over @change. */
struct bpvd_model *bpvd_draft_model(const struct bpvd_step *step, char *change);

/* Asks for such a model of a copy of @examples. The caller may adjust the request. */
struct bpvd_training *bpvd_request_training(struct bpvd_step *step, enum bpvd_purpose purpose,
					    GArray *examples, char *change);

/* For training that no operator asked for. */
void bpvd_training_failed(struct bpvd_step *step, const char *cause);

/* For a boot that the model in use has passed. */
void bpvd_keep_nominal(struct bpvd_step *step, const char *id, const struct bpv_boot *boot);

#endif
