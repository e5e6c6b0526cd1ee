// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What is derived from the levels of an aligned boot. */
#include "core/stats.h"
#include "stages/stages.h"

/* A boot that runs late has landmarks past the window's end. */
static int window_end(const struct bpv_observation *seen, const struct bpv_stages *stages)
{
	float end = stages->scale.blocks;

	for (int k = 0; k < stages->count; k++)
		end = fmaxf(end, seen->times[k]);
	return end;
}

static float final_level(const struct bpv_observation *seen, const struct bpv_scale *scale, int end)
{
	int count = ceilf(bpv_tuning.tail_share * scale->blocks);

	end = MIN(seen->blocks, end + bpv_tuning.tail_share * scale->blocks);
	return bpv_median(seen->levels + MAX(end - count, 0), MIN(count, end));
}

static int settles_at(const struct bpv_observation *seen, const struct bpv_scale *scale, int end)
{
	int lasting = bpv_tuning.least_stage * scale->blocks, settles = 0;

	for (int j = 0, run = 0; j < MIN(seen->blocks, end); j++) {
		run = fabsf(seen->smooth[j] - seen->idle) > bpv_tuning.settled_level ? run + 1 : 0;
		settles = run > lasting ? j + 1 : settles;
	}
	return settles;
}

int bpv_still_from(const struct bpv_observation *seen, const struct bpv_scale *scale, float within)
{
	int from = MIN(scale->blocks, seen->blocks), burst = bpv_tuning.burst_share * scale->blocks;
	int last = MIN(2 * burst + 1, from);
	float level = bpv_median(seen->levels + from - last, last);

	for (int j = from - 1; j >= 0 && from - j <= burst / 2 + 1; j--) {
		if (fabsf(seen->smooth[j] - level) <= within)
			from = j;
	}
	return from;
}

void bpv_observation_smooth(struct bpv_observation *seen, const struct bpv_stages *stages)
{
	int width = MAX(lroundf(bpv_tuning.median_share * stages->scale.blocks), 3) | 1;
	int end = window_end(seen, stages);

	seen->smooth = g_renew(float, seen->smooth, seen->blocks);
	seen->logs = g_renew(float, seen->logs, seen->blocks);
	bpv_running_median(seen->levels, seen->blocks, width, seen->smooth, seen->logs);
	for (int j = 0; j < seen->blocks; j++)
		seen->logs[j] = bpv_log_level(seen->logs[j]);
	seen->idle = final_level(seen, &stages->scale, end);
	seen->settles = settles_at(seen, &stages->scale, end);
}

void bpv_observation_clear(struct bpv_observation *seen)
{
	g_clear_pointer(&seen->times, g_free);
	g_clear_pointer(&seen->levels, g_free);
	g_clear_pointer(&seen->smooth, g_free);
	g_clear_pointer(&seen->logs, g_free);
}
