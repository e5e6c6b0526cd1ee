/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An outbox is one destination's place in the store's events. It hands over one batch at a time,
 * again and again until the destination confirms it: at least once, and in order. An event that
 * it refuses for good is set aside.
 */
#ifndef BPV_OUTPUT_OUTBOX_H
#define BPV_OUTPUT_OUTBOX_H

#include "output/outputs.h"

struct bpv_outbox;

struct bpv_failure {
	char *reason; /* holds no secret; the outbox frees it */
	bool for_good; /* the fault is this event's, and others may pass */
	double pause_s; /* that the receiver asks for, or 0 */
};

/* A destination has @deliver or @send. The other members are optional. */
struct bpv_destination_ops {
	/* Runs in a thread, and may block. */
	bool (*deliver)(void *destination, const json_t *event, struct bpv_failure *failure);
	/* Runs on the loop. Answer, now or later, with bpv_outbox_delivered() or _failed(). */
	void (*send)(void *destination, struct bpv_outbox *outbox, const json_t *events);
	void (*start)(void *destination, struct bpv_outbox *outbox);
	bool (*wants)(void *destination, const json_t *event); /* by its code alone */
	void (*clear)(void *destination); /* with @deliver, on either thread */
	bool whole_history; /* it copies the store: from the first event, and each as it is */
	const char *untested; /* why `bpv alert test` leaves it out */
};

/*
 * Adds a destination before bpv_outputs_start(). Takes over @destination, which is NULL or comes
 * from g_atomic_rc_box_new0(). Its place is stored under @name.
 */
struct bpv_outbox *bpv_outputs_add(struct bpv_outputs *outputs, const char *name,
				   const struct bpv_destination_ops *ops, void *destination);

/* Passes over events below the section's "severity", which is @severity. */
bool bpv_outbox_set_severity(struct bpv_outbox *outbox, const struct bpv_section *section,
			     const char *severity, GError **error);

/* Gives each event its "incident", and lets one that closes an incident pass at any severity. */
void bpv_outbox_follow_incidents(struct bpv_outbox *outbox);

/* Also sends the last event of each open incident again, every @interval_s unless that is 0. */
void bpv_outbox_repeat_incidents(struct bpv_outbox *outbox, double interval_s);

/* Holds each event back until @leader, which was added earlier, has delivered it. */
void bpv_outbox_follow(struct bpv_outbox *outbox, struct bpv_outbox *leader);

/* What is left of the batch, or NULL. */
const json_t *bpv_outbox_batch(const struct bpv_outbox *outbox);

/* The first @count of the batch have arrived. The rest, if any, is sent again at once. */
void bpv_outbox_delivered(struct bpv_outbox *outbox, size_t count);

/* The batch, if there is one, is sent again after a pause. @reason must hold no secret. */
void bpv_outbox_failed(struct bpv_outbox *outbox, const char *reason);

/* The destination can be reached again: the batch is sent at once. */
void bpv_outbox_reconnected(struct bpv_outbox *outbox);

const struct bpv_output_host *bpv_outbox_host(const struct bpv_outbox *outbox);

#endif
