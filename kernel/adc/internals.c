// SPDX-License-Identifier: GPL-2.0
/* Check each of these against a new kernel: nothing promises that they keep working. */
#include <compat/iio.h>
#include <linux/iio/buffer_impl.h>
#include <linux/iio/trigger.h>
#include <linux/regmap.h>

#include "internals.h"

/*
 * The only call that selects a trigger, iio_trigger_set_immutable(), cannot be undone. Userspace
 * can select one, but has none to choose on kernels without IIO_HRTIMER_TRIGGER, such as Debian
 * 12's, and that one lets a real-time thread take all of a slow processor.
 */
int bpv_iio_exchange_trigger(struct iio_dev *adc, struct iio_trigger *old, struct iio_trigger *new)
{
	bool exchanged;

	if (!iio_device_claim_direct(adc))
		return -EBUSY;
	exchanged = adc->trig == old;
	if (exchanged)
		adc->trig = new;
	iio_device_release_direct(adc);
	return exchanged ? 0 : -EBUSY;
}

/*
 * A trigger learns that its scan is done, or that it is to stop, only through its operations. The
 * timer's can have none, because another reader can keep it selected after this module has gone.
 */
bool bpv_iio_trigger_is_busy(struct iio_trigger *trig)
{
	return atomic_read(&trig->use_count);
}

void bpv_iio_trigger_clear_busy(struct iio_trigger *trig)
{
	atomic_set(&trig->use_count, 0);
}

/*
 * The consumers' buffer, iio_channel_get_all_cb(), is not built by Debian or Raspberry Pi OS,
 * gives no timestamps, and takes its channels from firmware. So bpv has a buffer of its own.
 *
 * The core builds each buffer a table that picks its channels from the ADC's scan. Only the core
 * can free that table, and it misplaces the timestamp if another reader has a later channel. A
 * buffer that wants nothing while the tables are built gets none, and is given whole scans.
 */
void bpv_iio_buffer_ask(struct iio_buffer *buffer, unsigned long *mask, bool timestamp)
{
	buffer->scan_mask = mask;
	buffer->scan_timestamp = timestamp;
}

/* No call tells a buffer that a failed restart has unlinked it, or that it has neighbours. */
bool bpv_iio_buffer_is_linked(const struct iio_buffer *buffer)
{
	return !list_empty(&buffer->buffer_list);
}

bool bpv_iio_buffer_is_alone(const struct iio_buffer *buffer)
{
	return list_is_singular(&buffer->buffer_list);
}

/*
 * No attribute shows or sets the bits of struct bpv_volatile_bits: drivers answer from their
 * memory. Binding the driver anew would set them, but takes root and removes the ADC from all its
 * users. The regmap's own lock keeps these apart from the driver's transfers.
 */
int bpv_chip_read(struct iio_dev *adc, unsigned int reg, unsigned int *value)
{
	struct regmap *regmap = adc->dev.parent ? dev_get_regmap(adc->dev.parent, NULL) : NULL;

	return regmap ? regmap_read(regmap, reg, value) : -EOPNOTSUPP;
}

int bpv_chip_update_bits(struct iio_dev *adc, unsigned int reg, unsigned int mask,
			 unsigned int value)
{
	struct regmap *regmap = adc->dev.parent ? dev_get_regmap(adc->dev.parent, NULL) : NULL;

	return regmap ? regmap_update_bits(regmap, reg, mask, value) : -EOPNOTSUPP;
}
