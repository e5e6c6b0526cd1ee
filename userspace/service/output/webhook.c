// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Posts each event. Only a 2xx answer counts, and redirects are not followed. */
#include <string.h>

#include <curl/curl.h>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "output/endpoint.h"
#include "output/kinds.h"
#include "output/private.h"
#include "output/post.h"

#define READ_ANSWER_BYTES 65536
#define SHOWN_ANSWER_CHARACTERS 300
#define MIN_SECRET_BYTES 8 /* of a part of the URL or of a header */
#define LONGEST_PAUSE_S 86400

struct webhook_values {
	struct bpv_endpoint_values endpoint;
	const char *token, *token_file;
	const char *template, *template_file;
	const json_t *headers;
	const char *severity;
	double timeout_s;
};

static const struct bpv_setting settings[] = {
	BPV_ENDPOINT_SETTINGS("url"),
	BPV_SETTING(webhook_values, "token", SECRET, token),
	BPV_SETTING(webhook_values, "token_file", TEXT, token_file),
	BPV_SETTING(webhook_values, "template", TEXT, template),
	BPV_SETTING(webhook_values, "template_file", TEXT, template_file),
	BPV_SETTING(webhook_values, "header.", SECRET, headers),
	BPV_SETTING(webhook_values, "severity", TEXT, severity),
	BPV_SETTING(webhook_values, "timeout", SECONDS, timeout_s, .preset = "10", .min = 0.1,
		    .max = 600),
	{},
};

struct webhook {
	struct bpv_endpoint *endpoint;
	char *token;
	double timeout_s;
	CURL *curl; /* keeps the connection between events */
	struct bpv_post *post;
	GPtrArray *secrets; /* which an answer might repeat */
	GString *answer;
	char problem[CURL_ERROR_SIZE];
};

static size_t keep_answer(char *bytes, size_t size, size_t count, void *data)
{
	GString *answer = data;

	g_string_append_len(answer, bytes, MIN(size * count, READ_ANSWER_BYTES - answer->len));
	return size * count;
}

static void set_credentials(CURL *curl, const struct bpv_endpoint *endpoint, const char *token)
{
	if (endpoint->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(curl, CURLOPT_SSLCERT, endpoint->cert_file);
	curl_easy_setopt(curl, CURLOPT_SSLKEY, endpoint->key_file);
	curl_easy_setopt(curl, CURLOPT_USERNAME, endpoint->username);
	curl_easy_setopt(curl, CURLOPT_PASSWORD, endpoint->password);
	if (token) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
	}
}

static void start(void *destination, struct bpv_outbox *outbox)
{
	struct webhook *webhook = destination;
	CURL *curl = curl_easy_init();

	webhook->curl = curl;
	curl_easy_setopt(curl, CURLOPT_URL, webhook->endpoint->urls);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "bpv/" BPV_VERSION);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(webhook->timeout_s * 1000));
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_answer);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, webhook->answer);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, webhook->problem);
	/* A proxy would carry off the machine what was meant to stay on it. */
	if (bpv_host_is_loopback(webhook->endpoint->addresses[0].host))
		curl_easy_setopt(curl, CURLOPT_PROXY, "");
	set_credentials(curl, webhook->endpoint,
			bpv_post_uses_token(webhook->post) ? NULL : webhook->token);
}

/* The start of the answer's body, on one line and without secrets. */
static char *quote_answer(const struct webhook *webhook)
{
	g_autofree char *valid = g_utf8_make_valid(webhook->answer->str, -1);
	g_autoptr(GString) text = g_string_new(valid);
	g_autofree char *start = NULL;

	for (size_t i = 0; i < webhook->secrets->len; i++)
		g_string_replace(text, webhook->secrets->pdata[i], "(hidden)", 0);
	start = g_utf8_substring(text->str, 0,
				 MIN(g_utf8_strlen(text->str, -1), SHOWN_ANSWER_CHARACTERS));
	return bpv_printable(g_strstrip(g_strdelimit(start, "\t\r\n", ' ')));
}

/* These blame the request. The others blame the token, the URL or the moment, whatever is sent. */
static bool blames_event(long status)
{
	return status == 400 || status == 409 || status == 413 || status == 415 || status == 422 ||
	       status == 431;
}

static void explain(const struct webhook *webhook, long status, struct bpv_failure *failure)
{
	g_autofree char *answer = quote_answer(webhook);
	GString *reason = g_string_new(NULL);
	curl_off_t pause_s = 0;

	curl_easy_getinfo(webhook->curl, CURLINFO_RETRY_AFTER, &pause_s);
	failure->pause_s = CLAMP(pause_s, 0, LONGEST_PAUSE_S);
	failure->for_good = blames_event(status) && !failure->pause_s;
	g_string_printf(reason, "the receiver answered HTTP %ld", status);
	if (failure->pause_s)
		g_string_append_printf(reason, " and asked for a pause of %.0f s",
				       failure->pause_s);
	if (*answer)
		g_string_append_printf(reason, ": %s", answer);
	failure->reason = g_string_free(reason, false);
}

static CURLcode transfer(struct webhook *webhook, char **lines, const char *body)
{
	struct curl_slist *headers = NULL;
	CURLcode result;

	for (; *lines; lines++)
		headers = curl_slist_append(headers, *lines);
	g_string_truncate(webhook->answer, 0);
	curl_easy_setopt(webhook->curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDS, body);
	result = curl_easy_perform(webhook->curl);
	curl_slist_free_all(headers);
	return result;
}

static bool deliver(void *destination, const json_t *event, struct bpv_failure *failure)
{
	struct webhook *webhook = destination;
	g_auto(GStrv) headers = NULL;
	g_autofree char *body = bpv_post_fill(webhook->post, event, webhook->token, &headers);
	CURLcode result;
	long status;

	if (!body)
		return true;
	result = transfer(webhook, headers, body);
	curl_easy_getinfo(webhook->curl, CURLINFO_RESPONSE_CODE, &status);
	/* A receiver may answer and hang up before it has read a body that is too large. */
	if (status >= 300)
		explain(webhook, status, failure);
	else if (result != CURLE_OK)
		failure->reason =
			g_strdup(*webhook->problem ? webhook->problem : curl_easy_strerror(result));
	return !failure->reason;
}

static void clear(void *destination)
{
	struct webhook *webhook = destination;

	curl_easy_cleanup(webhook->curl);
	bpv_post_free(webhook->post);
	bpv_endpoint_unref(webhook->endpoint);
	g_ptr_array_unref(webhook->secrets);
	g_string_free(webhook->answer, true);
	g_free(webhook->token);
}

static void add_secret_parts(struct webhook *webhook, const char *text)
{
	g_auto(GStrv) parts = g_strsplit_set(text ?: "", "/?&=:@ ", -1);

	for (char **part = parts; *part; part++)
		if (strlen(*part) >= MIN_SECRET_BYTES &&
		    g_ascii_strcasecmp(*part, webhook->endpoint->addresses[0].host))
			g_ptr_array_add(webhook->secrets, g_strdup(*part));
}

static int longest_first(const void *a, const void *b)
{
	return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

static bool take_secrets(struct webhook *webhook, const struct bpv_section *section,
			 const struct webhook_values *values, GError **error)
{
	if (!bpv_secret_read(section, "token", values->token, values->token_file, &webhook->token,
			     error))
		return false;
	if (!webhook->token && bpv_post_uses_token(webhook->post))
		return bpv_section_fail(section, NULL, error,
					"the template or a header needs a token or token_file");
	if (webhook->token)
		g_ptr_array_add(webhook->secrets, g_strdup(webhook->token));
	if (webhook->endpoint->password)
		g_ptr_array_add(webhook->secrets, g_strdup(webhook->endpoint->password));
	add_secret_parts(webhook, webhook->endpoint->urls);
	g_ptr_array_sort(webhook->secrets, longest_first); /* one may hold another */
	return true;
}

static bool take_headers(struct webhook *webhook, const struct bpv_section *section,
			 const json_t *headers, GError **error)
{
	g_autoptr(GError) cause = NULL;
	const json_t *value;
	const char *name;

	json_object_foreach((json_t *)headers, name, value) {
		/* The configuration's keys have _ for each -. */
		g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
		g_autofree char *key = g_strconcat("header.", name, NULL);

		/* The complaint about a field would quote the value, which is secret. */
		if (!bpv_post_set_header(webhook->post, dashed, value, &cause))
			return bpv_section_fail(section, key, error, "%s: %s", key,
						strstr(json_string_value(value), "{{") ?
							"its name or a {{field}} in it is wrong" :
							cause->message);
		add_secret_parts(webhook, json_string_value(value));
	}
	return true;
}

static bool take_template(struct webhook *webhook, const struct bpv_section *section,
			  const struct webhook_values *values, GError **error)
{
	const char *file = values->template_file, *text = BPV_PLAIN_TEMPLATE;
	g_autoptr(GString) contents = NULL;
	g_autoptr(GError) cause = NULL;

	if (file && values->template)
		return bpv_section_fail(section, "template_file", error,
					"give template or template_file, not both");
	if (values->template)
		text = bpv_shipped_template(values->template, &cause);
	else if (file)
		contents = bpv_read_file(file, BPV_MAX_TEMPLATE_BYTES, &cause);
	if (cause)
		return bpv_section_fail(section, file ? "template_file" : "template", error, "%s",
					cause->message);
	webhook->post = contents ? bpv_post_new(contents->str, contents->len, &cause) :
				   bpv_post_new(text, strlen(text), &cause);
	return webhook->post ||
	       bpv_section_fail(section, "template_file", error, "%s: %s", file, cause->message);
}

bool bpv_webhook_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	static const struct bpv_destination_ops ops = {
		.start = start,
		.deliver = deliver,
		.clear = clear,
	};
	g_autofree char *name = bpv_destination_name("webhook", section);
	struct webhook *webhook = g_atomic_rc_box_new0(struct webhook);
	struct bpv_outbox *outbox = bpv_outputs_add(outputs, name, &ops, webhook);
	struct webhook_values values = {};

	webhook->secrets = g_ptr_array_new_with_free_func(g_free);
	webhook->answer = g_string_new(NULL);
	if (!bpv_section_take(section, settings, &values, error))
		return false;
	if (values.template || values.template_file)
		bpv_outbox_follow_incidents(outbox);
	webhook->timeout_s = values.timeout_s;
	webhook->endpoint = bpv_endpoint_new(section, BPV_PROTOCOL_HTTP, &values.endpoint, error);
	if (!webhook->endpoint || !take_template(webhook, section, &values, error))
		return false;
	bpv_outbox_repeat_incidents(outbox, bpv_post_repeat_s(webhook->post));
	return take_headers(webhook, section, values.headers, error) &&
	       take_secrets(webhook, section, &values, error) &&
	       bpv_outbox_set_severity(outbox, section,
				       values.severity ?: bpv_post_severity(webhook->post), error);
}
