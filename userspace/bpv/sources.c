// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "input/adc/adc.h"
#include "input/adc/hwmon.h"
#include "input/adc/live.h"
#include "cli.h"
#include "core/json.h"

static void print_channel(const char *source, const char *id, struct bpv_adc_scaling scaling,
			  double rate_hz, bool buffered, bool json)
{
	const char *unit = bpv_unit_name(scaling.unit);
	g_autofree char *rate = rate_hz ? g_strdup_printf("%g Hz", rate_hz) : g_strdup("no rate");
	g_autoptr(json_t) line = NULL;

	if (!json) {
		bpv_print("  %-17s %-11s %g%s%s a step%s\n", id, rate, scaling.scale,
			  *unit ? " " : "", unit, buffered ? "" : ", polled");
		return;
	}
	line = json_pack("{so so so ss so so sb}", "source", bpv_json_text(source), "channel",
			 bpv_json_text(id), "rate_hz", rate_hz ? json_real(rate_hz) : json_null(),
			 "unit", unit, "scale", bpv_json_number(scaling.scale), "offset",
			 bpv_json_number(scaling.offset), "buffered", buffered);
	bpv_json_print(line);
}

static char *name_source(const char *host, const char *prefix, const char *name)
{
	return host ? g_strconcat(BPV_LIVE_PREFIX "//", host, "/", prefix, name, NULL) :
		      g_strconcat(BPV_LIVE_PREFIX, prefix, name, NULL);
}

static void print_adc(const char *host, const struct iio_device *adc, bool json)
{
	g_autoptr(GPtrArray) channels = bpv_adc_channels(adc);
	g_autofree char *name = bpv_adc_stable_name(adc);
	g_autofree char *source = name_source(host, "", name);

	if (!json)
		bpv_print("%s (%s, adc = %s)\n", source,
			  iio_device_get_name(adc) ?: "no driver name", name);
	for (size_t i = 0; i < channels->len; i++) {
		const struct iio_channel *channel = channels->pdata[i];

		print_channel(source, iio_channel_get_id(channel), bpv_adc_scaling(channel),
			      bpv_adc_rate_hz(channel), iio_channel_is_scan_element(channel), json);
	}
}

/* Returns whether there is any. */
static bool print_hwmon(const char *host, const struct iio_context *context, bool json)
{
	g_autoptr(GPtrArray) channels = bpv_hwmon_list(host ? context : NULL);
	const char *place = NULL;

	for (size_t i = 0; i < channels->len; i++) {
		const struct bpv_hwmon_channel *channel = channels->pdata[i];
		g_autofree char *source = name_source(host, BPV_HWMON_PREFIX,
						      bpv_hwmon_stable_name(channels, channel));

		if (!json && g_strcmp0(place, channel->place))
			bpv_print("%s (%s, source = %s)\n", source, channel->driver, source);
		place = channel->place;
		print_channel(source, channel->id,
			      (struct bpv_adc_scaling){ channel->unit, channel->scale, 0 }, 0,
			      false, json);
	}
	return channels->len;
}

int bpv_sources_main(int argc, char **argv)
{
	gboolean json = FALSE;
	const struct bpv_usage usage = {
		.operands = "[HOST]",
		.summary = "List the ADCs and their channels, here or on a host that runs iiod.",
		.example = "bpv sources bench-pi",
		.max_operands = 1,
		.json = &json,
	};
	const char *given = *bpv_parse_arguments(&usage, argc, argv), *ignored;
	g_autofree char *host = given && g_str_has_prefix(given, BPV_LIVE_PREFIX) ?
					bpv_live_split(given, &ignored) :
					g_strdup(given);
	g_autofree char *hint = host ? NULL : bpv_adc_absence_hint();
	g_autoptr(GError) error = NULL;
	g_autoptr(iio_context) context = bpv_adc_connect(host, &error);
	g_autoptr(GPtrArray) adcs = NULL;
	bool hwmon = (context || !host) && print_hwmon(host, context, json);

	if (!context && !hwmon)
		return bpv_complain("%s", error->message);
	adcs = context ? bpv_adc_list(context) : g_ptr_array_new();
	for (size_t i = 0; i < adcs->len; i++)
		print_adc(host, adcs->pdata[i], json);
	if (hint)
		bpv_complain("%s", hint);
	return adcs->len || hwmon ? BPV_EXIT_OK :
				    bpv_complain("%s has no IIO ADC", host ?: "this machine");
}
