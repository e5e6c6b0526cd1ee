// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/port.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

#include <event2/listener.h>

#include "core/timer.h"
#include "event/event.h"
#include "output/endpoint.h"

#define RETRY_S 1

struct bpv_port {
	char *name;
	struct sockaddr_storage address;
	int address_size;
	const struct bpv_output_host *host;
	struct bpv_outputs *outputs;
	struct evhttp *http;
	struct evconnlistener *listener;
	struct event *retry;
	bool reported;
};

/* A new descriptor is the lowest free one, so this tells whether half of them are in use. */
static bool crowded(const struct bpv_port *port)
{
	int fd = dup(evconnlistener_get_fd(port->listener));

	if (fd >= 0)
		close(fd);
	return fd < 0 || fd > sysconf(_SC_OPEN_MAX) / 2;
}

/* Connecting needs no token, and must not use up the descriptors that alerts need. */
static void accept_if_there_is_room(struct bpv_port *port)
{
	if (!crowded(port)) {
		evconnlistener_enable(port->listener);
		return;
	}
	evconnlistener_disable(port->listener);
	bpv_timer_set(port->retry, RETRY_S);
}

static struct bufferevent *on_connection(struct event_base *base, void *port)
{
	accept_if_there_is_room(port);
	return NULL; /* libevent then makes its usual one */
}

/* The port may be taken, or the address not up yet. */
static void try_to_listen(struct bpv_port *port)
{
	unsigned int options = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;

	port->listener =
		evconnlistener_new_bind(port->host->base, NULL, NULL, options, -1,
					(struct sockaddr *)&port->address, port->address_size);
	if (port->listener) {
		evhttp_bind_listener(port->http, port->listener);
		return;
	}
	if (!port->reported)
		bpv_outputs_raise(port->outputs,
				  bpv_event_new(BPV_EVENT_OUTPUT_FAILED, port->host->name, NULL,
						"the status page cannot listen on %s: %s",
						port->name, g_strerror(errno)));
	port->reported = true;
	bpv_timer_set(port->retry, RETRY_S);
}

static void on_retry(evutil_socket_t fd, short what, void *data)
{
	struct bpv_port *port = data;

	if (port->listener)
		accept_if_there_is_room(port);
	else
		try_to_listen(port);
}

void bpv_port_open(struct bpv_port *port, struct evhttp *http, const struct bpv_output_host *host,
		   struct bpv_outputs *outputs)
{
	port->host = host;
	port->outputs = outputs;
	port->http = http;
	port->retry = evtimer_new(host->base, on_retry, port);
	evhttp_set_bevcb(http, on_connection, port);
	try_to_listen(port);
}

static bool take_address(struct bpv_port *port, const struct bpv_section *section,
			 bool allow_plaintext, GError **error)
{
	struct sockaddr *address = (struct sockaddr *)&port->address;
	char host[NI_MAXHOST], number[NI_MAXSERV];

	port->address_size = sizeof(port->address);
	if (evutil_parse_sockaddr_port(port->name, address, &port->address_size) ||
	    getnameinfo(address, port->address_size, host, sizeof(host), number, sizeof(number),
			NI_NUMERICHOST | NI_NUMERICSERV) ||
	    g_str_equal(number, "0"))
		return bpv_section_fail(section, "listen", error,
					"listen is an address and a port, such as 127.0.0.1:9712");
	return allow_plaintext || bpv_host_is_loopback(host) ||
	       bpv_section_fail(section, "listen", error,
				"the page has no TLS, and %s is beyond loopback: "
				"use a reverse proxy, or set allow_plaintext = yes",
				host);
}

struct bpv_port *bpv_port_new(const struct bpv_section *section, const char *address,
			      bool allow_plaintext, GError **error)
{
	struct bpv_port *port = g_new0(struct bpv_port, 1);

	port->name = g_strdup(address);
	if (take_address(port, section, allow_plaintext, error))
		return port;
	bpv_port_free(port);
	return NULL;
}

void bpv_port_free(struct bpv_port *port)
{
	if (!port)
		return;
	g_clear_pointer(&port->retry, event_free);
	g_free(port->name);
	g_free(port);
}
