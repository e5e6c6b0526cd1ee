/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The paper's two protocols for measuring a detector on labelled boots. */
#ifndef BPV_MODEL_EVALUATE_H
#define BPV_MODEL_EVALUATE_H

#include "model/train.h"

struct bpv_protocol {
	const char *name;
	size_t training_boots;
	size_t least_tests, most_tests; /* of each class */
	size_t repeats;
	bool consecutive; /* boots are taken in runs, not one by one */
};

#define BPV_PROTOCOLS 2
extern const struct bpv_protocol bpv_protocols[BPV_PROTOCOLS];

/* Arrays of struct bpv_boot, in the order in which they were recorded. None is empty. */
struct bpv_labelled {
	const GPtrArray *good;
	const GPtrArray *const *changed;
	size_t kinds; /* how many arrays of changed boots there are */
};

/* An inconclusive verdict counts as wrong for either class. Shares are NaN if never measured. */
struct bpv_evaluation {
	double f1, f1_deviation;
	double false_alarms;
	double *caught; /* for each kind */
	size_t refused; /* repeats in which training failed, which count for nothing */
	char *refusal; /* the first one's cause */
};

/* Shrinks @protocol to the boots that there are. Fails if they are too few for any test. */
bool bpv_protocol_fit(struct bpv_protocol *protocol, const struct bpv_labelled *boots,
		      GError **error);

/*
 * Runs a fitted @protocol on all processors. One seed in @options gives every detector the same
 * boots. Release @evaluation with bpv_evaluation_clear().
 */
void bpv_evaluate(const struct bpv_protocol *protocol, const struct bpv_labelled *boots,
		  const struct bpv_train_options *options, struct bpv_evaluation *evaluation);

void bpv_evaluation_clear(struct bpv_evaluation *evaluation);

#endif
