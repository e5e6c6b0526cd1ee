/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The options that `train` and `evaluate` pass to a detector. */
#ifndef BPV_TRAIN_OPTIONS_H
#define BPV_TRAIN_OPTIONS_H

#include "model/train.h"

struct bpv_tuning {
	double resolution_s, seed;
	char *x_shift, *y_shift;
};

/* clang-format off */
#define BPV_TUNING_ENTRIES(tuning) \
	{ "aim-x-shift", 0, 0, G_OPTION_ARG_STRING, &(tuning).x_shift, \
	  "aim: seconds of shift (default: 2 to 10% of the length)", "MIN:MAX" }, \
	{ "aim-y-shift", 0, 0, G_OPTION_ARG_STRING, &(tuning).y_shift, \
	  "aim: standard deviations of shift (default: 4:5)", "MIN:MAX" }

#define BPV_TUNING_NUMBERS(tuning) \
	{ "resolution", &(tuning).resolution_s, BPV_POSITIVE, \
	  "Seconds for each point of the model (default: found)", "S" }, \
	{ "seed", &(tuning).seed, BPV_WHOLE, "The seed of random choices (default: 0)", "N" }
/* clang-format on */

bool bpv_tuning_apply(const struct bpv_tuning *tuning, struct bpv_train_options *options,
		      GError **error);

#endif
