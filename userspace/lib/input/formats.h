/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kinds of source, for bpv_source_open() and the fuzzers. Errors do not name the file. */
#ifndef BPV_INPUT_FORMATS_H
#define BPV_INPUT_FORMATS_H

#include "input/input.h"

/* The most readings in a block: few enough for the processor's cache. */
#define BPV_BLOCK_READINGS 8192

/* Beyond this a number is an instrument's mark for overload, such as SCPI's 9.9e37. */
#define BPV_MAX_READING 1e18

/* A line of a CSV file that starts so marks lost samples. */
#define BPV_GAP_MARK "# gap"

/* These take over @input, also on failure. */
struct bpv_source *bpv_csv_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error);
struct bpv_source *bpv_wav_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error);

/* Sets what a source that knows nothing of its signal would. */
void bpv_source_init(struct bpv_source *source, const struct bpv_source_ops *ops);

#endif
