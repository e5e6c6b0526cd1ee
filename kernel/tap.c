// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "source.h"
#include "tap.h"

/* Scans are taken at each tick, and this often while a boot is under way or can come at once. */
#define DRAIN_MS 50
#define TICK_MS 250
#define VISITOR_GRACE_MS 20
#define SILENT_INTERVALS 10
#define REVIVE_TICKS 20
/* The watches follow a rate that is off by half as much again, this many seconds running. */
#define RATE_DOUBTS 2
/* A measured interval that has moved by this part of itself is worth a notice. */
#define RATE_NEWS_PART 8

static unsigned int silence_ms = 2000;
module_param(silence_ms, uint, 0644);
MODULE_PARM_DESC(silence_ms, "An ADC that sends nothing for this long is silent (2000)");

static unsigned int restart_wait_s = 300;
module_param(restart_wait_s, uint, 0644);
MODULE_PARM_DESC(restart_wait_s, "The longest that restarting an ADC waits for windows (300)");

struct bpv_tap {
	/* Under bpv_lock. Time is counted in ticks, so that a paused machine times nothing out. */
	struct list_head node;
	struct bpv_intake intake;
	struct bpv_source *source;
	u64 interval_ns; /* what the watches are sized for */
	u64 told_interval_ns; /* as measured at the last notice */
	unsigned int quiet_ticks, waited_ticks;
	unsigned int measurements, doubts;
	struct delayed_work drain;

	struct mutex lock; /* guards all below; @watches is written under both locks */
	struct list_head watches;
	bool flowing; /* the FIFO may be read */
	bool heard; /* scans came since the last tick */
	struct bpv_timeline timeline;
	struct bpv_block block;
	struct bpv_scratch scratch;
};

static void supervisor_work(struct work_struct *work);

DEFINE_MUTEX(bpv_lock);
static LIST_HEAD(taps);
static struct workqueue_struct *workqueue;
static DECLARE_DELAYED_WORK(supervisor, supervisor_work);
static unsigned long next_tick;

#define for_each_watch(watch, tap) list_for_each_entry(watch, &(tap)->watches, tap_node)

/*
 * IIO gives no notice of a new scale. If the old one still holds, it did for the scans that were
 * counted before this call. If not, the channel's watch takes none of them, and is detached.
 */
static void check_scales(struct bpv_tap *tap)
{
	struct bpv_watch *watch;

	for_each_watch(watch, tap)
		if (bpv_channel_rescaled(&watch->channel))
			mod_delayed_work(workqueue, &supervisor, 0);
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
	available = tap->flowing ? bpv_fifo_count(&tap->intake.fifo) : 0;
	if (available) {
		tap->heard = true;
		check_scales(tap);
	}
	while (available) {
		bpv_timeline_take(&tap->timeline, &tap->intake.fifo, available, &tap->block);
		tap->scratch.times.factor = 0;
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
		queue_delayed_work(workqueue, &tap->drain, msecs_to_jiffies(DRAIN_MS));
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
	tap->doubts = 0;

	guard(mutex)(&tap->lock);
	bpv_timeline_expect(&tap->timeline, tap->interval_ns, source->feed == BPV_FEED_BUFFER);
	for_each_watch(watch, tap)
		source->ops->place(source, &watch->channel);
	tap->flowing = true;
	return 0;
}

static struct bpv_tap *get_tap(struct iio_dev *adc)
{
	struct bpv_tap *tap;

	list_for_each_entry(tap, &taps, node)
		if (tap->intake.adc == adc)
			return tap;

	tap = kvzalloc(sizeof(*tap), GFP_KERNEL);
	if (!tap)
		return NULL;
	mutex_init(&tap->lock);
	INIT_LIST_HEAD(&tap->watches);
	INIT_DELAYED_WORK(&tap->drain, drain_work);
	tap->intake.adc = iio_device_get(adc);
	tap->intake.supervisor = &supervisor;
	tap->intake.fifo.workqueue = workqueue;
	tap->intake.fifo.reader = &tap->drain;
	list_add_tail(&tap->node, &taps);

	queue_delayed_work(workqueue, &tap->drain, msecs_to_jiffies(DRAIN_MS));
	if (list_is_singular(&taps))
		next_tick = jiffies;
	queue_delayed_work(workqueue, &supervisor, msecs_to_jiffies(TICK_MS));
	return tap;
}

static void free_if_unused(struct bpv_tap *tap)
{
	if (!list_empty(&tap->watches))
		return;
	stop_source(tap);
	cancel_delayed_work_sync(&tap->drain);
	list_del(&tap->node);
	iio_device_put(tap->intake.adc);
	mutex_destroy(&tap->lock);
	kvfree(tap);
}

/* The channel stays in the scan until the next restart, so this disturbs no other watch. */
static void detach(struct bpv_watch *watch, enum bpv_state state)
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
	detach(watch, state);
	free_if_unused(tap);
}

/* If the ADC will not start with the waiting watches, it runs on without them. */
static int restart(struct bpv_tap *tap, struct netlink_ext_ack *extack)
{
	struct bpv_watch *watch, *next;
	int err;

	stop_source(tap);
	err = start_source(tap, extack);
	if (!err) {
		/* Only a changed scan type keeps a channel out of a scan that was made for it. */
		list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
			if (!watch->channel.decoder)
				detach(watch, BPV_STATE_RESCALED);
		return 0;
	}

	list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
		if (watch->state == BPV_STATE_WAITING)
			detach(watch, BPV_STATE_GONE);
	if (!list_empty(&tap->watches) && start_source(tap, NULL))
		list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
			detach(watch, BPV_STATE_GONE);
	return err;
}

static bool restart_would_spoil(struct bpv_tap *tap, enum bpv_window_state least)
{
	struct bpv_watch *watch;

	bpv_tap_drain(tap);
	for_each_watch(watch, tap)
		if (bpv_watch_window_state(watch) >= least)
			return true;
	return false;
}

static bool is_silent(const struct bpv_tap *tap)
{
	u64 quiet_ms = (u64)tap->quiet_ticks * TICK_MS;

	return quiet_ms > max_t(unsigned int, READ_ONCE(silence_ms), TICK_MS) &&
	       quiet_ms * NSEC_PER_MSEC > SILENT_INTERVALS * tap->interval_ns;
}

static void set_states(struct bpv_tap *tap)
{
	enum bpv_state state = BPV_STATE_RUNNING;
	struct bpv_watch *watch;

	if (tap->source && is_silent(tap))
		state = tap->source->ops->health(tap->source) & BPV_HEALTH_CONTENDED ?
			BPV_STATE_STARVED : BPV_STATE_SILENT;
	for_each_watch(watch, tap) {
		bpv_watch_set_state(watch, watch->channel.decoder ? state : BPV_STATE_WAITING);
		bpv_watch_announce(watch);
	}
}

/* Whether the source lacks a watch's channel, or is slower than it need be for one. */
static bool is_outgrown(struct bpv_tap *tap)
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
	struct bpv_tap *tap = get_tap(adc);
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

	if (!tap->source || (is_outgrown(tap) && !restart_would_spoil(tap, BPV_WINDOW_SPOILT)))
		err = restart(tap, extack) ?: bpv_watch_resize(watch, sizes, tap->interval_ns, extack);
	if (err && watch->tap)
		detach(watch, BPV_STATE_GONE);
	set_states(tap);
	free_if_unused(tap);
	return err;
}

/* Scans that came have had their scale checked, which is enough unless @afresh. */
static bool is_rescaled(struct bpv_watch *watch, bool afresh)
{
	guard(mutex)(&watch->tap->lock);
	return afresh ? bpv_channel_rescaled(&watch->channel) : watch->channel.rescaled;
}

static void check_channel(struct bpv_watch *watch, bool afresh)
{
	if (!device_is_registered(&watch->tap->intake.adc->dev))
		detach(watch, BPV_STATE_GONE);
	else if (is_rescaled(watch, afresh))
		detach(watch, BPV_STATE_RESCALED);
}

void bpv_tap_check(struct bpv_watch *watch)
{
	struct bpv_tap *tap = watch->tap;

	if (!tap)
		return;
	check_channel(watch, true);
	free_if_unused(tap);
}

/* Drivers declare rates that their bus cannot keep up, and triggers have rates of their own. */
static void follow_rate(struct bpv_tap *tap)
{
	struct bpv_watch *watch;
	bool news = false;

	scoped_guard(mutex, &tap->lock) {
		u64 measured_ns = tap->timeline.interval_ns;
		bool off = 2 * measured_ns > 3 * tap->interval_ns ||
			   3 * measured_ns < 2 * tap->interval_ns;

		if (tap->measurements != tap->timeline.measurements)
			tap->doubts = off ? tap->doubts + 1 : 0;
		tap->measurements = tap->timeline.measurements;
		if (tap->doubts >= RATE_DOUBTS) {
			tap->interval_ns = measured_ns;
			tap->doubts = 0;
			news = true;
		}
		news |= abs((s64)(measured_ns - tap->told_interval_ns)) > measured_ns / RATE_NEWS_PART;
		if (news)
			tap->told_interval_ns = measured_ns;
	}
	for_each_watch(watch, tap) {
		if (watch->scan_interval_ns != tap->interval_ns && !bpv_watch_window_state(watch))
			bpv_watch_resize(watch, &watch->sizes, tap->interval_ns, NULL);
		if (news) {
			guard(mutex)(&watch->lock);
			watch->finder.changes |= BPV_CHANGE_RATE;
		}
	}
}

static bool should_restart(struct bpv_tap *tap, bool tick)
{
	unsigned int health = tap->source->ops->health(tap->source);
	bool improvable = health & BPV_HEALTH_IMPROVABLE;

	if (health & BPV_HEALTH_DEAD)
		return true;
	if (tick && health & BPV_HEALTH_REVIVABLE && is_silent(tap) &&
	    !(tap->quiet_ticks % REVIVE_TICKS))
		return true;
	if (!improvable && !is_outgrown(tap)) {
		tap->waited_ticks = 0;
		return false;
	}

	/* Starving windows lose more by waiting than by a restart. */
	if (improvable && tap->quiet_ticks > 1)
		return true;
	tap->waited_ticks += tick;
	if ((u64)tap->waited_ticks * TICK_MS > (u64)READ_ONCE(restart_wait_s) * MSEC_PER_SEC)
		return true;
	/* The other reader's own restart has put a gap in the windows that were open then. */
	return !restart_would_spoil(tap, improvable ? BPV_WINDOW_WHOLE : BPV_WINDOW_SPOILT);
}

static void count_resets(struct bpv_tap *tap)
{
	unsigned int resets = atomic_xchg(&tap->intake.resets, 0);
	struct bpv_watch *watch;

	if (!resets)
		return;
	for_each_watch(watch, tap) {
		guard(mutex)(&watch->lock);
		watch->resets += resets;
		watch->finder.changes |= BPV_CHANGE_STATE;
	}
}

static void supervise(struct bpv_tap *tap, bool tick)
{
	struct bpv_watch *watch, *next;

	bpv_tap_drain(tap);
	if (tick) {
		guard(mutex)(&tap->lock);
		tap->quiet_ticks = tap->heard ? 0 : tap->quiet_ticks + 1;
		tap->heard = false;
	}

	count_resets(tap);
	list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
		check_channel(watch, tap->quiet_ticks > 0);
	if (!list_empty(&tap->watches) && should_restart(tap, tick))
		restart(tap, NULL);
	follow_rate(tap);
	set_states(tap);
	free_if_unused(tap);
}

static void supervise_all(void)
{
	bool tick = time_after_eq(jiffies, next_tick);
	struct bpv_tap *tap, *next;

	if (tick)
		next_tick += msecs_to_jiffies(TICK_MS);
	/* A visit can hold one tick back, and that is made up for. A pause is not. */
	if (time_after_eq(jiffies, next_tick + msecs_to_jiffies(TICK_MS)))
		next_tick = jiffies + msecs_to_jiffies(TICK_MS);
	list_for_each_entry_safe(tap, next, &taps, node)
		supervise(tap, tick);
}

/* A source can ask for a turn between ticks. */
static void supervisor_work(struct work_struct *work)
{
	guard(mutex)(&bpv_lock);
	supervise_all();
	if (!list_empty(&taps))
		queue_delayed_work(workqueue, &supervisor, max_t(long, next_tick - jiffies, 1));
}

void bpv_taps_visit(void)
{
	/* First, so that a request for a turn is either served now or kept. */
	mod_delayed_work(workqueue, &supervisor, msecs_to_jiffies(TICK_MS + VISITOR_GRACE_MS));
	supervise_all();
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

int bpv_taps_init(void)
{
	workqueue = alloc_workqueue("bpv", WQ_UNBOUND | WQ_HIGHPRI | WQ_FREEZABLE, 0);
	return workqueue ? 0 : -ENOMEM;
}

void bpv_taps_exit(void)
{
	cancel_delayed_work_sync(&supervisor);
	destroy_workqueue(workqueue);
}
