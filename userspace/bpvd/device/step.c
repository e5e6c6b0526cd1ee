// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/step.h"

#include <string.h>

void bpvd_training_free(struct bpvd_training *training)
{
	if (!training)
		return;
	bpvd_model_unref(training->model);
	bpvd_model_unref(training->earlier);
	g_clear_pointer(&training->log, g_array_unref);
	g_clear_error(&training->error);
	g_free(training);
}

void bpvd_step_begin(struct bpvd_step *step, const struct bpvd_state *state, struct bpvd_time now)
{
	*step = (struct bpvd_step){
		.now = now,
		.events = g_array_new(FALSE, FALSE, sizeof(struct bpvd_event)),
		.retentions = g_array_new(FALSE, FALSE, sizeof(struct bpvd_retention)),
	};
	g_array_set_clear_func(step->events, (GDestroyNotify)bpvd_event_clear);
	bpvd_state_copy(&step->state, state);
}

void bpvd_step_clear(struct bpvd_step *step)
{
	bpvd_state_clear(&step->state);
	g_clear_pointer(&step->events, g_array_unref);
	g_clear_pointer(&step->retentions, g_array_unref);
	g_clear_pointer(&step->new_model, bpvd_model_unref);
	g_clear_pointer(&step->training, bpvd_training_free);
}

/* The copy has the same padding, and a false difference would cost only a write. */
bool bpvd_step_has_news(const struct bpvd_step *step, const struct bpvd_state *before)
{
	return step->events->len || step->training ||
	       memcmp(&step->state, before, offsetof(struct bpvd_state, examples)) != 0;
}

void bpvd_step_apply(struct bpvd_step *step, struct bpvd_state *state)
{
	bpvd_state_clear(state);
	memcpy(state, &step->state, sizeof(*state));
	step->state = (struct bpvd_state){ 0 };
}

static void forget_running_boot(struct bpvd_state *state)
{
	state->last.is_running = state->nominal_if_dip = false;
	state->gap_after_waiting = state->waiting;
	if (state->running == BPVD_RUNNING_NOMINAL)
		state->running = BPVD_RUNNING_UNKNOWN;
}

void bpvd_step_abort(const struct bpvd_step *step, struct bpvd_state *state)
{
	state->training &= step->state.training;
	state->watched &= step->state.watched;
	if (step->lost_track)
		forget_running_boot(state);
}

void bpvd_lose_track(struct bpvd_step *step)
{
	step->lost_track = true;
	forget_running_boot(&step->state);
}

json_t *bpvd_emit(struct bpvd_step *step, enum bpv_event_code code, const char *format, ...)
{
	struct bpvd_event event = { .code = code, .fields = json_object() };
	va_list arguments;

	va_start(arguments, format);
	event.message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_array_append_val(step->events, event);
	return event.fields;
}

json_t *bpvd_audit(struct bpvd_step *step, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;
	json_t *fields;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	fields = bpvd_emit(step, BPV_EVENT_OPERATOR_CHANGE, "%s %s", step->user, text);
	json_object_update_new(fields,
			       json_pack("{ss ss}", "user", step->user, "action", step->action));
	return fields;
}

void bpvd_retain(struct bpvd_step *step, const char *boot, bool keep)
{
	struct bpvd_retention retention = { .keep = keep };

	bpvd_set_text(retention.boot, boot);
	g_array_append_val(step->retentions, retention);
}
