/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kinds of file, each of which is a source. Errors do not name the file. */
#ifndef BPV_INPUT_FORMATS_H
#define BPV_INPUT_FORMATS_H

#include "input/input.h"
#include "signal/source.h"

/* Beyond this a number is an instrument's mark for overload, such as SCPI's 9.9e37. */
#define BPV_MAX_READING 1e18

/* A line of a CSV file that starts so marks lost samples. */
#define BPV_GAP_MARK "# gap"

/* The content decides the format. @name, which may be "-", and @options must outlive the source. */
struct bpv_source *bpv_file_open(const char *name, const struct bpv_read_options *options,
				 GError **error);

struct bpv_zip;

/* These take over @input or @zip, also on failure. */
struct bpv_source *bpv_csv_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error);
struct bpv_source *bpv_wav_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error);
struct bpv_source *bpv_ppk2_open(struct bpv_zip *zip, const struct bpv_read_options *options,
				 GError **error);
struct bpv_source *bpv_sigrok_open(struct bpv_zip *zip, const struct bpv_read_options *options,
				   GError **error);

#endif
