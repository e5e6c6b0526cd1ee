// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/scan.h"

#include "input/number.h"
#include "input/formats.h"

bool bpv_scan_suits(const struct bpv_layout *layout)
{
	char separator = layout->dialect.separator;

	return !layout->clock.stamped && !layout->tag_is_sensor &&
	       layout->unit_column == BPV_NO_COLUMN &&
	       (separator != ' ' || layout->most_cells <= 2) && layout->value.point != separator &&
	       layout->clock.field.point != separator;
}

/* Takes the cell at @at as a number. Returns its end, or NULL if it is anything more. */
static inline const char *scan_cell(const char *at, const struct bpv_field *field, double *value)
{
	while (*at == ' ')
		at++;
	at = bpv_scan_number(at, field->point, value);
	*value *= field->measure.scale;
	return at;
}

/* Returns the next line if the one at @at is a row of plain numbers, or else NULL. */
static inline const char *scan_row(const struct bpv_layout *layout, const struct bpv_field *clock,
				   const char *at, double *time, double *value)
{
	const char separator = layout->dialect.separator;
	size_t column = 0;

	for (;; column++, at++) {
		if (column == clock->column)
			at = scan_cell(at, clock, time);
		else if (column == layout->value.column)
			at = scan_cell(at, &layout->value, value);
		else
			while (column < layout->most_cells && *at != separator && *at != '\n' &&
			       *at != '"' && *at != '#' && *at)
				at++;
		if (!at)
			return NULL;
		if (*at != separator || column == layout->most_cells)
			break;
	}
	at += *at == '\r';
	return *at == '\n' && column + 1 >= layout->least_cells ? at + 1 : NULL;
}

size_t bpv_scan_rows(const struct bpv_layout *layout, struct bpv_lines *lines, double *times_s,
		     float *values, size_t room)
{
	/* The compiler knows that no store reaches a copy, and keeps it in registers. */
	const struct bpv_layout copy = *layout;
	const char *at = lines->input->next, *next;
	size_t count;

	*lines->input->end = '\0';
	for (count = 0; count < room; count++, at = next) {
		double time = 0, value = 0;

		next = scan_row(&copy, &copy.clock.field, at, &time, &value);
		if (!next || fabs(time) >= BPV_MAX_TIME_S || fabs(value) > BPV_MAX_READING)
			break;
		times_s[count] = time - copy.clock.zero_s;
		values[count] = value;
	}
	lines->number += count;
	lines->input->next = (char *)at;
	return count;
}
