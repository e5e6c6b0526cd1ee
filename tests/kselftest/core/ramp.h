/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Boots whose every sample is known: an ADC "adc" at 1 kS/s and 1 mV a step, and ramps on it. */
#ifndef BPV_KSELFTEST_RAMP_H
#define BPV_KSELFTEST_RAMP_H

#include "kselftest/lib/scene.h"

#define RAMP_THRESHOLD_V 0.5
#define RAMP_START 1000

/* Expects @call to be false, with @errno_value in the variable "error" that it is to set. */
#define EXPECT_REFUSED(errno_value, call)                        \
	do {                                                     \
		g_autoptr(GError) error = NULL;                  \
		EXPECT_FALSE(call);                              \
		EXPECT_EQ(errno_value, error ? error->code : 0); \
	} while (0)

#define EXPECT_COUNTS(name, n_acknowledged, n_queued, n_open, n_lost)                          \
	do {                                                                                   \
		struct bpv_counters counts_ = scene_status(name).counters;                     \
		EXPECT_EQ(n_acknowledged, counts_.acknowledged);                               \
		EXPECT_EQ(n_queued, counts_.queued);                                           \
		EXPECT_EQ(n_open, counts_.open);                                               \
		EXPECT_EQ(n_lost, counts_.lost);                                               \
		EXPECT_EQ((n_acknowledged) + (n_queued) + (n_open) + (n_lost), counts_.found); \
	} while (0)

/* Starts afresh, with a watch "board" on the first of two inputs. */
void ramp_set_up(double length_s);

/* Plays @on samples that count up from RAMP_START, then @off zeros, @boots times over. */
uint64_t ramp_play(unsigned int input, size_t on, size_t off, size_t boots);

/* Waits until bpv.ko has been given all that was played. */
void ramp_settle(unsigned int input);

/* How many samples from the edge on are the ramp's. */
size_t ramp_matches(const struct bpv_window *window);

/* The window that is open on @name. */
uint64_t ramp_open_window(const char *name);

#endif
