/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The gateway as a whole: it starts, reloads and stops the parts. */
#ifndef BPVD_DAEMON_H
#define BPVD_DAEMON_H

#include "event/event.h"
#include "output/outputs.h"
#include "settings.h"

struct bpvd_device;

struct bpvd {
	const char *config_path;
	bool once; /* leave the loop when the source has no more */
	struct event_base *base;

	struct bpvd_settings *settings;
	char *name;
	struct bpv_store *store;
	struct bpv_control *control;
	struct bpv_outputs *outputs;
	struct bpvd_source *source;
	GPtrArray *devices;

	struct event *tick;
	int64_t heartbeat_due_us; /* monotonic */
	bool worked; /* since the last tick: there may be memory to give back */
	bool short_of_space;
	int64_t store_failed_us, told_store_failed_us; /* monotonic: the last time, or 0 */
	GHashTable *sent_unstored; /* the ids of alarms that went out while the store failed */
};

/* Reads the configuration, and opens nothing. Call bpvd_clear() either way. */
bool bpvd_configure(struct bpvd *daemon, GError **error);

/* Whether this machine has the ADCs or recordings that the configuration names. */
bool bpvd_check(const struct bpvd *daemon, GError **error);

bool bpvd_start(struct bpvd *daemon, GError **error);

/* A configuration with a mistake changes nothing. @user is who asked. */
bool bpvd_reload(struct bpvd *daemon, const char *user, GError **error);

void bpvd_stop(struct bpvd *daemon);
void bpvd_clear(struct bpvd *daemon);

/* NULL if there is none. */
struct bpvd_device *bpvd_find_device(const struct bpvd *daemon, const char *name);

/* Adds it unless it is there. One that only the device tree names gets the defaults. */
void bpvd_add_device(struct bpvd *daemon, const char *name);

/* Gives their final events to the boots of devices that left while bpvd was not running. */
void bpvd_settle_departed(struct bpvd *daemon);

/* Raises an event about the gateway. */
#define bpvd_raise(daemon, code, ...)        \
	bpv_outputs_raise((daemon)->outputs, \
			  bpv_event_new((code), (daemon)->name, NULL, __VA_ARGS__))

#endif
