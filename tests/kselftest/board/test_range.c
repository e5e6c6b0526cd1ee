// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The ranges that bpvd chooses on the board, and where bpv.ko takes them to end. */
#include <kselftest_harness.h>

#include "board.h"
#include "kselftest/lib/enrolment.h"
#include "kselftest/lib/scene.h"

#define DEVICE(name, input, range) \
	"[device " name "]\nchannel = voltage" #input "\nrange = " #range "\n"

FIXTURE(range){};
FIXTURE_SETUP(range)
{
	board_set_up(1000);
}
FIXTURE_TEARDOWN(range)
{
}

static double limit_of(const char *device)
{
	g_autoptr(bpv_netlink) netlink = bpv_netlink_open(NULL);
	struct bpv_watch_status status;

	if (!EVENTUALLY(enrolment_is_watching(device)) ||
	    !bpv_netlink_get_watch(netlink, device, &status, NULL))
		give_up("%s is not watched", device);
	return status.calibration.clip_high;
}

TEST_F_TIMEOUT(range, ends_at_12_volts, ENROLMENT_TIMEOUT_S)
{
	const char *message;

	enrolment_start_bpvd(DEVICE("ten", 0, 10) DEVICE("eleven", 1, 11) DEVICE("twenty", 2, 20));
	message = enrolment_await_event("twenty", "sensor.silent");
	ASSERT_NE(NULL, message);
	EXPECT_TRUE(g_str_has_suffix(message, "widest, 12")) TH_LOG("%s", message);
	EXPECT_NEAR(10.24, limit_of("ten"), 0.001);
	EXPECT_NEAR(12, limit_of("eleven"), 0.001);
}

TEST_HARNESS_MAIN
