// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/update.h"

#include <string.h>

#include "core/error.h"
#include "device/learn.h"
#include "device/machine.h"
#include "device/models.h"
#include "model/train.h"

#define MAX_DEADLINE_S (366 * 86400.0)
#define INVISIBLE "a rollback would be invisible"

static bool check_span(double seconds, GError **error)
{
	return (seconds >= 0 && seconds <= MAX_DEADLINE_S) ||
	       bpv_fail(error, "that time is not within a year");
}

bool bpvd_check_not_updating(const struct bpvd_state *state, GError **error)
{
	return !bpvd_is_updating(state) ||
	       bpv_fail(error, "%s is being updated; confirm or cancel that first", state->name);
}

static bool check_updating(const struct bpvd_state *state, GError **error)
{
	return bpvd_is_updating(state) ||
	       bpv_fail(error, "no update of %s is planned", state->name);
}

bool bpvd_plan(struct bpvd_step *step, const char *firmware, const char *old_firmware,
	       double deadline_s, GError **error)
{
	struct bpvd_state *state = &step->state;
	struct bpvd_update *update = &state->update;

	if (!bpv_name_check(firmware, error) ||
	    (old_firmware && !bpv_name_check(old_firmware, error)) ||
	    !check_span(deadline_s, error))
		return false;
	if (!bpvd_model_in_use(state) || bpvd_is_provisional(state))
		return bpv_fail(error,
				"%s has no full model to update; use `bpv import` or `bpv relearn`",
				state->name);
	if (bpvd_is_updating(state) && !g_str_equal(firmware, update->firmware))
		return bpv_fail(error, "%s is already being updated to %s", state->name,
				update->firmware);
	if (old_firmware)
		bpvd_set_text(state->firmware, old_firmware);
	if (g_str_equal(firmware, state->firmware))
		return bpv_fail(error, "%s is the firmware that %s has now", firmware, state->name);
	if (bpvd_is_tightening(state))
		bpvd_forget_examples(state);
	bpvd_set_text(update->firmware, firmware);
	update->deadline = bpvd_time_after(step->now, deadline_s);
	return true;
}

bool bpvd_on_plan_update(struct bpvd_step *step, const char *firmware, const char *old_firmware,
			 double deadline_s, GError **error)
{
	g_autoptr(json_t) deadline = NULL;

	if (!bpvd_plan(step, firmware, old_firmware, deadline_s, error))
		return false;
	deadline = bpv_json_time(step->state.update.deadline.unix_us);
	bpvd_audit(step, "planned an update to firmware %s, to be confirmed by %.19sZ", firmware,
		   json_string_value(deadline));
	return true;
}

/* A new phrase to end a message with, which is empty if a rollback would show. */
static char *describe_alike(ssize_t alike)
{
	if (alike < 0)
		return g_strdup("; the old model was imported, so try whether a rollback shows");
	if (!alike)
		return g_strdup("");
	return g_strdup_printf("; %zd of the old firmware's boots pass as the new, so " INVISIBLE,
			       alike);
}

static void add_visibility(json_t *fields, ssize_t alike)
{
	json_object_set_new(fields, "rollback_visible",
			    alike < 0 ? json_null() : json_boolean(!alike));
}

void bpvd_add_update_model(struct bpvd_step *step, struct bpvd_model *model)
{
	bpvd_set_text(model->firmware, step->state.update.firmware);
	model->for_update = true;
	bpvd_add_model(step, model);
	bpvd_model_assign(&step->state.update.model, model);
	step->state.untried = false;
}

void bpvd_propose_update(struct bpvd_step *step, ssize_t alike)
{
	const struct bpvd_update *update = &step->state.update;
	g_autofree char *ending = describe_alike(alike);

	add_visibility(bpvd_emit(step, BPV_EVENT_UPDATE_READY,
				 "firmware %s is learned as model %" G_GINT64_FORMAT
				 ", and waits for `bpv confirm`%s",
				 update->firmware, update->model->number, ending),
		       alike);
}

static void end_update(struct bpvd_state *state)
{
	bpvd_model_unref(state->update.model);
	state->update = (struct bpvd_update){ 0 };
	bpvd_forget_examples(state);
}

struct bpvd_retired *bpvd_find_retirement(struct bpvd_state *state, const struct bpvd_model *model)
{
	for (size_t i = 0; i < BPVD_MAX_RETIRED && state->retired[i].model; i++)
		if (state->retired[i].model->number == model->number ||
		    state->retired[i].model->upgraded_from == model->number ||
		    state->retired[i].model->number == model->upgraded_from ||
		    g_str_equal(state->retired[i].firmware, model->firmware))
			return &state->retired[i];
	return NULL;
}

void bpvd_unretire(struct bpvd_state *state)
{
	struct bpvd_retired *retired, *last = &state->retired[BPVD_MAX_RETIRED - 1];

	while ((retired = bpvd_find_retirement(state, state->model))) {
		/* It may have been named only after its model was made. */
		if (!*state->firmware)
			bpvd_set_text(state->firmware, retired->firmware);
		bpvd_model_unref(retired->model);
		memmove(retired, retired + 1, (last - retired) * sizeof(*retired));
		*last = (struct bpvd_retired){ 0 };
	}
}

static void retire(struct bpvd_step *step, double grace_s)
{
	struct bpvd_state *state = &step->state;
	struct bpvd_retired *retired = state->retired;

	bpvd_model_unref(retired[BPVD_MAX_RETIRED - 1].model);
	memmove(retired + 1, retired, (BPVD_MAX_RETIRED - 1) * sizeof(*retired));
	*retired = (struct bpvd_retired){ .model = bpvd_model_ref(state->model) };
	if (*state->firmware)
		bpvd_set_text(retired->firmware, state->firmware);
	else
		g_snprintf(retired->firmware, sizeof(retired->firmware), "model-%" G_GINT64_FORMAT,
			   state->model->number);
	if (grace_s)
		retired->valid_until = bpvd_time_after(step->now, grace_s);
}

static void use_update_model(struct bpvd_step *step)
{
	g_autoptr(bpvd_model) model = bpvd_model_ref(step->state.update.model);

	end_update(&step->state);
	bpvd_use_model(step, model);
	bpvd_unretire(&step->state);
}

void bpvd_finish_release(struct bpvd_step *step)
{
	const struct bpvd_state *state = &step->state;

	retire(step, 0);
	json_object_update_new(bpvd_emit(step, BPV_EVENT_UPDATE_DONE,
					 "it has booted firmware %s; firmware %s is retired",
					 state->update.firmware, state->retired->firmware),
			       json_pack("{ss ss}", "firmware", state->update.firmware,
					 "retired_firmware", state->retired->firmware));
	use_update_model(step);
}

void bpvd_switch_firmware(struct bpvd_step *step, double grace_s, ssize_t alike)
{
	struct bpvd_state *state = &step->state;
	g_autofree char *ending = describe_alike(alike);

	retire(step, grace_s);
	add_visibility(bpvd_audit(step, "confirmed firmware %s; firmware %s is retired%s%s",
				  state->update.firmware, state->retired->firmware,
				  grace_s ? " when its grace ends" : "", ending),
		       alike);
	use_update_model(step);
}

/* Every boot since the plan has passed under the old model, which therefore stays. */
static void confirm_alike(struct bpvd_step *step)
{
	struct bpvd_state *state = &step->state;

	add_visibility(bpvd_audit(step,
				  "confirmed firmware %s; its boots cannot be told from the old "
				  "firmware's, so " INVISIBLE " (or it was never installed)",
				  state->update.firmware),
		       state->update.old_boots);
	bpvd_set_text(state->firmware, state->update.firmware);
	end_update(state);
}

bool bpvd_on_confirm(struct bpvd_step *step, double grace_s, ssize_t alike, GError **error)
{
	struct bpvd_state *state = &step->state;
	const struct bpvd_update *update = &state->update;
	size_t count = bpvd_learned(state);

	if (!check_updating(state, error) || !check_span(grace_s, error))
		return false;
	if (bpvd_model_is_usable(update->model))
		bpvd_switch_firmware(step, grace_s, alike);
	else if (!count && update->old_boots >= BPV_MIN_TRAINING_BOOTS)
		confirm_alike(step);
	else if (count >= BPV_MIN_TRAINING_BOOTS)
		bpvd_request_training(step, BPVD_TRAIN_CONFIRMED, state->examples,
				      g_strdup_printf("confirmed firmware %s", update->firmware))
			->grace_s = grace_s;
	else
		return bpv_fail(
			error,
			"firmware %s needs %d boots; so far %zu differ from the old firmware's, and %d do not",
			update->firmware, BPV_MIN_TRAINING_BOOTS, count, (int)update->old_boots);
	return true;
}

bool bpvd_on_cancel(struct bpvd_step *step, GError **error)
{
	if (!check_updating(&step->state, error))
		return false;
	bpvd_audit(step, "cancelled the update to firmware %s", step->state.update.firmware);
	end_update(&step->state);
	return true;
}

void bpvd_check_deadlines(struct bpvd_step *step)
{
	struct bpvd_state *state = &step->state;

	/* For good: a gateway without a battery may start with an earlier time. */
	for (size_t i = 0; i < BPVD_MAX_RETIRED; i++)
		if (bpvd_has_passed(state->retired[i].valid_until, step->now))
			state->retired[i].valid_until = (struct bpvd_time){ 0 };
	if (!bpvd_is_updating(state) || !bpvd_has_passed(state->update.deadline, step->now))
		return;
	bpvd_emit(step, BPV_EVENT_UPDATE_EXPIRED,
		  "the update to firmware %s %s by its deadline; only the old firmware is valid",
		  state->update.firmware,
		  bpvd_learned(state) ? "was not confirmed" : "was not seen");
	end_update(state);
}
