/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A planned firmware update. The old model holds until the operator confirms the new one, or, with
 * a release, until a boot passes the lab's model.
 */
#ifndef BPVD_DEVICE_UPDATE_H
#define BPVD_DEVICE_UPDATE_H

#include "device/step.h"

/* For the commands that must wait until an update is confirmed or cancelled. */
bool bpvd_check_not_updating(const struct bpvd_state *state, GError **error);

/* Takes the arguments of bpvd_on_plan_update(), and leaves the audit trail to the caller. */
bool bpvd_plan(struct bpvd_step *step, const char *firmware, const char *old_firmware,
	       double deadline_s, GError **error);

/* Makes a draft the update's model. For a learned one, one of the next two must follow. */
void bpvd_add_update_model(struct bpvd_step *step, struct bpvd_model *model);

/* @alike is as for bpvd_on_trained(). */
void bpvd_propose_update(struct bpvd_step *step, ssize_t alike);
void bpvd_switch_firmware(struct bpvd_step *step, double grace_s, ssize_t alike);

/* The unit has booted the firmware of the update's model. */
void bpvd_finish_release(struct bpvd_step *step);

/* Ends an update whose deadline has passed, and each grace that is over. */
void bpvd_check_deadlines(struct bpvd_step *step);

/* The entry for @model or its firmware among the retired, or NULL. */
struct bpvd_retired *bpvd_find_retirement(struct bpvd_state *state, const struct bpvd_model *model);

/* Takes the model and the firmware in use off the list of the retired. */
void bpvd_unretire(struct bpvd_state *state);

#endif
