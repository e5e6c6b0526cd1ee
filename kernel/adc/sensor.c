// SPDX-License-Identifier: GPL-2.0
/*
 * A sensor only names an ADC's channel. Nothing is sampled until userspace, having set the ADC's
 * rate and range, asks for a watch of the same name.
 */
#include <compat/cleanup.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/property.h>

#include "notice.h"
#include "sensor.h"

struct entry {
	struct list_head node;
	struct bpv_sensor sensor;
};

static DEFINE_MUTEX(entries_lock);
static LIST_HEAD(entries);

static struct entry *find_entry(const char *name)
{
	struct entry *entry;

	list_for_each_entry(entry, &entries, node)
		if (!strcmp(entry->sensor.name, name))
			return entry;
	return NULL;
}

bool bpv_sensor_find(const char *name, struct bpv_input *wiring)
{
	struct entry *entry;

	guard(mutex)(&entries_lock);
	entry = find_entry(name);
	if (entry)
		*wiring = entry->sensor.wiring;
	return entry;
}

bool bpv_sensor_get(unsigned int index, struct bpv_sensor *sensor)
{
	struct entry *entry;

	guard(mutex)(&entries_lock);
	list_for_each_entry(entry, &entries, node) {
		if (!index--) {
			*sensor = entry->sensor;
			return true;
		}
	}
	return false;
}

static void remove_entry(void *entry)
{
	guard(mutex)(&entries_lock);
	list_del(&((struct entry *)entry)->node);
}

static int read_wiring(struct device *dev, struct bpv_input *wiring)
{
	struct iio_channel *channel = iio_channel_get(dev, NULL);
	u32 mult = 1, div = 1;
	bool usable;

	if (IS_ERR(channel))
		return dev_err_probe(dev, PTR_ERR(channel), "cannot get the ADC's channel\n");
	strscpy(wiring->adc, bpv_adc_stable_name(channel->indio_dev), sizeof(wiring->adc));
	usable = bpv_channel_name(channel->channel, wiring->channel);
	iio_channel_release(channel);
	if (!usable)
		return dev_err_probe(dev, -EINVAL, "needs a voltage, current or power input\n");

	device_property_read_u32(dev, "shunt-resistor-micro-ohms", &wiring->shunt_uohm);
	device_property_read_u32(dev, "sense-gain-mult", &mult);
	device_property_read_u32(dev, "sense-gain-div", &div);
	if (!mult || !div)
		return dev_err_probe(dev, -EINVAL, "the gain must not be 0\n");
	wiring->gain = (struct bpv_ratio){ mult, div };
	return 0;
}

static int sensor_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	struct entry *entry;
	const char *label;
	int err;

	entry = devm_kzalloc(dev, sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	if (device_property_read_string(dev, "label", &label) ||
	    strscpy(entry->sensor.name, label, sizeof(entry->sensor.name)) <= 0)
		return dev_err_probe(dev, -EINVAL, "needs a label of 1 to %d bytes\n",
				     BPV_NAME_SIZE - 1);
	err = read_wiring(dev, &entry->sensor.wiring);
	if (err)
		return err;

	scoped_guard(mutex, &entries_lock) {
		if (find_entry(label))
			return dev_err_probe(dev, -EEXIST, "another sensor is labelled %s\n", label);
		list_add_tail(&entry->node, &entries);
	}
	bpv_notice_send(label, BPV_CHANGE_SENSOR);
	return devm_add_action_or_reset(dev, remove_entry, entry);
}

static const struct of_device_id sensor_of_match[] = {
	{ .compatible = "bpv,power-sensor" },
	{ }
};
MODULE_DEVICE_TABLE(of, sensor_of_match);

static struct platform_driver sensor_driver = {
	.probe = sensor_probe,
	.driver = {
		.name = "bpv-power-sensor",
		.of_match_table = sensor_of_match,
	},
};

int bpv_sensors_init(void)
{
	return platform_driver_register(&sensor_driver);
}

void bpv_sensors_exit(void)
{
	platform_driver_unregister(&sensor_driver);
}
