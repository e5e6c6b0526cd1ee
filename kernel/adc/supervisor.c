// SPDX-License-Identifier: GPL-2.0
/* Looks after the taps: their ADCs may fall silent, change pace or need a restart. */
#include <compat/cleanup.h>
#include <linux/moduleparam.h>

#include "tap_private.h"

#define VISITOR_GRACE_MS 20
#define REVIVE_TICKS 20
/* The watches follow a rate that is off by half as much again, this many seconds running. */
#define RATE_MISMATCHES 2
/* A measured interval that has moved by this part of itself is worth a notice. */
#define RATE_NEWS_PART 8

static unsigned int restart_wait_s = 300;
module_param(restart_wait_s, uint, 0644);
MODULE_PARM_DESC(restart_wait_s, "The longest that restarting an ADC waits for windows (300)");

static void supervisor_work(struct work_struct *work);

struct workqueue_struct *bpv_workqueue;
static DECLARE_DELAYED_WORK(supervisor, supervisor_work);
static unsigned long next_tick;

/* Scans that came have had their scale checked, which is enough unless @afresh. */
static bool is_rescaled(struct bpv_watch *watch, bool afresh)
{
	guard(mutex)(&watch->tap->lock);
	return afresh ? bpv_channel_rescaled(&watch->channel) : watch->channel.rescaled;
}

static void check_channel(struct bpv_watch *watch, bool afresh)
{
	if (is_rescaled(watch, afresh))
		bpv_tap_detach(watch, BPV_STATE_RESCALED);
}

void bpv_supervisor_check(struct bpv_watch *watch)
{
	struct bpv_tap *tap = watch->tap;

	if (!tap)
		return;
	check_channel(watch, true);
	bpv_tap_free_if_unused(tap);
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
			tap->mismatches = off ? tap->mismatches + 1 : 0;
		tap->measurements = tap->timeline.measurements;
		if (tap->mismatches >= RATE_MISMATCHES) {
			tap->interval_ns = measured_ns;
			tap->mismatches = 0;
			news = true;
		}
		news |= abs((s64)(measured_ns - tap->told_interval_ns)) * RATE_NEWS_PART >
			measured_ns;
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
	if (tick && health & BPV_HEALTH_REVIVABLE && bpv_tap_is_silent(tap) &&
	    !(tap->quiet_ticks % REVIVE_TICKS))
		return true;
	if (!improvable && !bpv_tap_is_outgrown(tap)) {
		tap->waited_ticks = 0;
		return false;
	}

	/* Starving windows lose more by waiting than by a restart. */
	if (improvable && tap->quiet_ticks > 1)
		return true;
	tap->waited_ticks += tick;
	if ((u64)tap->waited_ticks * BPV_TICK_MS > (u64)READ_ONCE(restart_wait_s) * MSEC_PER_SEC)
		return true;
	/* The other reader's own restart has put a gap in the windows that were open then. */
	return !bpv_tap_restart_would_spoil(tap, improvable ? BPV_WINDOW_WHOLE : BPV_WINDOW_SPOILT);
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

	list_for_each_entry_safe(watch, next, &tap->watches, tap_node)
		check_channel(watch, tap->quiet_ticks > 0);
	if (!list_empty(&tap->watches) && should_restart(tap, tick))
		bpv_tap_restart(tap, NULL);
	follow_rate(tap);
	bpv_tap_set_states(tap);
	bpv_tap_free_if_unused(tap);
}

static void supervise_all(void)
{
	bool tick = time_after_eq(jiffies, next_tick);
	struct bpv_tap *tap, *next;

	if (tick)
		next_tick += msecs_to_jiffies(BPV_TICK_MS);
	/* A visit can hold one tick back, and that is made up for. A pause is not. */
	if (time_after_eq(jiffies, next_tick + msecs_to_jiffies(BPV_TICK_MS)))
		next_tick = jiffies + msecs_to_jiffies(BPV_TICK_MS);
	list_for_each_entry_safe(tap, next, &bpv_taps, node)
		supervise(tap, tick);
}

/* A source can ask for a turn between ticks. */
static void supervisor_work(struct work_struct *work)
{
	guard(mutex)(&bpv_lock);
	supervise_all();
	if (!list_empty(&bpv_taps))
		queue_delayed_work(bpv_workqueue, &supervisor, max_t(long, next_tick - jiffies, 1));
}

void bpv_supervisor_visit(void)
{
	/* First, so that a request for a turn is either served now or kept. */
	mod_delayed_work(bpv_workqueue, &supervisor,
			 msecs_to_jiffies(BPV_TICK_MS + VISITOR_GRACE_MS));
	supervise_all();
}

void bpv_supervisor_start(void)
{
	if (list_is_singular(&bpv_taps))
		next_tick = jiffies;
	queue_delayed_work(bpv_workqueue, &supervisor, msecs_to_jiffies(BPV_TICK_MS));
}

void bpv_supervisor_call(void)
{
	mod_delayed_work(bpv_workqueue, &supervisor, 0);
}

int bpv_supervisor_init(void)
{
	bpv_workqueue = alloc_workqueue("bpv", WQ_UNBOUND | WQ_HIGHPRI | WQ_FREEZABLE, 0);
	return bpv_workqueue ? 0 : -ENOMEM;
}

void bpv_supervisor_exit(void)
{
	cancel_delayed_work_sync(&supervisor);
	destroy_workqueue(bpv_workqueue);
}
