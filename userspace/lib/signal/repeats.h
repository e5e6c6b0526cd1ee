/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What equal values tell of a logger. One that polls a meter faster than the meter reads repeats
 * each reading for as long as the meter needs. One that reports on change never repeats.
 */
#ifndef BPV_SIGNAL_REPEATS_H
#define BPV_SIGNAL_REPEATS_H

#include "signal/pace.h"

/*
 * A ramp, a square wave and a flickering last digit all change by the same amount each time, and
 * say nothing of the meter. Keeps @change in *@last, unless it is 0.
 */
static inline bool bpv_change_is_unlike_last(float change, float *last)
{
	const float alike_share = 0.1f;
	float before = *last;

	if (!change)
		return false;
	*last = fabsf(change);
	return fabsf(*last - before) > alike_share * before;
}

/* The time between a polled meter's real readings, or 0 if each of the readings is one. */
double bpv_find_meter_interval_s(const struct bpv_series *series, const struct bpv_pace *pace);

/* For both, @steps_s are the @count steps of the series that advance. */
bool bpv_reports_on_change(const struct bpv_series *series, const float *steps_s, size_t count);

/* The step of a logger that reports on change, while the value keeps changing. */
double bpv_busy_step_s(const float *steps_s, size_t count);

#endif
