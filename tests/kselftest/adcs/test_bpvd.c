// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpvd on mainline drivers, told no more than each device's name and channel. */
#include <kselftest_harness.h>

#include "kselftest/lib/enrolment.h"
#include "kselftest/lib/scene.h"

#define ON_INA226 "[device router]\nadc = ina226\nchannel = current3\n"
#define ON_ADS1115 "[device switch]\nadc = ads1015\nchannel = voltage1\n"
#define ON_MCP3008 "[device camera]\nadc = mcp3008\nchannel = voltage7\n"

FIXTURE(bpvd){};
FIXTURE_SETUP(bpvd)
{
	scene_clear();
}
FIXTURE_TEARDOWN(bpvd)
{
}

TEST_F_TIMEOUT(bpvd, judges_on_three_chips, ENROLMENT_TIMEOUT_S)
{
	static const struct wiring wirings[] = {
		{ "router", "ina226", 0, 0.05 },
		{ "switch", "ads1115", 1, 1 },
		{ "camera", "mcp3008", 7, 2 },
	};

	shell("modprobe -a bpv-mock ina2xx-adc ti-ads1015 mcp320x");
	enrolment_start_bpvd(ON_INA226 ON_ADS1115 ON_MCP3008);
	ASSERT_NE(NULL, enrolment_await_event("camera", "device.added"));
	enrolment_play(wirings, G_N_ELEMENTS(wirings));
	for (size_t i = 0; i < G_N_ELEMENTS(wirings); i++) {
		EXPECT_TRUE(enrolment_succeeded(wirings[i].device));
	}
}

TEST_F_TIMEOUT(bpvd, names_the_bus_that_cannot_carry_the_rate, ENROLMENT_TIMEOUT_S)
{
	const char *message;

	shell("modprobe -a bpv-mock ti-ads1015");
	mock_set("ads1115", "bus_hz", 400000);
	enrolment_start_bpvd(ON_ADS1115 "rate = 860\n");
	ASSERT_TRUE(EVENTUALLY(enrolment_is_watching("switch")));
	g_usleep(25 * G_USEC_PER_SEC);
	EXPECT_FALSE(enrolment_had_event("switch", "sensor.rate"));

	mock_set("ads1115", "bus_hz", 100000);
	message = enrolment_await_event("switch", "sensor.rate");
	ASSERT_NE(NULL, message);
	EXPECT_TRUE(g_pattern_match_simple("only 4* of 860 S/s come: *I2C bus*", message));
}

TEST_F_TIMEOUT(bpvd, names_hwmon_and_takes_over_from_it, ENROLMENT_TIMEOUT_S)
{
	const char *message;

	load_module("bpv-mock");
	shell("modprobe -q ina2xx || modprobe bpv-mock-hwmon");
	enrolment_start_bpvd(ON_INA226);
	message = enrolment_await_event("router", "sensor.silent");
	ASSERT_NE(NULL, message);
	EXPECT_NE(NULL, strstr(message, "hwmon"));
	EXPECT_NE(NULL, strstr(message, "ina2xx-adc"));

	unload_module("ina2xx");
	unload_module("bpv-mock-hwmon");
	load_module("ina2xx-adc");
	EXPECT_TRUE(EVENTUALLY(enrolment_is_watching("router")));
}

TEST_F_TIMEOUT(bpvd, names_no_iio_driver_for_an_ina260, ENROLMENT_TIMEOUT_S)
{
	const char *message;

	shell("modprobe -a bpv-mock bpv-mock-hwmon && cd -P /sys/bus/i2c/devices/*-0040/.. && "
	      "echo *-0040 >/sys/bus/i2c/drivers/ina2xx/unbind && "
	      "echo ina260 0x41 >new_device");
	enrolment_start_bpvd("[device router]\nadc = ina260\nchannel = current3\n");
	message = enrolment_await_event("router", "sensor.silent");
	ASSERT_NE(NULL, message);
	EXPECT_NE(NULL, strstr(message, "has only a hwmon driver"));
	EXPECT_EQ(NULL, strstr(message, "ina2xx-adc"));
}

/* As docs/wiring.md has it, for a kernel that loads hwmon's driver for the chip. */
TEST_F_TIMEOUT(bpvd, own_ina2xx_driver_comes_before_hwmons, ENROLMENT_TIMEOUT_S)
{
	load_module("bpv-mock");
	shell("echo 'softdep bpv-mock-hwmon pre: bpv-ina2xx' >/run/softdep.conf");
	shell("modprobe -C /run/softdep.conf bpv-mock-hwmon");
	enrolment_start_bpvd(ON_INA226 "attributes = in_oversampling_ratio=1\n");
	EXPECT_TRUE(EVENTUALLY(enrolment_is_watching("router")));
}

TEST_HARNESS_MAIN
