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
G_ALWAYS_INLINE static inline const char *scan_cell(const char *at, const struct bpv_field *field,
						    double *value)
{
	while (G_UNLIKELY(*at == ' '))
		at++;
	at = bpv_scan_number(at, field->point, true, value);
	*value *= field->measure.scale;
	return at;
}

/* Where the cells of interest are. */
struct places {
	size_t time, value, least_cells, most_cells;
};

/* Returns the next line if the one at @at is a row of plain numbers, or else NULL. */
G_ALWAYS_INLINE static inline const char *scan_row(const struct bpv_layout *layout,
						   struct places places, const char *at,
						   double *time, double *value)
{
	const char separator = layout->dialect.separator;
	size_t column = 0;

	for (;; column++, at++) {
		if (column == places.time)
			at = scan_cell(at, &layout->clock.field, time);
		else if (column == places.value)
			at = scan_cell(at, &layout->value, value);
		else
			while (column < places.most_cells && *at != separator && *at != '\n' &&
			       *at != '"' && *at != '#' && *at)
				at++;
		if (!at)
			return NULL;
		if (*at != separator || column == places.most_cells)
			break;
	}
	if (G_UNLIKELY(*at == '\r'))
		at++;
	return *at == '\n' && column + 1 >= places.least_cells ? at + 1 : NULL;
}

G_ALWAYS_INLINE static inline size_t scan_rows(const struct bpv_layout *layout,
					       struct places places, char **text, double *times_s,
					       float *values, size_t room)
{
	/* The compiler knows that no store reaches a copy, and keeps it in registers. */
	const struct bpv_layout copy = *layout;
	const char *at = *text, *next;
	size_t count;

	for (count = 0; count < room; count++, at = next) {
		double time = 0, value = 0;

		next = scan_row(&copy, places, at, &time, &value);
		if (!next || fabs(time) >= BPV_MAX_TIME_S || fabs(value) > BPV_MAX_READING)
			break;
		times_s[count] = time - copy.clock.zero_s;
		values[count] = value;
	}
	*text = (char *)at;
	return count;
}

size_t bpv_scan_rows(const struct bpv_layout *layout, char **text, char *end, double *times_s,
		     float *values, size_t room)
{
	const struct places places = { layout->clock.field.column, layout->value.column,
				       layout->least_cells, layout->most_cells };
	const struct places usual = { 0, 1, 2, 2 };

	*end = '\0';
	/* With constant places, the compiler unrolls a row. */
	if (!memcmp(&places, &usual, sizeof(places)))
		return scan_rows(layout, usual, text, times_s, values, room);
	return scan_rows(layout, places, text, times_s, values, room);
}
