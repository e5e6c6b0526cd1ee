/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds ADCs and their channels through libiio, and sets them up. All belong to their context. */
#ifndef BPV_ADC_ADC_H
#define BPV_ADC_ADC_H

#include <iio.h>

#include "core/boot.h"

typedef struct iio_context iio_context;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(iio_context, iio_context_destroy)

/* The ADCs that are there now, on this machine or on the @host ("NAME[:PORT]") that runs iiod. */
struct iio_context *bpv_adc_connect(const char *host, GError **error);

/* A new array of the devices that measure current, voltage or power, and of an ADC's channels. */
GPtrArray *bpv_adc_list(const struct iio_context *context);
GPtrArray *bpv_adc_channels(const struct iio_device *adc);

/* By label, driver's name, place on its bus ("1-0040") or that place's path in /sys. */
struct iio_device *bpv_adc_find(const struct iio_context *context, const char *name,
				GError **error);

/* The first of those names that only @adc has. The caller frees it. */
char *bpv_adc_stable_name(const struct iio_device *adc);

/*
 * Switches off a buffer that a killed reader left on, which would refuse every setting. Fails if a
 * program on this machine is reading it, since libiio would stop that one's stream.
 */
bool bpv_adc_reclaim(const struct iio_device *adc, GError **error);

/* Why this machine may lack an ADC that is wired to it, or NULL. The caller frees it. */
char *bpv_adc_absence_hint(void);

/* By id ("voltage0"), label or number from 1. Without @name: the only one, or the only current. */
struct iio_channel *bpv_adc_find_channel(const struct iio_device *adc, const char *name,
					 GError **error);

/* A reading is (raw + @offset) * @scale, in @unit. */
struct bpv_adc_scaling {
	enum bpv_unit unit;
	double scale, offset;
};

struct bpv_adc_scaling bpv_adc_scaling(const struct iio_channel *channel);

/* The rate of the ADC's trigger, its channel or itself; 0 if it tells none. */
double bpv_adc_rate_hz(const struct iio_channel *channel);

/*
 * These write nothing if the value is already set, since a running ADC may refuse. They fail if the
 * driver takes another value, except that it may round a rate.
 */
bool bpv_adc_set_rate(const struct iio_channel *channel, double rate_hz, GError **error);
bool bpv_adc_set_trigger(const struct iio_device *adc, const char *name, GError **error);
/* @name is the channel's ("scale") or the ADC's, or a file's name in sysfs. */
bool bpv_adc_set_attribute(const struct iio_channel *channel, const char *name, const char *value,
			   GError **error);

#endif
