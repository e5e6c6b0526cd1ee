/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One of a device's models, with where it came from. It never changes once it has its number. */
#ifndef BPVD_DEVICE_MODEL_H
#define BPVD_DEVICE_MODEL_H

#include "config/config.h"
#include "device/scale.h"
#include "model/judge.h"

/* Text is held in arrays, so that a state can be copied whole. Empty text is none. */
#define BPVD_ID_SIZE 24
#define BPVD_NAME_SIZE (BPV_MAX_NAME_BYTES + 1)
#define BPVD_PHRASE_SIZE 256
#define bpvd_set_text(array, text) g_strlcpy((array), bpvd_or_empty(text), sizeof(array))

static inline const char *bpvd_or_empty(const char *text)
{
	return text ?: "";
}

static inline const char *bpvd_or_null(const char *text)
{
	return *text ? text : NULL;
}

/* A stored boot to train on. */
struct bpvd_example {
	char boot[BPVD_ID_SIZE];
	char mode[BPVD_NAME_SIZE]; /* the operator's choice */
	bool accepted; /* the operator vouches for it */
	bool candidate; /* it may be only a step in the load */
	struct bpvd_scale scale; /* from its samples to the present sensor's */

	/* What the last training did with it: */
	char joined[BPVD_NAME_SIZE]; /* this mode */
	char left_out[BPVD_PHRASE_SIZE]; /* for this reason */
};

struct bpvd_model {
	int64_t number;
	struct bpv_model *trained; /* NULL if it is damaged */
	char *damage;

	int64_t time_us;
	char *user, *action, *change; /* who made it, with which command, and that in words */
	int64_t previous; /* the last full model in use before it, or 0 */
	int64_t upgraded_from; /* the model of version 1 whose place it took, or 0 */
	char firmware[BPVD_NAME_SIZE];
	struct bpvd_scale scale;
	char rebased_on[BPVD_ID_SIZE];
	bool provisional, for_update, dated_modes, split_by_date;
	bool adapted; /* it is an imported one, changed since; its examples are only this unit's */
	GArray *examples; /* NULL if it was imported without its boots */
	GPtrArray *notes; /* sentences, or NULL */
};

/* These count references, and pass NULL through. */
struct bpvd_model *bpvd_model_new(void);
struct bpvd_model *bpvd_model_ref(struct bpvd_model *model);
void bpvd_model_unref(struct bpvd_model *model);

typedef struct bpvd_model bpvd_model;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpvd_model, bpvd_model_unref)

/* Makes *@holder refer to @model. */
void bpvd_model_assign(struct bpvd_model **holder, struct bpvd_model *model);

static inline int64_t bpvd_model_number(const struct bpvd_model *model)
{
	return model ? model->number : 0;
}

/* False also if @model is NULL or damaged. */
static inline bool bpvd_model_is_usable(const struct bpvd_model *model)
{
	return model && model->trained;
}

static inline bool bpvd_model_is_imported(const struct bpvd_model *model)
{
	return bpvd_model_is_usable(model) && (model->adapted || !model->examples);
}

bool bpvd_is_nominal(const struct bpv_model *model, const struct bpv_boot *boot);

/* Arrays of struct bpvd_example. */
GArray *bpvd_examples_new(void);
struct bpvd_example *bpvd_examples_add(GArray *examples, const char *boot);
struct bpvd_example *bpvd_examples_find(const GArray *examples, const char *boot);

static inline struct bpvd_example *bpvd_example_at(const GArray *examples, size_t index)
{
	return &g_array_index(examples, struct bpvd_example, index);
}

#endif
