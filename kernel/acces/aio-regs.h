/* SPDX-License-Identifier: GPL-2.0 */
/* Registers of the ACCES mPCIe-AIO16-16F. All are 32 bits wide. */
#ifndef ACCES_AIO_REGS_H
#define ACCES_AIO_REGS_H

#include <linux/bits.h>

#define AIO_ADCS			2
#define AIO_ADC_INPUTS			8
#define AIO_CHANNELS			(AIO_ADCS * AIO_ADC_INPUTS)

/* Each tick of the sample clock puts a row in the FIFO: one word from each ADC. */
#define AIO_MAX_ROW_HZ			1000000
/* The vendor's sources give depths, and allow thresholds, of 2047 and 4095 rows. */
#define AIO_MIN_FIFO_ROWS		2047
/* If DMA waits for the threshold, this leaves it 0.4 ms to begin at the top rate. */
#define AIO_MAX_BLOCK_ROWS		1600

#define AIO_DMA_BAR			0

#define AIO_DMA_ADDR_LOW		0x10
#define AIO_DMA_ADDR_HIGH		0x14
#define AIO_DMA_LENGTH			0x18
#define AIO_DMA_COMMAND			0x1c
#define   AIO_DMA_START			BIT(2)
#define   AIO_DMA_ABORT			BIT(3)	/* written as a byte */

#define AIO_REG_BAR			2

#define AIO_RESET			0x00
#define   AIO_RESET_BOARD		BIT(0)	/* clears itself */
#define   AIO_RESET_FIFO		BIT(6)
#define AIO_BASE_CLOCK			0x0c
#define AIO_DIVISOR			0x10	/* 0: software starts each conversion */
#define AIO_GAINS(adc)			(0x18 + 4 * (adc))
#define   AIO_GAINS_BITS_PER_INPUT	4
#define AIO_FIFO_THRESHOLD		0x20
#define AIO_FIFO_COUNT			0x28	/* rows; words if the divisor is 0 */

#define AIO_FIFO_DATA			0x30
#define   AIO_WORD_INVALID		BIT(31)
#define   AIO_WORD_CHANNEL		GENMASK(23, 20)	/* the ADC, then its input */
#define   AIO_WORD_VALUE		GENMASK(15, 0)

#define AIO_CONTROL(adc)		(0x38 + 4 * (adc))
#define   AIO_CONTROL_LOAD		BIT(17)
#define   AIO_CONTROL_GO		BIT(16)
#define   AIO_CONTROL_INPUT		GENMASK(14, 12)	/* the last one, in a sequence */
#define   AIO_CONTROL_SINGLE_ENDED	BIT(11)
#define   AIO_CONTROL_GAIN		GENMASK(9, 7)
#define   AIO_CONTROL_SEQUENCE		BIT(5)
#define   AIO_CONTROL_NORMAL_SPEED	BIT(1)
#define   AIO_CONTROL_FIXED		(BIT(15) | BIT(6) | BIT(3) | BIT(2) | BIT(0))
#define AIO_NORMAL_SPEED_MAX_HZ		900000

/* Every write sets the enables, and clears the status bits that it has set. */
#define AIO_IRQ				0x40
#define   AIO_IRQ_ADC_STATUS		GENMASK(21, 16)
#define   AIO_IRQ_DMA_DONE		BIT(18)
#define   AIO_IRQ_TRIGGER		BIT(16)
#define   AIO_IRQ_ENABLE_DMA_DONE	BIT(2)
#define   AIO_IRQ_ENABLE_TRIGGER	BIT(0)

#define AIO_EXTERNAL			0x48

#endif
