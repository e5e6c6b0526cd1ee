// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/adc/live.h"

#include <math.h>
#include <string.h>

#include "input/adc/hwmon.h"
#include "input/adc/sampler.h"
#include "core/error.h"
#include "input/units.h"

struct live {
	struct bpv_source source;
	const struct bpv_read_options *options;
	struct iio_context *context;
	GPtrArray *hwmon_channels;
	struct bpv_sampler *sampler;
	struct bpv_adc_scaling scaling;

	struct bpv_batch batch;
	bool filled; /* the batch was not passed on yet */
	uint64_t count; /* of all readings, if they have no times */
	int64_t first_ns;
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

const char *bpv_live_hwmon_chip(const char *name)
{
	g_free(bpv_live_split(name, &name));
	return bpv_hwmon_chip(name);
}

static float to_value(const struct live *live, double code)
{
	return (code + live->scaling.offset) * live->scaling.scale;
}

static bool live_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct live *live = (struct live *)source;
	const struct bpv_read_options *options = live->options;
	bool timed = source->signal.timing != BPV_TIMING_NONE;
	struct bpv_batch *batch = &live->batch;

	live->ended |= !live->filled && options->stop && g_atomic_int_get(options->stop);
	if (!live->ended && !live->filled && !live->sampler->read(live->sampler, batch, error))
		return false;
	live->filled = false;
	for (size_t i = 0; i < batch->count && !live->ended; i++) {
		live->times_s[i] = timed ? (batch->times_ns[i] - live->first_ns) / 1e9 :
					   live->count++ / live->sampler->rate_hz;
		live->values[i] = to_value(live, batch->codes[i]);
		live->ended = options->duration_s && live->times_s[i] >= options->duration_s;
		readings->count += !live->ended;
	}
	readings->values = live->values;
	readings->times_s = timed ? live->times_s : NULL;
	return true;
}

static void live_free(struct bpv_source *source)
{
	struct live *live = (struct live *)source;

	if (live->sampler)
		live->sampler->free(live->sampler);
	g_clear_pointer(&live->context, iio_context_destroy);
	g_clear_pointer(&live->hwmon_channels, g_ptr_array_unref);
	g_free(live);
}

static const struct bpv_source_ops live_ops = { .read = live_read, .free = live_free };

static bool set_scaling(struct live *live, struct bpv_adc_scaling scaling, GError **error)
{
	struct bpv_signal *signal = &live->source.signal;
	struct bpv_measure measure;

	live->scaling = scaling;
	measure = (struct bpv_measure){ (enum bpv_dimension)live->scaling.unit, 1 };
	if (!bpv_apply_unit_option(live->options, &measure, error))
		return false;
	live->scaling.scale *= measure.scale;
	signal->unit = bpv_measure_unit(measure);
	signal->live = true;
	return true;
}

static bool describe(struct live *live, const struct iio_channel *channel, GError **error)
{
	struct iio_data_format format = bpv_channel_format(channel);
	struct bpv_signal *signal = &live->source.signal;

	live->source.channel = iio_channel_get_id(channel);
	if (!set_scaling(live, bpv_adc_scaling(channel), error))
		return false;
	if (iio_channel_is_scan_element(channel) && format.bits) {
		double least = format.is_signed ? -ldexp(1, format.bits - 1) : 0;
		float low = to_value(live, least),
		      high = to_value(live, least + ldexp(1, format.bits) - 1);

		signal->clip_low = MIN(low, high);
		signal->clip_high = MAX(low, high);
	}
	return true;
}

static bool open_channel(struct live *live, struct iio_channel *channel, GError **error)
{
	double rate_hz = live->options->rate_hz;
	bool streams = bpv_stream_prepare(channel);

	/* Where the ADC has no rate of its own, the user's says what it is. */
	if (streams && rate_hz && bpv_adc_rate_hz(channel) &&
	    !bpv_adc_set_rate(channel, rate_hz, error))
		return false;
	if (!describe(live, channel, error))
		return false;
	if (streams)
		live->sampler =
			bpv_stream_open(channel, bpv_adc_rate_hz(channel) ?: rate_hz, error);
	else
		live->sampler = bpv_poll_open(channel, rate_hz, error);
	return live->sampler;
}

static bool open_adc(struct live *live, const char *host, const char *name, GError **error)
{
	struct iio_channel *channel;
	struct iio_device *adc;

	live->context = bpv_adc_connect(host, error);
	adc = live->context ? bpv_adc_find(live->context, name, error) : NULL;
	channel = adc ? bpv_adc_find_channel(adc, live->options->channel, error) : NULL;
	return channel && bpv_adc_reclaim(adc, error) && open_channel(live, channel, error);
}

static bool open_hwmon(struct live *live, const char *host, const char *chip, GError **error)
{
	const struct bpv_hwmon_channel *channel;

	live->context = host ? bpv_adc_connect(host, error) : NULL;
	if (host && !live->context)
		return false;
	live->hwmon_channels = bpv_hwmon_list(live->context);
	channel = bpv_hwmon_find(live->hwmon_channels, chip, live->options->channel, error);
	if (!channel ||
	    !set_scaling(live, (struct bpv_adc_scaling){ channel->unit, channel->scale, 0 }, error))
		return false;
	live->source.channel = channel->id;
	live->sampler = bpv_poll_open_hwmon(channel, live->options->rate_hz, error);
	return live->sampler;
}

static bool start(struct live *live, GError **error)
{
	live->source.signal.epoch_us = g_get_real_time();
	if (!live->sampler->read(live->sampler, &live->batch, error))
		return false;
	live->filled = true;
	live->first_ns = live->batch.times_ns[0];
	live->source.signal.timing = live->sampler->timing;
	if (live->sampler->timing == BPV_TIMING_POLLED && live->options->keep_repeats)
		live->source.signal.timing = BPV_TIMING_SAMPLED;
	if (live->sampler->timing == BPV_TIMING_NONE)
		live->source.signal.rate_hz = live->sampler->rate_hz;
	return true;
}

struct bpv_source *bpv_live_open(const char *name, const struct bpv_read_options *options,
				 GError **error)
{
	struct live *live = g_new0(struct live, 1);
	g_autoptr(bpv_source) source = &live->source;
	g_autofree char *host = bpv_live_split(name, &name);
	const char *chip = bpv_hwmon_chip(name);

	*source = bpv_source_init(&live_ops);
	live->options = options;
	if (!(chip ? open_hwmon(live, host, chip, error) : open_adc(live, host, name, error)) ||
	    !start(live, error))
		return NULL;
	return g_steal_pointer(&source);
}
