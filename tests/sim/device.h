/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Inside the simulator. Levels are shares of the device's usual draw. */
#ifndef SIM_DEVICE_H
#define SIM_DEVICE_H

#include <math.h>

#include "sim/sim.h"

#define SIM_MAX_STAGES 48
#define SIM_PORTS 6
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
	double memory_share; /* of the draw above the lowest level; the rest is the core's */
	double load; /* a peripheral that stays on from here */
	int bursts;
	double poll_s; /* a wait ends only on a multiple of this */
	bool optional; /* only one mode has it */
	bool late; /* a service, or the last stage if there are none: ports come up with it */
	bool differs; /* an attack shows from this stage's start */
	double differs_after_s; /* or this much later */
};

struct sim_firmware {
	struct sim_stage stages[SIM_MAX_STAGES];
	int count;
	double idle_level;
	bool hangs; /* the last stage never ends */
};

/* How one unit differs from unit 0. Zero is no difference. */
struct sim_unit {
	double board_error, core_error, memory_error, io_error; /* 0.03: the rail draws 3% more */
	double gain_error, offset; /* of its sensor */
	double port_loads[SIM_PORTS]; /* zero without a link */
};

struct sim_device {
	const struct sim_profile *profile;
	uint32_t seed;
	struct sim_firmware firmware;
	struct sim_unit unit;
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
	SIM_STREAM_RAILS,
	SIM_STREAM_UNIT,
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

/* What @unit draws where unit 0 draws @level. */
double sim_unit_level(const struct sim_unit *unit, double level, double memory_share);

/* Turns the levels of @firmware, in the order in which it will run, into what @unit draws. */
void sim_unit_draw(const struct sim_unit *unit, struct sim_firmware *firmware);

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
