/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The two ways to get samples from an ADC's channel: from its buffer, or by asking for each. */
#ifndef BPV_ADC_SAMPLER_H
#define BPV_ADC_SAMPLER_H

#include "input/adc/adc.h"
#include "input/adc/hwmon.h"
#include "signal/source.h"

/* How long a read takes, and so how soon a stop or an alarm is noticed. */
#define BPV_BATCH_S 0.05

struct bpv_batch {
	size_t count;
	double codes[BPV_BLOCK_READINGS];
	int64_t times_ns[BPV_BLOCK_READINGS]; /* on any steady clock, unless the timing is none */
};

/* The first member of each kind of sampler. */
struct bpv_sampler {
	bool (*read)(struct bpv_sampler *sampler, struct bpv_batch *batch, GError **error);
	void (*free)(struct bpv_sampler *sampler);
	enum bpv_timing timing;
	double rate_hz; /* nominal; 0 if only the times tell */
};

/* Whether the channel has a safe buffer and, if it needs one, a trigger. It selects the ADC's own. */
bool bpv_stream_prepare(const struct iio_channel *channel);
struct bpv_sampler *bpv_stream_open(struct iio_channel *channel, double rate_hz, GError **error);

/* @rate_hz may be 0. */
struct bpv_sampler *bpv_poll_open(const struct iio_channel *channel, double rate_hz,
				  GError **error);
struct bpv_sampler *bpv_poll_open_hwmon(const struct bpv_hwmon_channel *channel, double rate_hz,
					GError **error);

bool bpv_is_ina2xx(const struct iio_channel *channel);

/* The channel's format, put right where its driver is known to misstate it. */
struct iio_data_format bpv_channel_format(const struct iio_channel *channel);

#endif
