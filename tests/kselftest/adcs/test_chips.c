// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Debian's own ina2xx-adc, ti-ads1015 and mcp320x, on mock chips. */
#include <errno.h>
#include <inttypes.h>

#include <kselftest_harness.h>

#include "kselftest/lib/scene.h"
#include "reader.h"

#define INA226_LSB_V 2.5e-6
#define INA226_DEFAULT_SHUNT_OHMS 0.01
#define INA226_CALIBRATION 2048
#define INA219_CALIBRATION 4096
#define ADS1115_SINGLE_SHOT 0x100
/* Those since the last look, 50 ms ago at most, and those while the chip settles. */
#define MOST_SCANS_LOST_TO_A_RESET 11

static void load_chips(const char *driver)
{
	scene_clear();
	load_module("bpv-mock");
	load_module(driver);
}

FIXTURE(chip){};
FIXTURE_SETUP(chip)
{
}
FIXTURE_TEARDOWN(chip)
{
}

FIXTURE_VARIANT(chip)
{
	const char *driver, *chip, *adc, *channel;
	unsigned int input;
	int32_t level_uv;
	double level;
	enum bpv_unit unit;
	enum bpv_feed feed;
};

#define CHIP(name, ...)                 \
	FIXTURE_VARIANT_ADD(chip, name) \
	{                               \
		__VA_ARGS__             \
	}

CHIP(ina226_shunt, "ina2xx-adc", "ina226", "ina226", "voltage0", 0, 20000, 0.02, BPV_UNIT_VOLT,
     BPV_FEED_POLL);
CHIP(ina226_current, "ina2xx-adc", "ina226", "ina226", "current3", 0, 20000, 2, BPV_UNIT_AMPERE,
     BPV_FEED_POLL);
CHIP(ina226_power, "ina2xx-adc", "ina226", "ina226", "power2", 0, 20000, 10, BPV_UNIT_WATT,
     BPV_FEED_POLL);
CHIP(own_ina226_shunt, "bpv-ina2xx", "ina226", "ina226", "voltage0", 0, 20000, 0.02, BPV_UNIT_VOLT,
     BPV_FEED_POLL);
CHIP(ads1115, "ti-ads1015", "ads1115", "ads1015", "voltage2", 2, 800000, 0.8, BPV_UNIT_VOLT,
     BPV_FEED_TIMER);
CHIP(ads1115_differential, "ti-ads1015", "ads1115", "ads1015", "voltage1-voltage3", 1, 800000, 0.8,
     BPV_UNIT_VOLT, BPV_FEED_TIMER);
CHIP(mcp3008, "mcp320x", "mcp3008", "mcp3008", "voltage5", 5, 1000000, 1, BPV_UNIT_VOLT,
     BPV_FEED_POLL);

TEST_F(chip, captures_a_boot)
{
	struct bpv_watch_settings settings = { variant->adc, variant->channel, .length_s = 2 };
	g_autoptr(bpv_boot) boot = NULL;
	double level = variant->level;

	load_chips(variant->driver);
	scene_watch("device", &settings, level / 2);
	g_usleep(G_USEC_PER_SEC / 4);
	mock_play_level(variant->chip, variant->input, variant->level_uv, 1000);
	mock_play_level(variant->chip, variant->input, 2 * variant->level_uv, 1);
	boot = scene_take_boot("device");

	EXPECT_EQ(variant->feed, scene_status("device").feed);
	EXPECT_EQ(variant->unit, boot->unit);
	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	EXPECT_EQ(0, scene_count_missing(boot));
	EXPECT_FALSE(boot->rate_changed);
	EXPECT_NEAR(0, scene_level_at(boot, -0.1), level / 200);
	EXPECT_NEAR(level, scene_level_at(boot, 0.95), level / 200);
	EXPECT_NEAR(2 * level, scene_level_at(boot, 1.05), level / 200);
}

/* The driver buffers only one of the inputs. */
TEST(ads1115_watches_two_inputs)
{
	struct bpv_watch_settings first = { "ads1015", "voltage0", .length_s = 2 };
	struct bpv_watch_settings second = { "ads1015", "voltage1", .length_s = 2 };
	g_autoptr(bpv_boot) one = NULL, two = NULL;

	load_chips("ti-ads1015");
	scene_watch("first", &first, 0.25);
	scene_watch("second", &second, 0.25);
	g_usleep(2 * G_USEC_PER_SEC);
	mock_play_level("ads1115", 0, 500000, 1);
	mock_play_level("ads1115", 1, 1500000, 1);
	one = scene_take_boot("first");
	two = scene_take_boot("second");

	EXPECT_NEAR(0.5, scene_level_at(one, 1), 0.001);
	EXPECT_NEAR(1.5, scene_level_at(two, 1), 0.001);
	EXPECT_EQ(0, scene_count_missing(one) + scene_count_missing(two));
}

/* It wakes up powered down, and its driver would give one reading for ever. */
TEST(ads1115_that_lost_power_is_set_up_again)
{
	struct bpv_watch_settings settings = { "ads1015", "voltage0", .length_s = 3 };
	g_autoptr(bpv_boot) boot = NULL, spoilt = NULL;

	load_chips("ti-ads1015");
	scene_watch("device", &settings, 0.25);
	mock_set("ads1115", "reset", 1);
	g_usleep(G_USEC_PER_SEC);
	mock_play_level("ads1115", 0, 500000, 1);
	boot = scene_take_boot("device");
	EXPECT_EQ(1, scene_status("device").counters.resets);
	EXPECT_EQ(0, scene_count_missing(boot));
	EXPECT_NEAR(0.5, scene_level_at(boot, 1), 0.001);

	mock_play_level("ads1115", 0, 0, 1);
	scene_await_off("device");
	g_usleep(G_USEC_PER_SEC);
	mock_play_level("ads1115", 0, 500000, 1000);
	mock_play_level("ads1115", 0, 900000, 1);
	scene_await_open_window("device");
	mock_set("ads1115", "reset", 1);
	spoilt = scene_take_boot("device");
	EXPECT_EQ(2, scene_status("device").counters.resets);
	EXPECT_LT(0, scene_count_missing(spoilt));
	EXPECT_NEAR(0.9, scene_level_at(spoilt, 2), 0.001);
}

/* Between readings that are seconds apart, its driver powers it down. */
TEST(ads1115_at_rest_is_not_reset)
{
	struct bpv_watch_settings first = { "ads1015", "voltage0", .rate_hz = 0.2 };
	struct bpv_watch_settings second = { "ads1015", "voltage1", .rate_hz = 0.2 };

	load_chips("ti-ads1015");
	scene_add_watch("first", &first, 0.25);
	scene_add_watch("second", &second, 0.25);
	ASSERT_TRUE(EVENTUALLY(mock_get("ads1115", "config") & ADS1115_SINGLE_SHOT));
	ASSERT_TRUE(EVENTUALLY(scene_status("second").counters.samples > 3));
	EXPECT_EQ(0, scene_status("second").counters.resets);
}

FIXTURE(ina226)
{
	struct bpv_watch_settings settings;
};
FIXTURE_TEARDOWN(ina226)
{
}
FIXTURE_VARIANT(ina226)
{
	const char *channel;
	double shunt_ohms;
};
FIXTURE_VARIANT_ADD(ina226, shunt){ "voltage0", INA226_DEFAULT_SHUNT_OHMS };
FIXTURE_VARIANT_ADD(ina226, current){ "current3" };

FIXTURE_SETUP(ina226)
{
	self->settings = (struct bpv_watch_settings){ "ina226", variant->channel, .length_s = 3,
						      .shunt_ohms = variant->shunt_ohms };
	load_chips("ina2xx-adc");
	scene_watch("device", &self->settings, 0.5);
}

/* The driver declares these signed registers as unsigned. */
TEST_F(ina226, keeps_signs)
{
	static const int32_t noise_uv[] = { -5, -10, -3, 5, -8, -5, 0 };
	double full_scale_a = 32768 * INA226_LSB_V / INA226_DEFAULT_SHUNT_OHMS;
	g_autoptr(bpv_boot) boot = NULL;

	mock_loop("ina226", 0, noise_uv, G_N_ELEMENTS(noise_uv));
	g_usleep(G_USEC_PER_SEC);
	mock_play_level("ina226", 0, -100000, 1000);
	mock_wait_played("ina226", 0);
	EXPECT_EQ(0, scene_status("device").counters.found);

	mock_play_level("ina226", 0, 100000, 1);
	boot = scene_take_boot("device");
	EXPECT_NEAR(-full_scale_a, scene_level_at(boot, -0.1), 0.001);
	EXPECT_NEAR(full_scale_a, scene_level_at(boot, 0.1), 0.001);
	EXPECT_NEAR(-full_scale_a, boot->clip_low, 0.001);
	EXPECT_NEAR(full_scale_a, boot->clip_high, 0.001);
}

/* A reset clears the calibration, after which the chip's current register reads 0. */
TEST_F(ina226, reset_is_undone_and_marks_the_window)
{
	int64_t config = mock_get("ina226", "config");
	g_autoptr(bpv_boot) boot = NULL;
	struct bpv_counters counts;

	mock_play_level("ina226", 0, 20000, 1);
	scene_await_open_window("device");
	g_usleep(G_USEC_PER_SEC);
	mock_set("ina226", "reset", 1);
	boot = scene_take_boot("device");

	EXPECT_EQ(config, mock_get("ina226", "config"));
	EXPECT_EQ(INA226_CALIBRATION, mock_get("ina226", "calibration"));
	counts = scene_status("device").counters;
	EXPECT_EQ(1, counts.resets);
	EXPECT_EQ(1, counts.found);
	EXPECT_EQ(1, counts.gaps);
	EXPECT_GE(MOST_SCANS_LOST_TO_A_RESET, counts.lost_samples);
	EXPECT_LT(0, scene_count_missing(boot));
	EXPECT_NEAR(counts.lost_samples, scene_count_missing(boot), 1);
	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	for (size_t i = boot->edge + boot->rate_hz / 10; i < boot->count; i++)
		ASSERT_FALSE(fabsf(boot->samples[i] - 2) > 0.001);
}

/* The driver takes no settings while its buffer is on. */
TEST_F(ina226, reset_under_another_reader_is_undone_when_it_leaves)
{
	stalled_reader_start("ina226");
	mock_set("ina226", "reset", 1);
	ASSERT_TRUE(EVENTUALLY(scene_status("device").state == BPV_STATE_STARVED));
	stalled_reader_stop("ina226");
	ASSERT_TRUE(EVENTUALLY(scene_status("device").state == BPV_STATE_RUNNING));
	EXPECT_EQ(1, scene_status("device").counters.resets);
	EXPECT_EQ(INA226_CALIBRATION, mock_get("ina226", "calibration"));
}

/* The driver's buffer would stop a freed task after any of these, which KASAN reports. */
TEST_F(ina226, survives_a_bus_error_at_any_moment)
{
	for (int errors = 1; errors <= 4; errors++) {
		uint64_t samples;

		ASSERT_TRUE(bpv_netlink_stop_watch(scene_verifier(), "device", false, NULL));
		mock_set("ina226", "drop", errors);
		scene_watch("device", &self->settings, 0.5);
		mock_set("ina226", "drop", errors);
		samples = scene_status("device").counters.samples;
		ASSERT_TRUE(EVENTUALLY(scene_status("device").counters.samples > samples + 20));
		EXPECT_EQ(0, mock_get("ina226", "drop"));
	}
	mock_play_level("ina226", 0, 20000, 1);
	scene_await_open_window("device");
	EXPECT_EQ(1, scene_status("device").counters.found);
	EXPECT_EQ(0, scene_status("device").counters.resets);
}

TEST_F(ina226, survives_a_loose_wire)
{
	mock_set("ina226", "stop", 1);
	ASSERT_TRUE(EVENTUALLY(scene_status("device").state == BPV_STATE_SILENT));
	g_usleep(10 * G_USEC_PER_SEC);
	mock_set("ina226", "stop", 0);
	EXPECT_TRUE(EVENTUALLY(scene_status("device").state == BPV_STATE_RUNNING));

	mock_set("ina226", "stop", 1);
	ASSERT_TRUE(EVENTUALLY(scene_status("device").state == BPV_STATE_SILENT));
	EXPECT_TRUE(bpv_netlink_delete_watch(scene_verifier(), "device", false, NULL));
}

static char *add_ina219(void)
{
	shell("test -e /sys/bus/i2c/devices/*-0041 || "
	      "echo ina219 0x41 >$(realpath /sys/bus/i2c/devices/*-0040)/../new_device");
	return iio_folder("ina219");
}

FIXTURE(ina219){};
FIXTURE_SETUP(ina219)
{
}
FIXTURE_TEARDOWN(ina219)
{
}
FIXTURE_VARIANT(ina219)
{
	const char *driver;
};
FIXTURE_VARIANT_ADD(ina219, mainline){ "ina2xx-adc" };
FIXTURE_VARIANT_ADD(ina219, own){ "bpv-ina2xx" };

TEST_F(ina219, clips_where_its_gain_says)
{
	static const char *const gains[] = { "1", "0.5", "0.25", "0.125" };
	g_autofree char *folder = NULL;

	load_chips(variant->driver);
	folder = add_ina219();
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(gains); i++) {
		struct bpv_watch_settings settings = { "ina219", i % 2 ? "current3" : "voltage0",
						       .length_s = 1 };
		double per_volt = i % 2 ? 1 / INA226_DEFAULT_SHUNT_OHMS : 1;
		double limit = 0.04 * (1 << i / 2) * per_volt;
		g_autoptr(bpv_boot) boot = NULL;

		attribute_write(folder, "in_voltage0_hardwaregain", "%s", gains[i / 2]);
		mock_play_level("ina219", 0, 0, 1);
		scene_watch("device", &settings, limit / 2);
		mock_play_level("ina219", 0, 400000, 1);
		boot = scene_take_boot("device");
		EXPECT_NEAR(limit, boot->clip_high, limit / 1e5);
		EXPECT_NEAR(-limit, boot->clip_low, limit / 1e5);
		EXPECT_LE(boot->clip_high, scene_level_at(boot, 0.5));
		ASSERT_TRUE(bpv_netlink_delete_watch(scene_verifier(), "device", false, NULL));
	}
}

TEST_F(ina219, that_was_reset_unwatched_gets_its_settings)
{
	struct bpv_watch_settings settings = { .adc = "ina219", .channel = "voltage0" };
	g_autofree char *folder = NULL;
	int64_t config;

	load_chips(variant->driver);
	folder = add_ina219();
	attribute_write(folder, "in_voltage0_hardwaregain", "0.5");
	attribute_write(folder, "in_voltage1_hardwaregain", "2");
	attribute_write(folder, "in_voltage0_integration_time", "0.00213");
	config = mock_get("ina219", "config");
	mock_set("ina219", "reset", 1);
	ASSERT_NE(config, mock_get("ina219", "config"));

	scene_watch("device", &settings, 0.01);
	EXPECT_TRUE(EVENTUALLY(scene_status("device").counters.resets == 1));
	EXPECT_EQ(config, mock_get("ina219", "config"));
	EXPECT_EQ(INA219_CALIBRATION, mock_get("ina219", "calibration"));
}

/* What @driver makes of the same chips, settings and input. */
static char *describe_inas(const char *driver)
{
	static const char *const settings[][3] = {
		{ "ina226", "in_oversampling_ratio", "16" },
		{ "ina226", "in_voltage0_integration_time", "0.000332" },
		{ "ina226", "in_voltage1_integration_time", "0.002116" },
		{ "ina219", "in_voltage0_integration_time", "0.00426" },
		{ "ina219", "in_voltage1_integration_time", "0.000148" },
		{ "ina219", "in_voltage0_hardwaregain", "0.25" },
		{ "ina219", "in_voltage1_hardwaregain", "2" },
	};
	static const char *const channels[] = { "voltage0", "voltage1", "power2", "current3" };
	GString *text = g_string_new(NULL);

	load_chips(driver);
	g_free(add_ina219());
	mock_play_level("ina226", 0, -12345, 1);
	mock_play_level("ina219", 0, 54321, 1);
	g_usleep(G_USEC_PER_SEC / 10);
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
		g_autofree char *folder = iio_folder(settings[i][0]);

		attribute_write(folder, settings[i][1], "%s", settings[i][2]);
		g_string_append_printf(text, "%s %" PRIx64 ":", settings[i][1],
				       mock_get(settings[i][0], "config"));
		for (size_t j = 0; j < 2 * G_N_ELEMENTS(channels); j++) {
			g_autofree char *name = g_strdup_printf("in_%s_%s", channels[j / 2],
								j % 2 ? "scale" : "raw");
			g_autofree char *value = attribute_read(folder, name);

			g_string_append_printf(text, " %s", value);
		}
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, false);
}

TEST(own_ina2xx_driver_agrees_with_mainlines)
{
	g_autofree char *mainline = describe_inas("ina2xx-adc"), *own = describe_inas("bpv-ina2xx");
	g_autofree char *folder = iio_folder("ina226");
	g_autofree char *rate = attribute_read(folder, "in_sampling_frequency");

	EXPECT_STREQ(mainline, own);
	EXPECT_STREQ("26", rate);
	EXPECT_EQ(-EINVAL, attribute_try_write(folder, "in_oversampling_ratio", "2000", 4));
}

TEST(extreme_shunts_scale_or_are_refused)
{
	static const double shunts_ohms[] = { 1e-7, 1e-6, 0.0005, 10, 4000, 1e7 };

	load_chips("ina2xx-adc");
	for (size_t i = 0; i < G_N_ELEMENTS(shunts_ohms); i++) {
		struct bpv_watch_settings settings = { "ina226", "voltage0",
						       .shunt_ohms = shunts_ohms[i] };
		bool possible = shunts_ohms[i] >= 1e-6 && shunts_ohms[i] <= 4000;
		g_autoptr(GError) error = NULL;
		struct bpv_watch_status status;

		ASSERT_EQ(possible, bpv_netlink_set_watch(scene_verifier(), "device", &settings,
							  &status, &error))
		TH_LOG("with %g ohms", shunts_ohms[i]);
		if (!possible) {
			EXPECT_NE(NULL, strstr(error->message, "shunt"))
			TH_LOG("%s", error->message);
			continue;
		}
		EXPECT_NEAR(1, status.calibration.step * shunts_ohms[i] / INA226_LSB_V, 1e-6);
		ASSERT_TRUE(bpv_netlink_delete_watch(scene_verifier(), "device", false, NULL));
	}
}

TEST_HARNESS_MAIN
