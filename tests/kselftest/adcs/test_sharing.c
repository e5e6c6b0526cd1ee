// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Watches share an ADC with each other and with other programs, and a gateway has several ADCs. */
#include <kselftest_harness.h>

#include "kselftest/lib/scene.h"
#include "reader.h"

#define THRESHOLD_V 0.5

/* The timer skips a tick while the last scan is still being read, as it can be under lockdep. */
#define MOST_SKIPPED_TICKS 3

static const struct bpv_watch_settings first = { "adc", "voltage0", .length_s = 2 };
static const struct bpv_watch_settings second = { "adc", "voltage1", .length_s = 2 };

static void expect_whole_boot(struct __test_metadata *_metadata, const char *name, double volts)
{
	g_autoptr(bpv_window) window = scene_take_window(name);
	g_autoptr(bpv_boot) boot = bpv_window_to_boot(window);
	enum bpv_feed feed = scene_status(name).feed;
	bool timed = feed == BPV_FEED_TIMER || feed == BPV_FEED_POLL;

	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	/* The first sample that a watch gets follows a gap. */
	for (size_t i = 1; i < window->times_us->len; i++)
		ASSERT_EQ(0, g_array_index(window->times_us, uint32_t, i) & BPV_TIME_GAP);
	EXPECT_GE(timed ? MOST_SKIPPED_TICKS : 0, scene_count_missing(boot));
	EXPECT_NEAR(volts, scene_level_at(boot, 1.9), 1e-6);
}

FIXTURE(shared){};
FIXTURE_TEARDOWN(shared)
{
}
FIXTURE_VARIANT(shared)
{
	const char *options;
};
FIXTURE_VARIANT_ADD(shared, buffer){ "channels=2" };
FIXTURE_VARIANT_ADD(shared, timer){ "channels=2 mode=trigger" };

FIXTURE_SETUP(shared)
{
	scene_clear();
	mock_adc_add("adc", variant->options);
	scene_watch("first", &first, THRESHOLD_V);
}

TEST_F(shared, new_watch_waits_for_a_window)
{
	int64_t starts = mock_get("adc", "starts");

	mock_play_level("adc", 0, 1000, 1);
	scene_await_open_window("first");
	scene_add_watch("second", &second, THRESHOLD_V);
	g_usleep(G_USEC_PER_SEC);
	EXPECT_EQ(BPV_STATE_WAITING, scene_status("second").state);
	EXPECT_EQ(starts, mock_get("adc", "starts"));
	expect_whole_boot(_metadata, "first", 1);

	scene_await_off("second");
	mock_play_level("adc", 1, 2000, 1);
	expect_whole_boot(_metadata, "second", 2);
	EXPECT_EQ(1, scene_status("first").counters.found);
}

TEST_F(shared, removed_watch_spoils_no_window)
{
	scene_watch("second", &second, THRESHOLD_V);
	g_usleep(G_USEC_PER_SEC);
	mock_play_level("adc", 1, 2000, 1);
	scene_await_open_window("second");
	ASSERT_TRUE(bpv_netlink_delete_watch(scene_verifier(), "first", false, NULL));
	expect_whole_boot(_metadata, "second", 2);
}

TEST_F(shared, stalled_reader_is_overtaken)
{
	stalled_reader_start("adc");
	g_usleep(3 * G_USEC_PER_SEC);
	scene_await_off("first");
	mock_play_level("adc", 0, 1000, 1);
	expect_whole_boot(_metadata, "first", 1);
	stalled_reader_stop("adc");
}

TEST_F(shared, stalled_reader_in_a_window_is_noticed)
{
	g_autoptr(bpv_boot) boot = NULL;
	struct bpv_watch_status status;

	mock_play_level("adc", 0, 1000, 1);
	scene_await_open_window("first");
	stalled_reader_start("adc");
	boot = scene_take_boot("first");

	/* bpv gets ahead of the reader again, and the window shows what it lacks. */
	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	EXPECT_NEAR(2, bpv_boot_length_s(boot), 0.002);
	EXPECT_LT(0, scene_count_missing(boot));
	mock_play_level("adc", 0, 0, 1);
	scene_await_off("first");
	status = scene_status("first");
	EXPECT_EQ(2, status.counters.gaps); /* the reader's restart, and bpv's */
	EXPECT_EQ(1, status.counters.found);
	stalled_reader_stop("adc");
}

TEST(reader_keeps_an_adc_that_bpv_polls)
{
	scene_clear();
	mock_adc_add("adc", "mode=poll");
	scene_watch("first", &first, THRESHOLD_V);
	shell("cat /sys/bus/iio/devices/*/in_voltage0_raw >/dev/null");
	mock_play_level("adc", 0, 1000, 1);
	expect_whole_boot(_metadata, "first", 1);
}

TEST(watches_follow_their_adcs_when_numbers_swap)
{
	struct bpv_watch_settings left = { "left", "voltage0", .length_s = 2 };
	struct bpv_watch_settings right = { "right", "voltage0", .length_s = 2 };

	scene_clear();
	mock_adc_add("left", "");
	mock_adc_add("right", "");
	scene_watch("a", &left, THRESHOLD_V);
	scene_watch("b", &right, THRESHOLD_V);
	EXPECT_STREQ("iio:device0", scene_status("a").adc_device);

	mock_adc_bind("left", false);
	mock_adc_bind("right", false);
	ASSERT_TRUE(EVENTUALLY(scene_status("a").state == BPV_STATE_GONE &&
			       scene_status("b").state == BPV_STATE_GONE));
	mock_adc_bind("right", true);
	mock_adc_bind("left", true);
	scene_watch("a", &left, THRESHOLD_V);
	scene_watch("b", &right, THRESHOLD_V);
	EXPECT_STREQ("iio:device1", scene_status("a").adc_device);

	g_usleep(G_USEC_PER_SEC);
	mock_play_level("left", 0, 1000, 1);
	mock_play_level("right", 0, 2000, 1);
	expect_whole_boot(_metadata, "a", 1);
	expect_whole_boot(_metadata, "b", 2);
}

TEST(running_device_is_not_booting)
{
	scene_clear();
	mock_adc_add("adc", "");
	mock_play_level("adc", 0, 1000, 1);
	mock_wait_played("adc", 0);
	scene_add_watch("first", &first, THRESHOLD_V);
	ASSERT_TRUE(EVENTUALLY(scene_status("first").power == BPV_POWER_ON));
	EXPECT_EQ(0, scene_status("first").counters.found);
}

TEST_HARNESS_MAIN
