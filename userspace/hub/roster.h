/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The gateways that the hub has heard from, and which of them have fallen silent. */
#ifndef BPV_HUB_ROSTER_H
#define BPV_HUB_ROSTER_H

#include "output/outputs.h"

struct roster;

/* Each known gateway gets @silent_after_s from now. It adds the control command "forget". */
struct roster *roster_new(const struct bpv_output_host *host, struct bpv_outputs *outputs,
			  double silent_after_s, GError **error);
void roster_free(struct roster *roster);

/* Call these in the transaction that has taken a message, the second if it had a fault. */
bool roster_heard(struct roster *roster, const char *gateway, GError **error);
bool roster_complain(struct roster *roster, const char *gateway, const char *fault, GError **error);

/* After a status was put back as it was reported: shows what it is worth if the gateway is away. */
bool roster_restate(struct bpv_store *store, const char *gateway, GError **error);

#endif
