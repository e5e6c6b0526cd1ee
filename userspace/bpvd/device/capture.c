// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/capture.h"

#include <math.h>

#include "capture/edge.h"
#include "model/train.h"

/* Room for later boots to show that the boot is longer than the first few did. */
#define PROVISIONAL_WINDOWS 2
/* New firmware may take much longer than the old. */
#define UPDATE_WINDOWS 3
/* A rise so many times the one that set the first threshold shows that that one was no boot. */
#define REPLACING_RISE_RATIO 20
/* The rise that shows a need to reduce may have set a threshold already, a moment before. */
#define REDUCED_RISE_RATIO 0.5

static double window_s(const struct bpvd_state *state)
{
	const struct bpvd_device_settings *settings = state->settings;
	double generous_s =
		settings->length_s ? settings->length_s * (1 + BPV_SLACK) : settings->max_length_s;
	struct bpvd_model *models[BPVD_MODEL_SLOTS];
	double longest_s = 0;

	if (!bpvd_model_in_use(state))
		return generous_s;
	/* A rollback can be named only if the retired firmware's whole boot is seen. */
	bpvd_state_models(state, models);
	for (size_t i = 0; i < BPVD_MODEL_SLOTS; i++)
		if (bpvd_model_is_usable(models[i]))
			longest_s = fmax(longest_s, models[i]->trained->extraction.window_s);
	if (bpvd_is_updating(state) && !bpvd_awaits_release(state))
		return fmax(longest_s, fmin(generous_s, longest_s * UPDATE_WINDOWS));
	if (bpvd_is_provisional(state))
		return fmax(longest_s, fmin(generous_s, longest_s * PROVISIONAL_WINDOWS));
	return longest_s;
}

bool bpvd_extraction(const struct bpvd_state *state, struct bpv_extraction *extraction)
{
	const struct bpv_model *model = bpvd_model_in_use(state);
	double chosen = state->settings->threshold;

	if (model)
		*extraction = model->extraction;
	else if (state->threshold.known)
		*extraction = state->threshold.extraction;
	else
		*extraction = (struct bpv_extraction){ .threshold = NAN, .rearm = NAN };
	if (!isnan(chosen) && chosen != extraction->threshold) {
		extraction->threshold = extraction->rearm = chosen;
		extraction->inverted = model ? extraction->inverted : state->settings->inverted;
	}
	extraction->window_s = window_s(state);
	return !isnan(extraction->threshold);
}

bool bpvd_same_capture(const struct bpvd_state *one, const struct bpvd_state *other)
{
	return one->model == other->model && window_s(one) == window_s(other) &&
	       bpvd_reduction(one).level_hz == bpvd_reduction(other).level_hz &&
	       one->threshold.known == other->threshold.known &&
	       (!one->threshold.known ||
		one->threshold.extraction.threshold == other->threshold.extraction.threshold);
}

const struct bpv_opening *bpvd_opening(const struct bpvd_state *state)
{
	const struct bpv_model *model = bpvd_model_in_use(state);

	return model && state->settings->warm_reboots ? model->opening : NULL;
}

double bpvd_off_level(const struct bpvd_state *state)
{
	const struct bpv_model *model = bpvd_model_in_use(state);

	return model ? model->off_level : state->threshold.known ? state->threshold.off : NAN;
}

bool bpvd_is_below_off(const struct bpvd_state *state, double level)
{
	double off = bpvd_off_level(state);
	struct bpv_extraction extraction;

	/* A drop in load can pass for a start on a reversed sensor. Zero then lies on the on side. */
	if (state->candidates == BPVD_CANDIDATES_REJECTED && bpvd_may_be_idle(state) &&
	    fabs(level) < BPVD_SURELY_OFF_SHARE * fabs(off))
		return true;
	return bpvd_extraction(state, &extraction) &&
	       (level - off) / (extraction.threshold - off) < -0.5 && fabs(level) < fabs(off) / 2;
}

bool bpvd_seeks_threshold(const struct bpvd_state *state)
{
	return isnan(state->settings->threshold) && (!state->model || !state->threshold.known);
}

/* Whether a rise is the first, or more than @ratio times the one that set the threshold. */
static bool outweighs(const struct bpvd_state *state, double rise, double ratio)
{
	const struct bpvd_threshold *found = &state->threshold;

	return !found->known || fabs(rise) > ratio * fabs(found->extraction.threshold - found->off);
}

bool bpvd_wants_threshold(const struct bpvd_state *state, double threshold, double off_level)
{
	return bpvd_seeks_threshold(state) &&
	       outweighs(state, threshold - off_level, REPLACING_RISE_RATIO);
}

struct bpv_reduction bpvd_reduction(const struct bpvd_state *state)
{
	struct bpv_extraction extraction;

	bpvd_extraction(state, &extraction);
	return extraction.reduction;
}

bool bpvd_seeks_reduction(const struct bpvd_state *state)
{
	return !state->model;
}

bool bpvd_wants_reduction(const struct bpvd_state *state, const struct bpv_extraction *extraction,
			  double off_level)
{
	unsigned int level_hz = bpvd_reduction(state).level_hz;

	return extraction->reduction.level_hz != level_hz &&
	       outweighs(state, extraction->threshold - off_level,
			 level_hz ? REPLACING_RISE_RATIO : REDUCED_RISE_RATIO);
}

bool bpvd_is_outdated(const struct bpvd_state *state, const struct bpv_boot *boot)
{
	size_t reach =
		ceil(BPVD_SAME_EDGE_S * boot->rate_hz) + bpv_edge_span(lround(boot->rate_hz));
	struct bpv_extraction extraction;

	if (!bpvd_extraction(state, &extraction))
		return true;
	if (!bpvd_seeks_threshold(state) || !state->threshold.replaced)
		return false;
	for (size_t i = boot->edge; i < MIN(boot->count, boot->edge + reach); i++)
		if (bpv_level_is_on(&extraction, boot->samples[i]))
			return false;
	return true;
}

ssize_t bpvd_find_edge(const float *samples, size_t count, double rate_hz,
		       const struct bpv_extraction *extraction)
{
	uint32_t span = bpv_edge_span(lround(rate_hz));
	g_autofree uint8_t *history = g_malloc(span);
	struct bpv_edge edge;

	/* The edge code takes integers: 0 is off, 1 is between the two levels, and 2 is on. */
	bpv_edge_init(&edge, history, span);
	bpv_edge_set_levels(&edge, 1, 0, false);
	for (size_t i = 0; i < count; i++) {
		int32_t band = !bpv_level_is_off(extraction, samples[i]) +
			       bpv_level_is_on(extraction, samples[i]);

		if (isnan(samples[i]))
			bpv_edge_restart(&edge);
		else if (bpv_edge_step(&edge, band) == BPV_EDGE_RISE)
			return i - bpv_edge_delay(&edge);
	}
	return -1;
}
