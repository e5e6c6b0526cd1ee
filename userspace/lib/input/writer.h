/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Writes samples as the plain CSV that bpv reads back. The caller checks the stream for errors. */
#ifndef BPV_INPUT_WRITER_H
#define BPV_INPUT_WRITER_H

#include <stdio.h>

#include "signal/source.h"

/* Keeps the unit, and the date and the limits where they are known. */
void bpv_write_header(FILE *stream, const struct bpv_signal *signal);

/* @rate_hz only decides how many digits the time needs. */
void bpv_write_sample(FILE *stream, double time_s, double rate_hz, float value);

/* Marks @lost samples, so that even one reads back as a gap. */
void bpv_write_gap(FILE *stream, uint64_t lost);

/* A whole file, in which the edge is at time 0. */
void bpv_write_boot(FILE *stream, const struct bpv_boot *boot);

/* The same, as a new file: it never overwrites. False with errno set, and then leaves no part. */
bool bpv_save_boot(const char *path, const struct bpv_boot *boot);

#endif
