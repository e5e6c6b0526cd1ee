// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Alerts, as `bpv monitor` and the example client get them. */
#include <fcntl.h>
#include <signal.h>

#include <kselftest_harness.h>

#include "input/netlink/listener.h"
#include "ramp.h"

#define OUTPUT "/tmp/alerts.out"
#define ERRORS "/tmp/alerts.err"
/* More than a socket holds. */
#define FLOOD 1000

static bool publish(struct bpv_netlink *netlink, int number, size_t padding)
{
	g_autofree char *text = g_strdup_printf("event %d", number);
	g_autofree char *json = g_strdup_printf("{\"n\": %d}%*s", number, (int)padding, "");
	struct bpv_alert alert = { .device = "board", .code = "test", .text = text, .json = json };

	return bpv_netlink_publish(netlink, &alert, NULL);
}

static bool load_and_publish(int first, int last)
{
	g_autoptr(bpv_netlink) netlink = NULL;
	bool ok;

	load_module("bpv");
	netlink = bpv_netlink_open(NULL);
	ok = netlink && bpv_netlink_claim(netlink, NULL);
	for (int number = first; ok && number <= last; number++)
		ok = publish(netlink, number, 0);
	return ok;
}

static GPid start(const char *command)
{
	g_autofree char *script = g_strdup_printf("exec %s >" OUTPUT " 2>" ERRORS, command);
	GPid pid;

	if (!g_file_set_contents(OUTPUT, "", 0, NULL) ||
	    !g_file_set_contents(ERRORS, "", 0, NULL) ||
	    !g_spawn_async(NULL, (char *[]){ "/bin/sh", "-c", script, NULL }, NULL,
			   G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, NULL))
		give_up("cannot run %s", command);
	return pid;
}

static bool holds(const char *file, const char *words)
{
	g_autofree char *text = attribute_read("/", file);

	return strstr(text, words);
}

/* Whether the output's lines end in the numbers from 1 to @count. */
static bool printed_up_to(int count)
{
	g_autofree char *text = attribute_read("/", OUTPUT);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	int number = 0;

	for (char **line = lines; *line; line++) {
		char *digits = *line + strlen(g_strchomp(g_strdelimit(*line, "}", ' ')));

		while (digits > *line && g_ascii_isdigit(digits[-1]))
			digits--;
		if (atoi(digits) != ++number)
			return false;
	}
	return number == count;
}

FIXTURE(client)
{
	GPid pid;
};

FIXTURE_VARIANT(client)
{
	const char *command, *first_line;
};

FIXTURE_VARIANT_ADD(client, json){ "bpv monitor --past --json", "{\"n\":" };
FIXTURE_VARIANT_ADD(client, text){ "bpv monitor --past", "  board  test  event 1" };
FIXTURE_VARIANT_ADD(client, example){ "$BUILD/examples/alerts", "board test: event 1" };

FIXTURE_SETUP(client)
{
	unload_module("bpv");
	ASSERT_TRUE(publish(scene_verifier(), 1, 0));
	self->pid = start(variant->command);
}

FIXTURE_TEARDOWN(client)
{
	kill(self->pid, SIGKILL);
	waitpid(self->pid, NULL, 0);
}

TEST_F(client, misses_nothing_when_its_socket_overflows)
{
	ASSERT_TRUE(EVENTUALLY(holds(OUTPUT, variant->first_line)));
	ASSERT_TRUE(publish(scene_verifier(), 2, BPV_ALERT_JSON_SIZE - sizeof("{\"n\": 2}")));
	ASSERT_TRUE(EVENTUALLY(printed_up_to(2)));

	kill(self->pid, SIGSTOP);
	waitpid(self->pid, NULL, WUNTRACED);
	for (int number = 3; number <= FLOOD; number++)
		ASSERT_TRUE(publish(scene_verifier(), number, 500));
	kill(self->pid, SIGCONT);
	EXPECT_TRUE(EVENTUALLY(printed_up_to(FLOOD)));
}

TEST_F(client, survives_a_reload_of_the_module)
{
	ASSERT_TRUE(EVENTUALLY(printed_up_to(1)));
	unload_module("bpv");
	g_usleep(G_USEC_PER_SEC / 2);
	EXPECT_FALSE(module_is_loaded("bpv"));
	ASSERT_TRUE(load_and_publish(2, 2));
	ASSERT_TRUE(EVENTUALLY(printed_up_to(2)));

	/* Now it sees nothing of the reload until more alerts are there than it had seen. */
	kill(self->pid, SIGSTOP);
	waitpid(self->pid, NULL, WUNTRACED);
	unload_module("bpv");
	ASSERT_TRUE(load_and_publish(3, 5));
	kill(self->pid, SIGCONT);
	EXPECT_TRUE(EVENTUALLY(printed_up_to(5)));
}

TEST(monitor_outlasts_the_module)
{
	g_autoptr(bpv_netlink) netlink = NULL;
	int status;
	GPid pid;

	unload_module("bpv");
	ASSERT_TRUE(publish(scene_verifier(), 1, 0));
	pid = start("bpv monitor --past --json --count 2");
	ASSERT_TRUE(EVENTUALLY(printed_up_to(1)));

	unload_module("bpv");
	EXPECT_TRUE(EVENTUALLY(holds(ERRORS, "not loaded")));
	EXPECT_REFUSED(ENOPKG, bpv_netlink_claim(scene_verifier(), &error));
	EXPECT_NE(0, access("/sys/module/bpv", F_OK));

	load_module("bpv");
	netlink = bpv_netlink_open(NULL);
	ASSERT_TRUE(bpv_netlink_claim(netlink, NULL) && publish(netlink, 2, 0));
	waitpid(pid, &status, 0);
	EXPECT_EQ(0, status);
	EXPECT_TRUE(printed_up_to(2));
}

struct heard {
	struct bpv_alert last;
	uint64_t count, lost;
};

static void hear(const struct bpv_alert *alert, void *context)
{
	struct heard *heard = context;

	heard->count++;
	heard->last = *alert;
	heard->last.boot = g_intern_string(alert->boot);
}

static void miss(uint64_t count, void *heard)
{
	((struct heard *)heard)->lost += count;
}

TEST(listener_counts_what_is_no_longer_kept)
{
	struct bpv_alert verdict = { .code = "boot.anomalous",
				     .json = "{}",
				     .boot = "b1",
				     .time_us = 7,
				     .verdict = BPV_ALERT_ANOMALOUS,
				     .score = 2.5,
				     .early = true };
	struct bpv_listener_ops ops = { .alert = hear, .alerts_lost = miss };
	g_autoptr(bpv_listener) listener = NULL;
	struct heard heard = {};

	unload_module("bpv");
	ASSERT_TRUE(publish(scene_verifier(), 0, 0));
	listener = bpv_listener_open(&ops, &heard, false, NULL);
	for (int number = 1; number < FLOOD; number++)
		ASSERT_TRUE(publish(scene_verifier(), number, 10000));
	ASSERT_TRUE(bpv_netlink_publish(scene_verifier(), &verdict, NULL));
	EXPECT_FALSE(publish(scene_verifier(), 0, BPV_ALERT_JSON_SIZE));

	ASSERT_TRUE(bpv_listener_dispatch(listener, NULL));
	EXPECT_LT(0, heard.lost);
	EXPECT_EQ(FLOOD, heard.count + heard.lost);
	EXPECT_EQ(FLOOD + 1, heard.last.sequence);
	EXPECT_STREQ("b1", heard.last.boot);
	EXPECT_EQ(7, heard.last.time_us);
	EXPECT_EQ(BPV_ALERT_ANOMALOUS, heard.last.verdict);
	EXPECT_NEAR(2.5, heard.last.score, 0);
	EXPECT_TRUE(heard.last.early);
}

TEST_HARNESS_MAIN
