/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The names of places in a boot. They change no score, and only tell where a finding is. */
#ifndef BPV_MODEL_PLACES_H
#define BPV_MODEL_PLACES_H

#include "detect/training.h"
#include "detect/verdict.h"

/* Arrays of struct bpv_place, in the order of their times. */
GArray *bpv_places_new(void);
json_t *bpv_places_to_json(const GArray *places);
GArray *bpv_places_from_json(const json_t *json, GError **error);

/* Gives a trained @model the places of the options' log, or else of their earlier model. */
bool bpv_learn_places(struct bpv_model *model, const struct bpv_example *examples,
		      const struct bpv_train_options *options, struct bpv_training *training,
		      GError **error);

/* Adds to each finding that has a score the places around it. */
void bpv_name_findings(const struct bpv_model *model, const struct bpv_boot *boot,
		       struct bpv_verdict *verdict);

#endif
