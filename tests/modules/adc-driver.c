// SPDX-License-Identifier: GPL-2.0
/* The IIO driver of the mock ADCs. */
#include <compat/hrtimer.h>
#include <linux/iio/buffer.h>
#include <linux/iio/kfifo_buf.h>
#include <linux/iio/trigger.h>
#include <linux/iio/trigger_consumer.h>
#include <linux/iio/triggered_buffer.h>
#include <linux/module.h>
#include <linux/random.h>

#include "adc.h"

/* Fast ADCs deliver their scans in bursts, from hard interrupt context, as DMA would. */
#define SHORTEST_TICK_NS	NSEC_PER_MSEC
/* A slow guest falls behind rather than stay in the interrupt. */
#define MAX_SCANS_PER_TICK	4096
/* Fills the bits and bytes of a scan that are no part of a sample. */
#define JUNK			0xa5a5a5a5a5a5a5a5ULL

struct mock_adc_state {
	struct mock_adc *adc;
	struct iio_dev *indio_dev;
	struct iio_trigger *trigger;
	struct hrtimer timer;
	bool running;
	u64 next;
	u64 scan[MOCK_MAX_INPUTS + 1];
};

static void encode(u8 *to, const struct iio_chan_spec *spec, s32 code)
{
	unsigned int bytes = spec->scan_type.storagebits / 8, shift = spec->scan_type.shift, i;
	u64 mask = GENMASK_ULL(spec->scan_type.realbits - 1, 0) << shift;
	u64 value = spec->scan_type.sign == 's' ? (u64)(s64)code : (u32)code;
	bool big = spec->scan_type.endianness == IIO_BE ||
		   (spec->scan_type.endianness == IIO_CPU && IS_ENABLED(CONFIG_CPU_BIG_ENDIAN));

	value = (value << shift & mask) | (JUNK & ~mask);
	for (i = 0; i < bytes; i++)
		to[big ? bytes - 1 - i : i] = value >> 8 * i;
}

static void push_scan(struct mock_adc_state *state, u64 position, s64 time_ns)
{
	struct mock_adc *adc = state->adc;
	u32 jitter_ns = READ_ONCE(adc->jitter_ns);
	unsigned int channel, offset = 0;

	if (mock_player_fails(&adc->player))
		return;

	for_each_set_bit(channel, state->indio_dev->active_scan_mask, adc->channels) {
		const struct iio_chan_spec *spec = &adc->specs[channel];
		unsigned int bytes = spec->scan_type.storagebits / 8;

		offset = ALIGN(offset, bytes);
		encode((u8 *)state->scan + offset, spec,
		       mock_player_read(&adc->player, channel, position));
		offset += bytes;
	}
	if (jitter_ns)
		time_ns += get_random_u32() % jitter_ns;
	iio_push_to_buffers_with_timestamp(state->indio_dev, state->scan, time_ns);
	adc->pushed++;
}

/* Reads the two clocks until nothing, such as a busy host, came between the readings. */
static s64 clock_offset_ns(struct iio_dev *indio_dev)
{
	s64 before, stamp, after;
	int tries = 8;

	if (iio_device_get_clock(indio_dev) == CLOCK_BOOTTIME)
		return 0;
	do {
		before = ktime_get_boottime_ns();
		stamp = iio_get_time_ns(indio_dev);
		after = ktime_get_boottime_ns();
	} while (after - before > 5 * NSEC_PER_USEC && --tries);
	return stamp - before;
}

static void push_due_scans(struct mock_adc_state *state)
{
	struct mock_player *player = &state->adc->player;
	u64 last = min(mock_player_position(player), state->next + MAX_SCANS_PER_TICK);
	s64 offset_ns = clock_offset_ns(state->indio_dev);

	for (; state->next <= last; state->next++)
		push_scan(state, state->next, mock_player_time_of(player, state->next) + offset_ns);
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct mock_adc_state *state = container_of(timer, struct mock_adc_state, timer);
	struct mock_player *player = &state->adc->player;
	ktime_t due;

	if (state->trigger)
		iio_trigger_poll(state->trigger);
	else
		push_due_scans(state);

	due = mock_player_time_of(player, mock_player_position(player) + (state->adc->burst ?: 1));
	if (!state->trigger)
		due = max_t(ktime_t, due, ktime_get_boottime() + SHORTEST_TICK_NS);
	hrtimer_set_expires(timer, due + 1);
	return HRTIMER_RESTART;
}

static void keep_busy(struct mock_adc *adc)
{
	u64 end_ns = ktime_get_ns() + READ_ONCE(adc->busy_ns);

	while (ktime_get_ns() < end_ns)
		barrier();
}

static irqreturn_t handle_trigger(int irq, void *data)
{
	struct iio_poll_func *pf = data;
	struct mock_adc_state *state = iio_priv(pf->indio_dev);

	keep_busy(state->adc);
	push_scan(state, mock_player_position(&state->adc->player), pf->timestamp);
	iio_trigger_notify_done(pf->indio_dev->trig);
	return IRQ_HANDLED;
}

static void start_timer(struct mock_adc_state *state)
{
	struct mock_player *player = &state->adc->player;

	state->next = mock_player_position(player) + 1;
	hrtimer_start(&state->timer, mock_player_time_of(player, state->next), HRTIMER_MODE_ABS);
}

static int postenable(struct iio_dev *indio_dev)
{
	struct mock_adc_state *state = iio_priv(indio_dev);

	if (READ_ONCE(state->adc->refuse_start))
		return -EIO;
	state->adc->starts++;
	memset64(state->scan, JUNK, ARRAY_SIZE(state->scan));
	state->running = state->adc->mode != MOCK_ADC_TRIGGER;
	if (state->running)
		start_timer(state);
	return 0;
}

static int predisable(struct iio_dev *indio_dev)
{
	struct mock_adc_state *state = iio_priv(indio_dev);

	state->running = false;
	hrtimer_cancel(&state->timer);
	return 0;
}

static const struct iio_buffer_setup_ops setup_ops = {
	.postenable = postenable,
	.predisable = predisable,
};

static int read_raw(struct iio_dev *indio_dev, const struct iio_chan_spec *spec, int *val,
		    int *val2, long mask)
{
	struct mock_adc_state *state = iio_priv(indio_dev);
	struct mock_adc *adc = state->adc;
	const int *fixed = mask == IIO_CHAN_INFO_SCALE ? adc->scale : adc->offset;

	switch (mask) {
	case IIO_CHAN_INFO_RAW:
		keep_busy(adc);
		if (iio_buffer_enabled(indio_dev))
			return -EBUSY;
		if (mock_player_fails(&adc->player))
			return -EIO;
		*val = mock_player_read_now(&adc->player, spec->channel);
		return IIO_VAL_INT;
	case IIO_CHAN_INFO_SAMP_FREQ:
		*val = adc->player.rate_hz;
		return IIO_VAL_INT;
	default:
		*val = fixed[0];
		*val2 = fixed[1];
		return IIO_VAL_INT_PLUS_NANO;
	}
}

static int write_raw(struct iio_dev *indio_dev, const struct iio_chan_spec *spec, int val,
		     int val2, long mask)
{
	struct mock_adc_state *state = iio_priv(indio_dev);

	if (mask != IIO_CHAN_INFO_SAMP_FREQ)
		return -EINVAL;
	if (iio_buffer_enabled(indio_dev))
		return -EBUSY;
	return mock_player_set_rate(&state->adc->player, val);
}

static const struct iio_info info = {
	.read_raw = read_raw,
	.write_raw = write_raw,
};

/* As with the MCP3911, the trigger exists but nothing selects it. */
static int add_own_trigger(struct device *dev, struct mock_adc_state *state)
{
	state->trigger = devm_iio_trigger_alloc(dev, "%s-dev%d", state->adc->name,
						iio_device_id(state->indio_dev));
	if (!state->trigger)
		return -ENOMEM;
	return devm_iio_trigger_register(dev, state->trigger);
}

static int add_buffer(struct device *dev, struct mock_adc_state *state)
{
	int ret;

	switch (state->adc->mode) {
	case MOCK_ADC_BUFFER:
		return devm_iio_kfifo_buffer_setup(dev, state->indio_dev, &setup_ops);
	case MOCK_ADC_OWN_TRIGGER:
		ret = add_own_trigger(dev, state);
		if (ret)
			return ret;
		fallthrough;
	case MOCK_ADC_TRIGGER:
		return devm_iio_triggered_buffer_setup(dev, state->indio_dev,
						       iio_pollfunc_store_time, handle_trigger,
						       &setup_ops);
	default:
		return 0;
	}
}

static int probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	struct mock_adc *adc = *(struct mock_adc **)dev_get_platdata(dev);
	struct mock_adc_state *state;
	struct iio_dev *indio_dev;

	indio_dev = devm_iio_device_alloc(dev, sizeof(*state));
	if (!indio_dev)
		return -ENOMEM;
	state = iio_priv(indio_dev);
	state->adc = adc;
	state->indio_dev = indio_dev;
	hrtimer_setup(&state->timer, tick, CLOCK_BOOTTIME, HRTIMER_MODE_ABS);
	dev_set_drvdata(dev, state);

	indio_dev->name = adc->name;
	indio_dev->info = &info;
	indio_dev->modes = INDIO_DIRECT_MODE;
	indio_dev->channels = adc->specs;
	indio_dev->num_channels = adc->channels + (adc->timestamps && adc->mode != MOCK_ADC_POLL);

	return add_buffer(dev, state) ?: devm_iio_device_register(dev, indio_dev);
}

static int suspend(struct device *dev)
{
	struct mock_adc_state *state = dev_get_drvdata(dev);

	hrtimer_cancel(&state->timer);
	return 0;
}

static int resume(struct device *dev)
{
	struct mock_adc_state *state = dev_get_drvdata(dev);

	if (state->running)
		start_timer(state);
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(pm_ops, suspend, resume);

struct platform_driver mock_adc_driver = {
	.driver = {
		.name = MOCK_ADC_DRIVER,
		.pm = pm_sleep_ptr(&pm_ops),
	},
	.probe = probe,
};
