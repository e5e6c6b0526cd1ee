// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/boot.h"

#include <math.h>
#include <string.h>

static const char *const unit_names[] = {
	[BPV_UNIT_NONE] = "",
	[BPV_UNIT_AMPERE] = "A",
	[BPV_UNIT_VOLT] = "V",
	[BPV_UNIT_WATT] = "W",
};

struct bpv_boot *bpv_boot_new(const char *name, size_t count, double rate_hz)
{
	struct bpv_boot *boot = g_new0(struct bpv_boot, 1);

	boot->name = g_strdup(name);
	boot->samples = g_new(float, count);
	boot->count = count;
	boot->rate_hz = rate_hz;
	boot->clip_low = NAN;
	boot->clip_high = NAN;
	return boot;
}

struct bpv_boot *bpv_boot_copy(const struct bpv_boot *boot)
{
	struct bpv_boot *copy = g_memdup2(boot, sizeof(*boot));

	copy->name = g_strdup(boot->name);
	copy->samples = g_memdup2(boot->samples, boot->count * sizeof(*boot->samples));
	return copy;
}

void bpv_boot_free(struct bpv_boot *boot)
{
	if (!boot)
		return;
	g_free(boot->name);
	g_free(boot->samples);
	g_free(boot);
}

const char *bpv_unit_name(enum bpv_unit unit)
{
	return unit_names[unit];
}

bool bpv_unit_parse(const char *name, enum bpv_unit *unit)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unit_names); i++) {
		if (!strcmp(name, unit_names[i])) {
			*unit = i;
			return true;
		}
	}
	return false;
}
