// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <math.h>
#include <string.h>

#include "input/netlink/message.h"
#include "input/netlink/watch.h"

struct reading {
	struct bpv_levels *const *streams;
	size_t count;
};

static void append_levels(struct bpv_levels *stream, const char *bytes, size_t count)
{
	double step = stream->calibration.step / BPV_LEVEL_ONE;
	guint had = stream->values->len;
	float *values;

	g_array_set_size(stream->values, had + count);
	values = &g_array_index(stream->values, float, had);
	for (size_t i = 0; i < count; i++) {
		int64_t level;

		memcpy(&level, bytes + i * sizeof(level), sizeof(level));
		values[i] = level == BPV_LEVEL_GAP ? NAN : stream->calibration.zero + level * step;
	}
}

static void take_levels(const struct bpv_reply *reply, void *context)
{
	const struct nlattr *levels = reply->attrs[BPV_A_LEVELS];
	uint32_t index = bpv_reply_u32(reply, BPV_A_QUERY_INDEX);
	int64_t start_ns = bpv_reply_u64(reply, BPV_A_START_NS);
	const struct reading *reading = context;
	struct bpv_levels *stream;
	size_t count;

	if (!levels || index >= reading->count)
		return;
	stream = reading->streams[index];
	if (!stream->values->len)
		stream->start_ns = start_ns;
	else if (start_ns != stream->next_ns)
		return; /* what follows a jump is left for the next read */

	count = nla_len(levels) / sizeof(int64_t);
	append_levels(stream, nla_data(levels), count);
	stream->next_ns = start_ns + (int64_t)count * stream->period_us * 1000;
}

bool bpv_netlink_read_levels(struct bpv_netlink *netlink, struct bpv_levels *const *streams,
			     size_t count, GError **error)
{
	struct reading reading = { streams, count };
	struct nl_msg *request;

	if (count > BPV_MAX_WATCHES)
		return bpv_netlink_fail(error, E2BIG, "more than %d level streams",
					BPV_MAX_WATCHES);

	request = bpv_request_new(netlink, BPV_CMD_GET_LEVELS, NLM_F_DUMP, NULL);
	for (size_t i = 0; i < count; i++) {
		struct nlattr *query = nla_nest_start(request, BPV_A_QUERY | NLA_F_NESTED);

		nla_put_string(request, BPV_A_NAME, streams[i]->name);
		nla_put_s64(request, BPV_A_START_NS, streams[i]->next_ns);
		nla_put_u32(request, BPV_A_PERIOD_US, streams[i]->period_us);
		if (streams[i]->unreduced)
			nla_put_flag(request, BPV_A_UNREDUCED);
		nla_nest_end(request, query);
		streams[i]->start_ns = streams[i]->next_ns;
		g_array_set_size(streams[i]->values, 0);
	}
	return bpv_request_run(netlink, request, take_levels, &reading, error);
}
