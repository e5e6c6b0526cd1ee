/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The gateway as a whole: it starts, reloads and stops the parts. */
#ifndef BPVD_DAEMON_H
#define BPVD_DAEMON_H

#include "gateway/gateway.h"

/* Reads the configuration, and opens nothing. Call bpvd_clear() either way. */
bool bpvd_configure(struct bpvd *daemon, GError **error);

/* Whether this machine has the ADCs or recordings that the configuration names. */
bool bpvd_check(const struct bpvd *daemon, GError **error);

bool bpvd_start(struct bpvd *daemon, GError **error);

/* A configuration with a mistake changes nothing. @user is who asked. */
bool bpvd_reload(struct bpvd *daemon, const char *user, GError **error);

void bpvd_stop(struct bpvd *daemon);
void bpvd_clear(struct bpvd *daemon);

#endif
