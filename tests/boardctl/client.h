/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sends commands from a guest to the board model. bpv-board-model --help lists them. */
#ifndef BOARDCTL_CLIENT_H
#define BOARDCTL_CLIENT_H

#include <glib.h>

/* Returns the reply as a new string, which may be empty. */
char *boardctl_send(const char *line, GError **error);

#endif
