/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The fast path for rows of plain numbers, which it reads in place. It stops at any row that needs
 * thought, so it gives the same readings as splitting each row into cells.
 */
#ifndef BPV_INPUT_CSV_SCAN_H
#define BPV_INPUT_CSV_SCAN_H

#include "input/csv/layout.h"

bool bpv_scan_suits(const struct bpv_layout *layout);

/*
 * Moves *@text past up to @room rows, and returns how many. Without a clock, each gets time 0. It
 * may use 8 bytes from @end on.
 */
size_t bpv_scan_rows(const struct bpv_layout *layout, char **text, char *end, double *times_s,
		     float *values, size_t room);

#endif
