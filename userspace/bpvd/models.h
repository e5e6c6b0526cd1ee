/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Stages changes to a device's models. */
#ifndef BPVD_MODELS_H
#define BPVD_MODELS_H

#include "device.h"

/*
 * Gives @model the next number, and stages it with an event. It completes @about, which has "by"
 * and "reason". Returns the number, or 0.
 */
int64_t bpvd_add_model(struct bpvd_device *device, const struct bpv_model *model, json_t *about,
		       GError **error);

/* Puts that model in use, and with it judges again the boot that the device is running. */
void bpvd_use_model(struct bpvd_device *device, int64_t number, const struct bpv_model *model,
		    const json_t *about);

/* Both of the above. */
bool bpvd_adopt_model(struct bpvd_device *device, const struct bpv_model *model, json_t *about,
		      GError **error);

/* How many of the @examples that joined a model pass under another @model. */
size_t bpvd_count_passing(const struct bpvd_device *device, const json_t *examples,
			  const struct bpv_model *model);

/* Whether the stored boot is nominal under @model. */
bool bpvd_passes(const struct bpvd_device *device, const char *id, const struct bpv_model *model);

#endif
