// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/adc/pace.h"

#include <math.h>

#include <glib.h>

#include "core/stats.h"
#include "signal/grid.h"

/* Stamps this even come from a sample clock, which shows the loss of a single sample. */
#define CLOCK_JITTER 0.002
#define MEMORY_STEPS 32

void bpv_pace_init(struct bpv_pace *pace, const int64_t *times_ns, size_t count, double rate_hz)
{
	g_autofree float *steps = g_new(float, count);

	for (size_t i = 1; i < count; i++)
		steps[i - 1] = times_ns[i] - times_ns[i - 1];
	pace->interval_ns = MAX(count > 1 ? bpv_median(steps, count - 1) : 1e9 / rate_hz, 1);
	for (size_t i = 1; i < count; i++)
		steps[i - 1] = fabs(steps[i - 1] - pace->interval_ns);
	pace->jitter_ns = count > 2 ? bpv_quantile(steps, count - 1, 0.75) : pace->interval_ns;
}

uint64_t bpv_pace_step(struct bpv_pace *pace, int64_t step_ns)
{
	bool clocked = pace->jitter_ns < CLOCK_JITTER * pace->interval_ns;
	double intervals = step_ns / pace->interval_ns, error_ns = step_ns - pace->interval_ns;

	if (intervals > (clocked ? 1.5 : BPV_GAP_INTERVALS))
		return round(intervals) - 1;
	pace->interval_ns = MAX(pace->interval_ns + error_ns / MEMORY_STEPS, 1);
	pace->jitter_ns += (fabs(error_ns) - pace->jitter_ns) / MEMORY_STEPS;
	return 0;
}
