// SPDX-License-Identifier: GPL-2.0
#include <compat/cleanup.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "reset.h"
#include "tap_private.h"

/* Scans are taken at each tick, and this often while a boot is under way or can come at once. */
#define DRAIN_MS 50
#define SILENT_INTERVALS 10
/* A restored chip ends the conversion that it had begun, and then makes a whole one. */
#define SETTLING_CONVERSIONS 2

static unsigned int silence_ms = 2000;
module_param(silence_ms, uint, 0644);
MODULE_PARM_DESC(silence_ms, "An ADC that sends nothing for this long is silent (2000)");

LIST_HEAD(bpv_taps);

/*
 * IIO gives no notice of a new scale. If the old one still holds, it did for the scans that were
 * counted before this call. If not, the channel's watch takes none of them, and is detached.
 */
static void check_scales(struct bpv_tap *tap)
{
	struct bpv_watch *watch;

	for_each_watch(watch, tap)
		if (bpv_channel_rescaled(&watch->channel))
			bpv_supervisor_call();
}

/*
 * If the chip still has its settings, it had them for the scans that were counted before this
 * call. If not, none of those is trusted. False if they must wait, as the chip did not answer.
 */
static bool check_chip(struct bpv_tap *tap)
{
	int ret = bpv_chip_was_reset(tap->intake.adc);
	u64 conversion_ns = tap->interval_ns;
	struct bpv_watch *watch;

	tap->restore_refused = false;
	if (!ret)
		return true;
	if (ret < 0 && tap->quiet_ticks <= 1)
		return false;

	ret = ret < 0 ? ret : bpv_chip_restore(tap->intake.adc);
	tap->restore_refused = ret == -EBUSY;
	if (tap->intake.declared_millihz)
		conversion_ns = bpv_reciprocal(tap->intake.declared_millihz);
	tap->trusted_from_ns = ktime_get_boottime_ns() + SETTLING_CONVERSIONS * conversion_ns;
	if (!ret)
		for_each_watch(watch, tap)
			bpv_watch_count_reset(watch);
	return true;
}

/* Leaves only scans that can be trusted at the head of the FIFO, and returns their number. */
static unsigned int count_trusted(struct bpv_tap *tap)
{
	struct bpv_fifo *fifo = &tap->intake.fifo;
	unsigned int count = tap->flowing ? bpv_fifo_count(fifo) : 0;

	if (!count || !check_chip(tap))
		return 0;
	for (; count && bpv_fifo_peek(fifo, 0)->time_ns < tap->trusted_from_ns; count--) {
		bpv_fifo_consume(fifo, 1);
		tap->dropped = true;
	}
	if (count && tap->dropped) {
		bpv_fifo_slot(fifo, fifo->read)->after_gap = true;
		tap->dropped = false;
	}
	return count;
}

/* Counted scans are dated batch by batch, so theirs must stay short. */
static bool can_wait_for_tick(struct bpv_tap *tap)
{
	struct bpv_watch *watch;

	for_each_watch(watch, tap)
		if (tap->block.time_source == BPV_TIME_COUNTED || !bpv_watch_is_calm(watch))
			return false;
	return true;
}

void bpv_tap_drain(struct bpv_tap *tap)
{
	struct bpv_watch *watch;
	unsigned int available;

	if (!tap)
		return;
	guard(mutex)(&tap->lock);
	available = count_trusted(tap);
	if (available) {
		tap->heard = true;
		check_scales(tap);
	}
	while (available) {
		bpv_timeline_take(&tap->timeline, &tap->intake.fifo, available, &tap->block);
		for_each_watch(watch, tap)
			if (!watch->channel.rescaled)
				bpv_watch_take(watch, &tap->block, &tap->scratch);
		bpv_fifo_consume(&tap->intake.fifo, tap->block.count);
		available -= tap->block.count;
		cond_resched();
	}
	for_each_watch(watch, tap)
		bpv_watch_announce(watch);
	if (!can_wait_for_tick(tap))
		queue_delayed_work(bpv_workqueue, &tap->drain, msecs_to_jiffies(DRAIN_MS));
}

static void drain_work(struct work_struct *work)
{
	bpv_tap_drain(container_of(to_delayed_work(work), struct bpv_tap, drain));
}

static void stop_source(struct bpv_tap *tap)
{
	struct bpv_watch *watch;

	if (!tap->source)
		return;
	tap->source->ops->stop(tap->source);
	tap->source = NULL;
	bpv_tap_drain(tap);

	guard(mutex)(&tap->lock);
	tap->flowing = false;
	bpv_fifo_free(&tap->intake.fifo);
	for_each_watch(watch, tap)
		watch->channel.decoder = NULL;
}

/* Starts the ADC for all of the tap's watches. */
static int start_source(struct bpv_tap *tap, struct netlink_ext_ack *extack)
{
	struct bpv_intake *intake = &tap->intake;
	struct bpv_source *source;
	struct bpv_watch *watch;

	intake->channel_count = 0;
	intake->asked_millihz = 0;
	intake->declared_millihz = 0;
	for_each_watch(watch, tap) {
		intake->channels[intake->channel_count++] = &watch->channel;
		intake->asked_millihz = max(intake->asked_millihz, watch->input.rate_millihz);
		intake->declared_millihz = watch->channel.rate_millihz;
	}

	source = bpv_stream_start(intake, extack);
	if (source == ERR_PTR(-EOPNOTSUPP)) {
		if (extack)
			extack->_msg = NULL;
		source = bpv_poll_start(intake, extack);
	}
	if (IS_ERR(source)) {
		bpv_fifo_free(&intake->fifo);
		return PTR_ERR(source);
	}

	tap->source = source;
	tap->interval_ns = bpv_reciprocal(source->rate_millihz);
	tap->told_interval_ns = tap->interval_ns;
	tap->waited_ticks = 0;
	tap->measurements = 0;
	tap->mismatches = 0;

	guard(mutex)(&tap->lock);
	bpv_timeline_expect(&tap->timeline, tap->interval_ns, source->feed == BPV_FEED_BUFFER);
	for_each_watch(watch, tap)
		source->ops->place(source, &watch->channel);
	tap->flowing = true;
	return 0;
}

static struct bpv_tap *find_tap(const struct iio_dev *adc)
{
	struct bpv_tap *tap;

	list_for_each_entry(tap, &bpv_taps, node)
		if (tap->intake.adc == adc)
			return tap;
	return NULL;
}

static struct bpv_tap *create_tap(struct iio_dev *adc)
{
	struct bpv_tap *tap;

	tap = kvzalloc(sizeof(*tap), GFP_KERNEL);
	if (!tap)
		return NULL;
	mutex_init(&tap->lock);
	INIT_LIST_HEAD(&tap->watches);
	INIT_DELAYED_WORK(&tap->drain, drain_work);
	tap->intake.adc = adc;
	tap->intake.fifo.workqueue = bpv_workqueue;
	tap->intake.fifo.reader = &tap->drain;
	list_add_tail(&tap->node, &bpv_taps);

	queue_delayed_work(bpv_workqueue, &tap->drain, msecs_to_jiffies(DRAIN_MS));
	bpv_supervisor_start();
	return tap;
}

void bpv_tap_free_if_unused(struct bpv_tap *tap)
{
	if (!list_empty(&tap->watches))
		return;
	stop_source(tap);
	cancel_delayed_work_sync(&tap->drain);
	list_del(&tap->node);
	mutex_destroy(&tap->lock);
	kvfree(tap);
}

/* The channel stays in the scan until the next restart, so this disturbs no other watch. */
void bpv_tap_detach(struct bpv_watch *watch, enum bpv_state state)
{
	bpv_tap_drain(watch->tap);
	scoped_guard(mutex, &watch->tap->lock)
		list_del(&watch->tap_node);
	watch->tap = NULL;
	bpv_watch_set_state(watch, state);
	bpv_watch_announce(watch);
}

void bpv_tap_leave(struct bpv_watch *watch, enum bpv_state state)
{
	struct bpv_tap *tap = watch->tap;

	if (!tap)
		return;
	bpv_tap_detach(watch, state);
	bpv_tap_free_if_unused(tap);
}

void bpv_tap_remove_adc(struct iio_dev *adc)
{
	struct bpv_tap *tap = find_tap(adc);
	struct bpv_watch *watch, *next;

	if (!tap)
		return;
	list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
		bpv_tap_detach(watch, BPV_STATE_GONE);
	bpv_tap_free_if_unused(tap);
}

/* If the ADC will not start with the waiting watches, it runs on without them. */
int bpv_tap_restart(struct bpv_tap *tap, struct netlink_ext_ack *extack)
{
	struct bpv_watch *watch, *next;
	int err;

	stop_source(tap);
	err = start_source(tap, extack);
	if (!err) {
		/* Only a changed scan type keeps a channel out of a scan that was made for it. */
		list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
			if (!watch->channel.decoder)
				bpv_tap_detach(watch, BPV_STATE_RESCALED);
		return 0;
	}

	list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
		if (watch->state == BPV_STATE_WAITING)
			bpv_tap_detach(watch, BPV_STATE_GONE);
	if (!list_empty(&tap->watches) && start_source(tap, NULL))
		list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
			bpv_tap_detach(watch, BPV_STATE_GONE);
	return err;
}

bool bpv_tap_restart_would_spoil(struct bpv_tap *tap, enum bpv_window_state least)
{
	struct bpv_watch *watch;

	bpv_tap_drain(tap);
	for_each_watch(watch, tap)
		if (bpv_watch_window_state(watch) >= least)
			return true;
	return false;
}

bool bpv_tap_is_silent(const struct bpv_tap *tap)
{
	u64 quiet_ms = (u64)tap->quiet_ticks * BPV_TICK_MS;

	return quiet_ms > max_t(unsigned int, READ_ONCE(silence_ms), BPV_TICK_MS) &&
	       quiet_ms * NSEC_PER_MSEC > SILENT_INTERVALS * tap->interval_ns;
}

static bool is_contended(struct bpv_tap *tap)
{
	guard(mutex)(&tap->lock);
	return tap->restore_refused || tap->source->ops->health(tap->source) & BPV_HEALTH_CONTENDED;
}

void bpv_tap_set_states(struct bpv_tap *tap)
{
	enum bpv_state state = BPV_STATE_RUNNING;
	struct bpv_watch *watch;

	if (tap->source && bpv_tap_is_silent(tap))
		state = is_contended(tap) ? BPV_STATE_STARVED : BPV_STATE_SILENT;
	for_each_watch(watch, tap) {
		bpv_watch_set_state(watch, watch->channel.decoder ? state : BPV_STATE_WAITING);
		bpv_watch_announce(watch);
	}
}

/* Whether the source lacks a watch's channel, or is slower than it need be for one. */
bool bpv_tap_is_outgrown(struct bpv_tap *tap)
{
	struct bpv_watch *watch;

	for_each_watch(watch, tap)
		if (!watch->channel.decoder ||
		    (tap->source->feed != BPV_FEED_BUFFER &&
		     watch->input.rate_millihz > tap->intake.asked_millihz))
			return true;
	return false;
}

int bpv_tap_join(struct bpv_watch *watch, struct iio_dev *adc, const struct bpv_sizes *sizes,
		 struct netlink_ext_ack *extack)
{
	struct bpv_tap *tap = find_tap(adc) ?: create_tap(adc);
	int err = 0;

	if (!tap)
		return -ENOMEM;
	/* What is refused for its size should not restart the ADC first. */
	if (tap->source)
		err = bpv_watch_resize(watch, sizes, tap->interval_ns, extack);
	if (err)
		return err;

	bpv_tap_drain(tap);
	bpv_watch_set_state(watch, BPV_STATE_WAITING);
	watch->tap = tap;
	scoped_guard(mutex, &tap->lock) {
		list_add_tail(&watch->tap_node, &tap->watches);
		if (tap->source)
			tap->source->ops->place(tap->source, &watch->channel);
	}

	if (!tap->source ||
	    (bpv_tap_is_outgrown(tap) && !bpv_tap_restart_would_spoil(tap, BPV_WINDOW_SPOILT)))
		err = bpv_tap_restart(tap, extack) ?:
		      bpv_watch_resize(watch, sizes, tap->interval_ns, extack);
	if (err && watch->tap)
		bpv_tap_detach(watch, BPV_STATE_GONE);
	bpv_tap_set_states(tap);
	bpv_tap_free_if_unused(tap);
	return err;
}

struct bpv_tap_status bpv_tap_status(struct bpv_tap *tap)
{
	struct bpv_tap_status status = {
		.feed = tap->source->feed,
		.expected_millihz = min_t(u64, bpv_reciprocal(tap->interval_ns), U32_MAX),
	};

	/* The source's figure has not been rounded to whole nanoseconds. */
	if (tap->interval_ns == bpv_reciprocal(tap->source->rate_millihz))
		status.expected_millihz = tap->source->rate_millihz;

	guard(mutex)(&tap->lock);
	if (tap->timeline.measurements)
		status.measured_millihz = min_t(u64, bpv_reciprocal(tap->timeline.interval_ns),
						U32_MAX);
	return status;
}
