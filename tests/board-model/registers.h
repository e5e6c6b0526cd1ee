/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef MODEL_REGISTERS_H
#define MODEL_REGISTERS_H

enum {
	DMA_ADDRESS_LOW = 0x10,
	DMA_ADDRESS_HIGH = 0x14,
	DMA_LENGTH = 0x18,
	DMA_COMMAND = 0x1c,
};

#define DMA_START 4
#define DMA_ABORT 8

enum {
	REG_RESET = 0x00,
	REG_BASE_CLOCK = 0x0c,
	REG_DIVISOR = 0x10,
	REG_SCAN_DIVISOR = 0x14,
	REG_GAINS_0 = 0x18,
	REG_GAINS_1 = 0x1c,
	REG_THRESHOLD = 0x20,
	REG_FIFO_COUNT = 0x28,
	REG_FIFO_DATA = 0x30,
	REG_CONTROL_0 = 0x38,
	REG_CONTROL_1 = 0x3c,
	REG_INTERRUPTS = 0x40,
	REG_EXTERNAL = 0x48,
	REG_REVISION = 0x68,
};

#define RESET_BOARD (1U << 0)
#define RESET_FIFO (1U << 6)

#define CONTROL_SCAN_MODE (1U << 18)
#define CONTROL_LOAD (1U << 17)
#define CONTROL_GO (1U << 16)
#define CONTROL_INPUT(control) ((control) >> 12 & 7)
#define CONTROL_GAIN(control) ((control) >> 7 & 7)
#define CONTROL_SEQUENCER(control) ((control) >> 4 & 3)
#define CONTROL_NORMAL_SPEED (1U << 1)
/* With single-ended inputs, which are all that the model has. */
#define CONTROL_REQUIRED 0x884dU
#define SEQUENCER_ON 2

#define WORD_INVALID (1U << 31)
#define WORD_RUNNING (1U << 30)
#define WORD_CHANNEL_SHIFT 20
#define WORD_GAIN_SHIFT 16

/* Each event's enable is the bit 16 places below its status. */
#define STATUS_SHIFT 16
#define STATUS_TRIGGER (1U << 16)
#define STATUS_DMA_DONE (1U << 18)
#define STATUS_ALMOST_FULL (1U << 20)

#endif
