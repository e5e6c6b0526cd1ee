// SPDX-License-Identifier: GPL-2.0
#include <linux/iio/consumer.h>
#include <linux/regmap.h>
#include <linux/units.h>

#include "adc.h"
#include "ina2xx.h"

/* The driver sets this register once, and a reset clears it. IIO has no attribute for it. */
#define CALIBRATION_REGISTER 0x05
/* The shunt's and the bus's, which come first and have all the settings. */
#define VOLTAGE_CHANNELS 2

static const struct {
	const char *name;
	unsigned int calibration;
} chips[] = {
	{ "ina219", 4096 },
	{ "ina220", 4096 },
	{ "ina226", 2048 },
	{ "ina230", 2048 },
	{ "ina231", 2048 },
};

static const enum iio_chan_info_enum settings[] = {
	IIO_CHAN_INFO_OVERSAMPLING_RATIO,
	IIO_CHAN_INFO_INT_TIME,
	IIO_CHAN_INFO_HARDWAREGAIN,
};

/* 0 for a chip whose registers are not known. */
static unsigned int calibration_of(const struct iio_dev *adc)
{
	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		if (!strcmp(adc->name, chips[i].name))
			return chips[i].calibration;
	return 0;
}

int bpv_ina2xx_was_reset(struct iio_dev *adc)
{
	unsigned int calibration;
	struct regmap *regmap;

	guard(mutex)(bpv_adc_driver_lock(adc));
	if (!adc->info)
		return -ENODEV;
	regmap = dev_get_regmap(adc->dev.parent, NULL);
	if (!regmap || !calibration_of(adc))
		return 0;
	return regmap_read(regmap, CALIBRATION_REGISTER, &calibration) ?: !calibration;
}

/* The driver reads a setting from its memory, and writes it to the chip. */
static int write_again(struct iio_channel *channel, enum iio_chan_info_enum setting)
{
	int val = 0, val2 = 0;
	int type = iio_read_channel_attribute(channel, &val, &val2, setting);

	if (type < 0)
		return type == -EINVAL ? 0 : type; /* not every chip has every setting */
	if (type == IIO_VAL_FRACTIONAL)
		val = div_s64_rem(div_s64((s64)val * MICRO, val2), MICRO, &val2);
	return iio_write_channel_attribute(channel, val, val2, setting);
}

int bpv_ina2xx_restore(struct iio_dev *adc)
{
	for (int i = 0; i < VOLTAGE_CHANNELS; i++) {
		struct iio_channel channel = { .indio_dev = adc, .channel = &adc->channels[i] };

		for (size_t j = 0; j < ARRAY_SIZE(settings); j++) {
			int err = write_again(&channel, settings[j]);

			if (err)
				return err;
		}
	}

	/* This goes last, so that a chip that is restored only in part still shows its reset. */
	guard(mutex)(bpv_adc_driver_lock(adc));
	if (!adc->info)
		return -ENODEV;
	return regmap_write(dev_get_regmap(adc->dev.parent, NULL), CALIBRATION_REGISTER,
			    calibration_of(adc));
}
