// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reads the rows of samples of a CSV file, once its first lines have shown the layout. */
#include <math.h>
#include <string.h>

#include "core/error.h"
#include "input/csv/scan.h"
#include "input/csv/settings.h"
#include "input/formats.h"

struct csv {
	struct bpv_source source;
	struct bpv_lines lines;
	struct bpv_layout layout;
	bool scannable;

	struct bpv_row row;
	struct bpv_calendar calendar;
	double last_time; /* or index */
	bool started, after_blank;
	uint64_t lost; /* before the next reading */
	bool held_back; /* that reading is the one after @count */
	GError *postponed; /* a line that is a fault only if more samples follow */

	size_t count;
	float values[BPV_BLOCK_READINGS];
	double times_s[BPV_BLOCK_READINGS];
};

#define fail_at_line(csv, error, format, ...) \
	bpv_fail(error, "line %zu: " format, (csv)->lines.number, ##__VA_ARGS__)

static void add_reading(struct csv *csv, double time, double value)
{
	csv->times_s[csv->count] = csv->last_time = time;
	csv->values[csv->count++] = value;
	csv->started = true;
	csv->after_blank = false;
}

static bool read_time(struct csv *csv, double *time, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	const struct bpv_field *field = layout->rate_hz ? &layout->index : &layout->time;
	size_t column = bpv_layout_has_stamps(layout) ? layout->clock_column : field->column;
	const char *cell = bpv_row_cell(&csv->row, column);
	struct bpv_stamp stamp;

	*time = 0;
	if (column == BPV_NO_COLUMN)
		return true;
	if (!bpv_layout_has_stamps(layout) && bpv_field_read(field, &csv->row, time) &&
	    isfinite(*time)) {
		*time -= layout->zero_s;
		return true;
	}
	if (!bpv_layout_has_stamps(layout) || !bpv_layout_read_stamp(layout, &csv->row, &stamp))
		return fail_at_line(csv, error, "'%.40s' %s", cell,
				    bpv_field_in_doubt(field, cell) ? BPV_DOUBTFUL_COMMA :
				    layout->rate_hz		    ? "is not a sample's number" :
								      "is not a time");
	if (bpv_calendar_advance(&csv->calendar, &stamp, time, error))
		return true;
	g_prefix_error(error, "line %zu: ", csv->lines.number);
	return false;
}

static bool read_value(struct csv *csv, double *value, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	const char *cell = bpv_row_cell(&csv->row, layout->value.column);

	if (!*cell)
		return fail_at_line(csv, error, "the value is missing");
	if (!bpv_field_read(&layout->value, &csv->row, value))
		return fail_at_line(csv, error, "'%.40s' %s", cell,
				    bpv_field_in_doubt(&layout->value, cell) ? BPV_DOUBTFUL_COMMA :
									       "is not a number");
	if (layout->unit_column != BPV_NO_COLUMN) {
		const char *unit = bpv_row_cell(&csv->row, layout->unit_column);
		struct bpv_measure measure = bpv_parse_unit(unit);

		if (measure.quantity != layout->value.measure.quantity)
			return fail_at_line(csv, error, "the unit changes to '%.40s'", unit);
		*value *= measure.scale;
	}
	return fabs(*value) <= BPV_MAX_READING ||
	       fail_at_line(csv, error, "'%.40s' is an overload, not a reading", cell);
}

static bool check_order(struct csv *csv, double time, GError **error)
{
	double step = time - csv->last_time;

	if (!csv->started)
		return true;
	if (csv->layout.index.column == BPV_NO_COLUMN)
		return step >= 0 || fail_at_line(csv, error, "time goes backwards by %g s", -step);
	if (step < 1 || step > G_MAXUINT32)
		return fail_at_line(csv, error, "sample %.0f follows sample %.0f", time,
				    csv->last_time);
	if (step > 1)
		csv->lost = step - 1;
	return true;
}

/* A last line without its newline is common, so only a shorter row or number shows a cut. */
static bool is_cut(const struct csv *csv)
{
	const struct bpv_row *row = &csv->row;

	return row->count < csv->layout.least_cells ||
	       bpv_count_decimals(row->cells[row->count - 1]) < csv->layout.last_decimals;
}

/* Text where the time should be may be a footer, and an empty value the end of a channel. */
static bool may_end_table(const struct csv *csv, bool has_time)
{
	const struct bpv_layout *layout = &csv->layout;
	const char *lead = bpv_row_cell(&csv->row, 0);

	if (layout->most_cells > 1 && has_time)
		return !*bpv_row_cell(&csv->row, layout->value.column);
	return (layout->most_cells > 1 || csv->after_blank) && csv->started &&
	       !g_ascii_isdigit(*lead) && !bpv_is_no_number(lead);
}

static bool take_row(struct csv *csv, bool whole, GError **error)
{
	g_autoptr(GError) fault = NULL;
	double time, value = 0;
	bool has_time = read_time(csv, &time, &fault);

	if (!whole && is_cut(csv) && (has_time || !may_end_table(csv, has_time)))
		return fail_at_line(csv, error, "the file is cut short");
	if ((!has_time || !read_value(csv, &value, &fault)) && may_end_table(csv, has_time)) {
		if (csv->started && !csv->postponed)
			csv->postponed = g_steal_pointer(&fault);
		return true;
	}
	if (csv->postponed || fault)
		return bpv_fail(error, "%s", (csv->postponed ?: fault)->message);
	if (csv->row.count > csv->layout.most_cells ||
	    (csv->layout.dialect.paired && csv->row.count < csv->layout.most_cells))
		return fail_at_line(csv, error, "%zu cells, where other rows have %zu",
				    csv->row.count, csv->layout.most_cells);
	if (!check_order(csv, time, error))
		return false;
	add_reading(csv, time, value);
	return true;
}

static bool take_line(struct csv *csv, struct bpv_line line, GError **error)
{
	bpv_row_split(&csv->row, line.text, line.length, csv->layout.dialect);
	if (!csv->row.count) {
		csv->after_blank = true;
		return true;
	}
	if (*line.text != '#' || bpv_is_no_number(csv->row.cells[0]))
		return take_row(csv, line.whole, error);
	if (csv->started && line.length >= strlen(BPV_GAP_MARK) &&
	    !memcmp(line.text, BPV_GAP_MARK, strlen(BPV_GAP_MARK)))
		csv->lost = 1;
	return true;
}

static bool scan_rows(struct csv *csv)
{
	size_t count = 0;

	if (csv->scannable && csv->started && !csv->lost && !csv->postponed)
		count = bpv_scan_rows(&csv->layout, &csv->lines, csv->last_time,
				      csv->times_s + csv->count, csv->values + csv->count,
				      BPV_BLOCK_READINGS - csv->count);
	if (!count)
		return false;
	csv->count += count;
	csv->last_time = csv->times_s[csv->count - 1];
	csv->after_blank = false;
	return true;
}

/* A loss ends a block, since the readings after it must start the next. */
static bool fill_block(struct csv *csv, struct bpv_readings *readings, GError **error)
{
	while (csv->count < BPV_BLOCK_READINGS) {
		size_t before = csv->count;
		struct bpv_line line;

		if (scan_rows(csv))
			continue;
		/* What a pipe has given is passed on before waiting for more. */
		if (csv->count && !bpv_lines_ready(&csv->lines))
			break;
		if (!bpv_lines_take(&csv->lines, &line, error))
			return false;
		if (!line.text)
			break;
		if (!take_line(csv, line, error))
			return false;
		if (csv->lost && csv->count > before) {
			if (before) {
				csv->count--;
				csv->held_back = true;
				break;
			}
			readings->lost = csv->lost;
			csv->lost = 0;
		}
	}
	return true;
}

static bool csv_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct csv *csv = (struct csv *)source;

	if (csv->held_back) {
		csv->values[0] = csv->values[csv->count];
		csv->times_s[0] = csv->times_s[csv->count];
		readings->lost = csv->lost;
		csv->lost = 0;
	}
	csv->count = csv->held_back;
	csv->held_back = false;
	if (!fill_block(csv, readings, error))
		return false;
	readings->values = csv->values;
	readings->times_s = csv->layout.rate_hz ? NULL : csv->times_s;
	readings->count = csv->count;
	return csv->started || bpv_fail(error, "the file holds no samples");
}

static void csv_free(struct bpv_source *source)
{
	struct csv *csv = (struct csv *)source;

	bpv_input_free(csv->lines.input);
	bpv_row_clear(&csv->row);
	g_clear_error(&csv->postponed);
	g_free(csv);
}

static const struct bpv_source_ops csv_ops = { .read = csv_read, .free = csv_free };

static bool read_head(struct csv *csv, const struct bpv_read_options *options, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	struct bpv_signal *signal = &csv->source.signal;
	g_auto(bpv_table) table = { 0 };
	struct bpv_line head[BPV_HEAD_LINES];
	bool chosen;
	size_t count;

	if (!bpv_lines_peek_head(&csv->lines, head, &count, error) ||
	    !bpv_table_find(&table, head, count, error))
		return false;
	chosen = bpv_layout_choose(&csv->layout, &table, options, error);
	csv->source.channel = layout->channel;
	if (!chosen)
		return false;

	csv->lines.input->next = (char *)head[table.first].text;
	csv->lines.number = table.first;
	csv->scannable = csv->lines.newline == '\n' && bpv_scan_suits(layout);
	if (layout->value.measure.quantity < BPV_TIME)
		signal->unit = (enum bpv_unit)layout->value.measure.quantity;
	signal->rate_hz = layout->rate_hz;
	signal->epoch_us = layout->epoch_us;
	bpv_setting_signal(&table, signal);
	return true;
}

struct bpv_source *bpv_csv_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error)
{
	struct csv *csv = g_new0(struct csv, 1);
	g_autoptr(bpv_source) source = &csv->source;

	bpv_source_init(source, &csv_ops);
	if (!bpv_lines_start(&csv->lines, input, error) || !read_head(csv, options, error))
		return NULL;
	return g_steal_pointer(&source);
}
