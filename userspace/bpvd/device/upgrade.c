// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/upgrade.h"

#include "detect/detector.h"
#include "device/learn.h"
#include "device/models.h"

/* A provisional model is replaced after the next boot anyway. */
static bool needs_upgrade(const struct bpvd_model *model)
{
	return bpvd_model_is_usable(model) && model->trained->version == 1 &&
	       model->trained->detector == &bpv_staged_detector && model->examples &&
	       !model->provisional;
}

static const struct bpvd_model *next_to_upgrade(const struct bpvd_state *state)
{
	struct bpvd_model *models[BPVD_MODEL_SLOTS];
	const struct bpvd_model *next = NULL;

	bpvd_state_models(state, models);
	for (size_t i = 0; i < BPVD_MODEL_SLOTS; i++)
		if (needs_upgrade(models[i]) && models[i]->number > state->upgrades_tried_to &&
		    (!next || models[i]->number < next->number))
			next = models[i];
	return next;
}

/* What passed must go on passing, in the same mode, and what was left out must stay out. */
static GArray *kept_examples(const struct bpvd_model *old)
{
	GArray *examples = bpvd_examples_new();

	for (size_t i = 0; i < old->examples->len; i++) {
		struct bpvd_example example = *bpvd_example_at(old->examples, i);

		if (!*example.joined)
			continue;
		example.accepted = true;
		if (old->trained->mode_count > 1)
			bpvd_set_text(example.mode, example.joined);
		g_array_append_val(examples, example);
	}
	return examples;
}

void bpvd_request_upgrade(struct bpvd_step *step)
{
	const struct bpvd_model *old = next_to_upgrade(&step->state);
	g_autoptr(GArray) examples = NULL;
	struct bpvd_training *training;
	struct bpvd_model *model;

	if (!old)
		return;
	examples = kept_examples(old);
	step->user = "bpvd";
	step->action = "upgrade";
	training = bpvd_request_training(
		step, BPVD_TRAIN_UPGRADE, examples,
		g_strdup_printf("upgraded model %" G_GINT64_FORMAT ", for which %s %s", old->number,
				old->user ?: "someone", old->change ?: "learned the device"));
	training->extraction = old->trained->extraction;
	training->length_s = bpv_model_length_s(old->trained);
	bpvd_set_text(training->detector, old->trained->detector->name);

	model = training->model;
	model->upgraded_from = old->number;
	model->previous = old->previous;
	model->scale = old->scale;
	model->for_update = old->for_update;
	model->dated_modes = old->dated_modes;
	bpvd_set_text(model->firmware, old->firmware);
}

static void replace(struct bpvd_model **holder, struct bpvd_model *model)
{
	if (bpvd_model_number(*holder) == model->upgraded_from)
		bpvd_model_assign(holder, model);
}

void bpvd_finish_upgrade(struct bpvd_step *step, const struct bpvd_training *training)
{
	struct bpvd_model *model = training->model;
	struct bpvd_state *state = &step->state;

	state->upgrades_tried_to = MAX(state->upgrades_tried_to, model->upgraded_from);
	if (training->error) {
		bpvd_emit(step, BPV_EVENT_MODEL_FAILED,
			  "model %" G_GINT64_FORMAT " of version 1 could not be trained again, and "
			  "goes on judging, less finely, as it was converted: %s",
			  model->upgraded_from, training->error->message);
		return;
	}
	bpvd_add_model(step, model);
	replace(&state->model, model);
	replace(&state->last_full, model);
	replace(&state->update.model, model);
	for (size_t i = 0; i < BPVD_MAX_RETIRED; i++)
		replace(&state->retired[i].model, model);
}
