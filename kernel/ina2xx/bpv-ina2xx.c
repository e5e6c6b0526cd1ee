// SPDX-License-Identifier: GPL-2.0
/*
 * An IIO driver for TI's INA219 (SBOS448), INA226 (SBOS547) and their kin, for
 * kernels that are built without ina2xx-adc. It has that driver's names, scales
 * and defaults, so that settings and models carry over, and no buffer.
 */
#include <compat/cleanup.h>
#include <compat/i2c.h>
#include <linux/bitops.h>
#include <linux/iio/iio.h>
#include <linux/module.h>
#include <linux/property.h>
#include <linux/regmap.h>
#include <linux/units.h>

#define INA_CONFIG		0x00
#define INA_SHUNT		0x01
#define INA_BUS			0x02
#define INA_POWER		0x03
#define INA_CURRENT		0x04
#define INA_CALIBRATION		0x05

#define INA_DEFAULT_SHUNT_UOHM	10000
#define INA_ANY_REGISTER	0

/**
 * struct ina_setting - a field of the configuration register
 * @info: the attribute that shows it
 * @reg: the register whose channel has that attribute, or INA_ANY_REGISTER
 * @mask: the field
 * @micro: for each value of the field, the attribute in millionths; 0 if unused
 */
struct ina_setting {
	enum iio_chan_info_enum info;
	u8 reg;
	u16 mask;
	const u32 *micro;
};

/**
 * struct ina_model - a kind of chip
 * @channels: four of them
 * @settings: ends with an empty mask
 * @config: the configuration at first, which converts both voltages all the time
 * @calibration: makes a step of the current one step of the shunt's voltage
 * @shunt_step_nv: of the shunt's voltage
 * @bus_step_uv: of the bus's voltage
 * @power_step_mv: a step of the power over a step of the current, in millivolts
 */
struct ina_model {
	const struct iio_chan_spec *channels;
	const struct ina_setting *settings;
	u16 config;
	u16 calibration;
	u32 shunt_step_nv;
	u32 bus_step_uv;
	u32 power_step_mv;
};

struct ina_chip {
	const struct ina_model *model;
	struct regmap *regmap;
	u32 shunt_uohm;
	struct mutex lock; /* keeps @config and its register alike */
	u16 config;
};

static const u32 ina219_times_us[16] = {
	84, 148, 276, 532, [9] = 1060, 2130, 4260, 8510, 17020, 34050, 68100,
};

static const u32 ina219_shunt_gains[] = { MICRO, MICRO / 2, MICRO / 4, MICRO / 8 };
static const u32 ina219_bus_gains[] = { 2 * MICRO, MICRO };

static const struct ina_setting ina219_settings[] = {
	{ IIO_CHAN_INFO_HARDWAREGAIN, INA_BUS, BIT(13), ina219_bus_gains },
	{ IIO_CHAN_INFO_HARDWAREGAIN, INA_SHUNT, GENMASK(12, 11), ina219_shunt_gains },
	{ IIO_CHAN_INFO_INT_TIME, INA_BUS, GENMASK(10, 7), ina219_times_us },
	{ IIO_CHAN_INFO_INT_TIME, INA_SHUNT, GENMASK(6, 3), ina219_times_us },
	{ }
};

static const u32 ina226_times_us[] = { 140, 204, 332, 588, 1100, 2116, 4156, 8244 };

static const u32 ina226_averages[] = {
	MICRO, 4 * MICRO, 16 * MICRO, 64 * MICRO, 128 * MICRO, 256 * MICRO, 512 * MICRO,
	1024 * MICRO,
};

static const struct ina_setting ina226_settings[] = {
	{ IIO_CHAN_INFO_OVERSAMPLING_RATIO, INA_ANY_REGISTER, GENMASK(11, 9), ina226_averages },
	{ IIO_CHAN_INFO_INT_TIME, INA_BUS, GENMASK(8, 6), ina226_times_us },
	{ IIO_CHAN_INFO_INT_TIME, INA_SHUNT, GENMASK(5, 3), ina226_times_us },
	{ }
};

#define INA_CHANNEL(_type, _index, _reg, _sign, _shift, _own, _shared) {			\
	.type = _type,										\
	.indexed = 1,										\
	.channel = _index,									\
	.address = _reg,									\
	.info_mask_separate = BIT(IIO_CHAN_INFO_RAW) | BIT(IIO_CHAN_INFO_SCALE) | (_own),	\
	.info_mask_shared_by_dir = BIT(IIO_CHAN_INFO_SAMP_FREQ) | (_shared),			\
	.scan_index = -1,									\
	.scan_type = {										\
		.sign = _sign,									\
		.realbits = 16 - (_shift),							\
		.storagebits = 16,								\
		.shift = _shift,								\
	},											\
}

#define INA_TIME	BIT(IIO_CHAN_INFO_INT_TIME)
#define INA_GAIN	BIT(IIO_CHAN_INFO_HARDWAREGAIN)
#define INA_AVERAGE	BIT(IIO_CHAN_INFO_OVERSAMPLING_RATIO)

static const struct iio_chan_spec ina219_channels[] = {
	INA_CHANNEL(IIO_VOLTAGE, 0, INA_SHUNT, 's', 0, INA_TIME | INA_GAIN, 0),
	INA_CHANNEL(IIO_VOLTAGE, 1, INA_BUS, 'u', 3, INA_TIME | INA_GAIN, 0),
	INA_CHANNEL(IIO_POWER, 2, INA_POWER, 'u', 0, 0, 0),
	INA_CHANNEL(IIO_CURRENT, 3, INA_CURRENT, 's', 0, 0, 0),
};

static const struct iio_chan_spec ina226_channels[ARRAY_SIZE(ina219_channels)] = {
	INA_CHANNEL(IIO_VOLTAGE, 0, INA_SHUNT, 's', 0, INA_TIME, INA_AVERAGE),
	INA_CHANNEL(IIO_VOLTAGE, 1, INA_BUS, 'u', 0, INA_TIME, INA_AVERAGE),
	INA_CHANNEL(IIO_POWER, 2, INA_POWER, 'u', 0, 0, INA_AVERAGE),
	INA_CHANNEL(IIO_CURRENT, 3, INA_CURRENT, 's', 0, 0, INA_AVERAGE),
};

enum { INA219, INA226, INA236 };

static const struct ina_model ina_models[] = {
	[INA219] = { ina219_channels, ina219_settings, 0x399f, 4096, 10000, 4000, 20000 },
	[INA226] = { ina226_channels, ina226_settings, 0x4327, 2048, 2500, 1250, 25000 },
	[INA236] = { ina226_channels, ina226_settings, 0x4327, 2048, 2500, 1600, 32000 },
};

static const struct ina_setting *ina_find_setting(const struct ina_chip *chip, long info, u8 reg)
{
	const struct ina_setting *setting;

	for (setting = chip->model->settings; setting->mask; setting++)
		if (setting->info == info &&
		    (setting->reg == reg || setting->reg == INA_ANY_REGISTER))
			return setting;

	return NULL;
}

/* In millionths. A setting that the chip lacks is a factor of 1. */
static u32 ina_get(struct ina_chip *chip, long info, u8 reg)
{
	const struct ina_setting *setting = ina_find_setting(chip, info, reg);

	if (!setting)
		return MICRO;

	guard(mutex)(&chip->lock);
	return setting->micro[(chip->config & setting->mask) >> __ffs(setting->mask)];
}

static int ina_read_scale(const struct ina_chip *chip, u8 reg, int *val, int *val2)
{
	const struct ina_model *model = chip->model;

	*val = model->shunt_step_nv;
	*val2 = chip->shunt_uohm;
	if (reg == INA_SHUNT) {
		*val2 = MICRO;
	} else if (reg == INA_BUS) {
		*val = model->bus_step_uv;
		*val2 = MILLI;
	} else if (reg == INA_POWER) {
		*val *= model->power_step_mv / MILLI;
	}

	return IIO_VAL_FRACTIONAL;
}

static int ina_read_raw(struct iio_dev *indio_dev, const struct iio_chan_spec *chan,
			int *val, int *val2, long info)
{
	struct ina_chip *chip = iio_priv(indio_dev);
	unsigned int word;
	int ret;

	switch (info) {
	case IIO_CHAN_INFO_RAW:
		ret = regmap_read(chip->regmap, chan->address, &word);
		if (ret)
			return ret;

		*val = chan->scan_type.sign == 's' ? (s16)word : word >> chan->scan_type.shift;
		return IIO_VAL_INT;
	case IIO_CHAN_INFO_SCALE:
		return ina_read_scale(chip, chan->address, val, val2);
	case IIO_CHAN_INFO_SAMP_FREQ:
		word = ina_get(chip, IIO_CHAN_INFO_OVERSAMPLING_RATIO, INA_SHUNT) / MICRO *
		       (ina_get(chip, IIO_CHAN_INFO_INT_TIME, INA_SHUNT) +
			ina_get(chip, IIO_CHAN_INFO_INT_TIME, INA_BUS));
		*val = DIV_ROUND_CLOSEST(USEC_PER_SEC, word);
		return IIO_VAL_INT;
	default:
		word = ina_get(chip, info, chan->address);
		*val = word / MICRO;
		*val2 = word % MICRO;
		return *val2 ? IIO_VAL_INT_PLUS_MICRO : IIO_VAL_INT;
	}
}

/* Takes the nearest value that the chip has, within their range. */
static int ina_write_raw(struct iio_dev *indio_dev, const struct iio_chan_spec *chan,
			 int val, int val2, long info)
{
	struct ina_chip *chip = iio_priv(indio_dev);
	const struct ina_setting *setting = ina_find_setting(chip, info, chan->address);
	s64 wanted = (s64)val * MICRO + val2;
	bool above = false, below = false;
	unsigned int code, best = 0;
	u16 config;
	int ret;

	if (!setting)
		return -EINVAL;

	for (code = 0; code <= setting->mask >> __ffs(setting->mask); code++) {
		if (!setting->micro[code])
			continue;
		above |= setting->micro[code] >= wanted;
		below |= setting->micro[code] <= wanted;
		if (abs(setting->micro[code] - wanted) < abs(setting->micro[best] - wanted))
			best = code;
	}
	if (!above || !below)
		return -EINVAL;

	guard(mutex)(&chip->lock);
	config = (chip->config & ~setting->mask) | best << __ffs(setting->mask);
	ret = regmap_write(chip->regmap, INA_CONFIG, config);
	if (!ret)
		chip->config = config;

	return ret;
}

static const struct iio_info ina_info = {
	.read_raw = ina_read_raw,
	.write_raw = ina_write_raw,
};

static const struct regmap_config ina_regmap_config = {
	.reg_bits = 8,
	.val_bits = 16,
	.max_register = INA_CALIBRATION,
};

static const struct i2c_device_id ina_ids[] = {
	{ .name = "ina219", .driver_data = INA219 },
	{ .name = "ina220", .driver_data = INA219 },
	{ .name = "ina226", .driver_data = INA226 },
	{ .name = "ina230", .driver_data = INA226 },
	{ .name = "ina231", .driver_data = INA226 },
	{ .name = "ina236", .driver_data = INA236 },
	{ }
};
MODULE_DEVICE_TABLE(i2c, ina_ids);

static int ina_probe(struct i2c_client *client)
{
	const struct i2c_device_id *id = i2c_match_id(ina_ids, client);
	struct device *dev = &client->dev;
	struct iio_dev *indio_dev;
	struct ina_chip *chip;
	int ret;

	if (!id)
		return -ENODEV;

	indio_dev = devm_iio_device_alloc(dev, sizeof(*chip));
	if (!indio_dev)
		return -ENOMEM;

	chip = iio_priv(indio_dev);
	chip->model = &ina_models[id->driver_data];
	chip->config = chip->model->config;
	mutex_init(&chip->lock);

	chip->shunt_uohm = INA_DEFAULT_SHUNT_UOHM;
	device_property_read_u32(dev, "shunt-resistor", &chip->shunt_uohm);
	if (!chip->shunt_uohm || chip->shunt_uohm > INT_MAX)
		return dev_err_probe(dev, -EINVAL, "shunt-resistor is out of range\n");

	chip->regmap = devm_regmap_init_i2c(client, &ina_regmap_config);
	if (IS_ERR(chip->regmap))
		return PTR_ERR(chip->regmap);

	ret = regmap_write(chip->regmap, INA_CONFIG, chip->config) ?:
	      regmap_write(chip->regmap, INA_CALIBRATION, chip->model->calibration);
	if (ret)
		return dev_err_probe(dev, ret, "the chip does not answer\n");

	indio_dev->name = id->name;
	indio_dev->info = &ina_info;
	indio_dev->modes = INDIO_DIRECT_MODE;
	indio_dev->channels = chip->model->channels;
	indio_dev->num_channels = ARRAY_SIZE(ina219_channels);

	return devm_iio_device_register(dev, indio_dev);
}

static const struct of_device_id ina_of_match[] = {
	{ .compatible = "ti,ina219" },
	{ .compatible = "ti,ina220" },
	{ .compatible = "ti,ina226" },
	{ .compatible = "ti,ina230" },
	{ .compatible = "ti,ina231" },
	{ .compatible = "ti,ina236" },
	{ }
};
MODULE_DEVICE_TABLE(of, ina_of_match);

static struct i2c_driver ina_driver = {
	.driver = {
		.name = "bpv-ina2xx",
		.of_match_table = ina_of_match,
	},
	.id_table = ina_ids,
	.I2C_PROBE = ina_probe,
};
module_i2c_driver(ina_driver);

MODULE_DESCRIPTION("INA219 and INA226 power monitors, for kernels without ina2xx-adc");
MODULE_LICENSE("GPL");
