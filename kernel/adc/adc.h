/* SPDX-License-Identifier: GPL-2.0 */
/* Finding ADCs, and learning that they go. */
#ifndef BPV_ADC_H
#define BPV_ADC_H

#include <compat/iio.h>
#include <linux/mutex.h>
#include <linux/netlink.h>

/*
 * Guards the lists of taps and watches, and their settings. It is held across calls to drivers,
 * and never taken to move samples. Removing an ADC waits for it.
 */
extern struct mutex bpv_lock;

/* @removed is called under bpv_lock, while the ADC's driver still works. */
int bpv_adcs_init(void (*removed)(struct iio_dev *adc));
void bpv_adcs_exit(void);

/* Needs bpv_lock. The ADC and its driver's tables last until @removed has returned. */
struct iio_dev *bpv_adc_find(const char *name, struct netlink_ext_ack *extack);

/* A name for bpv_adc_find() that does not depend on the order of probing. */
const char *bpv_adc_stable_name(struct iio_dev *adc);

#endif
