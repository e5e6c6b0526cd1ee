// SPDX-License-Identifier: GPL-2.0
/* A source that is one of the ADC's IIO buffers. */
#include <linux/bitmap.h>
#include <linux/iio/buffer.h>
#include <linux/iio/buffer_impl.h>
#include <linux/slab.h>

#include "internals.h"
#include "layout.h"
#include "source.h"
#include "supervisor.h"
#include "trigger.h"

/* A hardware FIFO may gather this many batches a second. */
#define BATCHES_PER_S 50
/* The FIFO is made for this rate if the ADC's is unknown. */
#define UNKNOWN_RATE_FIFO_HZ 100000
/* Above this rate, reading the exact clock for each scan of a burst costs too much. */
#define COARSE_CLOCK_MILLIHZ (20000 * MILLI)
/* A timestamp is compared with the clock after a jump, and must then be this near to it. */
#define STAMP_JUMP_NS NSEC_PER_SEC
#define STAMP_TOLERANCE_NS (60LL * NSEC_PER_SEC)
/* Any positive result of store_to(). */
#define WAKE_NOBODY 1

struct stream {
	struct bpv_source source;
	struct iio_buffer buffer;
	struct bpv_intake *intake;
	struct bpv_trigger trigger;
	struct bpv_layout layout;
	unsigned long *no_channels;
	clockid_t old_clock;

	/* Set as the ADC starts, and then the pusher's. */
	enum bpv_time_source time_source, own_time_source;
	unsigned int stamp_offset;
	s64 last_stamp_ns;
	bool usable; /* the scans hold our channels */
	bool started;

	unsigned int health; /* written as the ADC starts, and read at any time */
};

static struct stream *from_buffer(struct iio_buffer *buffer)
{
	return container_of(buffer, struct stream, buffer);
}

static struct stream *from_source(struct bpv_source *source)
{
	return container_of(source, struct stream, source);
}

static s64 read_stamp(const void *place)
{
	s64 stamp_ns;

	memcpy(&stamp_ns, place, sizeof(stamp_ns));
	return stamp_ns;
}

static bool has_jumped(const struct stream *stream, s64 stamp_ns)
{
	return (u64)stamp_ns - stream->last_stamp_ns > STAMP_JUMP_NS;
}

static void check_stamp(struct stream *stream, s64 stamp_ns)
{
	s64 now_ns = ktime_get_boottime_ns();

	if (stamp_ns > 0 && abs(stamp_ns - now_ns) < STAMP_TOLERANCE_NS)
		return;
	stream->time_source = stream->own_time_source;
	stream->intake->fifo.gap = true;
}

static s64 scan_time_ns(struct stream *stream, const void *data)
{
	if (stream->time_source == BPV_TIME_DRIVER) {
		s64 stamp_ns = read_stamp(data + stream->stamp_offset);

		if (has_jumped(stream, stamp_ns))
			check_stamp(stream, stamp_ns);
		stream->last_stamp_ns = stamp_ns;
		if (stream->time_source == BPV_TIME_DRIVER)
			return stamp_ns;
	}
	if (stream->time_source == BPV_TIME_COUNTED &&
	    stream->source.rate_millihz > COARSE_CLOCK_MILLIHZ)
		return ktime_get_coarse_boottime_ns();
	return ktime_get_boottime_ns();
}

/*
 * Runs in any context. It never fails, as that would keep the scan from the buffers after it. On 0
 * the core would take a lock to wake those who poll the buffer, and nobody can poll this one.
 */
static int stream_store_to(struct iio_buffer *buffer, const void *data)
{
	struct stream *stream = from_buffer(buffer);
	struct bpv_fifo *fifo = &stream->intake->fifo;
	struct bpv_scan *scan;
	s64 time_ns;

	if (stream->trigger.timed)
		bpv_trigger_rest(&stream->trigger);
	scan = stream->usable ? bpv_fifo_reserve(fifo) : NULL;
	if (!scan)
		return WAKE_NOBODY;
	bpv_layout_gather(&stream->layout, scan->data, data);
	time_ns = scan_time_ns(stream, data);
	bpv_fifo_commit(fifo, scan, time_ns, stream->time_source);
	return WAKE_NOBODY;
}

/* It asks only while the ADC runs, so that it is given the scans as they are. */
static void ask_for_channels(struct stream *stream, bool ask)
{
	bpv_iio_buffer_ask(&stream->buffer, ask ? stream->layout.mask : stream->no_channels,
			   ask && stream->layout.has_timestamp);
}

static int stream_request_update(struct iio_buffer *buffer)
{
	ask_for_channels(from_buffer(buffer), false);
	return 0;
}

static unsigned int assess(const struct stream *stream)
{
	bool shared = !bpv_iio_buffer_is_alone(&stream->buffer);
	bool unstamped = stream->layout.has_timestamp && stream->time_source != BPV_TIME_DRIVER;
	unsigned int health = stream->usable ? BPV_HEALTH_REVIVABLE : BPV_HEALTH_CONTENDED;

	if (!stream->started)
		return health;
	/* A full buffer keeps scans from those after it, and the newest buffer comes first. */
	if (shared)
		return health | BPV_HEALTH_CONTENDED | BPV_HEALTH_IMPROVABLE;
	/* The reader that kept the ADC's clock from being set has left. */
	return unstamped ? health | BPV_HEALTH_IMPROVABLE : health;
}

static int stream_enable(struct iio_buffer *buffer, struct iio_dev *adc)
{
	bool triggered = iio_device_get_current_mode(adc) == INDIO_BUFFER_TRIGGERED;
	struct stream *stream = from_buffer(buffer);
	bool stamped = stream->layout.has_timestamp && iio_device_get_clock(adc) == CLOCK_BOOTTIME;
	struct bpv_intake *intake = stream->intake;

	ask_for_channels(stream, true);
	stream->usable = bpv_layout_follow(&stream->layout, adc);
	stream->own_time_source = triggered ? BPV_TIME_ARRIVAL : BPV_TIME_COUNTED;
	stream->time_source = stamped ? BPV_TIME_DRIVER : stream->own_time_source;
	stream->stamp_offset = adc->scan_bytes - sizeof(s64);
	stream->last_stamp_ns = S64_MIN;
	intake->fifo.gap = true;

	WRITE_ONCE(stream->health, assess(stream));
	stream->started = true;
	if (stream->health & BPV_HEALTH_IMPROVABLE)
		bpv_supervisor_call();

	bpv_trigger_start(&stream->trigger);
	return 0;
}

static int stream_disable(struct iio_buffer *buffer, struct iio_dev *adc)
{
	struct stream *stream = from_buffer(buffer);

	bpv_trigger_stop(&stream->trigger);
	ask_for_channels(stream, false);
	return 0;
}

static void stream_release(struct iio_buffer *buffer)
{
	struct stream *stream = from_buffer(buffer);

	bpv_layout_free(&stream->layout);
	bitmap_free(stream->no_channels);
	kfree(stream);
}

static const struct iio_buffer_access_funcs stream_access = {
	.store_to = stream_store_to,
	.request_update = stream_request_update,
	.enable = stream_enable,
	.disable = stream_disable,
	.release = stream_release,
	.modes = INDIO_BUFFER_SOFTWARE | INDIO_BUFFER_TRIGGERED,
};

static void stream_place(struct bpv_source *source, struct bpv_channel *channel)
{
	struct stream *stream = from_source(source);
	const struct bpv_layout *layout = &stream->layout;
	int index = channel->scan_index;

	if (index < 0 || index >= iio_get_masklength(stream->intake->adc) ||
	    !test_bit(index, layout->mask) ||
	    layout->offsets[index] + channel->scan_decoder.bytes > layout->bytes)
		return;
	channel->decoder = &channel->scan_decoder;
	channel->offset = layout->offsets[index];
}

static unsigned int stream_health(struct bpv_source *source)
{
	struct stream *stream = from_source(source);

	/* A restart that fails, whoever asked for it, unlinks every buffer. */
	return bpv_iio_buffer_is_linked(&stream->buffer) ? READ_ONCE(stream->health) :
							   BPV_HEALTH_DEAD;
}

static void stream_free(struct stream *stream)
{
	struct iio_dev *adc = stream->intake->adc;

	bpv_trigger_deselect(&stream->trigger, adc);
	iio_device_set_clock(adc, stream->old_clock);
	iio_buffer_put(&stream->buffer);
}

static void stream_stop(struct bpv_source *source)
{
	struct stream *stream = from_source(source);
	struct bpv_intake *intake = stream->intake;

	/* Left linked, it would be called after it is freed. Only an allocation can fail so. */
	while (iio_update_buffers(intake->adc, NULL, &stream->buffer) &&
	       bpv_iio_buffer_is_linked(&stream->buffer))
		schedule_timeout_uninterruptible(1);
	stream_free(stream);
}

static const struct bpv_source_ops stream_ops = {
	.place = stream_place,
	.health = stream_health,
	.stop = stream_stop,
};

static int lay_out(struct stream *stream)
{
	struct iio_dev *adc = stream->intake->adc;
	unsigned int bits = iio_get_masklength(adc);
	int err;

	if (!bits)
		return -EOPNOTSUPP;
	stream->no_channels = bitmap_zalloc(bits, GFP_KERNEL);
	if (!stream->no_channels)
		return -ENOMEM;

	err = bpv_layout_init(&stream->layout, stream->intake);
	ask_for_channels(stream, true);
	return err;
}

static int set_pace(struct stream *stream)
{
	struct bpv_intake *intake = stream->intake;
	u32 millihz = bpv_intake_pace_millihz(intake);
	int err;

	err = bpv_trigger_select(&stream->trigger, intake->adc, bpv_reciprocal(millihz));
	if (err)
		return err;
	if (!stream->trigger.timed)
		millihz = intake->asked_millihz ?: intake->declared_millihz;
	stream->source.feed = stream->trigger.timed ? BPV_FEED_TIMER : BPV_FEED_BUFFER;
	stream->source.rate_millihz = millihz ?: BPV_DEFAULT_PACE_MILLIHZ;
	stream->buffer.watermark = max_t(u32, millihz / MILLI / BATCHES_PER_S, 1);
	return bpv_fifo_alloc(&intake->fifo, stream->layout.bytes,
			      millihz ? millihz / MILLI : UNKNOWN_RATE_FIFO_HZ);
}

static int attach(struct stream *stream, struct netlink_ext_ack *extack)
{
	struct bpv_intake *intake = stream->intake;
	int err;

	err = lay_out(stream) ?: set_pace(stream);
	if (err)
		return err;

	/* If another reader came first this fails, and bpv stamps the scans itself. */
	iio_device_set_clock(intake->adc, CLOCK_BOOTTIME);
	err = iio_update_buffers(intake->adc, &stream->buffer, NULL);
	if (err)
		NL_SET_ERR_MSG(extack, "the ADC's driver would not start its buffer");
	return err;
}

struct bpv_source *bpv_stream_start(struct bpv_intake *intake, struct netlink_ext_ack *extack)
{
	struct stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL);
	int err;

	if (!stream)
		return ERR_PTR(-ENOMEM);
	stream->source.ops = &stream_ops;
	stream->intake = intake;
	stream->old_clock = iio_device_get_clock(intake->adc);
	iio_buffer_init(&stream->buffer);
	stream->buffer.access = &stream_access;

	err = attach(stream, extack);
	if (err) {
		stream_free(stream);
		bpv_fifo_free(&intake->fifo);
		return ERR_PTR(err);
	}
	return &stream->source;
}
