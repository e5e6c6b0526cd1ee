/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a detector learns from, and what it has to tell about it. */
#ifndef BPV_DETECT_TRAINING_H
#define BPV_DETECT_TRAINING_H

#include "detect/model.h"

#define BPV_MIN_TRAINING_BOOTS 4
/* A boot may run this share longer than the model, so that much more of it is kept. */
#define BPV_SLACK 0.25

/* One boot offered for training. Examples come in the order in which they were recorded. */
struct bpv_example {
	const struct bpv_boot *boot;
	const char *mode; /* the operator's choice, or NULL */
	bool accepted; /* the operator vouches for it: it is never left out as unlike the rest */
	bool anomalous; /* known to be bad: it only places the threshold */
	bool from_reset; /* a warm boot whose edge is its reset: it has an opening of its own */
	bool logged; /* the options' log is of this boot */
};

/* Zero means that training chooses. */
struct bpv_train_options {
	const char *detector;
	struct bpv_extraction extraction; /* what the boots were cut with; always needed */
	double length_s;
	double resolution_s;
	bool dated_modes; /* the operator agrees to modes that split by date */
	bool coarse; /* and to a model that fails the floor of its self-test */
	bool type; /* the model is for every unit of the type */
	const char *type_name, *firmware;
	bool printed_threshold; /* `paper` only: 1.5 IQR without the third quartile */
	uint32_t seed;
	const GArray *log; /* of struct bpv_place */
	const struct bpv_model *earlier; /* without a log, its places are kept */
	double aim_shift_s[2]; /* least and most */
	double aim_shift_deviations[2];
};

#define BPV_LEFT_OUT (-1)

/* What became of one example. */
struct bpv_outcome {
	int mode; /* an index into the model's modes, or BPV_LEFT_OUT */
	char *why; /* why it was left out */
	bool odd; /* that was for being unlike the others, and not for a fault */
};

/* What training has to tell the operator. Release it with bpv_training_clear(). */
struct bpv_training {
	size_t count;
	struct bpv_outcome *outcomes; /* one for each example */
	GPtrArray *notes; /* sentences */
	bool split_by_date; /* later boots differ from earlier ones, and were left out */
};

/* Starts with each of @count examples left out. */
void bpv_training_init(struct bpv_training *training, size_t count);
void bpv_training_clear(struct bpv_training *training);

typedef struct bpv_training bpv_training;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_training, bpv_training_clear)

void bpv_training_note(struct bpv_training *training, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
