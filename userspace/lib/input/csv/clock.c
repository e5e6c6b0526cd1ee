// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/clock.h"

#include <string.h>

#include "core/error.h"
#include "input/csv/settings.h"

/* A counter of microseconds passes for Unix seconds, but its steps do not. */
#define MAX_UNIX_STEP_S 900
/* A spreadsheet counts days from 1900. */
#define UNIX_SERIAL_DAY 25569
/* A coarse clock agrees with a fine one only roughly over a few rows. */
#define AGREEMENT 5
/* Monsoon's monitors sample at 5 kS/s, and its Python library writes seconds under "Time(ms)". */
#define MONSOON_LEAST_STEP_S 1e-5

/* A clock, and how it runs over the first rows. Until its unit is known, it counts as seconds. */
struct candidate {
	struct bpv_clock clock;
	const struct bpv_column *column;
	size_t rises, falls;
	double first_s, step_s; /* the latter is the mean over the rows in which it does not fall */
	bool fractional;
};

static bool read_stamp(const struct bpv_clock *clock, const struct bpv_row *row,
		       struct bpv_stamp *stamp)
{
	double fraction_s = 0;

	*stamp = (struct bpv_stamp){ 0 };
	if ((clock->date_column != BPV_NO_COLUMN &&
	     !bpv_parse_stamp(bpv_row_cell(row, clock->date_column), stamp)) ||
	    !bpv_parse_stamp(bpv_row_cell(row, clock->field.column), stamp) ||
	    (clock->fraction.column != BPV_NO_COLUMN &&
	     !bpv_field_read(&clock->fraction, row, &fraction_s)))
		return false;
	stamp->clock_s += fraction_s;
	return fabs(stamp->clock_s) < BPV_MAX_TIME_S;
}

bool bpv_clock_read(struct bpv_clock *clock, const struct bpv_row *row, double *time_s,
		    GError **error)
{
	const char *cell = bpv_row_cell(row, clock->field.column);
	struct bpv_stamp stamp;

	*time_s = 0;
	if (clock->field.column == BPV_NO_COLUMN ||
	    (clock->overridden && strpbrk(cell, G_CSET_DIGITS) && !g_ascii_isalpha(*cell)))
		return true;
	if (clock->stamped && read_stamp(clock, row, &stamp))
		return clock->overridden ||
		       bpv_calendar_advance(&clock->calendar, &stamp, time_s, error);
	if (!clock->stamped && bpv_field_read(&clock->field, row, time_s) &&
	    fabs(*time_s) < BPV_MAX_TIME_S) {
		*time_s -= clock->zero_s;
		return true;
	}
	return bpv_field_fail(&clock->field, cell, "a time", error);
}

static struct bpv_clock clock_in(const struct bpv_table *table, const struct bpv_column *columns,
				 size_t place)
{
	const struct bpv_column *column = &columns[place];
	struct bpv_clock clock = { .field = column->field,
				   .stamped = table->shape[place] == BPV_CELL_STAMP,
				   .date_column = BPV_NO_COLUMN,
				   .fraction.column = BPV_NO_COLUMN };

	for (size_t i = table->width; clock.stamped && i--;) {
		if (columns[i].role == BPV_ROLE_DATE && !column->dated)
			clock.date_column = i;
		/* A fraction belongs to the last time of day before it. */
		if (i > place && columns[i].role == BPV_ROLE_FRACTION)
			clock.fraction = columns[i].field;
		else if (i > place && columns[i].role == BPV_ROLE_TIME &&
			 table->shape[i] == BPV_CELL_STAMP)
			clock.fraction.column = BPV_NO_COLUMN;
	}
	return clock;
}

static void try_out(struct candidate *candidate, const struct bpv_table *table, size_t rows)
{
	g_auto(bpv_row) row = { 0 };
	double time_s, last_s = NAN, span_s = 0;
	size_t steps = 0;

	for (size_t i = table->first; i < MIN(table->line_count, table->first + rows); i++) {
		bpv_row_split(&row, table->lines[i], table->dialect);
		if (!bpv_clock_read(&candidate->clock, &row, &time_s, NULL))
			continue;
		if (isnan(last_s))
			candidate->first_s = time_s;
		candidate->rises += time_s > last_s;
		candidate->falls += time_s < last_s;
		candidate->fractional |= time_s != floor(time_s);
		steps += time_s >= last_s;
		span_s += time_s > last_s ? time_s - last_s : 0;
		last_s = time_s;
	}
	candidate->step_s = steps ? span_s / steps : 0;
}

static bool has_unit(const struct candidate *candidate)
{
	return candidate->clock.stamped || candidate->clock.field.measure.quantity;
}

/* Among equals: one that shows parts of a second, and then one that no board's restart resets. */
static int standing(const struct candidate *candidate)
{
	const struct bpv_clock *clock = &candidate->clock;
	bool dated = clock->calendar.first.has_date || candidate->first_s >= BPV_FIRST_UNIX_S;
	/* Beyond any Unix time in seconds, it counts smaller units. */
	bool fine = candidate->fractional || candidate->first_s >= BPV_LAST_UNIX_S;

	return dated || has_unit(candidate) ? 1 + 4 * fine + (dated ? 2 : clock->stamped) : 0;
}

/* The finest that never goes back is the one that advances most often. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
	if (!a->rises != !b->rises)
		return a->rises;
	if (!a->falls != !b->falls)
		return !a->falls;
	if (a->rises != b->rises)
		return a->rises > b->rises;
	return standing(a) > standing(b);
}

/*
 * The seconds in each unit of @candidate, or 0 if the file does not settle it. @row_s is the time
 * from row to row by another clock or a setting, or 0.
 */
static double find_scale(const struct candidate *candidate, double row_s)
{
	const struct bpv_measure *named = &candidate->clock.field.measure;
	double first = candidate->first_s / named->scale, step = candidate->step_s / named->scale;

	/* A header is wrong if it puts a Unix time thousands of years ahead. */
	if (named->quantity && candidate->first_s < 100 * BPV_LAST_UNIX_S)
		return named->scale;
	for (int digits = 0; digits <= 9; digits += 3) {
		double scale = exp10(-digits);

		if ((bpv_is_unix_time(first * scale) && step * scale < MAX_UNIX_STEP_S) ||
		    (step * scale > row_s / AGREEMENT && step * scale < row_s * AGREEMENT))
			return scale;
	}
	if (named->quantity || !step)
		return named->scale;
	/* Nobody counts milliseconds in steps of less than one, unless they say so. */
	return candidate->fractional && step < 1 && !candidate->column->unit_unknown ? 1 : 0;
}

static bool is_monsoon_in_seconds(const struct bpv_table *table, const struct candidate *candidate)
{
	return candidate->rises && candidate->step_s < MONSOON_LEAST_STEP_S && table->names &&
	       !strcmp(candidate->column->name, "Time(ms)") &&
	       bpv_is_one_of(bpv_row_cell(table->names, 1), "mainma usbma auxma");
}

/* Gives numbers their unit, which is the @given one if there is one, and their epoch. */
static bool scale_numbers(struct candidate *best, struct bpv_measure given, double row_s,
			  const struct bpv_table *table, const char *name, int64_t *epoch_us,
			  GError **error)
{
	struct bpv_measure *measure = &best->clock.field.measure;
	double first = best->first_s / measure->scale, shift_s = 0, first_s;

	if (!given.quantity && !measure->quantity && strcasestr(name, "date") &&
	    first < BPV_FIRST_UNIX_S) {
		given = (struct bpv_measure){ BPV_TIME, BPV_DAY_S };
		shift_s = (double)UNIX_SERIAL_DAY * BPV_DAY_S;
	}
	if (!given.quantity)
		given.scale = is_monsoon_in_seconds(table, best) ? 0 : find_scale(best, row_s);
	if (!given.scale && !best->clock.overridden)
		return bpv_fail(error,
				"its times could be seconds or milliseconds; say which with "
				"--time '%s:s' or --time '%s:ms', or give --rate",
				name, name);
	if (given.scale != measure->scale && best->column->unit_in_cells && !best->clock.overridden)
		return bpv_fail(
			error,
			"the unit in the cells of '%s' is in doubt; remove it, or give --rate",
			name);
	*measure = (struct bpv_measure){ BPV_TIME, given.scale ?: 1 };
	first_s = first * measure->scale - shift_s;
	if (bpv_is_unix_time(first_s)) {
		best->clock.zero_s = floor(first_s) + shift_s;
		*epoch_us = floor(first_s) * G_USEC_PER_SEC;
	}
	best->first_s = first_s - floor(first_s);
	return true;
}

/* Sets the @best of the clocks, if there is one, and the time from row to row by any of them. */
static void try_clocks(struct candidate *best, double *row_s, const struct bpv_table *table,
		       const struct bpv_column *columns, size_t wanted)
{
	size_t clocks = 0;

	for (size_t i = 0; i < table->width; i++)
		clocks += columns[i].role == BPV_ROLE_TIME;
	for (size_t i = 0; i < table->width; i++) {
		struct candidate next = { .column = &columns[i] };

		if (columns[i].role != BPV_ROLE_TIME)
			continue;
		next.clock = clock_in(table, columns, i);
		if (!has_unit(&next))
			next.clock.field.measure = bpv_setting_time_unit(table);
		try_out(&next, table, clocks > 1 ? BPV_HEAD_LINES : BPV_TABLE_SAMPLES);
		if (has_unit(&next) && next.rises)
			*row_s = next.step_s;
		if (wanted == BPV_NO_COLUMN ? !best->column || is_better(&next, best) : i == wanted)
			*best = next;
	}
}

/* Rows without times are evenly spaced, and their numbers show if some are missing. */
static bool count_rows(struct bpv_clock *clock, struct bpv_signal *signal,
		       const struct bpv_table *table, const struct bpv_column *columns,
		       GError **error)
{
	*clock = (struct bpv_clock){ .field = { BPV_NO_COLUMN, .measure = BPV_NO_MEASURE } };
	signal->rate_hz = signal->rate_hz ?: bpv_setting_rate_hz(table);
	if (!signal->rate_hz)
		return bpv_fail(error, "it has no times; give the sample rate with --rate");
	for (size_t i = table->width; i--;) {
		if (columns[i].role == BPV_ROLE_INDEX) {
			clock->field = columns[i].field;
			clock->field.measure.scale = 1 / signal->rate_hz;
			signal->timing = BPV_TIMING_SAMPLED;
		}
	}
	return true;
}

static bool take_time_option(const char *option, const struct bpv_table *table,
			     struct bpv_column *columns, size_t *wanted, struct bpv_measure *unit,
			     GError **error)
{
	g_autofree char *name = bpv_split_time_option(option, unit);
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	if (!*name)
		return true;
	for (size_t i = 0; i < table->width; i++)
		g_ptr_array_add(all, &columns[i]);
	if (!bpv_column_find(all, name, "--time", wanted, error))
		return false;
	if (columns[*wanted].role == BPV_ROLE_NONE || columns[*wanted].role == BPV_ROLE_DATE)
		return bpv_fail(error, "--time: column '%s' holds no times", name);
	if (columns[*wanted].field.measure.quantity != BPV_TIME)
		columns[*wanted].field.measure = BPV_NO_MEASURE;
	columns[*wanted].role = BPV_ROLE_TIME;
	return true;
}

bool bpv_clock_choose(struct bpv_clock *clock, struct bpv_signal *signal, char **name,
		      const struct bpv_table *table, struct bpv_column *columns,
		      const struct bpv_read_options *options, GError **error)
{
	struct bpv_measure unit = BPV_NO_MEASURE;
	struct candidate best = { 0 };
	size_t wanted = BPV_NO_COLUMN;
	double row_s = 0;

	signal->rate_hz = options->rate_hz;
	if (options->time &&
	    !take_time_option(options->time, table, columns, &wanted, &unit, error))
		return false;
	try_clocks(&best, &row_s, table, columns, wanted);
	if (!best.column)
		return count_rows(clock, signal, table, columns, error);

	*name = bpv_column_label(best.column, best.column - columns);
	best.clock.overridden = options->rate_hz;
	row_s = has_unit(&best) ? 0 : row_s ?: 1 / bpv_setting_rate_hz(table);
	if (best.clock.stamped && unit.quantity)
		return bpv_fail(error, "--time: column '%s' holds times of day, which take no unit",
				*name);
	if (best.clock.stamped)
		signal->epoch_us = bpv_calendar_epoch_us(&best.clock.calendar);
	else if (!scale_numbers(&best, unit, row_s, table, *name, &signal->epoch_us, error))
		return false;
	*clock = best.clock;
	clock->calendar = (struct bpv_calendar){ 0 };

	if (clock->overridden) {
		signal->epoch_us += signal->epoch_us ? llround(best.first_s * G_USEC_PER_SEC) : 0;
		g_clear_pointer(name, g_free);
	} else {
		/* Home Assistant's names. */
		signal->timing = bpv_is_one_of(*name, "lastchanged lastupdated") ?
					 BPV_TIMING_ON_CHANGE :
					 BPV_TIMING_UNKNOWN;
	}
	return true;
}
