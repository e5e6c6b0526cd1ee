/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Runs a device's state machine: it gives each step the time, stores what comes of it, and starts
 * the training that it asks for. Either all of a step reaches the disk, or none of it.
 */
#ifndef BPVD_GATEWAY_DEVICE_H
#define BPVD_GATEWAY_DEVICE_H

#include "device/machine.h"
#include "gateway/gateway.h"
#include "gateway/position.h"

struct bpvd_device {
	struct bpvd *daemon;
	char *name;
	bool in_tree; /* the device tree names it */
	struct bpvd_source *source; /* NULL until it has one, and once it has left */
	void *watch; /* the source's own */

	struct bpvd_state state;
	/* The source moves it. What moves during a step is taken back if the step is not stored. */
	struct bpvd_position position;

	struct bpvd_step step;
	struct bpvd_position position_before_step;
	struct bpv_job *training;
	struct bpv_call *call; /* the command that waits for the training, or NULL */
	struct bpvd_order order; /* or the order that does; all zero if none */
};

/* Reads it from the store, or adds it there. */
struct bpvd_device *bpvd_device_new(struct bpvd *daemon, const char *name,
				    const struct bpvd_device_settings *settings, GError **error);
void bpvd_device_free(struct bpvd_device *device);

/* Begins a step, which one of the next three must end. */
struct bpvd_step *bpvd_begin(struct bpvd_device *device);

/* A failure is reported as an event. */
bool bpvd_commit(struct bpvd_device *device);

/* Also stores the @boot that the step's events are about. */
bool bpvd_commit_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot);

/*
 * For a command: drops the step if there is an @error. Otherwise @call gets the step's events, and
 * those of the training that it starts. Either way @call is finished, now or later.
 */
void bpvd_answer(struct bpvd_device *device, struct bpv_call *call, const GError *error);
/* The same for an order. If the store fails, the device can still take it. */
void bpvd_answer_order(struct bpvd_device *device, struct bpvd_order order, const GError *error);

/* A step of one input. */
#define bpvd_tell(device, input, ...) \
	(input(bpvd_begin(device), ##__VA_ARGS__), bpvd_commit(device))

/*
 * Ends a step with a whole boot. True once that is on disk, when the source may forget it. A boot
 * that is there already changes nothing.
 */
bool bpvd_take_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot);

/* Judges the boots that have waited in the store, until training is due. */
void bpvd_catch_up(struct bpvd_device *device);

/* Returns at once, and the result is never used. */
void bpvd_abandon_training(struct bpvd_device *device);

/* Writes the state and the position as they are. */
bool bpvd_save(const struct bpvd_device *device, GError **error);

/* A new reference. If the model cannot be read, it has its damage set. */
struct bpvd_model *bpvd_load_model(const struct bpvd_device *device, int64_t number);

/* As bpvd_on_trained() wants it. */
ssize_t bpvd_count_alike(const struct bpvd_device *device, const struct bpvd_model *next);

/* A new object, as event/status.h describes it. */
json_t *bpvd_device_status(const struct bpvd_device *device);

#endif
