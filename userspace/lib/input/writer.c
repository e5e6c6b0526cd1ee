// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/writer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "input/formats.h"

#define VALUE_BYTES 32

/* Seven digits read well, and nine always give the same float back. Returns @text. */
static const char *spell(float value, char text[VALUE_BYTES])
{
	snprintf(text, VALUE_BYTES, "%.7g", value);
	if (strtof(text, NULL) != value)
		snprintf(text, VALUE_BYTES, "%.9g", value);
	return text;
}

void bpv_write_header(FILE *stream, const struct bpv_signal *signal)
{
	static const char *const names[] = {
		[BPV_UNIT_NONE] = "value",
		[BPV_UNIT_AMPERE] = "current_A",
		[BPV_UNIT_VOLT] = "voltage_V",
		[BPV_UNIT_WATT] = "power_W",
	};
	g_autoptr(GDateTime) second =
		g_date_time_new_from_unix_utc(signal->epoch_us / G_USEC_PER_SEC);
	char low[VALUE_BYTES], high[VALUE_BYTES];

	if (signal->epoch_us > 0 && second) {
		g_autofree char *text = g_date_time_format(second, "%FT%T");

		fprintf(stream, "# time zero: %s.%06dZ\n", text,
			(int)(signal->epoch_us % G_USEC_PER_SEC));
	}
	if (!isnan(signal->clip_low) && !isnan(signal->clip_high))
		fprintf(stream, "# clips below: %s\n# clips above: %s\n",
			spell(signal->clip_low, low), spell(signal->clip_high, high));
	fprintf(stream, "time_s,%s\n", names[signal->unit]);
}

void bpv_write_sample(FILE *stream, double time_s, double rate_hz, float value)
{
	/* To a hundredth of an interval. */
	int decimals = rate_hz <= 1e4 ? 6 : (int)ceil(log10(rate_hz)) + 2;
	char text[VALUE_BYTES];

	fprintf(stream, "%.*f,%s\n", decimals, time_s, spell(value, text));
}

void bpv_write_gap(FILE *stream, uint64_t lost)
{
	fprintf(stream, BPV_GAP_MARK ": %" G_GUINT64_FORMAT " samples lost\n", lost);
}

void bpv_write_boot(FILE *stream, const struct bpv_boot *boot)
{
	const struct bpv_signal signal = { .unit = boot->unit,
					   .epoch_us = boot->recorded_us,
					   .clip_low = boot->clip_low,
					   .clip_high = boot->clip_high };
	uint64_t lost = 0;

	bpv_write_header(stream, &signal);
	for (size_t i = 0; i < boot->count; i++) {
		if (isnan(boot->samples[i])) {
			lost++;
			continue;
		}
		if (lost)
			bpv_write_gap(stream, lost);
		lost = 0;
		bpv_write_sample(stream, ((double)i - boot->edge) / boot->rate_hz, boot->rate_hz,
				 boot->samples[i]);
	}
}

bool bpv_save_boot(const char *path, const struct bpv_boot *boot)
{
	FILE *stream = fopen(path, "wxe");
	bool failed;
	int cause;

	if (!stream)
		return false;
	bpv_write_boot(stream, boot);
	failed = ferror(stream);
	if (!fclose(stream) && !failed)
		return true;
	cause = errno;
	remove(path);
	errno = cause;
	return false;
}
