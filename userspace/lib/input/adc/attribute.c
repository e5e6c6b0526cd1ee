// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <string.h>

#include "input/adc/adc.h"
#include "core/error.h"

#define RATE "sampling_frequency"
#define VALUE_BYTES 128
/* Drivers print few digits. */
#define SAME_NUMBER 1e-3
/* IIO gives millivolts, milliamperes and milliwatts. */
#define IIO_UNIT 1e-3

/* An attribute of a channel, or else of a device. @name is NULL if there is none. */
struct attribute {
	const struct iio_device *device;
	const struct iio_channel *channel;
	const char *name;
};

static struct attribute find_attribute(const struct iio_channel *channel, const char *name)
{
	const struct iio_device *adc = iio_channel_get_device(channel);
	struct attribute found = { adc, NULL, NULL };
	struct iio_channel *owner = NULL;

	if (iio_channel_find_attr(channel, name))
		return (struct attribute){ adc, channel, name };
	if (!iio_device_identify_filename(adc, name, &owner, &found.name))
		found.channel = owner;
	return found;
}

static bool read_text(struct attribute attribute, char *text)
{
	if (!attribute.name)
		return false;
	if (attribute.channel)
		return iio_channel_attr_read(attribute.channel, attribute.name, text, VALUE_BYTES) >
		       0;
	return iio_device_attr_read(attribute.device, attribute.name, text, VALUE_BYTES) > 0;
}

static double read_number(struct attribute attribute, double fallback)
{
	char text[VALUE_BYTES];

	return read_text(attribute, text) ? g_ascii_strtod(text, NULL) : fallback;
}

static bool holds(struct attribute attribute, const char *value, char *text)
{
	char *end;
	double wanted = g_ascii_strtod(value, &end);

	if (!read_text(attribute, text)) {
		g_strlcpy(text, "nothing", VALUE_BYTES);
		return false;
	}
	if (end == value || *end)
		return !strcmp(text, value);
	return fabs(g_ascii_strtod(text, NULL) - wanted) <= SAME_NUMBER * fabs(wanted);
}

static bool write_text(struct attribute attribute, const char *name, const char *value,
		       GError **error)
{
	char text[VALUE_BYTES];
	ssize_t result;

	if (holds(attribute, value, text))
		return true;
	bpv_adc_reclaim(attribute.device, NULL);
	if (attribute.channel)
		result = iio_channel_attr_write(attribute.channel, attribute.name, value);
	else
		result = iio_device_attr_write(attribute.device, attribute.name, value);
	return result >= 0 ||
	       bpv_fail(error, "the ADC refuses %s = %s: %s", name, value, g_strerror(-result));
}

bool bpv_adc_set_attribute(const struct iio_channel *channel, const char *name, const char *value,
			   GError **error)
{
	struct attribute attribute = find_attribute(channel, name);
	char text[VALUE_BYTES];

	if (!attribute.name)
		return bpv_fail(error, "the ADC has no attribute '%s'", name);
	return write_text(attribute, name, value, error) &&
	       (holds(attribute, value, text) ||
		bpv_fail(error, "the ADC was given %s = %s, and took %s", name, value, text));
}

static struct attribute find_rate(const struct iio_channel *channel)
{
	const struct iio_device *trigger = NULL;
	struct attribute attribute;

	if (!iio_device_get_trigger(iio_channel_get_device(channel), &trigger) && trigger &&
	    iio_device_find_attr(trigger, RATE))
		return (struct attribute){ trigger, NULL, RATE };
	attribute = find_attribute(channel, RATE);
	return attribute.name ? attribute : find_attribute(channel, "in_" RATE);
}

double bpv_adc_rate_hz(const struct iio_channel *channel)
{
	double rate_hz = read_number(find_rate(channel), 0);

	return isfinite(rate_hz) && rate_hz > 0 ? rate_hz : 0;
}

bool bpv_adc_set_rate(const struct iio_channel *channel, double rate_hz, GError **error)
{
	struct attribute attribute = find_rate(channel);
	char value[G_ASCII_DTOSTR_BUF_SIZE];

	if (!attribute.name)
		return bpv_fail(error, "the ADC's rate cannot be set");
	return write_text(attribute, RATE, g_ascii_formatd(value, sizeof(value), "%.10g", rate_hz),
			  error);
}

bool bpv_adc_set_trigger(const struct iio_device *adc, const char *name, GError **error)
{
	const struct iio_device *trigger =
		iio_context_find_device(iio_device_get_context(adc), name);
	const struct iio_device *present = NULL;
	int result;

	if (!trigger || !iio_device_is_trigger(trigger))
		return bpv_fail(error, "there is no trigger '%s'", name);
	if (!iio_device_get_trigger(adc, &present) && present == trigger)
		return true;
	result = iio_device_set_trigger(adc, trigger);
	return !result ||
	       bpv_fail(error, "the ADC refuses the trigger '%s': %s", name, g_strerror(-result));
}

struct bpv_adc_scaling bpv_adc_scaling(const struct iio_channel *channel)
{
	enum iio_chan_type type = iio_channel_get_type(channel);
	struct bpv_adc_scaling scaling = {
		.unit = type == IIO_CURRENT ? BPV_UNIT_AMPERE :
			type == IIO_POWER   ? BPV_UNIT_WATT :
					      BPV_UNIT_VOLT,
		.scale = IIO_UNIT * read_number(find_attribute(channel, "scale"), NAN),
		.offset = read_number(find_attribute(channel, "offset"), 0),
	};

	/* Without a scale, raw codes are all that is known. */
	if (!isfinite(scaling.scale) || !scaling.scale) {
		scaling.unit = BPV_UNIT_NONE;
		scaling.scale = 1;
	}
	return scaling;
}
