// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "doubt.h"

#include <math.h>

#include "capture.h"
#include "core/stats.h"
#include "detect/points.h"
#include "learn.h"
#include "store/query.h"

/* Candidates are boots if most correlate so well with the one before, over so many points. */
#define SAME_COURSE 0.6
#define SHAPE_POINTS 32
/* Of those that are not learned from, so many are stored at once, and then one each interval. */
#define CANDIDATE_BURST 20
#define CANDIDATE_INTERVAL_US (600 * (int64_t)G_USEC_PER_SEC)

/* One true boot settles what the off level is. */
static bool is_settled(const struct bpvd_device *device)
{
	return !isnan(device->settings->threshold) || bpvd_learned(device) || device->record.model;
}

bool bpvd_is_in_doubt(const struct bpvd_device *device)
{
	return device->record.doubt != BPVD_NO_DOUBT && !is_settled(device);
}

bool bpvd_is_candidate(const struct bpvd_device *device, const struct bpv_boot *boot)
{
	if (is_settled(device) || bpvd_is_attended(device))
		return false;
	return bpvd_is_in_doubt(device) ||
	       fabs(bpvd_capture_off_level(device)) >
		       BPVD_SURELY_OFF_SHARE * fabs(bpv_median(boot->samples + boot->edge,
							       boot->count - boot->edge));
}

bool bpvd_skip_candidate(struct bpvd_device *device, const struct bpv_boot *boot)
{
	int64_t now_us = g_get_monotonic_time();

	if (device->record.doubt != BPVD_RESTLESS || !bpvd_is_candidate(device, boot))
		return false;
	if (device->candidates_until_us >= now_us + CANDIDATE_BURST * CANDIDATE_INTERVAL_US)
		return true;
	device->candidates_until_us =
		MAX(device->candidates_until_us, now_us) + CANDIDATE_INTERVAL_US;
	return false;
}

/* Fills @shape with the boot's coarse levels, less their mean and scaled to a length of 1. */
static bool read_shape(const struct bpvd_device *device, const json_t *example,
		       const struct bpv_model *model, float *shape)
{
	g_autoptr(bpv_boot) boot = bpv_store_boot(device->daemon->store, device->daemon->name,
						  bpv_text_at(example, "boot"), NULL);
	double mean, norm;

	if (!boot)
		return false;
	bpv_points(model, boot, bpv_model_length_s(model) / SHAPE_POINTS, BPV_KEEP_IMPULSES, shape,
		   SHAPE_POINTS);
	mean = bpv_mean(shape, SHAPE_POINTS);
	norm = bpv_deviation(shape, SHAPE_POINTS) * sqrt(SHAPE_POINTS - 1);
	for (size_t i = 0; i < SHAPE_POINTS; i++)
		shape[i] = isnan(shape[i]) || !(norm > 0) ? 0 : (shape[i] - mean) / norm;
	return true;
}

bool bpvd_share_a_course(const struct bpvd_device *device, const struct bpvd_lesson *lesson)
{
	size_t count = json_array_size(lesson->examples);
	g_autofree float *correlations = g_new0(float, count);
	float shapes[2][SHAPE_POINTS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (!read_shape(device, json_array_get(lesson->examples, i), lesson->model,
				shapes[i % 2]))
			return false;
		for (size_t k = 0; k < SHAPE_POINTS; k++)
			correlations[i] += shapes[0][k] * shapes[1][k];
	}
	return bpv_median(correlations + 1, count - 1) >= SAME_COURSE;
}
