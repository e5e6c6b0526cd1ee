/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* This machine's hwmon chips that measure current or power. Debian 12's libiio leaves them out. */
#ifndef BPV_ADC_HWMON_H
#define BPV_ADC_HWMON_H

#include <string.h>

#include "core/boot.h"

#define BPV_HWMON_PREFIX "hwmon/"

/* The chip in an ADC's @name of the form "hwmon/CHIP", or NULL. */
static inline const char *bpv_hwmon_chip(const char *name)
{
	return g_str_has_prefix(name, BPV_HWMON_PREFIX) ? name + strlen(BPV_HWMON_PREFIX) : NULL;
}

struct bpv_hwmon_channel {
	char *driver, *place; /* the chip's name, and its place on its bus: "ina260", "1-0040" */
	char *id; /* "curr1" */
	char *path; /* of the file that holds the reading */
	enum bpv_unit unit;
	double scale; /* from that to @unit */
};

/* A new array of struct bpv_hwmon_channel, chip by chip. */
GPtrArray *bpv_hwmon_list(void);

/* The chip's name, or its place if another has that name too. */
const char *bpv_hwmon_stable_name(const GPtrArray *channels,
				  const struct bpv_hwmon_channel *channel);

/* @chip is either of those. Without an @id, it finds the only channel of current. */
const struct bpv_hwmon_channel *bpv_hwmon_find(const GPtrArray *channels, const char *chip,
					       const char *id, GError **error);

#endif
