// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Prints bpv's recent alerts, and then each new one. It needs CAP_NET_ADMIN.
 *
 *	cc alerts.c $(pkg-config --cflags --libs libnl-genl-3.0)
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include <linux/bpv.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

static uint64_t last_sequence;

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

static int print_alert(struct nl_msg *message, void *unused)
{
	struct nlattr *attrs[BPV_A_MAX + 1];
	uint64_t sequence;

	check(genlmsg_parse(nlmsg_hdr(message), 0, attrs, BPV_A_MAX, NULL), "reading an alert");
	sequence = nla_get_u64(attrs[BPV_A_ALERT_SEQ]);
	/* An alert that comes out of turn is left to catch_up(). */
	if (nlmsg_hdr(message)->nlmsg_flags & NLM_F_MULTI || sequence == last_sequence + 1) {
		last_sequence = sequence;
		printf("%s %s: %s\n", text(attrs[BPV_A_NAME]), text(attrs[BPV_A_ALERT_CODE]),
		       text(attrs[BPV_A_ALERT_TEXT]));
		fflush(stdout);
	}
	return NL_OK;
}

static struct nl_sock *open_socket(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	check(socket ? genl_connect(socket) : -NLE_NOMEM, "opening a socket");
	nl_socket_disable_seq_check(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, print_alert, NULL);
	return socket;
}

/* Asks for the alerts that came before this program, or found its socket full. */
static void catch_up(struct nl_sock *socket, int family)
{
	struct nl_msg *request = nlmsg_alloc();

	check(request ? 0 : -NLE_NOMEM, "making a request");
	genlmsg_put(request, 0, 0, family, 0, NLM_F_DUMP, BPV_CMD_GET_ALERT, BPV_GENL_VERSION);
	nla_put_u64(request, BPV_A_ALERT_SEQ, last_sequence);
	check(nl_send_sync(socket, request), "asking for past alerts");
}

int main(void)
{
	struct nl_sock *requests = open_socket(), *alerts = open_socket();
	struct pollfd wait = { .fd = nl_socket_get_fd(alerts), .events = POLLIN };
	int family = check(genl_ctrl_resolve(requests, BPV_GENL_NAME), "finding the module");
	int group = genl_ctrl_resolve_grp(requests, BPV_GENL_NAME, BPV_GROUP_ALERTS);

	check(nl_socket_add_membership(alerts, check(group, "finding the group")), "joining");
	for (;;) {
		catch_up(requests, family);
		poll(&wait, 1, -1);
		while (poll(&wait, 1, 0) > 0)
			nl_recvmsgs_default(alerts);
	}
}
