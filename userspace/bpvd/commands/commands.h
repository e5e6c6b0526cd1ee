/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The operator's commands for a device, from the control socket's JSON to its state machine. */
#ifndef BPVD_COMMANDS_COMMANDS_H
#define BPVD_COMMANDS_COMMANDS_H

#include "gateway/gateway.h"

void bpvd_add_commands(struct bpvd *daemon);

#endif
