// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/state.h"

#include <math.h>
#include <string.h>

void bpvd_state_init(struct bpvd_state *state, const char *name,
		     const struct bpvd_device_settings *settings)
{
	*state = (struct bpvd_state){
		.name = name,
		.settings = settings,
		.scale = BPVD_SAME_SCALE,
		.import_scale = BPVD_SAME_SCALE,
		.examples = bpvd_examples_new(),
		.alarms = g_array_new(FALSE, FALSE, sizeof(struct bpvd_anomaly)),
	};
}

void bpvd_state_models(const struct bpvd_state *state, struct bpvd_model *models[BPVD_MODEL_SLOTS])
{
	*models++ = state->model;
	*models++ = state->last_full;
	*models++ = state->update.model;
	for (size_t i = 0; i < BPVD_MAX_RETIRED; i++)
		*models++ = state->retired[i].model;
}

void bpvd_state_copy(struct bpvd_state *copy, const struct bpvd_state *state)
{
	struct bpvd_model *models[BPVD_MODEL_SLOTS];

	memcpy(copy, state, sizeof(*copy));
	bpvd_state_models(copy, models);
	for (size_t i = 0; i < BPVD_MODEL_SLOTS; i++)
		bpvd_model_ref(models[i]);
	copy->examples = g_array_copy(state->examples);
	copy->alarms = g_array_copy(state->alarms);
	copy->early_alarm.message = g_strdup(state->early_alarm.message);
	json_incref(copy->early_alarm.fields);
}

void bpvd_state_clear(struct bpvd_state *state)
{
	struct bpvd_model *models[BPVD_MODEL_SLOTS];

	bpvd_state_models(state, models);
	for (size_t i = 0; i < BPVD_MODEL_SLOTS; i++)
		bpvd_model_unref(models[i]);
	g_clear_pointer(&state->examples, g_array_unref);
	g_clear_pointer(&state->alarms, g_array_unref);
	bpvd_event_clear(&state->early_alarm);
	*state = (struct bpvd_state){ 0 };
}

void bpvd_event_clear(struct bpvd_event *event)
{
	g_free(event->message);
	json_decref(event->fields);
	*event = (struct bpvd_event){ 0 };
}

size_t bpvd_learned(const struct bpvd_state *state)
{
	size_t count = 0;

	for (size_t i = 0; i < state->examples->len; i++)
		count += !bpvd_example_at(state->examples, i)->candidate;
	return count;
}

bool bpvd_off_level_is_confirmed(const struct bpvd_state *state)
{
	return !isnan(state->settings->threshold) || bpvd_learned(state) || state->model;
}
