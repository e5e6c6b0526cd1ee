/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests and replies as attributes. This is for the files in this folder, and their tests. */
#ifndef BPV_NETLINK_MESSAGE_H
#define BPV_NETLINK_MESSAGE_H

#include <netlink/genl/genl.h>

#include "input/netlink/alert.h"
#include "input/netlink/client.h"

/* The most that the kernel sends at once. */
#define BPV_NETLINK_BUFFER_BYTES 32768

#define bpv_netlink_fail(error, code, ...) \
	(g_set_error((error), BPV_NETLINK_ERROR, (code), __VA_ARGS__), false)

struct bpv_reply {
	enum bpv_cmd command;
	struct nlattr *attrs[BPV_A_MAX + 1];
};

typedef void bpv_reply_fn(const struct bpv_reply *reply, void *context);

/* A connected socket with room for the kernel's longest message. */
struct nl_sock *bpv_netlink_socket(GError **error);

struct nl_sock *bpv_netlink_raw_socket(const struct bpv_netlink *netlink);
int bpv_netlink_family(const struct bpv_netlink *netlink);
int bpv_netlink_group(struct bpv_netlink *netlink, const char *name);

/* It has room for any request within the protocol's limits. @name may be NULL. */
struct nl_msg *bpv_request_new(struct bpv_netlink *netlink, enum bpv_cmd command, int flags,
			       const char *name);

/* Sends and frees @request, and reads to the end of its replies. @each may be NULL. */
bool bpv_request_run(struct bpv_netlink *netlink, struct nl_msg *request, bpv_reply_fn *each,
		     void *context, GError **error);

/* Runs a dump with no attributes. @each gets the new array of @item_size as its context. */
GArray *bpv_request_list(struct bpv_netlink *netlink, enum bpv_cmd command, size_t item_size,
			 bpv_reply_fn *each, GError **error);

/* Rounds @value, and keeps it within the type, so that the kernel refuses what is too much. */
void bpv_request_put_rounded(struct nl_msg *request, enum bpv_attr type, double value);

bool bpv_reply_parse(struct nlmsghdr *header, struct bpv_reply *reply);

/* An attribute that is missing reads as zeros, and a string as NULL. */
void bpv_reply_copy(const struct bpv_reply *reply, enum bpv_attr type, void *value, size_t size);
uint32_t bpv_reply_u32(const struct bpv_reply *reply, enum bpv_attr type);
uint64_t bpv_reply_u64(const struct bpv_reply *reply, enum bpv_attr type);
const char *bpv_reply_string(const struct bpv_reply *reply, enum bpv_attr type);
void bpv_reply_name(const struct bpv_reply *reply, enum bpv_attr type, char name[BPV_NAME_SIZE]);

/* Its strings point into the reply. */
struct bpv_alert bpv_reply_alert(const struct bpv_reply *reply);

#endif
