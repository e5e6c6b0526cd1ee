// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A driver accepts any rate that its chip can convert, whether or not its bus can carry it. */
#include <string.h>

#include "kernel.h"

#define DELIVERED_SHARE 0.8
#define SHORT_CHECKS 2 /* in a row */

/* The IIO device's parent is the chip. */
static char *chip_path(const struct watch *watch, const char *file)
{
	return g_strdup_printf("/sys/bus/iio/devices/%s/../%s", watch->status.adc_device, file);
}

static bool is_on_bus(const struct watch *watch, const char *suffix)
{
	g_autofree char *path = chip_path(watch, "subsystem");
	g_autofree char *bus = g_file_read_link(path, NULL);

	return bus && g_str_has_suffix(bus, suffix);
}

/* 0 if the device tree does not give it. */
static double i2c_clock_hz(const struct watch *watch)
{
	g_autofree char *path = chip_path(watch, "../of_node/clock-frequency"), *cell = NULL;
	uint32_t clock_hz;
	size_t size;

	if (!g_file_get_contents(path, &cell, &size, NULL) || size != sizeof(clock_hz))
		return 0;
	memcpy(&clock_hz, cell, size);
	return GUINT32_FROM_BE(clock_hz);
}

static bool shares_polling(const struct kernel *kernel, const struct watch *watch)
{
	for (size_t i = 0; watch->status.feed == BPV_FEED_POLL && i < kernel->watches->len; i++) {
		const struct watch *other = kernel->watches->pdata[i];

		if (is_attached(other) &&
		    g_str_equal(other->status.adc_device, watch->status.adc_device) &&
		    !g_str_equal(other->status.channel, watch->status.channel))
			return true;
	}
	return false;
}

static char *describe_cause(const struct kernel *kernel, const struct watch *watch)
{
	GString *cause = g_string_new(NULL);
	double clock_hz = i2c_clock_hz(watch);

	if (shares_polling(kernel, watch))
		g_string_append(cause, "the ADC's inputs are read in turn, and ");
	if (is_on_bus(watch, "/i2c") && clock_hz)
		g_string_append_printf(cause, "each reading waits for the I2C bus, at %g kHz",
				       clock_hz / 1000);
	else if (is_on_bus(watch, "/i2c"))
		g_string_append(cause, "each reading waits for the I2C bus, often at 100 kHz");
	else if (is_on_bus(watch, "/spi"))
		g_string_append(cause, "each reading waits for the SPI bus and the processor");
	else
		g_string_append(cause, "the ADC or the processor cannot keep up");
	return g_string_free(cause, false);
}

/* 0 where the ADC sets its own pace, and nobody asked for one. */
static double wanted_hz(const struct watch *watch)
{
	return watch->device->state.settings->wiring.rate_hz ?:
		       (watch->status.feed == BPV_FEED_BUFFER ? 0 : watch->first_rate_hz);
}

void kernel_check_pace(const struct kernel *kernel, struct watch *watch)
{
	double measured_hz = watch->status.measured_hz;
	g_autofree char *cause = NULL;

	if (!is_attached(watch) || watch->status.state != BPV_STATE_RUNNING || !measured_hz)
		return;
	if (measured_hz >= DELIVERED_SHARE * wanted_hz(watch)) {
		watch->short_checks = 0;
		return;
	}
	if (++watch->short_checks != SHORT_CHECKS)
		return;
	cause = describe_cause(kernel, watch);
	if (!bpvd_tell(watch->device, bpvd_on_rate_shortfall, measured_hz, wanted_hz(watch), cause))
		watch->short_checks--;
}
