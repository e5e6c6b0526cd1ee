/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One step of a device's state machine: the next state, and what is to be done about it. */
#ifndef BPVD_DEVICE_STEP_H
#define BPVD_DEVICE_STEP_H

#include "device/state.h"

enum bpvd_purpose {
	BPVD_TRAIN_FIRST, /* a provisional model, or the first full one */
	BPVD_TRAIN_UPDATE, /* the new firmware's, for the operator to confirm */
	BPVD_TRAIN_CONFIRMED, /* the same, and the operator has confirmed it already */
	BPVD_TRAIN_ADOPTED, /* a release's, with a boot that the operator accepts as that firmware */
	BPVD_TRAIN_REPLACEMENT, /* on the operator's command */
	BPVD_TRAIN_UPGRADE, /* in the place of a model of version 1 */
};

/* A run of training that a step asks for. It refers to nothing else, so a thread may have it. */
struct bpvd_training {
	enum bpvd_purpose purpose;
	struct bpvd_model *model; /* has the examples, and gets what is learned from them */
	struct bpv_extraction extraction;
	bool refine_threshold; /* from the examples, which are then cut again */
	bool must_correlate; /* they are candidates, and a detector would fit wide limits to any */
	char detector[BPVD_NAME_SIZE];
	double threshold, length_s, resolution_s; /* the settings */
	bool coarse;
	GArray *log; /* of struct bpv_place, or NULL */
	char logged[BPVD_ID_SIZE]; /* the boot that it is of */
	struct bpvd_model *earlier; /* the one that it replaces, or NULL */
	double grace_s; /* for the firmware that it retires */

	GError *error; /* why there is no model */
};

void bpvd_training_free(struct bpvd_training *training);

/* Whether a stored boot is to be exempt from the store's size cap. */
struct bpvd_retention {
	char boot[BPVD_ID_SIZE];
	bool keep;
};

struct bpvd_step {
	struct bpvd_time now;
	const char *user, *action; /* if it is an operator's command */

	struct bpvd_state state;
	GArray *events; /* of struct bpvd_event */
	GArray *retentions;
	struct bpvd_model *new_model; /* to be stored */
	struct bpvd_training *training; /* to be started */
	bool wants_last_boot; /* for bpvd_on_last_boot(), in this step */
	bool lost_track;
};

void bpvd_step_begin(struct bpvd_step *step, const struct bpvd_state *state, struct bpvd_time now);
void bpvd_step_clear(struct bpvd_step *step);

/* Whether anything has to be stored. @before is the state that the step began with. */
bool bpvd_step_has_news(const struct bpvd_step *step, const struct bpvd_state *before);

/* Moves @state on, once all that the step gave is on disk. */
void bpvd_step_apply(struct bpvd_step *step, struct bpvd_state *state);

/* If that failed, @state takes only what is so whether or not it was stored. */
void bpvd_step_abort(const struct bpvd_step *step, struct bpvd_state *state);

/* The rest is for the inputs. */

/* Both return the event's fields, for the caller to add to. */
json_t *bpvd_emit(struct bpvd_step *step, enum bpv_event_code code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* The entry of the audit trail: the step's user, and then the text. */
json_t *bpvd_audit(struct bpvd_step *step, const char *format, ...) G_GNUC_PRINTF(2, 3);

void bpvd_retain(struct bpvd_step *step, const char *boot, bool keep);

/* The device has booted or may have, so no boot seen so far is known to be the running one. */
void bpvd_lose_track(struct bpvd_step *step);

static inline bool bpvd_is_enrolling(const struct bpvd_step *step)
{
	return step->now.monotonic_us < step->state.enrolling_until_us;
}

static inline struct bpvd_time bpvd_time_after(struct bpvd_time now, double seconds)
{
	int64_t span_us = seconds * G_USEC_PER_SEC;

	return (struct bpvd_time){ now.unix_us + span_us, now.monotonic_us + span_us };
}

#endif
