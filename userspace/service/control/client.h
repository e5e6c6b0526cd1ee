/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CONTROL_CLIENT_H
#define BPV_CONTROL_CLIENT_H

#include "core/json.h"

#define BPV_CONTROL_SOCKET "/run/bpv/control"

/* A client that wants more asks again from the last seq, so no call holds up the loop. */
#define BPV_EVENTS_A_REPLY 1000

/*
 * Sends @request, which it takes over, and returns a new array of the reply's rows. A NULL @path
 * means $BPV_SOCKET, or else the default.
 */
json_t *bpv_control_ask(const char *path, json_t *request, GError **error);

/* The same, for a reply that is text. */
GString *bpv_control_ask_text(const char *path, json_t *request, GError **error);

#endif
