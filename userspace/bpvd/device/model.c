// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/model.h"

struct bpvd_model *bpvd_model_new(void)
{
	struct bpvd_model *model = g_atomic_rc_box_new0(struct bpvd_model);

	model->scale = BPVD_SAME_SCALE;
	return model;
}

struct bpvd_model *bpvd_model_ref(struct bpvd_model *model)
{
	return model ? g_atomic_rc_box_acquire(model) : NULL;
}

static void clear(void *data)
{
	struct bpvd_model *model = data;

	bpv_model_free(model->trained);
	g_free(model->damage);
	g_free(model->user);
	g_free(model->action);
	g_free(model->change);
	g_clear_pointer(&model->examples, g_array_unref);
	g_clear_pointer(&model->notes, g_ptr_array_unref);
}

void bpvd_model_unref(struct bpvd_model *model)
{
	if (model)
		g_atomic_rc_box_release_full(model, clear);
}

void bpvd_model_assign(struct bpvd_model **holder, struct bpvd_model *model)
{
	struct bpvd_model *old = *holder;

	*holder = bpvd_model_ref(model);
	bpvd_model_unref(old);
}

bool bpvd_is_nominal(const struct bpv_model *model, const struct bpv_boot *boot)
{
	struct bpv_verdict verdict;

	bpv_judge(model, boot, &verdict);
	return verdict.result == BPV_NOMINAL;
}

GArray *bpvd_examples_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct bpvd_example));
}

struct bpvd_example *bpvd_examples_add(GArray *examples, const char *boot)
{
	struct bpvd_example example = { .scale = BPVD_SAME_SCALE };

	bpvd_set_text(example.boot, boot);
	g_array_append_val(examples, example);
	return bpvd_example_at(examples, examples->len - 1);
}

struct bpvd_example *bpvd_examples_find(const GArray *examples, const char *boot)
{
	for (size_t i = 0; i < examples->len; i++)
		if (g_str_equal(bpvd_example_at(examples, i)->boot, boot))
			return bpvd_example_at(examples, i);
	return NULL;
}
