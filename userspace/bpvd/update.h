/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A planned firmware update: the old model holds until the operator confirms the new one. */
#ifndef BPVD_UPDATE_H
#define BPVD_UPDATE_H

#include "commands.h"

/* To "firmware", within "deadline_s". "old_firmware" names the present one. */
bpvd_command bpvd_update_plan;

/* The old firmware stays valid for "grace_s". */
bpvd_command bpvd_update_confirm;
bpvd_command bpvd_update_cancel;

/* For the commands that must wait until an update is confirmed or cancelled. */
bool bpvd_check_not_updating(const struct bpvd_device *device, GError **error);

/* Stages the lesson's model as the one for the operator to confirm. */
bool bpvd_update_propose(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error);

/* Whether that item of the record's retired firmwares may still run. */
bool bpvd_is_in_grace(const json_t *retired);

/* Stages the end of an update whose deadline has passed, and of each grace that is over. */
void bpvd_update_check_deadline(struct bpvd_device *device);

/* Takes the model and the firmware in use off the list of the retired. */
void bpvd_unretire(struct bpvd_device *device);

#endif
