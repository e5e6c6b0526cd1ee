// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Changes to a staged model that need none of its recordings. */
#include "core/error.h"
#include "detect/points.h"
#include "detect/staged/staged.h"

/* As much as a stored model keeps. */
static void copy_boot(struct bpv_observation *copy, const struct bpv_observation *boot,
		      const struct bpv_stages *stages)
{
	*copy = (struct bpv_observation){ .blocks = boot->blocks,
					  .rise = boot->rise,
					  .gain = boot->gain,
					  .offset = boot->offset };
	copy->times = g_memdup2(boot->times, stages->count * sizeof(float));
	copy->levels = g_memdup2(boot->levels, boot->blocks * sizeof(float));
	bpv_observation_smooth(copy, stages);
}

/* The stages of one @trace, with the landmarks of @like, whose boots lend it their variance. */
static void derive_stages(struct bpv_stages *stages, const struct bpv_stages *like,
			  const struct bpv_trace *trace)
{
	int first = like->own == 1 && like->boot_count > 1;

	*stages = *like;
	stages->landmarks = g_memdup2(like->landmarks, like->count * sizeof(*like->landmarks));
	for (struct bpv_landmark *mark = stages->landmarks + 1;
	     mark < stages->landmarks + stages->count; mark++)
		mark->tile = g_memdup2(mark->tile,
				       2 * sizeof(float) * bpv_half_tile(&stages->scale, mark));
	stages->own = 1;
	stages->boot_count = 1 + MIN(first ? like->boot_count - 1 : like->own, BPV_MAX_LENT_BOOTS);
	stages->boots = g_new(struct bpv_observation, stages->boot_count);
	bpv_stages_align(like, trace, stages->boots);
	for (int b = 1; b < stages->boot_count; b++)
		copy_boot(&stages->boots[b], &like->boots[first + b - 1], like);
	bpv_stages_derive(stages);
}

bool bpv_staged_adopt(struct bpv_model *model, int like, const struct bpv_boot *boot,
		      const char *name, GError **error)
{
	struct bpv_staged *staged = model->state;
	struct bpv_staged_mode *added = &staged->modes[model->mode_count];
	struct bpv_mode *mode = &model->modes[model->mode_count];
	g_auto(bpv_trace) trace;

	bpv_boot_trace(model, &staged->modes[like].stages.scale, boot, &trace);
	if (trace.open)
		return bpv_fail(error, "it ends early");
	if (model->mode_count == BPV_MAX_MODES)
		return bpv_fail(error, "a model has at most %d modes", BPV_MAX_MODES);
	derive_stages(&added->stages, &staged->modes[like].stages, &trace);
	added->kind = boot->trigger == BPV_TRIGGER_WARM ? BPV_MODE_SKIPPING : BPV_MODE_COLD;
	*mode = (struct bpv_mode){ g_strdup(name), .boots = 1, .scores = g_new0(float, 1) };
	bpv_draw_mode(model, &added->stages, mode);
	model->mode_count++;
	return true;
}

double bpv_staged_ordered_s(const struct bpv_model *model)
{
	const struct bpv_stages *stages = &((struct bpv_staged *)model->state)->modes->stages;
	float at = stages->landmarks[stages->count - 1].at;

	return CLAMP(at, stages->scale.blocks / 2.0f, stages->scale.blocks) *
	       bpv_block_s(&stages->scale);
}

void bpv_staged_rescale(struct bpv_model *model, double gain)
{
	struct bpv_staged *staged = model->state;

	for (size_t m = 0; m < model->mode_count; m++)
		staged->modes[m].stages.scale.level *= gain;
}

void bpv_staged_as_type(const struct bpv_model *model, struct bpv_staged *view)
{
	*view = *(const struct bpv_staged *)model->state;
	for (size_t m = 0; m < model->mode_count; m++)
		view->modes[m].stages.type = true;
}
