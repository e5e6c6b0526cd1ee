// SPDX-License-Identifier: GPL-2.0
/*
 * Drives the mock INA226 with the attributes and units of hwmon's ina2xx, which Raspberry Pi OS
 * builds and Debian does not. The INA228, INA238 and INA260 look the same from userspace.
 */
#include <compat/i2c.h>
#include <linux/hwmon.h>
#include <linux/module.h>

#include "ina2xx.h"

#define SHUNT_UOHM		10000
#define BUS_LSB_UV		1250
#define POWER_LSB_CURRENT_LSBS	25
#define CURRENT_LSB_UA		(INA226_SHUNT_LSB_NV * 1000 / SHUNT_UOHM)
/* One conversion of each voltage, as the chip is after a reset. */
#define UPDATE_INTERVAL_MS	2

static int read_value(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
		      long *value)
{
	u8 reg = type == hwmon_curr ? INA_CURRENT : type == hwmon_power ? INA_POWER :
		 channel ? INA_BUS : INA_SHUNT;
	int word;

	if (type == hwmon_chip) {
		*value = UPDATE_INTERVAL_MS;
		return 0;
	}
	word = i2c_smbus_read_word_swapped(dev_get_drvdata(dev), reg);
	if (word < 0)
		return word;

	/* Millivolts, milliamperes and microwatts. */
	if (reg == INA_SHUNT)
		*value = DIV_ROUND_CLOSEST((s16)word * INA226_SHUNT_LSB_NV, 1000000);
	else if (reg == INA_BUS)
		*value = DIV_ROUND_CLOSEST(word * BUS_LSB_UV, 1000);
	else if (reg == INA_CURRENT)
		*value = DIV_ROUND_CLOSEST((s16)word * CURRENT_LSB_UA, 1000);
	else
		*value = word * POWER_LSB_CURRENT_LSBS * CURRENT_LSB_UA;
	return 0;
}

static umode_t is_visible(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	return 0444;
}

static const struct hwmon_ops ops = {
	.is_visible = is_visible,
	.read = read_value,
};

/* Not const before 6.4. */
static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(chip, HWMON_C_UPDATE_INTERVAL),
	HWMON_CHANNEL_INFO(in, HWMON_I_INPUT, HWMON_I_INPUT),
	HWMON_CHANNEL_INFO(curr, HWMON_C_INPUT),
	HWMON_CHANNEL_INFO(power, HWMON_P_INPUT),
	NULL
};

static const struct hwmon_chip_info chip = {
	.ops = &ops,
	.info = channels,
};

static int probe(struct i2c_client *client)
{
	return i2c_smbus_write_word_swapped(client, INA_CALIBRATION, INA226_CURRENT_DIVISOR) ?:
	       PTR_ERR_OR_ZERO(devm_hwmon_device_register_with_info(&client->dev, client->name,
								    client, &chip, NULL));
}

static const struct i2c_device_id ids[] = {
	{ "ina226" },
	{ "ina260" },
	{ }
};

static struct i2c_driver hwmon_driver = {
	.driver.name = "ina2xx",
	.id_table = ids,
	.I2C_PROBE = probe,
};
module_i2c_driver(hwmon_driver);

MODULE_DESCRIPTION("Stand-in for hwmon's INA226 driver, for bpv's tests");
MODULE_LICENSE("GPL");
