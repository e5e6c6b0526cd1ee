// SPDX-License-Identifier: GPL-2.0 OR MIT
/* However an ADC is paced and stamped, a boot comes out on an even grid and in true time. */
#include <time.h>

#include <kselftest_harness.h>

#include "kselftest/lib/scene.h"

#define THRESHOLD_V 0.5
/* Scans with no stamp are timed by the kernel's tick. */
#define TICK_S 0.004
#define DEBUG_KERNEL_MAX_HZ 100000

/* A boot of three equal stages, at 1, 3 and 2 V. */
static void play_stages(double stage_s, unsigned int rate_hz)
{
	size_t stage = lround(stage_s * rate_hz);
	g_autofree int32_t *samples = g_new(int32_t, 2 * stage + 1);

	for (size_t i = 0; i <= 2 * stage; i++)
		samples[i] = i < stage ? 1000 : i < 2 * stage ? 3000 : 2000;
	mock_play("adc", 0, samples, 2 * stage + 1);
}

/* When the level first passes @volts in @direction, from @from_s on. */
static double crossing_s(const struct bpv_boot *boot, double from_s, double volts, int direction)
{
	size_t i = boot->edge + lround(from_s * boot->rate_hz);

	while (i < boot->count && !((boot->samples[i] - volts) * direction > 0))
		i++;
	return (i - boot->edge) / boot->rate_hz;
}

FIXTURE(pace){};
FIXTURE_SETUP(pace)
{
	scene_clear();
}
FIXTURE_TEARDOWN(pace)
{
}

FIXTURE_VARIANT(pace)
{
	const char *options;
	unsigned int rate_hz;
	double stage_s;
	enum bpv_feed feed;
	enum bpv_time_source time_source;
	int error_ppm, jitter_ns;
};

#define PACE(name, ...)                 \
	FIXTURE_VARIANT_ADD(pace, name) \
	{                               \
		__VA_ARGS__             \
	}

PACE(10_hz, "", 10, 2, BPV_FEED_BUFFER, BPV_TIME_DRIVER);
PACE(1_khz, "", 1000, 0.5, BPV_FEED_BUFFER, BPV_TIME_DRIVER);
PACE(100_khz, "", 100000, 0.1, BPV_FEED_BUFFER, BPV_TIME_DRIVER);
PACE(1_mhz, "", 1000000, 0.06, BPV_FEED_BUFFER, BPV_TIME_DRIVER);
PACE(clock_3_percent_slow, "", 1000, 0.5, BPV_FEED_BUFFER, BPV_TIME_DRIVER, -30000);
PACE(jitter, "", 500, 0.5, BPV_FEED_BUFFER, BPV_TIME_DRIVER, .jitter_ns = 900000);
PACE(unstamped_10_hz, "timestamps=0", 10, 2, BPV_FEED_BUFFER, BPV_TIME_COUNTED);
PACE(unstamped_200_hz, "timestamps=0", 200, 0.5, BPV_FEED_BUFFER, BPV_TIME_COUNTED);
PACE(unstamped_bursts, "timestamps=0 burst=64", 4000, 0.5, BPV_FEED_BUFFER, BPV_TIME_COUNTED);
PACE(beaglebone, "timestamps=0 burst=500 hides_rate=1", 8000, 0.5, BPV_FEED_BUFFER,
     BPV_TIME_COUNTED);
PACE(beaglebone_slow, "timestamps=0 burst=500 hides_rate=1", 1500, 0.5, BPV_FEED_BUFFER,
     BPV_TIME_COUNTED);
PACE(unknown_rate, "hides_rate=1", 3000, 0.5, BPV_FEED_BUFFER, BPV_TIME_DRIVER);
PACE(own_trigger, "mode=own-trigger", 500, 0.5, BPV_FEED_BUFFER, BPV_TIME_DRIVER);
PACE(no_trigger, "mode=trigger", 500, 0.5, BPV_FEED_TIMER, BPV_TIME_DRIVER);
PACE(no_trigger_unstamped, "mode=trigger timestamps=0", 500, 0.5, BPV_FEED_TIMER, BPV_TIME_ARRIVAL);
PACE(no_buffer, "mode=poll", 500, 0.5, BPV_FEED_POLL, BPV_TIME_ARRIVAL);

TEST_F(pace, keeps_time)
{
	g_autofree char *options =
		g_strdup_printf("rate=%u %s", variant->rate_hz, variant->options);
	double true_hz = variant->rate_hz * (1 + variant->error_ppm / 1e6);
	double stage_s = variant->stage_s * variant->rate_hz / true_hz;
	double tolerance_s =
		1.5 / true_hz + (variant->time_source == BPV_TIME_COUNTED ? TICK_S : stage_s / 500);
	struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = 3 * stage_s,
					       .lead_s = stage_s / 2 };
	g_autoptr(bpv_window) window = NULL;
	g_autoptr(bpv_boot) boot = NULL;

	if (variant->rate_hz > DEBUG_KERNEL_MAX_HZ && g_str_has_prefix(getenv("KERNEL"), "debug"))
		SKIP(return, "with lockdep, the mock takes longer to make a scan than it may");
	mock_adc_add("adc", options);
	mock_set("adc", "error_ppm", variant->error_ppm);
	mock_set("adc", "jitter_ns", variant->jitter_ns);
	scene_watch("device", &settings, THRESHOLD_V);
	play_stages(variant->stage_s, variant->rate_hz);
	window = scene_take_window("device");
	boot = bpv_window_to_boot(window);

	EXPECT_EQ(variant->feed, scene_status("device").feed);
	EXPECT_EQ(variant->time_source, window->info.time_source);
	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	EXPECT_FALSE(boot->rate_changed);
	EXPECT_EQ(0, scene_count_missing(boot));
	EXPECT_NEAR(true_hz, boot->rate_hz * window->info.average, true_hz / 200);
	EXPECT_NEAR(3 * stage_s, bpv_boot_length_s(boot), tolerance_s);
	EXPECT_NEAR(stage_s, crossing_s(boot, 0, 2, 1), tolerance_s);
	EXPECT_NEAR(2 * stage_s, crossing_s(boot, 1.5 * stage_s, 2.5, -1), tolerance_s);
}

FIXTURE(upset){};
FIXTURE_TEARDOWN(upset)
{
}
FIXTURE_VARIANT(upset)
{
	const char *options;
};
FIXTURE_VARIANT_ADD(upset, stamped){ "" };
FIXTURE_VARIANT_ADD(upset, unstamped){ "timestamps=0" };
FIXTURE_VARIANT_ADD(upset, triggered){ "mode=trigger" };
FIXTURE_VARIANT_ADD(upset, polled){ "mode=poll" };

static void start_boot(const char *options)
{
	g_autofree char *all = g_strconcat("rate=500 ", options, NULL);
	struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = 3 };

	scene_clear();
	mock_adc_add("adc", all);
	scene_watch("device", &settings, THRESHOLD_V);
	play_stages(1, 500);
	scene_await_open_window("device");
}

FIXTURE_SETUP(upset)
{
	start_boot(variant->options);
}

TEST_F(upset, lost_samples_stay_a_gap)
{
	struct bpv_watch_status status = scene_status("device");
	/* Only a stamped sample clock tells the length of a gap to the sample. */
	int unsure = status.time_source == BPV_TIME_COUNTED ? 3 : status.feed != BPV_FEED_BUFFER;
	g_autoptr(bpv_boot) boot = NULL;

	mock_set("adc", "drop", 100);
	boot = scene_take_boot("device");

	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	EXPECT_NEAR(100, scene_count_missing(boot), unsure);
	EXPECT_NEAR(100, scene_status("device").counters.lost_samples, unsure);
	EXPECT_EQ(1, scene_status("device").counters.found);
	EXPECT_NEAR(1, crossing_s(boot, 0, 2, 1), (unsure + 1.5) / 500);
}

/* A Raspberry Pi 3's SPI clock follows its core clock, from 400 MHz down to 250 MHz. */
TEST(slowing_is_a_capture_fault)
{
	g_autoptr(bpv_boot) boot = NULL;

	start_boot("");
	g_usleep(G_USEC_PER_SEC);
	mock_set("adc", "error_ppm", -375000);
	boot = scene_take_boot("device");

	EXPECT_TRUE(boot->rate_changed);
	EXPECT_TRUE(EVENTUALLY(fabs(scene_status("device").measured_hz - 312.5) < 1));
}

/* As on a slow gateway, a reading takes more of the processor than the rate leaves for it. */
TEST(impossible_pace_leaves_time_for_programs)
{
	static const char *const modes[] = { "mode=trigger", "mode=poll" };
	struct bpv_watch_settings settings = { "adc", "voltage0", .rate_hz = 20000 };

	for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
		int64_t end_us;
		clock_t begun;

		scene_clear();
		mock_adc_add("adc", modes[i]);
		mock_set("adc", "busy_ns", 100000);
		scene_watch("device", &settings, THRESHOLD_V);
		begun = clock();
		for (end_us = g_get_monotonic_time() + G_USEC_PER_SEC / 10;
		     g_get_monotonic_time() < end_us;)
			;
		EXPECT_LT(CLOCKS_PER_SEC / 50, clock() - begun) TH_LOG("with %s", modes[i]);
		ASSERT_TRUE(bpv_netlink_delete_watch(scene_verifier(), "device", false, NULL));
	}
}

TEST_HARNESS_MAIN
