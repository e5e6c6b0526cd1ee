// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/sensor.h"

#include <math.h>
#include <stdlib.h>

#include "detect/warm/matcher.h"
#include "device/capture.h"
#include "device/learn.h"
#include "device/machine.h"
#include "device/update.h"
#include "extract/dip.h"

/* Of the way from the off level to the level that re-arms: beyond it, boots are missed. */
#define DRIFT_WARNING_SHARE 0.6
#define DRIFT_CLEARED_SHARE 0.3
/*
 * The first threshold comes from the start of one boot, and later stages may draw far less. So
 * until training has seen whole boots, only a fall this near to the off level counts as off.
 */
#define FIRST_REARM_SHARE 0.15

void bpvd_on_start(struct bpvd_step *step)
{
	struct bpvd_state *state = &step->state;
	bool nominal = state->nominal_if_dip || state->running == BPVD_RUNNING_NOMINAL;

	bpvd_lose_track(step);
	state->nominal_if_dip = nominal;
}

void bpvd_on_missed_start(struct bpvd_step *step)
{
	bpvd_lose_track(step);
}

bool bpvd_is_dip(const struct bpvd_state *state, const struct bpv_boot *boot)
{
	const struct bpv_model *model = bpvd_model_in_use(state);

	return model && !bpvd_has_early_alarm(state) && bpv_is_dip(model, boot);
}

void bpvd_on_dip(struct bpvd_step *step, const struct bpv_boot *dip)
{
	g_autofree char *text = bpv_describe_dip(dip);
	struct bpvd_state *state = &step->state;

	json_object_set_new(bpvd_emit(step, BPV_EVENT_DEVICE_DIP, "%s", text), "span_s",
			    json_real(dip->before.off_s));
	/* Whatever ended the window early is yet to be explained. */
	if (!state->nominal_if_dip || dip->end != BPV_BOOT_FULL)
		return;
	state->running = BPVD_RUNNING_NOMINAL;
	state->last.is_running = true;
	state->nominal_if_dip = false;
}

void bpvd_on_power(struct bpvd_step *step, int64_t off_since_us)
{
	struct bpvd_state *state = &step->state;

	if (bpvd_may_be_idle(state))
		off_since_us = 0;
	if (!off_since_us == !state->off_since_us)
		return;
	state->off_since_us = off_since_us;
	state->told_stays_off = false;
	if (off_since_us)
		bpvd_emit(step, BPV_EVENT_DEVICE_OFF, "the device is off");
	else
		bpvd_on_start(step);
}

static void tell_silence(struct bpvd_step *step, bool was_silent)
{
	if (bpvd_is_silent(&step->state) == was_silent)
		return;
	if (was_silent)
		bpvd_emit(step, BPV_EVENT_SENSOR_RESTORED, "samples are coming again");
	else
		bpvd_emit(step, BPV_EVENT_SENSOR_SILENT, "sensor silent: %s",
			  bpvd_silence_reason(&step->state));
}

void bpvd_on_silence(struct bpvd_step *step, const char *reason)
{
	struct bpvd_state *state = &step->state;
	bool was_silent = bpvd_is_silent(state);

	/* Only the source can say whether anything was missed meanwhile. */
	if (reason && !*state->silence)
		state->watched = false;
	bpvd_set_text(state->silence, reason);
	tell_silence(step, was_silent);
}

void bpvd_on_frozen(struct bpvd_step *step, bool frozen)
{
	bool was_silent = bpvd_is_silent(&step->state);

	if (frozen == step->state.frozen)
		return;
	step->state.frozen = frozen;
	bpvd_lose_track(step);
	tell_silence(step, was_silent);
}

void bpvd_on_watching(struct bpvd_step *step, bool watching)
{
	step->state.watched = watching;
}

void bpvd_on_unwatched(struct bpvd_step *step, int64_t from_us, int64_t to_us, bool may_have_booted,
		       const char *what)
{
	double span_s = MAX(to_us - from_us, 0) / 1e6;
	json_t *fields = bpvd_emit(
		step, BPV_EVENT_DEVICE_UNWATCHED, "%s for %.*f s%s", what, span_s < 1 ? 3 : 0,
		span_s, may_have_booted ? "; it may have booted, and is unverified" : "");

	json_object_update_new(fields, json_pack("{so so sf sb}", "from", bpv_json_time(from_us),
						 "to", bpv_json_time(to_us), "span_s", span_s,
						 "may_have_booted", may_have_booted));
	if (may_have_booted)
		bpvd_lose_track(step);
}

void bpvd_on_lost_boots(struct bpvd_step *step, uint64_t count, const char *cause)
{
	json_t *fields =
		bpvd_emit(step, BPV_EVENT_BOOT_LOST, "%" G_GUINT64_FORMAT " boot%s lost: %s", count,
			  count == 1 ? " was" : "s were", cause);

	json_object_set_new(fields, "count", json_integer(count));
	bpvd_lose_track(step);
}

void bpvd_on_signal(struct bpvd_step *step, double rate_hz, enum bpv_unit unit)
{
	struct bpvd_state *state = &step->state;
	g_autofree char *warning = bpv_matcher_rate_warning(bpvd_opening(state), rate_hz);

	if (warning && !state->too_slow)
		bpvd_emit(step, BPV_EVENT_SENSOR_SLOW, "%s", warning);
	state->too_slow = warning;
	state->sensor.has_unit = true;
	state->sensor.unit = unit;
}

void bpvd_on_rate_shortfall(struct bpvd_step *step, double measured_hz, double wanted_hz,
			    const char *cause)
{
	json_t *fields = bpvd_emit(step, BPV_EVENT_SENSOR_RATE, "only %.4g of %g S/s come: %s",
				   measured_hz, wanted_hz, cause);

	json_object_update_new(
		fields, json_pack("{sf sf}", "rate_hz", measured_hz, "wanted_hz", wanted_hz));
}

void bpvd_on_adc_reset(struct bpvd_step *step, const char *change, bool restored)
{
	bpvd_emit(step, BPV_EVENT_SENSOR_RESET, "the ADC lost its settings (%s); they %s", change,
		  restored ? "were restored" : "could not all be restored");
}

void bpvd_on_off_level(struct bpvd_step *step, double level)
{
	struct bpvd_state *state = &step->state;
	double off = bpvd_off_level(state), share;
	struct bpv_extraction extraction;
	bool far_below;

	if (state->training || !bpvd_extraction(state, &extraction) || isnan(off) || isnan(level))
		return;
	share = (level - off) / (extraction.rearm - off);
	far_below = bpvd_is_below_off(state, level);

	if (far_below && bpvd_is_learning(state) && isnan(state->settings->threshold)) {
		bpvd_emit(
			step, BPV_EVENT_SENSOR_THRESHOLD,
			"the level fell to %.3g, so the device was not off at %.3g; learning starts again",
			level, off);
		bpvd_start_over(state);
		return;
	}
	if (!far_below && share < DRIFT_CLEARED_SHARE)
		state->told_drift = false;
	/* Before there is a model, the level that re-arms is only a cautious guess. */
	if (state->told_drift || !state->model || (!far_below && share < DRIFT_WARNING_SHARE))
		return;
	state->told_drift = true;
	bpvd_emit(step, BPV_EVENT_SENSOR_DRIFT,
		  "the off level has moved from %.3g to %.3g, and the threshold is %.3g; %s", off,
		  level, extraction.threshold,
		  far_below ? "boots may no longer reach it" :
			      "boots will be missed if it goes on");
}

void bpvd_on_threshold(struct bpvd_step *step, const struct bpv_extraction *extraction,
		       double off_level)
{
	struct bpvd_threshold *found = &step->state.threshold;
	bool replaces = found->known;
	json_t *fields;

	if (replaces)
		bpvd_forget_examples(&step->state);
	*found = (struct bpvd_threshold){
		.known = true,
		.replaced = replaces,
		.extraction = *extraction,
		.off = off_level,
	};
	found->extraction.rearm =
		off_level + FIRST_REARM_SHARE * (extraction->threshold - off_level);
	found->extraction.window_s = 0;
	fields = bpvd_emit(step, BPV_EVENT_SENSOR_THRESHOLD,
			   "found the off level at %.3g, and set the threshold to %.3g%s",
			   off_level, extraction->threshold,
			   replaces ? "; the smaller rises before were no boots" : "");
	json_object_update_new(fields, bpv_extraction_to_json(&found->extraction));
	json_object_update_new(fields,
			       json_pack("{sf sb}", "off", off_level, "replaced", replaces));
}

/* A run of boots, each soon after the last, is one loop however long it goes on. */
void bpvd_check_loop(struct bpvd_step *step, int64_t time_us)
{
	struct bpvd_state *state = &step->state;
	const struct bpvd_device_settings *settings = state->settings;
	bool looping = state->loop_count >= settings->loop_boots;

	if (llabs(time_us - state->loop_start_us) > settings->loop_time_s * 1e6)
		state->loop_count = 0;
	if (looping || !state->loop_count)
		state->loop_start_us = time_us;
	if (++state->loop_count == settings->loop_boots)
		bpvd_emit(step, BPV_EVENT_BOOT_LOOP, "a boot loop: %u boots within %.0f s",
			  state->loop_count, ceil(llabs(time_us - state->loop_start_us) / 1e6));
}

static double seconds_since(const struct bpvd_step *step, int64_t time_us)
{
	/* Should the clock be set back, remind early rather than never. */
	return llabs(step->now.unix_us - time_us) / 1e6;
}

static void remind(struct bpvd_step *step)
{
	struct bpvd_state *state = &step->state;

	if ((bpvd_model_in_use(state) && !bpvd_is_provisional(state)) ||
	    seconds_since(step, state->reminded_us) < state->settings->remind_s)
		return;
	state->reminded_us = step->now.unix_us;
	if (bpvd_is_learning(state))
		bpvd_emit(step, BPV_EVENT_DEVICE_UNPROTECTED,
			  "%s: it has learned from %zu of %u boots; `bpv enrol` collects the rest",
			  state->model ? "protected only provisionally" : "unprotected",
			  bpvd_learned(state), state->settings->boots);
	else
		bpvd_emit(step, BPV_EVENT_DEVICE_UNPROTECTED, "unprotected: the model is damaged");
}

void bpvd_on_tick(struct bpvd_step *step)
{
	struct bpvd_state *state = &step->state;
	double limit_s = state->settings->stays_off_s;

	if (limit_s && state->off_since_us && !state->told_stays_off && !bpvd_is_silent(state) &&
	    seconds_since(step, state->off_since_us) >= limit_s) {
		state->told_stays_off = true;
		bpvd_emit(step, BPV_EVENT_DEVICE_STAYS_OFF, "the device has been off for %.0f s",
			  seconds_since(step, state->off_since_us));
	}
	remind(step);
	if (!state->training)
		bpvd_check_deadlines(step);
}
