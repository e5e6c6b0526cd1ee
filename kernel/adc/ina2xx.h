/* SPDX-License-Identifier: GPL-2.0 */
/* An INA2xx that browns out forgets its settings, and its driver does not notice. */
#ifndef BPV_INA2XX_H
#define BPV_INA2XX_H

struct iio_dev;

/* Asks the chip. Returns 1 if it has been reset, 0 if not, or a negative errno. */
int bpv_ina2xx_was_reset(struct iio_dev *adc);

/* Gives the chip the settings that its driver believes it has. -EBUSY while a buffer is on. */
int bpv_ina2xx_restore(struct iio_dev *adc);

#endif
