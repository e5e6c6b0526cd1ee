/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The staged detector's state in a model, and its operations. docs/method.md explains it. */
#ifndef BPV_STAGED_STAGED_H
#define BPV_STAGED_STAGED_H

#include "detect/detector.h"
#include "detect/staged/compare.h"

/* Fewer leave no room for a step and the levels around it. */
#define BPV_STAGED_MIN_BLOCKS 8

/* Which boots a mode may pass. */
enum bpv_mode_kind {
	BPV_MODE_COLD,
	BPV_MODE_SKIPPING, /* warm ones: it is a cold mode with stages left out */
	BPV_MODE_WARM, /* warm ones; a cold boot like it is unlearned */
};

struct bpv_staged_mode {
	struct bpv_stages stages;
	enum bpv_mode_kind kind;
};

struct bpv_staged {
	struct bpv_staged_mode modes[BPV_MAX_MODES];
};

/* A boot, aligned to one mode and compared with its boots. */
struct bpv_trial {
	struct bpv_observation seen;
	struct bpv_comparison comparison;
	float gain, offset; /* against the mean of those */
	float supply_score; /* of these two */
	bool new_unit; /* see bpv_is_new_unit() */
};

/* All of the mode's boots, but for its own boot @held_out if that is not negative. */
void bpv_reference_init(struct bpv_reference *good, const struct bpv_stages *stages, int held_out);

/* Compares @seen, which the trial does not take over. Returns the higher of the two scores. */
float bpv_trial_compare(struct bpv_trial *trial, const struct bpv_reference *good,
			const struct bpv_observation *seen, bool open, float slack);

/* Aligns @trace first. The caller clears the trial's observation. */
float bpv_trial_run(struct bpv_trial *trial, const struct bpv_reference *good,
		    const struct bpv_trace *trace, float slack);

/* The same, for a caller that needs only the score. */
float bpv_trial_score(const struct bpv_reference *good, const struct bpv_trace *trace);

/* Adds the findings of a trial that failed. Their scores are divided by @margin. */
void bpv_explain(const struct bpv_trial *trial, const struct bpv_stages *stages, float margin,
		 struct bpv_verdict *verdict);

/* Adds a finding if the gain or the offset is off by enough to tell. */
void bpv_explain_supply(const struct bpv_trial *trial, const struct bpv_stages *stages,
			struct bpv_verdict *verdict);

/* Plants changes in the @traces of the mode's own boots. */
void bpv_run_self_test(const struct bpv_stages *stages, const struct bpv_trace *const *traces,
		       struct bpv_self_test *result);

bool bpv_staged_train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		      const struct bpv_train_options *options, struct bpv_training *training,
		      GError **error);
/* Sets the curves of @mode. */
void bpv_draw_mode(const struct bpv_model *model, const struct bpv_stages *stages,
		   struct bpv_mode *mode);

/* Adds a mode of one @boot, which has the landmarks of the mode @like. */
bool bpv_staged_adopt(struct bpv_model *model, int like, const struct bpv_boot *boot,
		      const char *name, GError **error);
void bpv_staged_rescale(struct bpv_model *model, double gain);
/* @view shares the model's memory, and has the allowances of a type. */
void bpv_staged_as_type(const struct bpv_model *model, struct bpv_staged *view);

json_t *bpv_staged_save(const struct bpv_model *model);
/* Converts the state of a version 1 model. */
bool bpv_staged_convert(struct bpv_model *model, const json_t *json, GError **error);
bool bpv_staged_load(struct bpv_model *model, const json_t *json, GError **error);

/* The time of the first mode's last landmark, or half of the window if that is more. */
double bpv_staged_ordered_s(const struct bpv_model *model);

#endif
