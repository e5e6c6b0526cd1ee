// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "output/post.h"

#include <string.h>

#include "core/error.h"
#include "core/text.h"
#include "event/event.h"
#include "output/template.h"

#define BOM "\xef\xbb\xbf"
#define HEADER_NAME "^[-!#$%&'*+.^_`|~0-9A-Za-z]+\\z" /* a token of RFC 9110 */

struct bpv_post {
	json_t *body;
	json_t *headers; /* by their names in lower case */
	json_t *used; /* the names of the fields */
	char *severity;
	double repeat_s;
	bpv_escape_fn *escape; /* NULL for JSON */
};

/* clang-format off */
static const char *const names[] = {
	"id", "time", "gateway", "device", "code", "severity", "message", "status", "labels", "link",
	"boot", "boot_time", "trigger", "final", "verdict", "score", "mode", "reason", "findings",
	"model", "firmware", "user", "note",
	"event", "incident", "subject", "title", "time_ms", "token", "version", NULL,
};
/* clang-format on */

static void escape_text(GString *text, const char *value)
{
	g_autofree char *printable = bpv_printable(value);

	g_string_append(text, printable);
}

static void escape_form(GString *text, const char *value)
{
	g_string_append_uri_escaped(text, value, NULL, false);
}

static void escape_markup(GString *text, const char *value)
{
	g_autofree char *printable = bpv_printable(value);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);

	g_string_append(text, escaped);
}

static bool take_content_type(struct bpv_post *post, const char *type, GError **error)
{
	static const struct {
		const char *pattern;
		bpv_escape_fn *escape;
	} types[] = {
		{ "^[^;]*json", NULL },
		{ "^text/plain", escape_text },
		{ "^application/x-www-form-urlencoded", escape_form },
		{ "^[^;]*(xml|html)", escape_markup },
	};

	for (size_t i = 0; type && !strstr(type, "{{") && i < G_N_ELEMENTS(types); i++) {
		if (g_regex_match_simple(types[i].pattern, type, G_REGEX_CASELESS, 0)) {
			post->escape = types[i].escape;
			if (post->escape && !json_is_string(post->body) &&
			    !json_object_get(post->body, "$switch"))
				return bpv_fail(error, "a body of the type %s must be a string",
						type);
			return true;
		}
	}
	return bpv_fail(error, "values can be escaped only for a Content-Type of JSON, "
			       "text/plain, a form, XML or HTML");
}

bool bpv_post_set_header(struct bpv_post *post, const char *name, const json_t *value,
			 GError **error)
{
	g_autofree char *key = g_ascii_strdown(name, -1);

	if (!g_regex_match_simple(HEADER_NAME, name, 0, 0))
		return bpv_fail(error, "\"%s\" cannot be a header's name", name);
	if (g_str_equal(key, "content-length") || g_str_equal(key, "transfer-encoding"))
		return bpv_fail(error, "%s follows from the body", name);
	if (!bpv_template_check(value, names, post->used, error) ||
	    (g_str_equal(key, "content-type") &&
	     !take_content_type(post, json_string_value(value), error)))
		return false;
	json_object_set_new(post->headers, key, json_deep_copy(value));
	return true;
}

static bool take_envelope(struct bpv_post *post, json_t *envelope, GError **error)
{
	const char *severity = "info", *comment, *name;
	json_t *body, *headers = NULL, *value;
	json_error_t fault;

	if (json_unpack_ex(envelope, &fault, JSON_STRICT, "{so s?o s?s s?s s?F}", "$body", &body,
			   "$headers", &headers, "$severity", &severity, "$comment", &comment,
			   "$repeat", &post->repeat_s) ||
	    (post->repeat_s && !(post->repeat_s >= 1 && post->repeat_s <= BPV_MAX_REPEAT_S)) ||
	    (headers && !json_is_object(headers)))
		return bpv_fail(
			error,
			"beside $body, there can be only the object $headers, "
			"the strings $severity and $comment, and up to a day of seconds as $repeat");
	post->body = json_incref(body);
	post->severity = g_strdup(severity);
	json_object_foreach(headers, name, value)
		if (!bpv_post_set_header(post, name, value, error))
			return false;
	return true;
}

struct bpv_post *bpv_post_new(const char *template, size_t size, GError **error)
{
	g_autoptr(bpv_post) post = g_new0(struct bpv_post, 1);
	size_t mark = size >= strlen(BOM) && !memcmp(template, BOM, strlen(BOM)) ? strlen(BOM) : 0;
	json_error_t fault;
	g_autoptr(json_t) root = json_loadb(template + mark, size - mark,
					    JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault);
	g_autoptr(json_t) envelope = NULL;

	if (!root) {
		g_set_error(error, BPV_ERROR, 0,
			    "line %d: %s; a template is JSON, with each {{field}} in a string",
			    fault.line, fault.text);
		return NULL;
	}
	envelope = json_object_get(root, "$body") ? json_incref(root) :
						    json_pack("{sO}", "$body", root);
	post->headers = json_pack("{ss}", "content-type", "application/json");
	post->used = json_object();
	if (!take_envelope(post, envelope, error) ||
	    !bpv_template_check(post->body, names, post->used, error))
		return NULL;
	return g_steal_pointer(&post);
}

void bpv_post_free(struct bpv_post *post)
{
	if (!post)
		return;
	json_decref(post->body);
	json_decref(post->headers);
	json_decref(post->used);
	g_free(post->severity);
	g_free(post);
}

const char *bpv_post_severity(const struct bpv_post *post)
{
	return post->severity;
}

double bpv_post_repeat_s(const struct bpv_post *post)
{
	return post->repeat_s;
}

bool bpv_post_uses_token(const struct bpv_post *post)
{
	return json_object_get(post->used, "token");
}

static json_t *fields_of(const json_t *event, const char *token)
{
	const json_t *incident = json_object_get(event, "incident");
	const char *action = bpv_text_at(incident, "action"),
		   *device = bpv_text_at(event, "device");
	const char *stage = !g_strcmp0(action, "close")	 ? "Resolved: " :
			    !g_strcmp0(action, "update") ? "Update: " :
							   "";
	g_autofree char *subject = g_strconcat(device ?: "", device ? " at " : "",
					       bpv_text_at(event, "gateway"), NULL);
	json_int_t time_ms = bpv_time_at(event, "time") / 1000;
	json_t *fields = json_copy((json_t *)event);

	json_object_update_new(
		fields,
		json_pack("{sO ss so sI so ss}", "event", event, "subject", subject, "title",
			  json_sprintf("%s%s: %s", stage, subject,
				       bpv_text_at(incident ?: event, "code")),
			  "time_ms", time_ms, "token", token ? bpv_json_text(token) : json_null(),
			  "version", BPV_VERSION));
	return fields;
}

static char **fill_headers(const struct bpv_post *post, const json_t *fields)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	const json_t *template;
	const char *name;

	json_object_foreach(post->headers, name, template) {
		g_autofree char *value = bpv_template_text(template, fields, escape_text);
		g_autofree char *line = NULL;

		if (!value || !*g_strstrip(g_strdelimit(value, "\r\n", ' ')))
			continue;
		line = g_strconcat(name, ": ", value, NULL);
		g_strv_builder_add(lines, line);
	}
	return g_strv_builder_end(lines);
}

char *bpv_post_fill(const struct bpv_post *post, const json_t *event, const char *token,
		    char ***headers)
{
	g_autoptr(json_t) fields = fields_of(event, token);
	g_autoptr(json_t) body = NULL;

	*headers = fill_headers(post, fields);
	if (post->escape)
		return bpv_template_text(post->body, fields, post->escape);
	body = bpv_template_json(post->body, fields);
	return body ? json_dumps(body, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
}
