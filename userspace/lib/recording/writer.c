// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "recording/writer.h"

#include <math.h>

#include "recording/formats.h"

void bpv_write_header(FILE *stream, enum bpv_unit unit)
{
	static const char *const names[] = {
		[BPV_UNIT_NONE] = "value",
		[BPV_UNIT_AMPERE] = "current_A",
		[BPV_UNIT_VOLT] = "voltage_V",
		[BPV_UNIT_WATT] = "power_W",
	};

	fprintf(stream, "time_s,%s\n", names[unit]);
}

void bpv_write_sample(FILE *stream, double time_s, double rate_hz, float value)
{
	/* To a hundredth of an interval. */
	int decimals = rate_hz <= 1e4 ? 6 : (int)ceil(log10(rate_hz)) + 2;

	fprintf(stream, "%.*f,%.7g\n", decimals, time_s, value);
}

void bpv_write_gap(FILE *stream, uint64_t lost)
{
	fprintf(stream, BPV_GAP_MARK ": %" G_GUINT64_FORMAT " samples lost\n", lost);
}

void bpv_write_boot(FILE *stream, const struct bpv_boot *boot)
{
	uint64_t lost = 0;

	bpv_write_header(stream, boot->unit);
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
