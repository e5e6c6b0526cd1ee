/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A staged model of version 1 is converted when it is read, and then sees less than its boots
 * allow. So each one that a device holds is trained again, and the result takes its place.
 */
#ifndef BPVD_DEVICE_UPGRADE_H
#define BPVD_DEVICE_UPGRADE_H

#include "device/step.h"

/* Asks for the training of the next one, if any is left to try. */
void bpvd_request_upgrade(struct bpvd_step *step);

void bpvd_finish_upgrade(struct bpvd_step *step, const struct bpvd_training *training);

#endif
