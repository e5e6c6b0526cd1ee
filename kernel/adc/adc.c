// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "adc.h"

/* Triggers are on the same bus. */
#define ADC_PREFIX "iio:device"

static const struct {
	const char *prefix;
	unsigned int quirks;
} known_drivers[] = {
	{ "ad760", BPV_QUIRK_WHOLE_SCAN },
	{ "ad7616", BPV_QUIRK_WHOLE_SCAN },
	{ "ina2", BPV_QUIRK_INA2XX },
	{ "mcp391", BPV_QUIRK_CPU_ORDER },
};

struct search {
	const char *name;
	struct iio_dev *found;
	unsigned int matches;
};

const char *bpv_adc_stable_name(struct iio_dev *adc)
{
	return dev_name(adc->dev.parent ?: &adc->dev);
}

static bool is_called(struct iio_dev *adc, const char *name)
{
	guard(mutex)(bpv_adc_driver_lock(adc));
	if (!adc->info)
		return false;

	return !strcmp(name, dev_name(&adc->dev)) || !strcmp(name, bpv_adc_stable_name(adc)) ||
	       (adc->label && !strcmp(name, adc->label)) || (adc->name && !strcmp(name, adc->name));
}

static int consider(struct device *dev, void *data)
{
	struct search *search = data;

	if (!strstarts(dev_name(dev), ADC_PREFIX) || !is_called(dev_to_iio_dev(dev), search->name))
		return 0;
	if (!search->matches++)
		search->found = iio_device_get(dev_to_iio_dev(dev));
	return 0;
}

struct iio_dev *bpv_adc_find(const char *name, struct netlink_ext_ack *extack)
{
	struct search search = { .name = name };

	bus_for_each_dev(&iio_bus_type, NULL, &search, consider);
	if (!search.matches) {
		NL_SET_ERR_MSG(extack, "there is no such ADC");
		return ERR_PTR(-ENXIO);
	}
	if (search.matches > 1) {
		iio_device_put(search.found);
		NL_SET_ERR_MSG(extack, "more than one ADC has that name");
		return ERR_PTR(-ENOTUNIQ);
	}
	return search.found;
}

unsigned int bpv_adc_quirks(const struct iio_dev *adc)
{
	for (size_t i = 0; adc->name && i < ARRAY_SIZE(known_drivers); i++)
		if (strstarts(adc->name, known_drivers[i].prefix))
			return known_drivers[i].quirks;
	return 0;
}
