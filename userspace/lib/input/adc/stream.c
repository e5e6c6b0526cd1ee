// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <math.h>
#include <string.h>

#include "input/adc/sampler.h"
#include "core/error.h"

#define CLOCK "current_timestamp_clock"
#define MIN_SCANS 4
#define UNKNOWN_RATE_HZ 100
/* What the kernel holds for a reader that stalls. It refuses a buffer of many megabytes. */
#define BACKLOG_S 20.0
#define MAX_BACKLOG_BYTES (2 << 20)
#define SILENCE_S 5
/* No crystal or RC oscillator is further from its nominal rate. */
#define RATE_TOLERANCE 0.1

struct stream {
	struct bpv_sampler sampler;
	const struct iio_device *adc;
	struct iio_channel *channel, *stamps;
	struct iio_data_format format;
	struct iio_buffer *buffer;
	bool filled; /* the buffer holds scans that were not passed on yet */
	char old_clock[32];

	double backlog_s, lag_s;
	int64_t read_us;
};

static bool is_driven_by(const struct iio_channel *channel, const char *prefix)
{
	return g_str_has_prefix(iio_device_get_name(iio_channel_get_device(channel)) ?: "", prefix);
}

bool bpv_is_ina2xx(const struct iio_channel *channel)
{
	return is_driven_by(channel, "ina2");
}

struct iio_data_format bpv_channel_format(const struct iio_channel *channel)
{
	struct iio_data_format format = *iio_channel_get_data_format(channel);

	if (bpv_is_ina2xx(channel) && (iio_channel_get_type(channel) == IIO_CURRENT ||
				       !strcmp(iio_channel_get_id(channel), "voltage0")))
		format.is_signed = true;
	if (is_driven_by(channel, "mcp391"))
		format.is_be = G_BYTE_ORDER == G_BIG_ENDIAN;
	return format;
}

bool bpv_stream_prepare(const struct iio_channel *channel)
{
	const struct iio_device *adc = iio_channel_get_device(channel), *trigger = NULL;
	g_autofree char *own = NULL;

	/* After a bus error, stopping an INA2xx's buffer makes its driver use a freed task. */
	if (!iio_channel_is_scan_element(channel) || bpv_is_ina2xx(channel))
		return false;
	if (iio_device_get_trigger(adc, &trigger) == -ENOENT || trigger)
		return true;
	own = g_strdup_printf("%s-dev%s", iio_device_get_name(adc) ?: "",
			      iio_device_get_id(adc) + strlen("iio:device"));
	return bpv_adc_set_trigger(adc, own, NULL);
}

static int64_t decode(const uint8_t *bytes, const struct iio_data_format *format)
{
	unsigned int size = format->length / 8, unused = 64 - format->bits;
	uint64_t code = 0;

	for (unsigned int i = 0; i < size; i++)
		code = code << 8 | bytes[format->is_be ? i : size - 1 - i];
	code = code >> format->shift << unused;
	return format->is_signed ? (int64_t)code >> unused : (int64_t)(code >> unused);
}

static bool is_decodable(const struct iio_data_format *format)
{
	return format->bits && format->length <= 64 &&
	       format->bits + format->shift <= format->length;
}

static void unpack(const struct stream *stream, struct bpv_batch *batch)
{
	const uint8_t *start = iio_buffer_start(stream->buffer),
		      *end = iio_buffer_end(stream->buffer);
	const uint8_t *code = iio_buffer_first(stream->buffer, stream->channel);
	ptrdiff_t step = iio_buffer_step(stream->buffer);

	batch->count = (end - start) / step;
	for (size_t i = 0; i < batch->count; i++)
		batch->codes[i] = decode(code + i * step, &stream->format);
	if (stream->stamps) {
		const struct iio_data_format *format = iio_channel_get_data_format(stream->stamps);
		const uint8_t *stamp = iio_buffer_first(stream->buffer, stream->stamps);

		for (size_t i = 0; i < batch->count; i++)
			batch->times_ns[i] = decode(stamp + i * step, format);
	}
}

static bool refill(struct stream *stream, GError **error)
{
	ssize_t result = iio_buffer_refill(stream->buffer);

	if (result == -ETIMEDOUT)
		return bpv_fail(error, "the ADC has stopped sending samples");
	return result > 0 ||
	       bpv_fail(error, "lost the ADC: %s", g_strerror(result ? -result : EIO));
}

/* Without timestamps a loss leaves no trace, so reading must stop before there can be one. */
static bool keeps_up(struct stream *stream, size_t count, GError **error)
{
	int64_t now_us = g_get_monotonic_time();
	double lag_s = stream->lag_s + (now_us - stream->read_us) / (double)G_USEC_PER_SEC;

	stream->lag_s = MAX(0, lag_s - (1 + RATE_TOLERANCE) * count / stream->sampler.rate_hz);
	stream->read_us = now_us;
	return lag_s < stream->backlog_s ||
	       bpv_fail(error,
			"reading fell %.1f s behind, and without timestamps "
			"the lost samples cannot be placed",
			lag_s);
}

static bool stream_read(struct bpv_sampler *sampler, struct bpv_batch *batch, GError **error)
{
	struct stream *stream = (struct stream *)sampler;

	if (!stream->filled && !refill(stream, error))
		return false;
	stream->filled = false;
	unpack(stream, batch);
	return sampler->timing != BPV_TIMING_NONE || keeps_up(stream, batch->count, error);
}

static void stream_free(struct bpv_sampler *sampler)
{
	struct stream *stream = (struct stream *)sampler;

	g_clear_pointer(&stream->buffer, iio_buffer_destroy);
	if (*stream->old_clock)
		(void)!iio_device_attr_write(stream->adc, CLOCK, stream->old_clock);
	g_free(stream);
}

static void enable_all(const struct stream *stream)
{
	g_autoptr(GPtrArray) channels = bpv_adc_channels(stream->adc);

	for (size_t i = 0; i < channels->len; i++)
		iio_channel_enable(channels->pdata[i]);
}

static bool start(struct stream *stream, GError **error)
{
	double rate_hz = stream->sampler.rate_hz ?: UNKNOWN_RATE_HZ;
	size_t scans = CLAMP(BPV_BATCH_S * rate_hz, MIN_SCANS, BPV_BLOCK_READINGS);
	size_t scan_bytes = MAX(iio_device_get_sample_size(stream->adc), 1);
	unsigned int blocks =
		MAX(MIN(BACKLOG_S * rate_hz, (double)MAX_BACKLOG_BYTES / scan_bytes) / scans, 2);
	struct iio_context *context = (struct iio_context *)iio_device_get_context(stream->adc);
	int result = iio_device_set_kernel_buffers_count(stream->adc, blocks);

	if (!result)
		result = iio_context_set_timeout(context, 1000 * (SILENCE_S + scans / rate_hz));
	g_clear_pointer(&stream->buffer, iio_buffer_destroy);
	if (!result)
		stream->buffer = iio_device_create_buffer(stream->adc, scans, false);
	if (!stream->buffer)
		return bpv_fail(error, "cannot start the ADC's buffer: %s",
				g_strerror(result ? -result : errno));
	stream->backlog_s = blocks * scans / rate_hz;
	stream->read_us = g_get_monotonic_time();
	stream->filled = true;
	return refill(stream, error);
}

/* Whether the first scans' stamps rise, each by more than a driver needs to push a burst. */
static bool stamps_are_times(const struct stream *stream)
{
	g_autofree struct bpv_batch *batch = g_new0(struct bpv_batch, 1);
	double period_ns = 1e9 / (stream->sampler.rate_hz ?: 1e6);
	size_t spaced = 0;

	unpack(stream, batch);
	for (size_t i = 1; i < batch->count; i++) {
		double step_ns = (double)batch->times_ns[i] - batch->times_ns[i - 1];

		if (step_ns < 0 || step_ns > 1e9 * SILENCE_S + 2 * period_ns)
			return false;
		spaced += step_ns > period_ns / 4;
	}
	return 2 * spaced >= batch->count;
}

/* The wall clock can be set. While another reader runs, the clock stays what that one chose. */
static void choose_clock(struct stream *stream)
{
	if (iio_device_attr_read(stream->adc, CLOCK, stream->old_clock,
				 sizeof(stream->old_clock)) <= 0 ||
	    iio_device_attr_write(stream->adc, CLOCK, "boottime") < 0)
		*stream->old_clock = '\0';
}

static bool start_with_stamps(struct stream *stream, GError **error)
{
	choose_clock(stream);
	iio_channel_enable(stream->stamps);
	if (!start(stream, error))
		return false;
	/* When another reader has a higher channel, the kernel gives its samples as our stamps. */
	if (!stamps_are_times(stream)) {
		g_clear_pointer(&stream->buffer, iio_buffer_destroy);
		enable_all(stream);
		if (!start(stream, error))
			return false;
	}
	if (stamps_are_times(stream))
		stream->sampler.timing = BPV_TIMING_SAMPLED;
	return true;
}

static bool set_up(struct stream *stream, GError **error)
{
	if (!is_decodable(&stream->format))
		return bpv_fail(error, "its samples have a format that bpv cannot decode");
	iio_channel_enable(stream->channel);
	/* These drivers send every channel, whichever were asked for. */
	if (is_driven_by(stream->channel, "ad760") || is_driven_by(stream->channel, "ad7616"))
		enable_all(stream);
	stream->stamps = iio_device_find_channel(stream->adc, "timestamp", false);
	if (stream->stamps && !is_decodable(iio_channel_get_data_format(stream->stamps)))
		stream->stamps = NULL;
	if (!(stream->stamps ? start_with_stamps : start)(stream, error))
		return false;
	return stream->sampler.timing != BPV_TIMING_NONE || stream->sampler.rate_hz ||
	       bpv_fail(error, "it tells neither its rate nor its samples' times; give --rate");
}

struct bpv_sampler *bpv_stream_open(struct iio_channel *channel, double rate_hz, GError **error)
{
	struct stream *stream = g_new0(struct stream, 1);

	stream->sampler =
		(struct bpv_sampler){ stream_read, stream_free, BPV_TIMING_NONE, rate_hz };
	stream->adc = iio_channel_get_device(channel);
	stream->channel = channel;
	stream->format = bpv_channel_format(channel);
	if (set_up(stream, error))
		return &stream->sampler;
	stream_free(&stream->sampler);
	return NULL;
}
