/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Splits one line of text into cells. */
#ifndef BPV_INPUT_CSV_ROW_H
#define BPV_INPUT_CSV_ROW_H

#include "input/csv/lines.h"

#define BPV_MAX_COLUMNS 256
#define BPV_OPEN_QUOTE_FAULT "a quoted cell does not end in this line; remove its line break"

struct bpv_dialect {
	char separator; /* a space stands for any run of blanks */
	bool paired; /* every other comma is a decimal mark */
};

/* Start from zero, use it for any number of lines, and release it with bpv_row_clear(). */
struct bpv_row {
	GString *text;
	const char *cells[BPV_MAX_COLUMNS]; /* without quotes or blanks around them */
	size_t count; /* up to the last that is not empty; BPV_MAX_COLUMNS means too many */
	bool open_quote; /* the last cell goes on in the next line */
};

void bpv_row_split(struct bpv_row *row, struct bpv_line line, struct bpv_dialect dialect);
void bpv_row_clear(struct bpv_row *row);

typedef struct bpv_row bpv_row;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_row, bpv_row_clear)

static inline const char *bpv_row_cell(const struct bpv_row *row, size_t column)
{
	return column < row->count ? row->cells[column] : "";
}

#endif
