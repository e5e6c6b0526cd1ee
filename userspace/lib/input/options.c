// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/options.h"

#include <string.h>

#include "core/error.h"
#include "input/units.h"

void bpv_read_options_clear(struct bpv_read_options *options)
{
	g_clear_pointer(&options->channel, g_free);
	g_clear_pointer(&options->time, g_free);
	g_clear_pointer(&options->unit, g_free);
}

bool bpv_read_options_check(const struct bpv_read_options *options, GError **error)
{
	if (options->time && options->rate_hz)
		return bpv_fail(error, "--time has no effect with --rate; give one of them");
	if (options->time && !*options->time)
		return bpv_fail(error, "--time: expected COLUMN[:UNIT]");
	if (options->unit && !bpv_measure_unit(bpv_parse_unit(options->unit)))
		return bpv_fail(error, "--unit: '%s' is no unit of current, voltage or power",
				options->unit);
	return true;
}

bool bpv_apply_unit_option(const struct bpv_read_options *options, struct bpv_measure *measure,
			   GError **error)
{
	struct bpv_measure given = options->unit ? bpv_parse_unit(options->unit) : *measure;

	if (!measure->quantity)
		*measure = given;
	return (measure->quantity == given.quantity && measure->scale == given.scale) ||
	       bpv_fail(error, "its values have a unit of their own, which is not --unit %s",
			options->unit);
}

char *bpv_split_time_option(const char *time, struct bpv_measure *measure)
{
	const char *colon = strrchr(time, ':');

	*measure = colon ? bpv_parse_unit(colon + 1) : BPV_NO_MEASURE;
	if (measure->quantity == BPV_TIME)
		return g_strndup(time, colon - time);
	*measure = BPV_NO_MEASURE;
	return g_strdup(time);
}
