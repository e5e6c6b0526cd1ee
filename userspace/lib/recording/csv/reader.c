// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reads the rows of samples of a CSV file, once its first lines have shown the layout. */
#include <string.h>

#include "core/error.h"
#include "recording/csv/layout.h"
#include "recording/csv/number.h"
#include "recording/csv/settings.h"
#include "recording/formats.h"

#define HEAD_LINES 512
#define MAX_LINE_BYTES 65536

struct csv {
	struct bpv_source source;
	struct bpv_input *input;
	struct bpv_layout layout;
	bool plain; /* rows may be scanned in place */
	char newline;
	size_t line; /* the number of the last one taken */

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
	bpv_fail(error, "line %zu: " format, (csv)->line, ##__VA_ARGS__)

static void add_reading(struct csv *csv, double time, double value)
{
	csv->times_s[csv->count] = csv->last_time = time;
	csv->values[csv->count++] = value;
	csv->started = true;
	csv->after_blank = false;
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

/* The fast path, for as long as rows need no thought. take_line() would give the same readings. */
static void scan_rows(struct csv *csv)
{
	const struct bpv_layout layout = csv->layout;
	const struct bpv_field *clock = layout.rate_hz ? &layout.index : &layout.time;
	const bool indexed = layout.index.column != BPV_NO_COLUMN;
	const char *at = csv->input->next, *next;
	double last = csv->last_time;
	size_t count = csv->count;

	*csv->input->end = '\0';
	for (; count < BPV_BLOCK_READINGS; at = next) {
		double time = 0, value = 0;

		next = scan_row(&layout, clock, at, &time, &value);
		time -= layout.zero_s;
		if (!next || (indexed ? time != last + 1 : time < last) ||
		    fabs(value) > BPV_MAX_READING)
			break;
		csv->times_s[count] = last = time;
		csv->values[count++] = value;
	}
	csv->after_blank &= count == csv->count;
	csv->line += count - csv->count;
	csv->count = count;
	csv->last_time = last;
	csv->input->next = (char *)at;
}

static bool read_time(struct csv *csv, double *time, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	const struct bpv_field *field = layout->rate_hz ? &layout->index : &layout->time;
	size_t column = bpv_layout_has_stamps(layout) ? layout->clock_column : field->column;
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
		return fail_at_line(csv, error, "'%.40s' is not %s",
				    bpv_row_cell(&csv->row, column),
				    layout->rate_hz ? "a sample's number" : "a time");
	if (bpv_calendar_advance(&csv->calendar, &stamp, time, error))
		return true;
	g_prefix_error(error, "line %zu: ", csv->line);
	return false;
}

static bool read_value(struct csv *csv, double *value, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	const char *cell = bpv_row_cell(&csv->row, layout->value.column);

	if (!*cell)
		return fail_at_line(csv, error, "the value is missing");
	if (!bpv_field_read(&layout->value, &csv->row, value))
		return fail_at_line(csv, error, "'%.40s' is not a number", cell);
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
	       !g_ascii_isdigit(*lead) && !bpv_is_one_of(lead, "nan inf");
}

static bool take_row(struct csv *csv, bool whole, GError **error)
{
	g_autoptr(GError) fault = NULL;
	double time, value;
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

static bool take_line(struct csv *csv, struct bpv_line line, bool whole, GError **error)
{
	if (memchr(line.text, '\0', line.length))
		return fail_at_line(csv, error, "it holds NUL bytes: the file is damaged");
	bpv_row_split(&csv->row, line.text, line.length, csv->layout.dialect);
	if (!csv->row.count) {
		csv->after_blank = true;
		return true;
	}
	if (*line.text != '#' || bpv_is_one_of(csv->row.cells[0], "na value div0 ref num"))
		return take_row(csv, whole, error);
	if (csv->started && line.length >= strlen(BPV_GAP_MARK) &&
	    !memcmp(line.text, BPV_GAP_MARK, strlen(BPV_GAP_MARK)))
		csv->lost = 1;
	return true;
}

/* Finds the line at @offset in the input, reading as needed. Its text is NULL at the end. */
static bool peek_line(struct csv *csv, size_t offset, struct bpv_line *line, GError **error)
{
	struct bpv_input *input = csv->input;

	for (;;) {
		size_t held = bpv_input_held(input) - offset;
		const char *start = input->next + offset, *end = memchr(start, csv->newline, held);

		*line = (struct bpv_line){ held ? start : NULL,
					   end ? (size_t)(end - start) : held };
		if (line->length > MAX_LINE_BYTES)
			return bpv_fail(error, "a line after line %zu is longer than %d bytes",
					csv->line, MAX_LINE_BYTES);
		if (end || input->ended)
			return true;
		if (!bpv_input_fill(input, offset + held + 1, error))
			return false;
	}
}

/* A loss ends a block, since the readings after it must start the next. */
static bool fill_block(struct csv *csv, struct bpv_readings *readings, GError **error)
{
	struct bpv_input *input = csv->input;

	while (csv->count < BPV_BLOCK_READINGS) {
		size_t before = csv->count;
		struct bpv_line line;
		bool whole;

		if (csv->plain && csv->started && !csv->lost && !csv->postponed)
			scan_rows(csv);
		if (csv->count > before)
			continue;
		/* What a pipe has given is passed on before waiting for more. */
		if (csv->count && !memchr(input->next, csv->newline, bpv_input_held(input)))
			break;
		if (!peek_line(csv, 0, &line, error))
			return false;
		if (!line.text)
			break;
		whole = line.length < bpv_input_held(input);
		input->next += line.length + whole;
		csv->line++;
		if (!take_line(csv, line, whole, error))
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

	bpv_input_free(csv->input);
	bpv_row_clear(&csv->row);
	g_clear_error(&csv->postponed);
	g_free(csv);
}

static const struct bpv_source_ops csv_ops = { .read = csv_read, .free = csv_free };

/* Lines end in a carriage return only if the first one has no newline after it. */
static bool find_newline(struct csv *csv, GError **error)
{
	struct bpv_input *input = csv->input;
	size_t at;

	for (at = 0; at < MAX_LINE_BYTES; at++) {
		if (!bpv_input_fill(input, at + 3, error))
			return false;
		if (at == bpv_input_held(input) || input->next[at] == '\r' ||
		    input->next[at] == '\n')
			break;
		if (!input->next[at])
			return bpv_fail(error, "it is neither CSV text nor a WAV file");
	}
	if (!bpv_input_held(input))
		return bpv_fail(error, "the file is empty");
	csv->newline = '\n';
	if (at < bpv_input_held(input) &&
	    !memchr(input->next + at, '\n', MIN(3, bpv_input_held(input) - at)))
		csv->newline = '\r';
	return true;
}

/* Holds the first lines in the input, without taking them. */
static bool peek_head(struct csv *csv, struct bpv_line *lines, size_t *count, GError **error)
{
	size_t offset = 0;

	for (*count = 0; *count < HEAD_LINES && offset < BPV_INPUT_BYTES - 2 * MAX_LINE_BYTES;) {
		struct bpv_line *line = &lines[*count];

		csv->line = *count;
		if (!peek_line(csv, offset, line, error))
			return false;
		if (!line->text)
			break;
		++*count;
		offset = MIN(offset + line->length + 1, bpv_input_held(csv->input));
	}
	/* Reading on may have moved the bytes. */
	offset = 0;
	for (size_t i = 0; i < *count; offset += lines[i++].length + 1) {
		lines[i].text = csv->input->next + offset;
		if (memchr(lines[i].text, '\0', lines[i].length))
			return bpv_fail(
				error,
				"line %zu: it holds NUL bytes: the file is damaged, or not CSV text",
				i + 1);
	}
	return true;
}

static bool read_head(struct csv *csv, const struct bpv_read_options *options, GError **error)
{
	const struct bpv_layout *layout = &csv->layout;
	struct bpv_signal *signal = &csv->source.signal;
	g_auto(bpv_table) table = { 0 };
	struct bpv_line lines[HEAD_LINES];
	bool chosen;
	size_t count;

	if (!bpv_input_start_text(csv->input, error) || !find_newline(csv, error) ||
	    !peek_head(csv, lines, &count, error) || !bpv_table_find(&table, lines, count, error))
		return false;
	chosen = bpv_layout_choose(&csv->layout, &table, options, error);
	csv->source.channel = layout->channel;
	if (!chosen)
		return false;

	csv->input->next = (char *)lines[table.first].text;
	csv->line = table.first;
	csv->plain = !bpv_layout_has_stamps(layout) && layout->unit_column == BPV_NO_COLUMN &&
		     !layout->dialect.paired && csv->newline == '\n' &&
		     (layout->dialect.separator != ' ' || layout->most_cells <= 2) &&
		     layout->value.point != layout->dialect.separator &&
		     layout->time.point != layout->dialect.separator &&
		     layout->index.point != layout->dialect.separator;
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
	csv->input = input;
	return read_head(csv, options, error) ? g_steal_pointer(&source) : NULL;
}
