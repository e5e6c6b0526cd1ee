/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How to read the numbers of one column. */
#ifndef BPV_INPUT_CSV_FIELD_H
#define BPV_INPUT_CSV_FIELD_H

#include "input/csv/row.h"
#include "input/units.h"

/* Beyond every row, so that its cell is always empty. */
#define BPV_NO_COLUMN BPV_MAX_COLUMNS

enum bpv_comma {
	BPV_POINT_KNOWN,
	/* While no cell has shown the decimal mark, one with a comma is read by itself. */
	BPV_COMMA_IS_POINT,
	BPV_COMMA_IN_DOUBT, /* unless it could also mark thousands */
};

struct bpv_field {
	size_t column;
	char point;
	enum bpv_comma comma;
	struct bpv_measure measure;
};

/* The number in @cell as it is written, and its own unit if it has one. */
bool bpv_field_parse(const struct bpv_field *field, const char *cell, double *value,
		     struct bpv_measure *measure);

/* The number in a @field of @row, in its SI unit. */
bool bpv_field_read(const struct bpv_field *field, const struct bpv_row *row, double *value);

/* Says why @cell is not @what: "a number". Always false. */
bool bpv_field_fail(const struct bpv_field *field, const char *cell, const char *what,
		    GError **error);

#endif
