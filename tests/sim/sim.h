/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Simulated devices and their power draw. The same seeds always give the same samples. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "core/boot.h"

/* The usual boot, one with a file system check, and one from another boot medium. */
#define SIM_MODES 3
#define SIM_ANY_MODE (-1)

enum sim_attack {
	SIM_GOOD,
	SIM_REPLACED, /* other firmware after the boot ROM */
	SIM_ROLLBACK, /* an older release: some stages differ a little, and a service is missing */
	SIM_ADDED, /* code that runs for 1 to 6% of the boot */
	SIM_SKIPPED, /* a stage, such as a signature check, is left out */
	SIM_MENU, /* someone stops in the boot loader */
	SIM_HANG,
	SIM_PLUGGED, /* a peripheral that draws 4 to 15% more once it is found */
	SIM_ATTACKS,
};

enum sim_reset {
	SIM_COLD,
	SIM_WARM, /* no inrush, and no waiting for supplies and clocks */
	SIM_WARM_FAST, /* and the boot loader leaves out its self-test */
};

/* One start of a device. Zero is a good, cold boot in the usual mode. */
struct sim_start {
	enum sim_attack attack;
	uint32_t variant; /* picks the attack's place and size */
	int mode;
	enum sim_reset reset;
	bool anywhere; /* the attack may come among the services too */
};

/* How a device is measured. Zero is a true sensor in amperes, at the profile's rate. */
struct sim_sensor {
	double rate_hz;
	double scale; /* units for each ampere */
	enum bpv_unit unit; /* counts only with a scale */
	bool reversed;
	double standby; /* a constant load under the signal, as a share of the usual draw */
	double gain_error; /* 0.05 reads 5% high */
	double offset; /* as a share of the usual draw */
	double offset_per_s; /* its drift within a recording */
	double clock_error; /* 0.001 makes everything seem 0.1% longer */
};

/* What really happened, in the recording's time. */
struct sim_truth {
	double edge_s; /* for a warm boot, where a cold boot's edge would have been */
	double skipped_s; /* from the edge to the reset, for a warm boot */
	double rom_s; /* from the edge to the boot ROM's end */
	double length_s; /* from the edge to the last stage's end */
	double difference_s; /* from the edge to an attack's first effect, or NaN */
	double ports_s; /* from the edge to when a unit's own part begins, or NaN if it never does */
	int mode;
};

struct sim_device;
struct sim_recording;

/* "demo", "mcu", "sbc", "pc", "router", "switch", "server", then NULL. "demo" is short and clean. */
const char *sim_profile_name(size_t index);
const char *sim_attack_name(enum sim_attack attack);

/* NULL if there is no such profile. */
struct sim_device *sim_device_new(const char *profile, uint32_t seed);

/*
 * Another unit of the same type, with the same firmware: its rails and its sensor differ by a few
 * per cent, and from sim_truth's ports_s on so do its ports and its configuration. Unit 0 is
 * sim_device_new()'s, which has no port in use.
 */
struct sim_device *sim_unit_new(const char *profile, uint32_t seed, uint32_t unit);
void sim_device_free(struct sim_device *device);

/* The length of a usual boot. */
double sim_device_length_s(const struct sim_device *device);

/* Settings that cut this device's boots properly. The window is 1.5 usual lengths. */
struct bpv_extraction sim_extraction(const struct sim_device *device,
				     const struct sim_sensor *sensor);

/* A sensor after a year: gain off by up to 5%, a drifting offset, a clock off by up to 0.1%. */
void sim_sensor_age(struct sim_sensor *sensor, const struct sim_device *device, uint32_t seed);

/*
 * One boot, cut at its true edge with sim_extraction()'s window. A warm one comes out of busy
 * running. @sensor, @start and @truth may be NULL.
 */
struct bpv_boot *sim_boot(const struct sim_device *device, const struct sim_sensor *sensor,
			  const struct sim_start *start, uint32_t seed, struct sim_truth *truth);

/* A recording: append what happens, and read the samples at any time. @device must outlive it. */
struct sim_recording *sim_recording_new(const struct sim_device *device,
					const struct sim_sensor *sensor, uint32_t seed);
void sim_recording_free(struct sim_recording *recording);
double sim_rate_hz(const struct sim_recording *recording);

void sim_off(struct sim_recording *recording, double seconds);
void sim_idle(struct sim_recording *recording, double seconds);
void sim_busy(struct sim_recording *recording, double seconds);

/* Appends a boot that lasts @seconds, cut short or followed by idling; or its own length if 0. */
struct sim_truth sim_play(struct sim_recording *recording, const struct sim_start *start,
			  double seconds);

/* Returns how many samples it wrote: fewer than @count once all that was appended is read. */
size_t sim_read(struct sim_recording *recording, float *samples, size_t count);

typedef struct sim_device sim_device;
typedef struct sim_recording sim_recording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sim_device, sim_device_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sim_recording, sim_recording_free)

#endif
