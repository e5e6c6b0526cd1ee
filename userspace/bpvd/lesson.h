/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One run of training, in a worker. The device's boots wait until it is over. */
#ifndef BPVD_LESSON_H
#define BPVD_LESSON_H

#include "device.h"
#include "model/train.h"

struct bpvd_lesson {
	/* Set by the caller; the lesson takes over the JSON. */
	json_t *about; /* by and reason; training adds boots, notes and the model's outline */
	json_t *examples; /* see struct bpvd_record */
	json_t *request; /* for @conclude */
	struct bpv_extraction extraction;
	bool refine_threshold; /* from the examples, which are then cut again */
	bool dated_modes;
	struct bpv_call *call; /* gets the events or the error; may be NULL */
	/* These stage what follows from @model, and without a @call, from @error. */
	bool (*conclude)(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error);
	void (*fail)(struct bpvd_device *device, struct bpvd_lesson *lesson);

	/* The outcome: one or the other. */
	struct bpv_model *model;
	GError *error;
};

/* Copies @plan. Whatever happens, its @call is finished. */
void bpvd_lesson_start(struct bpvd_device *device, const struct bpvd_lesson *plan);

/* @lesson may be NULL. */
void bpvd_lesson_abandon(struct bpvd_lesson *lesson);

#endif
