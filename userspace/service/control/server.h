/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The control socket. A client sends one line of JSON with a "command". It gets any number of
 * {"row": ...} lines, and then {"done": true} or {"error": "..."}. In place of rows it may get
 * {"text_bytes": N}, and after that line so many bytes.
 */
#ifndef BPV_CONTROL_SERVER_H
#define BPV_CONTROL_SERVER_H

#include "core/json.h"
#include "store/store.h"

struct bpv_control;
struct bpv_call;
struct event_base;

/* Must call bpv_call_finish() once, now or later. */
typedef void bpv_command_handler(struct bpv_call *call, const json_t *request, void *data);

/* Serves root, the process's own user, and the members of @group if there is such a group. */
struct bpv_control *bpv_control_new(struct event_base *base, const char *path, const char *group,
				    GError **error);

/* Every call must have been finished. */
void bpv_control_free(struct bpv_control *control);

/* Replaces any handler of that name; a NULL @handler removes it. */
void bpv_control_add(struct bpv_control *control, const char *command, bpv_command_handler *handler,
		     void *data);

/* Adds the commands that only read: status, listing, events, period, boot, models and model. */
void bpv_control_add_queries(struct bpv_control *control, struct bpv_store *store);

/* Who asks, for the audit trail. It lives as long as the call. */
const char *bpv_call_user(const struct bpv_call *call);

/* These are safe after the client has gone. @error is NULL for success. */
void bpv_call_row(struct bpv_call *call, const json_t *row);
void bpv_call_text(struct bpv_call *call, GString *text); /* takes it over */
void bpv_call_finish(struct bpv_call *call, const GError *error);

#endif
