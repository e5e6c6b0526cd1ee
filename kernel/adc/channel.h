/* SPDX-License-Identifier: GPL-2.0 */
/* One input of an ADC. */
#ifndef BPV_CHANNEL_H
#define BPV_CHANNEL_H

#include <linux/bpv.h>
#include <linux/iio/consumer.h>

#include "adc.h"
#include "capture/decode.h"
#include "quirks.h"

struct bpv_channel {
	struct iio_channel iio;
	const struct bpv_quirks *quirks;

	int scan_index; /* negative if it cannot be buffered */
	bool pollable;
	struct bpv_decoder scan_decoder;
	struct bpv_format format;
	u32 rate_millihz; /* what the driver declares, or 0 */

	/* Where the running source puts it in a scan; NULL if nowhere. */
	const struct bpv_decoder *decoder;
	unsigned int offset;
	bool rescaled;
};

int bpv_channel_init(struct bpv_channel *channel, struct iio_dev *adc, const char *name,
		     struct netlink_ext_ack *extack);

/* Writes the name that sysfs gives @spec. False if it is not a voltage, current or power input. */
bool bpv_channel_name(const struct iio_chan_spec *spec, char name[BPV_NAME_SIZE]);

/* Whether the driver gives another scale or offset than at first, or did at an earlier call. */
bool bpv_channel_rescaled(struct bpv_channel *channel);

#endif
