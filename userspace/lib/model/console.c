// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "model/console.h"

#include <string.h>

#include "core/error.h"
#include "core/file.h"
#include "model/places.h"

#define MAX_LOG_BYTES (4 << 20)
/* Of a longer line, no more could end up in its name. No row of a list is as long. */
#define LINE_BYTES 400
#define ELLIPSIS "..."

/* 1.5, 1,5 s, 1500ms, 00:01.5 or 00:00:01.5, after a date or not. */
#define DATE "(?:\\d{4}-\\d\\d-\\d\\d[ T]|\\pL{3} +\\d\\d? )(?=\\d+:)"
#define TIME                                                                          \
	"(?:" DATE ")?(?<minus>-)?(?:(?:(?<hours>\\d{1,2}):)?(?<minutes>\\d{1,2}):)?" \
	"(?<seconds>\\d{1,10}(?<fraction>[.,]\\d+)?(?:[eE][-+]?\\d\\d?)?)(?: ?(?<unit>m?s))?"
/* A terminal's colours and movements, and what else does not print. */
#define UNPRINTED "\\e\\[[0-?]*[ -/]*[@-~]|\\e[()]?[0-~]"
/* Separators and quotes around a name, and the kernel's own time. */
#define AROUND_NAME "^[ ,;\"]*(?:\\[ *\\d+\\.\\d+\\] *)?|[ ,;\"]+$"

/* In a heading, such as "Time", "t" or "start (ms)". */
#define HEADING "(?i)(?<![a-z])(?:time(?:stamp)?s?|t|m?s|m?sec(?:ond)?s?|millis[a-z]*)(?![a-z])"
#define MILLISECONDS "(?i)(?<![a-z])(?:ms|msecs?|millis[a-z]*)(?![a-z])"
/* A cell with a part of a time in it, such as O.2 or 1.2.5. */
#define MISTYPED "[^ ,;]*(?:\\d[.:][^ ,;]|[^ ,;][.:]\\d)[^ ,;]*"
#define NUMBER_BESIDE_NAME "^[\\d.,:]+[ ,;\"]|[ ,;\"][\\d.,:]+$"

/* Where a line has its time. A file is read in the layout that fits the most of its lines. */
static const struct layout {
	const char *time;
	/* NULL for a console, where a message may go on in lines that have no time. */
	const char *bad_time;
} layouts[] = {
	/* grabserial adds the time since the line before. */
	{ "^[ ,;\"]*\\[ *" TIME "(?: +\\d+\\.\\d+)?\\]", NULL },
	{ "^[ ,;\"]*" TIME "\"?(?:[ ,;]|: |$)", "^[ ,;\"]*" MISTYPED },
	{ " \"?" TIME "[ ,;\"]*$", " " MISTYPED "[ ,;\"]*$" },
	{ "[,;] ?\"?" TIME "[ ,;\"]*$", "[,;] ?" MISTYPED "[ ,;\"]*$" },
};

struct row {
	size_t number; /* of its line */
	char *text;
};

struct stamp {
	double time_s;
	double step_s; /* by which the time may have been rounded down */
	int start, end; /* in its text */
};

static double field(const GMatchInfo *match, const char *name)
{
	g_autofree char *number = g_match_info_fetch_named(match, name);

	return number ? g_ascii_strtod(g_strdelimit(number, ",", '.'), NULL) : 0;
}

static bool has(const GMatchInfo *match, const char *name, const char *prefix)
{
	g_autofree char *text = g_match_info_fetch_named(match, name);

	return text && *text && g_str_has_prefix(text, prefix);
}

/* A bare number counts in @unit_s. */
static bool read_time(const GRegex *pattern, const char *text, double unit_s, struct stamp *stamp)
{
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(pattern, text, 0, &match))
		return false;
	if (has(match, "unit", "") || has(match, "minutes", ""))
		unit_s = has(match, "unit", "m") ? 1e-3 : 1;
	stamp->time_s = (has(match, "minus", "") ? -unit_s : unit_s) *
			(3600 * field(match, "hours") + 60 * field(match, "minutes") +
			 field(match, "seconds"));
	/* `ts -s` drops the fraction unless it is asked for it. */
	stamp->step_s = has(match, "minutes", "") && !has(match, "fraction", "");
	return g_match_info_fetch_pos(match, 0, &stamp->start, &stamp->end);
}

/* A copy of a line as a terminal would show it, with single spaces for all that is blank. */
static char *plain_text(const GRegex *unprinted, const char *bytes, size_t size)
{
	g_autofree char *valid = g_utf8_make_valid(bytes, MIN(size, LINE_BYTES));
	g_autofree char *shown = g_regex_replace_literal(unprinted, valid, -1, 0, "", 0, NULL);
	GString *text = g_string_new(NULL);

	for (const char *at = shown; at && *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		/* That one stands for the noise on a serial line while the power comes up. */
		if (g_unichar_isgraph(character) && character != 0xfffd)
			g_string_append_unichar(text, character);
		else if (text->len && text->str[text->len - 1] != ' ')
			g_string_append_c(text, ' ');
	}
	return g_string_free(text, FALSE);
}

static bool has_letter(const char *text)
{
	for (; *text; text = g_utf8_next_char(text))
		if (g_unichar_isalpha(g_utf8_get_char(text)))
			return true;
	return false;
}

static void set_name(struct bpv_place *place, const char *name)
{
	const char *end;

	if (g_strlcpy(place->name, name, sizeof(place->name)) < sizeof(place->name))
		return;
	g_utf8_validate(name, sizeof(place->name) - sizeof(ELLIPSIS), &end);
	memcpy(place->name + (end - name), ELLIPSIS, sizeof(ELLIPSIS));
}

static const struct row *row_at(const GArray *rows, size_t index)
{
	return &g_array_index(rows, struct row, index);
}

static void clear_row(void *row)
{
	g_free(((struct row *)row)->text);
}

/* A new array of the lines that hold a letter or a digit. */
static GArray *split_rows(const char *bytes, size_t size)
{
	g_autoptr(GRegex) unprinted = g_regex_new(UNPRINTED, 0, 0, NULL);
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	char newline = memchr(bytes, '\n', size) ? '\n' : '\r';

	g_array_set_clear_func(rows, clear_row);
	for (size_t from = 0, number = 1; from < size; number++) {
		const char *end = memchr(bytes + from, newline, size - from) ?: bytes + size;
		struct row row = { number,
				   plain_text(unprinted, bytes + from, end - bytes - from) };

		if (has_letter(row.text) || strpbrk(row.text, G_CSET_DIGITS))
			g_array_append_val(rows, row);
		else
			clear_row(&row);
		from = end - bytes + 1;
	}
	return rows;
}

/* From @first, which follows the heading or has the first time, to before @end, rows need times. */
struct table {
	const struct layout *layout;
	size_t first, end, timed;
	const char *heading; /* of a list, or empty */
};

static struct table find_table(const GArray *rows)
{
	g_autoptr(GRegex) heading = g_regex_new(HEADING, 0, 0, NULL);
	struct table best = { .layout = layouts, .heading = "" };

	for (size_t l = 0; l < G_N_ELEMENTS(layouts) && best.timed < rows->len; l++) {
		g_autoptr(GRegex) time = g_regex_new(layouts[l].time, 0, 0, NULL);
		struct table table = { .layout = &layouts[l], .heading = "" };

		for (size_t i = 0; i < rows->len; i++) {
			if (!g_regex_match(time, row_at(rows, i)->text, 0, NULL))
				continue;
			table.first = table.timed++ ? table.first : i;
			table.end = i + 1;
		}
		if (table.timed > best.timed)
			best = table;
	}
	for (size_t i = best.first; best.layout->bad_time && !*best.heading && i--;) {
		if (g_regex_match(heading, row_at(rows, i)->text, 0, NULL)) {
			best.heading = row_at(rows, i)->text;
			best.first = i + 1;
		}
	}
	return best;
}

/* Only a title, a heading or a footer may have no time. */
static bool may_lack_time(const struct table *table, const GArray *rows, size_t index)
{
	const char *bad_time = table->layout->bad_time;

	if (!bad_time || index + 1 < table->first || index > table->end)
		return true;
	return (index < table->first || index == table->end) &&
	       !g_regex_match_simple(bad_time, row_at(rows, index)->text, 0, 0);
}

/* Leaves out a line without a name. */
static void add_place(GArray *places, const GRegex *around_name, const char *text,
		      const struct stamp *stamp, double edge_s)
{
	g_autofree char *name =
		g_regex_replace_literal(around_name, stamp->start ? text : text + stamp->end,
					stamp->start ?: -1, 0, "", 0, NULL);
	/* Only then is a finding surely after the line. */
	struct bpv_place place = { .time_s = stamp->time_s + stamp->step_s - edge_s };

	if (!name || !has_letter(name))
		return;
	if (places->len)
		place.time_s = MAX(place.time_s,
				   g_array_index(places, struct bpv_place, places->len - 1).time_s);
	set_name(&place, name);
	g_array_append_val(places, place);
}

/* Whether the times are 0, 1, 2 or the like, and each name has another number beside it. */
static bool counts_rows(const GArray *places, double edge_s)
{
	g_autoptr(GRegex) number = g_regex_new(NUMBER_BESIDE_NAME, 0, 0, NULL);

	for (size_t i = 0; i < places->len; i++) {
		const struct bpv_place *place = &g_array_index(places, struct bpv_place, i);
		double offset = place->time_s + edge_s - i;

		if ((offset != 0 && offset != 1) || !g_regex_match(number, place->name, 0, NULL))
			return false;
	}
	return places->len > 1;
}

static bool read_edge(const char *edge, double unit_s, double *edge_s, GError **error)
{
	g_autoptr(GRegex) time = g_regex_new("^[[ ]*" TIME "[] ]*$", 0, 0, NULL);
	struct stamp stamp;

	if (!g_utf8_validate(edge, -1, NULL) || !read_time(time, edge, unit_s, &stamp))
		return bpv_fail(error, "--log-edge: '%s' is no time such as 4.2 or 14:05:04.2",
				edge);
	*edge_s = stamp.time_s;
	return true;
}

static bool read_rows(const GArray *rows, const char *edge, GArray *places, GError **error)
{
	const struct table table = find_table(rows);
	g_autoptr(GRegex) time = g_regex_new(table.layout->time, 0, 0, NULL);
	g_autoptr(GRegex) around_name = g_regex_new(AROUND_NAME, 0, 0, NULL);
	bool in_ms = g_regex_match_simple(MILLISECONDS, table.heading, 0, 0);
	double unit_s = in_ms ? 1e-3 : 1, edge_s = 0, last_s = -G_MAXDOUBLE;

	if (edge && !read_edge(edge, unit_s, &edge_s, error))
		return false;
	for (size_t i = 0; table.timed && i < rows->len; i++) {
		const struct row *row = row_at(rows, i);
		struct stamp stamp;

		if (!read_time(time, row->text, unit_s, &stamp)) {
			if (may_lack_time(&table, rows, i))
				continue;
			return bpv_fail(error,
					"line %zu: '%s' has no time where the others have one",
					row->number, row->text);
		}
		if (stamp.time_s < last_s)
			return bpv_fail(error,
					"line %zu: its time goes back, from %.12g to %.12g s. Give "
					"one boot, in order, with times since its start",
					row->number, last_s, stamp.time_s);
		last_s = stamp.time_s;
		add_place(places, around_name, row->text, &stamp, edge_s);
	}
	if (counts_rows(places, edge_s))
		return bpv_fail(error, "a column counts the rows; keep only the times and names");
	return places->len ||
	       bpv_fail(error, "no line has a time before or after a name, as in \"1.25 init\"");
}

GArray *bpv_console_parse(const char *bytes, size_t size, const char *edge, GError **error)
{
	g_autoptr(GArray) places = bpv_places_new(), rows = NULL;
	g_autofree char *converted = NULL;

	/* PowerShell saves a command's output so. */
	if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
		bytes = converted = g_convert(bytes, size, "UTF-8", "UTF-16", NULL, &size, error);
	if (!bytes)
		return NULL;
	rows = split_rows(bytes, size);
	return read_rows(rows, edge, places, error) ? g_steal_pointer(&places) : NULL;
}

GArray *bpv_console_read(const char *path, const char *edge, GError **error)
{
	g_autoptr(GString) text = bpv_read_file(path, MAX_LOG_BYTES, error);
	GArray *lines = text ? bpv_console_parse(text->str, text->len, edge, error) : NULL;

	if (text && !lines)
		g_prefix_error(error, "%s: ", path);
	return lines;
}

bool bpv_console_is_of(const char *log_path, const char *recording_path)
{
	g_autofree char *log = g_path_get_basename(log_path);
	g_autofree char *recording = g_path_get_basename(recording_path);
	const char *ending = strrchr(log, '.') ?: log + strlen(log);

	return !strncmp(log, recording, ending - log) && recording[ending - log] == '.';
}
