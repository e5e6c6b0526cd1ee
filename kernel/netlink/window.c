// SPDX-License-Identifier: GPL-2.0
/* The commands that read levels and windows. */
#include <compat/cleanup.h>

#include "adc/registry.h"
#include "adc/supervisor.h"
#include "netlink.h"

/* Room for a chunk's small attributes and for the headers of its arrays. */
#define CHUNK_OVERHEAD_BYTES 96
#define MAX_ARRAY_BYTES (U16_MAX - NLA_HDRLEN)

static u32 chunk_room(const struct sk_buff *skb, size_t item_bytes)
{
	return clamp(skb_tailroom(skb) - CHUNK_OVERHEAD_BYTES, 0, MAX_ARRAY_BYTES) / item_bytes;
}

/* Gives -EMSGSIZE if more levels may follow from @cursor->last. */
static int put_levels(struct sk_buff *skb, struct netlink_callback *cb, struct bpv_watch *watch,
		      const struct bpv_ring *ring, s64 start_ns, s64 period_ns)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	void *header = bpv_dump_put(skb, cb, BPV_CMD_GET_LEVELS);
	u32 count, room = chunk_room(skb, sizeof(s64));
	struct nlattr *levels;

	if (!header || !room)
		return bpv_message_end(skb, header, true);

	levels = nla_nest_start_noflag(skb, BPV_A_LEVELS);
	scoped_guard(mutex, &watch->lock)
		count = bpv_ring_levels(ring, &start_ns, period_ns, skb_tail_pointer(skb), room);
	if (!count) {
		genlmsg_cancel(skb, header);
		return 0;
	}
	skb_put(skb, count * sizeof(s64));
	nla_nest_end(skb, levels);
	if (bpv_message_end(skb, header, nla_put_u32(skb, BPV_A_QUERY_INDEX, cursor->index) ||
					 bpv_put_u64(skb, BPV_A_START_NS, start_ns)))
		return -EMSGSIZE;

	cursor->begun = true;
	cursor->last = start_ns + count * period_ns;
	return count == room ? -EMSGSIZE : 0;
}

static int answer_query(struct sk_buff *skb, struct netlink_callback *cb,
			const struct nlattr *query)
{
	const struct nlattr *name = nla_find_nested(query, BPV_A_NAME);
	const struct nlattr *start = nla_find_nested(query, BPV_A_START_NS);
	const struct nlattr *period = nla_find_nested(query, BPV_A_PERIOD_US);
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	const struct bpv_ring *ring;
	struct bpv_watch *watch;

	if (!name || !start || !period) {
		NL_SET_ERR_MSG(cb->extack, "a query needs a name, a start and a period");
		return -EINVAL;
	}
	watch = bpv_registry_find(nla_data(name));
	if (!watch)
		return 0;
	ring = watch->sizes.level_hz && nla_find_nested(query, BPV_A_UNREDUCED) ?
	       &watch->reduction.samples : &watch->finder.ring;
	return put_levels(skb, cb, watch, ring, cursor->begun ? cursor->last : nla_get_s64(start),
			  (s64)nla_get_u32(period) * NSEC_PER_USEC);
}

int bpv_get_levels_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	const struct nlattr *query;
	unsigned int index = 0;
	int left, err;

	guard(mutex)(&bpv_lock);
	if (!cursor->index && !cursor->begun)
		bpv_supervisor_visit();
	/* The policy has let in nothing but valid queries. */
	nlmsg_for_each_attr(query, cb->nlh, GENL_HDRLEN, left) {
		if (index++ < cursor->index)
			continue;
		err = answer_query(skb, cb, query);
		if (err)
			return err == -EMSGSIZE ? bpv_dump_more(skb) : err;
		*cursor = (struct bpv_cursor){ .index = index };
		cond_resched();
	}
	return 0;
}

static int open_window(struct genl_info *info, u64 *id)
{
	struct nlattr **attrs = info->attrs;
	struct bpv_watch *watch;
	int err;

	guard(mutex)(&bpv_lock);
	watch = bpv_named_watch(info);
	if (IS_ERR(watch))
		return PTR_ERR(watch);

	scoped_guard(mutex, &watch->lock) {
		err = bpv_finder_open_at(&watch->finder, nla_get_s64(attrs[BPV_A_EDGE_NS]),
					 attrs[BPV_A_WARM], bpv_get_u32(attrs[BPV_A_SKIPPED_US]), id);
		if (watch->state == BPV_STATE_SILENT || watch->state == BPV_STATE_STARVED)
			bpv_finder_interrupt(&watch->finder, BPV_END_NO_SAMPLES);
	}
	bpv_watch_announce(watch);

	if (err == -ERANGE)
		GENL_SET_ERR_MSG(info, "the ring does not hold that time");
	else if (err == -EEXIST)
		GENL_SET_ERR_MSG(info, "that boot or a later one has been found already");
	else if (err)
		GENL_SET_ERR_MSG(info, "the queue is full, and the boot is lost");
	return err;
}

int bpv_open_window_doit(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb;
	void *header;
	int err;
	u64 id;

	err = bpv_check_verifier(request, false, info->extack);
	if (err)
		return err;
	if (GENL_REQ_ATTR_CHECK(info, BPV_A_EDGE_NS))
		return -EINVAL;
	skb = genlmsg_new(nla_total_size_64bit(sizeof(id)), GFP_KERNEL);
	if (!skb)
		return -ENOMEM;

	header = genlmsg_put_reply(skb, info, &bpv_family, 0, BPV_CMD_OPEN_WINDOW);
	err = open_window(info, &id) ?:
	      bpv_message_end(skb, header, bpv_put_u64(skb, BPV_A_WINDOW, id));
	if (!err)
		return genlmsg_reply(skb, info);
	nlmsg_free(skb);
	return err;
}

static int put_window(struct sk_buff *skb, struct netlink_callback *cb,
		      const struct bpv_watch *watch, const struct bpv_window *window)
{
	void *header = bpv_dump_put(skb, cb, BPV_CMD_GET_WINDOW);

	return bpv_message_end(skb, header,
			       !header || nla_put_string(skb, BPV_A_NAME, watch->name) ||
			       bpv_put_u64(skb, BPV_A_WINDOW, window->id) ||
			       nla_put_u32(skb, BPV_A_END, window->end) ||
			       nla_put_u32(skb, BPV_A_COUNT, window->count) ||
			       nla_put_u32(skb, BPV_A_EDGE, window->edge) ||
			       bpv_put_u64(skb, BPV_A_START_NS, window->start_ns) ||
			       bpv_put_u64(skb, BPV_A_EDGE_NS, window->edge_ns) ||
			       bpv_put_u64(skb, BPV_A_EDGE_UNIX_US, window->edge_unix_us) ||
			       bpv_put_u64(skb, BPV_A_INTERVAL_NS, window->interval_ns) ||
			       nla_put_u32(skb, BPV_A_LENGTH_US, window->length_us) ||
			       nla_put_u32(skb, BPV_A_AVERAGE, window->average) ||
			       nla_put_u32(skb, BPV_A_TIME_SOURCE, window->time_source) ||
			       (window->warm && nla_put_flag(skb, BPV_A_WARM)) ||
			       nla_put_u32(skb, BPV_A_SKIPPED_US, window->skipped_us) ||
			       bpv_put_struct(skb, BPV_A_FORMAT, &window->format));
}

static int put_windows(struct sk_buff *skb, struct netlink_callback *cb, struct bpv_watch *watch)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	struct bpv_window *window;

	guard(mutex)(&watch->lock);
	list_for_each_entry(window, &watch->finder.queue.windows, node) {
		if (window->id <= cursor->last)
			continue;
		if (put_window(skb, cb, watch, window))
			return -EMSGSIZE;
		cursor->last = window->id;
	}
	return 0;
}

int bpv_get_window_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);

	guard(mutex)(&bpv_lock);
	for (; cursor->index < BPV_MAX_WATCHES; cursor->index++, cursor->last = 0)
		if (bpv_watches[cursor->index] && put_windows(skb, cb, bpv_watches[cursor->index]))
			return bpv_dump_more(skb);
	return 0;
}

/* Only an acknowledgment frees a window, so it stays while bpv_lock is held. */
static struct bpv_window *find_window(const struct nlattr *id, struct bpv_watch **owner,
				      struct netlink_ext_ack *extack)
{
	struct bpv_window *window = NULL;

	if (!id) {
		NL_SET_ERR_MSG(extack, "no window is named");
		return ERR_PTR(-EINVAL);
	}
	for (int slot = 0; slot < BPV_MAX_WATCHES && !window; slot++) {
		*owner = bpv_watches[slot];
		if (*owner) {
			guard(mutex)(&(*owner)->lock);
			window = bpv_queue_find(&(*owner)->finder.queue, nla_get_u64(id));
		}
	}
	if (!window)
		NL_SET_ERR_MSG(extack, "there is no such window");
	return window ?: ERR_PTR(-ESRCH);
}

static int put_chunk(struct sk_buff *skb, struct netlink_callback *cb, struct bpv_window *window)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	void *header = bpv_dump_put(skb, cb, BPV_CMD_GET_SAMPLES);
	u32 count = min(window->count - cursor->index, chunk_room(skb, sizeof(s32) + sizeof(u32)));
	struct nlattr *values, *times;

	if (!header || !count || bpv_put_u64(skb, BPV_A_WINDOW, window->id) ||
	    nla_put_u32(skb, BPV_A_OFFSET, cursor->index) ||
	    nla_put_u32(skb, BPV_A_COUNT, window->count))
		return bpv_message_end(skb, header, true);

	values = nla_reserve(skb, BPV_A_VALUES, count * sizeof(s32));
	times = nla_reserve(skb, BPV_A_TIMES_US, count * sizeof(u32));
	if (values && times) {
		bpv_window_read(window, cursor->index, count, nla_data(values), nla_data(times));
		cursor->index += count;
	}
	return bpv_message_end(skb, header, !values || !times);
}

int bpv_get_samples_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	struct nlattr **attrs = bpv_dump_attrs(cb);
	struct bpv_window *window;
	struct bpv_watch *watch;

	guard(mutex)(&bpv_lock);
	window = find_window(attrs[BPV_A_WINDOW], &watch, cb->extack);
	if (IS_ERR(window))
		return PTR_ERR(window);
	if (!cursor->begun) {
		cursor->begun = true;
		cursor->index = bpv_get_u32(attrs[BPV_A_OFFSET]);
		bpv_tap_drain(watch->tap);
	}

	guard(mutex)(&watch->lock);
	while (cursor->index < window->count)
		if (put_chunk(skb, cb, window))
			return bpv_dump_more(skb);
	return put_window(skb, cb, watch, window) ? bpv_dump_more(skb) : 0;
}

int bpv_ack_window_doit(struct sk_buff *request, struct genl_info *info)
{
	int err = bpv_check_verifier(request, true, info->extack);
	struct bpv_window *window;
	struct bpv_watch *watch;

	if (err)
		return err;
	guard(mutex)(&bpv_lock);
	window = find_window(info->attrs[BPV_A_WINDOW], &watch, info->extack);
	if (IS_ERR(window))
		return PTR_ERR(window);
	if (bpv_watch_acknowledge(watch, window))
		return 0;
	GENL_SET_ERR_MSG(info, "the window is still open");
	return -EBUSY;
}
