// SPDX-License-Identifier: GPL-2.0
#include <compat/cleanup.h>
#include <linux/string.h>

#include "adc.h"

/* Triggers are on the same bus. */
#define ADC_PREFIX "iio:device"

DEFINE_MUTEX(bpv_lock);
static void (*on_removal)(struct iio_dev *adc);

struct search {
	const char *name;
	struct iio_dev *found;
	unsigned int matches;
};

const char *bpv_adc_stable_name(struct iio_dev *adc)
{
	return dev_name(adc->dev.parent ?: &adc->dev);
}

static bool is_adc(const struct device *dev)
{
	return strstarts(dev_name(dev), ADC_PREFIX);
}

static bool is_called(struct iio_dev *adc, const char *name)
{
	return !strcmp(name, dev_name(&adc->dev)) || !strcmp(name, bpv_adc_stable_name(adc)) ||
	       (adc->label && !strcmp(name, adc->label)) || (adc->name && !strcmp(name, adc->name));
}

static int consider(struct device *dev, void *data)
{
	struct search *search = data;

	if (is_adc(dev) && is_called(dev_to_iio_dev(dev), search->name)) {
		search->found = dev_to_iio_dev(dev);
		search->matches++;
	}
	return 0;
}

struct iio_dev *bpv_adc_find(const char *name, struct netlink_ext_ack *extack)
{
	struct search search = { .name = name };

	lockdep_assert_held(&bpv_lock);

	bus_for_each_dev(&iio_bus_type, NULL, &search, consider);
	if (!search.matches) {
		NL_SET_ERR_MSG(extack, "there is no such ADC");
		return ERR_PTR(-ENXIO);
	}
	if (search.matches > 1) {
		NL_SET_ERR_MSG(extack, "more than one ADC has that name");
		return ERR_PTR(-ENOTUNIQ);
	}
	return search.found;
}

/* This comes when the ADC can no longer be found, and before IIO or its driver lets go of it. */
static int bus_event(struct notifier_block *block, unsigned long event, void *dev)
{
	if (event != BUS_NOTIFY_REMOVED_DEVICE || !is_adc(dev))
		return NOTIFY_DONE;

	guard(mutex)(&bpv_lock);
	on_removal(dev_to_iio_dev(dev));
	return NOTIFY_OK;
}

static struct notifier_block bus_notifier = {
	.notifier_call = bus_event,
};

int bpv_adcs_init(void (*removed)(struct iio_dev *adc))
{
	on_removal = removed;
	return bus_register_notifier(&iio_bus_type, &bus_notifier);
}

void bpv_adcs_exit(void)
{
	bus_unregister_notifier(&iio_bus_type, &bus_notifier);
}
