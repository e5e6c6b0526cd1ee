// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/models.h"

#include "device/alarms.h"

/* A changed boot may have become a mode, so the operator is to check each one's. */
static void list_modes(const struct bpvd_model *model, GString *text)
{
	for (size_t m = 0; m < model->trained->mode_count; m++) {
		const char *name = model->trained->modes[m].name;

		g_string_append_printf(text, " Mode %s:", name);
		for (size_t i = 0; i < model->examples->len; i++)
			if (g_str_equal(bpvd_example_at(model->examples, i)->joined, name))
				g_string_append_printf(text, " %s",
						       bpvd_example_at(model->examples, i)->boot);
		g_string_append_c(text, '.');
	}
}

/* Returns whether a boot was left out. */
static bool describe(const struct bpvd_model *model, GString *text)
{
	const struct bpv_model *trained = model->trained;
	bool any_left_out = false;
	size_t used = 0;

	for (size_t i = 0; i < trained->mode_count; i++)
		used += trained->modes[i].boots;
	g_string_printf(text,
			"%smodel %" G_GINT64_FORMAT " from %zu boots: %.3g s long, %zu mode%s.",
			model->provisional ? "provisional " : "", model->number, used,
			bpv_model_length_s(trained), trained->mode_count,
			trained->mode_count == 1 ? "" : "s");
	if (model->upgraded_from)
		g_string_append_printf(text,
				       " It replaces model %" G_GINT64_FORMAT ", of version 1.",
				       model->upgraded_from);
	if (trained->coarse)
		g_string_append(text, " It is coarse, and sees only gross changes.");
	if (model->examples && trained->mode_count > 1)
		list_modes(model, text);
	if (trained->type)
		g_string_append_printf(
			text, " It is for every unit of %s%s%s.",
			trained->type_name ? "the type " : "its type", trained->type_name ?: "",
			trained->own ? ", and this unit's own boots tighten it" : "");
	else if (!model->examples)
		g_string_append(text, " It is for the one unit that it was trained on: "
				      "any other needs `bpv train --type`.");
	for (size_t i = 0; model->examples && i < model->examples->len; i++) {
		const struct bpvd_example *example = bpvd_example_at(model->examples, i);

		if (!*example->left_out)
			continue;
		g_string_append_printf(text, " Boot %s was left out: %s.", example->boot,
				       example->left_out);
		any_left_out = true;
	}
	if (model->split_by_date)
		g_string_append(text, " The boots changed over time, as after a firmware change.");
	return any_left_out;
}

void bpvd_add_model(struct bpvd_step *step, struct bpvd_model *model)
{
	g_autoptr(GString) text = g_string_new(NULL);
	json_t *fields, *notes = json_array();
	bool any_left_out;

	model->number = ++step->state.model_count;
	model->time_us = step->now.unix_us;
	if (!model->upgraded_from)
		model->previous = bpvd_model_number(step->state.last_full);
	bpvd_model_assign(&step->new_model, model);
	for (size_t i = 0; model->examples && i < model->examples->len; i++)
		bpvd_retain(step, bpvd_example_at(model->examples, i)->boot, true);

	any_left_out = describe(model, text);
	for (size_t i = 0; model->notes && i < model->notes->len; i++)
		json_array_append_new(notes, bpv_json_text(model->notes->pdata[i]));
	fields = bpvd_emit(step, BPV_EVENT_MODEL_TRAINED, "%s", text->str);
	json_object_update_new(fields,
			       json_pack("{sI sb so}", "model", (json_int_t)model->number,
					 "provisional", model->provisional, "notes", notes));
	/* A boot that is unlike the rest may be the attack, and so may a second mode. */
	if (any_left_out || model->trained->mode_count > 1)
		json_object_set_new(fields, "severity", json_string("warning"));
}

void bpvd_use_model(struct bpvd_step *step, struct bpvd_model *model)
{
	struct bpvd_state *state = &step->state;

	bpvd_model_assign(&state->model, model);
	if (!model->provisional)
		bpvd_model_assign(&state->last_full, model);
	state->lost = state->untried = state->unproven = false;
	bpvd_set_text(state->firmware, model->firmware);
	state->scale = model->scale;
	g_array_set_size(state->examples, 0);
	if ((model->provisional || bpvd_is_tightening(state)) && model->examples)
		g_array_append_vals(state->examples, model->examples->data, model->examples->len);
	/* Should the model be damaged one day, boots are still found and reported. */
	state->threshold = (struct bpvd_threshold){
		.known = true,
		.extraction = model->trained->extraction,
		.off = model->trained->off_level,
	};
	if (state->running == BPVD_RUNNING_NOMINAL)
		state->running = BPVD_RUNNING_UNKNOWN;
	step->wants_last_boot = state->last.is_running;
}

void bpvd_audit_model(struct bpvd_step *step, const struct bpvd_model *model)
{
	json_t *audit = bpvd_audit(step, "%s", model->change);

	for (size_t i = 0; model->examples && i < model->examples->len; i++)
		if (bpvd_example_at(model->examples, i)->accepted)
			bpvd_vouch_for(step, bpvd_example_at(model->examples, i)->boot, audit);
	if (*model->rebased_on)
		bpvd_vouch_for(step, model->rebased_on, audit);
}
