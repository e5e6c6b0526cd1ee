// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From a device's settings to a channel of an ADC that is set up. */
#include "input/adc/adc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "source/kernel/kernel.h"

#define MILLI 1e-3 /* IIO's scales give millivolts, milliamperes and milliwatts */
#define RANGE_TOLERANCE 1.001

const struct bpv_sensor *kernel_find_sensor(const GArray *sensors, const char *name)
{
	for (size_t i = 0; sensors && i < sensors->len; i++)
		if (g_str_equal(g_array_index(sensors, struct bpv_sensor, i).name, name))
			return &g_array_index(sensors, struct bpv_sensor, i);
	return NULL;
}

static struct iio_channel *find_on_any_adc(const struct iio_context *context, const char *name,
					   GError **error)
{
	g_autoptr(GPtrArray) adcs = bpv_adc_list(context);
	g_autofree char *hint = bpv_adc_absence_hint();
	struct iio_channel *found = NULL;
	size_t count = 0;

	if (adcs->len == 1)
		return bpv_adc_find_channel(adcs->pdata[0], name, error);
	for (size_t i = 0; i < adcs->len; i++) {
		struct iio_channel *channel = bpv_adc_find_channel(adcs->pdata[i], name, NULL);

		found = channel ?: found;
		count += !!channel;
	}
	if (count == 1)
		return found;
	if (count)
		g_set_error(
			error, BPV_ERROR, 0,
			"several ADCs have a channel '%s'; set \"adc\" to a name from `bpv sources`",
			name);
	else
		g_set_error(error, BPV_ERROR, 0, "no ADC has a channel '%s'%s%s", name,
			    hint ? "; " : "", hint ?: "");
	return NULL;
}

struct iio_channel *kernel_find_channel(const struct iio_context *context,
					const struct bpvd_wiring *wiring,
					const struct bpv_sensor *sensor, GError **error)
{
	const char *name = wiring->adc ?: sensor ? sensor->adc_device : NULL;
	struct iio_device *adc;

	if (!wiring->channel && !sensor) {
		g_set_error(error, BPV_ERROR, 0,
			    "it has no \"channel\", and the device tree has no sensor of its name");
		return NULL;
	}
	if (!name)
		return find_on_any_adc(context, wiring->channel, error);
	if (!*name) {
		g_set_error(error, BPV_ERROR, 0, "no driver is bound to its sensor's ADC");
		return NULL;
	}
	adc = bpv_adc_find(context, name, error);
	return adc ? bpv_adc_find_channel(adc, wiring->channel ?: sensor->channel, error) : NULL;
}

static int compare_scales(const void *a, const void *b)
{
	double first = g_ascii_strtod(*(char *const *)a, NULL);
	double second = g_ascii_strtod(*(char *const *)b, NULL);

	return (first > second) - (first < second);
}

static double full_scale_code(const struct iio_channel *channel)
{
	const struct iio_data_format *format = iio_channel_get_data_format(channel);

	return ldexp(1, format->bits - format->is_signed);
}

/* At the present scale. A driver may offer fewer codes than fit its words, as "[min step max]". */
static double highest_code(const struct iio_channel *channel)
{
	char text[64];

	if (iio_channel_attr_read(channel, "raw_available", text, sizeof(text)) <= 0 ||
	    text[0] != '[' || !strchr(text, ' '))
		return full_scale_code(channel);
	return g_ascii_strtod(strrchr(text, ' '), NULL);
}

/* Chooses the finest scale at which the channel reaches @range. */
static bool set_range(const struct iio_channel *channel, double range, GError **error)
{
	g_auto(GStrv) scales = NULL;
	char text[1024], old[64];
	double reach = 0;

	if (!iio_channel_get_data_format(channel)->bits ||
	    iio_channel_attr_read(channel, "scale", old, sizeof(old)) <= 0 ||
	    iio_channel_attr_read(channel, "scale_available", text, sizeof(text)) <= 0)
		return bpv_fail(error, "the driver offers no choice of range; try \"attributes\"");
	scales = g_strsplit(g_strstrip(text), " ", -1);
	qsort(scales, g_strv_length(scales), sizeof(*scales), compare_scales);
	for (char **scale = scales; *scale; scale++) {
		double step = g_ascii_strtod(*scale, NULL) * MILLI;

		if (scale[1] && step * full_scale_code(channel) * RANGE_TOLERANCE < range)
			continue;
		if (!bpv_adc_set_attribute(channel, "scale", *scale, error))
			return false;
		reach = step * highest_code(channel);
		if (reach * RANGE_TOLERANCE >= range)
			return true;
	}
	bpv_adc_set_attribute(channel, "scale", old, NULL);
	return bpv_fail(error, "a range of %g is beyond the ADC's widest, %.4g", range, reach);
}

bool kernel_set_up_channel(const struct iio_channel *channel, const struct bpvd_wiring *wiring,
			   GError **error)
{
	g_auto(GStrv) attributes = bpvd_split_attributes(wiring->attributes);

	for (char **pair = attributes; *pair; pair += 2)
		if (!bpv_adc_set_attribute(channel, pair[0], pair[1], error))
			return false;
	return (!wiring->trigger ||
		bpv_adc_set_trigger(iio_channel_get_device(channel), wiring->trigger, error)) &&
	       (!wiring->range || set_range(channel, wiring->range, error)) &&
	       /* An ADC that tells no rate is paced by bpv.ko. */
	       (!wiring->rate_hz || !bpv_adc_rate_hz(channel) ||
		bpv_adc_set_rate(channel, wiring->rate_hz, error));
}

bool kernel_check_wiring(const struct bpvd_device_settings *settings, GError **error)
{
	g_autoptr(iio_context) context = bpv_adc_connect(NULL, error);
	g_autoptr(bpv_netlink) netlink = NULL;
	g_autoptr(GArray) sensors = NULL;

	if (!context)
		return false;
	if (!settings->wiring.adc) {
		netlink = bpv_netlink_open(NULL);
		sensors = netlink ? bpv_netlink_list_sensors(netlink, NULL) : NULL;
	}
	return kernel_find_channel(context, &settings->wiring,
				   kernel_find_sensor(sensors, settings->name), error);
}
