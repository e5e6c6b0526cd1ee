// SPDX-License-Identifier: GPL-2.0
/* A source that is one of the ADC's IIO buffers. */
#include <linux/bitmap.h>
#include <linux/iio/buffer.h>
#include <linux/iio/buffer_impl.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "layout.h"
#include "source.h"
#include "trigger.h"

/* A hardware FIFO may gather this many batches a second. */
#define BATCHES_PER_S 50
/* The FIFO is made for this rate if the ADC's is unknown. */
#define UNKNOWN_RATE_FIFO_HZ 100000
/* Above this rate, reading the exact clock for each scan of a burst costs too much. */
#define COARSE_CLOCK_MILLIHZ (20000 * MILLI)
/* In an ordinary stop the driver's thread exits too, but is unpinned sooner than this. */
#define DEAD_THREAD_MS 400
/* A timestamp is compared with the clock after a jump, and must then be this near to it. */
#define STAMP_JUMP_NS NSEC_PER_SEC
#define STAMP_DOUBT_NS (60LL * NSEC_PER_SEC)

struct stream {
	struct bpv_source source;
	struct iio_buffer buffer;
	struct bpv_intake *intake;
	struct bpv_trigger trigger;
	unsigned int *offsets; /* by scan index */
	unsigned int data_bytes;
	clockid_t old_clock;
	bool mortal_thread;
	bool started, started_shared;

	/* Set as the ADC starts, and then the pusher's. */
	enum bpv_time_source time_source, own_time_source;
	s64 last_stamp_ns;
	bool usable; /* the scans hold our channels */
	bool wants_pusher;

	spinlock_t lock; /* guards what follows */
	unsigned int health;
	bool shared;
	unsigned long *active_mask;
	struct task_struct *pusher;
	unsigned long pusher_seen; /* alive, in jiffies */
};

/* As in industrialio-buffer.c, which frees a buffer's table only to build the next. */
struct demux_entry {
	unsigned int from, to, length;
	struct list_head node;
};

static struct stream *from_buffer(struct iio_buffer *buffer)
{
	return container_of(buffer, struct stream, buffer);
}

static struct stream *from_source(struct bpv_source *source)
{
	return container_of(source, struct stream, source);
}

/* The driver calls kthread_stop() even if its thread has exited. This makes that safe. */
static noinline void pin_pusher(struct stream *stream)
{
	stream->wants_pusher = false;
	if (!in_task())
		return;
	spin_lock(&stream->lock);
	stream->pusher = get_task_struct(current);
	stream->pusher_seen = jiffies;
	spin_unlock(&stream->lock);
}

static noinline void check_stamp(struct stream *stream, s64 stamp_ns)
{
	s64 now_ns = ktime_get_boottime_ns();

	if (stamp_ns > 0 && abs(stamp_ns - now_ns) < STAMP_DOUBT_NS)
		return;
	stream->time_source = stream->own_time_source;
	stream->intake->fifo.gap = true;
}

static s64 scan_time_ns(struct stream *stream, const void *data)
{
	if (stream->time_source == BPV_TIME_DRIVER) {
		s64 stamp_ns;

		memcpy(&stamp_ns, data + ALIGN(stream->data_bytes, sizeof(s64)), sizeof(s64));
		if (unlikely((u64)stamp_ns - stream->last_stamp_ns > STAMP_JUMP_NS))
			check_stamp(stream, stamp_ns);
		stream->last_stamp_ns = stamp_ns;
		if (likely(stream->time_source == BPV_TIME_DRIVER))
			return stamp_ns;
	}
	if (stream->time_source == BPV_TIME_COUNTED &&
	    stream->source.rate_millihz > COARSE_CLOCK_MILLIHZ)
		return ktime_get_coarse_boottime_ns();
	return ktime_get_boottime_ns();
}

/* Runs in any context. It never fails, as that would keep the scan from the buffers after it. */
static int stream_store_to(struct iio_buffer *buffer, const void *data)
{
	struct stream *stream = from_buffer(buffer);
	struct bpv_fifo *fifo = &stream->intake->fifo;
	struct bpv_scan *scan;
	s64 time_ns;

	if (unlikely(stream->wants_pusher))
		pin_pusher(stream);
	scan = stream->usable ? bpv_fifo_reserve(fifo) : NULL;
	if (unlikely(!scan))
		return 0;
	memcpy(scan->data, data, stream->data_bytes);
	time_ns = scan_time_ns(stream, data);
	bpv_fifo_commit(fifo, scan, time_ns, stream->time_source);
	return 0;
}

/* The core stops and starts the ADC whenever any of its buffers comes or goes. */
static int stream_enable(struct iio_buffer *buffer, struct iio_dev *adc)
{
	struct list_head *buffers = &to_iio_dev_opaque(adc)->buffer_list;
	bool first = list_is_first(&buffer->buffer_list, buffers);
	bool triggered = iio_device_get_current_mode(adc) == INDIO_BUFFER_TRIGGERED;
	bool stamped = buffer->scan_timestamp && iio_device_get_clock(adc) == CLOCK_BOOTTIME;
	bool stamp_lost = stamped && !bpv_layout_keeps_timestamp(adc, buffer->scan_mask);
	struct stream *stream = from_buffer(buffer);
	bool shared = !list_is_singular(buffers);
	struct bpv_intake *intake = stream->intake;
	unsigned int health = 0;

	stream->usable = bpv_layout_keeps_channels(adc, buffer->scan_mask);
	stream->own_time_source = triggered ? BPV_TIME_ARRIVAL : BPV_TIME_COUNTED;
	stream->time_source = stamped && !stamp_lost ? BPV_TIME_DRIVER : stream->own_time_source;
	stream->last_stamp_ns = S64_MIN;
	stream->wants_pusher = stream->mortal_thread;
	intake->fifo.gap = true;
	if (!stream->started)
		stream->started_shared = shared;
	stream->started = true;

	/* A full buffer keeps scans from those after it, and the newest buffer comes first. */
	if (!first || !stream->usable)
		health |= BPV_HEALTH_CONTENDED;
	if (!first || (stamp_lost && !intake->shared_mask) || (stream->started_shared && !shared))
		health |= BPV_HEALTH_IMPROVABLE;
	if (stream->usable && !stream->mortal_thread)
		health |= BPV_HEALTH_REVIVABLE;
	spin_lock(&stream->lock);
	stream->health = health;
	stream->shared = shared;
	bitmap_copy(stream->active_mask, adc->active_scan_mask, iio_get_masklength(adc));
	spin_unlock(&stream->lock);
	if (health & BPV_HEALTH_IMPROVABLE)
		mod_delayed_work(intake->fifo.workqueue, intake->supervisor, 0);

	bpv_trigger_start(&stream->trigger);
	return 0;
}

static int stream_disable(struct iio_buffer *buffer, struct iio_dev *adc)
{
	struct stream *stream = from_buffer(buffer);
	struct task_struct *pusher = stream->pusher;

	bpv_trigger_stop(&stream->trigger);
	spin_lock(&stream->lock);
	stream->pusher = NULL;
	spin_unlock(&stream->lock);
	if (pusher)
		put_task_struct(pusher);
	return 0;
}

static void stream_release(struct iio_buffer *buffer)
{
	struct stream *stream = from_buffer(buffer);
	struct demux_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &buffer->demux_list, node)
		kfree(entry);
	kfree(buffer->demux_bounce);
	bitmap_free(buffer->scan_mask);
	bitmap_free(stream->active_mask);
	kfree(stream->offsets);
	kfree(stream);
}

static const struct iio_buffer_access_funcs stream_access = {
	.store_to = stream_store_to,
	.enable = stream_enable,
	.disable = stream_disable,
	.release = stream_release,
	.modes = INDIO_BUFFER_SOFTWARE | INDIO_BUFFER_TRIGGERED,
};

static void stream_place(struct bpv_source *source, struct bpv_channel *channel)
{
	struct stream *stream = from_source(source);
	int index = channel->scan_index;

	if (index < 0 || index >= iio_get_masklength(stream->intake->adc) ||
	    !test_bit(index, stream->buffer.scan_mask) ||
	    stream->offsets[index] + channel->scan_decoder.bytes > stream->data_bytes)
		return;
	channel->decoder = &channel->scan_decoder;
	channel->offset = stream->offsets[index];
}

static bool pusher_has_died(struct stream *stream)
{
	if (!stream->pusher)
		return false;
	if (!(READ_ONCE(stream->pusher->flags) & PF_EXITING))
		stream->pusher_seen = jiffies;
	return time_is_before_jiffies(stream->pusher_seen + msecs_to_jiffies(DEAD_THREAD_MS));
}

static unsigned int stream_health(struct bpv_source *source)
{
	struct stream *stream = from_source(source);
	unsigned int health;

	spin_lock(&stream->lock);
	health = stream->health;
	/* A new thread could exit before it is pinned. Polling outlasts bus errors. */
	if (pusher_has_died(stream))
		stream->intake->must_poll = true;
	spin_unlock(&stream->lock);

	/* A restart that fails, whoever asked for it, unlinks every buffer. */
	if (stream->intake->must_poll || list_empty(&stream->buffer.buffer_list))
		return BPV_HEALTH_DEAD;
	return health;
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
	       !list_empty(&stream->buffer.buffer_list))
		schedule_timeout_uninterruptible(1);

	bitmap_free(intake->shared_mask);
	intake->shared_mask = NULL;
	if (stream->shared)
		swap(intake->shared_mask, stream->active_mask);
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
	struct iio_buffer *buffer = &stream->buffer;

	if (!bits)
		return -EOPNOTSUPP;
	buffer->scan_mask = bitmap_zalloc(bits, GFP_KERNEL);
	stream->active_mask = bitmap_zalloc(bits, GFP_KERNEL);
	stream->offsets = kcalloc(bits, sizeof(*stream->offsets), GFP_KERNEL);
	if (!buffer->scan_mask || !stream->active_mask || !stream->offsets)
		return -ENOMEM;

	guard(mutex)(bpv_adc_driver_lock(adc));
	if (!adc->info)
		return -ENXIO;
	if (!bpv_layout_choose(stream->intake, buffer->scan_mask))
		return -EOPNOTSUPP;
	stream->data_bytes = bpv_layout_measure(adc, buffer->scan_mask, bits - 1, stream->offsets);
	stream->mortal_thread = bpv_adc_quirks(adc) & BPV_QUIRK_MORTAL_THREAD;
	buffer->scan_timestamp = bpv_layout_has_timestamp(adc);
	return 0;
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
	return bpv_fifo_alloc(&intake->fifo, stream->data_bytes,
			      millihz ? millihz / MILLI : UNKNOWN_RATE_FIFO_HZ);
}

static int attach(struct stream *stream, struct netlink_ext_ack *extack)
{
	struct bpv_intake *intake = stream->intake;
	int err, value;

	err = lay_out(stream) ?: set_pace(stream);
	if (err)
		return err;

	if (stream->mortal_thread && intake->channels[0]->pollable) {
		err = iio_read_channel_raw(&intake->channels[0]->sampled, &value);
		if (err < 0) {
			NL_SET_ERR_MSG(extack, "the chip does not answer");
			return err;
		}
	}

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
	spin_lock_init(&stream->lock);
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
