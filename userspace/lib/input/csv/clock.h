/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Chooses the column that tells a row's time, and reads it. */
#ifndef BPV_INPUT_CSV_CLOCK_H
#define BPV_INPUT_CSV_CLOCK_H

#include "input/csv/column.h"
#include "input/csv/stamp.h"
#include "input/options.h"
#include "signal/source.h"

/* Beyond this many seconds, a number is no time. */
#define BPV_MAX_TIME_S 1e19

struct bpv_clock {
	struct bpv_field field; /* times, rows' numbers, or stamps; or no column */
	double zero_s; /* taken from each number: the epoch, if they are Unix times */
	bool overridden; /* by --rate, so that it only tells samples from other rows */

	bool stamped;
	size_t date_column; /* if the stamps have no date of their own */
	struct bpv_field fraction; /* of a second, to add to them */
	struct bpv_calendar calendar;
};

/*
 * Sets the timing, the rate and the epoch of @signal, and makes the clock's column no value among
 * the @columns. Sets its @name, which the caller frees, or NULL if rows are evenly spaced.
 */
bool bpv_clock_choose(struct bpv_clock *clock, struct bpv_signal *signal, char **name,
		      const struct bpv_table *table, struct bpv_column *columns,
		      const struct bpv_read_options *options, GError **error);

/* Rows must come in their order. Without a column, each has time 0. */
bool bpv_clock_read(struct bpv_clock *clock, const struct bpv_row *row, double *time_s,
		    GError **error);

#endif
