// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reads the rows of samples of a CSV file, once its first lines have shown the layout. */
#include <string.h>

#include "core/error.h"
#include "input/csv/parallel.h"
#include "input/csv/scan.h"
#include "input/formats.h"

struct csv {
	struct bpv_source source;
	struct bpv_lines lines;
	struct bpv_layout layout;
	struct bpv_parallel *parallel; /* NULL unless the layout suits a scan */

	struct bpv_row row;
	double last_s;
	bool started, after_blank;
	GError *postponed; /* a line that is a fault only if more samples follow */

	size_t count;
	bool has_marks;
	float values[BPV_BLOCK_READINGS];
	double times_s[BPV_BLOCK_READINGS];
};

/* NaN marks a hole, which means nothing before the first reading. */
static void add_reading(struct csv *csv, double time_s, double value)
{
	csv->started |= !isnan(value);
	if (!csv->started)
		return;
	csv->times_s[csv->count] = csv->last_s = time_s;
	csv->values[csv->count++] = value;
	csv->has_marks |= isnan(value);
	csv->after_blank = false;
}

static bool read_value(const struct csv *csv, double *value, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	const char *cell = bpv_row_cell(&csv->row, layout->value.column);

	if (!bpv_field_read(&layout->value, &csv->row, value)) {
		*value = NAN;
		return !*cell || bpv_is_no_number(cell) ||
		       bpv_field_fail(&layout->value, cell, "a number", error);
	}
	if (layout->unit_column != BPV_NO_COLUMN) {
		const char *unit = bpv_row_cell(&csv->row, layout->unit_column);
		struct bpv_measure measure = bpv_parse_unit(unit);

		if (measure.quantity != layout->value.measure.quantity)
			return bpv_fail(error, "the unit changes to '%.40s'", unit);
		*value *= measure.scale;
	}
	return fabs(*value) <= BPV_MAX_READING ||
	       bpv_fail(error, "'%.40s' is an overload, not a reading", cell);
}

/* A last line without its newline is common, so only a shorter row or number shows a cut. */
static bool is_cut(const struct csv *csv)
{
	const struct bpv_row *row = &csv->row;

	return row->count < csv->layout.least_cells ||
	       bpv_count_decimals(row->cells[row->count - 1]) < csv->layout.last_decimals;
}

static bool may_be_footer(const struct csv *csv)
{
	const char *lead = bpv_row_cell(&csv->row, 0);

	return (csv->layout.most_cells > 1 || csv->after_blank) && csv->started &&
	       !g_ascii_isdigit(*lead) && !bpv_is_no_number(lead);
}

/* Some loggers write events between their readings, and tag them otherwise. */
static bool is_event(const struct csv *csv)
{
	const char *tag = bpv_row_cell(&csv->row, csv->layout.tag_column);

	return g_ascii_isalpha(*tag) && strcmp(tag, csv->layout.tag) != 0;
}

static bool check_cells(const struct csv *csv, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	const char *tag = bpv_row_cell(&csv->row, layout->tag_column);

	if (csv->row.open_quote)
		return bpv_fail(error, BPV_OPEN_QUOTE_FAULT);
	if (layout->tag_is_sensor && strcmp(tag, layout->tag) != 0)
		return bpv_fail(error, "'%.60s' follows '%.60s'; export one sensor to a file", tag,
				layout->tag);
	if (csv->row.count > layout->most_cells ||
	    (layout->dialect.paired && csv->row.count < layout->most_cells))
		return bpv_fail(error, "%zu cells, where other rows have %zu", csv->row.count,
				layout->most_cells);
	return true;
}

static bool name_line(const struct csv *csv, GError **error)
{
	g_prefix_error(error, "line %zu: ", csv->lines.number);
	return false;
}

static bool take_row(struct csv *csv, bool whole, GError **error)
{
	struct bpv_layout *layout = &csv->layout;
	enum bpv_timing timing = csv->source.signal.timing;
	g_autoptr(GError) fault = NULL;
	double time_s, value = NAN;
	bool has_time = bpv_clock_read(&layout->clock, &csv->row, &time_s, &fault);

	if (has_time)
		read_value(csv, &value, &fault);
	else if (is_event(csv))
		return true;
	if (fault && (!has_time || layout->most_cells == 1) && may_be_footer(csv)) {
		name_line(csv, &fault);
		csv->postponed = csv->postponed ?: g_steal_pointer(&fault);
		return true;
	}
	if (!whole && is_cut(csv)) {
		g_clear_error(&fault);
		(void)bpv_fail(&fault, "the file is cut short");
	}
	if (csv->postponed && !isnan(value))
		return bpv_fail(error, "%s", csv->postponed->message);
	if (fault || !check_cells(csv, &fault)) {
		g_propagate_error(error, g_steal_pointer(&fault));
		return name_line(csv, error);
	}
	/* An empty cell may be in another channel's row. The times show if a reading is missing. */
	if (timing != BPV_TIMING_UNKNOWN || *bpv_row_cell(&csv->row, layout->value.column))
		add_reading(csv, time_s, value);
	return true;
}

static bool take_line(struct csv *csv, struct bpv_line line, GError **error)
{
	bpv_row_split(&csv->row, line, csv->layout.dialect);
	if (!csv->row.count) {
		csv->after_blank = true;
		return true;
	}
	if (*line.text != '#' || bpv_is_no_number(csv->row.cells[0]))
		return take_row(csv, line.whole, error);
	if (line.length < strlen(BPV_GAP_MARK) ||
	    memcmp(line.text, BPV_GAP_MARK, strlen(BPV_GAP_MARK)) != 0)
		return true;
	add_reading(csv, csv->last_s, NAN);
	return csv->source.signal.timing != BPV_TIMING_NONE ||
	       bpv_fail(error, "line %zu: only the file's own times can tell how long this gap is",
			csv->lines.number);
}

static bool may_scan(const struct csv *csv)
{
	return csv->parallel && csv->started && !csv->postponed;
}

static void pass_rows(struct csv *csv, const double *times_s, size_t count)
{
	csv->lines.number += count;
	csv->last_s = times_s[count - 1];
	csv->after_blank = false;
}

static bool scan_rows(struct csv *csv)
{
	struct bpv_input *input = csv->lines.input;
	double *times_s = csv->times_s + csv->count;
	size_t count = bpv_scan_rows(&csv->layout, &input->next, input->end, times_s,
				     csv->values + csv->count, BPV_BLOCK_READINGS - csv->count);

	if (count)
		pass_rows(csv, times_s, count);
	csv->count += count;
	return count;
}

static bool read_rows(struct csv *csv, struct bpv_readings *readings, GError **error)
{
	csv->count = csv->has_marks = 0;
	while (csv->count < BPV_BLOCK_READINGS) {
		struct bpv_line line;

		if (may_scan(csv) && scan_rows(csv))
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
	}
	readings->values = csv->values;
	readings->times_s = csv->times_s;
	readings->count = csv->count;
	readings->has_marks = csv->has_marks;
	return csv->started || bpv_fail(error, "the file holds no samples");
}

static bool csv_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct csv *csv = (struct csv *)source;

	if (may_scan(csv) && bpv_parallel_take(csv->parallel, readings))
		pass_rows(csv, readings->times_s, readings->count);
	else if (!read_rows(csv, readings, error))
		return false;
	if (source->signal.timing == BPV_TIMING_NONE)
		readings->times_s = NULL;
	return true;
}

static void csv_free(struct bpv_source *source)
{
	struct csv *csv = (struct csv *)source;

	bpv_parallel_free(csv->parallel);
	bpv_input_free(csv->lines.input);
	bpv_layout_clear(&csv->layout);
	bpv_row_clear(&csv->row);
	g_clear_error(&csv->postponed);
	g_free(csv);
}

static const struct bpv_source_ops csv_ops = { .read = csv_read, .free = csv_free };

static bool read_head(struct csv *csv, const struct bpv_read_options *options, GError **error)
{
	g_auto(bpv_table) table = { 0 };
	struct bpv_line head[BPV_HEAD_LINES];
	size_t count;

	if (!bpv_lines_peek_head(&csv->lines, head, &count, error) ||
	    !bpv_table_find(&table, head, count, error) ||
	    !bpv_layout_choose(&csv->layout, &csv->source.signal, &table, options, error))
		return false;
	csv->source.channel = csv->layout.channel;
	csv->source.clock = csv->layout.clock_name;
	csv->lines.input->next = (char *)head[table.first].text;
	csv->lines.number = table.first;
	if (csv->lines.newline == '\n' && bpv_scan_suits(&csv->layout))
		csv->parallel = bpv_parallel_new(&csv->layout, csv->lines.input);
	return true;
}

struct bpv_source *bpv_csv_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error)
{
	struct csv *csv = g_new0(struct csv, 1);
	g_autoptr(bpv_source) source = &csv->source;

	*source = bpv_source_init(&csv_ops);
	if (!bpv_lines_start(&csv->lines, input, error) || !read_head(csv, options, error))
		return NULL;
	return g_steal_pointer(&source);
}
