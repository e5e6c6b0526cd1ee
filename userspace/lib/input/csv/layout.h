/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Decides which of a table's columns give the time and the value, and in what units. */
#ifndef BPV_INPUT_CSV_LAYOUT_H
#define BPV_INPUT_CSV_LAYOUT_H

#include "input/csv/field.h"
#include "input/csv/stamp.h"
#include "input/csv/table.h"
#include "input/source.h"

struct bpv_layout {
	struct bpv_dialect dialect;
	size_t most_cells; /* in a row of samples */
	size_t least_cells; /* in one that is whole */
	size_t last_decimals; /* the bytes from the mark on in every row's last cell, or 0 */

	struct bpv_field value;
	size_t unit_column; /* gives each value's unit */
	char *channel;

	/* The time is a number, or stamps and perhaps a fraction; or rows are evenly spaced. */
	struct bpv_field time, fraction, index;
	size_t date_column, clock_column;
	double zero_s; /* taken from each time: the epoch, if the numbers are Unix times */
	double rate_hz;
	int64_t epoch_us;
};

/* The caller frees the channel's name. */
bool bpv_layout_choose(struct bpv_layout *layout, const struct bpv_table *table,
		       const struct bpv_read_options *options, GError **error);

static inline bool bpv_layout_has_stamps(const struct bpv_layout *layout)
{
	return layout->clock_column != BPV_NO_COLUMN;
}

/* Reads the date and time of day of @row. */
bool bpv_layout_read_stamp(const struct bpv_layout *layout, const struct bpv_row *row,
			   struct bpv_stamp *stamp);

/* For comparing with @last_decimals. */
size_t bpv_count_decimals(const char *cell);

#endif
