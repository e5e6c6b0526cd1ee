// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/noise.h"

#include <math.h>

#include "device/capture.h"
#include "device/machine.h"

/* A channel that repeats a value for longer may do so for hours, unless it is only slow. */
#define MAX_NOISY_REPEAT_S 0.25
/* A slow one shows its noise by so many changes in the last share of a boot, which has settled. */
#define MIN_CHANGES 6
#define SETTLED_SHARE 0.2
#define UNBOUNDED_S 1e9 /* infinity cannot be stored */
/* Noise that is small beside one code makes far longer runs at some levels than at others. */
#define REPEAT_MARGIN 100
#define MIN_FROZEN_S 2
#define MIN_SAMPLES 16

static double longest_repeat_s(const struct bpv_boot *boot, size_t from, size_t to)
{
	size_t longest = 0, run = 0;

	for (size_t i = from; i < to; i++) {
		run = i > from && boot->samples[i] == boot->samples[i - 1] ? run + 1 : 1;
		longest = MAX(longest, run);
	}
	return longest / boot->rate_hz;
}

/* Flicker between two codes does not count, since it stops at a level that is nearer to one. */
static size_t count_changes(const struct bpv_boot *boot, size_t from, size_t to)
{
	float last = boot->samples[from], earlier = last;
	size_t count = 0;

	for (size_t i = from; i < to; i++) {
		if (isnan(boot->samples[i]) || boot->samples[i] == last)
			continue;
		count += boot->samples[i] != earlier;
		earlier = last;
		last = boot->samples[i];
	}
	return count;
}

static void learn_repeat(double *repeat_s, const struct bpv_boot *boot, size_t from, size_t to)
{
	double seen_s = longest_repeat_s(boot, from, to);
	size_t count = to - from;

	if (count < MIN_SAMPLES)
		return;
	/* So short a stretch sets no bound, and nor does a channel without noise. */
	if (2 * seen_s * boot->rate_hz > count ||
	    (seen_s > MAX_NOISY_REPEAT_S &&
	     count_changes(boot, to - (size_t)(SETTLED_SHARE * count), to) < MIN_CHANGES))
		seen_s = UNBOUNDED_S;
	*repeat_s = fmax(*repeat_s, seen_s);
}

void bpvd_learn_noise(struct bpvd_state *state, const struct bpv_boot *boot)
{
	learn_repeat(&state->sensor.repeat_on_s, boot, boot->edge, boot->count);
	if (boot->trigger == BPV_TRIGGER_EDGE)
		learn_repeat(&state->sensor.repeat_off_s, boot, 0, boot->edge);
}

static double limit_s(double repeat_s)
{
	if (!repeat_s || repeat_s >= UNBOUNDED_S)
		return INFINITY;
	return fmax(MIN_FROZEN_S, REPEAT_MARGIN * repeat_s);
}

bool bpvd_is_noisy(const struct bpvd_state *state)
{
	return isfinite(limit_s(state->sensor.repeat_on_s));
}

/* Many a sensor that is noisy under load reads a clean zero without one. */
double bpvd_repeat_limit_s(const struct bpvd_state *state, double level)
{
	struct bpv_extraction extraction;
	bool on = bpvd_extraction(state, &extraction) && bpv_level_is_on(&extraction, level);

	return limit_s(on ? state->sensor.repeat_on_s : state->sensor.repeat_off_s);
}

bool bpvd_boot_freezes(const struct bpvd_state *state, const struct bpv_boot *boot)
{
	return longest_repeat_s(boot, boot->edge, boot->count) >=
	       limit_s(state->sensor.repeat_on_s);
}
