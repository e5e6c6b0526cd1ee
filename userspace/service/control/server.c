// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "control/server.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>

#include "control/socket.h"
#include "core/error.h"
#include "event/event.h"

#define MAX_REQUEST_BYTES (64 << 20) /* a model or one boot */
#define MAX_WRITE_BYTES (1 << 20)
#define MAX_CALLS 64
#define CLIENT_TIMEOUT_S 30

struct command {
	bpv_command_handler *handler;
	void *data;
};

struct bpv_control {
	char *path;
	struct evconnlistener *listener;
	GHashTable *commands;
	GPtrArray *calls;
};

struct bpv_call {
	struct bpv_control *control;
	struct bufferevent *stream;
	char *user;
	int64_t active_us; /* when it last sent something, or got its answer */
	size_t searched; /* of the request, for its end */
	enum {
		READING,
		RUNNING,
		FINISHED
	} phase;
	bool gone;
};

static void free_call(void *data)
{
	struct bpv_call *call = data;

	bufferevent_free(call->stream);
	g_free(call->user);
	g_free(call);
}

static void close_call(struct bpv_call *call)
{
	g_ptr_array_remove_fast(call->control->calls, call);
}

const char *bpv_call_user(const struct bpv_call *call)
{
	return call->user;
}

static void send_line(struct bpv_call *call, json_t *message)
{
	g_autofree char *text = json_dumps(message, JSON_COMPACT);

	if (!call->gone)
		evbuffer_add_printf(bufferevent_get_output(call->stream), "%s\n", text);
	json_decref(message);
}

void bpv_call_row(struct bpv_call *call, const json_t *row)
{
	send_line(call, json_pack("{sO}", "row", row));
}

static void free_text(const void *data, size_t size, void *text)
{
	g_string_free(text, true);
}

void bpv_call_text(struct bpv_call *call, GString *text)
{
	send_line(call, json_pack("{sI}", "text_bytes", (json_int_t)text->len));
	if (call->gone || !text->len ||
	    evbuffer_add_reference(bufferevent_get_output(call->stream), text->str, text->len,
				   free_text, text))
		g_string_free(text, true);
}

void bpv_call_finish(struct bpv_call *call, const GError *error)
{
	send_line(call, error ? json_pack("{so}", "error", bpv_json_text(error->message)) :
				json_pack("{sb}", "done", true));
	call->phase = FINISHED;
	call->active_us = g_get_monotonic_time();
	if (call->gone)
		close_call(call);
}

static void refuse(struct bpv_call *call, const char *cause)
{
	g_autoptr(GError) error = g_error_new_literal(BPV_ERROR, 0, cause);

	bufferevent_disable(call->stream, EV_READ);
	bpv_call_finish(call, error);
}

static void run(struct bpv_call *call, size_t length)
{
	struct evbuffer *input = bufferevent_get_input(call->stream);
	g_autoptr(json_t) request =
		json_loadb((char *)evbuffer_pullup(input, length), length, 0, NULL);
	const char *name = bpv_text_at(request, "command");
	const struct command *command =
		name ? g_hash_table_lookup(call->control->commands, name) : NULL;

	evbuffer_drain(input, length);
	if (!command) {
		refuse(call, name ? "this server does not offer that command" :
				    "a request is one line of JSON with a \"command\"");
		return;
	}
	bufferevent_disable(call->stream, EV_READ);
	call->phase = RUNNING;
	command->handler(call, request, command->data);
}

static void on_readable(struct bufferevent *stream, void *data)
{
	struct evbuffer *input = bufferevent_get_input(stream);
	struct bpv_call *call = data;
	struct evbuffer_ptr end;

	call->active_us = g_get_monotonic_time();
	evbuffer_ptr_set(input, &end, call->searched, EVBUFFER_PTR_SET);
	end = evbuffer_search(input, "\n", 1, &end);
	call->searched = evbuffer_get_length(input);
	if (end.pos >= 0)
		run(call, end.pos);
	else if (call->searched > MAX_REQUEST_BYTES)
		refuse(call, "the request is too large");
}

static void on_written(struct bufferevent *stream, void *data)
{
	struct bpv_call *call = data;

	if (call->phase == FINISHED)
		close_call(call);
}

static void on_hangup(struct bufferevent *stream, short what, void *data)
{
	struct bpv_call *call = data;

	call->gone = true;
	if (call->phase != RUNNING)
		close_call(call);
}

static char *user_name(uid_t uid)
{
	const struct passwd *user = getpwuid(uid);

	return user ? g_utf8_make_valid(user->pw_name, -1) : g_strdup_printf("uid %u", uid);
}

/* Under sudo everyone is root, but the kernel remembers who logged in. */
static char *peer_name(int fd)
{
	g_autofree char *path = NULL, *text = NULL, *name = NULL, *login = NULL;
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;
	uid_t login_uid;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return g_strdup("unknown");
	name = user_name(peer.uid);
	path = g_strdup_printf("/proc/%d/loginuid", peer.pid);
	login_uid =
		g_file_get_contents(path, &text, NULL, NULL) ? strtoul(text, NULL, 10) : peer.uid;
	if (login_uid == peer.uid || login_uid == (uid_t)-1)
		return g_steal_pointer(&name);
	login = user_name(login_uid);
	return g_strdup_printf("%s as %s", login, name);
}

/* The client that has been quiet for longest gives way. A command that runs never does. */
static bool make_room(struct bpv_control *control)
{
	struct bpv_call *quietest = NULL;

	for (size_t i = 0; i < control->calls->len; i++) {
		struct bpv_call *call = control->calls->pdata[i];

		if (call->phase != RUNNING && (!quietest || call->active_us < quietest->active_us))
			quietest = call;
	}
	if (quietest)
		close_call(quietest);
	return quietest;
}

static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *address, int size,
		      void *data)
{
	const struct timeval timeout = { .tv_sec = CLIENT_TIMEOUT_S };
	struct bpv_control *control = data;
	struct bpv_call *call;

	if (control->calls->len >= MAX_CALLS && !make_room(control)) {
		close(fd);
		return;
	}
	call = g_new0(struct bpv_call, 1);
	call->control = control;
	call->user = peer_name(fd);
	call->active_us = g_get_monotonic_time();
	call->stream = bufferevent_socket_new(evconnlistener_get_base(listener), fd,
					      BEV_OPT_CLOSE_ON_FREE);
	bufferevent_setcb(call->stream, on_readable, on_written, on_hangup, call);
	bufferevent_set_timeouts(call->stream, &timeout, &timeout);
	bufferevent_set_max_single_write(call->stream, MAX_WRITE_BYTES);
	bufferevent_enable(call->stream, EV_READ);
	g_ptr_array_add(control->calls, call);
}

/* Removes the socket that a killed server left behind, and nothing else. */
static bool make_way(const char *path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct stat status;
	int fd;

	g_mkdir_with_parents(folder, 0755);
	if (lstat(path, &status))
		return true;
	if (!S_ISSOCK(status.st_mode))
		return bpv_fail(error, "%s is there, and is not a socket", path);
	fd = bpv_socket_connect(path, NULL);
	if (fd >= 0) {
		close(fd);
		return bpv_fail(error, "%s: another server is running", path);
	}
	unlink(path);
	return true;
}

/* The socket's mode is the access check, so it starts closed and opens only to @group. */
static struct evconnlistener *listen_at(struct event_base *base, const struct sockaddr_un *address,
					const char *group, struct bpv_control *control)
{
	const struct group *members = group ? getgrnam(group) : NULL;
	mode_t mask = umask(0177);
	struct evconnlistener *listener = evconnlistener_new_bind(
		base, on_accept, control, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, MAX_CALLS,
		(const struct sockaddr *)address, sizeof(*address));

	umask(mask);
	if (listener && members && !chown(address->sun_path, -1, members->gr_gid))
		chmod(address->sun_path, 0660);
	return listener;
}

struct bpv_control *bpv_control_new(struct event_base *base, const char *path, const char *group,
				    GError **error)
{
	g_autofree struct bpv_control *control = g_new0(struct bpv_control, 1);
	struct sockaddr_un address;

	if (!bpv_socket_address(path, &address, error) || !make_way(path, error))
		return NULL;
	control->listener = listen_at(base, &address, group, control);
	if (!control->listener) {
		g_set_error(error, BPV_ERROR, 0, "%s: %s", path, g_strerror(errno));
		return NULL;
	}
	control->path = g_strdup(path);
	control->commands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	control->calls = g_ptr_array_new_with_free_func(free_call);
	return g_steal_pointer(&control);
}

void bpv_control_free(struct bpv_control *control)
{
	if (!control)
		return;
	unlink(control->path);
	evconnlistener_free(control->listener);
	g_ptr_array_unref(control->calls);
	g_hash_table_destroy(control->commands);
	g_free(control->path);
	g_free(control);
}

void bpv_control_add(struct bpv_control *control, const char *command, bpv_command_handler *handler,
		     void *data)
{
	struct command entry = { handler, data };

	if (handler)
		g_hash_table_insert(control->commands, g_strdup(command),
				    g_memdup2(&entry, sizeof(entry)));
	else
		g_hash_table_remove(control->commands, command);
}
