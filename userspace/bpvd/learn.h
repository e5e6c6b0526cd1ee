/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Collects a device's examples, and trains on them by itself when there are enough. */
#ifndef BPVD_LEARN_H
#define BPVD_LEARN_H

#include "device.h"
#include "model/judge.h"

/* Whether the device wants more examples, for its first model or for an update. */
bool bpvd_is_collecting(const struct bpvd_device *device);

/* How many examples are known to be boots. */
size_t bpvd_learned(const struct bpvd_device *device);

/* Whether a boot, whose proper length is not known, has a fault that rules out training on it. */
bool bpvd_find_unfit(const struct bpvd_device *device, const struct bpv_boot *boot,
		     struct bpv_finding *fault);

/* Adds an example to the record, and returns it for the caller to add to. */
json_t *bpvd_add_example(struct bpvd_device *device, const char *id);

/* Empties the record's examples, and with @threshold, forgets the model and the threshold too. */
void bpvd_forget(struct bpvd_device *device, bool threshold);

/* Drops the candidates, and takes no more until the operator vouches for one. */
void bpvd_leave_to_operator(struct bpvd_device *device, const char *why);

/* Starts a lesson if one is due. */
void bpvd_learn(struct bpvd_device *device);

#endif
