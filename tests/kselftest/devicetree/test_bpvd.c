// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpvd judges the device tree's devices, of which its configuration says nothing. */
#include <kselftest_harness.h>

#include "kselftest/lib/enrolment.h"
#include "kselftest/lib/scene.h"

#define DRIVER "/sys/bus/platform/drivers/bpv-power-sensor"

static const struct wiring wirings[] = {
	{ "router", "ina226", 0, 0.1 },
	{ "camera", "mcp3008", 0, 1 },
};

FIXTURE(bpvd){};
FIXTURE_SETUP(bpvd)
{
	scene_clear();
}
FIXTURE_TEARDOWN(bpvd)
{
}

TEST_F_TIMEOUT(bpvd, judges_what_probes_before_it_and_after_it, ENROLMENT_TIMEOUT_S)
{
	shell("modprobe -a fixed bpv-mock ina2xx-adc");
	enrolment_start_bpvd("");
	ASSERT_NE(NULL, enrolment_await_event("router", "device.added"));
	load_module("mcp320x");
	ASSERT_NE(NULL, enrolment_await_event("camera", "device.added"));

	enrolment_play(wirings, G_N_ELEMENTS(wirings));
	for (size_t i = 0; i < G_N_ELEMENTS(wirings); i++) {
		EXPECT_TRUE(enrolment_succeeded(wirings[i].device));
	}
}

static void unbind_sensors(void)
{
	shell("echo power-sensor-router >" DRIVER "/unbind");
	shell("echo power-sensor-camera >" DRIVER "/unbind");
}

TEST_F_TIMEOUT(bpvd, removes_only_what_does_not_probe_in_time, ENROLMENT_TIMEOUT_S)
{
	unload_module("bpv");
	shell("modprobe -a fixed bpv-mock ina2xx-adc mcp320x");
	enrolment_start_bpvd("");
	ASSERT_NE(NULL, enrolment_await_event("router", "device.added"));
	ASSERT_NE(NULL, enrolment_await_event("camera", "device.added"));

	enrolment_restart_bpvd(unbind_sensors);
	g_usleep(20 * G_TIME_SPAN_SECOND);
	shell("echo power-sensor-router >" DRIVER "/bind");
	EXPECT_NE(NULL, enrolment_await_event("camera", "device.removed"));
	EXPECT_FALSE(enrolment_had_event("router", "device.removed"));
}

TEST_HARNESS_MAIN
