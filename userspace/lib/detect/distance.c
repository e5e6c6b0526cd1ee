// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Judging by distance. The model's state is one threshold for each mode. */
#include "detect/distance.h"

#include <math.h>

#include "core/error.h"
#include "detect/points.h"

double bpv_distance(const float *a, const float *b, size_t count)
{
	double squares = 0;

	for (size_t i = 0; i < count; i++) {
		double difference = a[i] - b[i];

		if (!isnan(difference))
			squares += difference * difference;
	}
	return sqrt(squares);
}

void bpv_distance_curve(const struct bpv_model *model, const struct bpv_boot *boot, float *curve)
{
	bpv_points(model, boot, model->resolution_s, BPV_REMOVE_IMPULSES, curve, model->points);
}

/* Names the stretch that adds most to the distance, beyond an even share of it. */
static void explain(const struct bpv_model *model, const float *curve, double distance,
		    struct bpv_verdict *verdict)
{
	const float *mean = model->modes[verdict->mode].mean;
	double share = distance * distance / model->points / 2, run = 0, best = 0;
	double drawn = 0, expected = 0, change;
	size_t start = 0, from = 0, to = model->points;

	for (size_t i = 0; i < model->points; i++) {
		double difference = isnan(curve[i]) ? 0 : curve[i] - mean[i];

		run += difference * difference - share;
		if (run <= 0) {
			run = 0;
			start = i + 1;
		} else if (run > best) {
			best = run;
			from = start;
			to = i + 1;
		}
	}
	for (size_t i = from; i < to; i++) {
		if (!isnan(curve[i])) {
			drawn += curve[i];
			expected += mean[i];
		}
	}
	change = expected > 0 ? 100 * (drawn / expected - 1) : 0;
	if (fabs(change) >= 1)
		bpv_verdict_add(verdict, "level", from * model->resolution_s,
				to * model->resolution_s, verdict->score, "draws %.0f%% %s",
				fabs(change), change > 0 ? "more" : "less");
	else
		bpv_verdict_add(verdict, "shape", from * model->resolution_s,
				to * model->resolution_s, verdict->score, "has another shape");
}

/* A distance only grows with more points, so the score of an open boot needs no caution. */
void bpv_distance_score(const struct bpv_model *model, const struct bpv_boot *boot,
			struct bpv_verdict *verdict)
{
	g_autofree float *curve = g_new(float, model->points);
	const float *thresholds = model->state;
	size_t known = 0;

	bpv_distance_curve(model, boot, curve);
	for (size_t i = 0; i < model->points; i++)
		known += !isnan(curve[i]);
	if (!known)
		return;
	for (size_t m = 0; m < model->mode_count; m++) {
		double score =
			bpv_distance(curve, model->modes[m].mean, model->points) / thresholds[m];

		if (!m || score < verdict->score) {
			verdict->score = score;
			verdict->mode = m;
		}
	}
	if (verdict->score > model->threshold)
		explain(model, curve, verdict->score * thresholds[verdict->mode], verdict);
}

json_t *bpv_distance_save(const struct bpv_model *model)
{
	return json_pack("{so}", "thresholds", bpv_json_floats(model->state, model->mode_count));
}

bool bpv_distance_load(struct bpv_model *model, const json_t *json, GError **error)
{
	float *thresholds = g_new(float, model->mode_count);

	model->state = thresholds;
	if (!bpv_json_read_floats(json_object_get(json, "thresholds"), thresholds,
				  model->mode_count))
		return bpv_fail(error, "it lacks a threshold for each mode");
	for (size_t m = 0; m < model->mode_count; m++) {
		if (thresholds[m] <= 0)
			return bpv_fail(error, "a threshold is not positive");
	}
	return true;
}
