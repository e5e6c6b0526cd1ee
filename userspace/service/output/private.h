/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_OUTPUT_PRIVATE_H
#define BPV_OUTPUT_PRIVATE_H

#include "output/outbox.h"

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
	struct event *save;
	GList *tests; /* calls of `bpv alert test` that wait for an outcome */
};

struct bpv_outbox {
	struct bpv_outputs *outputs;
	char *name;
	const struct bpv_destination_ops *ops;
	void *destination;
	int least_severity;
	struct bpv_outbox *leader, *follower;

	int64_t delivered_seq; /* every event up to here has arrived, or was not wanted */
	json_t *batch; /* under way, or waiting for its next attempt */
	int64_t batch_end_seq; /* where it stands once the batch has arrived */
	json_t *unstored;
	bool sending;
	struct event *step;
	struct bpv_job *job;

	char *problem; /* NULL while all is well */
	double failing_since_s;
	bool reported;
	unsigned int failures_in_a_row;
	int64_t failures;
};

/* outbox.c */
bool bpv_outbox_start(struct bpv_outbox *outbox, GError **error);
void bpv_outbox_wake(struct bpv_outbox *outbox);
void bpv_outbox_hurry(struct bpv_outbox *outbox);
bool bpv_outbox_save(struct bpv_outbox *outbox, GError **error);
void bpv_outbox_free(struct bpv_outbox *outbox);

/* outputs.c */
void bpv_outputs_save_soon(struct bpv_outputs *outputs);

/* commands.c */
void bpv_outputs_add_commands(struct bpv_outputs *outputs);
void bpv_outputs_remove_commands(struct bpv_outputs *outputs);
void bpv_outputs_review_tests(struct bpv_outputs *outputs);

/* "webhook", or "webhook NAME". The caller frees it. */
char *bpv_destination_name(const char *kind, const struct bpv_section *section);

#endif
