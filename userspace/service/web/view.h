/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the server can show. Views are made in a thread, from a store handle of their own. */
#ifndef BPV_WEB_VIEW_H
#define BPV_WEB_VIEW_H

#include "store/query.h"

struct bpv_view {
	struct bpv_store *store;
	bool fleet;
	char *name; /* of the gateway or hub */
	json_t *parameters; /* of the URL, as strings */
	json_t *outputs; /* from bpv_outputs_status() */
	json_t *event_counts; /* by code, up to the event @counted_seq; the metrics move both on */
	int64_t counted_seq;
};

/* The caller frees the text. BPV_STORE_MISSING means that the URL names nothing. */
typedef char *bpv_view_fn(struct bpv_view *view, GError **error);

bpv_view_fn bpv_view_overview, bpv_view_device, bpv_view_boot, bpv_view_gateways, bpv_view_metrics;

#endif
