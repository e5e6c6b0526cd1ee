// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a window holds, and what the verifier can do with a running watch. */
#include <kselftest_harness.h>

#include "input/netlink/listener.h"
#include "input/netlink/message.h"
#include "ramp.h"

#define MS 1000000LL

FIXTURE(watch)
{
	struct bpv_netlink *netlink;
};

FIXTURE_SETUP(watch)
{
	ramp_set_up(2);
	self->netlink = scene_verifier();
}

FIXTURE_TEARDOWN(watch)
{
}

static bool set_threshold(double volts, bool inverted, double length_s)
{
	struct bpv_extraction extraction = { volts, volts, inverted, .window_s = length_s };

	return bpv_netlink_set_extraction(scene_verifier(), "board", &extraction, NULL);
}

static struct bpv_levels new_levels(const char *name, uint32_t period_us)
{
	return (struct bpv_levels){ name, period_us, scene_status("board").calibration,
				    .values = g_array_new(false, false, sizeof(float)) };
}

/* When the first sample above the threshold came, by the level stream. */
static int64_t find_rise_ns(void)
{
	struct bpv_levels levels = new_levels("board", 1000), *stream = &levels;
	g_autoptr(GArray) values = levels.values;

	bpv_netlink_read_levels(scene_verifier(), &stream, 1, NULL);
	for (size_t i = 0; i < values->len; i++)
		if (g_array_index(values, float, i) > RAMP_THRESHOLD_V)
			return levels.start_ns + i * MS;
	give_up("the levels hold no rise");
}

TEST_F(watch, holds_exactly_what_was_played)
{
	g_autoptr(bpv_window) window = NULL;
	g_autoptr(bpv_boot) boot = NULL;

	ramp_play(0, 12000, 0, 1);
	ASSERT_TRUE(set_threshold(RAMP_THRESHOLD_V, false, 10));
	window = scene_take_window("board");
	EXPECT_EQ(BPV_END_FULL, window->info.end);
	EXPECT_EQ(BPV_TIME_DRIVER, window->info.time_source);
	EXPECT_EQ(500, window->info.edge);
	EXPECT_EQ(10500, window->info.count);
	EXPECT_EQ(10000, ramp_matches(window));
	for (uint32_t i = 0; i < window->info.count; i++)
		ASSERT_EQ(i * 1000, g_array_index(window->times_us, uint32_t, i));

	boot = bpv_window_to_boot(window);
	EXPECT_EQ(10500, boot->count);
	EXPECT_EQ(BPV_UNIT_VOLT, boot->unit);
	EXPECT_NEAR(1.5, scene_level_at(boot, 0.5), 1e-6);
	EXPECT_NEAR(32.767, boot->clip_high, 1e-5);
	EXPECT_COUNTS("board", 1, 0, 0, 0);
}

TEST_F(watch, averages_by_a_whole_factor)
{
	struct bpv_watch_settings settings = { "adc", "voltage0", .average = 7, .length_s = 2 };
	g_autoptr(bpv_window) window = NULL;
	const uint32_t *times_us;
	const int32_t *values;

	scene_watch("coarse", &settings, RAMP_THRESHOLD_V);
	ramp_play(0, 2500, 1, 1);
	window = scene_take_window("coarse");
	values = &g_array_index(window->values, int32_t, window->info.edge);
	times_us = &g_array_index(window->times_us, uint32_t, window->info.edge);
	EXPECT_EQ(7, window->info.average);
	ASSERT_EQ(286, window->info.count - window->info.edge);

	/* The mean of a ramp is its value in the middle, which also tells the time. */
	for (int i = 2; i < 286; i++) {
		ASSERT_EQ(7, values[i] - values[i - 1]);
		ASSERT_EQ(7000, times_us[i] - times_us[i - 1]);
	}
	EXPECT_NEAR(find_rise_ns() + (values[1] - RAMP_START + 0.5) * MS,
		    window->info.start_ns + times_us[1] * 1e3, 0.5 * MS);
}

/* The watches join one by one, so that some share a factor and none need be in step. */
TEST_F(watch, means_keep_their_own_times_beside_others)
{
	static const char *const names[] = { "first", "second", "third", "fourth" };
	static const unsigned int factors[] = { 7, 7, 7, 4 };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct bpv_watch_settings settings = { "adc", "voltage0", .average = factors[i],
						       .length_s = 2 };

		scene_watch(names[i], &settings, RAMP_THRESHOLD_V);
	}
	ramp_play(0, 2500, 1, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(bpv_window) window = scene_take_window(names[i]);
		int64_t rise_ns = find_rise_ns();

		for (size_t k = window->info.edge + 1; k < window->info.count; k++) {
			int32_t ms = g_array_index(window->values, int32_t, k) - RAMP_START;
			uint32_t time_us = g_array_index(window->times_us, uint32_t, k);

			ASSERT_LE(
				llabs(window->info.start_ns + time_us * 1000LL - rise_ns - ms * MS),
				MS);
		}
	}
}

TEST_F(watch, open_window_is_read_in_parts)
{
	g_autoptr(bpv_window) window = NULL;
	uint32_t reads = 0;

	ramp_play(0, 1500, 1, 1);
	window = bpv_window_new(ramp_open_window("board"));
	EXPECT_REFUSED(EBUSY, bpv_netlink_ack_window(self->netlink, window->info.id, &error));
	for (; window->info.end == BPV_END_OPEN; reads++) {
		ASSERT_TRUE(bpv_netlink_read_window(self->netlink, window, NULL));
		g_usleep(5000);
	}
	EXPECT_LT(10, reads);
	EXPECT_EQ(BPV_END_POWER_LOST, window->info.end);
	EXPECT_EQ(1500, window->values->len - window->info.edge);
	EXPECT_EQ(1500, ramp_matches(window));

	EXPECT_TRUE(bpv_netlink_ack_window(self->netlink, window->info.id, NULL));
	EXPECT_REFUSED(ESRCH, bpv_netlink_ack_window(self->netlink, window->info.id, &error));
	EXPECT_REFUSED(ESRCH, bpv_netlink_read_window(self->netlink, window, &error));
}

TEST_F(watch, open_window_lengthens_and_shortens)
{
	g_autoptr(bpv_window) window = NULL;
	uint64_t start = ramp_play(0, 9000, 0, 1);

	scene_await_open_window("board");
	ASSERT_TRUE(set_threshold(RAMP_THRESHOLD_V, false, 60));
	mock_wait_until("adc", start + 4000);
	EXPECT_COUNTS("board", 0, 0, 1, 0);

	ASSERT_TRUE(set_threshold(RAMP_THRESHOLD_V, false, 3));
	EXPECT_COUNTS("board", 0, 1, 0, 0);
	window = scene_take_window("board");
	EXPECT_EQ(BPV_END_FULL, window->info.end);
	EXPECT_EQ(3000, window->info.count - window->info.edge);
}

TEST_F(watch, changing_thresholds_lose_and_make_no_boot)
{
	uint64_t end = ramp_play(0, 300, 300, 10) + 6000;

	for (int i = 0; mock_get("adc", "position") < (int64_t)end; i++) {
		ASSERT_TRUE(set_threshold(i % 2 ? 0.3 : 0.7, false, 0));
		g_usleep(7000);
	}
	ramp_settle(0);
	EXPECT_COUNTS("board", 0, 10, 0, 0);
	for (int i = 0; i < 10; i++) {
		g_autoptr(bpv_window) window = scene_take_window("board");

		EXPECT_EQ(300, ramp_matches(window));
	}
}

TEST_F(watch, threshold_below_the_level_is_no_boot)
{
	mock_play_level("adc", 0, 400, 500);
	ramp_settle(0);
	ASSERT_TRUE(set_threshold(0.2, false, 0));
	EXPECT_EQ(BPV_POWER_ON, scene_status("board").power);
	EXPECT_COUNTS("board", 0, 0, 0, 0);
}

TEST_F(watch, inverted_sensor)
{
	g_autoptr(bpv_boot) boot = NULL;

	ASSERT_TRUE(set_threshold(-0.5, true, 0));
	mock_play_level("adc", 0, -1000, 1);
	boot = scene_take_boot("board");
	EXPECT_NEAR(0, boot->samples[boot->edge - 1], 1e-6);
	EXPECT_NEAR(-1, boot->samples[boot->edge], 1e-6);
}

TEST_F(watch, first_boot_is_kept_without_a_threshold)
{
	g_autoptr(bpv_window) first = NULL, second = NULL;
	int64_t rise_ns;

	ASSERT_TRUE(bpv_netlink_set_extraction(self->netlink, "board", NULL, NULL));
	ramp_play(0, 1500, 500, 2);
	ramp_settle(0);
	EXPECT_EQ(0, scene_status("board").watching_since_ns);
	EXPECT_COUNTS("board", 0, 0, 0, 0);

	rise_ns = find_rise_ns();
	ASSERT_TRUE(set_threshold(RAMP_THRESHOLD_V, false, 0));
	ASSERT_TRUE(bpv_netlink_open_window(self->netlink, "board", rise_ns, BPV_TRIGGER_EDGE, 0,
					    NULL, NULL));
	EXPECT_COUNTS("board", 0, 2, 0, 0);
	first = scene_take_window("board");
	second = scene_take_window("board");
	EXPECT_EQ(BPV_END_POWER_LOST, first->info.end);
	EXPECT_EQ(1500, ramp_matches(first));
	EXPECT_EQ(1500, ramp_matches(second));
	EXPECT_REFUSED(EEXIST, bpv_netlink_open_window(self->netlink, "board", rise_ns,
						       BPV_TRIGGER_EDGE, 0, NULL, &error));
}

TEST_F(watch, warm_reboot_ends_the_open_window)
{
	uint64_t start = ramp_play(0, 1000, 0, 1);
	g_autoptr(bpv_window) cold = NULL, warm = NULL;
	g_autoptr(bpv_boot) boot = NULL;

	ramp_play(0, 3000, 0, 1);
	mock_wait_until("adc", start + 1300);
	ASSERT_TRUE(bpv_netlink_open_window(self->netlink, "board", find_rise_ns() + 1000 * MS,
					    BPV_TRIGGER_WARM, 0.02, NULL, NULL));
	cold = scene_take_window("board");
	warm = scene_take_window("board");
	EXPECT_EQ(BPV_END_REBOOTED, cold->info.end);
	EXPECT_EQ(1000, cold->info.count - cold->info.edge);
	EXPECT_EQ(2000, ramp_matches(warm));
	boot = bpv_window_to_boot(warm);
	EXPECT_EQ(BPV_TRIGGER_WARM, boot->trigger);
	EXPECT_NEAR(0.02, boot->skipped_s, 1e-9);
	EXPECT_COUNTS("board", 2, 0, 0, 0);
}

TEST_F(watch, only_what_the_ring_holds_opens)
{
	struct bpv_watch_status status = scene_status("board");
	int64_t times_ns[] = { INT64_MIN, status.oldest_ns - MS, INT64_MAX };

	for (size_t i = 0; i < G_N_ELEMENTS(times_ns); i++)
		EXPECT_REFUSED(ERANGE, bpv_netlink_open_window(self->netlink, "board", times_ns[i],
							       BPV_TRIGGER_WARM, 0, NULL, &error));
	EXPECT_COUNTS("board", 0, 0, 0, 0);
}

TEST_F(watch, levels_follow_on_at_any_period)
{
	struct bpv_levels fine = new_levels("board", 50), coarse = new_levels("board", 10000);
	struct bpv_levels unknown = new_levels("nobody", 1000);
	struct bpv_levels *streams[] = { &fine, &unknown, &coarse };
	size_t on[3] = {}, steps = 0;
	float last = 0;

	ramp_play(0, 2000, 1, 1);
	for (int round = 0; round < 30; round++) {
		int64_t next_ns = fine.next_ns;

		g_usleep(G_USEC_PER_SEC / 10);
		ASSERT_TRUE(bpv_netlink_read_levels(self->netlink, streams, 3, NULL));
		ASSERT_TRUE(!round || fine.start_ns == next_ns);
		for (size_t s = 0; s < 3; s++)
			for (size_t i = 0; i < streams[s]->values->len; i++)
				on[s] += g_array_index(streams[s]->values, float, i) > 0;
		for (size_t i = 0; i < coarse.values->len; i++) {
			steps += fabs(g_array_index(coarse.values, float, i) - last - 0.01) < 1e-5;
			last = g_array_index(coarse.values, float, i);
		}
	}
	EXPECT_EQ(2000 * 20, on[0]);
	EXPECT_EQ(0, on[1]);
	EXPECT_NEAR(200.5, on[2], 0.5);
	EXPECT_NEAR(198.5, steps, 0.5);
}

TEST_F(watch, levels_show_a_gap)
{
	struct bpv_levels levels = new_levels("board", 1000), *stream = &levels;
	size_t missing = 0;

	levels.next_ns = scene_status("board").newest_ns;
	g_usleep(G_USEC_PER_SEC / 10);
	mock_set("adc", "drop", 100);
	g_usleep(G_USEC_PER_SEC);
	ASSERT_TRUE(bpv_netlink_read_levels(self->netlink, &stream, 1, NULL));
	for (size_t i = 0; i < levels.values->len; i++)
		missing += !!isnan(g_array_index(levels.values, float, i));
	/* The periods of the samples on each side reach into the gap too. */
	EXPECT_EQ(102, missing);
}

static void note(const char *name, uint32_t changes, void *seen)
{
	if (!g_strcmp0(name, "board"))
		*(uint32_t *)seen |= changes;
}

TEST_F(watch, notices_tell_of_windows_and_power)
{
	uint32_t seen = 0;
	g_autoptr(bpv_listener) listener =
		bpv_listener_open(&(struct bpv_listener_ops){ .notice = note }, &seen, false, NULL);

	ASSERT_NE(NULL, listener);
	mock_play_level("adc", 0, 1000, 1);
	ASSERT_TRUE(EVENTUALLY(bpv_listener_dispatch(listener, NULL) && seen));
	EXPECT_EQ(BPV_CHANGE_OPENED | BPV_CHANGE_POWER, seen);
	seen = 0;
	ASSERT_TRUE(EVENTUALLY(bpv_listener_dispatch(listener, NULL) && seen));
	EXPECT_EQ(BPV_CHANGE_QUEUED, seen);
	seen = 0;
	mock_play_level("adc", 0, 0, 1);
	ASSERT_TRUE(EVENTUALLY(bpv_listener_dispatch(listener, NULL) && seen));
	EXPECT_EQ(BPV_CHANGE_POWER, seen);
	EXPECT_EQ(BPV_POWER_OFF, scene_status("board").power);
}

TEST_F(watch, notices_tell_of_a_new_pace)
{
	uint32_t seen = 0;
	g_autoptr(bpv_listener) listener =
		bpv_listener_open(&(struct bpv_listener_ops){ .notice = note }, &seen, false, NULL);

	ASSERT_NE(NULL, listener);
	mock_set("adc", "error_ppm", -50000);
	g_usleep(3 * G_TIME_SPAN_SECOND);
	ASSERT_TRUE(bpv_listener_dispatch(listener, NULL));
	EXPECT_FALSE(seen & BPV_CHANGE_RATE);
	mock_set("adc", "error_ppm", -200000);
	EXPECT_TRUE(EVENTUALLY(bpv_listener_dispatch(listener, NULL) && seen & BPV_CHANGE_RATE));
}

TEST_F(watch, windows_outlast_a_stop)
{
	struct bpv_watch_settings other = { .channel = "voltage1" };
	g_autoptr(bpv_window) window = NULL;
	struct bpv_watch_status status;

	ramp_play(0, 3000, 1, 1);
	scene_await_open_window("board");
	EXPECT_REFUSED(EBUSY, bpv_netlink_stop_watch(self->netlink, "board", false, &error));
	EXPECT_REFUSED(EBUSY, bpv_netlink_set_watch(self->netlink, "board", &other, NULL, &error));
	ramp_settle(0);
	ASSERT_TRUE(bpv_netlink_stop_watch(self->netlink, "board", false, NULL));
	EXPECT_REFUSED(EBUSY, bpv_netlink_delete_watch(self->netlink, "board", false, &error));

	ASSERT_TRUE(bpv_netlink_set_watch(self->netlink, "board", &other, &status, NULL));
	EXPECT_FALSE(status.has_threshold);
	window = scene_take_window("board");
	EXPECT_EQ(2000, ramp_matches(window));
	EXPECT_TRUE(bpv_netlink_delete_watch(self->netlink, "board", false, NULL));
}

TEST_F(watch, shunt_does_not_linger)
{
	struct bpv_watch_settings settings = { "adc", "voltage1", .shunt_ohms = 0.1 };
	struct bpv_watch_status status;

	ASSERT_TRUE(bpv_netlink_set_watch(self->netlink, "new", &settings, &status, NULL));
	EXPECT_EQ(BPV_UNIT_AMPERE, status.calibration.unit);
	settings.shunt_ohms = 0;
	EXPECT_REFUSED(EBUSY, bpv_netlink_set_watch(self->netlink, "new", &settings, NULL, &error));
	ASSERT_TRUE(bpv_netlink_stop_watch(self->netlink, "new", false, NULL));
	ASSERT_TRUE(bpv_netlink_set_watch(self->netlink, "new", &settings, &status, NULL));
	EXPECT_EQ(BPV_UNIT_VOLT, status.calibration.unit);
}

TEST_F(watch, refusals_name_their_cause)
{
	static const struct {
		struct bpv_watch_settings settings;
		const char *words;
	} cases[] = {
		{ { .adc = "other", .channel = "voltage0" }, "no such ADC" },
		{ { .adc = "adc", .channel = "voltage9" }, "no such voltage" },
		{ { .adc = "adc" }, "device tree names none" },
		{ { "adc", "voltage1", .budget_bytes = 5000 }, "does not hold one window" },
		{ { "adc", "voltage1", .budget_bytes = 1u << 31 }, "memory_limit_mb" },
		{ { "adc", "voltage1", .length_s = 1e4 }, "the length in seconds" },
		{ { "adc", "voltage1", .rate_hz = -1 }, "the rate in hertz" },
	};
	int64_t starts = mock_get("adc", "starts");

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		ASSERT_FALSE(bpv_netlink_set_watch(self->netlink, "new", &cases[i].settings, NULL,
						   &error));
		EXPECT_NE(NULL, strstr(error->message, cases[i].words))
		TH_LOG("%s", error->message);
	}
	EXPECT_REFUSED(ENODEV, bpv_netlink_delete_watch(self->netlink, "new", false, &error));
	EXPECT_FALSE(set_threshold(40, false, 0));
	EXPECT_EQ(starts, mock_get("adc", "starts"));
}

/* libbpv refuses most of these before it asks, so the requests are made by hand. */
TEST_F(watch, module_holds_to_its_limits)
{
	static const uint32_t numbers[][2] = {
		{ BPV_A_LENGTH_US, BPV_MAX_LENGTH_US },
		{ BPV_A_LEAD_US, BPV_MAX_LEAD_US },
		{ BPV_A_HISTORY_MS, BPV_MAX_HISTORY_MS },
		{ BPV_A_RATE_MILLIHZ, BPV_MAX_RATE_MILLIHZ },
		{ BPV_A_AVERAGE, BPV_MAX_AVERAGE },
	};
	static const uint32_t texts[][2] = {
		{ BPV_A_ALERT_TEXT, BPV_ALERT_TEXT_SIZE },
		{ BPV_A_ALERT_JSON, BPV_ALERT_JSON_SIZE },
	};
	static const uint32_t periods_us[] = { BPV_MIN_PERIOD_US - 1, BPV_MAX_PERIOD_US + 1 };
	g_autoptr(GArray) values = g_array_new(false, false, sizeof(float));
	struct nl_msg *request;

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		request = bpv_request_new(self->netlink, BPV_CMD_SET_WATCH, 0, "board");
		nla_put_u32(request, numbers[i][0], numbers[i][1] + 1);
		EXPECT_REFUSED(ERANGE, bpv_request_run(self->netlink, request, NULL, NULL, &error));
	}
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(texts); i++) {
		bool fits = i % 2;
		g_autofree char *text = g_strnfill(texts[i / 2][1] - fits, 'x');

		request = bpv_request_new(self->netlink, BPV_CMD_PUBLISH, 0, NULL);
		nla_put_string(request, BPV_A_ALERT_CODE, "alert.test");
		nla_put_string(request, BPV_A_ALERT_JSON, "{}");
		nla_put_string(request, texts[i / 2][0], text);
		EXPECT_EQ(fits, bpv_request_run(self->netlink, request, NULL, NULL, NULL));
	}
	for (size_t i = 0; i < G_N_ELEMENTS(periods_us); i++) {
		struct bpv_levels levels = { "board", periods_us[i], .values = values };
		struct bpv_levels *streams[] = { &levels };

		EXPECT_REFUSED(ERANGE, bpv_netlink_read_levels(self->netlink, streams, 1, &error));
	}
}

TEST_F(watch, watches_are_limited)
{
	struct bpv_watch_settings small = { "adc", "voltage0", .budget_bytes = 1 << 17 };
	g_autoptr(GArray) watches = NULL;

	for (int i = 1; i < BPV_MAX_WATCHES; i++) {
		g_autofree char *name = g_strdup_printf("%0*d", BPV_NAME_SIZE - 1, i);

		ASSERT_TRUE(bpv_netlink_set_watch(self->netlink, name, &small, NULL, NULL));
	}
	EXPECT_REFUSED(EMFILE, bpv_netlink_set_watch(self->netlink, "more", &small, NULL, &error));
	watches = bpv_netlink_list_watches(self->netlink, NULL);
	EXPECT_EQ(BPV_MAX_WATCHES, watches->len);
}

TEST_HARNESS_MAIN
