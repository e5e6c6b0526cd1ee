// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/column.h"

#include <string.h>

#include "core/error.h"
#include "input/csv/stamp.h"

#define INDEX_NAMES                                                                              \
	"index idx i n no nr num number sample samples sampleno samplenumber sampleindex point " \
	"scan row record id count counter seq sequence unnamed0"
#define FRACTION_NAMES "fraction ms msec millisecond milliseconds us"

static void follow_values(const struct bpv_table *table, struct bpv_column *column)
{
	double last = 0;

	for (size_t row = 0; row < table->samples->len; row++) {
		struct bpv_measure ignored;
		double value = last;

		bpv_field_parse(&column->field, bpv_table_sample(table, row, column->field.column),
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
static struct bpv_measure find_unit(const struct bpv_table *table, struct bpv_column *column)
{
	size_t place = column->field.column;
	const char *next_name = table->names ? bpv_row_cell(table->names, place + 1) : "";
	const char *unit = table->units ? bpv_row_cell(table->units, place) : "";
	struct bpv_measure measure;
	double ignored;

	bpv_parse_amount(bpv_table_sample(table, 0, place), column->field.point, &ignored,
			 &measure);
	column->unit_in_cells = measure.quantity;
	if (measure.quantity)
		return (struct bpv_measure){ measure.quantity, 1 };
	measure = bpv_parse_unit(bpv_table_sample(table, 0, place + 1));
	if (measure.quantity && measure.quantity < BPV_TIME && !strcasestr(column->name, "range") &&
	    (!*next_name || strcasestr(next_name, "unit") || bpv_is_one_of(next_name, "einheit"))) {
		column->unit_column = place + 1;
		return (struct bpv_measure){ measure.quantity, 1 };
	}
	measure = bpv_parse_header_unit(unit);
	column->unit_unknown = *unit && !measure.quantity && table->units != table->names;
	return measure.quantity ? measure : bpv_unit_in_name(column->name);
}

static enum bpv_column_role find_role(const struct bpv_table *table,
				      const struct bpv_column *column)
{
	size_t place = column->field.column;
	const char *unit = table->units ? bpv_row_cell(table->units, place) : "";
	bool counts = 10 * column->unit_steps >= 9 * (table->samples->len - 1) && !column->falls;
	bool leads = !memchr(table->shape, BPV_CELL_NUMBER, place);
	bool more_follow = strchr(table->shape + place + 1, BPV_CELL_NUMBER);

	if (bpv_is_one_of(column->name, "fractionalseconds") &&
	    strchr(table->shape, BPV_CELL_STAMP))
		return BPV_ROLE_FRACTION;
	if (place && table->shape[place - 1] == BPV_CELL_STAMP &&
	    bpv_is_one_of(column->name, FRACTION_NAMES) &&
	    column->first * column->field.measure.scale < 1 && more_follow)
		return BPV_ROLE_FRACTION;
	/* A column that is named so may skip numbers, where readings were lost. */
	counts |= leads && column->unit_steps && column->rises + 1 == table->samples->len &&
		  bpv_is_one_of(column->name, INDEX_NAMES);
	if (counts && (more_follow || !leads) &&
	    (bpv_is_one_of(unit, "sequence") || bpv_is_one_of(column->name, INDEX_NAMES " x") ||
	     (leads && !column->quantity)))
		return BPV_ROLE_INDEX;
	if (column->quantity == BPV_TIME)
		return BPV_ROLE_TIME;
	/* Without a name to go by, the time keeps rising, and comes first or is a Unix time. */
	if ((leads ? more_follow : !*column->name && bpv_is_unix_time(column->first)) &&
	    !column->quantity && !bpv_is_one_of(column->name, INDEX_NAMES) &&
	    !strchr(table->shape, BPV_CELL_STAMP) && column->rises > 8 * column->falls &&
	    4 * column->rises >= table->samples->len)
		return BPV_ROLE_TIME;
	return BPV_ROLE_VALUE;
}

void bpv_column_describe(const struct bpv_table *table, size_t place, struct bpv_column *column)
{
	char point;

	*column = (struct bpv_column){
		.name = table->names ? bpv_row_cell(table->names, place) : "",
		.field = { .column = place, .measure = BPV_NO_MEASURE },
		.unit_column = BPV_NO_COLUMN,
	};
	if (!place && *column->name == '#' && column->name[1])
		column->name += strspn(column->name, "# ");
	if (table->shape[place] == BPV_CELL_STAMP) {
		struct bpv_stamp stamp = { 0 };

		bpv_parse_stamp(bpv_table_sample(table, 0, place), &stamp);
		column->role = stamp.has_clock ? BPV_ROLE_TIME : BPV_ROLE_DATE;
		column->dated = stamp.has_date;
	}
	if (table->shape[place] != BPV_CELL_NUMBER)
		return;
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

char *bpv_column_label(const struct bpv_column *column, size_t place)
{
	return *column->name ? g_strdup(column->name) : g_strdup_printf("%zu", place + 1);
}

/* Whether @wanted is the column's name, in any case, with or without its unit. */
static bool is_named(const struct bpv_column *column, const char *wanted, bool whole)
{
	size_t length = strlen(wanted);
	const char *rest;

	if (!length || g_ascii_strncasecmp(column->name, wanted, length))
		return false;
	rest = column->name + length;
	return whole ? !*rest : !g_ascii_isalnum(*rest) && bpv_parse_unit(rest).quantity;
}

static bool list_choices(const GPtrArray *columns, const char *problem, const char *option,
			 GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t i = 0; i < columns->len; i++) {
		const char *name = ((struct bpv_column *)columns->pdata[i])->name;

		g_string_append_printf(list, *name ? "%s%zu '%.60s'" : "%s%zu%s", i ? ", " : "",
				       i + 1, name);
	}
	return bpv_fail(error, "%s; choose with %s from: %s", problem, option, list->str);
}

bool bpv_column_find(const GPtrArray *columns, const char *wanted, const char *option,
		     size_t *chosen, GError **error)
{
	g_autofree char *problem = NULL;
	size_t matches = 0;
	guint64 number;

	for (int whole = 1; whole >= 0 && !matches; whole--) {
		for (size_t i = 0; i < columns->len; i++) {
			if (is_named(columns->pdata[i], wanted, whole)) {
				*chosen = i;
				matches++;
			}
		}
	}
	if (g_ascii_string_to_unsigned(wanted, 10, 1, columns->len, &number, NULL)) {
		matches += !matches || *chosen != number - 1;
		*chosen = number - 1;
	}
	problem = g_strdup_printf(matches ? "'%s' fits several columns" : "no column '%s'", wanted);
	return matches == 1 || list_choices(columns, problem, option, error);
}

/* The place of the only one of the @values that has that @quantity, or BPV_NO_COLUMN. */
static size_t find_only(const GPtrArray *values, enum bpv_dimension quantity)
{
	size_t place = 0, matches = 0;

	for (size_t i = 0; i < values->len; i++) {
		if (((struct bpv_column *)values->pdata[i])->quantity == quantity) {
			place = i;
			matches++;
		}
	}
	return matches == 1 ? place : BPV_NO_COLUMN;
}

static bool has_unit(const GPtrArray *values, size_t place)
{
	return place < values->len &&
	       ((struct bpv_column *)values->pdata[place])->field.measure.quantity;
}

static size_t find_meant(const GPtrArray *values)
{
	size_t current = find_only(values, BPV_CURRENT), power = find_only(values, BPV_POWER);

	if (values->len == 1)
		return 0;
	if (current == BPV_NO_COLUMN)
		return power;
	/* Where the power has a unit and the current none, that may be a "current state". */
	return has_unit(values, power) && !has_unit(values, current) ? BPV_NO_COLUMN : current;
}

bool bpv_column_choose(const GPtrArray *values, const char *wanted, size_t *chosen, GError **error)
{
	if (wanted)
		return bpv_column_find(values, wanted, "--channel", chosen, error);
	*chosen = find_meant(values);
	return *chosen != BPV_NO_COLUMN ||
	       list_choices(values, "it has several value columns", "--channel", error);
}
