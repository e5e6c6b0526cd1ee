// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/adc/adc.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"

#define LOCAL_DEVICES "/sys/bus/iio/devices/"
#define HWMON_INA2XX "/sys/bus/i2c/drivers/ina2[x3][x8]/*-00*"
#define INA2XX_WITH_IIO_DRIVER "^ina2(19|20|26|30|31|36)$"
#define LABEL_BYTES 128

static bool explain_absence(const char *problem, bool local, GError **error)
{
	g_autofree char *hint = local ? bpv_adc_absence_hint() : NULL;

	return bpv_fail(error, "%s%s%s", problem, hint ? "; " : "", hint ?: "");
}

static char *describe_hwmon_chip(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, "name", NULL), *name = NULL;
	const char *address = strrchr(folder, '/') + 1;

	if (!g_file_get_contents(path, &name, NULL, NULL))
		return NULL;
	if (g_regex_match_simple(INA2XX_WITH_IIO_DRIVER, g_strchomp(name), 0, 0))
		return g_strdup_printf("hwmon's ina2xx driver holds the chip at %s: bpv.ko needs "
				       "IIO's ina2xx-adc or bpv-ina2xx (see wiring.md)",
				       address);
	return g_strdup_printf("the %s at %s has only a hwmon driver, which bpv.ko cannot read; "
			       "bpvd takes \"source = iio:hwmon/%s\"",
			       name, address, address);
}

char *bpv_adc_absence_hint(void)
{
	char *hint = NULL;
	glob_t found;

	if (!glob(HWMON_INA2XX, 0, NULL, &found))
		hint = describe_hwmon_chip(found.gl_pathv[0]);
	globfree(&found);
	return hint;
}

struct iio_context *bpv_adc_connect(const char *host, GError **error)
{
	struct iio_context *context;

	/* libiio would take whichever machine answers first. */
	if (host && !*host) {
		(void)bpv_fail(error, "the host's name is missing");
		return NULL;
	}
	context = host ? iio_create_network_context(host) : iio_create_local_context();
	if (!context && host)
		(void)bpv_fail(error, "cannot reach iiod on %s: %s", host, g_strerror(errno));
	else if (!context && errno == ENOENT)
		explain_absence("this machine has no IIO ADC", true, error);
	else if (!context)
		(void)bpv_fail(error, "cannot list this machine's ADCs: %s", g_strerror(errno));
	return context;
}

/* libiio gives channels without a place in the scan in no fixed order. */
static int compare_channels(gconstpointer a, gconstpointer b)
{
	const struct iio_channel *first = *(void *const *)a, *second = *(void *const *)b;
	const char *first_id = iio_channel_get_id(first), *second_id = iio_channel_get_id(second);
	long places = iio_channel_get_index(first) - iio_channel_get_index(second);
	int differential = !!strchr(first_id, '-') - !!strchr(second_id, '-');

	return differential ?: places ? (int)places : strverscmp(first_id, second_id);
}

GPtrArray *bpv_adc_channels(const struct iio_device *adc)
{
	GPtrArray *channels = g_ptr_array_new();

	for (unsigned int i = 0; i < iio_device_get_channels_count(adc); i++) {
		struct iio_channel *channel = iio_device_get_channel(adc, i);
		enum iio_chan_type type = iio_channel_get_type(channel);

		if (!iio_channel_is_output(channel) &&
		    (type == IIO_VOLTAGE || type == IIO_CURRENT || type == IIO_POWER))
			g_ptr_array_add(channels, channel);
	}
	g_ptr_array_sort(channels, compare_channels);
	return channels;
}

GPtrArray *bpv_adc_list(const struct iio_context *context)
{
	GPtrArray *adcs = g_ptr_array_new();

	for (unsigned int i = 0; i < iio_context_get_devices_count(context); i++) {
		struct iio_device *device = iio_context_get_device(context, i);
		g_autoptr(GPtrArray) channels = bpv_adc_channels(device);

		/* libiio also lists hwmon's sensors. */
		if (channels->len && g_str_has_prefix(iio_device_get_id(device), "iio:"))
			g_ptr_array_add(adcs, device);
	}
	return adcs;
}

static bool is_local(const struct iio_context *context)
{
	return !strcmp(iio_context_get_name(context), "local");
}

/* The path of the chip or board that @adc stands for, or NULL on another machine. */
static char *find_place(const struct iio_device *adc)
{
	g_autofree char *link = g_strconcat(LOCAL_DEVICES, iio_device_get_id(adc), "/..", NULL);

	return is_local(iio_device_get_context(adc)) ? realpath(link, NULL) : NULL;
}

static bool is_called(const struct iio_device *adc, const char *name)
{
	g_autofree char *place = find_place(adc);
	g_autofree char *path = *name == '/' ? realpath(name, NULL) : NULL;
	const char *id = iio_device_get_id(adc);

	if (place && !strcmp(path ? place : strrchr(place, '/') + 1, path ?: name))
		return true;
	/* Through iiod, only the index tells two chips of a kind apart. */
	return !g_strcmp0(name, iio_device_get_label(adc)) ||
	       !g_strcmp0(name, iio_device_get_name(adc)) || !strcmp(name, id) ||
	       !strcmp(name, id + strlen("iio:"));
}

static size_t count_called(const struct iio_context *context, const char *name,
			   struct iio_device **last)
{
	g_autoptr(GPtrArray) adcs = bpv_adc_list(context);
	size_t count = 0;

	for (size_t i = 0; i < adcs->len; i++) {
		if (is_called(adcs->pdata[i], name)) {
			*last = adcs->pdata[i];
			count++;
		}
	}
	return count;
}

char *bpv_adc_stable_name(const struct iio_device *adc)
{
	g_autofree char *place = find_place(adc);
	const char *names[] = { iio_device_get_label(adc), iio_device_get_name(adc),
				place ? strrchr(place, '/') + 1 : NULL };
	struct iio_device *ignored;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i] && count_called(iio_device_get_context(adc), names[i], &ignored) == 1)
			return g_strdup(names[i]);
	return g_strdup(iio_device_get_id(adc) + strlen("iio:"));
}

struct iio_device *bpv_adc_find(const struct iio_context *context, const char *name, GError **error)
{
	g_autoptr(GPtrArray) adcs = bpv_adc_list(context);
	g_autoptr(GString) problem = g_string_new(NULL);
	struct iio_device *found = NULL;
	size_t count = count_called(context, name, &found);

	if (count == 1)
		return found;
	g_string_printf(problem, "%s ADC is called '%s'", count ? "more than one" : "no", name);
	for (size_t i = 0; i < adcs->len; i++) {
		g_autofree char *known = bpv_adc_stable_name(adcs->pdata[i]);

		g_string_append_printf(problem, "%s%s", i ? ", " : "; choose from: ", known);
	}
	explain_absence(problem->str, !count && is_local(context), error);
	return NULL;
}

bool bpv_adc_reclaim(const struct iio_device *adc, GError **error)
{
	g_autofree char *node = g_strconcat("/dev/", iio_device_get_id(adc), NULL);
	g_autofree char *path =
		g_strconcat(LOCAL_DEVICES, iio_device_get_id(adc), "/buffer/enable", NULL);
	FILE *enable;
	int fd;

	if (!is_local(iio_device_get_context(adc)))
		return true;
	/* Only one program at a time can hold the node open. */
	fd = open(node, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno != EBUSY || bpv_fail(error, "another program is reading the ADC");
	enable = fopen(path, "we");
	if (enable) {
		fputs("0", enable);
		fclose(enable);
	}
	close(fd);
	return true;
}

static bool channel_is_called(const struct iio_channel *channel, size_t number, const char *name)
{
	g_autofree char *digits = g_strdup_printf("%zu", number);
	char label[LABEL_BYTES];

	return !strcmp(name, iio_channel_get_id(channel)) || !strcmp(name, digits) ||
	       !g_strcmp0(name, iio_channel_get_name(channel)) ||
	       (iio_channel_find_attr(channel, "label") &&
		iio_channel_attr_read(channel, "label", label, sizeof(label)) > 0 &&
		!strcmp(name, label));
}

struct iio_channel *bpv_adc_find_channel(const struct iio_device *adc, const char *name,
					 GError **error)
{
	g_autoptr(GPtrArray) channels = bpv_adc_channels(adc);
	g_autoptr(GString) known = g_string_new(NULL);
	struct iio_channel *found = NULL;
	size_t count = 0;

	for (size_t i = 0; i < channels->len; i++) {
		struct iio_channel *channel = channels->pdata[i];

		g_string_append_printf(known, "%s%s", i ? ", " : "", iio_channel_get_id(channel));
		if (name ? channel_is_called(channel, i + 1, name) :
			   channels->len == 1 || iio_channel_get_type(channel) == IIO_CURRENT) {
			found = channel;
			count++;
		}
	}
	if (count == 1)
		return found;
	if (name)
		(void)bpv_fail(error, "no channel '%s'; choose from: %s", name, known->str);
	else
		(void)bpv_fail(error, "it has several channels; choose with --channel from: %s",
			       known->str);
	return NULL;
}
