// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The Raspberry Pi overlays, unchanged, on mock buses. */
#include <kselftest_harness.h>

#include "kselftest/lib/scene.h"
#include "input/netlink/listener.h"

static GArray *list_sensors(void)
{
	g_autoptr(GError) error = NULL;
	GArray *sensors = bpv_netlink_list_sensors(scene_verifier(), &error);

	if (!sensors)
		give_up("%s", error->message);
	return sensors;
}

static bool find_sensor(const char *name, struct bpv_sensor *sensor)
{
	g_autoptr(GArray) sensors = list_sensors();

	for (size_t i = 0; i < sensors->len; i++) {
		*sensor = g_array_index(sensors, struct bpv_sensor, i);
		if (g_str_equal(sensor->name, name))
			return true;
	}
	return false;
}

static void expect_amperes(struct __test_metadata *_metadata, const char *device, const char *chip,
			   int32_t input_uv, double amperes)
{
	struct bpv_watch_settings settings = { .length_s = 0.5 };
	g_autoptr(bpv_boot) boot = NULL;
	struct bpv_sensor sensor;

	ASSERT_TRUE(EVENTUALLY(find_sensor(device, &sensor)));
	EXPECT_STREQ("voltage0", sensor.channel);
	scene_watch(device, &settings, amperes / 2);
	mock_play_level(chip, 0, input_uv, 1);
	boot = scene_take_boot(device);
	EXPECT_EQ(BPV_UNIT_AMPERE, boot->unit);
	EXPECT_NEAR(amperes, scene_level_at(boot, 0.25), amperes / 200);
}

FIXTURE(order){};
FIXTURE_TEARDOWN(order)
{
}
FIXTURE_VARIANT(order)
{
	const char *modules;
};
FIXTURE_VARIANT_ADD(order, adcs_first){ "fixed bpv-mock ina2xx-adc mcp320x bpv" };
FIXTURE_VARIANT_ADD(order, adcs_swapped){ "fixed bpv-mock mcp320x ina2xx-adc bpv" };
FIXTURE_VARIANT_ADD(order, bpv_first){ "bpv fixed bpv-mock ina2xx-adc mcp320x" };
FIXTURE_VARIANT_ADD(order, buses_last){ "bpv fixed ina2xx-adc mcp320x bpv-mock" };

FIXTURE_SETUP(order)
{
	scene_clear();
	unload_module("bpv");
	shell("modprobe -a %s", variant->modules);
}

TEST_F(order, sensors_give_amperes)
{
	expect_amperes(_metadata, "router", "ina226", 40000, 0.4);
	expect_amperes(_metadata, "camera", "mcp3008", 1500000, 1.5);
}

TEST(sensor_returns_with_its_adc)
{
	/* The driver core does not probe a sensor again once its ADC's whole bus has been removed. */
	scene_clear();
	unload_module("bpv");
	shell("modprobe -a fixed bpv-mock ina2xx-adc bpv");
	expect_amperes(_metadata, "router", "ina226", 40000, 0.4);

	shell("cd /sys/bus/i2c/drivers/ina2xx_adc && echo *-0040 >unbind");
	EXPECT_TRUE(EVENTUALLY(scene_status("router").state == BPV_STATE_GONE));
	mock_play_level("ina226", 0, 0, 1);
	shell("basename /sys/bus/i2c/devices/*-0040 >/sys/bus/i2c/drivers/ina2xx_adc/bind");
	expect_amperes(_metadata, "router", "ina226", 60000, 0.6);
}

static void note_sensor(const char *name, uint32_t changes, void *seen)
{
	*(bool *)seen |= !g_strcmp0(name, "camera") && changes == BPV_CHANGE_SENSOR;
}

TEST(late_sensor_is_announced)
{
	g_autoptr(bpv_listener) listener = NULL;
	bool seen = false;

	scene_clear();
	unload_module("bpv");
	shell("modprobe -a fixed bpv-mock bpv");
	listener = bpv_listener_open(&(struct bpv_listener_ops){ .notice = note_sensor }, &seen,
				     false, NULL);
	ASSERT_NE(NULL, listener);
	load_module("mcp320x");
	EXPECT_TRUE(EVENTUALLY(bpv_listener_dispatch(listener, NULL) && seen));
}

/* udev loads a module by this alias. */
TEST(node_names_the_module)
{
	shell("modprobe -R $(cat /sys/bus/platform/devices/power-sensor-router/modalias) | grep -qx bpv");
}

TEST_HARNESS_MAIN
