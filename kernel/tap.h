/* SPDX-License-Identifier: GPL-2.0 */
/* A tap is bpv's hold on one ADC. It hands the ADC's scans to the watches on its channels. */
#ifndef BPV_TAP_H
#define BPV_TAP_H

#include "watch.h"

/*
 * Guards the lists of taps and watches, and their settings. It is held across calls to drivers,
 * and never taken to move samples. Every function here but init and exit needs it.
 */
extern struct mutex bpv_lock;

int bpv_taps_init(void);
/* After the last watch has left. */
void bpv_taps_exit(void);

/* Attaches @watch, which is bound to a channel of @adc, and sizes it. */
int bpv_tap_join(struct bpv_watch *watch, struct iio_dev *adc, const struct bpv_sizes *sizes,
		 struct netlink_ext_ack *extack);
void bpv_tap_leave(struct bpv_watch *watch, enum bpv_state state);

/* Gives the tap's watches all scans that have come. @tap may be NULL. */
void bpv_tap_drain(struct bpv_tap *tap);

/* Drains and supervises all taps now. If that is done at every tick, nothing else need wake. */
void bpv_taps_visit(void);

/* Detaches @watch if its ADC has gone or its channel was rescaled. */
void bpv_tap_check(struct bpv_watch *watch);

struct bpv_tap_status {
	enum bpv_feed feed;
	u32 expected_millihz, measured_millihz;
};

struct bpv_tap_status bpv_tap_status(struct bpv_tap *tap);

#endif
