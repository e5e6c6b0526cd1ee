/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_MOCK_ADC_H
#define BPV_MOCK_ADC_H

#include <linux/iio/iio.h>
#include <linux/platform_device.h>

#include "player.h"

#define MOCK_ADC_DRIVER "bpv-mock-adc"

enum mock_adc_mode {
	MOCK_ADC_BUFFER,
	MOCK_ADC_TRIGGER,
	MOCK_ADC_OWN_TRIGGER,
	MOCK_ADC_POLL,
};

/* The hardware, which outlives the binding of its driver. */
struct mock_adc {
	struct list_head node;
	struct platform_device *pdev;
	struct mock_player player;

	char name[32];
	enum mock_adc_mode mode;
	bool timestamps;
	unsigned int channels;
	unsigned int burst;
	struct iio_chan_spec specs[MOCK_MAX_INPUTS + 1];
	int scale[2]; /* whole and nano */
	int offset[2];

	bool refuse_start;
	u32 jitter_ns, busy_ns;
	u64 pushed;
	u64 starts;
};

extern struct platform_driver mock_adc_driver;

#endif
