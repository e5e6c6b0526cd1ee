/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Events on their way through the kernel's `alerts` group. */
#ifndef BPV_NETLINK_ALERT_H
#define BPV_NETLINK_ALERT_H

#include "input/netlink/client.h"

/* Strings other than @code and @json may be NULL. */
struct bpv_alert {
	uint64_t instance, sequence; /* set by the kernel */
	const char *id, *device, *code, *severity, *boot;
	int64_t time_us;
	enum bpv_alert_verdict verdict;
	double score; /* NaN if there is none; sent only with a verdict */
	bool early;
	const char *text; /* cut to fit BPV_ALERT_TEXT_SIZE */
	const char *json; /* EMSGSIZE unless it fits BPV_ALERT_JSON_SIZE */
};

/* Only for the verifier. */
bool bpv_netlink_publish(struct bpv_netlink *netlink, const struct bpv_alert *alert,
			 GError **error);

/* @alert lives until the call returns. */
typedef void bpv_alert_fn(const struct bpv_alert *alert, void *context);

/* Calls @each for the alerts after @sequence that the kernel still keeps, oldest first. */
bool bpv_netlink_read_alerts(struct bpv_netlink *netlink, uint64_t sequence, bpv_alert_fn *each,
			     void *context, GError **error);

#endif
