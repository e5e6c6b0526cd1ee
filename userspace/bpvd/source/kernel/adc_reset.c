// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A chip that browns out comes back with its default settings, and its driver may not know. Then
 * its attributes read as before, and only its pace has changed. bpv.ko itself checks an INA2xx.
 */
#include <math.h>
#include <string.h>

#include "source/kernel/kernel.h"

#define IIO_DEVICES "/sys/bus/iio/devices"
#define PACE_TOLERANCE 1.25
#define PACE_MISMATCHES 2 /* looks in a row */

struct adc {
	GHashTable *settings; /* the text of each file, by its path */
	double pace_hz; /* as measured once it had settled; 0 before that */
	unsigned int mismatches;
};

static void free_adc(void *data)
{
	struct adc *adc = data;

	g_hash_table_destroy(adc->settings);
	g_free(adc);
}

GHashTable *kernel_adcs_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_adc);
}

static bool is_setting(const char *file)
{
	static const char *const suffixes[] = { "sampling_frequency", "integration_time",
						"oversampling_ratio", "hardwaregain" };

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		if (g_str_has_suffix(file, suffixes[i]))
			return true;
	return false;
}

static struct adc *read_settings(const char *device)
{
	g_autofree char *folder = g_build_filename(IIO_DEVICES, device, NULL);
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
	struct adc *adc = g_new0(struct adc, 1);
	const char *file;

	adc->settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	while (files && (file = g_dir_read_name(files))) {
		g_autofree char *path = g_build_filename(folder, file, NULL);
		char *text;

		if (is_setting(file) && g_file_get_contents(path, &text, NULL, NULL))
			g_hash_table_insert(adc->settings, g_steal_pointer(&path), text);
	}
	return adc;
}

/* Where bpv.ko sets the pace, a slow one says nothing of the chip. */
static bool has_own_pace(const struct bpv_watch_status *status)
{
	return status->feed == BPV_FEED_BUFFER && status->state == BPV_STATE_RUNNING;
}

/* A new phrase for what has changed, or NULL. */
static char *find_change(struct adc *adc, const struct bpv_watch_status *status)
{
	double ratio = status->measured_hz / adc->pace_hz;
	GHashTableIter each;
	void *path, *wanted;

	g_hash_table_iter_init(&each, adc->settings);
	while (g_hash_table_iter_next(&each, &path, &wanted)) {
		g_autofree char *text = NULL;

		if (g_file_get_contents(path, &text, NULL, NULL) && !g_str_equal(text, wanted))
			return g_strdup_printf("%s became %s", strrchr(path, '/') + 1,
					       g_strchomp(text));
	}
	if (!has_own_pace(status) || !status->measured_hz)
		return NULL;
	if (!adc->pace_hz) {
		adc->pace_hz = status->measured_hz;
		return NULL;
	}
	adc->mismatches = fmax(ratio, 1 / ratio) > PACE_TOLERANCE ? adc->mismatches + 1 : 0;
	if (adc->mismatches < PACE_MISMATCHES)
		return NULL;
	return g_strdup_printf("its rate went from %.4g to %.4g S/s", adc->pace_hz,
			       status->measured_hz);
}

static bool write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");
	bool written = file && fputs(text, file) != EOF;

	return file && !fclose(file) && written;
}

/* A rate is often derived from the other settings, so it is written only if they leave it wrong. */
static bool write_settings(const struct adc *adc, bool rates)
{
	GHashTableIter each;
	void *path, *wanted;
	bool ok = true;

	g_hash_table_iter_init(&each, adc->settings);
	while (g_hash_table_iter_next(&each, &path, &wanted)) {
		g_autofree char *text = NULL;

		if (g_str_has_suffix(path, "sampling_frequency") != rates)
			continue;
		if (rates && g_hash_table_size(adc->settings) > 1 &&
		    g_file_get_contents(path, &text, NULL, NULL) && g_str_equal(text, wanted))
			continue;
		ok &= write_file(path, wanted);
	}
	return ok;
}

/* Stopping by force cuts the open windows short, so that none of them can be nominal. */
static void restore(struct kernel *kernel, const char *device, const struct adc *adc,
		    const char *change)
{
	g_autoptr(GPtrArray) stopped = g_ptr_array_new();
	bool restored;

	for (size_t i = 0; i < kernel->watches->len; i++) {
		struct watch *watch = kernel->watches->pdata[i];

		if (is_attached(watch) && g_str_equal(watch->status.adc_device, device) &&
		    bpv_netlink_stop_watch(kernel->netlink, watch->device->name, true, NULL)) {
			watch->status.state = BPV_STATE_STOPPED;
			g_ptr_array_add(stopped, watch->device);
		}
	}
	restored = write_settings(adc, false);
	restored &= write_settings(adc, true);
	for (size_t i = 0; i < stopped->len; i++)
		bpvd_tell(stopped->pdata[i], bpvd_on_adc_reset, change, restored);
	kernel->changed = true;
}

void kernel_check_adcs(struct kernel *kernel)
{
	g_autoptr(GHashTable) old = g_steal_pointer(&kernel->adcs);

	/* Only those still in use are carried over, because another ADC may get the same index. */
	kernel->adcs = kernel_adcs_new();
	for (size_t i = 0; i < kernel->watches->len; i++) {
		const struct watch *watch = kernel->watches->pdata[i];
		const char *device = watch->status.adc_device;
		struct adc *adc = g_hash_table_lookup(old, device);
		g_autofree char *change = NULL;
		void *key;

		if (!is_attached(watch) || g_hash_table_contains(kernel->adcs, device))
			continue;
		change = adc ? find_change(adc, &watch->status) : NULL;
		if (change)
			restore(kernel, device, adc, change);
		else if (g_hash_table_steal_extended(old, device, &key, NULL))
			g_hash_table_insert(kernel->adcs, key, adc);
		else
			g_hash_table_insert(kernel->adcs, g_strdup(device), read_settings(device));
	}
}

bool kernel_adcs_are_steady(const struct kernel *kernel)
{
	for (size_t i = 0; i < kernel->watches->len; i++) {
		const struct watch *watch = kernel->watches->pdata[i];
		const struct adc *adc = g_hash_table_lookup(kernel->adcs, watch->status.adc_device);

		if (!adc || adc->mismatches || (has_own_pace(&watch->status) && !adc->pace_hz))
			return false;
	}
	return true;
}
