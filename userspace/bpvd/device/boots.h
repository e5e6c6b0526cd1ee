/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From a boot to its one final event. */
#ifndef BPVD_DEVICE_BOOTS_H
#define BPVD_DEVICE_BOOTS_H

#include "device/step.h"

/* Makes an event's @fields those of that boot, which may be NULL if its samples are lost. */
void bpvd_describe_boot(const struct bpvd_step *step, json_t *fields, const char *id,
			const struct bpv_boot *boot, bool final);

#endif
