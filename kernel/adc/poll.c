// SPDX-License-Identifier: GPL-2.0
/* A source for ADCs that have no buffer, no safe one, or none for these channels together. */
#include <linux/freezer.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/slab.h>

#include "ina2xx.h"
#include "source.h"

/* A restored chip ends the conversion that it had begun, and then makes a whole one. */
#define SETTLING_CONVERSIONS 2

struct poller {
	struct bpv_source source;
	struct bpv_intake *intake;
	struct task_struct *thread;
	bool busy; /* the driver refuses single reads, as it does while a buffer is on */
	bool ina2xx;
	s64 settling_ns, settled_ns;
	unsigned int count;
	struct iio_channel inputs[];
};

static const struct bpv_decoder plain_int = { .bytes = sizeof(int), .mask = U32_MAX };

static struct poller *to_poller(struct bpv_source *source)
{
	return container_of(source, struct poller, source);
}

/* Call it after reading a scan that began at @time_ns. Fails unless that scan can be trusted. */
static int check_ina2xx(struct poller *poller, s64 time_ns)
{
	struct bpv_intake *intake = poller->intake;
	int ret = bpv_ina2xx_was_reset(intake->adc);

	if (ret <= 0)
		return ret ?: time_ns < poller->settled_ns ? -EAGAIN : 0;

	intake->fifo.gap = true;
	ret = bpv_ina2xx_restore(intake->adc);
	if (ret)
		return ret;
	poller->settled_ns = ktime_get_boottime_ns() + poller->settling_ns;
	atomic_inc(&intake->resets);
	return -EAGAIN;
}

/* A scan that fails is left out, and shows as a hole in time. */
static void read_scan(struct poller *poller)
{
	struct bpv_fifo *fifo = &poller->intake->fifo;
	struct bpv_scan *scan = bpv_fifo_reserve(fifo);
	s64 now_ns = ktime_get_boottime_ns();
	int ret = 0;

	if (!scan)
		return;
	for (unsigned int i = 0; i < poller->count && ret >= 0; i++)
		ret = iio_read_channel_raw(&poller->inputs[i], (int *)scan->data + i);
	if (ret >= 0 && poller->ina2xx)
		ret = check_ina2xx(poller, now_ns);
	WRITE_ONCE(poller->busy, ret == -EBUSY);
	if (ret >= 0)
		bpv_fifo_commit(fifo, scan, now_ns, BPV_TIME_ARRIVAL);
}

static int poll_thread(void *data)
{
	struct poller *poller = data;
	s64 interval_ns = bpv_reciprocal(poller->source.rate_millihz);
	ktime_t next = ktime_get();

	set_freezable();
	set_user_nice(current, MIN_NICE);
	while (!kthread_freezable_should_stop(NULL)) {
		ktime_t begun = ktime_get(), now;

		read_scan(poller);
		now = ktime_get();
		next = max(next + interval_ns, now + bpv_rest_ns(now - begun));
		set_current_state(TASK_INTERRUPTIBLE);
		if (!kthread_should_stop() && !freezing(current))
			schedule_hrtimeout(&next, HRTIMER_MODE_ABS);
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

static unsigned int find_input(const struct poller *poller, const struct bpv_channel *channel)
{
	unsigned int i = 0;

	while (i < poller->count && poller->inputs[i].channel != channel->iio.channel)
		i++;
	return i;
}

static void poll_place(struct bpv_source *source, struct bpv_channel *channel)
{
	unsigned int i = find_input(to_poller(source), channel);

	if (i == to_poller(source)->count)
		return;
	channel->decoder = &plain_int;
	channel->offset = i * sizeof(int);
}

static unsigned int poll_health(struct bpv_source *source)
{
	return READ_ONCE(to_poller(source)->busy) ? BPV_HEALTH_CONTENDED : 0;
}

static void poll_stop(struct bpv_source *source)
{
	kthread_stop(to_poller(source)->thread);
	kfree(to_poller(source));
}

static const struct bpv_source_ops poll_ops = {
	.place = poll_place,
	.health = poll_health,
	.stop = poll_stop,
};

/* The chip converts all the time, and each conversion is read, however short they are set to be. */
static void set_up_ina2xx(struct poller *poller)
{
	u32 chip_millihz = poller->intake->declared_millihz ?: poller->source.rate_millihz;

	poller->ina2xx = true;
	poller->settling_ns = SETTLING_CONVERSIONS * bpv_reciprocal(chip_millihz);
	if (!poller->intake->asked_millihz)
		poller->source.rate_millihz = min_t(u32, chip_millihz, BPV_MAX_PACE_MILLIHZ);
}

struct bpv_source *bpv_poll_start(struct bpv_intake *intake, struct netlink_ext_ack *extack)
{
	struct poller *poller __free(kfree) =
		kzalloc(struct_size(poller, inputs, intake->channel_count), GFP_KERNEL);
	int err;

	if (!poller)
		return ERR_PTR(-ENOMEM);
	poller->source.ops = &poll_ops;
	poller->source.feed = BPV_FEED_POLL;
	poller->source.rate_millihz = bpv_intake_pace_millihz(intake);
	poller->intake = intake;
	if (intake->channels[0]->quirks & BPV_QUIRK_INA2XX)
		set_up_ina2xx(poller);

	for (unsigned int i = 0; i < intake->channel_count; i++) {
		const struct bpv_channel *channel = intake->channels[i];

		if (!channel->pollable) {
			NL_SET_ERR_MSG(extack, "the ADC can neither buffer nor poll these channels");
			return ERR_PTR(-EOPNOTSUPP);
		}
		if (find_input(poller, channel) == poller->count)
			poller->inputs[poller->count++] = channel->iio;
	}

	err = bpv_fifo_alloc(&intake->fifo, poller->count * sizeof(int),
			     poller->source.rate_millihz / MILLI);
	if (err)
		return ERR_PTR(err);
	poller->thread = kthread_run(poll_thread, poller, "bpv-poll%d", iio_device_id(intake->adc));
	if (IS_ERR(poller->thread))
		return ERR_CAST(poller->thread);
	return &no_free_ptr(poller)->source;
}
