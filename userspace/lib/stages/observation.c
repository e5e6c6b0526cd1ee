// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What is derived from the levels of an aligned boot. */
#include "core/stats.h"
#include "stages/stages.h"

float bpv_final_level(const struct bpv_observation *seen, const struct bpv_scale *scale)
{
	int end = MIN(seen->blocks, scale->blocks * (1 + bpv_tuning.tail_share));
	int count = MIN(ceilf(bpv_tuning.tail_share * scale->blocks), end);

	return bpv_median(seen->levels + end - count, count);
}

static int settles_at(const struct bpv_observation *seen, const struct bpv_scale *scale)
{
	int lasting = bpv_tuning.wait_least_share * scale->blocks, end = 0;
	float idle = bpv_final_level(seen, scale);

	for (int j = 0, run = 0; j < MIN(seen->blocks, scale->blocks); j++) {
		run = fabsf(seen->smooth[j] - idle) > bpv_tuning.settled_level ? run + 1 : 0;
		end = run > lasting ? j + 1 : end;
	}
	return end;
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

	seen->smooth = g_renew(float, seen->smooth, seen->blocks);
	bpv_running_median(seen->levels, seen->blocks, width, seen->smooth);
	seen->bins = g_renew(guint16, seen->bins, seen->blocks);
	for (int j = 0; j < seen->blocks; j++)
		seen->bins[j] = bpv_bin_of(seen->smooth[j]);
	seen->settles = settles_at(seen, &stages->scale);
}

void bpv_observation_clear(struct bpv_observation *seen)
{
	g_clear_pointer(&seen->times, g_free);
	g_clear_pointer(&seen->levels, g_free);
	g_clear_pointer(&seen->smooth, g_free);
	g_clear_pointer(&seen->bins, g_free);
}
