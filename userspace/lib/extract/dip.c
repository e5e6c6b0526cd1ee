// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/dip.h"

#include <math.h>

#include "core/stats.h"
#include "detect/points.h"
#include "detect/warm/matcher.h"
#include "detect/warm/tuning.h"
#include "extract/onset.h"

#define MIN_VIEW_SAMPLES 4
/* The most of a boot that is compared as its boot ROM. */
#define ROM_SHARE 0.1
#define MIN_ROM_POINTS 4
/* The boot ROM is ruled out if it fits worse than a constant by this share of its band. */
#define BAND_SHARE 0.25
/* Or if it is off by this share of the level beyond its band, which is more than hum explains. */
#define MAX_ERROR 0.05
/* A running draw resumes within this factor of what was seen of it, and stays within that one. */
#define LEVEL_FACTOR 1.15
#define RANGE_FACTOR 1.35
/* The draw is looked at in so many pieces for each boot's length. */
#define PIECES 10

struct bpv_break bpv_find_break(const float *samples, size_t count,
				const struct bpv_extraction *extraction)
{
	double sign = extraction->inverted ? -1 : 1;
	size_t on = 0;

	for (size_t i = 0; i < count; i++)
		on += sign * samples[i] > sign * extraction->threshold;
	if (count < MIN_VIEW_SAMPLES || 2 * on < count)
		return (struct bpv_break){ 0 };
	return (struct bpv_break){ BPV_BREAK_VIEW_S * (count - on) / count,
				   bpv_median(samples + on - count / 4, count / 4) };
}

/*
 * Whether @mean, at a possible gain, is near @points, and about as near as a constant.
 * Absolute errors keep a burst from deciding that.
 */
static bool fits(const float *points, const float *mean, const float *band, size_t count)
{
	g_autofree float *ratios = g_new(float, count);
	double level = bpv_median(points, count), gain, error = 0, flat_error = 0, width;
	size_t seen = 0;

	for (size_t i = 0; i < count; i++)
		ratios[i] = points[i] / mean[i];
	gain = bpv_quantile_in_place(ratios, count, 0.5);
	gain = CLAMP(gain, 1 / BPV_MAX_OPENING_GAIN, BPV_MAX_OPENING_GAIN);
	for (size_t i = 0; i < count; i++) {
		if (isnan(points[i]))
			continue;
		seen++;
		error += fabs(points[i] - gain * mean[i]);
		flat_error += fabs(points[i] - level);
	}
	width = bpv_median(band, count);
	return seen <= count / 2 || error / seen < fmin(flat_error / seen + BAND_SHARE * width,
							width + MAX_ERROR * level);
}

/* Whether the @points could be the boot ROM's. A short cut changes the time to power up. */
static bool may_be_rom(const struct bpv_mode *mode, const float *points, size_t start, size_t most)
{
	const float *mean = mode->mean + start, *band = mode->band + start;
	size_t count = bpv_distinct_points(mean, band, most) ?: most;

	for (size_t at = 0; at <= 2 * start; at++)
		if (fits(points + at, mean, band, count))
			return true;
	return false;
}

/* The opening is also sought later, since the edge keeps the stream's own search from it. */
static bool shows_opening(const struct bpv_model *model, const struct bpv_boot *boot)
{
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(model->opening, boot->rate_hz);
	struct bpv_match match = { 0 };

	if (!matcher)
		return false;
	/* To the matcher the device was never off, and ran for so long that a reboot is due. */
	for (size_t i = 0; i < 2 * bpv_opening_period_s(model->opening) * boot->rate_hz; i++)
		bpv_matcher_feed(matcher, &boot->before.level, 1, &match);
	bpv_matcher_skip(matcher, bpv_model_length_s(model) * boot->rate_hz);
	bpv_matcher_feed(matcher, boot->samples + boot->edge, boot->count - boot->edge, &match);
	return match.found;
}

static bool is_near(double level, double other)
{
	return level < other * LEVEL_FACTOR && level > other / LEVEL_FACTOR;
}

/* It resumes as it was or idles, and then stays between those and the most that a boot draws. */
static bool runs_on(const struct bpv_model *model, const struct bpv_mode *mode, double before,
		    const float *points, size_t seen, size_t start)
{
	size_t piece = MAX(model->points / PIECES, 1);
	double idle = bpv_median(mode->mean + model->points - piece / 2 - 1, piece / 2 + 1);
	double least = fmin(before, fmin(idle, bpv_quantile(mode->mean + start, piece, 0)));
	double most = fmax(before, bpv_quantile(mode->mean + start, model->points - start, 1));
	double first = bpv_median(points, start / 3 + 1);

	for (size_t at = 0; at + piece <= seen; at += piece) {
		double level = bpv_median(points + at, piece);

		if (!(level > least / RANGE_FACTOR && level < most * RANGE_FACTOR))
			return false;
	}
	return is_near(first, before) || is_near(first, idle);
}

bool bpv_is_dip(const struct bpv_model *model, const struct bpv_boot *boot)
{
	size_t start = ceil(bpv_warm.power_up_share * model->points), seen;
	size_t rom = MAX(ROM_SHARE * model->points, MIN_ROM_POINTS);
	g_autofree float *points = NULL;
	bool running = false;
	double before;

	if (!boot->before.off_s || boot->trigger != BPV_TRIGGER_EDGE || boot->unit != model->unit ||
	    2 * start + rom > model->points)
		return false;
	points = g_new(float, model->points);
	seen = bpv_points(model, boot, model->resolution_s, BPV_REMOVE_IMPULSES, points,
			  model->points);
	if (seen < 2 * start + rom)
		return boot->end == BPV_BOOT_OPEN;
	before = fabs(boot->before.level - bpv_off_level(model, boot));
	for (size_t i = 0; i < model->mode_count; i++) {
		if (may_be_rom(&model->modes[i], points, start, rom))
			return false;
		running |= runs_on(model, &model->modes[i], before, points, seen, start);
	}
	return running && !shows_opening(model, boot);
}

char *bpv_describe_dip(const struct bpv_boot *dip)
{
	return g_strdup_printf("the draw stopped for %.0f ms, and the device ran on without a boot",
			       1000 * dip->before.off_s);
}
