// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/layout.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "input/csv/column.h"
#include "input/csv/settings.h"

/* Unix times from 2001 to 2096, which no time since a start reaches. */
#define FIRST_UNIX_S 1e9
#define LAST_UNIX_S 4e9
/* A spreadsheet counts days from 1900. */
#define UNIX_SERIAL_DAY 25569

bool bpv_layout_read_stamp(const struct bpv_layout *layout, const struct bpv_row *row,
			   struct bpv_stamp *stamp)
{
	double fraction_s = 0;

	*stamp = (struct bpv_stamp){ 0 };
	if ((layout->date_column != BPV_NO_COLUMN &&
	     !bpv_parse_stamp(bpv_row_cell(row, layout->date_column), stamp)) ||
	    !bpv_parse_stamp(bpv_row_cell(row, layout->clock_column), stamp) ||
	    (layout->fraction.column != BPV_NO_COLUMN &&
	     !bpv_field_read(&layout->fraction, row, &fraction_s)))
		return false;
	stamp->clock_s += fraction_s;
	return true;
}

size_t bpv_count_decimals(const char *cell)
{
	return strlen(cell + strcspn(cell, ".,"));
}

static void find_stamps(struct bpv_layout *layout, const struct bpv_table *table,
			const struct bpv_column *columns)
{
	for (size_t i = table->width; i--;) {
		struct bpv_stamp stamp = { 0 };

		if (columns[i].role == BPV_ROLE_FRACTION)
			layout->fraction = columns[i].field;
		if (table->shape[i] != BPV_CELL_STAMP)
			continue;
		bpv_parse_stamp(bpv_table_sample(table, 0, i), &stamp);
		if (stamp.has_clock)
			layout->clock_column = i;
		else
			layout->date_column = i;
	}
}

/* How often the stamps advance. Sets the epoch that they give. */
static size_t follow_stamps(struct bpv_layout *layout, const struct bpv_table *table)
{
	struct bpv_calendar calendar = { 0 };
	double time_s, last_s = INFINITY;
	struct bpv_stamp stamp;
	size_t rises = 0;

	for (size_t row = 0; row < table->samples->len; row++) {
		if (!bpv_layout_read_stamp(layout, table->samples->pdata[row], &stamp) ||
		    !bpv_calendar_advance(&calendar, &stamp, &time_s, NULL))
			break;
		rises += time_s > last_s;
		last_s = time_s;
	}
	layout->epoch_us = bpv_calendar_epoch_us(&calendar);
	return rises;
}

/* The size of a Unix time shows its unit, and so does that of a spreadsheet's date. */
static void scale_time(struct bpv_layout *layout, const struct bpv_table *table,
		       const struct bpv_column *column)
{
	struct bpv_measure *measure = &layout->time.measure;
	double first_s = column->first * measure->scale, shift_s = 0;

	if (!measure->quantity)
		*measure = bpv_setting_time_unit(table);
	if (!measure->quantity && strcasestr(column->name, "date") &&
	    column->first < FIRST_UNIX_S) {
		*measure = (struct bpv_measure){ BPV_TIME, BPV_DAY_S };
		shift_s = (double)UNIX_SERIAL_DAY * BPV_DAY_S;
	}
	for (int digits = 3; digits <= 9 && !measure->quantity; digits += 3)
		if (first_s >= FIRST_UNIX_S * exp10(digits) &&
		    first_s < LAST_UNIX_S * exp10(digits))
			*measure = (struct bpv_measure){ BPV_TIME, exp10(-digits) };
	measure->quantity = BPV_TIME;

	first_s = floor(column->first * measure->scale) - shift_s;
	layout->epoch_us = 0;
	if (first_s >= FIRST_UNIX_S && first_s < LAST_UNIX_S) {
		layout->zero_s = first_s + shift_s;
		layout->epoch_us = first_s * G_USEC_PER_SEC;
	}
}

/* Of several clocks, the finest is the one that advances most often. */
static bool choose_time(struct bpv_layout *layout, const struct bpv_table *table,
			const struct bpv_column *columns, double rate_hz, GError **error)
{
	const struct bpv_column *time = NULL, *index = NULL;
	size_t stamp_rises = 0;

	for (const struct bpv_column *column = columns; column < columns + table->width; column++) {
		if (column->role == BPV_ROLE_TIME &&
		    (!time || column->rises > time->rises + 2 * column->falls))
			time = column;
		if (column->role == BPV_ROLE_INDEX && !index)
			index = column;
	}
	find_stamps(layout, table, columns);
	if (bpv_layout_has_stamps(layout))
		stamp_rises = follow_stamps(layout, table);
	if (bpv_layout_has_stamps(layout) && (!time || stamp_rises >= time->rises))
		return true;
	layout->clock_column = BPV_NO_COLUMN;
	if (time) {
		layout->time = time->field;
		scale_time(layout, table, time);
		return true;
	}
	if (index)
		layout->index = index->field;
	layout->rate_hz = bpv_setting_rate_hz(table) ?: rate_hz;
	return layout->rate_hz ||
	       bpv_fail(error, "it has no times; give the sample rate with --rate");
}

/* A scope that writes its channels side by side repeats the times for each. */
static bool repeats_time(const struct bpv_layout *layout, const struct bpv_table *table,
			 size_t place)
{
	for (size_t row = 0; row < table->samples->len; row++)
		if (strcmp(bpv_table_sample(table, row, place),
			   bpv_table_sample(table, row, layout->time.column)) != 0)
			return false;
	return place + 1 < table->width;
}

/* A voltage must not quietly stand in for a current or a power that was not recorded. */
static bool check_none_empty(const struct bpv_table *table, GError **error)
{
	for (size_t i = 0; table->names && i < table->names->count; i++) {
		const char *name = table->names->cells[i];
		enum bpv_quantity quantity = bpv_quantity_of_name(name);

		if ((quantity == BPV_CURRENT || quantity == BPV_POWER) &&
		    !*bpv_table_sample(table, 0, i))
			return bpv_fail(error,
					"line %zu: '%s' is empty; choose another with --channel",
					table->first + 1, name);
	}
	return true;
}

static bool choose_value(struct bpv_layout *layout, const struct bpv_table *table,
			 struct bpv_column *columns, const char *wanted, GError **error)
{
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	const struct bpv_column *value;
	size_t chosen = 0;

	for (size_t i = 0; i < table->width; i++) {
		if (columns[i].role != BPV_ROLE_VALUE || repeats_time(layout, table, i))
			continue;
		if (!columns[i].field.measure.quantity) {
			columns[i].field.measure = bpv_setting_value_unit(table, i);
			columns[i].quantity =
				columns[i].field.measure.quantity ?: columns[i].quantity;
		}
		g_ptr_array_add(values, &columns[i]);
	}
	if (!values->len)
		return bpv_fail(error, "line %zu: there is a time but no value", table->first + 1);
	if (!bpv_column_choose(values, wanted, &chosen, error))
		return false;

	value = values->pdata[chosen];
	if (!wanted && value->quantity != BPV_CURRENT && value->quantity != BPV_POWER &&
	    !check_none_empty(table, error))
		return false;
	layout->value = value->field;
	layout->unit_column = value->unit_column;
	layout->channel = *value->name ? g_strdup(value->name) : g_strdup_printf("%zu", chosen + 1);
	return true;
}

static bool is_padded(const char *number)
{
	size_t length = strcspn(number, "eE");

	return length && number[length - 1] == '0';
}

static void measure_rows(struct bpv_layout *layout, const struct bpv_table *table)
{
	const struct bpv_row *first = table->samples->pdata[0];
	bool padded = false;

	layout->least_cells = first->count;
	layout->most_cells = MAX(first->count, table->names ? table->names->count : 0);
	layout->last_decimals = bpv_count_decimals(first->cells[first->count - 1]);
	/* The last row may be the one that is cut. */
	for (size_t i = 1; i + 1 < table->samples->len; i++) {
		const struct bpv_row *row = table->samples->pdata[i];

		layout->least_cells = MIN(layout->least_cells, row->count);
		if (bpv_count_decimals(row->cells[row->count - 1]) != layout->last_decimals)
			layout->last_decimals = 0;
		padded |= is_padded(row->cells[row->count - 1]);
	}
	/* Only a zero at the end shows that the digits are fixed, and not alike by chance. */
	if (!padded)
		layout->last_decimals = 0;
}

bool bpv_layout_choose(struct bpv_layout *layout, const struct bpv_table *table,
		       const struct bpv_read_options *options, GError **error)
{
	g_autofree struct bpv_column *columns = g_new(struct bpv_column, table->width);
	const struct bpv_field none = { .column = BPV_NO_COLUMN, .measure = BPV_NO_MEASURE };

	*layout = (struct bpv_layout){
		.dialect = table->dialect,
		.time = none,
		.fraction = none,
		.index = none,
		.date_column = BPV_NO_COLUMN,
		.clock_column = BPV_NO_COLUMN,
	};
	for (size_t i = 0; i < table->width; i++)
		bpv_column_describe(table, i, &columns[i]);
	measure_rows(layout, table);
	return choose_time(layout, table, columns, options->rate_hz, error) &&
	       choose_value(layout, table, columns, options->channel, error);
}
