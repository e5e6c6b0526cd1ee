// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Plays what a device does as spans of constant draw. */
#include "sim/device.h"

#define RAMP_STEPS 16
#define WINDOW_LENGTHS 1.5
#define LEAD_LENGTHS 0.1
#define LEAST_LEAD_SAMPLES 8

struct sim_recording {
	const struct sim_device *device;
	struct sim_meter *meter;
	GRand *rand;
	GArray *spans;
	double clock; /* recorded seconds for each of the device's */
	double now_s, limit_s; /* in the device's time; nothing is appended past the limit */
	double idle_level;
	double port_load;
	double lamp;
};

static const struct sim_sensor true_sensor;
static const struct sim_start good_start;

static void link_ports(struct sim_recording *recording, int count)
{
	recording->port_load = 0;
	for (int i = 0; i < MIN(count, SIM_PORTS); i++)
		recording->port_load += recording->device->unit.port_loads[i];
}

struct sim_recording *sim_recording_new(const struct sim_device *device,
					const struct sim_sensor *sensor, uint32_t seed)
{
	struct sim_recording *recording = g_new0(struct sim_recording, 1);

	sensor = sensor ? sensor : &true_sensor;
	recording->device = device;
	recording->rand = sim_random(device, SIM_STREAM_RECORDING, seed);
	recording->meter = sim_meter_new(device, sensor, recording->rand);
	recording->spans = g_array_new(false, false, sizeof(struct sim_span));
	recording->clock = 1 + sensor->clock_error;
	recording->idle_level = sim_unit_level(&device->unit, device->firmware.idle_level, 0);
	link_ports(recording, SIM_PORTS);
	return recording;
}

void sim_recording_free(struct sim_recording *recording)
{
	if (!recording)
		return;
	g_array_unref(recording->spans);
	g_rand_free(recording->rand);
	g_free(recording->meter);
	g_free(recording);
}

double sim_rate_hz(const struct sim_recording *recording)
{
	return sim_meter_rate_hz(recording->meter);
}

size_t sim_read(struct sim_recording *recording, float *samples, size_t count)
{
	return sim_meter_read(recording->meter, recording->spans, samples, count);
}

static void allow(struct sim_recording *recording, double seconds)
{
	recording->limit_s = recording->now_s + seconds / recording->clock;
}

static void hold(struct sim_recording *recording, double seconds, double level)
{
	struct sim_span span = { .level = (float)(level + recording->port_load),
				 .lamp = (float)recording->lamp };

	span.end_s = MIN(recording->now_s + seconds, recording->limit_s);
	if (span.end_s <= recording->now_s)
		return;
	g_array_append_val(recording->spans, span);
	recording->now_s = span.end_s;
}

static void play_wait(struct sim_recording *recording, const struct sim_stage *stage,
		      double seconds)
{
	for (int polls = (int)ceil(seconds / stage->poll_s); polls; polls--) {
		hold(recording, 0.95 * stage->poll_s, stage->level);
		hold(recording, 0.05 * stage->poll_s, stage->level + stage->swing);
	}
}

static void play_bursts(struct sim_recording *recording, const struct sim_stage *stage,
			double seconds)
{
	bool repeats = stage->texture == SIM_LOOP;
	int bursts = repeats ? stage->bursts : 3 * stage->bursts;
	double turn_s = seconds / bursts;

	for (int i = 0; i < bursts; i++) {
		double busy = repeats ? 0.4 : g_rand_double_range(recording->rand, 0.05, 0.7);
		double before = (1 - busy) * (repeats ? 1 : g_rand_double(recording->rand));

		hold(recording, before * turn_s, stage->level);
		hold(recording, busy * turn_s, stage->level + stage->swing);
		hold(recording, (1 - busy - before) * turn_s, stage->level);
	}
}

static void play_stage(struct sim_recording *recording, const struct sim_stage *stage)
{
	double seconds = stage->seconds * exp(stage->jitter * sim_normal(recording->rand));

	if (stage->part == SIM_PART_WAIT) {
		play_wait(recording, stage, seconds);
	} else if (stage->texture == SIM_STEADY) {
		hold(recording, seconds, stage->level);
	} else if (stage->texture == SIM_RAMP) {
		for (int i = 0; i < RAMP_STEPS; i++)
			hold(recording, seconds / RAMP_STEPS,
			     stage->level + stage->swing * i / RAMP_STEPS);
	} else {
		play_bursts(recording, stage, seconds);
	}
}

void sim_off(struct sim_recording *recording, double seconds)
{
	allow(recording, seconds);
	recording->lamp = 0;
	link_ports(recording, 0);
	hold(recording, INFINITY, recording->device->off_level);
}

static void idle_to_limit(struct sim_recording *recording)
{
	double length_s = recording->device->length_s;
	GRand *rand = recording->rand;

	recording->lamp = recording->device->lamp;
	while (recording->now_s < recording->limit_s) {
		double level = recording->idle_level + g_rand_double_range(rand, 0.03, 0.3);

		hold(recording, length_s * sim_log_uniform(rand, 0.02, 0.4), recording->idle_level);
		hold(recording, length_s * sim_log_uniform(rand, 0.0005, 0.008), level);
	}
}

void sim_idle(struct sim_recording *recording, double seconds)
{
	allow(recording, seconds);
	idle_to_limit(recording);
}

/*
 * Jobs at any level and on the time scales of a boot's stages, pauses, and code that also runs in
 * a boot: the hardest background in which to tell a reboot.
 */
void sim_busy(struct sim_recording *recording, double seconds)
{
	const struct sim_firmware *firmware = &recording->device->firmware;
	GRand *rand = recording->rand;

	allow(recording, seconds);
	recording->lamp = recording->device->lamp;
	while (recording->now_s < recording->limit_s) {
		double job_s = recording->device->length_s * sim_log_uniform(rand, 0.002, 0.15);
		double level = g_rand_double_range(rand, 0.6, SIM_HIGHEST_LEVEL);
		const struct sim_stage *stage =
			&firmware->stages[g_rand_int_range(rand, 0, firmware->count)];
		double choice = g_rand_double(rand);

		if (choice < 0.25)
			hold(recording, job_s, recording->idle_level);
		else if (choice < 0.4 && stage->part >= SIM_PART_FIRMWARE)
			play_stage(recording, stage);
		else
			hold(recording, job_s, level);
	}
}

/* Services race: each may overtake its neighbours, and now and then several. */
static void shuffle_services(struct sim_firmware *firmware, GRand *rand)
{
	for (int i = 1; i < firmware->count; i++) {
		struct sim_stage *stage = &firmware->stages[i];

		while (stage->part == SIM_PART_SERVICE && stage[-1].part == SIM_PART_SERVICE &&
		       g_rand_double(rand) < 0.4) {
			struct sim_stage overtaken = stage[-1];

			stage[-1] = *stage;
			*stage-- = overtaken;
		}
	}
}

static void play_power_up(struct sim_recording *recording, const struct sim_stage *stage,
			  enum sim_reset reset, struct sim_truth *truth)
{
	const struct sim_device *device = recording->device;
	double inrush_s = MIN(2 * device->filter_s, stage->seconds / 2);
	struct sim_stage rest = *stage;

	if (reset != SIM_COLD) {
		/* The reset line stops the processor for a moment; the rest stays powered. */
		hold(recording, stage->seconds * g_rand_double_range(recording->rand, 0.1, 0.5),
		     stage->level);
		truth->skipped_s = stage->seconds;
		truth->edge_s = recording->now_s - stage->seconds;
		return;
	}
	truth->edge_s = recording->now_s;
	hold(recording, inrush_s,
	     stage->level + device->inrush * g_rand_double_range(recording->rand, 0.7, 1.3));
	rest.seconds -= inrush_s;
	play_stage(recording, &rest);
}

static void play_stages(struct sim_recording *recording, const struct sim_firmware *firmware,
			enum sim_reset reset, struct sim_truth *truth)
{
	int services = MAX(recording->device->profile->services, 1), started = 0;

	recording->lamp = 0;
	link_ports(recording, 0);
	play_power_up(recording, &firmware->stages[0], reset, truth);
	for (int i = 1; i < firmware->count; i++) {
		const struct sim_stage *stage = &firmware->stages[i];

		if (stage->differs && isnan(truth->difference_s))
			truth->difference_s =
				recording->now_s + stage->differs_after_s - truth->edge_s;
		if (stage->part == SIM_PART_SELF_TEST && reset == SIM_WARM_FAST)
			continue;
		if (stage->part >= SIM_PART_FIRMWARE)
			recording->lamp = recording->device->lamp;
		if (stage->late && !started)
			truth->ports_s = recording->now_s - truth->edge_s;
		if (stage->late)
			link_ports(recording, ++started * SIM_PORTS / services);
		play_stage(recording, stage);
		if (stage->part == SIM_PART_ROM)
			truth->rom_s = recording->now_s - truth->edge_s;
	}
	truth->length_s = recording->now_s - truth->edge_s;
}

static int pick_mode(GRand *rand)
{
	double choice = g_rand_double(rand);

	return (choice > 0.55) + (choice > 0.85);
}

struct sim_truth sim_play(struct sim_recording *recording, const struct sim_start *start,
			  double seconds)
{
	struct sim_start chosen = start ? *start : good_start;
	struct sim_truth truth = { .difference_s = NAN, .ports_s = NAN };
	struct sim_firmware firmware;

	if (chosen.mode == SIM_ANY_MODE)
		chosen.mode = pick_mode(recording->rand);
	truth.mode = chosen.mode;
	sim_firmware_for(recording->device, &chosen, &firmware);
	shuffle_services(&firmware, recording->rand);
	sim_unit_draw(&recording->device->unit, &firmware);
	recording->idle_level = firmware.idle_level;

	allow(recording, seconds ? seconds : INFINITY);
	play_stages(recording, &firmware, chosen.reset, &truth);
	if (firmware.hangs)
		hold(recording, seconds ? seconds : recording->device->length_s,
		     firmware.stages[firmware.count - 1].level);
	else if (seconds)
		idle_to_limit(recording);

	truth.edge_s *= recording->clock;
	truth.skipped_s *= recording->clock;
	truth.rom_s *= recording->clock;
	truth.length_s *= recording->clock;
	truth.difference_s *= recording->clock;
	truth.ports_s *= recording->clock;
	return truth;
}

struct bpv_extraction sim_extraction(const struct sim_device *device,
				     const struct sim_sensor *sensor)
{
	sensor = sensor ? sensor : &true_sensor;
	return (struct bpv_extraction){
		.threshold = sim_reading(device, sensor, 0.6 * SIM_LOWEST_LEVEL),
		.rearm = sim_reading(device, sensor, 0.4 * SIM_LOWEST_LEVEL),
		.inverted = sensor->reversed,
		.window_s = WINDOW_LENGTHS * device->length_s,
	};
}

struct bpv_boot *sim_boot(const struct sim_device *device, const struct sim_sensor *sensor,
			  const struct sim_start *start, uint32_t seed, struct sim_truth *truth)
{
	g_autoptr(sim_recording) recording = sim_recording_new(device, sensor, seed);
	g_autofree char *name = g_strdup_printf("%s-%u", device->profile->name, seed);
	double rate_hz = sim_rate_hz(recording);
	double window_s = WINDOW_LENGTHS * device->length_s;
	double lead_s = MAX(LEAD_LENGTHS * device->length_s, LEAST_LEAD_SAMPLES / rate_hz);
	bool warm = start && start->reset != SIM_COLD;
	struct sim_truth played;
	struct bpv_boot *boot;
	size_t edge;

	/* A device does not start in step with the sample clock. */
	lead_s += g_rand_double(recording->rand) / rate_hz;
	(warm ? sim_busy : sim_off)(recording, lead_s);
	played = sim_play(recording, start, window_s + 2 / rate_hz);
	edge = lround(played.edge_s * rate_hz);

	boot = bpv_boot_new(name, edge + (size_t)ceil(window_s * rate_hz), rate_hz);
	boot->count = sim_read(recording, boot->samples, boot->count);
	boot->edge = edge;
	boot->start_s = (double)edge / rate_hz;
	boot->unit = sensor && sensor->scale ? sensor->unit : BPV_UNIT_AMPERE;
	boot->trigger = warm ? BPV_TRIGGER_WARM : BPV_TRIGGER_EDGE;
	boot->skipped_s = played.skipped_s;
	if (truth)
		*truth = played;
	return boot;
}
