/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tap is bpv's hold on one ADC. It hands the ADC's scans to the watches on its channels.
 * Every function here needs bpv_lock.
 */
#ifndef BPV_TAP_H
#define BPV_TAP_H

#include "watch.h"

/* Attaches @watch, which is bound to a channel of @adc, and sizes it. */
int bpv_tap_join(struct bpv_watch *watch, struct iio_dev *adc, const struct bpv_sizes *sizes,
		 struct netlink_ext_ack *extack);
void bpv_tap_leave(struct bpv_watch *watch, enum bpv_state state);

/* Detaches the watches of an ADC that is being removed. */
void bpv_tap_remove_adc(struct iio_dev *adc);

/* Gives the tap's watches all scans that have come. @tap may be NULL. */
void bpv_tap_drain(struct bpv_tap *tap);

struct bpv_tap_status {
	enum bpv_feed feed;
	u32 expected_millihz, measured_millihz;
};

struct bpv_tap_status bpv_tap_status(struct bpv_tap *tap);

#endif
