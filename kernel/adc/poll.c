// SPDX-License-Identifier: GPL-2.0
/* A source for ADCs that have no buffer, no safe one, or none for these channels together. */
#include <linux/freezer.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/slab.h>

#include "source.h"

struct poller {
	struct bpv_source source;
	struct bpv_intake *intake;
	struct task_struct *thread;
	bool busy; /* the driver refuses single reads, as it does while a buffer is on */
	unsigned int count;
	struct iio_channel inputs[];
};

static const struct bpv_decoder plain_int = { .bytes = sizeof(int), .mask = U32_MAX };

static struct poller *to_poller(struct bpv_source *source)
{
	return container_of(source, struct poller, source);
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

/* A chip that would have been buffered has each conversion read, however short they are. */
static u32 choose_rate_millihz(const struct bpv_intake *intake)
{
	if (intake->channels[0]->quirks->unsafe_buffer && intake->declared_millihz &&
	    !intake->asked_millihz)
		return min_t(u32, intake->declared_millihz, BPV_MAX_PACE_MILLIHZ);
	return bpv_intake_pace_millihz(intake);
}

static int start(struct poller *poller, struct bpv_intake *intake, struct netlink_ext_ack *extack)
{
	int err;

	poller->source.ops = &poll_ops;
	poller->source.feed = BPV_FEED_POLL;
	poller->source.rate_millihz = choose_rate_millihz(intake);
	poller->intake = intake;

	for (unsigned int i = 0; i < intake->channel_count; i++) {
		const struct bpv_channel *channel = intake->channels[i];

		if (!channel->pollable) {
			NL_SET_ERR_MSG(extack, "the ADC can neither buffer nor poll these channels");
			return -EOPNOTSUPP;
		}
		if (find_input(poller, channel) == poller->count)
			poller->inputs[poller->count++] = channel->iio;
	}

	err = bpv_fifo_alloc(&intake->fifo, poller->count * sizeof(int),
			     poller->source.rate_millihz / MILLI);
	if (err)
		return err;
	poller->thread = kthread_run(poll_thread, poller, "bpv-poll%d", iio_device_id(intake->adc));
	return PTR_ERR_OR_ZERO(poller->thread);
}

struct bpv_source *bpv_poll_start(struct bpv_intake *intake, struct netlink_ext_ack *extack)
{
	struct poller *poller =
		kzalloc(struct_size(poller, inputs, intake->channel_count), GFP_KERNEL);
	int err = poller ? start(poller, intake, extack) : -ENOMEM;

	if (!err)
		return &poller->source;
	kfree(poller);
	return ERR_PTR(err);
}
