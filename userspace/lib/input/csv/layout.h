/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Decides which of a table's columns give the time and the value, and in what units. */
#ifndef BPV_INPUT_CSV_LAYOUT_H
#define BPV_INPUT_CSV_LAYOUT_H

#include "input/csv/clock.h"

struct bpv_layout {
	struct bpv_dialect dialect;
	size_t most_cells; /* in a row of samples */
	size_t least_cells; /* in one that is whole */
	size_t last_decimals; /* the bytes from the mark on in every row's last cell, or 0 */

	struct bpv_clock clock;
	struct bpv_field value;
	size_t unit_column; /* gives each value's unit */
	char *clock_name, *channel;

	/* A column that has the same @tag in each row of samples: its sensor, or its kind of row. */
	size_t tag_column;
	bool tag_is_sensor;
	char *tag;
};

/* Also describes the @signal. Release @layout with bpv_layout_clear() either way. */
bool bpv_layout_choose(struct bpv_layout *layout, struct bpv_signal *signal,
		       const struct bpv_table *table, const struct bpv_read_options *options,
		       GError **error);
void bpv_layout_clear(struct bpv_layout *layout);

/* For comparing with @last_decimals. */
size_t bpv_count_decimals(const char *cell);

#endif
