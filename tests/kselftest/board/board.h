/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The board and its model, as tests see them. A call that fails ends the test. */
#ifndef BPV_KSELFTEST_BOARD_H
#define BPV_KSELFTEST_BOARD_H

#include <stdbool.h>

#include "kselftest/lib/system.h"

#define BOARD_NAME "mpcie-aio16-16f"
#define BOARD_SLOT "0000:00:04.0"
#define BOARD_CHANNELS 16
/* In the default range of 10.24 V. */
#define BOARD_VOLTS_PER_CODE (10.24 / 32768)

/* A fresh driver on a faultless board, with 0 V on all inputs. Returns the IIO device's folder. */
const char *board_set_up(unsigned int rate_hz);
void board_bind(bool bound);

/* Sends one of the commands that bpv-board-model --help lists. */
void model(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* One of the counts that the model's "status" tells. */
int64_t model_count(const char *name);
/* The true time from one scan to the next, from the model's log. */
double model_scan_interval_ns(void);

/* One of the driver's attributes. */
int64_t board_count(const char *attribute);

#endif
