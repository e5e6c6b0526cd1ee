/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The source for what the user named: an ADC, a file, or several files in a row. */
#ifndef BPV_INPUT_PARTS_H
#define BPV_INPUT_PARTS_H

#include "input/options.h"
#include "signal/source.h"

/*
 * Gives a timeline. Each of the @count @names is a file, "-" for standard input, or an ADC:
 * "iio:[//HOST/]ADC". Each error starts with one of them. Unless @starts is NULL, it gains a
 * uint64_t as each is opened: the readings before it. All of these must outlive the source.
 */
struct bpv_source *bpv_parts_open(char *const *names, size_t count,
				  const struct bpv_read_options *options, GArray *starts,
				  GError **error);

#endif
