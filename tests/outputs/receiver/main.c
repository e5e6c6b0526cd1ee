// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * bpv-webhook-mock PORT: a webhook's receiver on loopback. A post to /NAME is answered with the
 * status in the file NAME.status (200 without one; never if it holds 0). Those answered with 200
 * are appended to NAME.jsonl, and their Authorization header is left in NAME.authorization.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <glib.h>

static void keep(const char *name, const char *suffix, const char *mode, const void *text, int size)
{
	g_autofree char *path = g_strconcat(name, suffix, NULL);
	FILE *file = fopen(path, mode);

	if (!file)
		err(1, "%s", path);
	fprintf(file, "%.*s\n", size, (const char *)text);
	fclose(file);
}

static void on_request(struct evhttp_request *request, void *data)
{
	g_autofree char *name =
		g_path_get_basename(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));
	const char *authorization =
		evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
	struct evbuffer *body = evhttp_request_get_input_buffer(request);
	g_autofree char *path = g_strconcat(name, ".status", NULL);
	g_autofree char *text = NULL;
	int status = g_file_get_contents(path, &text, NULL, NULL) ? atoi(text) : HTTP_OK;

	if (status == HTTP_OK) {
		keep(name, ".authorization", "w", authorization ?: "", -1);
		keep(name, ".jsonl", "a", evbuffer_pullup(body, -1), evbuffer_get_length(body));
	}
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
