/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An instrument's settings, written above or beside its samples. */
#ifndef BPV_INPUT_CSV_SETTINGS_H
#define BPV_INPUT_CSV_SETTINGS_H

#include "input/csv/table.h"
#include "input/units.h"
#include "signal/source.h"

/* From "Sample Interval,4e-08", "; Samplerate: 1 MHz" and the like. 0 if there is none. */
double bpv_setting_rate_hz(const struct bpv_table *table);

/* The unit of @column, from "Vertical Units,V" and the like. */
struct bpv_measure bpv_setting_value_unit(const struct bpv_table *table, size_t column);
struct bpv_measure bpv_setting_time_unit(const struct bpv_table *table);

/* Sets the sensor's limits and the date of time 0, if bpv itself wrote them. */
void bpv_setting_signal(const struct bpv_table *table, struct bpv_signal *signal);

#endif
