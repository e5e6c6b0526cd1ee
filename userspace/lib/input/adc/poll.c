// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>

#include "input/adc/adc.h"
#include "input/adc/sampler.h"
#include "core/error.h"

#define DEFAULT_RATE_HZ 100
#define MAX_RATE_HZ 1000

struct poll {
	struct bpv_sampler sampler;
	const struct iio_channel *channel;
	int64_t due_us;
};

static bool poll_read(struct bpv_sampler *sampler, struct bpv_batch *batch, GError **error)
{
	struct poll *poll = (struct poll *)sampler;
	int64_t period_us = G_USEC_PER_SEC / sampler->rate_hz;

	batch->count = ceil(BPV_BATCH_S * sampler->rate_hz);
	for (size_t i = 0; i < batch->count; i++) {
		int64_t now_us = g_get_monotonic_time();
		int result;

		if (poll->due_us > now_us)
			g_usleep(poll->due_us - now_us);
		now_us = g_get_monotonic_time();
		result = iio_channel_attr_read_double(poll->channel, "raw", &batch->codes[i]);
		if (result)
			return bpv_fail(error, "cannot read the ADC: %s", g_strerror(-result));
		batch->times_ns[i] = now_us * 1000;
		/* Readings that were missed are not made up in a burst. */
		poll->due_us = MAX(poll->due_us + period_us, now_us + period_us / 2);
	}
	return true;
}

static void poll_free(struct bpv_sampler *sampler)
{
	g_free(sampler);
}

struct bpv_sampler *bpv_poll_open(const struct iio_channel *channel, double rate_hz, GError **error)
{
	struct poll *poll;

	if (rate_hz > MAX_RATE_HZ) {
		(void)bpv_fail(
			error,
			"it has no usable buffer or trigger, and polling is limited to %d Hz",
			MAX_RATE_HZ);
		return NULL;
	}
	/* It converts at its own rate, whether it is read or not. */
	if (!rate_hz && bpv_is_ina2xx(channel))
		rate_hz = fmin(bpv_adc_rate_hz(channel), MAX_RATE_HZ);
	poll = g_new0(struct poll, 1);
	poll->sampler = (struct bpv_sampler){ poll_read, poll_free, BPV_TIMING_POLLED,
					      rate_hz ?: DEFAULT_RATE_HZ };
	poll->channel = channel;
	poll->due_us = g_get_monotonic_time();
	return &poll->sampler;
}
