// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/onset.h"

#include <math.h>

#include "core/stats.h"
#include "detect/points.h"

/* An opening is twice as long as it takes for the mean to vary by this share of its band. */
#define DISTINCT_SHARE 0.5
#define MIN_OPENING_POINTS 32
/* It may be this factor above or below the mean. */
#define MAX_GAIN 1.35
/* The mean explains this much of the variance in a boot's opening. */
#define MIN_EXPLAINED 0.6

#define MIN_SURE_BOOTS 3
#define POINTS 1000
/* A band of 4 standard deviations, in interquartile ranges. */
#define BAND_RANGES 3

/* How many of the @count points it takes to tell a boot from a flat line; 0 if all do not. */
static size_t distinct_points(const float *mean, const float *band, size_t count)
{
	double sum = 0, squares = 0, bands = 0;

	for (size_t n = 1; n <= count; n++) {
		sum += mean[n - 1];
		squares += (double)mean[n - 1] * mean[n - 1];
		bands += (double)band[n - 1] * band[n - 1];
		if (squares - sum * sum / n >
		    DISTINCT_SHARE * DISTINCT_SHARE * bands + FLT_EPSILON * squares)
			return MIN(MAX(2 * n, MIN_OPENING_POINTS), count);
	}
	return 0;
}

static bool opens_like(const struct bpv_model *model, const struct bpv_mode *mode,
		       const struct bpv_boot *boot)
{
	size_t count = distinct_points(mode->mean, mode->band, model->points), seen = 0;
	g_autofree float *points = g_new(float, count);
	double sum = 0, squares = 0, products = 0, mean_squares = 0, gain;

	bpv_points(model, boot, model->resolution_s, BPV_KEEP_IMPULSES, points, count);
	for (size_t i = 0; i < count; i++) {
		if (isnan(points[i]))
			continue;
		seen++;
		sum += points[i];
		squares += (double)points[i] * points[i];
		products += (double)points[i] * mode->mean[i];
		mean_squares += (double)mode->mean[i] * mode->mean[i];
	}
	gain = products / mean_squares;
	return seen > count / 2 && gain > 1 / MAX_GAIN && gain < MAX_GAIN &&
	       squares - gain * products < (1 - MIN_EXPLAINED) * (squares - sum * sum / seen);
}

bool bpv_onset_fits_model(const struct bpv_boot *onset, void *data)
{
	const struct bpv_model *model = data;

	for (size_t i = 0; i < model->mode_count; i++)
		if (opens_like(model, &model->modes[i], onset))
			return true;
	return false;
}

/* Sets the @model's points and its one mode from the medians of the @boots. */
static void sketch_model(struct bpv_model *model, const GPtrArray *boots)
{
	g_autofree float *column = g_new(float, boots->len);
	g_autofree float *curves = g_new(float, boots->len *POINTS);
	struct bpv_mode *mode = model->modes;
	double length_s;

	for (size_t i = 0; i < boots->len; i++)
		column[i] = bpv_boot_length_s(boots->pdata[i]);
	length_s = bpv_median(column, boots->len);
	model->resolution_s =
		MAX(length_s / POINTS, 1 / ((struct bpv_boot *)boots->pdata[0])->rate_hz);
	model->mode_count = 1;
	model->points = MIN(length_s / model->resolution_s, POINTS);
	for (size_t i = 0; i < boots->len; i++)
		bpv_points(model, boots->pdata[i], model->resolution_s, BPV_KEEP_IMPULSES,
			   curves + i * POINTS, model->points);
	for (size_t p = 0; p < model->points; p++) {
		for (size_t i = 0; i < boots->len; i++)
			column[i] = curves[i * POINTS + p];
		mode->mean[p] = bpv_median(column, boots->len);
		mode->band[p] = BAND_RANGES * (bpv_quantile(column, boots->len, 0.75) -
					       bpv_quantile(column, boots->len, 0.25));
	}
}

void bpv_drop_unlike_onsets(GPtrArray *boots, GHashTable *onsets,
			    const struct bpv_extraction *extraction)
{
	g_autoptr(GPtrArray) sure = g_ptr_array_new();
	float mean[POINTS], band[POINTS];
	struct bpv_model sketch = { .extraction = *extraction,
				    .off_level = bpv_implied_off_level(extraction),
				    .modes = { { .mean = mean, .band = band } } };

	if (!g_hash_table_size(onsets))
		return;
	for (size_t i = 0; i < boots->len; i++)
		if (!g_hash_table_contains(onsets, boots->pdata[i]))
			g_ptr_array_add(sure, boots->pdata[i]);
	if (sure->len >= MIN_SURE_BOOTS)
		sketch_model(&sketch, sure);
	else if (g_hash_table_size(onsets) >= BPV_MIN_ONSETS)
		sketch_model(&sketch, boots);
	for (size_t i = boots->len; i--;)
		if (g_hash_table_contains(onsets, boots->pdata[i]) &&
		    !bpv_onset_fits_model(boots->pdata[i], &sketch))
			g_ptr_array_remove_index(boots, i);
}
