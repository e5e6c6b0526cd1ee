// SPDX-License-Identifier: GPL-2.0
/* Hardware for the kselftests. tests/kselftest/lib/mock.h describes its controls. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/of.h>

#include "mock.h"

struct dentry *mock_debugfs;

static struct platform_driver *const bus_drivers[] = { &mock_i2c_driver, &mock_spi_driver };
static struct platform_device *buses[ARRAY_SIZE(bus_drivers)];

static void remove_buses(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(buses); i++)
		platform_device_unregister(buses[i]);
	platform_unregister_drivers(bus_drivers, ARRAY_SIZE(bus_drivers));
}

/* A device tree describes the buses and their chips itself. */
static int add_buses(void)
{
	int ret = platform_register_drivers(bus_drivers, ARRAY_SIZE(bus_drivers));
	unsigned int i;

	if (ret || of_have_populated_dt())
		return ret;
	for (i = 0; i < ARRAY_SIZE(buses); i++) {
		buses[i] = platform_device_register_simple(bus_drivers[i]->driver.name,
							   PLATFORM_DEVID_NONE, NULL, 0);
		if (IS_ERR(buses[i])) {
			ret = PTR_ERR(buses[i]);
			remove_buses();
			break;
		}
	}
	return ret;
}

static int __init mock_init(void)
{
	int ret;

	mock_debugfs = debugfs_create_dir("bpv-mock", NULL);
	ret = add_buses();
	if (ret)
		goto err_debugfs;
	ret = mock_adc_init();
	if (ret)
		goto err_buses;
	return 0;

err_buses:
	remove_buses();
err_debugfs:
	debugfs_remove(mock_debugfs);
	return ret;
}
module_init(mock_init);

static void __exit mock_exit(void)
{
	mock_adc_exit();
	remove_buses();
	debugfs_remove(mock_debugfs);
}
module_exit(mock_exit);

MODULE_DESCRIPTION("Mock ADCs for bpv's tests");
MODULE_LICENSE("GPL");
