// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/web.h"

#include <string.h>

#include <event2/buffer.h>
#include <event2/http.h>

#include "core/job.h"
#include "output/endpoint.h"
#include "web/parts.h"
#include "web/port.h"

#define MIN_TOKEN_LENGTH 16
#define MAX_HEADER_BYTES 16384
#define MAX_WAITING 32
#define IDLE_LIMIT_S 15
#define HTTP_UNAUTHORIZED 401
#define HTML "text/html; charset=utf-8"
#define TEXT "text/plain; charset=utf-8"

static char *view_script(struct bpv_view *view, GError **error)
{
	return g_strdup(bpv_refresh_script);
}

static const struct route {
	const char *path, *type;
	bpv_view_fn *render;
} routes[] = {
	{ "/", HTML, bpv_view_overview },
	{ "/device", HTML, bpv_view_device },
	{ "/boot", HTML, bpv_view_boot },
	{ "/gateways", HTML, bpv_view_gateways },
	{ "/refresh.js", "text/javascript; charset=utf-8", view_script },
	{ "/metrics", "text/plain; version=0.0.4; charset=utf-8", bpv_view_metrics },
};

struct web_values {
	const char *listen, *token, *token_file;
	bool allow_plaintext;
};

static const struct bpv_setting settings[] = {
	BPV_SETTING(web_values, "listen", TEXT, listen, .preset = "127.0.0.1:9712"),
	BPV_SETTING(web_values, "token", SECRET, token),
	BPV_SETTING(web_values, "token_file", TEXT, token_file),
	BPV_SETTING(web_values, "allow_plaintext", FLAG, allow_plaintext),
	{},
};

struct bpv_web {
	struct bpv_port *port;
	char *token_digest;
	bool fleet;
	const struct bpv_output_host *host;
	struct bpv_outputs *outputs;
	struct evhttp *http;
	GQueue waiting; /* requests; the job is making the first one's answer */
	struct bpv_job *job;
	json_t *event_counts;
	int64_t counted_seq;
};

struct answer {
	const struct route *route;
	char *store_path;
	bool store_behind, store_blind;
	struct bpv_view view;
	char *body;
	GError *error;
	struct bpv_web *web; /* not for the thread */
};

static void reply(struct evhttp_request *request, int status, const char *type, const char *body)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evhttp_add_header(headers, "Content-Type", type);
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_add_header(headers, "Content-Security-Policy",
			  BPV_WEB_POLICY "; frame-ancestors 'none'");
	evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
	evhttp_send_reply(request, status, NULL, NULL);
}

/* The way back is relative, because a reverse proxy may serve the pages under any path. */
static void reply_error(struct evhttp_request *request, int status, const char *cause)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	GString *page = bpv_web_page(status == HTTP_NOTFOUND ? "Not found" : "Error", NULL, false);
	g_autofree char *body = NULL;

	bpv_markup(page, "<p>%s</p>\n<p><a href=\"./", cause);
	for (const char *at = path; *at && (at = strchr(at + 1, '/'));)
		g_string_append(page, "../");
	g_string_append(page, "\">All devices</a></p>\n");
	body = bpv_page_finish(page);
	reply(request, status, HTML, body);
}

static const struct route *route_of(struct evhttp_request *request)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));

	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
		if (!g_strcmp0(path, routes[i].path))
			return &routes[i];
	return NULL;
}

/* An empty parameter is as good as none. */
static json_t *parameters_of(struct evhttp_request *request)
{
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	json_t *parameters = json_object();
	GUriParamsIter cursor;
	char *key, *value;

	g_uri_params_iter_init(&cursor, query ?: "", -1, "&", G_URI_PARAMS_WWW_FORM);
	while (g_uri_params_iter_next(&cursor, &key, &value, NULL)) {
		if (*value)
			json_object_set_new(parameters, key, bpv_json_text(value));
		g_free(key);
		g_free(value);
	}
	return parameters;
}

static void answer_make(void *data)
{
	struct answer *answer = data;
	g_autoptr(bpv_store) store =
		bpv_store_open(answer->store_path, BPV_STORE_READ, &answer->error);

	if (!store)
		return;
	bpv_store_set_behind(store, answer->store_behind);
	bpv_store_set_blind(store, answer->store_blind);
	answer->view.store = store;
	answer->body = answer->route->render(&answer->view, &answer->error);
}

static void serve_next(struct bpv_web *web);

static void answer_send(void *data)
{
	struct answer *answer = data;
	struct bpv_web *web = answer->web;
	struct evhttp_request *request = g_queue_pop_head(&web->waiting);

	web->job = NULL;
	json_object_update(web->event_counts, answer->view.event_counts);
	web->counted_seq = answer->view.counted_seq;
	if (answer->body)
		reply(request, HTTP_OK, answer->route->type, answer->body);
	else if (g_error_matches(answer->error, BPV_STORE_ERROR, BPV_STORE_MISSING))
		reply_error(request, HTTP_NOTFOUND, answer->error->message);
	else
		reply_error(request, HTTP_INTERNAL, answer->error->message);
	serve_next(web);
}

static void answer_free(void *data)
{
	struct answer *answer = data;

	json_decref(answer->view.parameters);
	json_decref(answer->view.outputs);
	json_decref(answer->view.event_counts);
	g_free(answer->view.name);
	g_free(answer->store_path);
	g_free(answer->body);
	g_clear_error(&answer->error);
	g_free(answer);
}

static struct answer *answer_new(struct bpv_web *web, struct evhttp_request *request)
{
	struct answer *answer = g_new0(struct answer, 1);

	answer->web = web;
	answer->route = route_of(request);
	answer->store_path = g_strdup(bpv_store_path(web->host->store));
	answer->store_behind = bpv_store_is_behind(web->host->store);
	answer->store_blind = bpv_store_is_blind(web->host->store);
	answer->view = (struct bpv_view){
		.fleet = web->fleet,
		.name = g_strdup(web->host->name),
		.parameters = parameters_of(request),
		.outputs = bpv_outputs_status(web->outputs),
		.event_counts = json_deep_copy(web->event_counts),
		.counted_seq = web->counted_seq,
	};
	return answer;
}

/* One at a time and off the loop: readers can take one core, and delay no verdict. */
static void serve_next(struct bpv_web *web)
{
	static const struct bpv_job_ops ops = { answer_make, answer_send, answer_free };

	while (!web->job && web->waiting.length) {
		struct answer *answer = answer_new(web, g_queue_peek_head(&web->waiting));
		g_autoptr(GError) error = NULL;

		web->job = bpv_job_start(web->host->base, &ops, answer, &error);
		if (!web->job)
			reply_error(g_queue_pop_head(&web->waiting), HTTP_SERVUNAVAIL,
				    error->message);
	}
}

/* Comparing digests takes a time that says nothing about the token. */
static char *digest(const char *token)
{
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

/* A bearer token, or from a browser the password of any user. It is never in a URL or cookie. */
static char *offered_token(const char *authorization)
{
	g_auto(GStrv) words = g_strsplit(authorization ?: "", " ", 2);
	g_autofree char *decoded = NULL;
	const char *colon;
	size_t size;

	if (g_strv_length(words) != 2)
		return NULL;
	if (!g_ascii_strcasecmp(words[0], "Bearer"))
		return g_strdup(words[1]);
	if (g_ascii_strcasecmp(words[0], "Basic"))
		return NULL;
	decoded = (char *)g_base64_decode(words[1], &size);
	colon = memchr(decoded, ':', size);
	return colon ? g_strndup(colon + 1, decoded + size - colon - 1) : NULL;
}

static bool authorized(const struct bpv_web *web, struct evhttp_request *request)
{
	g_autofree char *token = offered_token(
		evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization"));
	g_autofree char *offered = digest(token ?: "");

	return g_str_equal(offered, web->token_digest);
}

static void on_request(struct evhttp_request *request, void *data)
{
	struct bpv_web *web = data;

	if (!authorized(web, request)) {
		evhttp_add_header(evhttp_request_get_output_headers(request), "WWW-Authenticate",
				  "Basic realm=\"bpv\", charset=\"UTF-8\"");
		reply(request, HTTP_UNAUTHORIZED, TEXT,
		      "Give the token as the password, with any user name.\n");
	} else if (!route_of(request)) {
		reply_error(request, HTTP_NOTFOUND, "There is no such page.");
	} else if (web->waiting.length >= MAX_WAITING) {
		reply_error(request, HTTP_SERVUNAVAIL, "Too many requests at once.");
	} else {
		g_queue_push_tail(&web->waiting, request);
		serve_next(web);
	}
}

static void start(void *server, const struct bpv_output_host *host, struct bpv_outputs *outputs)
{
	struct bpv_web *web = server;

	web->host = host;
	web->outputs = outputs;
	web->event_counts = json_object();
	web->counted_seq = bpv_store_last_seq(host->store, NULL);
	web->http = evhttp_new(host->base);
	evhttp_set_allowed_methods(web->http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(web->http, MAX_HEADER_BYTES);
	evhttp_set_max_body_size(web->http, 0);
	evhttp_set_timeout(web->http, IDLE_LIMIT_S);
	evhttp_set_gencb(web->http, on_request, web);
	bpv_port_open(web->port, web->http, host, outputs);
}

static bool take_token(struct bpv_web *web, const struct bpv_section *section,
		       const struct web_values *values, GError **error)
{
	g_autofree char *token = NULL;

	if (!bpv_secret_read(section, "token", values->token, values->token_file, &token, error))
		return false;
	if (!token || strlen(token) < MIN_TOKEN_LENGTH)
		return bpv_section_fail(
			section, "token", error,
			"the page needs a token or token_file of at least %d characters",
			MIN_TOKEN_LENGTH);
	web->token_digest = digest(token);
	return true;
}

static void free_web(void *server)
{
	struct bpv_web *web = server;

	bpv_job_abandon(web->job);
	/* libevent frees a request whose client has gone only when it is answered. */
	while (web->waiting.length)
		reply_error(g_queue_pop_head(&web->waiting), HTTP_SERVUNAVAIL,
			    "The server is stopping.");
	g_clear_pointer(&web->http, evhttp_free);
	bpv_port_free(web->port);
	json_decref(web->event_counts);
	g_free(web->token_digest);
	g_free(web);
}

static void offer_url(struct bpv_outputs *outputs, const char *address)
{
	bool everywhere =
		g_str_has_prefix(address, "0.0.0.0:") || g_str_has_prefix(address, "[::]:");
	g_autofree char *url = g_strconcat("http://", everywhere ? g_get_host_name() : "",
					   everywhere ? strrchr(address, ':') : address, NULL);

	bpv_outputs_set_page_url(outputs, url);
}

bool bpv_web_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	static const struct bpv_server_ops ops = { start, free_web };
	struct bpv_web *web = g_new0(struct bpv_web, 1);
	struct web_values values = {};

	bpv_outputs_add_server(outputs, &ops, web);
	web->fleet = bpv_outputs_role(outputs) == BPV_ROLE_HUB;
	if (bpv_section_take(section, settings, &values, error))
		web->port = bpv_port_new(section, values.listen, values.allow_plaintext, error);
	if (web->port)
		offer_url(outputs, values.listen);
	return web->port && take_token(web, section, &values, error);
}
