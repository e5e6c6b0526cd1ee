/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A gateway's link to its hub: one outbox for events, and behind it one for samples and models. */
#ifndef BPV_FLEET_UPLINK_H
#define BPV_FLEET_UPLINK_H

#include "output/outputs.h"

bool bpv_uplink_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error);

#endif
