// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/adc/live.h"

#include <math.h>
#include <string.h>

#include "input/adc/pace.h"
#include "input/adc/sampler.h"
#include "core/error.h"

struct live {
	struct bpv_source source;
	const struct bpv_read_options *options;
	struct iio_context *context;
	struct bpv_sampler *sampler;
	struct bpv_adc_scaling scaling;

	struct bpv_batch batch;
	size_t taken; /* of the batch */
	uint64_t count; /* of all readings */
	struct bpv_pace pace;
	int64_t first_ns, last_ns;
	bool ended;

	float values[BPV_BLOCK_READINGS];
	double times_s[BPV_BLOCK_READINGS];
};

char *bpv_live_split(const char *name, const char **adc)
{
	size_t length;

	*adc = name + strlen(BPV_LIVE_PREFIX);
	if (!g_str_has_prefix(*adc, "//"))
		return NULL;
	name = *adc + strlen("//");
	length = strcspn(name, "/");
	*adc = name + length + !!name[length];
	return g_strndup(name, length);
}

static float to_value(const struct live *live, double code)
{
	return (code + live->scaling.offset) * live->scaling.scale;
}

/* Passes on the batch up to the next loss, or to the end of the duration. */
static bool take_readings(struct live *live, struct bpv_readings *readings, GError **error)
{
	const struct bpv_batch *batch = &live->batch;
	double duration_s = live->options->duration_s ?: INFINITY;

	for (; live->taken < batch->count; live->taken++, live->count++) {
		double time_s = live->count / live->sampler->rate_hz;
		uint64_t lost = 0;

		if (live->sampler->timed) {
			int64_t time_ns = batch->times_ns[live->taken];

			if (time_ns < live->last_ns)
				return bpv_fail(error, "the ADC's timestamps went backwards");
			lost = live->count ? bpv_pace_step(&live->pace, time_ns - live->last_ns) :
					     0;
			if (lost && readings->count)
				break;
			live->last_ns = time_ns;
			time_s = (time_ns - live->first_ns) / 1e9;
		}
		live->ended = time_s >= duration_s;
		if (live->ended)
			break;
		readings->lost += lost;
		live->times_s[readings->count] = time_s;
		live->values[readings->count++] = to_value(live, batch->codes[live->taken]);
	}
	return true;
}

static bool live_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct live *live = (struct live *)source;
	const gint *stop = live->options->stop;

	readings->values = live->values;
	readings->times_s = live->sampler->timed ? live->times_s : NULL;
	if (live->taken == live->batch.count && !live->ended) {
		live->ended = stop && g_atomic_int_get(stop);
		live->taken = 0;
		if (!live->ended && !live->sampler->read(live->sampler, &live->batch, error))
			return false;
	}
	return live->ended || take_readings(live, readings, error);
}

static void live_free(struct bpv_source *source)
{
	struct live *live = (struct live *)source;

	if (live->sampler)
		live->sampler->free(live->sampler);
	g_clear_pointer(&live->context, iio_context_destroy);
	g_free(live);
}

static const struct bpv_source_ops live_ops = { .read = live_read, .free = live_free };

static void describe(struct live *live, const struct iio_channel *channel)
{
	struct iio_data_format format = bpv_channel_format(channel);
	struct bpv_signal *signal = &live->source.signal;

	live->source.channel = g_strdup(iio_channel_get_id(channel));
	live->scaling = bpv_adc_scaling(channel);
	signal->unit = live->scaling.unit;
	signal->live = true;
	if (iio_channel_is_scan_element(channel) && format.bits) {
		double least = format.is_signed ? -ldexp(1, format.bits - 1) : 0;
		float low = to_value(live, least),
		      high = to_value(live, least + ldexp(1, format.bits) - 1);

		signal->clip_low = MIN(low, high);
		signal->clip_high = MAX(low, high);
	}
}

static bool start(struct live *live, struct iio_channel *channel, GError **error)
{
	double rate_hz = live->options->rate_hz;
	bool streams = bpv_stream_prepare(channel);

	/* Where the ADC has no rate of its own, the user's says what it is. */
	if (streams && rate_hz && bpv_adc_rate_hz(channel) &&
	    !bpv_adc_set_rate(channel, rate_hz, error))
		return false;
	describe(live, channel);
	if (streams)
		live->sampler =
			bpv_stream_open(channel, bpv_adc_rate_hz(channel) ?: rate_hz, error);
	else
		live->sampler = bpv_poll_open(channel, rate_hz, error);
	live->source.signal.epoch_us = g_get_real_time();
	if (!live->sampler || !live->sampler->read(live->sampler, &live->batch, error))
		return false;
	if (!live->sampler->timed) {
		live->source.signal.rate_hz = live->sampler->rate_hz;
		return true;
	}
	bpv_pace_init(&live->pace, live->batch.times_ns, live->batch.count, live->sampler->rate_hz);
	live->first_ns = live->last_ns = live->batch.times_ns[0];
	return true;
}

struct bpv_source *bpv_live_open(const char *name, const struct bpv_read_options *options,
				 GError **error)
{
	struct live *live = g_new0(struct live, 1);
	g_autoptr(bpv_source) source = &live->source;
	g_autofree char *host = bpv_live_split(name, &name);
	struct iio_channel *channel;
	struct iio_device *adc;

	bpv_source_init(source, &live_ops);
	live->options = options;
	live->context = bpv_adc_connect(host, error);
	adc = live->context ? bpv_adc_find(live->context, name, error) : NULL;
	channel = adc ? bpv_adc_find_channel(adc, options->channel, error) : NULL;
	if (!channel || !bpv_adc_reclaim(adc, error) || !start(live, channel, error))
		return NULL;
	return g_steal_pointer(&source);
}
