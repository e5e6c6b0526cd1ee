// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/extraction.h"

#include <linux/bpv.h>
#include <math.h>

json_t *bpv_extraction_to_json(const struct bpv_extraction *extraction)
{
	const struct bpv_reduction *reduction = &extraction->reduction;
	json_t *json = json_pack("{sf sf sb}", "threshold", extraction->threshold, "rearm",
				 extraction->rearm, "inverted", extraction->inverted);

	if (extraction->window_s)
		json_object_set_new(json, "window_s", json_real(extraction->window_s));
	if (reduction->level_hz)
		json_object_update_new(json, json_pack("{si sb}", "level_hz", reduction->level_hz,
						       "mains", reduction->mains));
	return json;
}

bool bpv_extraction_from_json(const json_t *json, struct bpv_extraction *extraction)
{
	struct bpv_extraction read = { 0 };
	json_int_t level_hz = 0;
	int inverted, mains = false;

	*extraction = (struct bpv_extraction){ .threshold = NAN, .rearm = NAN };
	if (json_unpack((json_t *)json, "{sF sF sb s?F s?I s?b}", "threshold", &read.threshold,
			"rearm", &read.rearm, "inverted", &inverted, "window_s", &read.window_s,
			"level_hz", &level_hz, "mains", &mains) ||
	    (level_hz && (level_hz < BPV_MIN_LEVEL_HZ || level_hz > BPV_MAX_LEVEL_HZ)))
		return false;
	read.inverted = inverted;
	read.reduction = (struct bpv_reduction){ level_hz, level_hz && mains };
	*extraction = read;
	return true;
}
