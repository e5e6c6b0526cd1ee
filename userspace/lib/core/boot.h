/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A boot: the window of samples around one start of a device, from any source. */
#ifndef BPV_CORE_BOOT_H
#define BPV_CORE_BOOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <glib.h>

#include "core/extraction.h"

enum bpv_unit {
	BPV_UNIT_NONE,
	BPV_UNIT_AMPERE,
	BPV_UNIT_VOLT,
	BPV_UNIT_WATT,
};

enum bpv_boot_end {
	BPV_BOOT_FULL, /* it has the length that was asked for */
	BPV_BOOT_OPEN, /* more samples will come */
	BPV_BOOT_POWER_LOST, /* the samples end where the level dropped to off */
	BPV_BOOT_CUT, /* the recording or the capture ended, or the device restarted */
};

enum bpv_trigger {
	BPV_TRIGGER_EDGE,
	BPV_TRIGGER_WARM,
};

/* A short time off before an edge, when the device had been on. */
struct bpv_break {
	double off_s; /* 0 if there was none, or it was not seen */
	float level; /* before it, with the sensor's sign */
};

struct bpv_boot {
	char *name; /* for messages: a file, or a boot's id */
	float *samples; /* evenly spaced, in @unit, with the sensor's sign; NaN in a gap */
	size_t count;
	size_t edge; /* the edge's index; the samples before it show the off level */
	double rate_hz;
	double start_s; /* the edge, from the recording's first sample */
	int64_t recorded_us; /* the edge in Unix time, or 0 if unknown */
	float clip_low, clip_high; /* the sensor's limits in @unit, or NaN if unknown */
	bool rate_changed; /* the sample rate was not steady: a capture fault */
	enum bpv_unit unit;
	enum bpv_boot_end end;
	enum bpv_trigger trigger;
	/*
	 * A warm boot's @edge is where a cold boot's edge would have been. The first @skipped_s
	 * after it stand for what only a cold boot has, and are not judged.
	 */
	double skipped_s;
	struct bpv_break before; /* it is not stored */
};

/* A boot of @count unset samples with unknown limits. Free it with bpv_boot_free(). */
struct bpv_boot *bpv_boot_new(const char *name, size_t count, double rate_hz);
struct bpv_boot *bpv_boot_copy(const struct bpv_boot *boot);
void bpv_boot_free(struct bpv_boot *boot);

typedef struct bpv_boot bpv_boot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_boot, bpv_boot_free)

/* How much there is after the edge. */
static inline double bpv_boot_length_s(const struct bpv_boot *boot)
{
	return (boot->count - boot->edge) / boot->rate_hz;
}

static inline const char *bpv_trigger_name(enum bpv_trigger trigger)
{
	return trigger == BPV_TRIGGER_WARM ? "warm" : "edge";
}

/* "A", "V", "W" or "". */
const char *bpv_unit_name(enum bpv_unit unit);
bool bpv_unit_parse(const char *name, enum bpv_unit *unit);

#endif
