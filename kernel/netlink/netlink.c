// SPDX-License-Identifier: GPL-2.0
#include <compat/cleanup.h>
#include <linux/module.h>

#include "adc/notice.h"
#include "netlink.h"

/* NLA_POLICY_FULL_RANGE() takes no const range before 6.7. */
static struct netlink_range_validation rate_range = { 1, BPV_MAX_RATE_MILLIHZ };
static struct netlink_range_validation average_range = { 1, BPV_MAX_AVERAGE };
static struct netlink_range_validation history_range = { 1, BPV_MAX_HISTORY_MS };
static struct netlink_range_validation length_range = { 1, BPV_MAX_LENGTH_US };
static struct netlink_range_validation lead_range = { 0, BPV_MAX_LEAD_US };
static struct netlink_range_validation period_range = { BPV_MIN_PERIOD_US, BPV_MAX_PERIOD_US };

#define STRING(size) { .type = NLA_NUL_STRING, .len = (size) - 1 }

static const struct nla_policy name_policy[] = {
	[BPV_A_NAME]		= STRING(BPV_NAME_SIZE),
};

static const struct nla_policy remove_policy[] = {
	[BPV_A_NAME]		= STRING(BPV_NAME_SIZE),
	[BPV_A_FORCE]		= { .type = NLA_FLAG },
};

static const struct nla_policy set_watch_policy[] = {
	[BPV_A_NAME]		= STRING(BPV_NAME_SIZE),
	[BPV_A_ADC]		= STRING(BPV_NAME_SIZE),
	[BPV_A_CHANNEL]		= STRING(BPV_NAME_SIZE),
	[BPV_A_RATE_MILLIHZ]	= NLA_POLICY_FULL_RANGE(NLA_U32, &rate_range),
	[BPV_A_AVERAGE]		= NLA_POLICY_FULL_RANGE(NLA_U32, &average_range),
	[BPV_A_HISTORY_MS]	= NLA_POLICY_FULL_RANGE(NLA_U32, &history_range),
	[BPV_A_SHUNT_UOHM]	= { .type = NLA_U32 },
	[BPV_A_GAIN]		= NLA_POLICY_EXACT_LEN(sizeof(struct bpv_ratio)),
	[BPV_A_THRESHOLD]	= NLA_POLICY_EXACT_LEN(sizeof(struct bpv_threshold)),
	[BPV_A_NO_THRESHOLD]	= { .type = NLA_FLAG },
	[BPV_A_LENGTH_US]	= NLA_POLICY_FULL_RANGE(NLA_U32, &length_range),
	[BPV_A_LEAD_US]		= NLA_POLICY_FULL_RANGE(NLA_U32, &lead_range),
	[BPV_A_BUDGET_BYTES]	= { .type = NLA_U32 },
	[BPV_A_LEVEL_HZ]	= NLA_POLICY_MAX(NLA_U32, BPV_MAX_LEVEL_HZ),
	[BPV_A_MAINS]		= { .type = NLA_FLAG },
};

static const struct nla_policy query_policy[] = {
	[BPV_A_NAME]		= STRING(BPV_NAME_SIZE),
	[BPV_A_START_NS]	= { .type = NLA_S64 },
	[BPV_A_PERIOD_US]	= NLA_POLICY_FULL_RANGE(NLA_U32, &period_range),
	[BPV_A_UNREDUCED]	= { .type = NLA_FLAG },
};

static const struct nla_policy levels_policy[] = {
	[BPV_A_QUERY]		= NLA_POLICY_NESTED(query_policy),
};

static const struct nla_policy open_policy[] = {
	[BPV_A_NAME]		= STRING(BPV_NAME_SIZE),
	[BPV_A_EDGE_NS]		= { .type = NLA_S64 },
	[BPV_A_WARM]		= { .type = NLA_FLAG },
	[BPV_A_SKIPPED_US]	= { .type = NLA_U32 },
};

static const struct nla_policy samples_policy[] = {
	[BPV_A_WINDOW]		= { .type = NLA_U64 },
	[BPV_A_OFFSET]		= { .type = NLA_U32 },
};

static const struct nla_policy ack_policy[] = {
	[BPV_A_WINDOW]		= { .type = NLA_U64 },
};

static const struct nla_policy publish_policy[] = {
	[BPV_A_NAME]		= STRING(BPV_NAME_SIZE),
	[BPV_A_ALERT_ID]	= STRING(BPV_NAME_SIZE),
	[BPV_A_ALERT_TIME_US]	= { .type = NLA_S64 },
	[BPV_A_ALERT_CODE]	= STRING(BPV_NAME_SIZE),
	[BPV_A_ALERT_SEVERITY]	= STRING(BPV_NAME_SIZE),
	[BPV_A_ALERT_BOOT]	= STRING(BPV_NAME_SIZE),
	[BPV_A_ALERT_VERDICT]	= NLA_POLICY_MAX(NLA_U32, BPV_ALERT_INCONCLUSIVE),
	[BPV_A_ALERT_SCORE]	= { .type = NLA_U32 },
	[BPV_A_ALERT_EARLY]	= { .type = NLA_FLAG },
	[BPV_A_ALERT_TEXT]	= STRING(BPV_ALERT_TEXT_SIZE),
	[BPV_A_ALERT_JSON]	= STRING(BPV_ALERT_JSON_SIZE),
};

static const struct nla_policy get_alert_policy[] = {
	[BPV_A_ALERT_SEQ]	= { .type = NLA_U64 },
};

/* The socket is only compared: its port id is free for another before its release is told. */
static DEFINE_MUTEX(verifier_lock);
static const struct sock *verifier;
static u32 verifier_portid;

static bool is_verifier(const struct sk_buff *request)
{
	return NETLINK_CB(request).sk == verifier && NETLINK_CB(request).portid == verifier_portid;
}

int bpv_check_verifier(const struct sk_buff *request, bool needed, struct netlink_ext_ack *extack)
{
	guard(mutex)(&verifier_lock);
	if (verifier ? is_verifier(request) : !needed)
		return 0;
	NL_SET_ERR_MSG(extack, "only the verifier may do that");
	return -EPERM;
}

static int claim_doit(struct sk_buff *skb, struct genl_info *info)
{
	guard(mutex)(&verifier_lock);
	if (verifier && !is_verifier(skb)) {
		GENL_SET_ERR_MSG(info, "another process is the verifier");
		return -EBUSY;
	}
	verifier = NETLINK_CB(skb).sk;
	verifier_portid = NETLINK_CB(skb).portid;
	return 0;
}

static int socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *notify = data;

	if (event != NETLINK_URELEASE || notify->protocol != NETLINK_GENERIC ||
	    !net_eq(notify->net, &init_net))
		return NOTIFY_DONE;

	guard(mutex)(&verifier_lock);
	if (notify->portid == verifier_portid)
		verifier = NULL;
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = {
	.notifier_call = socket_event,
};

#define OP(command, ...) { .cmd = (command), .flags = GENL_ADMIN_PERM, __VA_ARGS__ }
#define POLICY(table) .policy = (table), .maxattr = ARRAY_SIZE(table) - 1

static const struct genl_ops ops[] = {
	OP(BPV_CMD_CLAIM, .doit = claim_doit),
	OP(BPV_CMD_SET_WATCH, .doit = bpv_set_watch_doit, POLICY(set_watch_policy)),
	OP(BPV_CMD_STOP_WATCH, .doit = bpv_stop_watch_doit, POLICY(remove_policy)),
	OP(BPV_CMD_DEL_WATCH, .doit = bpv_del_watch_doit, POLICY(remove_policy)),
	OP(BPV_CMD_GET_WATCH, .doit = bpv_get_watch_doit, .dumpit = bpv_get_watch_dumpit,
	   POLICY(name_policy)),
	OP(BPV_CMD_GET_SENSOR, .dumpit = bpv_get_sensor_dumpit),
	OP(BPV_CMD_GET_LEVELS, .dumpit = bpv_get_levels_dumpit, POLICY(levels_policy)),
	OP(BPV_CMD_OPEN_WINDOW, .doit = bpv_open_window_doit, POLICY(open_policy)),
	OP(BPV_CMD_GET_WINDOW, .dumpit = bpv_get_window_dumpit),
	OP(BPV_CMD_GET_SAMPLES, .dumpit = bpv_get_samples_dumpit, POLICY(samples_policy)),
	OP(BPV_CMD_ACK_WINDOW, .doit = bpv_ack_window_doit, POLICY(ack_policy)),
	OP(BPV_CMD_PUBLISH, .doit = bpv_publish_doit, POLICY(publish_policy)),
	OP(BPV_CMD_GET_ALERT, .start = bpv_get_alert_start, .dumpit = bpv_get_alert_dumpit,
	   POLICY(get_alert_policy)),
};

static const struct genl_multicast_group groups[] = {
	[BPV_ALERTS] = { .name = BPV_GROUP_ALERTS, .flags = GENL_MCAST_CAP_NET_ADMIN },
	[BPV_NOTICES] = { .name = BPV_GROUP_NOTICES, .flags = GENL_MCAST_CAP_NET_ADMIN },
};

struct genl_family bpv_family __ro_after_init = {
	.name = BPV_GENL_NAME,
	.version = BPV_GENL_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

static int send_notice(const char *name, u32 changes)
{
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&bpv_family, &init_net, BPV_NOTICES))
		return 0;
	skb = genlmsg_new(nla_total_size(BPV_NAME_SIZE) + nla_total_size(sizeof(u32)), GFP_KERNEL);
	if (!skb)
		return -ENOMEM;

	header = genlmsg_put(skb, 0, 0, &bpv_family, 0, BPV_CMD_NOTICE);
	if (bpv_message_end(skb, header, nla_put_string(skb, BPV_A_NAME, name) ||
					 nla_put_u32(skb, BPV_A_CHANGES, changes)))
		nlmsg_free(skb);
	else
		genlmsg_multicast(&bpv_family, skb, 0, BPV_NOTICES, GFP_KERNEL);
	return 0;
}

int bpv_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&bpv_family);
	if (err) {
		netlink_unregister_notifier(&socket_notifier);
		return err;
	}
	bpv_notice_listen(send_notice);
	return 0;
}

void bpv_netlink_exit(void)
{
	genl_unregister_family(&bpv_family);
	netlink_unregister_notifier(&socket_notifier);
	bpv_alerts_exit();
}
