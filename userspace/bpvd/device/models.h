/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Changes to a device's models. */
#ifndef BPVD_DEVICE_MODELS_H
#define BPVD_DEVICE_MODELS_H

#include "device/step.h"

/* Gives a draft the next number, and has it stored with an event. */
void bpvd_add_model(struct bpvd_step *step, struct bpvd_model *model);

/* Puts @model in use, and has the running boot judged again with it. */
void bpvd_use_model(struct bpvd_step *step, struct bpvd_model *model);

/* The entry of the audit trail for a draft. It closes the alarms of the boots vouched for. */
void bpvd_audit_model(struct bpvd_step *step, const struct bpvd_model *model);

#endif
