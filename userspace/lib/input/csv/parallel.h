/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Scans the pieces of a large regular file on several processors, ahead of its reader. */
#ifndef BPV_INPUT_CSV_PARALLEL_H
#define BPV_INPUT_CSV_PARALLEL_H

#include "input/csv/layout.h"

struct bpv_parallel;

/* @layout, which must suit a scan, and @input must outlive it. */
struct bpv_parallel *bpv_parallel_new(const struct bpv_layout *layout, struct bpv_input *input);
void bpv_parallel_free(struct bpv_parallel *parallel);

/* Takes the input's next rows, or returns false if the reader has to read them itself. */
bool bpv_parallel_take(struct bpv_parallel *parallel, struct bpv_readings *readings);

#endif
