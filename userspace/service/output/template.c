// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "output/template.h"

#include <string.h>

#include "core/error.h"

#define ELLIPSIS "..."
#define MIN_CUT_BYTES 4
#define MAX_CUT_BYTES 1000000

struct walk {
	const json_t *fields;
	bpv_escape_fn *escape; /* NULL if the result is JSON */
	/* While checking: */
	const char *const *names;
	json_t *used;
	GError *error;
};

#define fail(walk, ...) ((walk)->error || bpv_fail(&(walk)->error, __VA_ARGS__))

static json_t *expand(struct walk *walk, const json_t *node);

/* NULL if the field is missing or null. */
static const json_t *look_up(struct walk *walk, const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path ?: "", ".", -1);
	const json_t *value = walk->fields;

	if (walk->names && parts[0] && g_strv_contains(walk->names, parts[0])) {
		json_object_set_new(walk->used, parts[0], json_true());
	} else if (walk->names) {
		g_autofree char *known = g_strjoinv(", ", (char **)walk->names);

		(void)fail(walk, "unknown field \"%s\"; there are: %s", path ?: "", known);
	}
	for (char **part = parts; *part; part++) {
		guint64 index;

		if (json_is_array(value) &&
		    g_ascii_string_to_unsigned(*part, 10, 0, G_MAXINT, &index, NULL))
			value = json_array_get(value, index);
		else
			value = json_object_get(value, *part);
	}
	return json_is_null(value) ? NULL : value;
}

static GString *text_of(const json_t *value)
{
	g_autofree char *dumped = NULL;

	if (!value || json_is_string(value))
		return g_string_new(json_string_value(value));
	dumped = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
	return g_string_new(dumped);
}

static void list_members(GString *text, const json_t *object)
{
	const json_t *member;
	const char *key;

	g_string_truncate(text, 0);
	json_object_foreach((json_t *)object, key, member) {
		g_autoptr(GString) value = text_of(member);

		g_string_append_printf(text, "%s%s: %s", text->len ? "\n" : "", key, value->str);
	}
}

static void escape_for_slack(GString *text)
{
	g_string_replace(text, "&", "&amp;", 0);
	g_string_replace(text, "<", "&lt;", 0);
	g_string_replace(text, ">", "&gt;", 0);
}

static void cut(GString *text, size_t bytes)
{
	const char *end;

	if (text->len <= bytes)
		return;
	g_utf8_validate_len(text->str, bytes - strlen(ELLIPSIS), &end);
	g_string_truncate(text, end - text->str);
	g_string_append(text, ELLIPSIS);
}

/* @words are the field and its filters. */
static void append_field(struct walk *walk, GString *result, char **words)
{
	const json_t *value = look_up(walk, words[0]);
	g_autoptr(GString) text = text_of(value);
	bool for_slack = false;
	guint64 bytes;

	for (size_t i = 1; words[0] && words[i]; i++) {
		if (g_str_equal(words[i], "lines"))
			list_members(text, value);
		else if (g_str_equal(words[i], "slack"))
			for_slack = true;
		else if (g_ascii_string_to_unsigned(words[i], 10, MIN_CUT_BYTES, MAX_CUT_BYTES,
						    &bytes, NULL))
			cut(text, bytes);
		else
			(void)fail(walk, "\"%s\" is not lines, slack or a length of %d or more",
				   words[i], MIN_CUT_BYTES);
	}
	if (for_slack)
		escape_for_slack(text);
	if (walk->escape)
		walk->escape(result, text->str);
	else
		g_string_append(result, text->str);
}

static json_t *expand_string(struct walk *walk, const char *whole)
{
	g_autoptr(GString) result = g_string_new(NULL);
	const char *rest = whole, *open, *close;

	for (; (open = strstr(rest, "{{")); rest = close + strlen("}}")) {
		g_autofree char *inside = NULL;
		g_auto(GStrv) words = NULL;

		close = strstr(open, "}}");
		if (!close) {
			(void)fail(walk, "\"%s\" has no }}", open);
			return NULL;
		}
		inside = g_strndup(open + strlen("{{"), close - open - strlen("{{"));
		words = g_strsplit(inside, "|", -1);
		for (char **word = words; *word; word++)
			g_strstrip(*word);
		/* A field that stands alone keeps its type. */
		if (!walk->escape && open == whole && !close[strlen("}}")] &&
		    g_strv_length(words) == 1)
			return json_deep_copy(look_up(walk, words[0]));
		g_string_append_len(result, rest, open - rest);
		append_field(walk, result, words);
	}
	return json_string(g_string_append(result, rest)->str);
}

static json_t *expand_array(struct walk *walk, const json_t *node)
{
	json_t *result = json_array();
	const json_t *element;
	size_t i;

	/* What expands to NULL is not appended. */
	json_array_foreach(node, i, element)
		json_array_append_new(result, expand(walk, element));
	return result;
}

static const json_t *operand(struct walk *walk, const json_t *node, const char *directive)
{
	const json_t *path = json_object_get(node, directive);

	if (path && !json_is_string(path))
		(void)fail(walk, "%s takes the name of a field", directive);
	return path ? look_up(walk, json_string_value(path)) : NULL;
}

static json_t *expand_switch(struct walk *walk, const json_t *node)
{
	g_autoptr(GString) value = text_of(operand(walk, node, "$switch"));
	const json_t *chosen = *value->str == '$' ? NULL : json_object_get(node, value->str);
	const json_t *branch;
	const char *key;

	if (!walk->names)
		return expand(walk, chosen ?: json_object_get(node, "$default"));
	json_object_foreach((json_t *)node, key, branch) {
		if (*key != '$' || g_str_equal(key, "$default"))
			json_decref(expand(walk, branch));
		else if (!g_str_equal(key, "$switch"))
			(void)fail(walk, "\"%s\" cannot stand beside $switch", key);
	}
	return NULL;
}

static json_t *expand_object(struct walk *walk, const json_t *node)
{
	const json_t *condition = operand(walk, node, "$if"), *member;
	g_autoptr(json_t) merged = json_deep_copy(operand(walk, node, "$merge"));
	const char *key;
	json_t *result;

	if (!walk->names && json_object_get(node, "$if") &&
	    (!condition || json_is_false(condition)))
		return NULL;
	result = json_is_object(merged) ? g_steal_pointer(&merged) : json_object();
	json_object_foreach((json_t *)node, key, member) {
		const char *name = key + (*key == '$');

		if (g_str_equal(key, "$if") || g_str_equal(key, "$merge"))
			continue;
		if (*key == '$' && key[1] != '$')
			(void)fail(walk, "unknown \"%s\"; write $$ for a key that starts with $",
				   key);
		/* A key of the template's own is never a merged one's, even if it is left out. */
		json_object_del(result, name);
		json_object_set_new(result, name, expand(walk, member));
	}
	return result;
}

static json_t *expand(struct walk *walk, const json_t *node)
{
	if (json_is_string(node))
		return expand_string(walk, json_string_value(node));
	if (json_is_array(node))
		return expand_array(walk, node);
	if (json_object_get(node, "$switch"))
		return expand_switch(walk, node);
	return json_is_object(node) ? expand_object(walk, node) : json_deep_copy(node);
}

bool bpv_template_check(const json_t *template, const char *const *names, json_t *used,
			GError **error)
{
	struct walk walk = { .names = names, .used = used };

	json_decref(expand(&walk, template));
	if (walk.error)
		g_propagate_error(error, walk.error);
	return !walk.error;
}

json_t *bpv_template_json(const json_t *template, const json_t *fields)
{
	return expand(&(struct walk){ .fields = fields }, template);
}

char *bpv_template_text(const json_t *template, const json_t *fields, bpv_escape_fn *escape)
{
	struct walk walk = { .fields = fields, .escape = escape };
	g_autoptr(json_t) result = expand(&walk, template);

	return result ? g_string_free(text_of(result), false) : NULL;
}
