// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/row.h"

#include <csv.h>
#include <string.h>

#define NO_BREAK_SPACE "\u00a0"
/* How U+FF00 to U+FF3F start in UTF-8. */
#define WIDE_FORMS "\xef\xbc"

static void append_cell(void *cell, size_t length, void *text)
{
	g_string_append_len(text, cell, length);
	g_string_append_c(text, '\0');
}

/* Both of these leave the cells in @text, each with a NUL after it. False if a quote stays open. */
static bool cut_quoted(GString *text, const char *line, size_t length, char separator)
{
	struct csv_parser parser;
	bool closed;

	csv_init(&parser, 0);
	csv_set_delim(&parser, separator);
	csv_parse(&parser, line, length, append_cell, NULL, text);
	csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
	closed = !csv_fini(&parser, append_cell, NULL, text);
	csv_set_opts(&parser, 0);
	if (!closed)
		csv_fini(&parser, append_cell, NULL, text);
	csv_free(&parser);
	return closed;
}

static void cut_plain(GString *text, const char *line, size_t length, struct bpv_dialect dialect)
{
	size_t seen = 0;

	append_cell((char *)line, length, text);
	for (char *at = text->str; at < text->str + length; at++)
		if (*at == dialect.separator ? !dialect.paired || seen++ % 2 :
					       *at == '\t' && dialect.separator == ' ')
			*at = '\0';
}

static char *trim(char *start, char *end)
{
	const size_t wide = strlen(NO_BREAK_SPACE);

	for (;;) {
		if (end > start && g_ascii_isspace(end[-1]))
			end--;
		else if (end >= start + wide && !memcmp(end - wide, NO_BREAK_SPACE, wide))
			end -= wide;
		else
			break;
	}
	*end = '\0';
	while (g_ascii_isspace(*start) ||
	       (*start == *NO_BREAK_SPACE && g_str_has_prefix(start, NO_BREAK_SPACE)))
		start += g_ascii_isspace(*start) ? 1 : wide;
	return start;
}

void bpv_row_split(struct bpv_row *row, struct bpv_line line, struct bpv_dialect dialect)
{
	g_autofree char *narrow = NULL;
	size_t count = 0;
	char *end;

	/* East Asian keyboards give wide forms of digits and punctuation. */
	if (memchr(line.text, *WIDE_FORMS, line.length) &&
	    memmem(line.text, line.length, WIDE_FORMS, strlen(WIDE_FORMS)) &&
	    g_utf8_validate(line.text, line.length, NULL)) {
		line.text = narrow =
			g_utf8_normalize(line.text, line.length, G_NORMALIZE_ALL_COMPOSE);
		line.length = strlen(narrow);
	}
	row->text = row->text ? g_string_truncate(row->text, 0) : g_string_new(NULL);
	row->open_quote = false;
	if (memchr(line.text, '"', line.length))
		row->open_quote = !cut_quoted(row->text, line.text, line.length, dialect.separator);
	else
		cut_plain(row->text, line.text, line.length, dialect);

	row->count = 0;
	for (char *at = row->text->str; at < row->text->str + row->text->len; at = end + 1) {
		const char *cell;

		end = at + strlen(at);
		cell = trim(at, end);
		if (count < BPV_MAX_COLUMNS && (*cell || dialect.separator != ' '))
			row->cells[count++] = cell;
		if (*cell)
			row->count = count;
	}
}

void bpv_row_clear(struct bpv_row *row)
{
	if (row->text)
		g_string_free(g_steal_pointer(&row->text), TRUE);
}
