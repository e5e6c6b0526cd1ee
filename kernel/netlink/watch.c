// SPDX-License-Identifier: GPL-2.0
/* The commands that set up watches and describe them. */
#include <compat/cleanup.h>

#include "adc/registry.h"
#include "adc/sensor.h"
#include "netlink.h"

struct bpv_watch *bpv_named_watch(struct genl_info *info)
{
	struct bpv_watch *watch;

	if (GENL_REQ_ATTR_CHECK(info, BPV_A_NAME))
		return ERR_PTR(-EINVAL);
	watch = bpv_registry_find(nla_data(info->attrs[BPV_A_NAME]));
	if (!watch) {
		GENL_SET_ERR_MSG(info, "there is no such watch");
		return ERR_PTR(-ENODEV);
	}
	bpv_tap_drain(watch->tap);
	return watch;
}

static bool put_wiring(struct sk_buff *skb, const char *name, const struct bpv_input *input,
		       struct iio_dev *adc)
{
	return nla_put_string(skb, BPV_A_NAME, name) ||
	       nla_put_string(skb, BPV_A_ADC, input->adc) ||
	       (adc && nla_put_string(skb, BPV_A_ADC_DEVICE, dev_name(&adc->dev))) ||
	       nla_put_string(skb, BPV_A_CHANNEL, input->channel) ||
	       nla_put_u32(skb, BPV_A_SHUNT_UOHM, input->shunt_uohm) ||
	       bpv_put_struct(skb, BPV_A_GAIN, &input->gain);
}

static bool put_tap(struct sk_buff *skb, struct bpv_tap *tap)
{
	struct bpv_tap_status status = bpv_tap_status(tap);

	return nla_put_u32(skb, BPV_A_FEED, status.feed) ||
	       nla_put_u32(skb, BPV_A_RATE_MILLIHZ, status.expected_millihz) ||
	       nla_put_u32(skb, BPV_A_MEASURED_MILLIHZ, status.measured_millihz);
}

static bool put_counters(struct sk_buff *skb, const struct bpv_watch *watch)
{
	const struct bpv_queue *queue = &watch->finder.queue;
	struct bpv_counters counters = {
		.found = queue->found,
		.acknowledged = queue->acknowledged,
		.queued = queue->queued,
		.open = !!queue->open,
		.lost = queue->lost,
		.samples = watch->samples,
		.gaps = watch->gaps,
		.lost_samples = watch->lost_samples,
		.resets = watch->resets,
		.queue_bytes = queue->bytes,
		.limit_bytes = watch->reserved_bytes,
	};

	return bpv_put_struct(skb, BPV_A_COUNTERS, &counters);
}

static bool put_state(struct sk_buff *skb, struct bpv_watch *watch)
{
	const struct bpv_finder *finder = &watch->finder;

	guard(mutex)(&watch->lock);
	return (finder->has_threshold &&
		bpv_put_struct(skb, BPV_A_THRESHOLD, &finder->threshold)) ||
	       (watch->reduction.level_hz &&
		(nla_put_u32(skb, BPV_A_LEVEL_HZ, watch->reduction.level_hz) ||
		 bpv_put_struct(skb, BPV_A_UNREDUCED_FORMAT, &watch->format))) ||
	       (watch->reduction.reducer.mains && nla_put_flag(skb, BPV_A_MAINS)) ||
	       nla_put_u32(skb, BPV_A_AVERAGE, finder->model.average) ||
	       nla_put_u32(skb, BPV_A_STATE, watch->state) ||
	       nla_put_u32(skb, BPV_A_TIME_SOURCE, finder->model.time_source) ||
	       nla_put_u32(skb, BPV_A_POWER, finder->power) ||
	       bpv_put_u64(skb, BPV_A_POWER_SINCE_NS, finder->power_since_ns) ||
	       bpv_put_u64(skb, BPV_A_WATCHING_SINCE_NS, finder->watching_since_ns) ||
	       bpv_put_u64(skb, BPV_A_BLIND_SINCE_NS, finder->blind_since_ns) ||
	       bpv_put_u64(skb, BPV_A_OLDEST_NS, bpv_ring_oldest_ns(&finder->ring)) ||
	       bpv_put_u64(skb, BPV_A_NEWEST_NS, bpv_ring_newest_ns(&finder->ring)) ||
	       bpv_put_struct(skb, BPV_A_FORMAT, &finder->model.format) || put_counters(skb, watch);
}

static int put_watch(struct sk_buff *skb, void *header, struct bpv_watch *watch)
{
	struct iio_dev *adc = watch->tap ? watch->channel.iio.indio_dev : NULL;

	return bpv_message_end(skb, header,
			       !header || put_wiring(skb, watch->name, &watch->input, adc) ||
			       bpv_put_u64(skb, BPV_A_INSTANCE, bpv_instance) ||
			       nla_put_u32(skb, BPV_A_HISTORY_MS, watch->input.history_ms) ||
			       nla_put_u32(skb, BPV_A_LENGTH_US, watch->sizes.length_us) ||
			       nla_put_u32(skb, BPV_A_LEAD_US, watch->sizes.lead_us) ||
			       nla_put_u32(skb, BPV_A_BUDGET_BYTES, watch->sizes.budget_bytes) ||
			       (watch->tap && put_tap(skb, watch->tap)) || put_state(skb, watch));
}

/* Sends or frees @skb. */
static int reply_with(struct sk_buff *skb, struct genl_info *info, struct bpv_watch *watch)
{
	int err = PTR_ERR_OR_ZERO(watch) ?:
		  put_watch(skb, genlmsg_put_reply(skb, info, &bpv_family, 0, BPV_CMD_GET_WATCH),
			    watch);

	if (!err)
		return genlmsg_reply(skb, info);
	nlmsg_free(skb);
	return err;
}

int bpv_get_watch_doit(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);

	if (!skb)
		return -ENOMEM;
	guard(mutex)(&bpv_lock);
	return reply_with(skb, info, bpv_named_watch(info));
}

int bpv_get_watch_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);

	guard(mutex)(&bpv_lock);
	for (; cursor->index < BPV_MAX_WATCHES; cursor->index++) {
		struct bpv_watch *watch = bpv_watches[cursor->index];

		if (watch && put_watch(skb, bpv_dump_put(skb, cb, BPV_CMD_GET_WATCH), watch))
			return bpv_dump_more(skb);
	}
	return 0;
}

int bpv_get_sensor_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	struct bpv_sensor sensor;

	guard(mutex)(&bpv_lock);
	for (; bpv_sensor_get(cursor->index, &sensor); cursor->index++) {
		struct iio_dev *adc = bpv_adc_find(sensor.wiring.adc, NULL);
		void *header = bpv_dump_put(skb, cb, BPV_CMD_GET_SENSOR);
		bool overflowed;

		if (IS_ERR(adc))
			adc = NULL;
		overflowed = !header || put_wiring(skb, sensor.name, &sensor.wiring, adc);
		if (bpv_message_end(skb, header, overflowed))
			return bpv_dump_more(skb);
	}
	return 0;
}

static int parse_input(struct genl_info *info, struct bpv_input *input)
{
	struct nlattr **attrs = info->attrs;

	if (attrs[BPV_A_ADC])
		nla_strscpy(input->adc, attrs[BPV_A_ADC], sizeof(input->adc));
	if (attrs[BPV_A_CHANNEL])
		nla_strscpy(input->channel, attrs[BPV_A_CHANNEL], sizeof(input->channel));
	input->rate_millihz = bpv_get_u32(attrs[BPV_A_RATE_MILLIHZ]);
	input->average = bpv_get_u32(attrs[BPV_A_AVERAGE]);
	input->history_ms = bpv_get_u32(attrs[BPV_A_HISTORY_MS]);
	input->shunt_uohm = bpv_get_u32(attrs[BPV_A_SHUNT_UOHM]);
	if (!attrs[BPV_A_GAIN])
		return 0;

	nla_memcpy(&input->gain, attrs[BPV_A_GAIN], sizeof(input->gain));
	if (input->gain.numerator && input->gain.denominator)
		return 0;
	GENL_SET_ERR_MSG(info, "the gain must not be 0 or infinite");
	return -EINVAL;
}

static int parse_threshold(struct genl_info *info, struct bpv_threshold *threshold)
{
	if (!info->attrs[BPV_A_THRESHOLD])
		return 0;

	nla_memcpy(threshold, info->attrs[BPV_A_THRESHOLD], sizeof(*threshold));
	if (threshold->inverted > 1 || info->attrs[BPV_A_NO_THRESHOLD])
		return -EINVAL;
	if (threshold->inverted ? threshold->off < threshold->on : threshold->off > threshold->on) {
		GENL_SET_ERR_MSG(info, "the level that re-arms is beyond the threshold");
		return -EINVAL;
	}
	return 0;
}

static int check_reduction(struct genl_info *info)
{
	u32 level_hz = bpv_get_u32(info->attrs[BPV_A_LEVEL_HZ]);

	if (level_hz >= BPV_MIN_LEVEL_HZ || (!level_hz && !info->attrs[BPV_A_MAINS]))
		return 0;
	GENL_SET_ERR_MSG(info, "the rate of the levels is too low");
	return -EINVAL;
}

static const u32 *optional_u32(const struct nlattr *attr)
{
	return attr ? nla_data(attr) : NULL;
}

int bpv_set_watch_doit(struct sk_buff *request, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	struct bpv_size_changes changes = {
		.length_us = optional_u32(attrs[BPV_A_LENGTH_US]),
		.lead_us = optional_u32(attrs[BPV_A_LEAD_US]),
		.budget_bytes = optional_u32(attrs[BPV_A_BUDGET_BYTES]),
		.level_hz = optional_u32(attrs[BPV_A_LEVEL_HZ]),
		.mains = attrs[BPV_A_MAINS],
	};
	struct bpv_threshold threshold;
	struct bpv_input input = {};
	struct bpv_watch *watch;
	struct sk_buff *skb;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, BPV_A_NAME) || !*(char *)nla_data(attrs[BPV_A_NAME]))
		return -EINVAL;
	err = bpv_check_verifier(request, false, info->extack) ?: parse_input(info, &input) ?:
	      parse_threshold(info, &threshold) ?: check_reduction(info);
	if (err)
		return err;
	skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;

	guard(mutex)(&bpv_lock);
	watch = bpv_registry_set(nla_data(attrs[BPV_A_NAME]), &input, &changes, info->extack);
	if (!IS_ERR(watch) && (attrs[BPV_A_THRESHOLD] || attrs[BPV_A_NO_THRESHOLD])) {
		guard(mutex)(&watch->lock);
		bpv_finder_set_threshold(&watch->finder, attrs[BPV_A_THRESHOLD] ? &threshold : NULL);
	}
	return reply_with(skb, info, watch);
}

/* Runs @change on the watch that the request names, if its sender may. */
static int change_watch(struct sk_buff *request, struct genl_info *info,
			int (*change)(struct bpv_watch *watch, struct genl_info *info))
{
	int err = bpv_check_verifier(request, false, info->extack);
	struct bpv_watch *watch;

	if (err)
		return err;
	guard(mutex)(&bpv_lock);
	watch = bpv_named_watch(info);
	return PTR_ERR_OR_ZERO(watch) ?: change(watch, info);
}

static int stop_watch(struct bpv_watch *watch, struct genl_info *info)
{
	if (!info->attrs[BPV_A_FORCE] && bpv_watch_window_state(watch)) {
		GENL_SET_ERR_MSG(info, "a window is open");
		return -EBUSY;
	}
	bpv_tap_leave(watch, BPV_STATE_STOPPED);
	return 0;
}

int bpv_stop_watch_doit(struct sk_buff *request, struct genl_info *info)
{
	return change_watch(request, info, stop_watch);
}

static bool has_windows(struct bpv_watch *watch)
{
	guard(mutex)(&watch->lock);
	return !list_empty(&watch->finder.queue.windows);
}

static int delete_watch(struct bpv_watch *watch, struct genl_info *info)
{
	if (!info->attrs[BPV_A_FORCE] && has_windows(watch)) {
		GENL_SET_ERR_MSG(info, "the watch has a window that is not acknowledged");
		return -EBUSY;
	}
	bpv_registry_delete(watch);
	return 0;
}

int bpv_del_watch_doit(struct sk_buff *request, struct genl_info *info)
{
	return change_watch(request, info, delete_watch);
}
