// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "recording/csv/layout.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "recording/csv/settings.h"

#define INDEX_NAMES                                                                              \
	"index idx i n no nr num number sample samples sampleno samplenumber sampleindex point " \
	"scan row record id count counter seq sequence unnamed0"
#define FRACTION_NAMES "fraction ms msec millisecond milliseconds us"
/* Unix times from 2001 to 2096, which no time since a start reaches. */
#define FIRST_UNIX_S 1e9
#define LAST_UNIX_S 4e9
/* A spreadsheet counts days from 1900. */
#define UNIX_SERIAL_DAY 25569

enum role {
	IGNORED,
	VALUE,
	TIME,
	INDEX,
	FRACTION
};

struct column {
	enum role role;
	const char *name;
	struct bpv_field field;
	enum bpv_quantity quantity; /* from its unit, or else its name */
	size_t unit_column;
	double first;
	size_t rises, falls, unit_steps; /* from one row of samples to the next */
};

static bool parse_cell(const struct bpv_field *field, const char *cell, double *value,
		       struct bpv_measure *measure)
{
	char point = field->comma && strchr(cell, ',') && !strchr(cell, '.') ? ',' : field->point;

	return bpv_parse_amount(cell, point, value, measure);
}

bool bpv_field_in_doubt(const struct bpv_field *field, const char *cell)
{
	struct bpv_measure measure;
	double value;

	return field->comma == BPV_COMMA_IN_DOUBT && strchr(cell, ',') && !strchr(cell, '.') &&
	       bpv_parse_amount(cell, '.', &value, &measure) &&
	       bpv_parse_amount(cell, ',', &value, &measure);
}

bool bpv_field_read(const struct bpv_field *field, const struct bpv_row *row, double *value)
{
	const char *cell = bpv_row_cell(row, field->column);
	struct bpv_measure own;

	if (bpv_field_in_doubt(field, cell) || !parse_cell(field, cell, value, &own) ||
	    (own.quantity && own.quantity != field->measure.quantity))
		return false;
	*value *= own.quantity ? own.scale : field->measure.scale;
	return true;
}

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

static void follow_values(const struct bpv_table *table, struct column *column)
{
	double last = 0;

	for (size_t row = 0; row < table->samples->len; row++) {
		struct bpv_measure ignored;
		double value = last;

		parse_cell(&column->field, bpv_table_sample(table, row, column->field.column),
			   &value, &ignored);
		if (row) {
			column->rises += value > last;
			column->falls += value < last;
			column->unit_steps += value == last + 1;
		} else {
			column->first = value;
		}
		last = value;
	}
}

/* The nearer to the number that a unit stands, the more it counts. */
static struct bpv_measure find_unit(const struct bpv_table *table, struct column *column)
{
	size_t place = column->field.column;
	const char *next_name = table->names ? bpv_row_cell(table->names, place + 1) : "";
	struct bpv_measure measure;
	double ignored;

	bpv_parse_amount(bpv_table_sample(table, 0, place), column->field.point, &ignored,
			 &measure);
	if (measure.quantity)
		return (struct bpv_measure){ measure.quantity, 1 };
	measure = bpv_parse_unit(bpv_table_sample(table, 0, place + 1));
	if (measure.quantity && measure.quantity < BPV_TIME && !strcasestr(column->name, "range") &&
	    (!*next_name || strcasestr(next_name, "unit") || bpv_is_one_of(next_name, "einheit"))) {
		column->unit_column = place + 1;
		return (struct bpv_measure){ measure.quantity, 1 };
	}
	measure = table->units ? bpv_parse_unit(bpv_row_cell(table->units, place)) : BPV_NO_MEASURE;
	return measure.quantity ? measure : bpv_unit_in_name(column->name);
}

static enum role find_role(const struct bpv_table *table, const struct column *column)
{
	size_t place = column->field.column;
	const char *unit = table->units ? bpv_row_cell(table->units, place) : "";
	bool counts = 10 * column->unit_steps >= 9 * (table->samples->len - 1) && !column->falls;
	bool leads = !memchr(table->shape, BPV_CELL_NUMBER, place);
	bool more_follow = strchr(table->shape + place + 1, BPV_CELL_NUMBER);

	if (bpv_is_one_of(column->name, "fractionalseconds") &&
	    strchr(table->shape, BPV_CELL_STAMP))
		return FRACTION;
	if (place && table->shape[place - 1] == BPV_CELL_STAMP &&
	    bpv_is_one_of(column->name, FRACTION_NAMES) &&
	    column->first * column->field.measure.scale < 1 && more_follow)
		return FRACTION;
	if (counts && (more_follow || !leads) &&
	    (bpv_is_one_of(unit, "sequence") || bpv_is_one_of(column->name, INDEX_NAMES " x") ||
	     (leads && !column->quantity)))
		return INDEX;
	if (column->quantity == BPV_TIME)
		return TIME;
	/* Without a name to go by, a first column that keeps rising is the time. */
	if (leads && more_follow && !column->quantity &&
	    !bpv_is_one_of(column->name, INDEX_NAMES) && !strchr(table->shape, BPV_CELL_STAMP) &&
	    column->rises > 8 * column->falls && 4 * column->rises >= table->samples->len)
		return TIME;
	return VALUE;
}

static void describe_column(const struct bpv_table *table, size_t place, struct column *column)
{
	char point;

	*column = (struct column){
		.name = table->names ? bpv_row_cell(table->names, place) : "",
		.field = { .column = place, .measure = BPV_NO_MEASURE },
		.unit_column = BPV_NO_COLUMN,
	};
	if (table->shape[place] != BPV_CELL_NUMBER)
		return;
	if (!place && *column->name == '#' && column->name[1])
		column->name += strspn(column->name, "# ");
	point = bpv_table_point(table, place);
	column->field.point = point ?: '.';
	/* Spreadsheets use semicolons where the comma is the decimal mark. */
	if (!point)
		column->field.comma =
			table->dialect.separator == ';' ? BPV_COMMA_IS_POINT : BPV_COMMA_IN_DOUBT;
	column->field.measure = find_unit(table, column);
	column->quantity = column->field.measure.quantity ?: bpv_quantity_in_name(column->name);
	follow_values(table, column);
	column->role = find_role(table, column);
}

static void find_stamps(struct bpv_layout *layout, const struct bpv_table *table,
			const struct column *columns)
{
	for (size_t i = table->width; i--;) {
		struct bpv_stamp stamp = { 0 };

		if (columns[i].role == FRACTION)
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
		       const struct column *column)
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
			const struct column *columns, double rate_hz, GError **error)
{
	const struct column *time = NULL, *index = NULL;
	size_t stamp_rises = 0;

	for (const struct column *column = columns; column < columns + table->width; column++) {
		if (column->role == TIME &&
		    (!time || column->rises > time->rises + 2 * column->falls))
			time = column;
		if (column->role == INDEX && !index)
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

/* Whether @wanted is the column's name, in any case, with or without its unit. */
static bool is_named(const struct column *column, const char *wanted, bool whole)
{
	size_t length = strlen(wanted);
	const char *rest;

	if (!length || g_ascii_strncasecmp(column->name, wanted, length))
		return false;
	rest = column->name + length;
	return whole ? !*rest : !g_ascii_isalnum(*rest) && bpv_parse_unit(rest).quantity;
}

static bool list_values(const GPtrArray *values, const char *problem, GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t i = 0; i < values->len; i++) {
		const char *name = ((struct column *)values->pdata[i])->name;

		g_string_append_printf(list, *name ? "%s%zu '%.60s'" : "%s%zu%s", i ? ", " : "",
				       i + 1, name);
	}
	return bpv_fail(error, "%s; choose with --channel from: %s", problem, list->str);
}

static bool find_wanted(const GPtrArray *values, const char *wanted, size_t *chosen, GError **error)
{
	g_autofree char *problem = NULL;
	size_t matches = 0;
	guint64 number;

	for (int whole = 1; whole >= 0 && !matches; whole--) {
		for (size_t i = 0; i < values->len; i++) {
			if (is_named(values->pdata[i], wanted, whole)) {
				*chosen = i;
				matches++;
			}
		}
	}
	if (g_ascii_string_to_unsigned(wanted, 10, 1, values->len, &number, NULL)) {
		matches += !matches || *chosen != number - 1;
		*chosen = number - 1;
	}
	problem = g_strdup_printf(matches ? "'%s' fits several columns" : "no column '%s'", wanted);
	return matches == 1 || list_values(values, problem, error);
}

static bool find_only(const GPtrArray *values, enum bpv_quantity quantity, size_t *chosen)
{
	size_t matches = 0;

	for (size_t i = 0; i < values->len; i++) {
		if (((struct column *)values->pdata[i])->quantity == quantity) {
			*chosen = i;
			matches++;
		}
	}
	return matches == 1;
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

static bool choose_value(struct bpv_layout *layout, const struct bpv_table *table,
			 struct column *columns, const char *wanted, GError **error)
{
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	const struct column *value;
	size_t chosen = 0;

	for (size_t i = 0; i < table->width; i++) {
		if (columns[i].role != VALUE || repeats_time(layout, table, i))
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
	if (wanted && !find_wanted(values, wanted, &chosen, error))
		return false;
	if (!wanted && values->len > 1 && !find_only(values, BPV_CURRENT, &chosen) &&
	    !find_only(values, BPV_POWER, &chosen))
		return list_values(values, "it has several value columns", error);

	value = values->pdata[chosen];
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
	g_autofree struct column *columns = g_new(struct column, table->width);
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
		describe_column(table, i, &columns[i]);
	measure_rows(layout, table);
	return choose_time(layout, table, columns, options->rate_hz, error) &&
	       choose_value(layout, table, columns, options->channel, error);
}
