// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Prints bpv's recent alerts, and then each new one. It needs CAP_NET_ADMIN, and
 * outlasts a reload of the module.
 *
 *	cc alerts.c $(pkg-config --cflags --libs libnl-genl-3.0)
 */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <linux/bpv.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

static int family; /* 0 while the module is not loaded */
static uint64_t last_sequence;
static bool loaded = true; /* as far as the kernel has told */

static int check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "alerts: %s: %s\n", what, nl_geterror(result));
		exit(1);
	}
	return result;
}

static const char *text(struct nlattr *attr)
{
	return attr ? nla_get_string(attr) : "-";
}

static void print_alert(struct nlmsghdr *header)
{
	struct nlattr *attrs[BPV_A_MAX + 1];
	uint64_t sequence;

	check(genlmsg_parse(header, 0, attrs, BPV_A_MAX, NULL), "reading an alert");
	sequence = nla_get_u64(attrs[BPV_A_ALERT_SEQ]);
	/* An alert that comes out of turn is left to catch_up(). */
	if (header->nlmsg_flags & NLM_F_MULTI || sequence == last_sequence + 1) {
		last_sequence = sequence;
		printf("%s %s: %s\n", text(attrs[BPV_A_NAME]), text(attrs[BPV_A_ALERT_CODE]),
		       text(attrs[BPV_A_ALERT_TEXT]));
		fflush(stdout);
	}
}

static void follow_controller(struct nlmsghdr *header)
{
	struct nlattr *name = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);
	int command = genlmsg_hdr(header)->cmd;

	if (name && !nla_strcmp(name, BPV_GENL_NAME) &&
	    (command == CTRL_CMD_NEWFAMILY || command == CTRL_CMD_DELFAMILY))
		loaded = command == CTRL_CMD_NEWFAMILY;
}

static int take(struct nl_msg *message, void *unused)
{
	struct nlmsghdr *header = nlmsg_hdr(message);

	if (header->nlmsg_type == GENL_ID_CTRL)
		follow_controller(header);
	else if (header->nlmsg_type == family)
		print_alert(header);
	return NL_OK;
}

static struct nl_sock *open_socket(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	check(socket ? genl_connect(socket) : -NLE_NOMEM, "opening a socket");
	nl_socket_disable_seq_check(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take, NULL);
	return socket;
}

/* Each load of the module has a new id and no listeners, and numbers its alerts from 1. */
static void find_module(struct nl_sock *requests, struct nl_sock *alerts)
{
	int id = genl_ctrl_resolve(requests, BPV_GENL_NAME), group;

	if (id == family)
		return;
	group = genl_ctrl_resolve_grp(requests, BPV_GENL_NAME, BPV_GROUP_ALERTS);
	family = id < 0 || group < 0 ? 0 : id;
	last_sequence = 0;
	if (family)
		check(nl_socket_add_membership(alerts, group), "joining");
}

/* Asks for the alerts that came before this program, or found its socket full. */
static void catch_up(struct nl_sock *requests)
{
	struct nl_msg *request = nlmsg_alloc();
	int result;

	check(request ? 0 : -NLE_NOMEM, "making a request");
	genlmsg_put(request, 0, 0, family, 0, NLM_F_DUMP, BPV_CMD_GET_ALERT, BPV_GENL_VERSION);
	nla_put_u64(request, BPV_A_ALERT_SEQ, last_sequence);
	result = nl_send_sync(requests, request);
	if (result != -NLE_OBJ_NOTFOUND) /* unless the module has just gone */
		check(result, "asking for past alerts");
}

int main(void)
{
	struct nl_sock *requests = open_socket(), *alerts = open_socket();
	struct pollfd wait = { .fd = nl_socket_get_fd(alerts), .events = POLLIN };

	/* The controller's group tells of families that come and go. */
	check(nl_socket_add_membership(alerts, GENL_ID_CTRL), "joining");
	for (;;) {
		/* To look for a module that was unloaded would load it again. */
		if (loaded)
			find_module(requests, alerts);
		if (loaded && family)
			catch_up(requests);
		poll(&wait, 1, -1);
		while (poll(&wait, 1, 0) > 0)
			if (nl_recvmsgs_default(alerts) == -NLE_NOMEM)
				loaded =
					true; /* the socket overflowed, perhaps with news of a load */
	}
}
