// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/netlink/listener.h"

#include <errno.h>
#include <string.h>

#include "input/netlink/message.h"

#define RECEIVE_BUFFER_BYTES (256 * 1024)

struct bpv_listener {
	struct bpv_listener_ops ops;
	void *context;
	struct nl_sock *socket;
	struct bpv_netlink *client; /* NULL without the module */
	uint64_t sequence; /* of the last alert that was given or passed over */
	bool in_past; /* older alerts than the first are not missed */
	bool behind; /* the socket may have missed something */
};

static bool is_unloaded(GError **error)
{
	if (!g_error_matches(*error, BPV_NETLINK_ERROR, ENOPKG))
		return false;
	g_clear_error(error);
	return true;
}

static bool join(struct bpv_listener *listener, struct bpv_netlink *client, const char *name,
		 GError **error)
{
	int group = bpv_netlink_group(client, name);
	int err = group < 0 ? 0 : nl_socket_add_membership(listener->socket, group);

	if (group < 0)
		return bpv_netlink_fail(error, ENOPKG, "the kernel module bpv was unloaded");
	if (err == -NLE_PERM)
		return bpv_netlink_fail(error, EPERM,
					"listening to the kernel module bpv needs CAP_NET_ADMIN");
	return !err || bpv_netlink_fail(error, EIO, "netlink: %s", nl_geterror(err));
}

static void lose_module(struct bpv_listener *listener)
{
	if (!listener->client)
		return;
	g_clear_pointer(&listener->client, bpv_netlink_close);
	listener->sequence = 0;
	if (listener->ops.module)
		listener->ops.module(false, listener->context);
}

/* Joins the groups of the module that is loaded now, if any. Each load has a new family id. */
static bool find_module(struct bpv_listener *listener, bool tell, GError **error)
{
	GError *failure = NULL;
	g_autoptr(bpv_netlink) client = bpv_netlink_open(&failure);

	if (client && listener->client &&
	    bpv_netlink_family(client) == bpv_netlink_family(listener->client))
		return true;
	if (client &&
	    (!listener->ops.alert || join(listener, client, BPV_GROUP_ALERTS, &failure)) &&
	    listener->ops.notice)
		join(listener, client, BPV_GROUP_NOTICES, &failure);
	if (failure && failure->code != ENOPKG) {
		g_propagate_error(error, failure);
		return false;
	}

	lose_module(listener);
	if (is_unloaded(&failure))
		return true;
	listener->client = g_steal_pointer(&client);
	if (tell && listener->ops.module)
		listener->ops.module(true, listener->context);
	return true;
}

static void give(const struct bpv_alert *alert, void *context)
{
	struct bpv_listener *listener = context;
	uint64_t missed = alert->sequence - listener->sequence - 1;

	if (alert->sequence <= listener->sequence)
		return;
	if (missed && !listener->in_past && listener->ops.alerts_lost)
		listener->ops.alerts_lost(missed, listener->context);
	listener->in_past = false;
	listener->sequence = alert->sequence;
	listener->ops.alert(alert, listener->context);
}

static void pass_over(const struct bpv_alert *alert, void *listener)
{
	((struct bpv_listener *)listener)->sequence = alert->sequence;
}

static bool read_kept(struct bpv_listener *listener, bpv_alert_fn *each, GError **error)
{
	GError *failure = NULL;

	if (!listener->client || !listener->ops.alert ||
	    bpv_netlink_read_alerts(listener->client, listener->sequence, each, listener,
				    &failure) ||
	    is_unloaded(&failure))
		return true;
	g_propagate_error(error, failure);
	return false;
}

struct bpv_listener *bpv_listener_open(const struct bpv_listener_ops *ops, void *context, bool past,
				       GError **error)
{
	g_autoptr(bpv_listener) listener = g_new0(struct bpv_listener, 1);

	listener->ops = *ops;
	listener->context = context;
	listener->in_past = past;
	listener->behind = past;
	listener->socket = bpv_netlink_socket(error);
	if (!listener->socket)
		return NULL;
	nl_socket_set_nonblocking(listener->socket);
	nl_socket_set_buffer_size(listener->socket, RECEIVE_BUFFER_BYTES, 0);
	/* The controller's group has the id of its family. It tells of families that come and go. */
	nl_socket_add_membership(listener->socket, GENL_ID_CTRL);

	if (!find_module(listener, false, error) ||
	    (!past && !read_kept(listener, pass_over, error)))
		return NULL;
	return g_steal_pointer(&listener);
}

void bpv_listener_close(struct bpv_listener *listener)
{
	if (!listener)
		return;
	bpv_netlink_close(listener->client);
	nl_socket_free(listener->socket);
	g_free(listener);
}

bool bpv_listener_has_module(const struct bpv_listener *listener)
{
	return listener->client;
}

int bpv_listener_fd(const struct bpv_listener *listener)
{
	return nl_socket_get_fd(listener->socket);
}

static void follow_controller(struct bpv_listener *listener, struct nlmsghdr *header)
{
	struct nlattr *name = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);
	struct nlattr *id = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	if (!name || !id || nla_strcmp(name, BPV_GENL_NAME))
		return;
	if (genlmsg_hdr(header)->cmd == CTRL_CMD_NEWFAMILY)
		listener->behind = true;
	if (genlmsg_hdr(header)->cmd != CTRL_CMD_DELFAMILY)
		return;
	/* Looking the family up now would load the module again. */
	if (!listener->client)
		listener->behind = false;
	else if (nla_get_u16(id) == bpv_netlink_family(listener->client))
		lose_module(listener);
}

static bool take(struct bpv_listener *listener, struct nlmsghdr *header, GError **error)
{
	struct bpv_reply reply;
	struct bpv_alert alert;

	if (header->nlmsg_type == GENL_ID_CTRL)
		follow_controller(listener, header);
	if (!listener->client || header->nlmsg_type != bpv_netlink_family(listener->client) ||
	    !bpv_reply_parse(header, &reply))
		return true;

	if (reply.command == BPV_CMD_NOTICE && listener->ops.notice)
		listener->ops.notice(bpv_reply_string(&reply, BPV_A_NAME),
				     bpv_reply_u32(&reply, BPV_A_CHANGES), listener->context);
	if (reply.command != BPV_CMD_ALERT || !listener->ops.alert)
		return true;
	alert = bpv_reply_alert(&reply);
	if (alert.sequence > listener->sequence + 1 && !read_kept(listener, give, error))
		return false;
	give(&alert, listener);
	return true;
}

static bool drain(struct bpv_listener *listener, GError **error)
{
	for (;;) {
		g_autofree unsigned char *buffer = NULL;
		struct sockaddr_nl sender;
		int size = nl_recv(listener->socket, &sender, &buffer, NULL);

		if (size == -NLE_AGAIN || !size)
			return true;
		if (size == -NLE_NOMEM) /* libnl's name for ENOBUFS */
			listener->behind = true;
		else if (size < 0 && size != -NLE_MSG_TRUNC)
			return bpv_netlink_fail(error, EIO, "netlink: %s", nl_geterror(size));
		else if (size > 0 && !sender.nl_pid && nlmsg_ok((void *)buffer, size) &&
			 !take(listener, (void *)buffer, error))
			return false;
	}
}

bool bpv_listener_dispatch(struct bpv_listener *listener, GError **error)
{
	/* A socket that has overflowed gets nothing more until it is empty. */
	if (!drain(listener, error))
		return false;
	if (!listener->behind)
		return true;

	if (!find_module(listener, true, error) || !read_kept(listener, give, error))
		return false;
	listener->behind = false;
	listener->in_past = false;
	if (listener->client && listener->ops.notice)
		listener->ops.notice(NULL, 0, listener->context);
	return true;
}
