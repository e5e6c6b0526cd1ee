// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "gateway/settings.h"

#include <math.h>
#include <string.h>

#include <linux/bpv.h>

#include "control/client.h"
#include "detect/detector.h"
#include "input/adc/live.h"

#define MAX_LENGTH_S (BPV_MAX_LENGTH_US / 1e6)
#define MAX_LABEL_BYTES 1024 /* a hub takes a status of four times that */
#define YEAR_S (366 * 86400.0)

#define GATEWAY(...) BPV_SETTING(bpvd_settings, __VA_ARGS__)
#define DEVICE(...) BPV_SETTING(bpvd_device_settings, __VA_ARGS__)

static const struct bpv_setting gateway_table[] = {
	GATEWAY("name", TEXT, name, .preset = NULL),
	GATEWAY("store", TEXT, store, .preset = "/var/lib/bpv/store.db"),
	GATEWAY("store_size", BYTES, store_bytes, .preset = "1G", .min = 1 << 20, .max = 1e15),
	GATEWAY("socket", TEXT, socket, .preset = BPV_CONTROL_SOCKET),
	GATEWAY("group", TEXT, group, .preset = "bpv"),
	GATEWAY("heartbeat", SECONDS, heartbeat_s, .preset = "60s", .min = 1, .max = 3600),
	GATEWAY("device_tree", FLAG, device_tree, .preset = "yes"),
	{ 0 },
};

static const struct bpv_setting device_table[] = {
	DEVICE("source", TEXT, wiring.source, .preset = NULL),
	DEVICE("adc", TEXT, wiring.adc, .preset = NULL),
	DEVICE("channel", TEXT, wiring.channel, .preset = NULL),
	DEVICE("rate", NUMBER, wiring.rate_hz, .min = 0.1, .max = BPV_MAX_RATE_MILLIHZ / 1e3),
	DEVICE("range", NUMBER, wiring.range, .min = 1e-9, .max = 1e6),
	DEVICE("trigger", TEXT, wiring.trigger, .preset = NULL),
	DEVICE("attributes", TEXT, wiring.attributes, .preset = NULL),
	DEVICE("shunt", NUMBER, wiring.shunt_ohms, .min = 1e-6, .max = 4000),
	DEVICE("gain", NUMBER, wiring.gain, .min = 1e-6, .max = 1e6),
	DEVICE("average", COUNT, wiring.average, .min = 1, .max = BPV_MAX_AVERAGE),
	DEVICE("replay", TEXT, replay, .preset = NULL),
	DEVICE("type", TEXT, type, .preset = NULL),
	DEVICE("label.", TEXT, labels, .preset = NULL),
	DEVICE("detector", TEXT, detector, .preset = NULL),
	DEVICE("boots", COUNT, boots, .preset = "10", .min = BPV_MIN_TRAINING_BOOTS, .max = 1000),
	DEVICE("threshold", NUMBER, threshold, .preset = NULL),
	DEVICE("inverted", FLAG, inverted, .preset = NULL),
	DEVICE("length", SECONDS, length_s, .min = 0.05, .max = MAX_LENGTH_S),
	DEVICE("max_length", SECONDS, max_length_s, .preset = "3min", .min = 1,
	       .max = MAX_LENGTH_S),
	DEVICE("resolution", SECONDS, resolution_s, .min = 1e-6, .max = 60),
	DEVICE("coarse", FLAG, coarse, .preset = NULL),
	DEVICE("provisional", FLAG, provisional, .preset = "yes"),
	DEVICE("early_alarm", FLAG, early_alarm, .preset = "yes"),
	DEVICE("warm_reboots", FLAG, warm_reboots, .preset = "yes"),
	DEVICE("stays_off", SECONDS, stays_off_s, .preset = "10min", .max = YEAR_S),
	DEVICE("remind", SECONDS, remind_s, .preset = "1d", .min = 1, .max = YEAR_S),
	DEVICE("loop_boots", COUNT, loop_boots, .preset = "5", .max = 1000),
	DEVICE("loop_time", SECONDS, loop_time_s, .preset = "15min", .min = 1, .max = YEAR_S),
	{ 0 },
};

static const struct bpv_setting operator_table[] = {
	{ "key_file", BPV_SETTING_TEXT, offsetof(struct bpvd_operator, key_file),
	  .required = true },
	{ 0 },
};

char **bpvd_split_attributes(const char *attributes)
{
	g_auto(GStrv) words = g_strsplit_set(attributes ?: "", " \t", -1);
	g_autoptr(GStrvBuilder) list = g_strv_builder_new();

	for (char **word = words; *word; word++) {
		g_auto(GStrv) pair = g_strsplit(*word, "=", 2);

		if (**word && (!*pair[0] || !pair[1] || !*pair[1] || strchr(pair[0], '/')))
			return NULL;
		g_strv_builder_addv(list, (const char **)pair);
	}
	return g_strv_builder_end(list);
}

/* The names are those that Prometheus and Alertmanager take. */
static bool check_labels(const struct bpv_section *section, const json_t *labels, GError **error)
{
	const json_t *value;
	const char *name;

	json_object_foreach((json_t *)labels, name, value) {
		g_autofree char *key = g_strconcat("label.", name, NULL);

		if (!g_regex_match_simple("^[a-z][a-z0-9_]*$", name, 0, 0))
			return bpv_section_fail(
				section, key, error,
				"a label's name is a letter from a to z, and then letters, digits or _");
	}
	return json_dumpb(labels, NULL, 0, JSON_COMPACT) <= MAX_LABEL_BYTES ||
	       bpv_section_fail(section, NULL, error, "the labels take more than %d bytes as JSON",
				MAX_LABEL_BYTES);
}

static bool check_device(const struct bpv_section *section, struct bpvd_device_settings *device,
			 GError **error)
{
	const struct bpvd_wiring *wiring = &device->wiring;
	g_auto(GStrv) attributes = bpvd_split_attributes(wiring->attributes);
	g_autoptr(GError) cause = NULL;

	if (!bpv_detector_find(device->detector, &cause))
		return bpv_section_fail(section, "detector", error, "%s", cause->message);
	if (device->type && !bpv_name_check(device->type, &cause))
		return bpv_section_fail(section, "type", error, "%s", cause->message);
	if (!attributes)
		return bpv_section_fail(section, "attributes", error,
					"attributes are written name=value, with spaces between");
	if (wiring->adc && g_str_has_prefix(wiring->adc, "iio:device"))
		return bpv_section_fail(section, "adc", error,
					"an ADC's index can change; use a name from `bpv sources`");
	if (wiring->adc && !wiring->channel)
		return bpv_section_fail(section, "adc", error, "\"channel\" is missing");
	if (wiring->adc && device->replay)
		return bpv_section_fail(section, "replay", error,
					"set \"adc\" or \"replay\", not both");
	if (wiring->source && !g_str_has_prefix(wiring->source, BPV_LIVE_PREFIX))
		return bpv_section_fail(section, "source", error,
					"a source is iio:ADC or iio://HOST/ADC; see `bpv sources`");
	if (wiring->source && (wiring->adc || wiring->average || device->replay))
		return bpv_section_fail(section, "source", error,
					"this excludes \"adc\", \"average\" and \"replay\"");
	if (wiring->source && bpv_live_hwmon_chip(wiring->source) &&
	    (wiring->range || wiring->trigger || wiring->attributes || wiring->shunt_ohms))
		return bpv_section_fail(section, "source", error,
					"bpvd does not set up a hwmon chip; use a udev rule");
	if (device->inverted && isnan(device->threshold))
		return bpv_section_fail(section, "inverted", error, "this needs a \"threshold\"");
	if (device->length_s && device->resolution_s &&
	    (device->length_s > BPV_MAX_POINTS * device->resolution_s ||
	     device->length_s < device->resolution_s))
		return bpv_section_fail(section, "resolution", error,
					"the length must hold 1 to %d points", BPV_MAX_POINTS);
	device->inverted |= device->threshold < 0;
	return true;
}

static bool check_pair(const struct bpv_section *section, const struct bpvd_device_settings *device,
		       const struct bpvd_device_settings *other, GError **error)
{
	const struct bpvd_wiring *ours = &device->wiring, *theirs = &other->wiring;

	if (!device->replay != !other->replay)
		return bpv_section_fail(section, "replay", error,
					"either all devices have \"replay\" or none; see %s",
					other->name);
	if (device->replay || !ours->channel || !theirs->channel ||
	    g_strcmp0(ours->adc, theirs->adc) || g_strcmp0(ours->source, theirs->source))
		return true;
	if (g_str_equal(ours->channel, theirs->channel))
		return bpv_section_fail(section, "channel", error, "%s has this channel too",
					other->name);
	if (ours->rate_hz && theirs->rate_hz && ours->rate_hz != theirs->rate_hz)
		return bpv_section_fail(section, "rate", error, "%s gives this ADC another rate",
					other->name);
	if (ours->trigger && theirs->trigger && !g_str_equal(ours->trigger, theirs->trigger))
		return bpv_section_fail(section, "trigger", error,
					"%s gives this ADC another trigger", other->name);
	return true;
}

static bool add_device(struct bpvd_settings *settings, struct bpv_section *section, GError **error)
{
	struct bpvd_device_settings device = { .name = bpv_section_name(section),
					       .threshold = NAN };
	GArray *devices = settings->devices;

	if (!device.name)
		return bpv_section_fail(section, NULL, error,
					"a device needs a name: [device NAME]");
	if (devices->len == BPV_MAX_WATCHES)
		return bpv_section_fail(section, NULL, error, "more than %d devices",
					BPV_MAX_WATCHES);
	if (!bpv_section_take(section, device_table, &device, error) ||
	    !check_device(section, &device, error) || !check_labels(section, device.labels, error))
		return false;
	if (bpvd_source_kind(&device) == BPVD_SOURCE_KERNEL && !device.wiring.channel &&
	    !settings->device_tree)
		return bpv_section_fail(section, NULL, error, "\"channel\" is missing");
	for (size_t i = 0; i < devices->len; i++)
		if (!check_pair(section, &device,
				&g_array_index(devices, struct bpvd_device_settings, i), error))
			return false;
	settings->replay = device.replay;
	g_array_append_val(devices, device);
	return true;
}

static bool add_operator(struct bpvd_settings *settings, struct bpv_section *section,
			 GError **error)
{
	struct bpvd_operator signer = { .name = bpv_section_name(section) };
	g_autoptr(GError) cause = NULL;

	if (!signer.name)
		return bpv_section_fail(section, NULL, error,
					"an operator needs a name: [operator NAME]");
	if (!bpv_section_take(section, operator_table, &signer, error))
		return false;
	if (!bpv_public_key_load(signer.key_file, &signer.key, &cause))
		return bpv_section_fail(section, "key_file", error, "%s", cause->message);
	g_array_append_val(settings->operators, signer);
	return true;
}

static bool take_gateway(struct bpvd_settings *settings, GError **error)
{
	struct bpv_section *section = bpv_config_section(settings->config, "gateway");
	g_autoptr(GError) cause = NULL;

	if (!bpv_section_take(section, gateway_table, settings, error))
		return false;
	return !settings->name || bpv_name_check(settings->name, &cause) ||
	       bpv_section_fail(section, "name", error, "%s", cause->message);
}

struct bpvd_settings *bpvd_settings_read(const char *path, GError **error)
{
	g_autoptr(bpvd_settings) settings = g_new0(struct bpvd_settings, 1);
	struct bpv_section *section = NULL;

	settings->devices = g_array_new(FALSE, FALSE, sizeof(struct bpvd_device_settings));
	settings->operators = g_array_new(FALSE, FALSE, sizeof(struct bpvd_operator));
	settings->defaults.threshold = NAN;
	bpv_settings_preset(device_table, &settings->defaults);
	settings->config = bpv_config_read(path, error);
	if (!settings->config || !take_gateway(settings, error))
		return NULL;
	while ((section = bpv_config_next(settings->config, "device", section)))
		if (!add_device(settings, section, error))
			return NULL;
	while ((section = bpv_config_next(settings->config, "operator", section)))
		if (!add_operator(settings, section, error))
			return NULL;
	return g_steal_pointer(&settings);
}

void bpvd_settings_free(struct bpvd_settings *settings)
{
	if (!settings)
		return;
	g_array_unref(settings->devices);
	g_array_unref(settings->operators);
	bpv_config_free(settings->config);
	g_free(settings);
}

const struct bpvd_device_settings *bpvd_settings_device(const struct bpvd_settings *settings,
							const char *name)
{
	for (size_t i = 0; i < settings->devices->len; i++) {
		const struct bpvd_device_settings *device =
			&g_array_index(settings->devices, struct bpvd_device_settings, i);

		if (g_str_equal(device->name, name))
			return device;
	}
	return NULL;
}
