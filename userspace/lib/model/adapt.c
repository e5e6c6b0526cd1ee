// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "model/adapt.h"

#include "core/error.h"
#include "detect/staged/staged.h"
#include "detect/warm/segment.h"
#include "model/judge.h"

bool bpv_can_adapt(const struct bpv_model *model)
{
	return model->detector == &bpv_staged_detector;
}

static void rescale(struct bpv_model *model, double gain, double offset)
{
	model->off_level = gain * model->off_level + offset;
	model->extraction.threshold = gain * model->extraction.threshold + offset;
	model->extraction.rearm = gain * model->extraction.rearm + offset;
	for (size_t m = 0; m < model->mode_count; m++) {
		for (size_t i = 0; i < model->points; i++) {
			model->modes[m].mean[i] *= gain;
			model->modes[m].band[i] *= gain;
		}
	}
	for (struct bpv_opening *opening = model->opening; opening; opening = opening->other) {
		opening->off_level = gain * opening->off_level + offset;
		opening->usual_draw *= gain;
	}
	bpv_staged_rescale(model, gain);
}

struct bpv_model *bpv_model_rescaled(const struct bpv_model *model, double gain, double offset,
				     GError **error)
{
	g_autoptr(json_t) json = bpv_model_to_json(model);
	struct bpv_model *copy = bpv_model_from_json(json, error);

	for (struct bpv_model *part = copy; part; part = part->own)
		rescale(part, gain, offset);
	return copy;
}

static void judge_without_own(const struct bpv_model *model, const struct bpv_boot *boot,
			      struct bpv_verdict *verdict)
{
	struct bpv_model view = *model;

	view.own = NULL;
	bpv_judge(&view, boot, verdict);
}

bool bpv_adopt(struct bpv_model *model, const struct bpv_boot *boot, const char *name,
	       GError **error)
{
	g_autofree char *usual = g_strdup_printf("adopted %zu", model->mode_count + 1);
	g_autofree char *reason = NULL;
	struct bpv_verdict verdict;

	judge_without_own(model, boot, &verdict);
	if (verdict.result != BPV_NOMINAL && verdict.mode >= 0) {
		if (!bpv_staged_adopt(model, verdict.mode, boot, name ?: usual, error))
			return false;
		judge_without_own(model, boot, &verdict);
	}
	reason = bpv_verdict_reason(&verdict);
	return verdict.result == BPV_NOMINAL ||
	       bpv_fail(error, "%s%s", reason,
			verdict.result == BPV_ANOMALOUS ?
				". If it is other firmware, import a model of that" :
				"");
}

bool bpv_tighten(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		 GError **error)
{
	struct bpv_train_options options = {
		.extraction = model->extraction,
		/* Among services, the order in which ports come up shifts every level. */
		.length_s = bpv_staged_ordered_s(model),
		.dated_modes = true, /* the type's model has passed them all */
		.coarse = true, /* and it still sees what it saw */
	};
	g_auto(bpv_training) training = { 0 };

	bpv_model_free(model->own);
	model->own = bpv_train(examples, count, &options, &training, error);
	return model->own;
}

bool bpv_fits_as_type(const struct bpv_model *model, const struct bpv_boot *boot)
{
	struct bpv_model view = *model;
	struct bpv_verdict verdict;
	struct bpv_staged state;

	bpv_staged_as_type(model, &state);
	view.state = &state;
	bpv_judge(&view, boot, &verdict);
	return verdict.result != BPV_ANOMALOUS;
}
