// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/netlink/message.h"

#include <math.h>
#include <string.h>

void bpv_request_put_rounded(struct nl_msg *request, enum bpv_attr type, double value)
{
	nla_put_u32(request, type, fmin(fmax(round(value), 0), UINT32_MAX));
}

bool bpv_reply_parse(struct nlmsghdr *header, struct bpv_reply *reply)
{
	if (genlmsg_parse(header, 0, reply->attrs, BPV_A_MAX, NULL))
		return false;
	reply->command = genlmsg_hdr(header)->cmd;
	return true;
}

void bpv_reply_copy(const struct bpv_reply *reply, enum bpv_attr type, void *value, size_t size)
{
	memset(value, 0, size);
	nla_memcpy(value, reply->attrs[type], size);
}

uint32_t bpv_reply_u32(const struct bpv_reply *reply, enum bpv_attr type)
{
	return reply->attrs[type] ? nla_get_u32(reply->attrs[type]) : 0;
}

uint64_t bpv_reply_u64(const struct bpv_reply *reply, enum bpv_attr type)
{
	return nla_get_u64(reply->attrs[type]);
}

const char *bpv_reply_string(const struct bpv_reply *reply, enum bpv_attr type)
{
	return reply->attrs[type] ? nla_get_string(reply->attrs[type]) : NULL;
}

void bpv_reply_name(const struct bpv_reply *reply, enum bpv_attr type, char name[BPV_NAME_SIZE])
{
	g_strlcpy(name, bpv_reply_string(reply, type) ?: "", BPV_NAME_SIZE);
}
