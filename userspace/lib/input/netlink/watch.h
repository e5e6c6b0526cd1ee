/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel's watches and their levels. Values are in SI units, with the sensor's sign. */
#ifndef BPV_NETLINK_WATCH_H
#define BPV_NETLINK_WATCH_H

#include "core/boot.h"
#include "input/netlink/client.h"
#include "input/netlink/format.h"

/* What is 0 or NULL stays as it is, or takes its default in a new watch. */
struct bpv_watch_settings {
	/*
	 * The input can change only while the watch is detached. If any of it is given, the rest
	 * takes its default.
	 */
	const char *adc; /* parent's name, label, name or iio:deviceN; default: the device tree's */
	const char *channel; /* such as "voltage0" */
	double rate_hz; /* default: the ADC's sampling_frequency; at most 1 kHz if bpv paces it */
	unsigned int average; /* default: the least that gives 25 kS/s or less */
	double history_s; /* default 10 */
	double shunt_ohms, gain; /* default: the device tree's, or none */

	double length_s; /* default 10; also that of the open window. A sample takes 8 bytes. */
	double lead_s; /* default 0.5 */
	size_t budget_bytes;
};

struct bpv_watch_status {
	char name[BPV_NAME_SIZE];
	char adc[BPV_NAME_SIZE], adc_device[BPV_NAME_SIZE], channel[BPV_NAME_SIZE];
	enum bpv_state state;
	enum bpv_feed feed;
	enum bpv_time_source time_source;
	double rate_hz, measured_hz; /* the ADC's, before averaging */
	unsigned int average;
	double sample_hz; /* the watch's, after averaging or reduction; 0 while it is detached */
	struct bpv_calibration calibration, unreduced_calibration;
	bool has_threshold;
	struct bpv_extraction extraction; /* its window and reduction hold even with no threshold */
	enum bpv_power power;
	int64_t power_since_ns;
	int64_t watching_since_ns; /* no edge since then was missed; 0 if one could be now */
	int64_t blind_since_ns; /* when it last stopped watching, or 0 */
	int64_t oldest_ns, newest_ns; /* what the ring holds */
	uint64_t instance; /* changes when the module is reloaded */
	struct bpv_counters counters;
};

/* A detached watch samples nothing until bpv_netlink_set_watch(). Set the ADC up again first. */
static inline bool bpv_watch_is_detached(const struct bpv_watch_status *status)
{
	return status->state >= BPV_STATE_STOPPED;
}

/* Words for people, such as "the ADC sends nothing". */
const char *bpv_watch_state_text(enum bpv_state state);

/* Creates, changes or reattaches a watch. A new one has no threshold. @status may be NULL. */
bool bpv_netlink_set_watch(struct bpv_netlink *netlink, const char *name,
			   const struct bpv_watch_settings *settings,
			   struct bpv_watch_status *status, GError **error);

/* Sets threshold, polarity, reduction and, unless 0, length. NULL leaves only the length. */
bool bpv_netlink_set_extraction(struct bpv_netlink *netlink, const char *name,
				const struct bpv_extraction *extraction, GError **error);

/* Lets go of the ADC and keeps the windows. Without @force, EBUSY while one is open. */
bool bpv_netlink_stop_watch(struct bpv_netlink *netlink, const char *name, bool force,
			    GError **error);

/* Without @force, EBUSY while the watch has a window. */
bool bpv_netlink_delete_watch(struct bpv_netlink *netlink, const char *name, bool force,
			      GError **error);

/* ENODEV if there is none of that name. */
bool bpv_netlink_get_watch(struct bpv_netlink *netlink, const char *name,
			   struct bpv_watch_status *status, GError **error);

/* A new array of struct bpv_watch_status. */
GArray *bpv_netlink_list_watches(struct bpv_netlink *netlink, GError **error);

/* A device that the device tree describes. A watch of its name needs no ADC or channel. */
struct bpv_sensor {
	char name[BPV_NAME_SIZE];
	char adc[BPV_NAME_SIZE], adc_device[BPV_NAME_SIZE], channel[BPV_NAME_SIZE];
	double shunt_ohms, gain;
};

/* A new array of struct bpv_sensor. */
GArray *bpv_netlink_list_sensors(struct bpv_netlink *netlink, GError **error);

/* A reader's place in a watch's level stream. The kernel keeps nothing for it. */
struct bpv_levels {
	const char *name;
	uint32_t period_us; /* may differ from one read to the next */
	struct bpv_calibration calibration; /* from the watch's status */
	int64_t next_ns; /* where to read on, 0 for the oldest; each read advances it */

	/* What the last read gave. It starts later than was asked if the ring has moved on. */
	int64_t start_ns;
	GArray *values; /* of float, NaN in a gap; the caller makes and frees it */

	bool unreduced; /* read the last seconds as they were before the watch's reduction */
};

/* Reads what is new for all @count streams in one request. An unknown watch gives nothing. */
bool bpv_netlink_read_levels(struct bpv_netlink *netlink, struct bpv_levels *const *streams,
			     size_t count, GError **error);

#endif
