/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The options that `train`, `evaluate` and `import` pass to training. */
#ifndef BPV_TRAIN_OPTIONS_H
#define BPV_TRAIN_OPTIONS_H

#include "model/train.h"

struct bpv_train_flags {
	double resolution_s, seed;
	char *x_shift, *y_shift;
};

/* clang-format off */
#define BPV_TRAIN_FLAG_ENTRIES(flags) \
	{ "aim-x-shift", 0, 0, G_OPTION_ARG_STRING, &(flags).x_shift, \
	  "aim: seconds of shift (default: 2 to 10% of the length)", "MIN:MAX" }, \
	{ "aim-y-shift", 0, 0, G_OPTION_ARG_STRING, &(flags).y_shift, \
	  "aim: standard deviations of shift (default: 4:5)", "MIN:MAX" }

#define BPV_TRAIN_FLAG_NUMBERS(flags) \
	{ "resolution", &(flags).resolution_s, BPV_POSITIVE, \
	  "Seconds for each point of the model (default: found)", "S" }, \
	{ "seed", &(flags).seed, BPV_WHOLE, "The seed of random choices (default: 0)", "N" }
/* clang-format on */

bool bpv_train_flags_apply(const struct bpv_train_flags *flags, struct bpv_train_options *options,
			   GError **error);

struct bpv_log_flags {
	char *path, *edge;
};

/* clang-format off */
#define BPV_LOG_FLAG_ENTRIES(flags) \
	{ "log", 0, 0, G_OPTION_ARG_FILENAME, &(flags).path, \
	  "Name the places of findings from a good boot's console log", "FILE" }, \
	{ "log-edge", 0, 0, G_OPTION_ARG_STRING, &(flags).edge, \
	  "The log's time at power-on (default: 0)", "TIME" }
/* clang-format on */

/* Sets *@log to a new array of struct bpv_place, if one is given. */
bool bpv_log_flags_read(const struct bpv_log_flags *flags, GArray **log, GError **error);

#endif
