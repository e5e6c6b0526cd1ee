/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Boots and models from a server. Those without @error complain of a failure. */
#ifndef BPV_DEVICE_FETCH_H
#define BPV_DEVICE_FETCH_H

#include "remote.h"

/* A boot's final event. With @samples, it has "model_about", and "samples" if they are still kept. */
json_t *bpv_fetch_boot(const struct bpv_remote *remote, const char *id, bool samples);

/* Takes the samples out of @event. */
struct bpv_boot *bpv_take_samples(json_t *event, GError **error);

/* @number 0 is the one in use. @seq is that of an event that names it, or 0. */
struct bpv_model *bpv_fetch_model(const struct bpv_remote *remote, const char *gateway,
				  const char *device, int64_t number, int64_t seq);

#endif
