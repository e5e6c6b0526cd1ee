/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Everything that leaves a gateway or a hub: the journal, webhooks, MQTT, the alarm command, the
 * uplink to a hub, the status page and metrics. Each reads the store's events at its own pace.
 */
#ifndef BPV_OUTPUT_OUTPUTS_H
#define BPV_OUTPUT_OUTPUTS_H

#include <event2/event.h>

#include "config/config.h"
#include "control/server.h"

struct bpv_outputs;

enum bpv_role {
	BPV_ROLE_GATEWAY,
	BPV_ROLE_HUB,
};

/* All but @name must outlive the outputs. */
struct bpv_output_host {
	struct event_base *base;
	struct bpv_store *store;
	struct bpv_control *control; /* gets the commands of `bpv alert`; may be NULL */
	const char *name; /* the "gateway" of the events that outputs raise */
	/* May be NULL. @gateway is its name at the hub. False if the order is to be offered again. */
	bool (*take_order)(void *data, const char *gateway, const char *id, GBytes *order);
	void *order_data;
};

/* Adds what @section describes, with bpv_outputs_add() or bpv_outputs_add_server(). */
typedef bool bpv_output_add_fn(struct bpv_outputs *outputs, struct bpv_section *section,
			       GError **error);

/* A row of a program's table of outputs, which ends with an empty one. */
struct bpv_output_kind {
	const char *section;
	bpv_output_add_fn *add; /* NULL if the build leaves it out */
	bool always; /* there is exactly one, even if the file has no such section */
};

/* Takes and checks its sections of @config, and keeps nothing of it. It opens nothing yet. */
struct bpv_outputs *bpv_outputs_new(struct bpv_config *config, enum bpv_role role,
				    const struct bpv_output_kind *kinds, GError **error);
enum bpv_role bpv_outputs_role(const struct bpv_outputs *outputs);

/* An output that is asked, and so has no outbox. It starts and ends with the others. */
struct bpv_server_ops {
	void (*start)(void *server, const struct bpv_output_host *host,
		      struct bpv_outputs *outputs);
	void (*free)(void *server); /* also if it was never started */
};

void bpv_outputs_add_server(struct bpv_outputs *outputs, const struct bpv_server_ops *ops,
			    void *server);

/* Where events link to, unless [alerts] says otherwise. For an output that is being added. */
void bpv_outputs_set_page_url(struct bpv_outputs *outputs, const char *url);

/* Call it before storing events: a new destination begins with those that follow. */
bool bpv_outputs_start(struct bpv_outputs *outputs, const struct bpv_output_host *host,
		       GError **error);

/* Says that events were stored. It only arms the loop, so it is safe within a transaction. */
void bpv_outputs_wake(struct bpv_outputs *outputs);

/* Stores @event, which it takes over, and wakes. If the store fails, as below. */
void bpv_outputs_raise(struct bpv_outputs *outputs, json_t *event);

/* Takes over an event that could not be stored, such as "the disk is full", and sends it. */
void bpv_outputs_send_unstored(struct bpv_outputs *outputs, json_t *event);

/*
 * A new array with each destination's output, backlog, failures, problem (null if none), how many
 * events it has "refused", and its "answer" to the newest of those (null if none).
 */
json_t *bpv_outputs_status(struct bpv_outputs *outputs);

/* Before exit: runs the loop until each working destination has all, for at most @limit_s. */
void bpv_outputs_drain(struct bpv_outputs *outputs, double limit_s);

/* Never waits. To reload, make the new outputs, free the old, then start the new. */
void bpv_outputs_free(struct bpv_outputs *outputs);

typedef struct bpv_outputs bpv_outputs;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_outputs, bpv_outputs_free)

#endif
