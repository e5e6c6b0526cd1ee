// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/adc/hwmon.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#include "core/error.h"

#define SUFFIX "_input"

static const struct {
	const char *pattern;
	enum bpv_unit unit;
	double scale;
} kinds[] = {
	{ "curr[0-9]*" SUFFIX, BPV_UNIT_AMPERE, 1e-3 },
	{ "power[0-9]*" SUFFIX, BPV_UNIT_WATT, 1e-6 },
};

static void free_channel(void *data)
{
	struct bpv_hwmon_channel *channel = data;

	g_free(channel->driver);
	g_free(channel->place);
	g_free(channel->id);
	g_free(channel->path);
	g_free(channel);
}

static struct bpv_hwmon_channel *add_channel(GPtrArray *channels, const char *driver,
					     const char *place, size_t kind, const char *file)
{
	struct bpv_hwmon_channel *channel = g_new(struct bpv_hwmon_channel, 1);

	*channel = (struct bpv_hwmon_channel){
		.driver = g_strchomp(g_strdup(driver)),
		.place = g_path_get_basename(place),
		.id = g_strndup(file, strlen(file) - strlen(SUFFIX)),
		.unit = kinds[kind].unit,
		.scale = kinds[kind].scale,
	};
	g_ptr_array_add(channels, channel);
	return channel;
}

static void add_chip(GPtrArray *channels, const char *folder)
{
	g_autofree char *name_path = g_build_filename(folder, "name", NULL), *name = NULL;
	g_autofree char *device_path = g_build_filename(folder, "device", NULL);
	g_autofree char *device = g_file_read_link(device_path, NULL);

	if (!g_file_get_contents(name_path, &name, NULL, NULL))
		return;
	for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
		g_autofree char *pattern = g_build_filename(folder, kinds[kind].pattern, NULL);
		glob_t files = { 0 };

		glob(pattern, 0, NULL, &files);
		for (size_t i = 0; i < files.gl_pathc; i++) {
			const char *file = strrchr(files.gl_pathv[i], '/') + 1;

			add_channel(channels, name, device ?: folder, kind, file)->path =
				g_strdup(files.gl_pathv[i]);
		}
		globfree(&files);
	}
}

static void add_remote_channel(GPtrArray *channels, const struct iio_channel *remote)
{
	const struct iio_device *chip = iio_channel_get_device(remote);
	const char *file = iio_channel_attr_get_filename(remote, "input");

	for (size_t kind = 0; file && kind < G_N_ELEMENTS(kinds); kind++)
		if (!fnmatch(kinds[kind].pattern, file, 0))
			add_channel(channels, iio_device_get_name(chip) ?: "",
				    iio_device_get_id(chip), kind, file)
				->remote = remote;
}

GPtrArray *bpv_hwmon_list(const struct iio_context *remote)
{
	GPtrArray *channels = g_ptr_array_new_with_free_func(free_channel);
	glob_t chips = { 0 };

	for (unsigned int i = 0; remote && i < iio_context_get_devices_count(remote); i++) {
		const struct iio_device *chip = iio_context_get_device(remote, i);

		for (unsigned int k = 0; k < iio_device_get_channels_count(chip); k++)
			add_remote_channel(channels, iio_device_get_channel(chip, k));
	}
	if (remote)
		return channels;
	glob("/sys/class/hwmon/hwmon*", 0, NULL, &chips);
	for (size_t i = 0; i < chips.gl_pathc; i++)
		add_chip(channels, chips.gl_pathv[i]);
	globfree(&chips);
	return channels;
}

const char *bpv_hwmon_stable_name(const GPtrArray *channels,
				  const struct bpv_hwmon_channel *channel)
{
	for (size_t i = 0; i < channels->len; i++) {
		const struct bpv_hwmon_channel *other = channels->pdata[i];

		if (g_str_equal(other->driver, channel->driver) &&
		    !g_str_equal(other->place, channel->place))
			return channel->place;
	}
	return channel->driver;
}

const struct bpv_hwmon_channel *bpv_hwmon_find(const GPtrArray *channels, const char *chip,
					       const char *id, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);
	const struct bpv_hwmon_channel *found = NULL;
	size_t count = 0;

	for (size_t i = 0; i < channels->len; i++) {
		const struct bpv_hwmon_channel *channel = channels->pdata[i];

		g_string_append_printf(known, "%s %s of " BPV_HWMON_PREFIX "%s",
				       i ? "," : "; choose from:", channel->id,
				       bpv_hwmon_stable_name(channels, channel));
		if ((g_str_equal(chip, channel->driver) || g_str_equal(chip, channel->place)) &&
		    (id ? g_str_equal(id, channel->id) : channel->unit == BPV_UNIT_AMPERE)) {
			found = channel;
			count++;
		}
	}
	if (count == 1)
		return found;
	(void)bpv_fail(error, "hwmon has %s channel %s of '%s'%s", count ? "more than one" : "no",
		       id ?: "for the current", chip, known->str);
	return NULL;
}
