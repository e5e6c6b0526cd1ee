/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reads the board's buffer through the IIO character device. */
#ifndef BPV_KSELFTEST_READER_H
#define BPV_KSELFTEST_READER_H

#include "board.h"

struct reader {
	const char *folder;
	uint16_t mask;
	int fd;
};

struct scan {
	int16_t values[BOARD_CHANNELS]; /* by channel; 0 for those not in the mask */
	int64_t time_ns; /* on CLOCK_MONOTONIC */
};

/* Returns 0, or the negative errno with which the buffer refused to start. */
int reader_start(struct reader *reader, const char *folder, uint16_t mask);
void reader_stop(struct reader *reader);

/* Waits for the next @count scans, and returns a new array of them. NULL sets errno. */
struct scan *reader_take(struct reader *reader, size_t count);

#endif
