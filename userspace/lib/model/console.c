// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "model/console.h"

#include <string.h>

#include "core/error.h"
#include "core/file.h"
#include "model/places.h"

#define MAX_LOG_BYTES (4 << 20)
/* Of a longer line, no more could end up in its name. */
#define LINE_BYTES 400
#define ELLIPSIS "..."

/* 1.5, 1,5 s, 1500ms, 00:01.5 or 00:00:01.5, after a date or not. */
#define DATE "(?:\\d{4}-\\d\\d-\\d\\d[ T]|\\pL{3} +\\d\\d? )(?=\\d+:)"
#define TIME                                                                          \
	"(?:" DATE ")?(?<minus>-)?(?:(?:(?<hours>\\d{1,2}):)?(?<minutes>\\d{1,2}):)?" \
	"(?<seconds>\\d{1,10}(?<fraction>[.,]\\d+)?(?:[eE][-+]?\\d\\d?)?)(?: ?(?<unit>m?s))?"
/* In brackets, grabserial adds the time since the line before. */
#define STAMP "^[ ,;\"]*(?:\\[ *)?" TIME "(?:(?: +\\d+\\.\\d+)?\\]|\"?(?:[ ,;]|: |$))"
/* A terminal's colours and movements, and what else does not print. */
#define UNPRINTED "\\e\\[[0-?]*[ -/]*[@-~]|\\e[()]?[0-~]"
/* Separators and quotes around a name, and the kernel's own time. */
#define AROUND_NAME "^[ ,;\"]*(?:\\[ *\\d+\\.\\d+\\] *)?|[ ,;\"]+$"

struct parser {
	GRegex *stamp, *unprinted, *around_name;
	double edge_s, last_s;
	GArray *lines;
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

/* Returns what follows the time at the start of @text, or NULL. It may be @doubt_s early. */
static const char *read_time(const GRegex *stamp, const char *text, double *time_s, double *doubt_s)
{
	g_autoptr(GMatchInfo) match = NULL;
	int end;

	if (!g_regex_match(stamp, text, 0, &match))
		return NULL;
	*time_s = 3600 * field(match, "hours") + 60 * field(match, "minutes") +
		  field(match, "seconds");
	*time_s *= (has(match, "minus", "") ? -1 : 1) * (has(match, "unit", "m") ? 1e-3 : 1);
	/* `ts -s` drops the fraction unless it is asked for it. */
	*doubt_s = has(match, "minutes", "") && !has(match, "fraction", "");
	g_match_info_fetch_pos(match, 0, NULL, &end);
	return text + end;
}

/* A copy of a line as a terminal would show it, with single spaces for all that is blank. */
static char *plain_text(const struct parser *parser, const char *bytes, size_t size)
{
	g_autofree char *valid = g_utf8_make_valid(bytes, MIN(size, LINE_BYTES));
	g_autofree char *shown =
		g_regex_replace_literal(parser->unprinted, valid, -1, 0, "", 0, NULL);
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

static bool take_line(struct parser *parser, const char *bytes, size_t size, GError **error)
{
	g_autofree char *text = plain_text(parser, bytes, size), *name = NULL;
	struct bpv_place place = { 0 };
	double time_s, doubt_s;
	const char *rest = read_time(parser->stamp, text, &time_s, &doubt_s);

	if (!rest)
		return true;
	if (time_s < parser->last_s)
		return bpv_fail(
			error,
			"its time goes back, from %.12g to %.12g s. Give one boot, in order, "
			"with times since its start",
			parser->last_s, time_s);
	parser->last_s = time_s;
	name = g_regex_replace_literal(parser->around_name, rest, -1, 0, "", 0, NULL);
	if (!name || !has_letter(name))
		return true;
	/* Only then is a finding surely after the line. */
	place.time_s = time_s + doubt_s - parser->edge_s;
	if (parser->lines->len)
		place.time_s = MAX(place.time_s, g_array_index(parser->lines, struct bpv_place,
							       parser->lines->len - 1)
							 .time_s);
	set_name(&place, name);
	g_array_append_val(parser->lines, place);
	return true;
}

static bool take_lines(struct parser *parser, const char *bytes, size_t size, GError **error)
{
	char newline = memchr(bytes, '\n', size) ? '\n' : '\r';

	for (size_t from = 0, number = 1; from < size; number++) {
		const char *end = memchr(bytes + from, newline, size - from) ?: bytes + size;

		if (!take_line(parser, bytes + from, end - bytes - from, error)) {
			g_prefix_error(error, "line %zu: ", number);
			return false;
		}
		from = end - bytes + 1;
	}
	return parser->lines->len ||
	       bpv_fail(error,
			"no line has a time and then a name, as in \"1.25 Starting kernel\"");
}

static bool take_edge(struct parser *parser, const char *edge, GError **error)
{
	g_autofree char *text = plain_text(parser, edge, strlen(edge));
	double doubt_s;

	return !g_strcmp0(read_time(parser->stamp, text, &parser->edge_s, &doubt_s), "") ||
	       bpv_fail(error, "--log-edge: '%s' is no time such as 4.2 or 14:05:04.2", edge);
}

GArray *bpv_console_parse(const char *bytes, size_t size, const char *edge, GError **error)
{
	g_autoptr(GRegex) stamp = g_regex_new(STAMP, 0, 0, NULL);
	g_autoptr(GRegex) unprinted = g_regex_new(UNPRINTED, 0, 0, NULL);
	g_autoptr(GRegex) around_name = g_regex_new(AROUND_NAME, 0, 0, NULL);
	g_autoptr(GArray) lines = bpv_places_new();
	struct parser parser = { stamp, unprinted, around_name, 0, -G_MAXDOUBLE, lines };
	g_autofree char *converted = NULL;

	/* PowerShell saves a command's output so. */
	if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
		bytes = converted = g_convert(bytes, size, "UTF-8", "UTF-16", NULL, &size, error);
	if (!bytes || (edge && !take_edge(&parser, edge, error)) ||
	    !take_lines(&parser, bytes, size, error))
		return NULL;
	return g_steal_pointer(&lines);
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
