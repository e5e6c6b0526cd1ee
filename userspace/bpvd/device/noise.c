// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/noise.h"

#include <math.h>

#include "device/capture.h"
#include "device/machine.h"

/* A channel that repeats a value for longer may well do so for hours under a steady load. */
#define MAX_NOISY_REPEAT_S 0.25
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

static void learn_repeat(double *repeat_s, const struct bpv_boot *boot, size_t from, size_t to)
{
	double seen_s = longest_repeat_s(boot, from, to);

	if (to - from < MIN_SAMPLES)
		return;
	/* So short a stretch sets no bound. */
	if (2 * seen_s * boot->rate_hz > to - from)
		seen_s += MAX_NOISY_REPEAT_S;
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
	if (!repeat_s || repeat_s > MAX_NOISY_REPEAT_S)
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
