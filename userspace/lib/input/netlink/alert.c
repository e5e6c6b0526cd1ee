// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/netlink/alert.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "input/netlink/message.h"

#define SCORE_ONE 1000.0

struct reading {
	bpv_alert_fn *each;
	void *context;
};

/* Cuts @text, between characters, to fit @size. */
static void put_text(struct nl_msg *request, enum bpv_attr type, const char *text, size_t size)
{
	g_autofree char *cut = text ? g_strndup(text, size - 1) : NULL;
	const char *end;

	if (!cut)
		return;
	if (strlen(text) >= size && !g_utf8_validate(cut, -1, &end))
		cut[end - cut] = '\0';
	nla_put_string(request, type, cut);
}

bool bpv_netlink_publish(struct bpv_netlink *netlink, const struct bpv_alert *alert, GError **error)
{
	struct nl_msg *request;

	if (strlen(alert->json) >= BPV_ALERT_JSON_SIZE)
		return bpv_netlink_fail(error, EMSGSIZE, "the event is longer than %d bytes",
					BPV_ALERT_JSON_SIZE - 1);

	request = bpv_request_new(netlink, BPV_CMD_PUBLISH, 0, NULL);
	put_text(request, BPV_A_NAME, alert->device, BPV_NAME_SIZE);
	put_text(request, BPV_A_ALERT_ID, alert->id, BPV_NAME_SIZE);
	put_text(request, BPV_A_ALERT_CODE, alert->code, BPV_NAME_SIZE);
	put_text(request, BPV_A_ALERT_SEVERITY, alert->severity, BPV_NAME_SIZE);
	put_text(request, BPV_A_ALERT_BOOT, alert->boot, BPV_NAME_SIZE);
	put_text(request, BPV_A_ALERT_TEXT, alert->text, BPV_ALERT_TEXT_SIZE);
	nla_put_string(request, BPV_A_ALERT_JSON, alert->json);
	nla_put_s64(request, BPV_A_ALERT_TIME_US, alert->time_us);
	if (alert->verdict)
		nla_put_u32(request, BPV_A_ALERT_VERDICT, alert->verdict);
	if (alert->verdict && !isnan(alert->score))
		bpv_request_put_rounded(request, BPV_A_ALERT_SCORE, alert->score * SCORE_ONE);
	if (alert->early)
		nla_put_flag(request, BPV_A_ALERT_EARLY);
	return bpv_request_run(netlink, request, NULL, NULL, error);
}

struct bpv_alert bpv_reply_alert(const struct bpv_reply *reply)
{
	bool has_score = reply->attrs[BPV_A_ALERT_SCORE];

	return (struct bpv_alert){
		.instance = bpv_reply_u64(reply, BPV_A_INSTANCE),
		.sequence = bpv_reply_u64(reply, BPV_A_ALERT_SEQ),
		.id = bpv_reply_string(reply, BPV_A_ALERT_ID),
		.device = bpv_reply_string(reply, BPV_A_NAME),
		.code = bpv_reply_string(reply, BPV_A_ALERT_CODE),
		.severity = bpv_reply_string(reply, BPV_A_ALERT_SEVERITY),
		.boot = bpv_reply_string(reply, BPV_A_ALERT_BOOT),
		.time_us = bpv_reply_u64(reply, BPV_A_ALERT_TIME_US),
		.verdict = bpv_reply_u32(reply, BPV_A_ALERT_VERDICT),
		.score = has_score ? bpv_reply_u32(reply, BPV_A_ALERT_SCORE) / SCORE_ONE : NAN,
		.early = reply->attrs[BPV_A_ALERT_EARLY],
		.text = bpv_reply_string(reply, BPV_A_ALERT_TEXT),
		.json = bpv_reply_string(reply, BPV_A_ALERT_JSON),
	};
}

static void take_alert(const struct bpv_reply *reply, void *context)
{
	struct bpv_alert alert = bpv_reply_alert(reply);
	const struct reading *reading = context;

	reading->each(&alert, reading->context);
}

bool bpv_netlink_read_alerts(struct bpv_netlink *netlink, uint64_t sequence, bpv_alert_fn *each,
			     void *context, GError **error)
{
	struct nl_msg *request = bpv_request_new(netlink, BPV_CMD_GET_ALERT, NLM_F_DUMP, NULL);
	struct reading reading = { each, context };

	nla_put_u64(request, BPV_A_ALERT_SEQ, sequence);
	return bpv_request_run(netlink, request, take_alert, &reading, error);
}
