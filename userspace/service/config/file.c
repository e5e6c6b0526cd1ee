// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From the file's text to sections and entries. */
#include <string.h>

#include "config/private.h"
#include "core/error.h"
#include "core/file.h"

#define MAX_FILE_BYTES (256 << 10)
#define MAX_LINE_BYTES 4094
#define MAX_SECTIONS 512
#define MAX_ENTRIES 64 /* in a section */
#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text that is copied from a page */
#define TRAILING_COMMENT "^([^\"']*|\"[^\"]*\"\\s*)\\s[#;]"

struct parser {
	struct bpv_config *config;
	struct bpv_section *section;
	int line;
};

static void clear_entry(void *data)
{
	struct bpv_entry *entry = data;

	g_free(entry->key);
	g_free(entry->value);
}

static void free_section(void *data)
{
	struct bpv_section *section = data;

	g_array_unref(section->entries);
	json_decref(section->families);
	g_free(section->kind);
	g_free(section->name);
	g_free(section);
}

static struct bpv_section *add_section(struct bpv_config *config, const char *kind,
				       const char *name, int line)
{
	struct bpv_section *section = g_new(struct bpv_section, 1);

	*section = (struct bpv_section){
		.config = config,
		.kind = g_strdup(kind),
		.name = g_strdup(name),
		.line = line,
		.entries = g_array_new(FALSE, FALSE, sizeof(struct bpv_entry)),
		.families = json_object(),
	};
	g_array_set_clear_func(section->entries, clear_entry);
	g_ptr_array_add(config->sections, section);
	return section;
}

struct bpv_section *bpv_config_next(struct bpv_config *config, const char *kind,
				    const struct bpv_section *previous)
{
	for (size_t i = 0; i < config->sections->len; i++) {
		struct bpv_section *section = config->sections->pdata[i];

		if (!previous && g_str_equal(section->kind, kind))
			return section;
		if (section == previous)
			previous = NULL;
	}
	return NULL;
}

static struct bpv_section *find_section(struct bpv_config *config, const char *kind,
					const char *name)
{
	struct bpv_section *section = NULL;

	while ((section = bpv_config_next(config, kind, section)) && g_strcmp0(section->name, name))
		;
	return section;
}

struct bpv_section *bpv_config_section(struct bpv_config *config, const char *kind)
{
	return find_section(config, kind, NULL) ?: add_section(config, kind, NULL, 0);
}

const struct bpv_entry *bpv_section_entry(const struct bpv_section *section, const char *key)
{
	for (size_t i = 0; key && i < section->entries->len; i++) {
		const struct bpv_entry *entry =
			&g_array_index(section->entries, struct bpv_entry, i);

		if (g_str_equal(entry->key, key))
			return entry;
	}
	return NULL;
}

/* A copy without the quotes, if they are around all of it. */
static char *unquote(const char *text)
{
	size_t length = strlen(text);

	if (text[0] == '"' && strchr(text + 1, '"') == text + length - 1)
		return g_strndup(text + 1, length - 2);
	return g_strdup(text);
}

static bool open_section(struct parser *parser, char *line, GError **error)
{
	char *end = strrchr(line, ']'), *word = line + 1;
	g_autofree char *kind = NULL, *name = NULL;
	const struct bpv_section *twin;
	size_t length;

	if (!end || !strchr("#;", *g_strchug(end + 1)))
		return bpv_fail(error, "expected [section] or [section NAME]");
	*end = '\0';
	length = strcspn(g_strstrip(word), " \t");
	kind = g_ascii_strdown(word, length);
	if (word[length]) {
		name = unquote(g_strchug(word + length));
		if (!bpv_name_check(name, error))
			return false;
	}
	twin = find_section(parser->config, kind, name);
	if (twin)
		return bpv_fail(error, "this section is already at line %d", twin->line);
	if (parser->config->sections->len == MAX_SECTIONS)
		return bpv_fail(error, "more than %d sections", MAX_SECTIONS);
	parser->section = add_section(parser->config, kind, name, parser->line);
	return true;
}

/* What follows a value is no comment: commands and passwords may hold any character. */
static bool add_entry(struct parser *parser, char *line, GError **error)
{
	char *value = strpbrk(line, "=:");
	g_autofree char *key = NULL;
	const struct bpv_entry *twin;
	struct bpv_entry entry;

	if (!value)
		return bpv_fail(error, "expected \"setting = value\"");
	*value++ = '\0';
	g_strchug(value);
	key = g_strdelimit(g_ascii_strdown(g_strchomp(line), -1), "-", '_');
	if (!parser->section)
		return bpv_fail(error, "\"%s\" comes before any [section]", line);
	twin = bpv_section_entry(parser->section, key);
	if (twin)
		return bpv_fail(error, "\"%s\" is already set at line %d", key, twin->line);
	if (parser->section->entries->len == MAX_ENTRIES)
		return bpv_fail(error, "more than %d settings in a section", MAX_ENTRIES);
	entry = (struct bpv_entry){ g_steal_pointer(&key), unquote(value), parser->line,
				    g_regex_match_simple(TRAILING_COMMENT, value, 0, 0) };
	g_array_append_val(parser->section->entries, entry);
	return true;
}

static bool take_line(struct parser *parser, char *line, GError **error)
{
	if (strlen(line) > MAX_LINE_BYTES)
		return bpv_fail(error, "the line is longer than %d bytes", MAX_LINE_BYTES);
	for (char *space = line; (space = strstr(space, NO_BREAK_SPACE));)
		space[0] = space[1] = ' ';
	if (*g_strstrip(line) == '[')
		return open_section(parser, line, error);
	return !*line || *line == '#' || *line == ';' || add_entry(parser, line, error);
}

static bool parse(struct bpv_config *config, const char *text, GError **error)
{
	struct parser parser = { .config = config };

	while (*text) {
		g_autofree char *line = g_strndup(text, strcspn(text, "\r\n"));

		text += strlen(line);
		text += *text == '\r';
		text += *text == '\n';
		parser.line++;
		if (!take_line(&parser, line, error)) {
			g_prefix_error(error, "%s:%d: ", config->path, parser.line);
			return false;
		}
	}
	return true;
}

static bool check_text(const char *path, const GString *text, GError **error)
{
	const char *end;
	int line = 1;

	if (g_utf8_validate_len(text->str, text->len, &end))
		return true;
	for (const char *at = text->str; (at = memchr(at, '\n', end - at)); at++)
		line++;
	return bpv_fail(error, "%s:%d: the text is not UTF-8", path, line);
}

struct bpv_config *bpv_config_read(const char *path, GError **error)
{
	g_autoptr(bpv_config) config = g_new0(struct bpv_config, 1);
	g_autoptr(GString) text = bpv_read_file(path, MAX_FILE_BYTES, error);

	config->path = g_strdup(path);
	config->sections = g_ptr_array_new_with_free_func(free_section);
	if (!text || !check_text(path, text, error) || !parse(config, text->str, error))
		return NULL;
	return g_steal_pointer(&config);
}

void bpv_config_free(struct bpv_config *config)
{
	if (!config)
		return;
	g_ptr_array_unref(config->sections);
	g_free(config->path);
	g_free(config);
}
