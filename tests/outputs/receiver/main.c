// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * bpv-webhook-mock PORT: a webhook's receiver on loopback. A post to /NAME is answered with the
 * status in the file NAME.status (200 without one; never if it holds 0). Those answered with 200
 * are appended to NAME.jsonl, and their headers to NAME.headers. The files NAME.answer and
 * NAME.retry-after give the answer a body and that header. NAME.attempts gets each post's time.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <glib.h>

static void keep(const char *name, const char *suffix, const void *text, int size)
{
	g_autofree char *path = g_strconcat(name, suffix, NULL);
	FILE *file = fopen(path, "a");

	if (!file)
		err(1, "%s", path);
	fprintf(file, "%.*s\n", size, (const char *)text);
	fclose(file);
}

/* Without its last newline, or NULL. */
static char *setting(const char *name, const char *suffix)
{
	g_autofree char *path = g_strconcat(name, suffix, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : NULL;
}

static void take(const char *name, struct evhttp_request *request)
{
	struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first;
	struct evbuffer *body = evhttp_request_get_input_buffer(request);

	for (; header; header = header->next.tqe_next) {
		g_autofree char *line = g_strjoin(": ", header->key, header->value, NULL);

		keep(name, ".headers", line, -1);
	}
	keep(name, ".jsonl", evbuffer_pullup(body, -1), evbuffer_get_length(body));
}

static void on_request(struct evhttp_request *request, void *data)
{
	g_autofree char *name =
		g_path_get_basename(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));
	g_autofree char *text = setting(name, ".status"), *answer = setting(name, ".answer");
	g_autofree char *pause = setting(name, ".retry-after");
	g_autofree char *now =
		g_strdup_printf("%.3f", (double)g_get_monotonic_time() / G_USEC_PER_SEC);
	int status = text ? atoi(text) : HTTP_OK;

	keep(name, ".attempts", now, -1);
	if (status == HTTP_OK)
		take(name, request);
	if (pause)
		evhttp_add_header(evhttp_request_get_output_headers(request), "Retry-After", pause);
	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s", answer ?: "");
	if (status)
		evhttp_send_reply(request, status, NULL, NULL);
}

int main(int argc, char **argv)
{
	struct event_base *base = event_base_new();
	struct evhttp *http = evhttp_new(base);

	if (argc != 2 || evhttp_bind_socket(http, "127.0.0.1", atoi(argv[1])))
		errx(2, "usage: bpv-webhook-mock FREE-PORT");
	evhttp_set_allowed_methods(http, EVHTTP_REQ_POST);
	evhttp_set_gencb(http, on_request, NULL);
	return event_base_dispatch(base);
}
