/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of chips and their drivers that IIO does not tell. */
#ifndef BPV_QUIRKS_H
#define BPV_QUIRKS_H

#include <linux/types.h>

struct iio_dev;

/* Bits that the driver sets once, and that a reset of the chip changes behind its back. */
struct bpv_volatile_bits {
	u8 reg;
	u16 mask; /* 0 if none are known */
	u16 after_reset, wanted;
};

struct bpv_quirks {
	const char *prefix; /* of the IIO device's name */
	bool cpu_order; /* whatever the scan type says */
	bool whole_scan; /* it pushes all channels, whatever the mask says */
	/*
	 * The driver's thread exits at a bus error, and the driver later stops that freed task.
	 * The chip converts all the time, so polling at its rate loses nothing.
	 */
	bool unsafe_buffer;
	bool signed_shunt; /* voltage0 and the current, whatever the scan type says */
	bool forgets_settings; /* the driver writes a setting to the chip only when it is given one */
	u16 shunt_limit; /* the code at which those two channels saturate, at a gain of 1 */
	struct bpv_volatile_bits lost;
};

const struct bpv_quirks *bpv_quirks_of(const struct iio_dev *adc);

#endif
