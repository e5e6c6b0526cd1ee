/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a daemon tells systemd. Under another init, these do nothing. */
#ifndef BPV_CONFIG_SYSTEMD_H
#define BPV_CONFIG_SYSTEMD_H

/* @state is as for sd_notify(3): "READY=1". */
void bpv_systemd_notify(const char *state);

/* How long systemd waits for "WATCHDOG=1", or 0 if it does not. */
double bpv_systemd_watchdog_s(void);

#endif
