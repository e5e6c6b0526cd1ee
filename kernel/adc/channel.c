// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/units.h>

#include "channel.h"

/* Below this, the power of two in a scale is unlikely to be the converter's width. */
#define MIN_LIKELY_BITS 8

static const struct {
	const char *name;
	enum bpv_quantity quantity;
} types[] = {
	[IIO_VOLTAGE] = { "voltage", BPV_QUANTITY_MILLIVOLT },
	[IIO_CURRENT] = { "current", BPV_QUANTITY_MILLIAMPERE },
	[IIO_POWER] = { "power", BPV_QUANTITY_MILLIWATT },
};

bool bpv_channel_name(const struct iio_chan_spec *spec, char name[BPV_NAME_SIZE])
{
	const char *type = spec->type < ARRAY_SIZE(types) ? types[spec->type].name : NULL;

	if (!type || spec->output)
		return false;
	if (spec->differential)
		snprintf(name, BPV_NAME_SIZE, "%s%d-%s%d", type, spec->channel, type,
			 spec->channel2);
	else if (spec->indexed)
		snprintf(name, BPV_NAME_SIZE, "%s%d", type, spec->channel);
	else
		strscpy(name, type, BPV_NAME_SIZE);
	return true;
}

static const struct iio_chan_spec *find_spec(struct iio_dev *adc, const char *wanted)
{
	char name[BPV_NAME_SIZE];

	for (int i = 0; i < adc->num_channels; i++)
		if (bpv_channel_name(&adc->channels[i], name) && !strcmp(name, wanted))
			return &adc->channels[i];
	return NULL;
}

static bool is_decodable(const struct iio_scan_type *type)
{
	return type->storagebits >= 8 && type->storagebits <= 64 &&
	       is_power_of_2(type->storagebits) && type->realbits &&
	       type->realbits + type->shift <= type->storagebits;
}

static bool measures_shunt(const struct iio_chan_spec *spec)
{
	return spec->type == IIO_CURRENT || (spec->type == IIO_VOLTAGE && !spec->channel);
}

static bool is_signed(const struct bpv_channel *channel, const struct iio_scan_type *type)
{
	return type->sign == 's' || type->sign == 'S' ||
	       (channel->quirks->signed_shunt && measures_shunt(channel->iio.channel));
}

static bool has_info(const struct bpv_channel *channel, enum iio_chan_info_enum info)
{
	return iio_channel_has_info(channel->iio.channel, info);
}

static void describe_scan(struct bpv_channel *channel, const struct iio_scan_type *type)
{
	enum iio_endian foreign = IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? IIO_LE : IIO_BE;
	unsigned int bits = min_t(unsigned int, type->realbits, BITS_PER_TYPE(s32));
	struct bpv_decoder *decoder = &channel->scan_decoder;
	struct bpv_format *format = &channel->format;

	format->shift = type->realbits - bits;
	decoder->bytes = type->storagebits / BITS_PER_BYTE;
	decoder->swapped = type->endianness == foreign && !channel->quirks->cpu_order;
	decoder->shift = type->shift + format->shift;
	decoder->mask = GENMASK(bits - 1, 0);
	if (is_signed(channel, type)) {
		decoder->sign = BIT(bits - 1);
		decoder->bias = decoder->sign;
	} else if (bits == BITS_PER_TYPE(s32)) {
		decoder->bias = BIT(bits - 1);
		format->bias = decoder->bias;
	}
	format->lowest = -decoder->bias;
	format->highest = decoder->mask - decoder->bias;
}

static void describe(struct bpv_channel *channel)
{
	const struct iio_chan_spec *spec = channel->iio.channel;
	struct iio_dev *adc = channel->iio.indio_dev;
	const struct iio_scan_type *type = iio_get_current_scan_type(adc, spec);

	channel->format.quantity = types[spec->type].quantity;
	channel->quirks = bpv_quirks_of(adc);
	channel->scan_index = -1;
	if (!IS_ERR(type) && is_decodable(type)) {
		describe_scan(channel, type);
		if (adc->modes & (INDIO_BUFFER_TRIGGERED | INDIO_BUFFER_SOFTWARE) &&
		    !channel->quirks->unsafe_buffer)
			channel->scan_index = spec->scan_index;
	}
	channel->pollable = has_info(channel, IIO_CHAN_INFO_RAW) && !channel->format.bias &&
			    !channel->format.shift;
}

static struct bpv_ratio decimal(int whole, int part, s64 unit)
{
	s64 size = abs((s64)whole) * unit + abs((s64)part);

	return (struct bpv_ratio){ whole < 0 || part < 0 ? -size : size, unit };
}

/* Leaves @ratio alone on failure. */
static int read_ratio(struct iio_channel *channel, enum iio_chan_info_enum info,
		      struct bpv_ratio *ratio)
{
	int val = 0, val2 = 0;
	int type = iio_read_channel_attribute(channel, &val, &val2, info);

	if (type == IIO_VAL_INT)
		*ratio = (struct bpv_ratio){ val, 1 };
	else if (type == IIO_VAL_INT_PLUS_MICRO)
		*ratio = decimal(val, val2, MICRO);
	else if (type == IIO_VAL_INT_PLUS_NANO)
		*ratio = decimal(val, val2, NANO);
	else if (type == IIO_VAL_FRACTIONAL && val2)
		*ratio = (struct bpv_ratio){ val, val2 };
	else if (type == IIO_VAL_FRACTIONAL_LOG2 && val2 >= 0 && val2 < BITS_PER_TYPE(s64) - 1)
		*ratio = (struct bpv_ratio){ val, BIT_ULL(val2) };
	else
		return type < 0 ? type : -EINVAL;
	return type;
}

static u32 read_rate_millihz(struct bpv_channel *channel)
{
	struct bpv_ratio hz = {};

	read_ratio(&channel->iio, IIO_CHAN_INFO_SAMP_FREQ, &hz);
	if (hz.numerator <= 0 || hz.denominator <= 0)
		return 0;
	return min_t(u64, mul_u64_u64_div_u64(hz.numerator, MILLI, hz.denominator), U32_MAX);
}

/* The gain is an attribute of the shunt's voltage, from which the chip derives the current. */
static void narrow_to_shunt_range(struct bpv_channel *channel)
{
	struct iio_dev *adc = channel->iio.indio_dev;
	struct iio_channel shunt = { .indio_dev = adc, .channel = find_spec(adc, "voltage0") };
	struct bpv_ratio gain = {};

	if (!shunt.channel || read_ratio(&shunt, IIO_CHAN_INFO_HARDWAREGAIN, &gain) < 0 ||
	    gain.numerator <= 0)
		return;
	channel->format.highest = div64_s64(channel->quirks->shunt_limit * gain.denominator,
					    gain.numerator);
	channel->format.lowest = -channel->format.highest;
}

/* A driver may say that only a part of its codes can be used. */
static void narrow_to_available(struct bpv_channel *channel)
{
	struct bpv_format *format = &channel->format;
	const int *range; /* the least, the step and the most */
	int type, length;

	if (format->bias || format->shift ||
	    iio_read_avail_channel_attribute(&channel->iio, &range, &type, &length,
					     IIO_CHAN_INFO_RAW) != IIO_AVAIL_RANGE ||
	    type != IIO_VAL_INT || range[0] >= range[2])
		return;
	format->lowest = range[0];
	format->highest = range[2];
}

static int read_format(struct bpv_channel *channel)
{
	struct bpv_format *format = &channel->format;
	int type = 0;
	s64 codes;

	format->scale = (struct bpv_ratio){ 1, 1 };
	format->offset = (struct bpv_ratio){ 0, 1 };
	if (has_info(channel, IIO_CHAN_INFO_OFFSET))
		type = read_ratio(&channel->iio, IIO_CHAN_INFO_OFFSET, &format->offset);
	if (type < 0)
		return type;
	if (!has_info(channel, IIO_CHAN_INFO_SCALE)) {
		format->quantity = BPV_QUANTITY_OTHER;
		return 0;
	}
	type = read_ratio(&channel->iio, IIO_CHAN_INFO_SCALE, &format->scale);
	if (type < 0)
		return type;

	/* Without a scan type, a scale of "reference / 2^bits" still tells where the ADC clips. */
	codes = format->scale.denominator;
	if (!channel->scan_decoder.bytes && type == IIO_VAL_FRACTIONAL_LOG2 &&
	    codes >= BIT(MIN_LIKELY_BITS) && codes <= S32_MAX) {
		format->lowest = channel->iio.channel->differential ? -codes : 0;
		format->highest = codes - 1;
	}
	narrow_to_available(channel);
	if (channel->quirks->shunt_limit && measures_shunt(channel->iio.channel))
		narrow_to_shunt_range(channel);
	return format->scale.numerator ? 0 : -ERANGE;
}

int bpv_channel_init(struct bpv_channel *channel, struct iio_dev *adc, const char *name,
		     struct netlink_ext_ack *extack)
{
	int err;

	*channel = (struct bpv_channel){ .iio = { adc, find_spec(adc, name) } };
	if (!channel->iio.channel) {
		NL_SET_ERR_MSG(extack, "the ADC has no such voltage, current or power input");
		return -ENXIO;
	}

	describe(channel);
	if (channel->scan_index < 0 && !channel->pollable) {
		NL_SET_ERR_MSG(extack, "the channel can be neither buffered nor polled");
		return -EOPNOTSUPP;
	}

	err = read_format(channel);
	if (err) {
		NL_SET_ERR_MSG(extack, "the driver gives no usable scale or offset");
		return err;
	}
	channel->rate_millihz = read_rate_millihz(channel);
	return 0;
}

bool bpv_channel_rescaled(struct bpv_channel *channel)
{
	struct bpv_ratio scale = channel->format.scale, offset = channel->format.offset;

	read_ratio(&channel->iio, IIO_CHAN_INFO_SCALE, &scale);
	if (has_info(channel, IIO_CHAN_INFO_OFFSET))
		read_ratio(&channel->iio, IIO_CHAN_INFO_OFFSET, &offset);
	channel->rescaled |= memcmp(&scale, &channel->format.scale, sizeof(scale)) ||
			     memcmp(&offset, &channel->format.offset, sizeof(offset));
	return channel->rescaled;
}
