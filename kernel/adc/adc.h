/* SPDX-License-Identifier: GPL-2.0 */
/* Finding ADCs, and what is known of their drivers. */
#ifndef BPV_ADC_H
#define BPV_ADC_H

#include <compat/iio.h>
#include <linux/cleanup.h>
#include <linux/iio/iio-opaque.h>
#include <linux/netlink.h>

enum bpv_quirk {
	BPV_QUIRK_CPU_ORDER	= BIT(0), /* whatever the scan type says */
	BPV_QUIRK_WHOLE_SCAN	= BIT(1), /* it pushes all channels, whatever the mask says */
	/*
	 * Its buffer is not safe to use: the driver's thread exits at a bus error, and the driver
	 * later stops that freed task. Its scan types call signed registers unsigned.
	 */
	BPV_QUIRK_INA2XX	= BIT(2),
};

/* Returns a reference, for iio_device_put(). */
struct iio_dev *bpv_adc_find(const char *name, struct netlink_ext_ack *extack);

/* The rest need the driver's tables or the parent, which can go: hold this, and check ->info. */
static inline struct mutex *bpv_adc_driver_lock(struct iio_dev *adc)
{
	return &to_iio_dev_opaque(adc)->info_exist_lock;
}

/* A name for bpv_adc_find() that does not depend on the order of probing. */
const char *bpv_adc_stable_name(struct iio_dev *adc);

unsigned int bpv_adc_quirks(const struct iio_dev *adc);

#endif
