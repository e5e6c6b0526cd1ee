/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the paper's two detectors share: a mean for each mode, and the Euclidean distance to it.
 * They differ only in where they put the threshold.
 */
#ifndef BPV_DETECT_DISTANCE_H
#define BPV_DETECT_DISTANCE_H

#include "detect/detector.h"

/* One mode's training boots. */
struct bpv_cluster {
	size_t boots, points;
	double resolution_s;
	const float *const *curves;
	const float *mean, *deviation; /* of each point */
	const float *distances; /* of each boot */
};

typedef double bpv_threshold_rule(const struct bpv_cluster *cluster,
				  const struct bpv_train_options *options);

/* Passes over points that are NaN. */
double bpv_distance(const float *a, const float *b, size_t count);

/* The operations of struct bpv_detector. */
bool bpv_distance_train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
			const struct bpv_train_options *options, struct bpv_training *training,
			bpv_threshold_rule *rule, GError **error);
void bpv_distance_score(const struct bpv_model *model, const struct bpv_boot *boot,
			struct bpv_verdict *verdict);
void bpv_distance_curve(const struct bpv_model *model, const struct bpv_boot *boot, float *curve);
json_t *bpv_distance_save(const struct bpv_model *model);
bool bpv_distance_load(struct bpv_model *model, const json_t *json, GError **error);

#endif
