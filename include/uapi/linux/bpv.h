/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family of the Boot Process Verifier. See bpv-netlink(7).
 *
 * Every command, and joining a group, needs CAP_NET_ADMIN in the initial user namespace.
 * Integers are in host order. Times that end in _NS are on CLOCK_BOOTTIME.
 */
#ifndef _UAPI_LINUX_BPV_H
#define _UAPI_LINUX_BPV_H

#include <linux/types.h>

#define BPV_GENL_NAME		"bpv"
#define BPV_GENL_VERSION	1
#define BPV_GROUP_ALERTS	"alerts"	/* carries BPV_CMD_ALERT */
#define BPV_GROUP_NOTICES	"notices"	/* carries BPV_CMD_NOTICE */

/* The sizes of strings include the NUL. */
#define BPV_NAME_SIZE		128
#define BPV_ALERT_TEXT_SIZE	1024
#define BPV_ALERT_JSON_SIZE	14336

#define BPV_MAX_WATCHES		64
#define BPV_MAX_WINDOWS		256		/* in one watch's queue */
#define BPV_MAX_LENGTH_US	1800000000
#define BPV_MAX_LEAD_US		60000000
#define BPV_MAX_HISTORY_MS	600000
#define BPV_MAX_RATE_MILLIHZ	2000000000
#define BPV_MAX_AVERAGE		65536
#define BPV_MIN_LEVEL_HZ	20
#define BPV_MAX_LEVEL_HZ	1000
#define BPV_MIN_PERIOD_US	50
#define BPV_MAX_PERIOD_US	10000000

/* In BPV_A_TIMES_US: samples are missing before this one. */
#define BPV_TIME_GAP		0x80000000U

/* A level is the mean of a period's samples times BPV_LEVEL_ONE, or BPV_LEVEL_GAP. */
#define BPV_LEVEL_ONE		256
#define BPV_LEVEL_GAP		(-0x7fffffffffffffffLL - 1)

/**
 * enum bpv_cmd - commands, with their attributes; [optional ones] are in brackets
 * @BPV_CMD_UNSPEC: unused
 * @BPV_CMD_CLAIM: make this socket the verifier until it closes; EBUSY if another is. Only the
 *	verifier may acknowledge and publish, and while there is one, change a watch.
 * @BPV_CMD_SET_WATCH: NAME [any setting]. Create a watch, change the settings given, and
 *	attach it to its ADC if it is detached. Replies as GET_WATCH does.
 * @BPV_CMD_STOP_WATCH: NAME [FORCE]. Detach a watch from its ADC and keep its windows. Without
 *	FORCE, EBUSY while a window is open.
 * @BPV_CMD_DEL_WATCH: NAME [FORCE]. Without FORCE, EBUSY while it has a window.
 * @BPV_CMD_GET_WATCH: NAME, or a dump of all: settings, state, counters and format.
 * @BPV_CMD_GET_SENSOR: dump of the device tree's sensors: NAME, ADC, ADC_DEVICE, CHANNEL,
 *	SHUNT_UOHM and GAIN.
 * @BPV_CMD_GET_LEVELS: dump; QUERY, repeated. Replies hold QUERY_INDEX, START_NS and LEVELS
 *	for each whole period that the ring holds from START_NS on.
 * @BPV_CMD_OPEN_WINDOW: NAME, EDGE_NS [WARM, SKIPPED_US]. Open a window at a past time, and end
 *	the open one there. ERANGE if the ring does not hold that time, EEXIST if that boot or
 *	a later one is known, ENOSPC if the queue is full (a lost boot). Replies with WINDOW.
 * @BPV_CMD_GET_WINDOW: dump of all open and queued windows, each watch's oldest first.
 * @BPV_CMD_GET_SAMPLES: dump; WINDOW [OFFSET]. Chunks of WINDOW, OFFSET, COUNT, VALUES and
 *	TIMES_US, and last a BPV_CMD_GET_WINDOW message that describes the window.
 * @BPV_CMD_ACK_WINDOW: WINDOW. Free a window; EBUSY if it is open, ESRCH if it is gone.
 * @BPV_CMD_PUBLISH: ALERT_CODE, ALERT_JSON [NAME, any other ALERT_ attribute but ALERT_SEQ].
 * @BPV_CMD_GET_ALERT: dump; [ALERT_SEQ]. The alerts that are kept and come after that one.
 * @BPV_CMD_ALERT: from the kernel: what was published, with ALERT_SEQ and INSTANCE.
 * @BPV_CMD_NOTICE: from the kernel: NAME and CHANGES. A hint to look; it can be lost.
 */
enum bpv_cmd {
	BPV_CMD_UNSPEC,
	BPV_CMD_CLAIM,
	BPV_CMD_SET_WATCH,
	BPV_CMD_STOP_WATCH,
	BPV_CMD_DEL_WATCH,
	BPV_CMD_GET_WATCH,
	BPV_CMD_GET_SENSOR,
	BPV_CMD_GET_LEVELS,
	BPV_CMD_OPEN_WINDOW,
	BPV_CMD_GET_WINDOW,
	BPV_CMD_GET_SAMPLES,
	BPV_CMD_ACK_WINDOW,
	BPV_CMD_PUBLISH,
	BPV_CMD_GET_ALERT,
	BPV_CMD_ALERT,
	BPV_CMD_NOTICE,
};

enum bpv_attr {
	BPV_A_UNSPEC,
	BPV_A_PAD,
	BPV_A_NAME,		/* string: the watched device */
	BPV_A_INSTANCE,		/* u64: random, chosen when the module loads */
	BPV_A_FORCE,		/* flag */
	BPV_A_CHANGES,		/* u32: enum bpv_change */

	/* Alerts */
	BPV_A_ALERT_SEQ,	/* u64: counts from 1 in each INSTANCE */
	BPV_A_ALERT_ID,		/* string: unique to the event */
	BPV_A_ALERT_TIME_US,	/* s64: Unix time */
	BPV_A_ALERT_CODE,	/* string: what happened */
	BPV_A_ALERT_SEVERITY,	/* string */
	BPV_A_ALERT_BOOT,	/* string: the boot's id */
	BPV_A_ALERT_VERDICT,	/* u32: enum bpv_alert_verdict */
	BPV_A_ALERT_SCORE,	/* u32: in thousandths; 1000 is the threshold */
	BPV_A_ALERT_EARLY,	/* flag: the boot is not over, and a final verdict follows */
	BPV_A_ALERT_TEXT,	/* string: one line for people */
	BPV_A_ALERT_JSON,	/* string: the whole event */

	/* A watch's input, fixed while it is attached. Giving one resets the rest to defaults. */
	BPV_A_ADC,		/* string: its parent's name, its label, its name or iio:deviceN */
	BPV_A_CHANNEL,		/* string: as in sysfs, such as "voltage0" */
	BPV_A_RATE_MILLIHZ,	/* u32: the pace if bpv sets it, else the rate to expect */
	BPV_A_AVERAGE,		/* u32: this many of the ADC's samples make one */
	BPV_A_HISTORY_MS,	/* u32: the least that the ring holds */
	BPV_A_SHUNT_UOHM,	/* u32: if not 0, a voltage stands for a current */
	BPV_A_GAIN,		/* struct bpv_ratio: of an amplifier before the ADC */

	/* A watch's settings that can change at any time */
	BPV_A_THRESHOLD,	/* struct bpv_threshold */
	BPV_A_NO_THRESHOLD,	/* flag: stop looking for edges */
	BPV_A_LENGTH_US,	/* u32: kept after the edge, in the open window too */
	BPV_A_LEAD_US,		/* u32: kept before the edge */
	BPV_A_BUDGET_BYTES,	/* u32: for the queue; 0 is two windows or 4 MiB if that is more */

	/* A watch's state */
	BPV_A_ADC_DEVICE,	/* string: iio:deviceN */
	BPV_A_STATE,		/* u32: enum bpv_state */
	BPV_A_FEED,		/* u32: enum bpv_feed */
	BPV_A_TIME_SOURCE,	/* u32: enum bpv_time_source */
	BPV_A_MEASURED_MILLIHZ,	/* u32: the ADC's rate over the last second or more */
	BPV_A_POWER,		/* u32: enum bpv_power */
	BPV_A_POWER_SINCE_NS,	/* s64 */
	BPV_A_WATCHING_SINCE_NS, /* s64: no edge since was missed; 0 if one could be now */
	BPV_A_BLIND_SINCE_NS,	/* s64: when it last stopped watching; 0 if it never did */
	BPV_A_OLDEST_NS,	/* s64: the ring's first sample, or 0 */
	BPV_A_NEWEST_NS,	/* s64: the ring's last sample, or 0 */
	BPV_A_COUNTERS,		/* struct bpv_counters */
	BPV_A_FORMAT,		/* struct bpv_format */

	/* Levels */
	BPV_A_QUERY,		/* nest: NAME, START_NS, PERIOD_US and perhaps UNREDUCED */
	BPV_A_QUERY_INDEX,	/* u32: counts the request's queries from 0 */
	BPV_A_START_NS,		/* s64: of the first level's period, or a window's first sample */
	BPV_A_PERIOD_US,	/* u32: periods start at whole multiples of it */
	BPV_A_LEVELS,		/* s64[] */

	/* Windows, which also have NAME, FORMAT, TIME_SOURCE, AVERAGE, LENGTH_US and START_NS */
	BPV_A_WINDOW,		/* u64: INSTANCE plus a counter */
	BPV_A_END,		/* u32: enum bpv_end */
	BPV_A_COUNT,		/* u32: samples so far; it can shrink as the window ends */
	BPV_A_EDGE,		/* u32: the edge's index */
	BPV_A_EDGE_NS,		/* s64 */
	BPV_A_EDGE_UNIX_US,	/* s64: by the wall clock when the window opened */
	BPV_A_INTERVAL_NS,	/* u64: expected between two samples */
	BPV_A_WARM,		/* flag: a reboot with no edge */
	BPV_A_SKIPPED_US,	/* u32: kept for the verifier */
	BPV_A_OFFSET,		/* u32: the index of the chunk's first sample */
	BPV_A_VALUES,		/* s32[] */
	BPV_A_TIMES_US,		/* u32[]: after START_NS, perhaps with BPV_TIME_GAP */

	/* A watch's reduction. It can change at any time, and giving an input resets it. */
	BPV_A_LEVEL_HZ,		/* u32: if not 0, the watch's samples are means at this rate */
	BPV_A_MAINS,		/* flag: or the RMS of half cycles, for twice the mains frequency */
	BPV_A_UNREDUCED,	/* flag: a query is for the samples before they are reduced */
	BPV_A_UNREDUCED_FORMAT,	/* struct bpv_format: of those; only with LEVEL_HZ */

	__BPV_A_COUNT,
	BPV_A_MAX = __BPV_A_COUNT - 1
};

enum bpv_alert_verdict {
	BPV_ALERT_NO_VERDICT,
	BPV_ALERT_NOMINAL,
	BPV_ALERT_ANOMALOUS,
	BPV_ALERT_INCONCLUSIVE,
};

enum bpv_change {
	BPV_CHANGE_OPENED	= 1 << 0,	/* a window opened */
	BPV_CHANGE_QUEUED	= 1 << 1,	/* a window ended */
	BPV_CHANGE_LOST		= 1 << 2,	/* a boot found no room */
	BPV_CHANGE_POWER	= 1 << 3,
	BPV_CHANGE_STATE	= 1 << 4,	/* STATE, WATCHING_SINCE_NS or the count of resets */
	BPV_CHANGE_GAP		= 1 << 5,
	BPV_CHANGE_SENSOR	= 1 << 6,	/* the device tree's sensor of that name has come */
	BPV_CHANGE_RATE		= 1 << 7,	/* RATE_MILLIHZ, or MEASURED_MILLIHZ by an eighth */
};

enum bpv_state {
	BPV_STATE_RUNNING,
	BPV_STATE_WAITING,	/* for other watches' windows to end, as the ADC must restart */
	BPV_STATE_SILENT,	/* the ADC sends nothing */
	BPV_STATE_STARVED,	/* another reader of the ADC keeps the samples from bpv */
	/* In these the watch is detached, until BPV_CMD_SET_WATCH. */
	BPV_STATE_STOPPED,	/* by BPV_CMD_STOP_WATCH */
	BPV_STATE_GONE,		/* the ADC was removed, or would not start */
	BPV_STATE_RESCALED,	/* the channel's scale or offset changed */
};

enum bpv_feed {
	BPV_FEED_BUFFER,	/* the ADC or its trigger sets the pace */
	BPV_FEED_TIMER,		/* bpv triggers the ADC */
	BPV_FEED_POLL,		/* bpv reads single values */
};

enum bpv_time_source {
	BPV_TIME_DRIVER,	/* the driver stamps each scan */
	BPV_TIME_ARRIVAL,	/* bpv stamps each scan as it comes */
	BPV_TIME_COUNTED,	/* scans come in bursts, and are spread evenly between them */
};

enum bpv_power {
	BPV_POWER_UNKNOWN,
	BPV_POWER_OFF,
	BPV_POWER_ON,
};

enum bpv_end {
	BPV_END_OPEN,
	BPV_END_FULL,
	BPV_END_POWER_LOST,
	BPV_END_REBOOTED,	/* by BPV_CMD_OPEN_WINDOW */
	BPV_END_NO_SAMPLES,	/* the ADC fell silent, or the watch was detached */
	BPV_END_NO_MEMORY,
	BPV_END_RESCALED,	/* it ends before the scale, offset or reduction changed */
};

enum bpv_quantity {
	BPV_QUANTITY_OTHER,
	BPV_QUANTITY_MILLIVOLT,
	BPV_QUANTITY_MILLIAMPERE,
	BPV_QUANTITY_MILLIWATT,
};

struct bpv_ratio {
	__s64 numerator;
	__s64 denominator;
};

/*
 * What a sample stands for. At the ADC's input:
 *
 *	((sample + bias) * 2^shift + offset) * scale
 *
 * Bias and shift are 0 unless the channel does not fit an s32. Divide by the gain, and by the
 * shunt if there is one, for what the device draws.
 */
struct bpv_format {
	struct bpv_ratio scale;
	struct bpv_ratio offset;
	struct bpv_ratio gain;
	__u32 shunt_uohm;
	__u32 quantity;		/* enum bpv_quantity */
	__u32 bias;
	__u32 shift;
	__s32 lowest;		/* the samples at which the ADC clips; both 0 if unknown */
	__s32 highest;
};

/* In samples. The device is on above @on and off again at or below @off, or the reverse. */
struct bpv_threshold {
	__s32 on;
	__s32 off;
	__u32 inverted;		/* 0 or 1 */
};

/* At all times, found = acknowledged + queued + open + lost. */
struct bpv_counters {
	__u64 found;
	__u64 acknowledged;
	__u64 queued;
	__u64 open;
	__u64 lost;
	__u64 samples;		/* from the ADC, before averaging */
	__u64 gaps;
	__u64 lost_samples;	/* in those gaps, by their length in time */
	__u64 resets;		/* of the chip, each undone by the module and marked by a gap */
	__u64 queue_bytes;
	__u64 limit_bytes;	/* the most that the ring and the queue can take */
};

#endif /* _UAPI_LINUX_BPV_H */
