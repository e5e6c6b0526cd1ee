// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/detector.h"

#include "core/error.h"

const struct bpv_detector *const bpv_detectors[] = {
	&bpv_staged_detector,
	&bpv_paper_detector,
	&bpv_aim_detector,
	NULL,
};

const struct bpv_detector *bpv_detector_find(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; bpv_detectors[i]; i++) {
		if (!name || g_str_equal(name, bpv_detectors[i]->name))
			return bpv_detectors[i];
		g_string_append_printf(names, "%s%s", i ? ", " : "", bpv_detectors[i]->name);
	}
	g_set_error(error, BPV_ERROR, 0, "there is no detector \"%s\"; choose from %s", name,
		    names->str);
	return NULL;
}
