/* SPDX-License-Identifier: GPL-2.0 */
/* Which channels an ADC's scans hold, and where. All of these need the driver to be bound. */
#ifndef BPV_LAYOUT_H
#define BPV_LAYOUT_H

#include "source.h"

/*
 * Fills the zeroed @mask with a scan that holds the intake's channels and, where it can be
 * foreseen, is the very scan that the ADC will make. False if the ADC can make none.
 */
bool bpv_layout_choose(const struct bpv_intake *intake, unsigned long *mask);

/* The bytes that @mask's channels up to @last take. Fills @offsets, by scan index, unless NULL. */
unsigned int bpv_layout_measure(struct iio_dev *adc, const unsigned long *mask, unsigned int last,
				unsigned int *offsets);

bool bpv_layout_has_timestamp(const struct iio_dev *adc);

/* Whether a buffer with @mask gets its own channels from the scan that the ADC now makes. */
bool bpv_layout_keeps_channels(struct iio_dev *adc, const unsigned long *mask);

/* And whether it gets the timestamp. */
bool bpv_layout_keeps_timestamp(struct iio_dev *adc, const unsigned long *mask);

#endif
