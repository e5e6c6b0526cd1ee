// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device comes, is read from the store, and goes. */
#include "device/machine.h"

void bpvd_on_added(struct bpvd_step *step)
{
	step->state.reminded_us = step->now.unix_us;
	bpvd_emit(step, BPV_EVENT_DEVICE_ADDED,
		  "a new device, unprotected until it has learned from %u boots",
		  step->state.settings->boots);
}

void bpvd_on_returned(struct bpvd_step *step)
{
	bpvd_emit(step, BPV_EVENT_DEVICE_ADDED, "watched again, with its models and history");
}

void bpvd_on_loaded(struct bpvd_step *step)
{
	struct bpvd_model *models[BPVD_MODEL_SLOTS];
	const struct bpvd_state *state = &step->state;

	bpvd_state_models(state, models);
	for (size_t i = 0; i < BPVD_MODEL_SLOTS; i++)
		if (models[i] && !models[i]->trained && (!i || models[i] != state->model))
			bpvd_emit(step, BPV_EVENT_MODEL_DAMAGED,
				  "model %" G_GINT64_FORMAT " is unusable: %s", models[i]->number,
				  models[i]->damage);
	step->wants_last_boot =
		state->running == BPVD_RUNNING_NOMINAL && !state->sensor.repeat_on_s;
}

/* It must not start afresh: it would learn whatever boots. */
void bpvd_on_state_lost(struct bpvd_step *step, const char *cause)
{
	step->state.lost = true;
	bpvd_emit(
		step, BPV_EVENT_MODEL_DAMAGED,
		"the store has lost this device's state (%s); use `bpv revert` with a number, or `bpv relearn`",
		cause);
}

/* Its alarms leave the status with it, though no one may have seen them. */
void bpvd_on_removed(struct bpvd_step *step)
{
	json_t *fields;
	bool alarms;

	bpvd_on_no_open_boot(step);
	bpvd_lose_track(step);
	alarms = bpvd_open_alarms(&step->state);
	fields = bpvd_emit(step, BPV_EVENT_DEVICE_REMOVED,
			   "no longer watched; its models and history stay%s",
			   alarms ? ", and its alarms are still open" : "");
	if (alarms)
		json_object_set_new(fields, "severity", json_string("critical"));
}
