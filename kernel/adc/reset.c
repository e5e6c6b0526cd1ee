// SPDX-License-Identifier: GPL-2.0
#include <linux/iio/consumer.h>
#include <linux/iio/iio.h>
#include <linux/pm_runtime.h>
#include <linux/units.h>

#include "internals.h"
#include "quirks.h"
#include "reset.h"

static const enum iio_chan_info_enum settings[] = {
	IIO_CHAN_INFO_OVERSAMPLING_RATIO,
	IIO_CHAN_INFO_INT_TIME,
	IIO_CHAN_INFO_HARDWAREGAIN,
};

int bpv_chip_was_reset(struct iio_dev *adc)
{
	const struct bpv_volatile_bits *lost = &bpv_quirks_of(adc)->lost;
	unsigned int value;
	int err;

	if (!lost->mask)
		return 0;
	err = bpv_chip_read(adc, lost->reg, &value);
	if (err)
		return err == -EOPNOTSUPP ? 0 : err;
	/* A driver that has powered its chip down will also wake it. */
	return (value & lost->mask) == lost->after_reset && pm_runtime_active(adc->dev.parent);
}

/* The driver reads a setting from its memory, and writes it to the chip. */
static int write_again(struct iio_channel *channel, enum iio_chan_info_enum setting)
{
	int val = 0, val2 = 0, type;

	if (!iio_channel_has_info(channel->channel, setting))
		return 0;
	type = iio_read_channel_attribute(channel, &val, &val2, setting);
	if (type < 0)
		return type;
	if (type == IIO_VAL_FRACTIONAL)
		val = div_s64_rem(div_s64((s64)val * MICRO, val2), MICRO, &val2);
	return iio_write_channel_attribute(channel, val, val2, setting);
}

int bpv_chip_restore(struct iio_dev *adc)
{
	const struct bpv_quirks *quirks = bpv_quirks_of(adc);

	for (int i = 0; quirks->forgets_settings && i < adc->num_channels; i++) {
		struct iio_channel channel = { .indio_dev = adc, .channel = &adc->channels[i] };

		for (size_t j = 0; j < ARRAY_SIZE(settings); j++) {
			int err = write_again(&channel, settings[j]);

			if (err)
				return err;
		}
	}

	/* This goes last, so that a chip that is restored only in part still shows its reset. */
	return bpv_chip_update_bits(adc, quirks->lost.reg, quirks->lost.mask, quirks->lost.wanted);
}
