/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a detector provides. It knows nothing of files, netlink or storage. */
#ifndef BPV_DETECT_DETECTOR_H
#define BPV_DETECT_DETECTOR_H

#include "detect/training.h"
#include "detect/verdict.h"

struct bpv_detector {
	const char *name;
	/* Its threshold already allows for good boots, so known anomalies may only lower it. */
	bool calibrated;

	/*
	 * Gets a model with its unit, extraction, off level and rate, and only good boots without
	 * a capture fault, though some may be short. Sets the rest but for the opening and the
	 * threshold, narrows the window, and fills the outcomes, which start as left out. The
	 * caller frees the model, also after a failure.
	 */
	bool (*train)(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		      const struct bpv_train_options *options, struct bpv_training *training,
		      GError **error);

	/*
	 * Sets the score, mode, gain, offset and findings for as much of @boot as there is, which
	 * may have gaps. The caller derives the result. While the boot is open, the score
	 * exceeds 1 only on evidence that the rest of the boot will not undo. An unlearned boot
	 * gets a finding and no score.
	 */
	void (*score)(const struct bpv_model *model, const struct bpv_boot *boot,
		      struct bpv_verdict *verdict);

	/* See bpv_align(). NULL if boots are compared as they are. */
	void (*align)(const struct bpv_model *model, int mode, const struct bpv_boot *boot,
		      float *curve, float *lags_s);

	/* These handle model->state; load() gets the rest of the model filled in. */
	json_t *(*save)(const struct bpv_model *model);
	bool (*load)(struct bpv_model *model, const json_t *json, GError **error);
	void (*free)(void *state);
};

extern const struct bpv_detector bpv_staged_detector, bpv_paper_detector, bpv_aim_detector;

/* All of them, the default first, then NULL. */
extern const struct bpv_detector *const bpv_detectors[];

/* The detector of that @name, or the default for NULL. */
const struct bpv_detector *bpv_detector_find(const char *name, GError **error);

#endif
