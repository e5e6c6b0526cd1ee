// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that put another model, or none, in the place of a device's, now or at an update. */
#include "core/error.h"
#include "device/boots.h"
#include "device/judge.h"
#include "device/learn.h"
#include "device/machine.h"
#include "device/models.h"
#include "device/update.h"
#include "model/adapt.h"

#define MAX_ENROLLING_S 7200

bool bpvd_on_cycling(struct bpvd_step *step, bool enrol, GError **error)
{
	struct bpvd_state *state = &step->state;

	if (bpvd_is_silent(state))
		return bpv_fail(error, "%s: sensor silent: %s", state->name,
				bpvd_silence_reason(state));
	if (enrol && !bpvd_is_collecting(state))
		return bpv_fail(error,
				"%s needs no more boots; `bpv relearn` or `bpv update` starts anew",
				state->name);
	if (!enrol && !bpvd_model_in_use(state))
		return bpv_fail(error, "%s has no model to verify it with", state->name);
	/* Switching it off will show the true off level. */
	if (bpvd_may_be_idle(state))
		bpvd_start_over(state);
	bpvd_audit(step, enrol ? "began to enrol the device" : "rebooted the device");
	return true;
}

void bpvd_on_enrolling(struct bpvd_step *step, double seconds)
{
	step->state.enrolling_until_us =
		bpvd_time_after(step->now, CLAMP(seconds, 0, MAX_ENROLLING_S)).monotonic_us;
}

bool bpvd_on_relearn(struct bpvd_step *step, GError **error)
{
	struct bpvd_state *state = &step->state;

	if (!bpvd_check_not_updating(state, error))
		return false;
	bpvd_start_over(state);
	state->running = BPVD_RUNNING_UNKNOWN;
	state->reminded_us = step->now.unix_us;
	bpvd_audit(step, "began learning anew; the device is unprotected until that is done");
	return true;
}

/* Numbers do not tell: the one before may be retired, or may have been given up. */
int64_t bpvd_previous_model(const struct bpvd_state *state)
{
	if (state->last_full && state->last_full != state->model)
		return state->last_full->number;
	return state->model ? state->model->previous : 0;
}

/* A new phrase. */
static char *describe_undone(const struct bpvd_state *state)
{
	const struct bpvd_model *model = state->model;

	if (!model || model->provisional)
		return g_strdup(state->lost ? "the loss of its state" : "`bpv relearn`");
	if (model->for_update)
		return g_strdup_printf("model %" G_GINT64_FORMAT ", the update to firmware %s",
				       model->number, model->firmware);
	return g_strdup_printf("model %" G_GINT64_FORMAT ", for which %s %s", model->number,
			       model->user ?: "someone", model->change ?: "learned the device");
}

/* A model of such boots would take the present firmware's name. */
static bool check_not_retired(const struct bpvd_step *step, const struct bpv_boot *boot,
			      GError **error)
{
	struct bpvd_judgement match;

	return !bpvd_judge_retired(step, boot, &match) ||
	       bpv_fail(
		       error,
		       "%s matches retired firmware %s; to go back to that, give `bpv revert` its model's number",
		       boot->name, match.rollback_to ?: match.firmware);
}

bool bpvd_on_revert(struct bpvd_step *step, struct bpvd_model *model, bool by_number,
		    GError **error)
{
	struct bpvd_state *state = &step->state;
	const struct bpvd_retired *retired = bpvd_find_retirement(state, model);
	g_autofree char *undone = describe_undone(state);

	if (!bpvd_check_not_updating(state, error))
		return false;
	if (!model->trained)
		return bpv_fail(error, "%s", model->damage);
	if (retired && !by_number)
		return bpv_fail(error,
				"that would undo %s, and make retired firmware %s valid again; "
				"if you mean it, give the number %" G_GINT64_FORMAT,
				undone, retired->firmware, model->number);
	json_object_set_new(
		bpvd_audit(step, "went back to model %" G_GINT64_FORMAT ", which undoes %s%s%s%s",
			   model->number, undone, retired ? "; retired firmware " : "",
			   retired ? retired->firmware : "", retired ? " is valid again" : ""),
		"model", json_integer(model->number));
	bpvd_use_model(step, model);
	bpvd_unretire(state);
	state->upgrades_tried_to = 0;
	return true;
}

/* No boot could be judged with what is in another unit. */
static bool check_unit(const struct bpvd_state *state, const char *file, enum bpv_unit unit,
		       GError **error)
{
	return !state->sensor.has_unit || unit == state->sensor.unit ||
	       bpv_fail(error, "%s is in %s, but the sensor of %s is in %s", file,
			bpv_unit_words(unit), state->name, bpv_unit_words(state->sensor.unit));
}

bool bpvd_on_upload(struct bpvd_step *step, const char *id, const struct bpv_boot *boot,
		    GError **error)
{
	if (!bpvd_check_not_updating(&step->state, error) ||
	    !check_unit(&step->state, boot->name, boot->unit, error))
		return false;
	if (!check_not_retired(step, boot, error))
		return false;
	bpvd_describe_boot(step,
			   bpvd_emit(step, BPV_EVENT_BOOT_TRAINING, "%s uploaded a boot from %s",
				     step->user, boot->name),
			   id, boot, true);
	return true;
}

bool bpvd_on_import_boots(struct bpvd_step *step, char *const *ids,
			  const struct bpv_extraction *extraction, GArray *log, const char *logged,
			  GError **error)
{
	g_autoptr(GArray) examples = bpvd_examples_new();
	struct bpvd_training *training;

	if (!bpvd_check_not_updating(&step->state, error))
		return false;
	for (; *ids; ids++)
		bpvd_examples_add(examples, *ids);
	training = bpvd_request_training(step, BPVD_TRAIN_REPLACEMENT, examples,
					 g_strdup_printf("imported %u boots", examples->len));
	training->extraction = *extraction;
	training->log = log ? g_array_ref(log) : NULL;
	bpvd_set_text(training->logged, logged);
	return true;
}

/* Gives a @draft the lab's model, which it takes over, and that model's firmware. */
static bool take_model(const struct bpvd_state *state, struct bpvd_model *draft,
		       struct bpv_model *trained, const char *file, GError **error)
{
	const char *type = state->settings->type;

	draft->trained = trained;
	if (type && trained->type_name && !g_str_equal(type, trained->type_name))
		return bpv_fail(error, "%s is for the type %s, and the device's is %s", file,
				trained->type_name, type);
	if (trained->firmware)
		bpvd_set_text(draft->firmware, trained->firmware);
	return check_unit(state, file, trained->unit, error) &&
	       (!trained->firmware || bpv_name_check(trained->firmware, error));
}

/* A model's file has no boots to judge, so only its name can show that it is not a rollback. */
static bool check_name_not_retired(const struct bpvd_state *state, const char *firmware,
				   const char *file, GError **error)
{
	if (!firmware && state->retired->model)
		return bpv_fail(error,
				"%s names no firmware, so it may be of retired firmware %s; "
				"import its recordings, or train it with --type --firmware NAME",
				file, state->retired->firmware);
	for (size_t i = 0; i < BPVD_MAX_RETIRED && state->retired[i].model; i++)
		if (g_str_equal(state->retired[i].firmware, firmware))
			return bpv_fail(
				error,
				"firmware %s is retired here; to go back to it, use `bpv update --model`",
				firmware);
	return true;
}

bool bpvd_on_import_model(struct bpvd_step *step, struct bpv_model *trained, const char *file,
			  GError **error)
{
	g_autoptr(bpvd_model) model =
		bpvd_draft_model(step, g_strdup_printf("imported the model %s", file));
	struct bpvd_state *state = &step->state;

	if (!take_model(state, model, trained, file, error) ||
	    !bpvd_check_not_updating(state, error) ||
	    !check_name_not_retired(state, trained->firmware, file, error))
		return false;
	state->import_scale = state->scale;
	bpvd_audit_model(step, model);
	bpvd_add_model(step, model);
	bpvd_use_model(step, model);
	state->unproven = !trained->type && bpv_can_adapt(trained);
	return true;
}

/* What a rebase has shown of this unit's sensor holds for the lab's next model too. */
static bool repeat_rebase(struct bpvd_state *state, struct bpvd_model *draft, GError **error)
{
	struct bpvd_scale change;
	struct bpv_model *rescaled;

	if (!bpvd_model_is_imported(state->model))
		state->import_scale = state->scale;
	change = bpvd_scale_chain(bpvd_scale_invert(state->import_scale), state->scale);
	if (change.gain == 1 && !change.offset)
		return true;
	rescaled = bpv_model_rescaled(draft->trained, change.gain, change.offset, error);
	bpv_model_free(draft->trained);
	draft->trained = rescaled;
	return rescaled;
}

bool bpvd_on_plan_release(struct bpvd_step *step, struct bpv_model *trained, const char *file,
			  const char *old_firmware, double deadline_s, GError **error)
{
	g_autoptr(bpvd_model) model = bpvd_draft_model(step, NULL);
	struct bpvd_state *state = &step->state;
	g_autoptr(json_t) deadline = NULL;

	if (!take_model(state, model, trained, file, error))
		return false;
	if (!trained->type || !trained->firmware)
		return bpv_fail(error, "%s is not from `bpv train --type --firmware NAME`", file);
	/* A release is sent to a whole type again, for the units that are late. */
	if (!bpvd_is_updating(state) &&
	    g_str_equal(model->firmware, old_firmware ?: state->firmware)) {
		bpvd_audit(step, "planned no update, as the device has firmware %s",
			   model->firmware);
		return true;
	}
	if (!bpvd_plan(step, model->firmware, old_firmware, deadline_s, error) ||
	    !repeat_rebase(state, model, error))
		return false;
	deadline = bpv_json_time(state->update.deadline.unix_us);
	model->change = g_strdup_printf(
		"planned an update to firmware %s with the model %s, to boot by %.19sZ",
		model->firmware, file, json_string_value(deadline));
	bpvd_forget_examples(state);
	bpvd_audit_model(step, model);
	bpvd_add_update_model(step, model);
	return true;
}
