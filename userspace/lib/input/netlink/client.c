// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/netlink/client.h"

#include <errno.h>
#include <time.h>

#include <netlink/genl/ctrl.h>

#include "core/memory.h"
#include "input/netlink/message.h"

#define NO_MODULE "the kernel module bpv is not loaded"

struct bpv_netlink {
	struct nl_sock *socket;
	int family;
};

struct exchange {
	bpv_reply_fn *each;
	void *context;
	bool done;
	int code;
	char *reason;
};

struct nl_sock *bpv_netlink_socket(GError **error)
{
	struct nl_sock *socket = nl_socket_alloc();
	int on = 1, err = socket ? genl_connect(socket) : -NLE_NOMEM;

	if (err) {
		nl_socket_free(socket);
		g_set_error(error, BPV_NETLINK_ERROR, EIO, "cannot open a netlink socket: %s",
			    nl_geterror(err));
		return NULL;
	}
	/* Replies are matched in receive(), and multicasts answer nothing. */
	nl_socket_disable_seq_check(socket);
	nl_socket_set_msg_buf_size(socket, BPV_NETLINK_BUFFER_BYTES);
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	return socket;
}

struct bpv_netlink *bpv_netlink_open(GError **error)
{
	g_autoptr(bpv_netlink) netlink = g_new0(struct bpv_netlink, 1);

	netlink->socket = bpv_netlink_socket(error);
	if (!netlink->socket)
		return NULL;
	/* The kernel answers within our own calls, so an answer that is not there never comes. */
	nl_socket_set_nonblocking(netlink->socket);
	netlink->family = genl_ctrl_resolve(netlink->socket, BPV_GENL_NAME);
	if (netlink->family < 0) {
		g_set_error(error, BPV_NETLINK_ERROR, ENOPKG, NO_MODULE);
		return NULL;
	}
	return g_steal_pointer(&netlink);
}

void bpv_netlink_close(struct bpv_netlink *netlink)
{
	if (!netlink)
		return;
	nl_socket_free(netlink->socket);
	g_free(netlink);
}

struct nl_sock *bpv_netlink_raw_socket(const struct bpv_netlink *netlink)
{
	return netlink->socket;
}

int bpv_netlink_family(const struct bpv_netlink *netlink)
{
	return netlink->family;
}

int bpv_netlink_group(struct bpv_netlink *netlink, const char *name)
{
	return genl_ctrl_resolve_grp(netlink->socket, BPV_GENL_NAME, name);
}

struct nl_msg *bpv_request_new(struct bpv_netlink *netlink, enum bpv_cmd command, int flags,
			       const char *name)
{
	struct nl_msg *request =
		nlmsg_alloc_size(command == BPV_CMD_PUBLISH || command == BPV_CMD_GET_LEVELS ?
					 BPV_NETLINK_BUFFER_BYTES / 2 :
					 1024);

	if (!request)
		bpv_no_memory();
	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, flags, command,
		    BPV_GENL_VERSION);
	if (name)
		nla_put_string(request, BPV_A_NAME, name);
	return request;
}

/* An acknowledgment or the end of a dump: an error number, and perhaps the kernel's words. */
static void finish(struct exchange *exchange, struct nlmsghdr *header)
{
	int fixed_bytes = header->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	struct nlattr *text = nlmsg_find_attr(header, fixed_bytes, NLMSGERR_ATTR_MSG);

	exchange->done = true;
	exchange->code = -*(int *)nlmsg_data(header);
	if (exchange->code && header->nlmsg_flags & NLM_F_ACK_TLVS && text)
		exchange->reason = g_strdup(nla_get_string(text));
}

/* libnl's own loop drops the error that ends a dump, and knows nothing of the kernel's words. */
static int receive(struct bpv_netlink *netlink, uint32_t sequence, struct exchange *exchange)
{
	g_autofree unsigned char *buffer = NULL;
	struct sockaddr_nl sender;
	int left = nl_recv(netlink->socket, &sender, &buffer, NULL);

	if (left <= 0)
		return left ?: -NLE_AGAIN;
	for (struct nlmsghdr *header = (void *)buffer; !sender.nl_pid && nlmsg_ok(header, left);
	     header = nlmsg_next(header, &left)) {
		struct bpv_reply reply;

		if (header->nlmsg_seq != sequence)
			continue;
		if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
			finish(exchange, header);
		else if (exchange->each && bpv_reply_parse(header, &reply))
			exchange->each(&reply, exchange->context);
	}
	return 0;
}

/* A dump that is left unread refuses the next, and a full socket drops answers without a word. */
static void discard_answers(struct bpv_netlink *netlink)
{
	while (recv(nl_socket_get_fd(netlink->socket), NULL, 0, 0) >= 0 || errno == ENOBUFS)
		;
}

static bool explain(int code, const char *reason, GError **error)
{
	if (!reason && code == ENOENT)
		return bpv_netlink_fail(error, ENOPKG, NO_MODULE);
	if (!reason && code == EPERM)
		reason = "talking to the kernel module bpv needs CAP_NET_ADMIN";
	return bpv_netlink_fail(error, code, "%s", reason ?: g_strerror(code));
}

bool bpv_request_run(struct bpv_netlink *netlink, struct nl_msg *request, bpv_reply_fn *each,
		     void *context, GError **error)
{
	struct exchange exchange = { .each = each, .context = context };
	int err = nl_send_auto(netlink->socket, request);
	uint32_t sequence = nlmsg_hdr(request)->nlmsg_seq;
	g_autofree char *reason = NULL;

	nlmsg_free(request);
	while (err >= 0 && !exchange.done)
		err = receive(netlink, sequence, &exchange);
	reason = exchange.reason;
	if (err < 0 || exchange.code)
		discard_answers(netlink);
	if (err < 0)
		return bpv_netlink_fail(error, EIO, "netlink: %s", nl_geterror(err));
	return !exchange.code || explain(exchange.code, reason, error);
}

GArray *bpv_request_list(struct bpv_netlink *netlink, enum bpv_cmd command, size_t item_size,
			 bpv_reply_fn *each, GError **error)
{
	g_autoptr(GArray) items = g_array_new(false, false, item_size);

	if (!bpv_request_run(netlink, bpv_request_new(netlink, command, NLM_F_DUMP, NULL), each,
			     items, error))
		return NULL;
	return g_steal_pointer(&items);
}

bool bpv_netlink_claim(struct bpv_netlink *netlink, GError **error)
{
	return bpv_request_run(netlink, bpv_request_new(netlink, BPV_CMD_CLAIM, 0, NULL), NULL,
			       NULL, error);
}

int64_t bpv_boottime_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t bpv_boottime_to_unix_us(int64_t boottime_ns)
{
	return g_get_real_time() - (bpv_boottime_ns() - boottime_ns) / 1000;
}
