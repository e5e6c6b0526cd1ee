// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "scale.h"

#include "event/event.h"

struct bpvd_scale bpvd_scale_from_json(const json_t *object)
{
	return (struct bpvd_scale){ bpv_number_at(object, "gain", 1),
				    bpv_number_at(object, "offset", 0) };
}

json_t *bpvd_scale_to_json(struct bpvd_scale scale)
{
	return json_pack("{sf sf}", "gain", scale.gain, "offset", scale.offset);
}

void bpvd_scale_boot(struct bpv_boot *boot, struct bpvd_scale scale)
{
	for (size_t i = 0; i < boot->count; i++)
		boot->samples[i] = bpvd_scale_apply(scale, boot->samples[i]);
	boot->clip_low = bpvd_scale_apply(scale, boot->clip_low);
	boot->clip_high = bpvd_scale_apply(scale, boot->clip_high);
}
