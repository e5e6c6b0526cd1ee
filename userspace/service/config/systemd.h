/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that a daemon asks of libsystemd. Under another init, or without it, these do nothing. */
#ifndef BPV_CONFIG_SYSTEMD_H
#define BPV_CONFIG_SYSTEMD_H

#include <stdbool.h>
#include <sys/uio.h>

/* @state is as for sd_notify(3): "READY=1". */
void bpv_systemd_notify(const char *state);

/* How long systemd waits for "WATCHDOG=1", or 0 if it does not. */
double bpv_systemd_watchdog_s(void);

/* Whether standard error leads to the journal, and bpv_systemd_log() can be used in its place. */
bool bpv_systemd_has_journal(void);

/* Writes an entry of "KEY=value" @fields. Returns 0 or a negative errno. */
int bpv_systemd_log(const struct iovec *fields, int count);

#endif
