// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Brings each watch to where the device's settings want it, and spoils no open window doing so. */
#include <errno.h>
#include <math.h>

#include "device/capture.h"
#include "input/adc/adc.h"
#include "core/error.h"
#include "source/kernel/kernel.h"

/* The longest window is averaged down to this many samples, of 8 bytes each in the kernel. */
#define WINDOW_SAMPLES 400000
/* The ring bridges a restart of bpvd, and a warm reboot that is recognised late. */
#define HISTORY_S 30
#define MAX_RETRY_S 16

static unsigned int choose_average(const struct bpvd_device_settings *settings, double rate_hz)
{
	double window_s = settings->length_s ? 2 * settings->length_s : settings->max_length_s;

	return settings->wiring.average ?:
		       MIN(ceil(rate_hz * window_s / WINDOW_SAMPLES), BPV_MAX_AVERAGE);
}

static bool is_as_wanted(const struct watch *watch)
{
	char wanted[BPVD_DIGEST_SIZE];

	bpvd_digest_wiring(wanted, &watch->device->state.settings->wiring);
	return is_attached(watch) && g_str_equal(wanted, watch->device->position.wiring);
}

static bool stop(struct kernel *kernel, struct watch *watch, GError **error)
{
	if (!is_attached(watch))
		return true;
	if (!bpv_netlink_stop_watch(kernel->netlink, watch->device->name, false, error))
		return false;
	watch->status.state = BPV_STATE_STOPPED;
	return true;
}

static bool uses(const struct watch *watch, const char *adc)
{
	return is_attached(watch) && g_str_equal(watch->status.adc_device, adc);
}

/* EBUSY while any of them has a window open. */
static bool stop_all_on(struct kernel *kernel, const char *adc, GError **error)
{
	for (size_t i = 0; i < kernel->watches->len; i++) {
		const struct watch *watch = kernel->watches->pdata[i];

		if (uses(watch, adc) && watch->status.counters.open) {
			g_set_error(error, BPV_NETLINK_ERROR, EBUSY,
				    "waiting for the boot of %s to end", watch->device->name);
			return false;
		}
	}
	for (size_t i = 0; i < kernel->watches->len; i++)
		if (uses(kernel->watches->pdata[i], adc) &&
		    !stop(kernel, kernel->watches->pdata[i], error))
			return false;
	return true;
}

static bool changes_adc(const struct watch *watch, const struct iio_channel *channel)
{
	const struct bpvd_wiring *wiring = &watch->device->state.settings->wiring;
	double rate_hz = bpv_adc_rate_hz(channel);

	return wiring->attributes || wiring->trigger || wiring->range ||
	       (wiring->rate_hz && rate_hz && fabs(rate_hz / wiring->rate_hz - 1) > 0.01);
}

static struct iio_channel *prepare(struct kernel *kernel, struct watch *watch,
				   const struct iio_context *context, const GArray *sensors,
				   GError **error)
{
	const struct bpvd_wiring *wiring = &watch->device->state.settings->wiring;
	struct iio_channel *channel = kernel_find_channel(
		context, wiring, kernel_find_sensor(sensors, watch->device->name), error);
	const char *adc = channel ? iio_device_get_id(iio_channel_get_device(channel)) : NULL;

	if (!channel)
		return NULL;
	/* A setting that the ADC has refused once does not interrupt the others again. */
	if (changes_adc(watch, channel) && !watch->failures && !stop_all_on(kernel, adc, error))
		return NULL;
	if (!stop(kernel, watch, error))
		return NULL;
	if (changes_adc(watch, channel) && !watch->failures)
		g_hash_table_remove(kernel->adcs, adc);
	return kernel_set_up_channel(channel, wiring, error) ? channel : NULL;
}

static bool attach(struct kernel *kernel, struct watch *watch, const struct iio_channel *channel,
		   GError **error)
{
	struct bpvd_device *device = watch->device;
	const struct bpvd_wiring *wiring = &device->state.settings->wiring;
	double told_hz = bpv_adc_rate_hz(channel);
	struct bpv_extraction extraction;
	struct bpv_watch_settings settings = {
		.adc = iio_device_get_id(iio_channel_get_device(channel)),
		.channel = iio_channel_get_id(channel),
		.rate_hz = wiring->rate_hz ? told_hz ?: wiring->rate_hz : 0,
		.average = choose_average(device->state.settings, told_hz ?: wiring->rate_hz),
		.history_s = HISTORY_S,
		.shunt_ohms = wiring->shunt_ohms,
		.gain = wiring->gain,
	};

	bpvd_extraction(&device->state, &extraction);
	settings.length_s = extraction.window_s;
	if (!bpv_netlink_set_watch(kernel->netlink, device->name, &settings, &watch->status, error))
		return false;
	watch->exists = watch->stale = true;
	watch->first_rate_hz = watch->status.rate_hz;
	watch->short_checks = 0;
	watch->levels.next_ns = 0;
	kernel_restart_levels(watch);
	bpvd_digest_wiring(device->position.wiring, wiring);
	bpvd_save(device, NULL);
	return true;
}

static void put_off(struct watch *watch)
{
	watch->retry_ns = bpv_boottime_ns() + MIN(watch->failures, MAX_RETRY_S) * NS_PER_S;
	watch->failures++;
}

/* @error is NULL after success. */
static void note_outcome(struct watch *watch, const GError *error)
{
	bool waits = g_error_matches(error, BPV_NETLINK_ERROR, EBUSY);

	g_clear_pointer(&watch->problem, g_free);
	/* A watch that waits with its old settings still sees. */
	if (error && !(waits && is_attached(watch)))
		watch->problem = g_strdup(error->message);
	if (!error)
		watch->failures = 0;
	else if (!waits)
		put_off(watch);
}

static bool give_extraction(struct kernel *kernel, struct watch *watch, GError **error)
{
	const char *name = watch->device->name;
	struct bpv_extraction extraction;
	bool known = bpvd_extraction(&watch->device->state, &extraction);
	struct bpv_watch_settings length = { .length_s = extraction.window_s };

	if (!bpv_netlink_set_extraction(kernel->netlink, name, known ? &extraction : NULL, error) ||
	    !bpv_netlink_set_watch(kernel->netlink, name, &length, &watch->status, error))
		return false;
	watch->stale = false;
	return true;
}

static bool is_due(const struct watch *watch)
{
	return !is_as_wanted(watch) && bpv_boottime_ns() >= watch->retry_ns;
}

static void attach_due(struct kernel *kernel, const GArray *sensors)
{
	size_t count = kernel->watches->len;
	g_autofree struct iio_channel **ready = g_new0(struct iio_channel *, count);
	g_autoptr(GError) absence = NULL;
	g_autoptr(iio_context) context = bpv_adc_connect(NULL, &absence);

	/* All are set up before any starts. The second round takes up those that the first stopped. */
	for (size_t i = 0; i < 2 * count; i++) {
		struct watch *watch = kernel->watches->pdata[i % count];
		g_autoptr(GError) error = NULL;

		if (ready[i % count] || !is_due(watch) || (i >= count && watch->problem))
			continue;
		ready[i % count] =
			context ? prepare(kernel, watch, context, sensors, &error) : NULL;
		if (!ready[i % count])
			note_outcome(watch, absence ?: error);
	}
	for (size_t i = 0; i < count; i++) {
		g_autoptr(GError) error = NULL;

		if (!ready[i])
			continue;
		attach(kernel, kernel->watches->pdata[i], ready[i], &error);
		note_outcome(kernel->watches->pdata[i], error);
	}
}

void kernel_attach(struct kernel *kernel, const GArray *sensors)
{
	bool due = false;

	for (size_t i = 0; i < kernel->watches->len; i++)
		due |= is_due(kernel->watches->pdata[i]);
	if (due)
		attach_due(kernel, sensors);

	for (size_t i = 0; i < kernel->watches->len; i++) {
		struct watch *watch = kernel->watches->pdata[i];
		g_autoptr(GError) error = NULL;

		if (!watch->stale || !is_attached(watch))
			continue;
		if (give_extraction(kernel, watch, &error) && !is_as_wanted(watch))
			continue;
		note_outcome(watch, error);
	}
}
