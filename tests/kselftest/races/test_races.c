// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Everything at once, on two processors. The guest fails on any warning from the kernel. */
#include <fcntl.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "kselftest/lib/scene.h"
#include "input/netlink/listener.h"

#define CYCLES 200
#define BOOTS 100
#define THRESHOLD_V 0.5
#define ON 1000
#define RAMP_SAMPLES 120000
/* Long enough at 1 kS/s to be seen as on and as off. */
#define PHASE_SAMPLES 40

static const char *const adcs[] = { "buffered", "timed", "polled" };
static gint finished;

static void set_up_adcs(void)
{
	int32_t boots[2 * PHASE_SAMPLES];

	scene_clear();
	mock_adc_add("buffered", "channels=2 burst=5");
	mock_adc_add("timed", "channels=2 mode=trigger rate=200");
	mock_adc_add("polled", "channels=2 mode=poll rate=200");
	for (size_t i = 0; i < G_N_ELEMENTS(boots); i++)
		boots[i] = i < PHASE_SAMPLES ? 0 : ON;
	mock_loop("buffered", 1, boots, G_N_ELEMENTS(boots));
	load_module("bpv");
}

static bool add_watch(struct bpv_netlink *netlink, const char *name, const char *adc,
		      const char *channel)
{
	struct bpv_watch_settings settings = { adc, channel, .history_s = 1, .length_s = 1 };
	struct bpv_extraction extraction = { .threshold = THRESHOLD_V, .rearm = THRESHOLD_V };

	return bpv_netlink_set_watch(netlink, name, &settings, NULL, NULL) &&
	       bpv_netlink_set_extraction(netlink, name, &extraction, NULL);
}

static bool adds_up(const struct bpv_counters *counts)
{
	return counts->found == counts->acknowledged + counts->queued + counts->open + counts->lost;
}

/* Reads all that there is. Returns how many watches' counts did not add up. */
static int read_everything(struct bpv_netlink *netlink)
{
	g_autoptr(GArray) watches = bpv_netlink_list_watches(netlink, NULL);
	g_autoptr(GArray) windows = bpv_netlink_list_windows(netlink, NULL);
	g_autoptr(GArray) values = g_array_new(false, false, sizeof(float));
	int wrong = 0;

	for (size_t i = 0; watches && i < watches->len; i++) {
		struct bpv_watch_status *status =
			&g_array_index(watches, struct bpv_watch_status, i);
		struct bpv_levels levels = { status->name, 1000, .values = values };

		wrong += !adds_up(&status->counters);
		bpv_netlink_read_levels(netlink, &(struct bpv_levels *){ &levels }, 1, NULL);
	}
	for (size_t i = 0; windows && i < MIN(windows->len, 4); i++) {
		g_autoptr(bpv_window) window =
			bpv_window_new(g_array_index(windows, struct bpv_window_info, i).id);

		if (bpv_netlink_read_window(netlink, window, NULL))
			bpv_boot_free(bpv_window_to_boot(window));
	}
	return wrong;
}

/* Returns the number of wrong counts that it saw. */
static void *keep_reading(void *add_watches)
{
	int wrong = 0;

	while (!g_atomic_int_get(&finished)) {
		g_autoptr(bpv_netlink) netlink = bpv_netlink_open(NULL);

		if (netlink && add_watches)
			add_watch(netlink, "latecomer", "buffered", "voltage0");
		if (netlink)
			wrong += read_everything(netlink);
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
	return GINT_TO_POINTER(wrong);
}

static int finish(GThread *thread)
{
	g_atomic_int_set(&finished, true);
	return GPOINTER_TO_INT(g_thread_join(thread));
}

FIXTURE(race)
{
	char *modprobe;
};

FIXTURE_SETUP(race)
{
	set_up_adcs();
	/* Looking the family up would load the module. */
	self->modprobe = attribute_read("/proc/sys/kernel", "modprobe");
	attribute_write("/proc/sys/kernel", "modprobe", "\n");
}

FIXTURE_TEARDOWN(race)
{
	attribute_write("/proc/sys/kernel", "modprobe", "%s", self->modprobe);
}

TEST_F_TIMEOUT(race, load_and_unload_under_traffic, 900)
{
	GThread *reader = g_thread_new(NULL, keep_reading, &finished);
	g_autofree char *image = NULL;
	int cycles;
	gsize size;

	shell("cp \"$(modinfo -n bpv)\" /tmp/bpv.ko");
	ASSERT_TRUE(g_file_get_contents("/tmp/bpv.ko", &image, &size, NULL));
	for (cycles = 0; cycles < CYCLES; cycles++) {
		g_autoptr(bpv_netlink) netlink = bpv_netlink_open(NULL);

		ASSERT_NE(NULL, netlink);
		for (size_t i = 0; i < G_N_ELEMENTS(adcs); i++)
			ASSERT_TRUE(add_watch(netlink, adcs[i], adcs[i], "voltage1"));
		g_usleep(cycles % 10 ? 0 : 200 * G_TIME_SPAN_MILLISECOND);
		/* A dump in progress holds the module. */
		ASSERT_TRUE(EVENTUALLY(!syscall(SYS_delete_module, "bpv", O_NONBLOCK)));
		ASSERT_EQ(0, syscall(SYS_init_module, image, size, ""));
	}
	EXPECT_EQ(0, finish(reader));

	scene_watch("after", &(struct bpv_watch_settings){ .adc = "timed", .channel = "voltage0" },
		    THRESHOLD_V);
	EXPECT_EQ(BPV_FEED_TIMER, scene_status("after").feed);
}

static void *keep_rebinding(void *unused)
{
	for (size_t i = 0; !g_atomic_int_get(&finished); i++) {
		mock_adc_bind(adcs[i % G_N_ELEMENTS(adcs)], false);
		mock_adc_bind(adcs[i % G_N_ELEMENTS(adcs)], true);
		g_usleep(i % 7 * 5 * G_TIME_SPAN_MILLISECOND);
	}
	return NULL;
}

TEST_F_TIMEOUT(race, drivers_come_and_go_under_watches, 300)
{
	GThread *binder = g_thread_new(NULL, keep_rebinding, NULL);
	GThread *reader = g_thread_new(NULL, keep_reading, NULL);
	struct bpv_netlink *netlink = scene_verifier();

	for (int attached = 0, i = 0; attached < CYCLES; i++) {
		const char *adc = adcs[i % G_N_ELEMENTS(adcs)];

		attached += add_watch(netlink, adc, adc, "voltage1");
		if (i % 2)
			bpv_netlink_stop_watch(netlink, adc, true, NULL);
		else if (i % 5 == 0)
			bpv_netlink_delete_watch(netlink, adc, true, NULL);
	}
	finish(binder);
	EXPECT_EQ(0, finish(reader));
	for (size_t i = 0; i < G_N_ELEMENTS(adcs); i++)
		EXPECT_TRUE(add_watch(netlink, adcs[i], adcs[i], "voltage1"));
}

TEST_F_TIMEOUT(race, slow_verifier_gets_each_boot_once, 300)
{
	struct bpv_watch_settings settings = { "buffered", "voltage0", .length_s = 1 };
	GThread *reader = g_thread_new(NULL, keep_reading, NULL);
	int32_t samples[BOOTS][2][PHASE_SAMPLES] = {};
	struct bpv_counters counts;

	scene_watch("board", &settings, THRESHOLD_V);
	for (int boot = 0; boot < BOOTS; boot++)
		for (int i = 0; i < PHASE_SAMPLES; i++)
			samples[boot][0][i] = ON + boot;
	mock_play("buffered", 0, **samples, sizeof(samples) / sizeof(***samples));

	for (int boot = 0; boot < BOOTS; boot++) {
		g_autoptr(bpv_window) window = scene_take_window("board");

		ASSERT_EQ(PHASE_SAMPLES, window->info.count - window->info.edge);
		ASSERT_EQ(ON + boot, g_array_index(window->values, int32_t, window->info.edge));
		g_usleep(boot % 40 ? 0 : G_USEC_PER_SEC);
	}
	EXPECT_EQ(0, finish(reader));
	counts = scene_status("board").counters;
	EXPECT_EQ(BOOTS, counts.found);
	EXPECT_EQ(BOOTS, counts.acknowledged);
}

/*
 * The guest's files would not survive a whole suspend, so this stops after freezing its tasks. The
 * kernel times that with a delay loop, which an emulator may run at any speed, and the time that the
 * write takes includes freezing and thawing. So only the loss itself shows that it was long enough.
 */
static void freeze_until_lost(const char *watch, uint64_t samples)
{
	attribute_write("/sys/power", "pm_test", "freezer");
	for (int delay = 3; scene_status(watch).counters.lost_samples <= samples; delay *= 2) {
		attribute_write("/sys/module/suspend/parameters", "pm_test_delay", "%d", delay);
		attribute_write("/sys/power", "state", "freeze");
		g_usleep(G_TIME_SPAN_SECOND / 2);
	}
}

TEST_F_TIMEOUT(race, frozen_worker_counts_what_its_fifo_lost, 120)
{
	struct bpv_watch_settings settings = { "fast", "voltage0", .length_s = 60 };
	g_autofree int32_t *ramp = g_new(int32_t, RAMP_SAMPLES);
	g_autoptr(bpv_window) window = NULL;
	struct bpv_counters counts;
	uint64_t skipped = 0;

	for (int i = 0; i < RAMP_SAMPLES; i++)
		ramp[i] = ON + i;
	mock_adc_add("fast", "rate=2000 burst=10 type=le:s32/32>>0");
	scene_watch("board", &settings, THRESHOLD_V);
	ASSERT_TRUE(add_watch(scene_verifier(), "timed", "timed", "voltage0"));
	ASSERT_TRUE(add_watch(scene_verifier(), "polled", "polled", "voltage0"));
	mock_play("fast", 0, ramp, RAMP_SAMPLES);
	scene_await_open_window("board");

	/* The tap's FIFO holds two seconds. */
	freeze_until_lost("board", 1000);
	ASSERT_TRUE(scene_status("board").counters.gaps);
	ASSERT_TRUE(bpv_netlink_stop_watch(scene_verifier(), "board", true, NULL));

	window = scene_take_window("board");
	for (size_t i = window->info.edge + 1; i < window->info.count; i++)
		skipped += g_array_index(window->values, int32_t, i) -
			   g_array_index(window->values, int32_t, i - 1) - 1;
	counts = scene_status("board").counters;
	EXPECT_EQ(1, counts.found);
	EXPECT_LT(1000, skipped);
	EXPECT_EQ(skipped, counts.lost_samples);
	scene_await_off("timed");
	scene_await_off("polled");
}

TEST_HARNESS_MAIN
