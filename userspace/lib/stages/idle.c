// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the good boots show of the idle device. It does the same during a boot. */
#include "core/stats.h"
#include "stages/stages.h"

/* A lamp is lit, and dark, for at least this share of the time. Bursts are rarer. */
#define LAMP_DUTY 0.3
/* It blinks after every boot, so this many are enough to look at. */
#define LAMP_BOOTS 3

/* The window's tail is too short to show rare bursts, so what was captured after it counts too. */
bool bpv_is_restless(const struct bpv_stages *stages)
{
	const struct bpv_scale *scale = &stages->scale;

	for (const struct bpv_observation *boot = stages->boots;
	     boot < stages->boots + stages->boot_count; boot++) {
		for (int j = (1 - bpv_tuning.tail_share) * scale->blocks;
		     j < boot->blocks - bpv_start_blocks(scale); j++) {
			if (boot->levels[j] > boot->idle + bpv_tuning.settled_level)
				return true;
		}
	}
	return false;
}

float bpv_lamp_swing(const struct bpv_stages *stages)
{
	float least = NAN;

	for (int b = 0; b < MIN(stages->boot_count, LAMP_BOOTS); b++) {
		const struct bpv_observation *boot = &stages->boots[b];
		const float *idle = boot->smooth + boot->settles;
		int count = MIN(boot->blocks - boot->settles, stages->scale.blocks / 5);

		least = fmin(least, bpv_quantile(idle, count, 1 - LAMP_DUTY) -
					    bpv_quantile(idle, count, LAMP_DUTY));
	}
	return fmaxf(least, 0);
}
