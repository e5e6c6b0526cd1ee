// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/plateau.h"

#include <math.h>

#include "core/stats.h"
#include "detect/points.h"
#include "detect/warm/segment.h"

#define LEAST_POINTS 4
#define BINS 16
/* So many bins must be high again. */
#define BINS_AFTER 2

static bool is_near(double value, double usual)
{
	return value < usual * bpv_tuning.plateau_factor &&
	       value > usual / bpv_tuning.plateau_factor;
}

/* The lengths and levels of the boots' plateaus, and the draws after them. */
struct samples {
	float seconds[BPV_OPENING_BOOTS], levels[BPV_OPENING_BOOTS], draws[BPV_OPENING_BOOTS];
};

/* It ends with the last low point of all, so a device that later rests as low has none. */
static void measure(const struct bpv_model *model, const struct bpv_boot *boot, size_t index,
		    struct samples *samples)
{
	size_t count = MIN(bpv_boot_length_s(boot) / model->resolution_s, BPV_MAX_POINTS), end;
	g_autofree float *points = g_new(float, count);
	double draw;

	bpv_points(model, boot, model->resolution_s, BPV_REMOVE_IMPULSES, points, count);
	/* The power may be going. */
	count -= MIN(count, BINS_AFTER);
	draw = bpv_median(points + count / 2, count - count / 2);
	for (end = count; end && !(points[end - 1] < bpv_tuning.plateau_level * draw); end--)
		;
	samples->seconds[index] = end * model->resolution_s;
	samples->draws[index] = draw;
	samples->levels[index] = bpv_mean(points, end) / draw;
	if (bpv_quantile(points, end, bpv_tuning.warm_shared_by) > bpv_tuning.plateau_level * draw)
		samples->levels[index] = NAN;
}

bool bpv_plateau_learn(struct bpv_opening *opening, const struct bpv_model *model,
		       const struct bpv_boot *const *boots, size_t count)
{
	struct bpv_plateau plateau;
	struct samples samples = {};
	size_t shared = 0;

	for (size_t i = 0; i < count; i++)
		measure(model, boots[i], i, &samples);
	plateau.seconds = bpv_median(samples.seconds, count);
	plateau.level = bpv_median(samples.levels, count);
	for (size_t i = 0; i < count; i++)
		shared += is_near(samples.seconds[i], plateau.seconds) &&
			  is_near(samples.levels[i], plateau.level);
	if (!shared || shared < bpv_tuning.warm_shared_by * count ||
	    plateau.seconds >= opening->length_s ||
	    plateau.seconds <
		    fmax(LEAST_POINTS * model->resolution_s, bpv_opening_rom_s(opening) / 2))
		return false;
	opening->plateau = plateau;
	opening->count = opening->part_count = 0;
	opening->usual_draw = bpv_draw_sign(&model->extraction) * bpv_median(samples.draws, count);
	opening->rearm = (model->extraction.rearm - opening->off_level) / opening->usual_draw;
	opening->period_s = fmax(opening->period_s, plateau.seconds / BINS);
	return true;
}

void bpv_plateau_search_init(struct bpv_plateau_search *search, const struct bpv_opening *opening,
			     double rate_hz)
{
	*search = (struct bpv_plateau_search){ .opening = opening };
	search->per_bin = fmax(1, opening->period_s * rate_hz);
	search->bin_s = search->per_bin / rate_hz;
}

/* The device ran for as long as the plateau lasts, fell to it without going off, and rose again. */
static bool is_plateau(const struct bpv_plateau_search *search)
{
	const struct bpv_plateau *plateau = &search->opening->plateau;

	return search->high * search->bin_s >= plateau->seconds &&
	       is_near(search->low * search->bin_s, plateau->seconds) &&
	       is_near(search->low_sum / search->low, plateau->level);
}

/* Starts on a high stretch that has lasted so many @bins. */
static void start_over(struct bpv_plateau_search *search, uint64_t bins)
{
	search->high = bins;
	search->low = search->after = 0;
	search->low_sum = 0;
}

static void add_bin(struct bpv_plateau_search *search, double level, struct bpv_match *match)
{
	const struct bpv_opening *opening = search->opening;

	search->bins++;
	if (level < opening->rearm) {
		start_over(search, 0);
	} else if (level < bpv_tuning.plateau_level) {
		search->low += search->after + 1;
		search->low_sum += level + search->after * bpv_tuning.plateau_level;
		search->after = 0;
	} else if (!search->low) {
		search->high++;
	} else if (++search->after == BINS_AFTER) {
		if (is_plateau(search))
			*match = (struct bpv_match){
				.found = true,
				.edge_s = (search->bins - search->after - search->low) *
					  search->bin_s,
				.skipped_s = opening->length_s,
				.evidence = INFINITY,
			};
		start_over(search, search->after);
	}
}

size_t bpv_plateau_feed(struct bpv_plateau_search *search, const float *samples, size_t count,
			struct bpv_match *match)
{
	const struct bpv_opening *opening = search->opening;
	size_t taken = 0;

	for (; taken < count && !match->found; taken++) {
		if (!isnan(samples[taken]))
			search->last = samples[taken];
		search->sum += search->last;
		if (++search->filled < search->per_bin)
			continue;
		add_bin(search,
			(search->sum / search->per_bin - opening->off_level) / opening->usual_draw,
			match);
		search->sum = search->filled = 0;
	}
	return taken;
}

/* A gap within a plateau is part of it. */
void bpv_plateau_skip(struct bpv_plateau_search *search, uint64_t count)
{
	uint64_t bins = (search->filled + count) / search->per_bin;

	search->bins += bins;
	if (search->low) {
		search->low_sum += search->low_sum / search->low * bins;
		search->low += bins;
	}
	search->filled = (search->filled + count) % search->per_bin;
	search->sum = search->last * search->filled;
}
