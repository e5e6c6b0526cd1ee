// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Who may do what. */
#include <sched.h>

#include <kselftest_harness.h>

#include "input/netlink/listener.h"
#include "input/netlink/message.h"
#include "ramp.h"

#define NOBODY 65534

static const struct bpv_alert forged = { .code = "boot.nominal", .json = "{}" };

FIXTURE(access)
{
	uint64_t window;
	int groups[2];
};

FIXTURE_SETUP(access)
{
	ramp_set_up(2);
	ramp_play(0, 500, 1, 1);
	self->window = ramp_open_window("board");
	ramp_settle(0);
	self->groups[0] = bpv_netlink_group(scene_verifier(), BPV_GROUP_ALERTS);
	self->groups[1] = bpv_netlink_group(scene_verifier(), BPV_GROUP_NOTICES);
}

FIXTURE_TEARDOWN(access)
{
}

/* How many of all commands, as requests and as dumps, were refused for want of privilege. */
static int count_refusals(struct bpv_netlink *netlink, int *others)
{
	int refused = 0;

	for (int command = 0; command <= UINT8_MAX; command++) {
		for (int flags = 0; flags <= NLM_F_DUMP; flags += NLM_F_DUMP) {
			struct nl_msg *request = bpv_request_new(netlink, command, flags, "board");
			g_autoptr(GError) error = NULL;

			bpv_request_run(netlink, request, NULL, NULL, &error);
			refused += error && error->code == EPERM;
			*others += !error || (error->code != EPERM && error->code != EOPNOTSUPP);
		}
	}
	return refused;
}

static void expect_shut_out(struct __test_metadata *_metadata, const int *groups)
{
	g_autoptr(bpv_netlink) netlink = bpv_netlink_open(NULL);
	int others = 0;

	ASSERT_NE(NULL, netlink);
	EXPECT_LE(BPV_CMD_GET_ALERT, count_refusals(netlink, &others));
	EXPECT_EQ(0, others);

	for (int i = 0; i < 2; i++) {
		int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
		struct sockaddr_nl address = {
			AF_NETLINK, .nl_groups = groups[i] <= 32 ? 1u << (groups[i] - 1) : 0
		};

		EXPECT_EQ(-1, setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &groups[i],
					 sizeof(int)));
		EXPECT_EQ(EPERM, errno);
		if (address.nl_groups)
			EXPECT_EQ(-1, bind(fd, (struct sockaddr *)&address, sizeof(address)));
		close(fd);
	}
}

TEST_F(access, plain_user_gets_nothing)
{
	ASSERT_EQ(0, setuid(NOBODY));
	expect_shut_out(_metadata, self->groups);
}

TEST_F(access, root_of_a_user_namespace_gets_nothing)
{
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	expect_shut_out(_metadata, self->groups);
}

TEST_F(access, own_network_namespace_hears_nothing)
{
	struct nl_sock *socket;
	int gate[2], status;
	char byte;
	pid_t child;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, gate));
	child = fork();
	if (!child) {
		if (unshare(CLONE_NEWUSER | CLONE_NEWNET) || bpv_netlink_open(NULL))
			_exit(1);
		socket = bpv_netlink_socket(NULL);
		nl_socket_add_memberships(socket, self->groups[0], self->groups[1], 0);
		if (write(gate[1], "", 1) != 1 || read(gate[1], &byte, 1) != 1)
			_exit(2);
		_exit(recv(nl_socket_get_fd(socket), &byte, 1, MSG_DONTWAIT) < 0 ? 0 : 3);
	}
	close(gate[1]);
	ASSERT_EQ(1, read(gate[0], &byte, 1));
	EXPECT_TRUE(bpv_netlink_publish(scene_verifier(), &forged, NULL));
	ramp_play(0, 200, 1, 1);
	ramp_settle(0);
	ASSERT_EQ(1, write(gate[0], "", 1));
	waitpid(child, &status, 0);
	EXPECT_EQ(0, status);
}

TEST_F(access, second_root_process_only_reads)
{
	g_autoptr(bpv_netlink) second = bpv_netlink_open(NULL);
	g_autoptr(bpv_window) window = bpv_window_new(self->window);

	EXPECT_REFUSED(EBUSY, bpv_netlink_claim(second, &error));
	EXPECT_REFUSED(EPERM, bpv_netlink_ack_window(second, self->window, &error));
	EXPECT_REFUSED(EPERM, bpv_netlink_publish(second, &forged, &error));
	EXPECT_REFUSED(EPERM, bpv_netlink_set_extraction(second, "board", NULL, &error));
	EXPECT_REFUSED(EPERM, bpv_netlink_stop_watch(second, "board", true, &error));
	EXPECT_REFUSED(EPERM, bpv_netlink_delete_watch(second, "board", true, &error));
	EXPECT_REFUSED(EPERM, bpv_netlink_open_window(second, "board", bpv_boottime_ns(),
						      BPV_TRIGGER_WARM, 0, NULL, &error));
	EXPECT_TRUE(bpv_netlink_read_window(second, window, NULL));
	EXPECT_COUNTS("board", 0, 1, 0, 0);
}

TEST(nobody_acknowledges_or_publishes_unclaimed)
{
	g_autoptr(bpv_netlink) netlink = NULL;

	scene_clear();
	load_module("bpv");
	netlink = bpv_netlink_open(NULL);
	EXPECT_REFUSED(EPERM, bpv_netlink_ack_window(netlink, 1, &error));
	EXPECT_REFUSED(EPERM, bpv_netlink_publish(netlink, &forged, &error));
}

TEST_HARNESS_MAIN
