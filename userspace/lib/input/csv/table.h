/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds the table in the first lines of a file: its separator, its header and its first row. */
#ifndef BPV_INPUT_CSV_TABLE_H
#define BPV_INPUT_CSV_TABLE_H

#include "input/csv/lines.h"
#include "input/csv/row.h"

/* More rows of samples than this say nothing new about the columns. */
#define BPV_TABLE_SAMPLES 64

/* The kinds of cell. A row's shape is a string of them. */
enum {
	BPV_CELL_OTHER = '-', /* text, or empty */
	BPV_CELL_NUMBER = 'n',
	BPV_CELL_STAMP = 's', /* a date, a time of day, or both */
};

struct bpv_table {
	const struct bpv_line *lines;
	size_t line_count;
	struct bpv_dialect dialect;
	struct bpv_row *rows; /* the lines above the samples, and the first lines of those */
	size_t row_count;
	size_t first; /* the row where the samples start */
	const struct bpv_row *names, *units; /* NULL if there is none */
	char *shape; /* of the usual row of samples, up to its last number or stamp */
	size_t width;
	bool named_values; /* the samples leave the first column to the names of settings */
	GPtrArray *samples; /* the rows that have that shape: at least one */
};

/* @lines must outlive @table. Release it with bpv_table_clear() either way. */
bool bpv_table_find(struct bpv_table *table, const struct bpv_line *lines, size_t count,
		    GError **error);
void bpv_table_clear(struct bpv_table *table);

typedef struct bpv_table bpv_table;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_table, bpv_table_clear)

static inline const char *bpv_table_sample(const struct bpv_table *table, size_t row, size_t column)
{
	return bpv_row_cell(table->samples->pdata[row], column);
}

/* The decimal mark that a @column shows, or else the others; 0 if only cells like "1,234" have one. */
char bpv_table_point(const struct bpv_table *table, size_t column);

#endif
