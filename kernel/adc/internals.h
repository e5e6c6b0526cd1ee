/* SPDX-License-Identifier: GPL-2.0 */
/* All that bpv does to what is not its own. internals.c says why no interface will do. */
#ifndef BPV_INTERNALS_H
#define BPV_INTERNALS_H

#include <linux/types.h>

struct iio_buffer;
struct iio_dev;
struct iio_trigger;

/* Makes the ADC's trigger @new if it is @old, and hands the references over. Else -EBUSY. */
int bpv_iio_exchange_trigger(struct iio_dev *adc, struct iio_trigger *old, struct iio_trigger *new);

bool bpv_iio_trigger_is_busy(struct iio_trigger *trig);
/* While nothing is attached to it. */
void bpv_iio_trigger_clear_busy(struct iio_trigger *trig);

/* What the core takes @buffer to want. */
void bpv_iio_buffer_ask(struct iio_buffer *buffer, unsigned long *mask, bool timestamp);
bool bpv_iio_buffer_is_linked(const struct iio_buffer *buffer);
/* For a buffer's enable. */
bool bpv_iio_buffer_is_alone(const struct iio_buffer *buffer);

/* -EOPNOTSUPP if the driver has no regmap. */
int bpv_chip_read(struct iio_dev *adc, unsigned int reg, unsigned int *value);
int bpv_chip_update_bits(struct iio_dev *adc, unsigned int reg, unsigned int mask,
			 unsigned int value);

#endif
