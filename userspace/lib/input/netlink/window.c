// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/netlink/window.h"

#include <errno.h>

#include "input/netlink/message.h"

struct bpv_window *bpv_window_new(uint64_t id)
{
	struct bpv_window *window = g_new0(struct bpv_window, 1);

	window->info.id = id;
	window->values = g_array_new(false, false, sizeof(int32_t));
	window->times_us = g_array_new(false, false, sizeof(uint32_t));
	return window;
}

void bpv_window_free(struct bpv_window *window)
{
	if (!window)
		return;
	g_array_unref(window->values);
	g_array_unref(window->times_us);
	g_free(window);
}

static struct bpv_window_info parse_info(const struct bpv_reply *reply)
{
	struct bpv_window_info info = {
		.id = bpv_reply_u64(reply, BPV_A_WINDOW),
		.end = bpv_reply_u32(reply, BPV_A_END),
		.time_source = bpv_reply_u32(reply, BPV_A_TIME_SOURCE),
		.count = bpv_reply_u32(reply, BPV_A_COUNT),
		.edge = bpv_reply_u32(reply, BPV_A_EDGE),
		.average = bpv_reply_u32(reply, BPV_A_AVERAGE),
		.length_us = bpv_reply_u32(reply, BPV_A_LENGTH_US),
		.skipped_us = bpv_reply_u32(reply, BPV_A_SKIPPED_US),
		.interval_ns = bpv_reply_u64(reply, BPV_A_INTERVAL_NS),
		.start_ns = bpv_reply_u64(reply, BPV_A_START_NS),
		.edge_ns = bpv_reply_u64(reply, BPV_A_EDGE_NS),
		.edge_unix_us = bpv_reply_u64(reply, BPV_A_EDGE_UNIX_US),
		.warm = reply->attrs[BPV_A_WARM],
	};

	bpv_reply_name(reply, BPV_A_NAME, info.name);
	bpv_reply_copy(reply, BPV_A_FORMAT, &info.format, sizeof(info.format));
	return info;
}

static void append_info(const struct bpv_reply *reply, void *infos)
{
	struct bpv_window_info info = parse_info(reply);

	g_array_append_val(infos, info);
}

GArray *bpv_netlink_list_windows(struct bpv_netlink *netlink, GError **error)
{
	return bpv_request_list(netlink, BPV_CMD_GET_WINDOW, sizeof(struct bpv_window_info),
				append_info, error);
}

static void take_part(const struct bpv_reply *reply, void *context)
{
	const struct nlattr *values = reply->attrs[BPV_A_VALUES];
	const struct nlattr *times = reply->attrs[BPV_A_TIMES_US];
	struct bpv_window *window = context;

	if (reply->command == BPV_CMD_GET_WINDOW) {
		window->info = parse_info(reply);
	} else if (values && times && nla_len(values) == nla_len(times) &&
		   bpv_reply_u32(reply, BPV_A_OFFSET) == window->values->len) {
		g_array_append_vals(window->values, nla_data(values),
				    nla_len(values) / sizeof(int32_t));
		g_array_append_vals(window->times_us, nla_data(times),
				    nla_len(times) / sizeof(uint32_t));
	}
}

bool bpv_netlink_read_window(struct bpv_netlink *netlink, struct bpv_window *window, GError **error)
{
	struct nl_msg *request = bpv_request_new(netlink, BPV_CMD_GET_SAMPLES, NLM_F_DUMP, NULL);

	nla_put_u64(request, BPV_A_WINDOW, window->info.id);
	nla_put_u32(request, BPV_A_OFFSET, window->values->len);
	if (!bpv_request_run(netlink, request, take_part, window, error))
		return false;
	if (window->values->len < window->info.count)
		return bpv_netlink_fail(error, EPROTO, "only %u of a window's %u samples came",
					window->values->len, window->info.count);
	g_array_set_size(window->values, window->info.count);
	g_array_set_size(window->times_us, window->info.count);
	return true;
}

bool bpv_netlink_ack_window(struct bpv_netlink *netlink, uint64_t id, GError **error)
{
	struct nl_msg *request = bpv_request_new(netlink, BPV_CMD_ACK_WINDOW, 0, NULL);

	nla_put_u64(request, BPV_A_WINDOW, id);
	return bpv_request_run(netlink, request, NULL, NULL, error);
}

static void take_id(const struct bpv_reply *reply, void *id)
{
	*(uint64_t *)id = bpv_reply_u64(reply, BPV_A_WINDOW);
}

bool bpv_netlink_open_window(struct bpv_netlink *netlink, const char *name, int64_t edge_ns,
			     enum bpv_trigger trigger, double skipped_s, uint64_t *id,
			     GError **error)
{
	struct nl_msg *request = bpv_request_new(netlink, BPV_CMD_OPEN_WINDOW, 0, name);

	nla_put_s64(request, BPV_A_EDGE_NS, edge_ns);
	if (trigger == BPV_TRIGGER_WARM)
		nla_put_flag(request, BPV_A_WARM);
	bpv_request_put_rounded(request, BPV_A_SKIPPED_US, skipped_s * 1e6);
	return bpv_request_run(netlink, request, id ? take_id : NULL, id, error);
}
