// SPDX-License-Identifier: GPL-2.0
/*
 * The timer's trigger is never registered, so nothing else can select it. It has no operations and
 * no owner either, so it can stay with an ADC whose other readers outlast this module.
 */
#include <linux/device.h>
#include <linux/iio/trigger.h>
#include <linux/suspend.h>

#include "internals.h"
#include "source.h"
#include "trigger.h"

#define TIMER_NAME "bpv-timer"
#define TRIGGER_PREFIX "trigger"

static bool buses_may_sleep(void)
{
#ifdef CONFIG_SUSPEND
	return READ_ONCE(pm_suspend_target_state) != PM_SUSPEND_ON;
#else
	return false;
#endif
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct bpv_trigger *trigger = container_of(timer, struct bpv_trigger, timer);
	s64 now_ns = ktime_get_ns(), rested_ns = atomic64_read(&trigger->rested_ns);
	bool busy = bpv_iio_trigger_is_busy(trigger->selected);

	if (!busy && now_ns >= rested_ns && !buses_may_sleep()) {
		atomic64_set(&trigger->fired_ns, now_ns);
		iio_trigger_poll(trigger->selected);
	}
	hrtimer_forward(timer, max(now_ns, rested_ns), trigger->interval_ns);
	return HRTIMER_RESTART;
}

/* The ADC is read by a real-time thread, to which the scheduler sets next to no limit. */
void bpv_trigger_rest(struct bpv_trigger *trigger)
{
	s64 now_ns = ktime_get_ns();

	atomic64_set(&trigger->rested_ns,
		     now_ns + bpv_rest_ns(now_ns - atomic64_read(&trigger->fired_ns)));
}

static bool accepts(struct iio_dev *adc, struct iio_trigger *trig)
{
	if (adc->info->validate_trigger && adc->info->validate_trigger(adc, trig))
		return false;
	return !trig->ops || !trig->ops->validate_device || !trig->ops->validate_device(trig, adc);
}

static int is_own_trigger(struct device *dev, const void *data)
{
	struct iio_dev *adc = (struct iio_dev *)data;

	return dev->parent && dev->parent == adc->dev.parent &&
	       strstarts(dev_name(dev), TRIGGER_PREFIX) && accepts(adc, to_iio_trigger(dev));
}

/* Returns a reference, for iio_trigger_put(). */
static struct iio_trigger *make_trigger(struct iio_dev *adc)
{
	struct device *own = bus_find_device(&iio_bus_type, NULL, adc, is_own_trigger);
	struct iio_trigger *trig;

	if (own) {
		trig = to_iio_trigger(own);
		if (try_module_get(trig->owner))
			return trig;
		put_device(own);
		return ERR_PTR(-ENXIO);
	}

	trig = __iio_trigger_alloc(NULL, NULL, TIMER_NAME);
	if (!trig)
		return ERR_PTR(-ENOMEM);
	if (accepts(adc, trig))
		return trig;
	iio_trigger_put(trig);
	return ERR_PTR(-EOPNOTSUPP);
}

static void adopt(struct bpv_trigger *trigger, struct iio_trigger *trig)
{
	get_device(&trig->dev);
	trigger->selected = trig;
	trigger->timed = !strcmp(trig->name, TIMER_NAME);
}

int bpv_trigger_select(struct bpv_trigger *trigger, struct iio_dev *adc, u64 interval_ns)
{
	struct iio_trigger *trig;
	int err;

	trigger->interval_ns = interval_ns;
	hrtimer_setup(&trigger->timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);

	if (adc->trig && !strcmp(adc->trig->name, TIMER_NAME))
		adopt(trigger, adc->trig);
	if (adc->trig || adc->modes & INDIO_BUFFER_SOFTWARE)
		return 0;
	/* Selecting a trigger for such a device takes a call that the core does not export. */
	if (adc->modes & INDIO_EVENT_TRIGGERED)
		return -EOPNOTSUPP;

	trig = make_trigger(adc);
	if (IS_ERR(trig))
		return PTR_ERR(trig);
	adopt(trigger, trig);
	err = bpv_iio_exchange_trigger(adc, NULL, trig);
	if (err)
		iio_trigger_put(trig);
	return err;
}

void bpv_trigger_deselect(struct bpv_trigger *trigger, struct iio_dev *adc)
{
	if (!trigger->selected)
		return;
	if (!bpv_iio_exchange_trigger(adc, trigger->selected, NULL))
		iio_trigger_put(trigger->selected);
	put_device(&trigger->selected->dev);
}

void bpv_trigger_start(struct bpv_trigger *trigger)
{
	if (!trigger->timed)
		return;
	/* A tick that met the ADC as it last stopped was never marked done, and would block all. */
	bpv_iio_trigger_clear_busy(trigger->selected);
	hrtimer_start(&trigger->timer, trigger->interval_ns, HRTIMER_MODE_REL_HARD);
}

void bpv_trigger_stop(struct bpv_trigger *trigger)
{
	if (trigger->timed)
		hrtimer_cancel(&trigger->timer);
}
