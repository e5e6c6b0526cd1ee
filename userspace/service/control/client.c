// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "control/client.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/socket.h"
#include "core/error.h"
#include "event/event.h"

/* A server that refuses a request may hang up first. Its reply then says why. */
static void send_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left;) {
		ssize_t sent = BPV_RETRY_EINTR(send(fd, text, left, MSG_NOSIGNAL));

		if (sent < 0)
			return;
		text += sent;
		left -= sent;
	}
}

static bool read_text(FILE *stream, size_t size, GString *text)
{
	return text && fread(g_string_set_size(text, size)->str, 1, size, stream) == size;
}

static bool read_reply(FILE *stream, json_t *rows, GString *text, GError **error)
{
	g_autofree char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, stream) > 0) {
		g_autoptr(json_t) message = json_loads(line, 0, NULL);

		if (bpv_text_at(message, "error"))
			return bpv_fail(error, "%s", bpv_text_at(message, "error"));
		if (json_object_get(message, "done"))
			return true;
		if (json_object_get(message, "text_bytes") ?
			    !read_text(stream, bpv_integer_at(message, "text_bytes"), text) :
			    json_array_append(rows, json_object_get(message, "row")))
			break;
	}
	return bpv_fail(error, "the server hung up before it had answered");
}

static bool ask(const char *path, json_t *request, json_t *rows, GString *reply_text,
		GError **error)
{
	g_autofree char *text = json_dumps(request, JSON_COMPACT);
	FILE *stream;
	bool ok;
	int fd;

	json_decref(request);
	if (!text)
		return bpv_fail(error, "an argument is not UTF-8");
	fd = bpv_socket_connect(path ?: g_getenv("BPV_SOCKET") ?: BPV_CONTROL_SOCKET, error);
	if (fd < 0)
		return false;
	send_all(fd, text);
	send_all(fd, "\n");
	stream = fdopen(fd, "r");
	ok = read_reply(stream, rows, reply_text, error);
	fclose(stream);
	return ok;
}

json_t *bpv_control_ask(const char *path, json_t *request, GError **error)
{
	g_autoptr(json_t) rows = json_array();

	return ask(path, request, rows, NULL, error) ? g_steal_pointer(&rows) : NULL;
}

GString *bpv_control_ask_text(const char *path, json_t *request, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	return ask(path, request, NULL, text, error) ? g_steal_pointer(&text) : NULL;
}
