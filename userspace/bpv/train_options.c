// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "train_options.h"

#include <math.h>

#include "core/error.h"
#include "model/console.h"

static bool parse_range(const char *option, const char *text, double range[2], GError **error)
{
	char *colon, *end = NULL;

	if (!text)
		return true;
	range[0] = g_ascii_strtod(text, &colon);
	if (*colon == ':')
		range[1] = g_ascii_strtod(colon + 1, &end);
	if (!end || *end || !(range[0] > 0 && range[0] <= range[1] && isfinite(range[1])))
		return bpv_fail(error, "%s: '%s' is not MIN:MAX, with 0 < MIN <= MAX", option,
				text);
	return true;
}

bool bpv_train_flags_apply(const struct bpv_train_flags *flags, struct bpv_train_options *options,
			   GError **error)
{
	options->resolution_s = flags->resolution_s;
	options->seed = flags->seed;
	return parse_range("--aim-x-shift", flags->x_shift, options->aim_shift_s, error) &&
	       parse_range("--aim-y-shift", flags->y_shift, options->aim_shift_deviations, error);
}

bool bpv_log_flags_read(const struct bpv_log_flags *flags, GArray **log, GError **error)
{
	if (!flags->path)
		return !flags->edge || bpv_fail(error, "--log-edge needs --log");
	*log = bpv_console_read(flags->path, flags->edge, error);
	return *log;
}
