/* SPDX-License-Identifier: GPL-2.0 */
/* A chip that browns out forgets its settings, and its driver does not notice. */
#ifndef BPV_RESET_H
#define BPV_RESET_H

struct iio_dev;

/* Asks the chip. Returns 1 if it has been reset, 0 if not or if none can tell, or an errno. */
int bpv_chip_was_reset(struct iio_dev *adc);

/* Gives the chip the settings that its driver believes it has. Can be -EBUSY under a buffer. */
int bpv_chip_restore(struct iio_dev *adc);

#endif
