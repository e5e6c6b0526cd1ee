// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Allocations fail, one after another. The guest's exit checks for reports and leaks. */
#include <fcntl.h>
#include <kselftest_harness.h>

#include "kselftest/lib/scene.h"
#include "input/netlink/alert.h"

#define DEBUGFS "/sys/kernel/debug"
#define THRESHOLD_V 0.5

static const struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = 0.2 };

static void set_faults(const char *name, const char *value)
{
	attribute_write(DEBUGFS "/failslab", name, "%s", value);
	attribute_write(DEBUGFS "/fail_page_alloc", name, "%s", value);
}

static void allow_faults(void)
{
	set_faults("verbose", "0");
	attribute_write(DEBUGFS "/fail_usercopy", "verbose", "0");
	set_faults("ignore-gfp-wait", "N");
	attribute_write(DEBUGFS "/fail_page_alloc", "min-order", "0");
	/* The kernel itself warns when it frees an interrupt that got no entry in /proc. */
	shell("for cache in /sys/kernel/slab/*/; do echo 1 >$cache/failslab; done;"
	      "echo 0 >/sys/kernel/slab/proc_dir_entry/failslab");
	attribute_write(DEBUGFS "/failslab", "cache-filter", "Y");
}

/* Whether the armed fault happened. If it is still armed, it may strike these very calls. */
static bool disarm(int control)
{
	char left[16];
	bool happened = pread(control, left, sizeof(left), 0) > 0 && left[0] == '0';

	dprintf(control, "0");
	return happened;
}

/*
 * Calls @step with its first allocation failing, then its second, until it makes no more. Each
 * fails @repeats times in a row, so that whatever a failure leaves behind piles up.
 */
static unsigned int fail_each(bool (*step)(void), void (*undo)(void), unsigned int repeats)
{
	int control = open("/proc/self/fail-nth", O_RDWR);
	unsigned int refusals = 0;
	bool happened = true;

	for (unsigned int round = 0; happened; round++) {
		bool done;

		dprintf(control, "%u", 1 + round / repeats);
		done = step();
		happened = disarm(control);
		if (!done && !happened)
			give_up("the step fails even when no allocation does");
		refusals += !done;
		if (undo)
			undo();
	}
	close(control);
	return refusals;
}

static bool set_watch(void)
{
	return bpv_netlink_set_watch(scene_verifier(), "device", &settings, NULL, NULL);
}

static void delete_watch(void)
{
	bpv_netlink_delete_watch(scene_verifier(), "device", true, NULL);
}

static bool read_windows(void)
{
	g_autoptr(GArray) windows = bpv_netlink_list_windows(scene_verifier(), NULL);
	g_autoptr(bpv_window) window = NULL;

	if (!windows || windows->len != 1)
		return false;
	window = bpv_window_new(g_array_index(windows, struct bpv_window_info, 0).id);
	return bpv_netlink_read_window(scene_verifier(), window, NULL);
}

static bool publish(void)
{
	struct bpv_alert alert = { .code = "alert.test", .json = "{}", .score = NAN };

	return bpv_netlink_publish(scene_verifier(), &alert, NULL);
}

static void play_boot(void)
{
	mock_play_level("adc", 0, 1000, 300);
	mock_play_level("adc", 0, 0, 700);
	mock_wait_played("adc", 0);
}

static void expect_capture(struct __test_metadata *_metadata)
{
	g_autoptr(bpv_boot) boot = NULL;

	play_boot();
	boot = scene_take_boot("device");
	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	EXPECT_NEAR(1, scene_level_at(boot, 0.1), 1e-6);
}

FIXTURE(starved){};
FIXTURE_VARIANT(starved)
{
	const char *options;
};
FIXTURE_VARIANT_ADD(starved, buffer){ "channels=2" };
FIXTURE_VARIANT_ADD(starved, timer){ "mode=trigger" };
FIXTURE_VARIANT_ADD(starved, own_trigger){ "mode=own-trigger" };
FIXTURE_VARIANT_ADD(starved, poll){ "mode=poll" };

FIXTURE_SETUP(starved)
{
	scene_clear();
	mock_adc_add("adc", variant->options);
	scene_verifier();
	allow_faults();
}

FIXTURE_TEARDOWN(starved)
{
	set_faults("probability", "0");
}

TEST_F_TIMEOUT(starved, setting_a_watch, 300)
{
	EXPECT_GT(fail_each(set_watch, delete_watch, 1), 0);
	scene_watch("device", &settings, THRESHOLD_V);
	expect_capture(_metadata);
}

TEST_F_TIMEOUT(starved, reading_and_publishing, 300)
{
	scene_watch("device", &settings, THRESHOLD_V);
	play_boot();
	EXPECT_GT(fail_each(read_windows, NULL, 3), 0);
	EXPECT_GT(fail_each(publish, NULL, 3), 0);
	EXPECT_EQ(1, scene_status("device").counters.queued);
}

/* The memory for windows is taken by kernel threads, where fail-nth does not reach. */
TEST_F_TIMEOUT(starved, capturing, 300)
{
	enum {
		BOOTS = 12
	};
	struct bpv_counters counters;

	scene_watch("device", &settings, THRESHOLD_V);
	shell("for task in $(grep -lE '^(kworker|bpv)' /proc/[0-9]*/comm); do"
	      "  echo 1 >${task%%/*}/make-it-fail || :; done");
	set_faults("task-filter", "Y");
	set_faults("times", "-1");
	set_faults("probability", "90");
	for (int i = 0; i < BOOTS; i++)
		play_boot();
	set_faults("probability", "0");

	counters = scene_status("device").counters;
	EXPECT_EQ(BOOTS, counters.found);
	EXPECT_EQ(BOOTS, counters.queued + counters.lost);
	for (uint64_t i = 0; i < counters.queued; i++)
		bpv_window_free(scene_take_window("device"));
	g_usleep(2 * G_USEC_PER_SEC);
	expect_capture(_metadata);
}

TEST_HARNESS_MAIN
