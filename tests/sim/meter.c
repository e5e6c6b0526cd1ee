// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The supply and the sensor: filtering, ripple, noise and their errors. */
#include "sim/device.h"

/* Three poles, each 20 times slower than the last, are close to pink noise over four decades. */
#define PINK_POLES 3
#define PINK_POLE_RATIO 20
#define NORMAL_BITS 13
#define NORMAL_COUNT (1 << NORMAL_BITS)

struct sim_meter {
	double rate_hz;
	double step_s; /* between samples, in the device's time */
	uint64_t taken;
	size_t span; /* the first one that is not used up */
	double gain, offset, offset_step;
	double filtered, filter_share;
	double white, pink[PINK_POLES], pink_keep[PINK_POLES], pink_add[PINK_POLES];
	double ripple_cos, ripple_sin, turn_cos, turn_sin;
	double lamp_phase, lamp_step;
	uint64_t noise_state;
};

static float normals[NORMAL_COUNT];

/* A table is many times faster than computing each sample's noise. */
__attribute__((constructor)) static void fill_normals(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(0);

	for (size_t i = 0; i < NORMAL_COUNT; i += 2) {
		normals[i] = (float)sim_normal(rand);
		normals[i + 1] = -normals[i];
	}
}

/* SplitMix64. */
static uint64_t next_bits(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static double units_per_level(const struct sim_device *device, const struct sim_sensor *sensor)
{
	return device->amperes * (sensor->scale ? sensor->scale : 1) * (sensor->reversed ? -1 : 1);
}

double sim_reading(const struct sim_device *device, const struct sim_sensor *sensor, double level)
{
	return (level + sensor->standby) * units_per_level(device, sensor);
}

void sim_sensor_age(struct sim_sensor *sensor, const struct sim_device *device, uint32_t seed)
{
	g_autoptr(GRand) rand = sim_random(device, SIM_STREAM_AGE, seed);

	sensor->gain_error = g_rand_double_range(rand, -0.05, 0.05);
	sensor->offset = g_rand_double_range(rand, -0.03, 0.03);
	sensor->offset_per_s = g_rand_double_range(rand, -0.003, 0.003) / device->length_s;
	sensor->clock_error = g_rand_double_range(rand, -0.001, 0.001);
}

static void set_up_noise(struct sim_meter *meter, const struct sim_device *device, GRand *rand)
{
	/* The mains are never quite on frequency, and a slow sensor averages their ripple away. */
	double ripple_hz = 2 * device->mains_hz * g_rand_double_range(rand, 0.999, 1.001);
	double turn = 2 * G_PI * ripple_hz * meter->step_s;
	double ripple = device->ripple * MIN(1, 2 / turn);
	double phase = g_rand_double_range(rand, 0, 2 * G_PI);
	double pole_s = device->length_s;

	meter->ripple_cos = ripple * cos(phase);
	meter->ripple_sin = ripple * sin(phase);
	meter->turn_cos = cos(turn);
	meter->turn_sin = sin(turn);
	meter->white = device->white;
	for (int i = 0; i < PINK_POLES; i++) {
		double deviation = device->pink / sqrt(PINK_POLES);
		double keep = exp(-meter->step_s / pole_s);

		meter->pink[i] = deviation * sim_normal(rand);
		meter->pink_keep[i] = keep;
		meter->pink_add[i] = deviation * sqrt(1 - keep * keep);
		pole_s /= PINK_POLE_RATIO;
	}
	meter->noise_state = (uint64_t)g_rand_int(rand) << 32;
}

struct sim_meter *sim_meter_new(const struct sim_device *device, const struct sim_sensor *sensor,
				GRand *rand)
{
	struct sim_meter *meter = g_new0(struct sim_meter, 1);
	double units = units_per_level(device, sensor);
	double gain = (1 + sensor->gain_error) * (1 + device->unit.gain_error);
	/* The temperature differs a little from one start to the next. */
	double warmth = 1 + 0.3 * device->profile->noise * sim_normal(rand);

	meter->rate_hz = sensor->rate_hz ? sensor->rate_hz : device->profile->rate_hz;
	meter->step_s = 1 / (meter->rate_hz * (1 + sensor->clock_error));
	meter->gain = units * gain * warmth;
	meter->offset = units * (sensor->standby * gain + sensor->offset + device->unit.offset);
	meter->offset_step = units * sensor->offset_per_s * meter->step_s;
	meter->filtered = NAN;
	meter->filter_share = 1 - exp(-meter->step_s / device->filter_s);
	meter->lamp_phase = g_rand_double(rand);
	meter->lamp_step = fmod(meter->step_s / device->lamp_period_s, 1);
	set_up_noise(meter, device, rand);
	return meter;
}

double sim_meter_rate_hz(const struct sim_meter *meter)
{
	return meter->rate_hz;
}

/* The mean draw during the next sample, which @spans cover. */
static double next_draw(struct sim_meter *meter, const struct sim_span *spans)
{
	double from_s = (double)meter->taken * meter->step_s;
	double to_s = (double)++meter->taken * meter->step_s;
	const struct sim_span *span = &spans[meter->span];
	double draw = span->level;

	for (; span->end_s < to_s; span++, meter->span++)
		draw += (span[1].level - span->level) * (to_s - span->end_s) / (to_s - from_s);

	meter->lamp_phase += meter->lamp_step;
	if (meter->lamp_phase >= 1)
		meter->lamp_phase -= 1;
	return meter->lamp_phase < 0.5 ? draw + span->lamp : draw;
}

static double next_noise(struct sim_meter *meter)
{
	uint64_t bits = next_bits(&meter->noise_state);
	double ripple = meter->ripple_cos;
	double noise = meter->white * normals[bits % NORMAL_COUNT] + ripple;

	meter->ripple_cos = ripple * meter->turn_cos - meter->ripple_sin * meter->turn_sin;
	meter->ripple_sin = ripple * meter->turn_sin + meter->ripple_sin * meter->turn_cos;
	for (int i = 0; i < PINK_POLES; i++) {
		bits >>= NORMAL_BITS;
		meter->pink[i] = meter->pink[i] * meter->pink_keep[i] +
				 meter->pink_add[i] * normals[bits % NORMAL_COUNT];
		noise += meter->pink[i];
	}
	return noise;
}

size_t sim_meter_read(struct sim_meter *meter, GArray *spans, float *samples, size_t count)
{
	const struct sim_span *all = &g_array_index(spans, struct sim_span, 0);
	struct sim_meter local = *meter; /* which the compiler can keep in registers */
	size_t done = 0;
	double end_s;

	if (!spans->len)
		return 0;
	end_s = all[spans->len - 1].end_s;
	if (isnan(local.filtered))
		local.filtered = all[0].level;
	for (; done < count && (double)(local.taken + 1) * local.step_s <= end_s; done++) {
		local.filtered += local.filter_share * (next_draw(&local, all) - local.filtered);
		local.offset += local.offset_step;
		samples[done] =
			(float)((local.filtered + next_noise(&local)) * local.gain + local.offset);
	}
	if (local.span > spans->len / 2) {
		g_array_remove_range(spans, 0, local.span);
		local.span = 0;
	}
	*meter = local;
	return done;
}
