/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family. netlink.c has its policies; the other files have its commands. */
#ifndef BPV_NETLINK_H
#define BPV_NETLINK_H

#include <compat/genetlink.h>
#include <linux/bpv.h>

int bpv_netlink_init(void);
void bpv_netlink_exit(void);

/* The rest is for the commands. */

enum bpv_group {
	BPV_ALERTS,
	BPV_NOTICES,
};

extern struct genl_family bpv_family;

/* Gives -EPERM unless @request is from the verifier, or there is none and none is @needed. */
int bpv_check_verifier(const struct sk_buff *request, bool needed, struct netlink_ext_ack *extack);

/* The watch that the request names. Needs bpv_lock. */
struct bpv_watch *bpv_named_watch(struct genl_info *info);

static inline struct nlattr **bpv_dump_attrs(struct netlink_callback *cb)
{
	return genl_info_dump(cb)->attrs;
}

/* A dump's place. It starts as zeros. */
struct bpv_cursor {
	unsigned int index;
	bool begun;
	u64 last;
};

static inline struct bpv_cursor *bpv_dump_cursor(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct bpv_cursor) > sizeof(cb->ctx));
	return (struct bpv_cursor *)cb->ctx;
}

static inline void *bpv_dump_put(struct sk_buff *skb, struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &bpv_family,
			   NLM_F_MULTI, cmd);
}

/* Ends the message at @header, which may be NULL, or takes it back if it did not fit. */
static inline int bpv_message_end(struct sk_buff *skb, void *header, bool overflowed)
{
	if (!header || overflowed) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

/* What a dump returns when @skb is full. */
static inline int bpv_dump_more(const struct sk_buff *skb)
{
	return skb->len ?: -EMSGSIZE;
}

static inline int bpv_put_u64(struct sk_buff *skb, enum bpv_attr type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, BPV_A_PAD);
}

#define bpv_put_struct(skb, type, value) nla_put(skb, type, sizeof(*(value)), value)

static inline u32 bpv_get_u32(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

int bpv_set_watch_doit(struct sk_buff *skb, struct genl_info *info);
int bpv_stop_watch_doit(struct sk_buff *skb, struct genl_info *info);
int bpv_del_watch_doit(struct sk_buff *skb, struct genl_info *info);
int bpv_get_watch_doit(struct sk_buff *skb, struct genl_info *info);
int bpv_get_watch_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int bpv_get_sensor_dumpit(struct sk_buff *skb, struct netlink_callback *cb);

int bpv_get_levels_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int bpv_open_window_doit(struct sk_buff *skb, struct genl_info *info);
int bpv_get_window_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int bpv_get_samples_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int bpv_ack_window_doit(struct sk_buff *skb, struct genl_info *info);

int bpv_publish_doit(struct sk_buff *skb, struct genl_info *info);
int bpv_get_alert_start(struct netlink_callback *cb);
int bpv_get_alert_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
void bpv_alerts_exit(void);

#endif
