// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/scale.h"

void bpvd_scale_boot(struct bpv_boot *boot, struct bpvd_scale scale)
{
	for (size_t i = 0; i < boot->count; i++)
		boot->samples[i] = bpvd_scale_apply(scale, boot->samples[i]);
	boot->clip_low = bpvd_scale_apply(scale, boot->clip_low);
	boot->clip_high = bpvd_scale_apply(scale, boot->clip_high);
}
