// SPDX-License-Identifier: GPL-2.0
/* Passes the verifier's events on, and keeps the recent ones for a listener that fell behind. */
#include <compat/cleanup.h>
#include <linux/sizes.h>

#include "capture/queue.h"
#include "netlink.h"

#define KEPT_BYTES SZ_2M
/* Room for each attribute of a request once, and for the two that are added to it. */
#define MAX_ATTRS_BYTES SZ_16K
#define ADDED_BYTES (2 * nla_total_size_64bit(sizeof(u64)))

struct alert {
	struct list_head node;
	u64 sequence;
	unsigned int size;
	u8 attrs[];
};

static DEFINE_MUTEX(alerts_lock); /* also held to multicast, which keeps the order */
static LIST_HEAD(alerts);
static size_t kept_bytes;
static u64 last_sequence;

static size_t alert_bytes(const struct alert *alert)
{
	return roundup_pow_of_two(struct_size(alert, attrs, alert->size));
}

static void drop_oldest(void)
{
	struct alert *alert = list_first_entry(&alerts, struct alert, node);

	kept_bytes -= alert_bytes(alert);
	list_del(&alert->node);
	kvfree(alert);
}

/* Of an attribute that is repeated, only the last is copied, as only that one counts. */
static struct alert *new_alert(struct nlattr **attrs)
{
	unsigned int size = 0;
	struct alert *alert;

	for (int type = 0; type <= BPV_A_ALERT_JSON; type++)
		size += attrs[type] ? NLA_ALIGN(attrs[type]->nla_len) : 0;
	if (size > MAX_ATTRS_BYTES)
		return ERR_PTR(-EMSGSIZE);

	alert = kvzalloc(struct_size(alert, attrs, size), GFP_KERNEL);
	if (!alert)
		return ERR_PTR(-ENOMEM);
	for (int type = 0; type <= BPV_A_ALERT_JSON; type++) {
		struct nlattr *copy = (struct nlattr *)(alert->attrs + alert->size);

		if (!attrs[type])
			continue;
		copy->nla_type = type;
		copy->nla_len = attrs[type]->nla_len;
		nla_memcpy(nla_data(copy), attrs[type], nla_len(copy));
		alert->size += NLA_ALIGN(copy->nla_len);
	}
	return alert;
}

static int put_alert(struct sk_buff *skb, void *header, const struct alert *alert)
{
	return bpv_message_end(skb, header,
			       !header || bpv_put_u64(skb, BPV_A_INSTANCE, bpv_instance) ||
			       bpv_put_u64(skb, BPV_A_ALERT_SEQ, alert->sequence) ||
			       nla_append(skb, alert->size, alert->attrs));
}

int bpv_publish_doit(struct sk_buff *request, struct genl_info *info)
{
	struct alert *alert;
	struct sk_buff *skb;
	int err;

	err = bpv_check_verifier(request, true, info->extack);
	if (err)
		return err;
	if (GENL_REQ_ATTR_CHECK(info, BPV_A_ALERT_CODE) ||
	    GENL_REQ_ATTR_CHECK(info, BPV_A_ALERT_JSON))
		return -EINVAL;

	alert = new_alert(info->attrs);
	if (IS_ERR(alert))
		return PTR_ERR(alert);
	skb = genlmsg_new(alert->size + ADDED_BYTES, GFP_KERNEL);
	if (!skb) {
		kvfree(alert);
		return -ENOMEM;
	}

	guard(mutex)(&alerts_lock);
	alert->sequence = ++last_sequence;
	list_add_tail(&alert->node, &alerts);
	kept_bytes += alert_bytes(alert);
	while (kept_bytes > KEPT_BYTES)
		drop_oldest();

	if (put_alert(skb, genlmsg_put(skb, 0, 0, &bpv_family, 0, BPV_CMD_ALERT), alert))
		nlmsg_free(skb);
	else
		genlmsg_multicast(&bpv_family, skb, 0, BPV_ALERTS, GFP_KERNEL);
	return 0;
}

int bpv_get_alert_start(struct netlink_callback *cb)
{
	cb->min_dump_alloc = genlmsg_total_size(MAX_ATTRS_BYTES + ADDED_BYTES) + NLMSG_HDRLEN;
	return 0;
}

int bpv_get_alert_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct nlattr *after = bpv_dump_attrs(cb)[BPV_A_ALERT_SEQ];
	struct bpv_cursor *cursor = bpv_dump_cursor(cb);
	struct alert *alert;

	if (after)
		cursor->last = max(cursor->last, nla_get_u64(after));

	guard(mutex)(&alerts_lock);
	list_for_each_entry(alert, &alerts, node) {
		if (alert->sequence <= cursor->last)
			continue;
		if (put_alert(skb, bpv_dump_put(skb, cb, BPV_CMD_ALERT), alert))
			return bpv_dump_more(skb);
		cursor->last = alert->sequence;
	}
	return 0;
}

void bpv_alerts_exit(void)
{
	while (!list_empty(&alerts))
		drop_oldest();
}
