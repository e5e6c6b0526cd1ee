/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A verifier for tests of what bpv.ko captures. Each call ends the test if it fails. */
#ifndef BPV_KSELFTEST_SCENE_H
#define BPV_KSELFTEST_SCENE_H

#include <math.h>

#include "kselftest/lib/mock.h"
#include "kselftest/lib/system.h"
#include "input/netlink/watch.h"
#include "input/netlink/window.h"

#define EXPECT_NEAR(expected, seen, tolerance)                           \
	do {                                                             \
		double expected_ = (expected), seen_ = (seen);           \
		EXPECT_TRUE(fabs(seen_ - expected_) <= (tolerance))      \
		TH_LOG("%s is %.9g, not %.9g", #seen, seen_, expected_); \
	} while (0)

/* Removes the watches, ADCs and chip drivers that the last test left. */
void scene_clear(void);

/* Loads bpv.ko if need be, and claims it for the rest of the test. */
struct bpv_netlink *scene_verifier(void);

/* Sets a watch and its threshold, in SI units, without waiting for the ADC. */
void scene_add_watch(const char *name, const struct bpv_watch_settings *settings, double threshold);
/* The same, but returns once the watch has seen that the device is off. */
void scene_watch(const char *name, const struct bpv_watch_settings *settings, double threshold);
void scene_await_off(const char *name);
void scene_await_open_window(const char *name);
struct bpv_watch_status scene_status(const char *name);

/* Waits until the watch's oldest window has ended, reads it and acknowledges it. */
struct bpv_window *scene_take_window(const char *name);
struct bpv_boot *scene_take_boot(const char *name);

/* The sample nearest to @seconds after the edge. */
double scene_level_at(const struct bpv_boot *boot, double seconds);
size_t scene_count_missing(const struct bpv_boot *boot);

#endif
