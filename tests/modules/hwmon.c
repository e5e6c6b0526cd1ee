// SPDX-License-Identifier: GPL-2.0
/* Claims the INA226 as hwmon's ina2xx does, which Raspberry Pi OS builds and Debian does not. */
#include <linux/hwmon.h>
#include <linux/i2c.h>
#include <linux/module.h>
#include <linux/version.h>

static int probe(struct i2c_client *client)
{
	return PTR_ERR_OR_ZERO(devm_hwmon_device_register_with_groups(&client->dev, client->name,
								      NULL, NULL));
}

static const struct i2c_device_id ids[] = {
	{ "ina226" },
	{ }
};

static struct i2c_driver hwmon_driver = {
	.driver.name = "ina2xx",
	.id_table = ids,
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
	.probe_new = probe,
#else
	.probe = probe,
#endif
};
module_i2c_driver(hwmon_driver);

MODULE_DESCRIPTION("Stand-in for hwmon's INA226 driver, for bpv's tests");
MODULE_LICENSE("GPL");
