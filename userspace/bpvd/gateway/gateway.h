/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What all parts of bpvd share. Everything here belongs to the event loop's thread. */
#ifndef BPVD_GATEWAY_GATEWAY_H
#define BPVD_GATEWAY_GATEWAY_H

#include "event/event.h"
#include "gateway/settings.h"
#include "output/outputs.h"

struct bpvd {
	const char *config_path;
	bool once; /* leave the loop when the source has no more */
	GError *fatal; /* why the loop was left early */
	struct event_base *base;

	struct bpvd_settings *settings;
	char *name;
	struct bpv_store *store;
	struct bpv_control *control;
	struct bpv_outputs *outputs;
	struct bpvd_source *sources[BPVD_SOURCE_KINDS]; /* NULL unless it is open */
	GPtrArray *devices;
	struct bpvd_orders *orders;

	struct event *tick;
	int64_t heartbeat_due_us; /* monotonic */
	bool worked; /* since the last tick: there may be memory to give back */
	json_t *last_model; /* the "model" last stored whole, and its "place"; until the next tick */
	bool short_of_space;
	int64_t store_failed_us, told_store_failed_us; /* monotonic: the last time, or 0 */
	unsigned int store_failures; /* since it last worked for a while */
	GHashTable *sent_unstored; /* the ids of alarms that went out while the store failed */
};

/* Raises an event about the gateway. */
#define bpvd_raise(daemon, code, ...)        \
	bpv_outputs_raise((daemon)->outputs, \
			  bpv_event_new((code), (daemon)->name, NULL, __VA_ARGS__))

#endif
