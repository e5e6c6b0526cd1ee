// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "listing.h"

#include <stdio.h>
#include <time.h>

#include "core/text.h"
#include "store/cells.h"

#define GAP 2

void bpv_listing_init(struct bpv_listing *listing, const char *heading)
{
	g_auto(GStrv) titles = g_strsplit(heading, ",", BPV_MAX_COLUMNS);

	*listing = (struct bpv_listing){ .columns = g_strv_length(titles),
					 .cells = g_string_new(NULL) };
	for (size_t i = 0; titles[i]; i++)
		bpv_listing_add(listing, titles[i]);
}

void bpv_listing_clear(struct bpv_listing *listing)
{
	if (listing->cells)
		g_string_free(listing->cells, true);
}

/* How many bytes at its start are printable ASCII, and so a column each. */
static size_t plain_length(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	return length;
}

static size_t width_of(const char *text, size_t size)
{
	size_t width = 0;

	for (size_t i = 0; i < size; i++)
		width += (text[i] & 0xc0) != 0x80;
	return width;
}

void bpv_listing_add(struct bpv_listing *listing, const char *text)
{
	size_t *widest = &listing->widths[listing->next_column], size;
	g_autofree char *safe = NULL;

	text = text && *text ? text : "-";
	size = plain_length(text);
	if (text[size]) {
		text = safe = g_strdelimit(bpv_printable(text), "\n", ' ');
		size = strlen(text);
	}
	*widest = MAX(*widest, safe ? width_of(text, size) : size);
	g_string_append_len(listing->cells, text, size + 1);
	if (++listing->next_column == listing->columns)
		listing->next_column = 0;
}

void bpv_listing_addf(struct bpv_listing *listing, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	bpv_listing_add(listing, text);
}

void bpv_listing_add_time(struct bpv_listing *listing, int64_t unix_s)
{
	time_t time = unix_s;
	struct tm parts;
	char text[32] = "";

	if (unix_s && localtime_r(&time, &parts))
		strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", &parts);
	bpv_listing_add(listing, text);
}

void bpv_listing_print(struct bpv_listing *listing)
{
	g_autoptr(GString) line = g_string_new(NULL);
	const char *row[BPV_MAX_COLUMNS];

	for (size_t at = 0; bpv_cells_next(listing->cells, &at, row, listing->columns);) {
		g_string_truncate(line, 0);
		for (size_t i = 0; i < listing->columns; i++) {
			size_t size = strlen(row[i]), start = line->len;
			bool last = i + 1 == listing->columns;
			size_t padding =
				last ? 1 : listing->widths[i] + GAP - width_of(row[i], size);

			g_string_set_size(line, start + size + padding);
			memcpy(line->str + start, row[i], size);
			memset(line->str + start + size, last ? '\n' : ' ', padding);
		}
		fwrite(line->str, 1, line->len, stdout);
	}
	g_string_truncate(listing->cells, 0);
}
