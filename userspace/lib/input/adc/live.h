/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An ADC as a source of readings. */
#ifndef BPV_ADC_LIVE_H
#define BPV_ADC_LIVE_H

#include "input/options.h"
#include "signal/source.h"

#define BPV_LIVE_PREFIX "iio:"

/* Splits "iio:[//HOST/]ADC". Returns the new host, or NULL for this machine. */
char *bpv_live_split(const char *name, const char **adc);

/* The chip in "iio:[//HOST/]hwmon/CHIP", or NULL. */
const char *bpv_live_hwmon_chip(const char *name);

/* @options must outlive the source. Its errors do not name the ADC. */
struct bpv_source *bpv_live_open(const char *name, const struct bpv_read_options *options,
				 GError **error);

#endif
