/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Hwmon chips that measure current or power. Debian 12's libiio leaves out this machine's. */
#ifndef BPV_ADC_HWMON_H
#define BPV_ADC_HWMON_H

#include <iio.h>
#include <string.h>

#include "core/boot.h"

#define BPV_HWMON_PREFIX "hwmon/"

/* The chip in an ADC's @name of the form "hwmon/CHIP", or NULL. */
static inline const char *bpv_hwmon_chip(const char *name)
{
	return g_str_has_prefix(name, BPV_HWMON_PREFIX) ? name + strlen(BPV_HWMON_PREFIX) : NULL;
}

struct bpv_hwmon_channel {
	char *driver, *place; /* "ina260", and "1-0040" on its bus, or "hwmon2" behind iiod */
	char *id; /* "curr1" */
	char *path; /* of the file that holds the reading; or NULL behind iiod */
	const struct iio_channel *remote;
	enum bpv_unit unit;
	double scale; /* from that to @unit */
};

/* A new array of struct bpv_hwmon_channel, chip by chip: of an iiod's @remote context, or NULL. */
GPtrArray *bpv_hwmon_list(const struct iio_context *remote);

/* The chip's name, or its place if another has that name too. */
const char *bpv_hwmon_stable_name(const GPtrArray *channels,
				  const struct bpv_hwmon_channel *channel);

/* @chip is either of those. Without an @id, it finds the only channel of current. */
const struct bpv_hwmon_channel *bpv_hwmon_find(const GPtrArray *channels, const char *chip,
					       const char *id, GError **error);

#endif
