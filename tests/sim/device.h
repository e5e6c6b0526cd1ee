/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Inside the simulator. Levels are shares of the device's usual draw. */
#ifndef SIM_DEVICE_H
#define SIM_DEVICE_H

#include <math.h>

#include "sim/sim.h"

#define SIM_MAX_STAGES 48
#define SIM_LOWEST_LEVEL 0.45
#define SIM_HIGHEST_LEVEL 1.5

struct sim_profile {
	const char *name;
	double length_s, rate_hz, amperes;
	int stages; /* of the firmware, before its services */
	int waits, services;
	double jitter; /* of a firmware stage's length */
	double noise;
	double filter_s; /* the supply's time constant */
	bool lamp;
};

enum sim_part {
	SIM_PART_POWER_UP, /* cold boots only */
	SIM_PART_ROM,
	SIM_PART_SELF_TEST,
	SIM_PART_FIRMWARE,
	SIM_PART_WAIT,
	SIM_PART_SERVICE,
};

enum sim_texture {
	SIM_STEADY,
	SIM_RAMP, /* a fan or a disk spins up */
	SIM_LOOP, /* the same bursts in every boot */
	SIM_BURSTS, /* input and output, at other times in every boot */
};

struct sim_stage {
	enum sim_part part;
	enum sim_texture texture;
	double seconds, jitter;
	double level, swing;
	int bursts;
	double poll_s; /* a wait ends only on a multiple of this */
	bool differs; /* an attack shows from this stage's start */
	double differs_after_s; /* or this much later */
};

struct sim_firmware {
	struct sim_stage stages[SIM_MAX_STAGES];
	int count;
	double idle_level;
	bool hangs; /* the last stage never ends */
};

struct sim_device {
	const struct sim_profile *profile;
	uint32_t seed;
	struct sim_firmware firmware;
	double length_s, amperes, off_level;
	double inrush, filter_s;
	double white, pink, ripple, mains_hz;
	double lamp, lamp_period_s;
};

/* A stretch of constant draw. */
struct sim_span {
	double end_s;
	float level;
	float lamp; /* what a blinking lamp adds when it is lit */
};

/* Each use of a seed has its own stream, so that one never shifts another. */
enum sim_stream {
	SIM_STREAM_DEVICE,
	SIM_STREAM_MODE,
	SIM_STREAM_ATTACK,
	SIM_STREAM_RECORDING,
	SIM_STREAM_AGE,
};

GRand *sim_random(const struct sim_device *device, enum sim_stream stream, uint32_t seed);

static inline double sim_normal(GRand *rand)
{
	double radius = sqrt(-2 * log(1 - g_rand_double(rand)));

	return radius * cos(2 * G_PI * g_rand_double(rand));
}

/* As likely in each octave between @low and @high. */
static inline double sim_log_uniform(GRand *rand, double low, double high)
{
	return low * pow(high / low, g_rand_double(rand));
}

/* What runs in one start, which has a definite mode. */
void sim_firmware_for(const struct sim_device *device, const struct sim_start *start,
		      struct sim_firmware *firmware);

/* The supply and the sensor, which turn spans into samples. */
struct sim_meter;

struct sim_meter *sim_meter_new(const struct sim_device *device, const struct sim_sensor *sensor,
				GRand *rand);
double sim_meter_rate_hz(const struct sim_meter *meter);

/* Samples as much of @spans as is complete, up to @count, and removes the spans it is done with. */
size_t sim_meter_read(struct sim_meter *meter, GArray *spans, float *samples, size_t count);

/* What a true @sensor reads at @level. */
double sim_reading(const struct sim_device *device, const struct sim_sensor *sensor, double level);

#endif
