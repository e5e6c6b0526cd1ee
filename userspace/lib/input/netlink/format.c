// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/netlink/format.h"

#include <math.h>

static const enum bpv_unit units[] = {
	[BPV_QUANTITY_OTHER] = BPV_UNIT_NONE,
	[BPV_QUANTITY_MILLIVOLT] = BPV_UNIT_VOLT,
	[BPV_QUANTITY_MILLIAMPERE] = BPV_UNIT_AMPERE,
	[BPV_QUANTITY_MILLIWATT] = BPV_UNIT_WATT,
};

double bpv_ratio_value(struct bpv_ratio ratio)
{
	return (double)ratio.numerator / (double)ratio.denominator;
}

struct bpv_calibration bpv_format_calibration(const struct bpv_format *format)
{
	struct bpv_calibration result = { .clip_low = NAN, .clip_high = NAN };
	double scale = bpv_ratio_value(format->scale) / bpv_ratio_value(format->gain);
	double per_sample = ldexp(1, format->shift);
	bool has_limits = format->lowest < format->highest;

	if (format->quantity < G_N_ELEMENTS(units))
		result.unit = units[format->quantity];
	if (result.unit != BPV_UNIT_NONE)
		scale /= 1e3;
	else if (has_limits) /* full scale is 1 */
		scale /= ((double)format->highest + format->bias + 1) * per_sample;
	if (format->shunt_uohm) {
		scale /= format->shunt_uohm / 1e6;
		result.unit = BPV_UNIT_AMPERE;
	}

	result.step = per_sample * scale;
	result.zero = (format->bias * per_sample + bpv_ratio_value(format->offset)) * scale;
	if (has_limits) {
		double lowest = result.zero + format->lowest * result.step;
		double highest = result.zero + format->highest * result.step;

		result.clip_low = fmin(lowest, highest);
		result.clip_high = fmax(lowest, highest);
	}
	return result;
}
