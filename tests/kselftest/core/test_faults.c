// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Faults of the ADC, the clock, the device and the verifier, each with a count that must add up. */
#include <signal.h>
#include <sys/socket.h>
#include <time.h>

#include <kselftest_harness.h>

#include "input/netlink/listener.h"
#include "input/netlink/message.h"
#include "ramp.h"

#define DAY_S 86400

FIXTURE(fault)
{
	struct bpv_netlink *netlink;
};

FIXTURE_SETUP(fault)
{
	ramp_set_up(2);
	self->netlink = scene_verifier();
}

FIXTURE_TEARDOWN(fault)
{
}

static void expect_next_boot_whole(struct __test_metadata *_metadata)
{
	g_autoptr(bpv_window) window = NULL;

	mock_play_level("adc", 0, 0, 1);
	scene_await_off("board");
	ramp_play(0, 2500, 1, 1);
	window = scene_take_window("board");
	EXPECT_EQ(BPV_END_FULL, window->info.end);
	EXPECT_EQ(2000, ramp_matches(window));
}

static void expect_cut(struct __test_metadata *_metadata, enum bpv_end end)
{
	g_autoptr(bpv_window) window = scene_take_window("board");

	EXPECT_EQ(end, window->info.end);
	EXPECT_EQ(window->info.count - window->info.edge, ramp_matches(window));
}

static bool reattach(void)
{
	return bpv_netlink_set_watch(scene_verifier(), "board", &(struct bpv_watch_settings){},
				     NULL, NULL);
}

TEST_F(fault, each_lost_sample_is_counted)
{
	uint64_t start = ramp_play(0, 2500, 1, 1);
	g_autoptr(bpv_boot) boot = NULL;

	mock_wait_until("adc", start + 300);
	mock_set("adc", "drop", 1);
	mock_wait_until("adc", start + 900);
	mock_set("adc", "drop", 137);
	boot = scene_take_boot("board");
	EXPECT_EQ(138, scene_count_missing(boot));
	EXPECT_NEAR(2.9, scene_level_at(boot, 1.9), 1e-6);
	EXPECT_EQ(2, scene_status("board").counters.gaps);
	EXPECT_EQ(138, scene_status("board").counters.lost_samples);
	EXPECT_COUNTS("board", 1, 0, 0, 0);
}

TEST_F(fault, gap_stays_a_gap_through_averaging)
{
	struct bpv_watch_settings settings = { "adc", "voltage1", .average = 4, .length_s = 2 };
	g_autoptr(bpv_boot) boot = NULL;

	scene_watch("averaged", &settings, RAMP_THRESHOLD_V);
	mock_wait_until("adc", mock_play_level("adc", 1, RAMP_START, 1) + 500);
	mock_set("adc", "drop", 200);
	boot = scene_take_boot("averaged");
	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	/* The mean that the gap cuts short is dropped too. */
	EXPECT_NEAR(50.5, scene_count_missing(boot), 0.5);
	for (size_t i = boot->edge + 1; i < boot->count; i++)
		ASSERT_FALSE(fabsf(boot->samples[i] - 1) > 1e-6);
	EXPECT_EQ(200, scene_status("averaged").counters.lost_samples);
	EXPECT_COUNTS("averaged", 1, 0, 0, 0);
}

TEST_F(fault, boot_that_begins_in_a_gap_is_found)
{
	int64_t watching_ns = scene_status("board").watching_since_ns;
	g_autoptr(bpv_boot) boot = NULL;
	struct bpv_watch_status status;

	mock_set("adc", "drop", 1000);
	g_usleep(G_USEC_PER_SEC / 10);
	ramp_play(0, 4000, 0, 1);
	boot = scene_take_boot("board");
	EXPECT_TRUE(isnan(boot->samples[boot->edge]));
	EXPECT_COUNTS("board", 1, 0, 0, 0);

	status = scene_status("board");
	EXPECT_LT(watching_ns, status.blind_since_ns);
	EXPECT_NEAR(1.001e9, status.watching_since_ns - status.blind_since_ns, 10);
}

TEST_F(fault, adc_stops_and_resumes)
{
	ramp_play(0, 9000, 0, 1);
	scene_await_open_window("board");
	mock_set("adc", "stop", 1);
	ASSERT_TRUE(EVENTUALLY(scene_status("board").state == BPV_STATE_SILENT));
	/* The module's silence_ms, and up to three of its ticks. */
	EXPECT_NEAR(2.4e9, bpv_boottime_ns() - scene_status("board").newest_ns, 0.4e9);
	EXPECT_EQ(0, scene_status("board").watching_since_ns);
	expect_cut(_metadata, BPV_END_NO_SAMPLES);

	mock_set("adc", "stop", 0);
	expect_next_boot_whole(_metadata);
	EXPECT_EQ(BPV_STATE_RUNNING, scene_status("board").state);
	EXPECT_EQ(1, scene_status("board").counters.gaps);
	EXPECT_COUNTS("board", 2, 0, 0, 0);
}

/* Reading levels takes the place of the module's ticks, at whatever pace. */
TEST_F(fault, silence_is_timed_alike_under_a_reader_of_levels)
{
	static const int pauses_ms[] = { 10, 130, 245, 265, 400 };
	g_autoptr(GArray) values = g_array_new(false, false, sizeof(float));
	struct bpv_levels levels = { "board", 1000, .values = values }, *stream = &levels;

	for (size_t i = 0; i < G_N_ELEMENTS(pauses_ms); i++) {
		int64_t limit_ns = bpv_boottime_ns() + 5e9, silent_ms;

		mock_set("adc", "stop", 1);
		while (scene_status("board").state != BPV_STATE_SILENT) {
			ASSERT_LT(bpv_boottime_ns(), limit_ns);
			g_usleep(pauses_ms[i] * G_TIME_SPAN_MILLISECOND);
			ASSERT_TRUE(bpv_netlink_read_levels(self->netlink, &stream, 1, NULL));
		}
		silent_ms = (bpv_boottime_ns() - scene_status("board").newest_ns) / 1000000;
		EXPECT_GE(silent_ms, 2000);
		EXPECT_LE(silent_ms, 2800 + pauses_ms[i]);

		mock_set("adc", "stop", 0);
		ASSERT_TRUE(EVENTUALLY(scene_status("board").state == BPV_STATE_RUNNING));
	}
}

TEST_F(fault, silent_adc_is_restarted)
{
	int64_t starts = mock_get("adc", "starts");

	mock_set("adc", "stop", 1);
	ASSERT_TRUE(EVENTUALLY(mock_get("adc", "starts") > starts));
	mock_set("adc", "refuse_start", 1);
	ASSERT_TRUE(EVENTUALLY(scene_status("board").state == BPV_STATE_GONE));
	EXPECT_FALSE(reattach());

	mock_set("adc", "refuse_start", 0);
	mock_set("adc", "stop", 0);
	ASSERT_TRUE(reattach());
	expect_next_boot_whole(_metadata);
	EXPECT_COUNTS("board", 1, 0, 0, 0);
}

TEST_F(fault, driver_unbound_in_a_window_and_bound_again)
{
	ramp_play(0, 2500, 0, 1);
	scene_await_open_window("board");
	mock_adc_bind("adc", false);
	ASSERT_TRUE(EVENTUALLY(scene_status("board").state == BPV_STATE_GONE));
	expect_cut(_metadata, BPV_END_NO_SAMPLES);
	EXPECT_FALSE(reattach());

	mock_adc_bind("adc", true);
	ASSERT_TRUE(reattach());
	expect_next_boot_whole(_metadata);
	EXPECT_COUNTS("board", 2, 0, 0, 0);
}

TEST_F(fault, driver_unloaded_in_a_window)
{
	ramp_play(0, 2500, 0, 1);
	scene_await_open_window("board");
	unload_module("bpv_mock");
	expect_cut(_metadata, BPV_END_NO_SAMPLES);
	EXPECT_EQ(BPV_STATE_GONE, scene_status("board").state);
	EXPECT_COUNTS("board", 1, 0, 0, 0);
}

TEST_F(fault, range_changes_in_a_window)
{
	struct bpv_watch_settings settings = { "ads1015", "voltage0", .length_s = 5 };
	g_autoptr(bpv_boot) boot = NULL;
	struct bpv_watch_status status;
	g_autofree char *folder = NULL;

	load_module("ti-ads1015");
	folder = iio_folder("ads1015");
	scene_watch("ranged", &settings, RAMP_THRESHOLD_V);
	mock_play_level("ads1115", 0, 900000, 1);
	scene_await_open_window("ranged");
	g_usleep(2 * G_USEC_PER_SEC);
	attribute_write(folder, "in_voltage0_scale", "0.03125");

	boot = scene_take_boot("ranged");
	EXPECT_EQ(BPV_BOOT_CUT, boot->end);
	for (size_t i = 0; i < boot->count; i++)
		ASSERT_FALSE(boot->samples[i] > 0.901);
	EXPECT_EQ(BPV_STATE_RESCALED, scene_status("ranged").state);

	ASSERT_TRUE(bpv_netlink_set_watch(self->netlink, "ranged", &settings, &status, NULL));
	EXPECT_FALSE(status.has_threshold);
	EXPECT_NEAR(31.25e-6, status.calibration.step, 1e-12);
	EXPECT_COUNTS("ranged", 1, 0, 0, 0);
}

/* The new range doubles each code. The changes fall at several places between two checks. */
TEST_F(fault, range_change_makes_no_boot_and_no_wrong_sample)
{
	struct bpv_watch_settings settings = { "ads1015", "voltage0", .length_s = 0.5 };
	g_autofree char *folder = NULL;

	load_module("ti-ads1015");
	folder = iio_folder("ads1015");
	for (int round = 0; round < 6; round++) {
		bool booting = round % 2;
		g_autoptr(bpv_boot) boot = NULL;

		attribute_write(folder, "in_voltage0_scale", "0.0625");
		mock_play_level("ads1115", 0, 400000, 1);
		scene_watch("ranged", &settings, RAMP_THRESHOLD_V);
		g_usleep(round * 70 * G_TIME_SPAN_MILLISECOND);
		if (booting) {
			mock_play_level("ads1115", 0, 900000, 1);
			g_usleep(450 * G_TIME_SPAN_MILLISECOND);
		}
		attribute_write(folder, "in_voltage0_scale", "0.03125");
		ASSERT_TRUE(EVENTUALLY(scene_status("ranged").state == BPV_STATE_RESCALED));
		EXPECT_EQ((round + 1) / 2, scene_status("ranged").counters.found);
		if (!booting)
			continue;
		boot = scene_take_boot("ranged");
		EXPECT_EQ(BPV_BOOT_CUT, boot->end);
		for (size_t i = 0; i < boot->count; i++)
			ASSERT_TRUE(boot->samples[i] < 0.901);
	}
}

static void step_wall_clock(int seconds)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	now.tv_sec += seconds;
	if (clock_settime(CLOCK_REALTIME, &now))
		give_up("cannot set the clock");
}

TEST_F(fault, wall_clock_steps_both_ways)
{
	uint64_t start = ramp_play(0, 2200, 300, 2);
	int64_t edges_ns[2];

	mock_wait_until("adc", start + 1000);
	step_wall_clock(-DAY_S);
	mock_wait_until("adc", start + 3500);
	step_wall_clock(DAY_S);
	for (int i = 0; i < 2; i++) {
		g_autoptr(bpv_window) window = scene_take_window("board");

		EXPECT_EQ(2000, window->info.count - window->info.edge);
		EXPECT_EQ(2000, ramp_matches(window));
		edges_ns[i] = window->info.edge_ns;
	}
	EXPECT_NEAR(2.5e9, edges_ns[1] - edges_ns[0], 10);
	EXPECT_EQ(0, scene_status("board").counters.gaps);
	EXPECT_COUNTS("board", 2, 0, 0, 0);
}

TEST_F(fault, power_bounces)
{
	/* A dip of less than half the edge's span is not a loss of power. */
	static const size_t lengths[] = { 80, 80, 80, 80, 80, 610, 2000 };

	ramp_play(0, 80, 60, 5);
	ramp_play(0, 300, 10, 1);
	ramp_play(0, 300, 60, 1);
	ramp_play(0, 2500, 0, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		g_autoptr(bpv_window) window = scene_take_window("board");

		EXPECT_EQ(lengths[i], window->info.count - window->info.edge);
		EXPECT_EQ(lengths[i] < 2000 ? BPV_END_POWER_LOST : BPV_END_FULL, window->info.end);
		EXPECT_EQ(0, g_array_index(window->values, int32_t, 0));
	}
	EXPECT_COUNTS("board", 7, 0, 0, 0);
}

TEST_F(fault, full_queue_counts_its_losses)
{
	/* A window of 2,500 samples takes five chunks and its own 4 KiB. */
	struct bpv_watch_settings three = { .budget_bytes = 80000 };

	ASSERT_TRUE(bpv_netlink_set_watch(self->netlink, "board", &three, NULL, NULL));
	ramp_play(0, 2100, 600, 5);
	ramp_settle(0);
	EXPECT_COUNTS("board", 0, 3, 0, 2);
	EXPECT_GE(three.budget_bytes, scene_status("board").counters.queue_bytes);

	for (int i = 0; i < 3; i++)
		bpv_window_free(scene_take_window("board"));
	EXPECT_EQ(0, scene_status("board").counters.queue_bytes);
	expect_next_boot_whole(_metadata);
	EXPECT_COUNTS("board", 4, 0, 0, 2);
}

static void note_loss(const char *name, uint32_t changes, void *lost)
{
	*(bool *)lost |= !name;
}

TEST_F_TIMEOUT(fault, flood_of_edges_pushes_out_no_other_boot, 120)
{
	struct bpv_watch_settings settings = { "adc", "voltage1", .length_s = 2 };
	struct bpv_listener_ops ops = { .notice = note_loss };
	bool overflowed = false;
	g_autoptr(bpv_listener) stalled = bpv_listener_open(&ops, &overflowed, false, NULL);
	g_autoptr(GArray) windows = NULL;
	struct bpv_counters counts;

	scene_watch("noisy", &settings, RAMP_THRESHOLD_V);
	setsockopt(bpv_listener_fd(stalled), SOL_SOCKET, SO_RCVBUF, &(int){ 4096 }, sizeof(int));
	ramp_play(1, 30, 30, 400);
	ASSERT_TRUE(EVENTUALLY(scene_status("noisy").counters.lost));
	expect_next_boot_whole(_metadata);
	ramp_settle(1);

	EXPECT_COUNTS("board", 1, 0, 0, 0);
	EXPECT_COUNTS("noisy", 0, BPV_MAX_WINDOWS, 0, 400 - BPV_MAX_WINDOWS);
	counts = scene_status("noisy").counters;
	EXPECT_LT(counts.queue_bytes, counts.limit_bytes);

	ASSERT_TRUE(bpv_listener_dispatch(stalled, NULL));
	EXPECT_TRUE(overflowed);
	windows = bpv_netlink_list_windows(self->netlink, NULL);
	EXPECT_EQ(BPV_MAX_WINDOWS, windows->len);
}

TEST_F(fault, client_recovers_from_a_socket_full_of_answers)
{
	struct nl_sock *socket = bpv_netlink_raw_socket(self->netlink);
	struct bpv_watch_status status;
	int failures = 0;

	for (int i = 0; i < 1000; i++) {
		struct nl_msg *request =
			bpv_request_new(self->netlink, BPV_CMD_GET_WATCH, 0, "board");

		nl_send_auto(socket, request);
		nlmsg_free(request);
	}
	for (int i = 0; i < 3; i++)
		failures += !bpv_netlink_get_watch(self->netlink, "board", &status, NULL);
	EXPECT_EQ(1, failures);
}

static uint64_t free_bytes(void)
{
	g_autofree char *text = attribute_read("/proc", "meminfo");

	return 1024 * strtoull(strstr(text, "MemFree:") + strlen("MemFree:"), NULL, 10);
}

TEST_F(fault, memory_stays_within_the_limit)
{
	struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = 2,
					       .budget_bytes = 1 << 16 };
	uint64_t before = free_bytes(), reserved = 0;
	g_autoptr(GError) error = NULL;
	int added;

	attribute_write("/sys/module/bpv/parameters", "memory_limit_mb", "12");
	for (added = 0;; added++) {
		g_autofree char *name = g_strdup_printf("extra%d", added);

		if (!bpv_netlink_set_watch(self->netlink, name, &settings, NULL, &error))
			break;
		scene_watch(name, &settings, RAMP_THRESHOLD_V);
		reserved += scene_status(name).counters.limit_bytes;
	}
	attribute_write("/sys/module/bpv/parameters", "memory_limit_mb", "0");
	EXPECT_EQ(ENOSPC, error->code);
	EXPECT_LT(20, added);
	EXPECT_GE(12 << 20, reserved + scene_status("board").counters.limit_bytes);

	ramp_play(0, 2100, 600, 3);
	ramp_settle(0);
	EXPECT_COUNTS("extra0", 0, 2, 0, 1);
	EXPECT_GT(12 << 20, (int64_t)(before - free_bytes()));
}

/* Reads a window, and stops short of acknowledging it. */
static G_GNUC_NORETURN void be_a_failing_verifier(void)
{
	struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = 1 };
	g_autoptr(bpv_window) window = NULL;

	scene_watch("board", &settings, RAMP_THRESHOLD_V);
	ramp_play(0, 1200, 300, 3);
	window = bpv_window_new(ramp_open_window("board"));
	bpv_netlink_read_window(scene_verifier(), window, NULL);
	for (;;)
		raise(SIGSTOP);
}

TEST(verifier_is_stopped_and_then_killed)
{
	g_autoptr(bpv_netlink) other = NULL;
	struct bpv_watch_status status;
	pid_t verifier;

	scene_clear();
	mock_adc_add("adc", "");
	verifier = fork();
	if (!verifier)
		be_a_failing_verifier();
	ASSERT_EQ(verifier, waitpid(verifier, NULL, WUNTRACED));

	other = bpv_netlink_open(NULL);
	EXPECT_REFUSED(EBUSY, bpv_netlink_claim(other, &error));
	EXPECT_TRUE(bpv_netlink_get_watch(other, "board", &status, NULL));
	g_usleep(2 * G_USEC_PER_SEC);
	kill(verifier, SIGKILL);
	waitpid(verifier, NULL, 0);

	ramp_settle(0);
	EXPECT_COUNTS("board", 0, 3, 0, 0);
	EXPECT_EQ(status.watching_since_ns, scene_status("board").watching_since_ns);
	for (int i = 0; i < 3; i++) {
		g_autoptr(bpv_window) window = scene_take_window("board");

		EXPECT_EQ(1000, ramp_matches(window));
	}
	EXPECT_COUNTS("board", 3, 0, 0, 0);
}

TEST_HARNESS_MAIN
