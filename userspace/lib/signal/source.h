/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A source gives one channel's readings, block by block: from a file, an ADC or the kernel. */
#ifndef BPV_SIGNAL_SOURCE_H
#define BPV_SIGNAL_SOURCE_H

#include <math.h>

#include "core/boot.h"

/* The most readings in a block: few enough for the processor's cache. */
#define BPV_BLOCK_READINGS 8192
/* Readings tested at once: enough for vector code, and few enough to redo near a hole. */
#define BPV_BATCH_READINGS 64

#define BPV_MIN_RATE_HZ 1e-6
#define BPV_MAX_RATE_HZ 1e13

/* What a source knows of its readings' times. The time base finds out the rest. */
enum bpv_timing {
	BPV_TIMING_NONE, /* they have no times, and come at the signal's rate */
	BPV_TIMING_UNKNOWN, /* a logger's, of any kind */
	BPV_TIMING_SAMPLED, /* each is a new conversion, with its own time */
	BPV_TIMING_POLLED, /* each has its own time, but may repeat the last conversion */
	BPV_TIMING_COUNTED, /* they are evenly spaced, and their times are only roughly right */
	BPV_TIMING_ON_CHANGE, /* each value holds until the next */
};

/* What holds for all of a channel's samples. */
struct bpv_signal {
	enum bpv_unit unit;
	enum bpv_timing timing;
	double rate_hz; /* 0 in a source whose times must tell */
	int64_t epoch_us; /* the Unix time of time 0, or 0 if unknown */
	float clip_low, clip_high; /* the sensor's limits, or NaN if unknown */
	bool live; /* it comes from an ADC as it is read */
};

/* Valid until the next read. */
struct bpv_readings {
	const float *values; /* in the signal's unit */
	const double *times_s; /* finite; NULL with BPV_TIMING_NONE */
	size_t count; /* 0 at the end */
	bool has_marks; /* some values are NaN, each of which marks a hole */

	/* Only a timeline sets these: a hole just before the readings, and when it began. */
	uint64_t lost;
	double lost_since_s;
};

/* Evenly spaced samples, as the time base makes them of readings. Valid until the next read. */
struct bpv_block {
	const float *samples; /* finite */
	size_t count; /* 0 at the end */
	uint64_t gap; /* samples missing just before these */
};

struct bpv_source;

struct bpv_source_ops {
	bool (*read)(struct bpv_source *source, struct bpv_readings *readings, GError **error);
	void (*free)(struct bpv_source *source);
};

/* The first member of each kind of source. The names last as long as it does. */
struct bpv_source {
	const struct bpv_source_ops *ops;
	struct bpv_signal signal;
	const char *name; /* for messages */
	const char *channel, *clock; /* the columns that were chosen; @clock may be NULL */
};

/* A source that knows nothing of its signal yet. */
static inline struct bpv_source bpv_source_init(const struct bpv_source_ops *ops)
{
	return (struct bpv_source){ .ops = ops, .signal = { .clip_low = NAN, .clip_high = NAN } };
}

static inline bool bpv_source_read(struct bpv_source *source, struct bpv_readings *readings,
				   GError **error)
{
	*readings = (struct bpv_readings){ 0 };
	return source->ops->read(source, readings, error);
}

static inline void bpv_source_free(struct bpv_source *source)
{
	if (source)
		source->ops->free(source);
}

typedef struct bpv_source bpv_source;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_source, bpv_source_free)

#endif
