/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a boot means for a device, given all its models. Each call returns a new, unstaged event. */
#ifndef BPVD_JUDGE_H
#define BPVD_JUDGE_H

#include "device.h"

/* Adds the boot to the record's examples if it is to be learned from. */
json_t *bpvd_judge(struct bpvd_device *device, const char *id, const struct bpv_boot *boot);

/* For an open boot. NULL unless it is already anomalous. */
json_t *bpvd_judge_early(const struct bpvd_device *device, const struct bpv_boot *boot);

/* For a boot that raised the early alarm. NULL unless it is anomalous as a whole, too. */
json_t *bpvd_judge_flagged(const struct bpvd_device *device, const struct bpv_boot *boot);

/* For a boot that could not be judged at all. @kind is a static word. */
json_t *bpvd_inconclusive(const struct bpvd_device *device, const char *kind, const char *text);

#endif
