// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/layout.h"

#include <string.h>

#include "core/error.h"
#include "input/csv/settings.h"

/* The names under which Home Assistant and InfluxDB put several sensors in one column. */
#define SENSOR_NAMES "entityid field"

size_t bpv_count_decimals(const char *cell)
{
	return strlen(cell + strcspn(cell, ".,"));
}

/* A scope that writes its channels side by side repeats the times for each. */
static bool repeats_time(const struct bpv_layout *layout, const struct bpv_table *table,
			 size_t place)
{
	for (size_t row = 0; row < table->samples->len; row++)
		if (strcmp(bpv_table_sample(table, row, place),
			   bpv_table_sample(table, row, layout->clock.field.column)) != 0)
			return false;
	return place + 1 < table->width;
}

/* A voltage must not quietly stand in for a current or a power that was not recorded. */
static bool check_none_empty(const struct bpv_table *table, GError **error)
{
	for (size_t i = 0; table->names && i < table->names->count; i++) {
		const char *name = table->names->cells[i];
		enum bpv_dimension quantity = bpv_quantity_of_name(name);

		if ((quantity == BPV_CURRENT || quantity == BPV_POWER) &&
		    !*bpv_table_sample(table, 0, i))
			return bpv_fail(error,
					"line %zu: '%s' is empty; choose another with --channel",
					table->first + 1, name);
	}
	return true;
}

static bool choose_value(struct bpv_layout *layout, const struct bpv_table *table,
			 struct bpv_column *columns, const struct bpv_read_options *options,
			 GError **error)
{
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	const char *wanted = options->channel;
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
	layout->channel = bpv_column_label(value, chosen);
	return bpv_apply_unit_option(options, &layout->value.measure, error);
}

static void find_tag(struct bpv_layout *layout, const struct bpv_table *table)
{
	const struct bpv_row *first = table->samples->pdata[0];

	layout->tag_column = BPV_NO_COLUMN;
	for (size_t i = first->count; i-- && !layout->tag_is_sensor;) {
		if ((i < table->width && table->shape[i] != BPV_CELL_OTHER) || !*first->cells[i])
			continue;
		layout->tag_is_sensor =
			table->names && bpv_is_one_of(bpv_row_cell(table->names, i), SENSOR_NAMES);
		if (layout->tag_is_sensor ||
		    !strcmp(first->cells[i], bpv_table_sample(table, table->samples->len - 1, i)))
			layout->tag_column = i;
	}
	if (layout->tag_column != BPV_NO_COLUMN)
		layout->tag = g_strdup(bpv_table_sample(table, 0, layout->tag_column));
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

bool bpv_layout_choose(struct bpv_layout *layout, struct bpv_signal *signal,
		       const struct bpv_table *table, const struct bpv_read_options *options,
		       GError **error)
{
	g_autofree struct bpv_column *columns = g_new(struct bpv_column, table->width);

	*layout = (struct bpv_layout){ .dialect = table->dialect };
	for (size_t i = 0; i < table->width; i++)
		bpv_column_describe(table, i, &columns[i]);
	measure_rows(layout, table);
	find_tag(layout, table);
	if (!bpv_clock_choose(&layout->clock, signal, &layout->clock_name, table, columns, options,
			      error) ||
	    !choose_value(layout, table, columns, options, error))
		return false;
	signal->unit = bpv_measure_unit(layout->value.measure);
	bpv_setting_signal(table, signal);
	if (options->unit) {
		signal->clip_low *= layout->value.measure.scale;
		signal->clip_high *= layout->value.measure.scale;
	}
	return true;
}

void bpv_layout_clear(struct bpv_layout *layout)
{
	g_free(layout->clock_name);
	g_free(layout->channel);
	g_free(layout->tag);
}
