// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/table.h"

#include <string.h>

#include "core/error.h"
#include "input/csv/stamp.h"
#include "input/units.h"

/* In order of preference. */
#define SEPARATORS "\t;,| "
/* The separator and the shape are voted on by this many of the last lines. */
#define VOTERS 48
#define DIGITS "0123456789"

static bool reads_with(const char *cell, char point)
{
	struct bpv_measure measure;
	double value;

	return bpv_parse_amount(cell, point, &value, &measure);
}

static char cell_kind(const char *cell)
{
	struct bpv_stamp stamp = { 0 };

	if (reads_with(cell, '.') || reads_with(cell, ','))
		return BPV_CELL_NUMBER;
	return *cell && bpv_parse_stamp(cell, &stamp) ? BPV_CELL_STAMP : BPV_CELL_OTHER;
}

/* Sets @shape. Returns how many values there are, less the pieces that a wrong separator leaves. */
static int find_shape(const struct bpv_row *row, char *shape)
{
	size_t width = 0;
	int worth = 0;

	for (size_t i = 0; i < row->count && row->cells[0][0] != '#'; i++) {
		const char *cell = row->cells[i];

		shape[i] = cell_kind(cell);
		if (shape[i] != BPV_CELL_OTHER) {
			width = i + 1;
			/* A date and a time of day are one value, however they were split. */
			worth += shape[i] == BPV_CELL_NUMBER || !memchr(shape, BPV_CELL_STAMP, i) ?
					 2 :
					 0;
		} else if (strpbrk(cell, SEPARATORS) &&
			   !cell[strspn(cell, DIGITS SEPARATORS ".:+-eE")]) {
			worth--;
		}
	}
	shape[width] = '\0';
	/* Otherwise a tab and "0,5" would count for more as two numbers. */
	return worth + (width && !*row->cells[0] ? 2 : 0);
}

/* Returns the shape that holds the most values under @dialect, and sets their number. */
static char *elect_shape(const struct bpv_table *table, struct bpv_dialect dialect, int *most)
{
	g_autoptr(GHashTable) votes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	char shape[BPV_MAX_COLUMNS + 1], *best = NULL;
	g_auto(bpv_row) row = { 0 };
	size_t voters = 0;

	*most = 0;
	for (size_t i = table->line_count; i-- && voters < VOTERS;) {
		int worth;

		bpv_row_split(&row, table->lines[i], dialect);
		voters += row.count > 0;
		worth = find_shape(&row, shape);
		/* A few rows of samples outvote a long preamble of names with values. */
		if (*shape == BPV_CELL_OTHER && *row.cells[0] && !strchr(shape, BPV_CELL_STAMP))
			worth = MAX(worth - 1, 0);
		worth += GPOINTER_TO_INT(g_hash_table_lookup(votes, shape));
		g_hash_table_insert(votes, g_strdup(shape), GINT_TO_POINTER(worth));
		if (worth > *most && strchr(shape, BPV_CELL_NUMBER)) {
			*most = worth;
			g_free(best);
			best = g_strdup(shape);
		}
	}
	return best;
}

static bool occurs(const struct bpv_table *table, char separator)
{
	for (size_t i = table->line_count - MIN(table->line_count, VOTERS); i < table->line_count;
	     i++)
		if (memchr(table->lines[i].text, separator, table->lines[i].length))
			return true;
	return false;
}

static void choose_separator(struct bpv_table *table)
{
	int most = 0;

	for (const char *separator = SEPARATORS; *separator; separator++) {
		struct bpv_dialect dialect = { .separator = *separator };
		g_autofree char *shape = NULL;
		int worth = 0;

		if (*separator == ',' || occurs(table, *separator))
			shape = elect_shape(table, dialect, &worth);
		if (worth > most) {
			most = worth;
			table->dialect = dialect;
			g_free(table->shape);
			table->shape = g_steal_pointer(&shape);
		}
	}
}

static bool has_shape(const struct bpv_table *table, const struct bpv_row *row)
{
	/* "Interval,0.01" is a setting where the samples are ",0.5". A block's time is not. */
	if (table->named_values && row->count && *row->cells[0] &&
	    cell_kind(row->cells[0]) != BPV_CELL_NUMBER)
		return false;
	for (size_t i = 0; i < table->width; i++)
		if (table->shape[i] != BPV_CELL_OTHER &&
		    table->shape[i] != cell_kind(bpv_row_cell(row, i)))
			return false;
	return row->cells[0][0] != '#';
}

/* Whether @row begins with the same text as the samples, and has any of their values. */
static bool shares_lead(const struct bpv_table *table, const struct bpv_row *row, size_t lead)
{
	for (size_t i = 0; i < table->width; i++) {
		const char *cell = bpv_row_cell(row, i);

		if (i < lead && strcmp(cell, bpv_table_sample(table, 0, i)) != 0)
			return false;
		if (table->shape[i] != BPV_CELL_OTHER && table->shape[i] == cell_kind(cell))
			return true;
	}
	return false;
}

/* A row of samples with a fault must be reported as such, not taken for a header. */
static bool is_faulty_sample(const struct bpv_table *table, const struct bpv_row *row)
{
	size_t lead = strspn(table->shape, (char[]){ BPV_CELL_OTHER, '\0' });
	const char *cell = bpv_row_cell(row, lead), *last = bpv_row_cell(row, table->width - 1);

	if (bpv_is_no_number(cell))
		return true;
	if (lead)
		return shares_lead(table, row, lead);
	if (table->width > 1 && !strpbrk(cell, G_CSET_a_2_z G_CSET_A_2_Z "#") &&
	    cell_kind(last) == BPV_CELL_NUMBER && (*cell || strpbrk(last, ".,")))
		return true;
	return cell_kind(cell) == table->shape[0] && row->cells[0][0] != '#';
}

static bool leaves_lead_empty(const struct bpv_table *table)
{
	g_auto(bpv_row) row = { 0 };
	char shape[BPV_MAX_COLUMNS + 1];

	for (size_t i = table->line_count; i--;) {
		bpv_row_split(&row, table->lines[i], table->dialect);
		find_shape(&row, shape);
		if (!strcmp(shape, table->shape))
			return !*row.cells[0];
	}
	return false;
}

static void split_rows(struct bpv_table *table)
{
	GPtrArray *samples = table->samples;

	table->width = strlen(table->shape);
	table->named_values = table->shape[0] == BPV_CELL_OTHER &&
			      table->shape[1] != BPV_CELL_OTHER && leaves_lead_empty(table);
	for (size_t i = 0; i < table->line_count && samples->len < BPV_TABLE_SAMPLES; i++) {
		struct bpv_row *row = &table->rows[i];

		if (i == table->row_count)
			table->rows[table->row_count++].text = NULL;
		bpv_row_split(row, table->lines[i], table->dialect);
		if (!has_shape(table, row))
			continue;
		if (!samples->len)
			table->first = i;
		g_ptr_array_add(samples, row);
	}
}

static bool is_filler(const char *cell)
{
	return !cell[strspn(cell, "-=_")];
}

/* The nearest row above @place that is not empty, nor a rule, nor a comment of a single cell. */
static struct bpv_row *row_above(const struct bpv_table *table, size_t place)
{
	while (place--) {
		struct bpv_row *row = &table->rows[place];
		const char *lead = bpv_row_cell(row, 0);
		size_t fillers = 0;

		while (fillers < row->count && is_filler(row->cells[fillers]))
			fillers++;
		if (fillers < row->count && !(*lead == '#' && row->count == 1 && table->width > 1))
			return row;
	}
	return NULL;
}

/* A row of units names no column: "Second,Volt" or "(ms),(V)". */
static bool holds_units(const struct bpv_table *table, const struct bpv_row *row)
{
	size_t units = 0, others = 0;

	for (size_t i = 0; i < table->width; i++) {
		const char *cell = bpv_row_cell(row, i);

		if (table->shape[i] != BPV_CELL_NUMBER || is_filler(cell))
			continue;
		if (bpv_parse_header_unit(cell).quantity || bpv_is_one_of(cell, "sequence"))
			units++;
		else if (!bpv_is_one_of(cell, "value"))
			others++;
	}
	return units && units >= others;
}

static bool holds_names(const struct bpv_table *table, const struct bpv_row *row)
{
	const char *last = bpv_row_cell(row, table->width - 1);

	/* It is a setting, unless the number could be a channel's. */
	if (cell_kind(last) != BPV_CELL_OTHER &&
	    (strlen(last) > 2 || table->shape[0] == BPV_CELL_OTHER))
		return false;
	if (table->width == 1)
		return row->count == 1 || strchr(bpv_row_cell(row, 1), '=');
	/* The last column may be the one without a name. */
	return row->count >= table->width ||
	       (row->count > 1 && row->count + 1 == table->width &&
		bpv_unit_in_name(row->cells[0]).quantity &&
		bpv_unit_in_name(row->cells[row->count - 1]).quantity);
}

/* Whether @row has a number last, and lies right under a header such as "time,current". */
static bool follows_header(const struct bpv_table *table, const struct bpv_row *row)
{
	const struct bpv_row *above = row_above(table, row - table->rows);
	enum bpv_dimension last;

	if (!above || above->count != table->width || row->count != table->width ||
	    !strpbrk(row->cells[0], DIGITS) ||
	    cell_kind(row->cells[row->count - 1]) != BPV_CELL_NUMBER)
		return false;
	last = bpv_quantity_of_name(above->cells[above->count - 1]);
	return bpv_quantity_of_name(above->cells[0]) == BPV_TIME && last && last < BPV_TIME;
}

static void find_header(struct bpv_table *table)
{
	struct bpv_row *row = row_above(table, table->first);

	while (row && (is_faulty_sample(table, row) || follows_header(table, row))) {
		table->first = row - table->rows;
		row = row_above(table, table->first);
	}
	/* As numpy writes a header between blanks: "# time current". */
	if (row && table->dialect.separator == ' ' && !strcmp(row->cells[0], "#"))
		memmove(row->cells, row->cells + 1, --row->count * sizeof(*row->cells));
	if (row && holds_units(table, row)) {
		table->units = row;
		row = row_above(table, row - table->rows);
	}
	table->names = row && holds_names(table, row) ? row : table->units;
}

/* Of a header with a line break in a name, only the last line would be read. */
static bool check_header_whole(const struct bpv_table *table, GError **error)
{
	const struct bpv_row *header = row_above(table, table->first);
	size_t place = header ? header - table->rows : 0;

	return !place || !header[-1].open_quote ||
	       !memchr(table->lines[place].text, '"', table->lines[place].length) ||
	       bpv_fail(error, "line %zu: " BPV_OPEN_QUOTE_FAULT, place);
}

static bool all_whole(const struct bpv_table *table)
{
	for (size_t row = 0; row < table->samples->len; row++)
		for (size_t i = 0; i < table->width; i++)
			if (table->shape[i] == BPV_CELL_NUMBER &&
			    strpbrk(bpv_table_sample(table, row, i), ".,"))
				return false;
	return true;
}

/* Some programs write decimal commas between commas. Only the header can show that. */
static bool pair_cells(struct bpv_table *table, GError **error)
{
	const struct bpv_row *header = row_above(table, table->first);

	if (table->dialect.separator != ',' || !header || header->count >= table->width ||
	    !all_whole(table))
		return true;
	if (header->count == 1 && !bpv_quantity_of_name(header->cells[0]))
		return true;
	if (2 * header->count != table->width || strchr(table->shape, BPV_CELL_OTHER))
		return bpv_fail(error,
				"line %zu: %zu cells under %zu names: the comma seems to be both "
				"decimal mark and separator; export it with points or semicolons",
				table->first + 1, table->width, header->count);
	table->dialect.paired = true;
	table->shape[header->count] = '\0';
	g_ptr_array_set_size(table->samples, 0);
	for (size_t i = table->first; i < table->row_count; i++) {
		bpv_row_split(&table->rows[i], table->lines[i], table->dialect);
		if (table->rows[i].count == header->count)
			g_ptr_array_add(table->samples, &table->rows[i]);
	}
	table->width = header->count;
	return table->samples->len ||
	       bpv_fail(error, "line %zu: the comma seems to be both decimal mark and separator",
			table->first + 1);
}

bool bpv_table_find(struct bpv_table *table, const struct bpv_line *lines, size_t count,
		    GError **error)
{
	*table = (struct bpv_table){ .lines = lines,
				     .line_count = count,
				     .rows = g_new(struct bpv_row, count),
				     .samples = g_ptr_array_new() };
	choose_separator(table);
	if (!table->shape)
		return count < BPV_HEAD_LINES ?
			       bpv_fail(error, "no samples: no line is a row of numbers") :
			       bpv_fail(
				       error,
				       "no samples: none of its first %d lines is a row of numbers",
				       BPV_HEAD_LINES);
	split_rows(table);
	if (table->width >= BPV_MAX_COLUMNS)
		return bpv_fail(error, "line %zu: more than %d columns; each sample needs a line",
				table->first + 1, BPV_MAX_COLUMNS - 1);
	if (!check_header_whole(table, error) || !pair_cells(table, error))
		return false;
	find_header(table);
	return true;
}

void bpv_table_clear(struct bpv_table *table)
{
	for (size_t i = 0; i < table->row_count; i++)
		bpv_row_clear(&table->rows[i]);
	g_free(table->rows);
	g_free(table->shape);
	g_clear_pointer(&table->samples, g_ptr_array_unref);
}

static char proven_point(const struct bpv_table *table, size_t column)
{
	for (size_t row = 0; row < table->samples->len; row++) {
		const char *cell = bpv_table_sample(table, row, column);
		bool point = reads_with(cell, '.');

		if (point != reads_with(cell, ','))
			return point ? '.' : ',';
	}
	return 0;
}

char bpv_table_point(const struct bpv_table *table, size_t column)
{
	char point = table->dialect.paired ? ',' : proven_point(table, column);

	for (size_t i = 0; i < table->width && !point; i++)
		if (table->shape[i] == BPV_CELL_NUMBER)
			point = proven_point(table, i);
	return point;
}
