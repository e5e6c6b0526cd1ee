/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What each column of a table is for, from its name, its unit and its first values. */
#ifndef BPV_INPUT_CSV_COLUMN_H
#define BPV_INPUT_CSV_COLUMN_H

#include "input/csv/field.h"
#include "input/csv/table.h"

enum bpv_column_role {
	BPV_ROLE_NONE,
	BPV_ROLE_VALUE,
	BPV_ROLE_TIME, /* numbers, or stamps with a time of day */
	BPV_ROLE_DATE, /* without one */
	BPV_ROLE_INDEX,
	BPV_ROLE_FRACTION, /* of a second, to add to a time of day */
};

struct bpv_column {
	enum bpv_column_role role;
	const char *name; /* the table's */
	struct bpv_field field;
	enum bpv_dimension quantity; /* from its unit, or else its name */
	size_t unit_column;
	bool unit_in_cells;
	bool unit_unknown; /* the row of units has one that bpv cannot read */
	bool dated; /* its stamps have a date */
	double first;
	size_t rises, falls, unit_steps; /* from one row of samples to the next */
};

void bpv_column_describe(const struct bpv_table *table, size_t place, struct bpv_column *column);

/* Its name, or else its number, which is @place + 1. The caller frees it. */
char *bpv_column_label(const struct bpv_column *column, size_t place);

/* Finds the one of the @columns that has the name or the number that was given with @option. */
bool bpv_column_find(const GPtrArray *columns, const char *wanted, const char *option,
		     size_t *chosen, GError **error);

/* Chooses among the @values columns: the @wanted one, or else the one that is plainly meant. */
bool bpv_column_choose(const GPtrArray *values, const char *wanted, size_t *chosen, GError **error);

#endif
