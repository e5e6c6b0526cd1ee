/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A device's section of the configuration. bpvd.conf(5) explains each setting. */
#ifndef BPVD_DEVICE_SETTINGS_H
#define BPVD_DEVICE_SETTINGS_H

#include "core/json.h"

/* Where a device's samples come from. What is 0 or NULL was not set. */
struct bpvd_wiring {
	const char *source; /* for libiio; otherwise bpv.ko reads the @adc */
	const char *adc, *channel, *trigger, *attributes;
	double rate_hz, range, shunt_ohms, gain;
	unsigned int average;
};

struct bpvd_device_settings {
	const char *name;
	struct bpvd_wiring wiring;
	const char *replay;
	const char *type;
	const json_t *labels; /* an object of strings, or NULL */

	const char *detector;
	unsigned int boots;
	double threshold; /* NaN if it is to be found */
	bool inverted;
	double length_s, max_length_s, resolution_s;
	bool coarse, provisional, early_alarm, warm_reboots;

	double stays_off_s, remind_s, loop_time_s;
	unsigned int loop_boots;
};

#endif
