// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "input/adc/adc.h"
#include "input/adc/sampler.h"
#include "core/error.h"

#define DEFAULT_RATE_HZ 100
#define MAX_RATE_HZ 1000

struct poll {
	struct bpv_sampler sampler;
	const struct iio_channel *channel; /* or else NULL, and there is a file */
	const char *attribute;
	int fd;
	int64_t due_us;
};

/* Returns 0, or a negative errno. */
static int read_code(const struct poll *poll, double *code)
{
	char text[32] = { 0 }, *end;

	if (poll->channel)
		return iio_channel_attr_read_double(poll->channel, poll->attribute, code);
	if (pread(poll->fd, text, sizeof(text) - 1, 0) < 0)
		return -errno;
	*code = g_ascii_strtod(text, &end);
	return end > text && isfinite(*code) ? 0 : -EINVAL;
}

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
		result = read_code(poll, &batch->codes[i]);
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
	struct poll *poll = (struct poll *)sampler;

	if (!poll->channel)
		close(poll->fd);
	g_free(poll);
}

static struct poll *new_poll(double rate_hz, GError **error)
{
	struct poll *poll;

	if (rate_hz > MAX_RATE_HZ) {
		(void)bpv_fail(
			error,
			"it has no usable buffer or trigger, and polling is limited to %d Hz",
			MAX_RATE_HZ);
		return NULL;
	}
	poll = g_new0(struct poll, 1);
	poll->sampler = (struct bpv_sampler){ poll_read, poll_free, BPV_TIMING_POLLED,
					      rate_hz ?: DEFAULT_RATE_HZ };
	poll->due_us = g_get_monotonic_time();
	return poll;
}

struct bpv_sampler *bpv_poll_open(const struct iio_channel *channel, double rate_hz, GError **error)
{
	struct poll *poll;

	/* It converts at its own rate, whether it is read or not. */
	if (!rate_hz && bpv_is_ina2xx(channel))
		rate_hz = fmin(bpv_adc_rate_hz(channel), MAX_RATE_HZ);
	poll = new_poll(rate_hz, error);
	if (!poll)
		return NULL;
	poll->channel = channel;
	poll->attribute = "raw";
	return &poll->sampler;
}

struct bpv_sampler *bpv_poll_open_hwmon(const struct bpv_hwmon_channel *channel, double rate_hz,
					GError **error)
{
	struct poll *poll = new_poll(rate_hz, error);

	if (!poll)
		return NULL;
	poll->channel = channel->remote;
	poll->attribute = "input";
	if (channel->path)
		poll->fd = open(channel->path, O_RDONLY | O_CLOEXEC);
	if (poll->fd >= 0)
		return &poll->sampler;
	(void)bpv_fail(error, "%s: %s", channel->path, g_strerror(errno));
	g_free(poll);
	return NULL;
}
