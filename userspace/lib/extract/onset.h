/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An onset is a recording that begins with the device on. It holds a boot if a scope was triggered
 * at power-on, and none if the device was running. Only its likeness to other boots tells which.
 */
#ifndef BPV_EXTRACT_ONSET_H
#define BPV_EXTRACT_ONSET_H

#include "core/boot.h"

/* Fewer cannot show that they are alike. */
#define BPV_MIN_ONSETS 3

struct bpv_model;

/* Whether @onset opens as the boots of a @model's mode do. It is of bpv_onset_test's type. */
bool bpv_onset_fits_model(const struct bpv_boot *onset, void *model);

/* Removes from @boots, of one device, each of the @onsets that does not open as most of them do. */
void bpv_drop_unlike_onsets(GPtrArray *boots, GHashTable *onsets,
			    const struct bpv_extraction *extraction);

#endif
