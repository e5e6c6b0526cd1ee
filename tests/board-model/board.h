/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The board behind its two BARs: ADCs, FIFO, DMA engine and interrupt status. It is written from
 * the vendor's description and shares nothing with the driver, so that the two check each other.
 */
#ifndef MODEL_BOARD_H
#define MODEL_BOARD_H

#include "input.h"
#include "memory.h"

#define BOARD_INPUTS 16
#define BOARD_DMA_BAR 0
#define BOARD_REGISTER_BAR 2
#define BOARD_BAR_SIZE 4096

/* The depth of the real FIFO. */
#define BOARD_FIFO_ROWS 4095
/*
 * The guest's clocks run on while the host keeps it from running, which no gateway has to bear.
 * So by default the FIFO is deep enough for that, and it overflows only when a test asks.
 */
#define BOARD_ELASTIC_ROWS (1U << 22)

/* What tests may set, after board_advance(). A reset of the board keeps it. */
struct board_settings {
	uint32_t fifo_rows;
	bool eager_dma; /* rows move as they come, not once they reach the threshold */
	uint32_t interrupts_to_lose;
	uint32_t rows_to_drop; /* DMA stalls until the real FIFO has dropped this many */
	uint32_t pad_after; /* DMA adds an invalid word after so many, unless this is 0 */
	uint32_t words_to_spoil; /* conversions of input 0 that give an invalid word */
};

struct board_counts {
	uint64_t starts, rows, dropped_rows, interrupts, lost_interrupts, padding;
};

struct board;

struct board *board_new(const struct memory *memory);
void board_reset(struct board *board);
void board_set_bus_master(struct board *board, bool master);

struct input *board_input(struct board *board, unsigned int channel);
struct board_settings *board_settings(struct board *board);
const struct board_counts *board_counts(const struct board *board);

/* Makes the sample clock fast by @ppm. */
void board_skew(struct board *board, double ppm);
/* A frozen sample clock makes no rows. */
void board_freeze(struct board *board, bool frozen);

/* When @channel is next converted, or now if it is not being sampled. */
double board_next_conversion_ns(const struct board *board, unsigned int channel);

/* Does all that was due by now. Call it before anything else that looks at the board. */
void board_advance(struct board *board);
/* When to call board_advance() at the latest, or INT64_MAX. */
int64_t board_deadline_ns(const struct board *board);

uint32_t board_read(struct board *board, int bar, uint32_t offset, unsigned int width);
void board_write(struct board *board, int bar, uint32_t offset, unsigned int width, uint32_t value);
bool board_interrupting(const struct board *board);

#endif
