// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/start.h"

#include <math.h>
#include <string.h>

#include "capture/edge.h"
#include "core/stats.h"

#define MAX_FALSE_START_S 0.5
/* From a false start's rise to the boot's. IEEE 802.3 allows a PoE source 0.4 s for that. */
#define MAX_DELAY_S 1.0
/* The power that follows a false start or a bounce lasts this many times as long. */
#define LASTING_FACTOR 10

#define MAX_BOUNCE_S 0.15
#define MIN_BREAK_S 0.001
#define MIN_BREAK_SAMPLES 2
/* A break's mean is this many standard errors short of the threshold. */
#define BREAK_ERRORS 3
#define NOISE_STEPS 255

#define SPAN_S (1.0 / BPV_EDGE_SPANS_PER_S)

enum bpv_start bpv_classify_start(const struct bpv_power_on *ons, size_t count, double now_s)
{
	double deadline_s = ons->rise_s + MAX_DELAY_S;

	if (ons->open)
		return BPV_START_UNDECIDED;
	if (!ons->power_lost || ons->length_s >= MAX_FALSE_START_S)
		return BPV_START_BOOT;
	for (size_t i = 1; i < count && ons[i].rise_s <= deadline_s; i++) {
		if (ons[i].length_s >= LASTING_FACTOR * ons->length_s)
			return BPV_START_FALSE;
		if (ons[i].open)
			return BPV_START_UNDECIDED;
	}
	/* A rise is known late, but no later than the shortest power-on lasts. */
	return now_s < deadline_s + MAX_FALSE_START_S ? BPV_START_UNDECIDED : BPV_START_BOOT;
}

bool bpv_start_may_be_false(double length_s, const struct bpv_extraction *extraction)
{
	return length_s <
	       MIN(MAX_FALSE_START_S, extraction->window_s / LASTING_FACTOR) + SPAN_S / 2;
}

/* The median step between samples from @from on, which is about white noise's deviation. */
static double measure_noise(const struct bpv_boot *boot, size_t from)
{
	size_t count = MIN(boot->count - from - 1, NOISE_STEPS);
	float steps[NOISE_STEPS];

	for (size_t i = 0; i < count; i++)
		steps[i] = fabsf(boot->samples[from + i + 1] - boot->samples[from + i]);
	return bpv_quantile_in_place(steps, count, 0.5);
}

/* The first sample from @from on that is beyond the threshold, or missing. */
static size_t find_rise(const struct bpv_boot *boot, size_t from,
			const struct bpv_extraction *extraction)
{
	double sign = bpv_draw_sign(extraction);

	while (from < boot->count && sign * boot->samples[from] <= sign * extraction->threshold)
		from++;
	return from;
}

/* A run of samples at the off level, and the rise after it. */
struct power_break {
	size_t count, rise;
	double depth; /* the sum of their distances from the threshold */
};

/* The first break from @from on that starts before @to. Its count is 0 if there is none. */
static struct power_break find_break(const struct bpv_boot *boot, size_t from, size_t to,
				     const struct bpv_extraction *extraction)
{
	size_t least = MAX(MIN_BREAK_S * boot->rate_hz, MIN_BREAK_SAMPLES);
	double sign = bpv_draw_sign(extraction);
	double off = sign * extraction->rearm, on = sign * extraction->threshold;

	for (size_t i = from; i < MIN(to, boot->count); i++) {
		struct power_break found = { 0 };

		for (; i < boot->count && sign * boot->samples[i] <= off; i++, found.count++)
			found.depth += on - sign * boot->samples[i];
		if (found.count < least)
			continue;
		found.rise = find_rise(boot, i, extraction);
		return found;
	}
	return (struct power_break){ 0 };
}

static bool is_beyond_noise(const struct bpv_boot *boot, const struct power_break *found)
{
	return found->rise < boot->count &&
	       found->depth > BREAK_ERRORS * sqrt(found->count) * measure_noise(boot, found->rise);
}

static void move_edge(struct bpv_boot *boot, size_t shift)
{
	boot->edge += shift;
	boot->start_s += shift / boot->rate_hz;
	if (boot->recorded_us)
		boot->recorded_us += llround(shift / boot->rate_hz * G_USEC_PER_SEC);
}

void bpv_skip_bounce(struct bpv_boot *boot, const struct bpv_extraction *extraction)
{
	size_t span = SPAN_S * boot->rate_hz, reach = boot->edge + MAX_BOUNCE_S * boot->rate_hz;
	size_t from = boot->edge - MIN(boot->edge, span), shift;
	struct power_break last = { 0 }, next;

	if (boot->trigger != BPV_TRIGGER_EDGE)
		return;
	while ((next = find_break(boot, from, reach, extraction)).count) {
		last = next;
		from = last.rise;
	}
	if (last.rise <= boot->edge || last.rise > reach)
		return;
	shift = last.rise - boot->edge;
	/* Breaks that go on are the device's own, or noise. */
	if (find_break(boot, from, from + MAX(LASTING_FACTOR * shift, span), extraction).count ||
	    (boot->end == BPV_BOOT_POWER_LOST && boot->count - from < LASTING_FACTOR * shift) ||
	    !is_beyond_noise(boot, &last))
		return;
	move_edge(boot, shift);
}

void bpv_cut_to_first_rise(struct bpv_boot *boot, const struct bpv_extraction *extraction)
{
	size_t rise = find_rise(boot, 0, extraction);

	move_edge(boot, rise);
	boot->edge = 0;
	boot->count -= rise;
	if (boot->count)
		memmove(boot->samples, boot->samples + rise, boot->count * sizeof(float));
}
