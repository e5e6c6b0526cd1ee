/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_OUTPUT_PRIVATE_H
#define BPV_OUTPUT_PRIVATE_H

#include "output/outbox.h"

#define BPV_ALL_RESENT INT64_MAX

struct bpv_server {
	const struct bpv_server_ops *ops;
	void *data;
};

struct bpv_outputs {
	struct bpv_output_host host; /* with its own copy of the name; no base until started */
	enum bpv_role role;
	GPtrArray *outboxes;
	GArray *servers;
	double report_after_s; /* a destination that fails for this long becomes an event */
	char *page_url; /* ends in a slash, or is NULL */
	struct event *save;
	GList *tests; /* calls of `bpv alert test` or `resend` that wait for an outcome */
};

struct bpv_outbox {
	struct bpv_outputs *outputs;
	char *name;
	const struct bpv_destination_ops *ops;
	void *destination;
	int least_severity;
	bool follows_incidents;
	struct bpv_outbox *leader, *follower;

	int64_t delivered_seq; /* every event up to here has arrived, or was not wanted */
	json_t *batch; /* under way, or waiting for its next attempt */
	int64_t batch_end_seq; /* where it stands once the batch has arrived */
	enum {
		BPV_BATCH_NEW,
		BPV_BATCH_SET_ASIDE,
		BPV_BATCH_REPEAT,
	} batch_kind;
	json_t *unstored;
	bool sending;
	struct event *step;
	struct bpv_job *job;

	char *problem; /* NULL while all is well */
	double failing_since_s;
	bool reported;
	unsigned int failures_in_a_row;
	int64_t failures;
	double paused_until_s; /* as the receiver asked */

	json_t *unsaved_refusals;
	int64_t refused_seq; /* the last event that was refused */
	char *refusal; /* and the answer to it */
	double next_report_s;
	int64_t resent_seq; /* those set aside up to here have had their second turn */

	double repeat_s; /* 0 unless open incidents are sent again */
	struct event *repeat;
	json_t *repeats; /* what is left of this round, the next last */
};

/* outbox.c */
bool bpv_outbox_start(struct bpv_outbox *outbox, GError **error);
void bpv_outbox_wake(struct bpv_outbox *outbox);
void bpv_outbox_hurry(struct bpv_outbox *outbox);
bool bpv_outbox_save(struct bpv_outbox *outbox, GError **error);
int64_t bpv_outbox_backlog(const struct bpv_outbox *outbox);
void bpv_outbox_free(struct bpv_outbox *outbox);

/* refused.c */
void bpv_refused_add(struct bpv_outbox *outbox, const json_t *event, const char *answer);
void bpv_refused_remove(struct bpv_outbox *outbox, const json_t *event);
json_t *bpv_refused_next(struct bpv_outbox *outbox); /* to send again, or NULL */
bool bpv_refused_save(struct bpv_outbox *outbox, GError **error);

/* repeat.c */
void bpv_repeat_start(struct bpv_outbox *outbox);
json_t *bpv_repeat_next(struct bpv_outbox *outbox); /* of an open incident, or NULL */

/* link.c */
json_t *bpv_labels_of(const json_t *event); /* which it keeps, or NULL */
void bpv_outputs_annotate(const struct bpv_outputs *outputs, json_t *event);
bool bpv_outputs_take_page_url(struct bpv_outputs *outputs, const struct bpv_section *section,
			       const char *url, GError **error);

/* outputs.c */
bool bpv_outputs_save(struct bpv_outputs *outputs, GError **error);
void bpv_outputs_save_soon(struct bpv_outputs *outputs);

/* commands.c */
void bpv_outputs_add_commands(struct bpv_outputs *outputs);
void bpv_outputs_remove_commands(struct bpv_outputs *outputs);
void bpv_outputs_review_tests(struct bpv_outputs *outputs);

/* "webhook", or "webhook NAME". The caller frees it. */
char *bpv_destination_name(const char *kind, const struct bpv_section *section);

#endif
