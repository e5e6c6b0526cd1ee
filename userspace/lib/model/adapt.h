/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Fits a model from elsewhere to one unit, without the recordings that it was made of. */
#ifndef BPV_MODEL_ADAPT_H
#define BPV_MODEL_ADAPT_H

#include "model/train.h"

/* Whether the functions below take @model. */
bool bpv_can_adapt(const struct bpv_model *model);

/* A new copy of @model for a sensor that reads @gain times as much, plus @offset. */
struct bpv_model *bpv_model_rescaled(const struct bpv_model *model, double gain, double offset,
				     GError **error);

/*
 * Makes @boot a mode, called @name unless that is NULL, if the model does not pass it without its
 * unit's own limits. After a failure the model is only fit to be freed.
 */
bool bpv_adopt(struct bpv_model *model, const struct bpv_boot *boot, const char *name,
	       GError **error);

/* Learns the unit's own limits. A boot must pass those as well, so they can only tighten. */
bool bpv_tighten(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		 GError **error);

/* Whether @boot would be no alarm, had @model been trained as that of a type. */
bool bpv_fits_as_type(const struct bpv_model *model, const struct bpv_boot *boot);

#endif
