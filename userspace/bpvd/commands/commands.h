/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The operator's commands for a device, from the control socket's JSON to its state machine. */
#ifndef BPVD_COMMANDS_COMMANDS_H
#define BPVD_COMMANDS_COMMANDS_H

#include "gateway/device.h"

void bpvd_add_commands(struct bpvd *daemon);

/* Gives @request to the step that has been begun. What can be ordered needs no @call. */
bool bpvd_run_command(struct bpvd_device *device, struct bpv_call *call, const char *user,
		      const json_t *request, GError **error);

#endif
