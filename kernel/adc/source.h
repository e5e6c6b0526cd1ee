/* SPDX-License-Identifier: GPL-2.0 */
/* The two ways of getting scans from an ADC into a FIFO: its buffer, and polling. */
#ifndef BPV_SOURCE_H
#define BPV_SOURCE_H

#include <linux/math64.h>
#include <linux/units.h>

#include "capture/fifo.h"
#include "channel.h"

/* The pace that bpv sets unless it is told another, and the fastest that it will set. */
#define BPV_DEFAULT_PACE_MILLIHZ (1000 * MILLI)
#define BPV_MAX_PACE_MILLIHZ (20000 * MILLI)

/* What a tap asks of its source. It outlives each source. */
struct bpv_intake {
	struct iio_dev *adc;
	struct bpv_channel *channels[BPV_MAX_WATCHES];
	unsigned int channel_count;
	u32 asked_millihz; /* by the user, or 0 */
	u32 declared_millihz; /* by the driver, or 0 */
	struct bpv_fifo fifo; /* a source allocates it, and the tap frees it */
};

enum bpv_health {
	BPV_HEALTH_CONTENDED	= BIT(0), /* another reader can keep scans from this source */
	BPV_HEALTH_IMPROVABLE	= BIT(1), /* a restart would make it safer or more exact */
	BPV_HEALTH_DEAD		= BIT(2), /* nothing will come without a restart */
	BPV_HEALTH_REVIVABLE	= BIT(3), /* if it is silent, a restart is worth trying */
};

struct bpv_source {
	const struct bpv_source_ops *ops;
	enum bpv_feed feed;
	u32 rate_millihz; /* to be expected */
};

struct bpv_source_ops {
	/* Sets the channel's decoder and offset if the scans hold it. */
	void (*place)(struct bpv_source *source, struct bpv_channel *channel);
	/* Returns a mask of enum bpv_health. */
	unsigned int (*health)(struct bpv_source *source);
	/* Frees the source. Nothing is written to the FIFO afterwards. */
	void (*stop)(struct bpv_source *source);
};

/* Gives -EOPNOTSUPP if the ADC cannot buffer these channels together. */
struct bpv_source *bpv_stream_start(struct bpv_intake *intake, struct netlink_ext_ack *extack);
struct bpv_source *bpv_poll_start(struct bpv_intake *intake, struct netlink_ext_ack *extack);

/* The rate for a source that sets the ADC's pace. */
static inline u32 bpv_intake_pace_millihz(const struct bpv_intake *intake)
{
	if (intake->asked_millihz)
		return min_t(u32, intake->asked_millihz, BPV_MAX_PACE_MILLIHZ);
	return min_not_zero(intake->declared_millihz, (u32)BPV_DEFAULT_PACE_MILLIHZ);
}

/*
 * How long a source that sets the pace rests after a scan that took @busy_ns, so that no rate can
 * take a slow processor from all else. A scan that takes longer than this limit waits for its bus.
 */
static inline s64 bpv_rest_ns(s64 busy_ns)
{
	return min_t(s64, busy_ns, 200 * NSEC_PER_USEC);
}

/* Turns a rate in mHz into an interval in ns, or the reverse. */
static inline u64 bpv_reciprocal(u64 value)
{
	return DIV64_U64_ROUND_CLOSEST((u64)NSEC_PER_SEC * MILLI, value ?: 1);
}

#endif
