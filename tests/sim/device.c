// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes a device's stages, and changes them for its modes and for attacks. */
#include "sim/device.h"

#include <string.h>

static const struct sim_profile profiles[] = {
	/* name, length, rate, amperes, stages, waits, services, jitter, noise, filter, lamp */
	{ "demo", 2, 1000, 0.3, 9, 0, 0, 0.003, 0.004, 0.001, false },
	{ "mcu", 1, 2000, 0.05, 8, 0, 0, 0.004, 0.008, 0.0005, false },
	{ "sbc", 15, 250, 0.5, 11, 1, 4, 0.015, 0.015, 0.003, true },
	{ "pc", 30, 100, 4, 14, 1, 5, 0.025, 0.025, 0.02, false },
	{ "router", 40, 100, 0.6, 12, 2, 4, 0.015, 0.015, 0.01, true },
	{ "switch", 60, 100, 1.5, 13, 1, 2, 0.008, 0.01, 0.02, true },
	{ "server", 120, 50, 15, 18, 2, 6, 0.02, 0.02, 0.05, false },
};

static const char *const attack_names[SIM_ATTACKS] = {
	"good", "replaced", "rollback", "added", "skipped", "menu", "hang", "plugged",
};

const char *sim_profile_name(size_t index)
{
	return index < G_N_ELEMENTS(profiles) ? profiles[index].name : NULL;
}

const char *sim_attack_name(enum sim_attack attack)
{
	return attack_names[attack];
}

GRand *sim_random(const struct sim_device *device, enum sim_stream stream, uint32_t seed)
{
	const uint32_t key[] = { device->profile - profiles, device->seed, stream, seed };

	return g_rand_new_with_seed_array(key, G_N_ELEMENTS(key));
}

static void insert(struct sim_firmware *firmware, int at, struct sim_stage stage)
{
	g_assert(firmware->count < SIM_MAX_STAGES);
	memmove(&firmware->stages[at + 1], &firmware->stages[at],
		(firmware->count++ - at) * sizeof(stage));
	firmware->stages[at] = stage;
}

static void drop(struct sim_firmware *firmware, int at)
{
	memmove(&firmware->stages[at], &firmware->stages[at + 1],
		(--firmware->count - at) * sizeof(firmware->stages[0]));
}

/* The first stage of @part or of a later part, or the count. */
static int first_of(const struct sim_firmware *firmware, enum sim_part part)
{
	int at = 0;

	while (at < firmware->count && firmware->stages[at].part < part)
		at++;
	return at;
}

/* A stage after the boot ROM, neither a wait nor the last; a service only if @anywhere. */
static int pick_stage(const struct sim_firmware *firmware, GRand *rand, bool anywhere)
{
	int first = first_of(firmware, SIM_PART_SELF_TEST);
	int end = (anywhere ? firmware->count : first_of(firmware, SIM_PART_SERVICE)) - 1;
	int at;

	do {
		at = g_rand_int_range(rand, first, end);
	} while (firmware->stages[at].part == SIM_PART_WAIT);
	return at;
}

static struct sim_stage new_stage(GRand *rand, enum sim_part part, double seconds, double jitter)
{
	static const enum sim_texture textures[] = {
		SIM_STEADY, SIM_STEADY, SIM_STEADY, SIM_STEADY, SIM_LOOP, SIM_RAMP, SIM_BURSTS,
	};
	/* A boot ROM runs from its own memory, and so has no bursts of input and output. */
	int choices = G_N_ELEMENTS(textures) - (part <= SIM_PART_ROM);
	struct sim_stage stage = { .part = part, .seconds = seconds };

	stage.texture = textures[g_rand_int_range(rand, 0, choices)];
	stage.jitter = jitter * sim_log_uniform(rand, 0.4, 2.5);
	stage.level = g_rand_double_range(rand, 0.6, part <= SIM_PART_ROM ? 1.2 : 1.35);
	stage.swing = g_rand_double_range(rand, 0.04, 0.2);
	stage.bursts = g_rand_int_range(rand, 2, 9);
	return stage;
}

/* Appends @count stages of very unequal lengths that take @seconds together. */
static void add_stages(struct sim_firmware *firmware, GRand *rand, enum sim_part part, int count,
		       double seconds, double jitter)
{
	struct sim_stage *added = &firmware->stages[firmware->count];
	double total = 0;

	for (int i = 0; i < count; i++) {
		insert(firmware, firmware->count,
		       new_stage(rand, part, sim_log_uniform(rand, 1, 8), jitter));
		total += added[i].seconds;
	}
	for (int i = 0; i < count; i++)
		added[i].seconds *= seconds / total;
}

/* A wait for a link or a lease, in the later half of the firmware. */
static void add_wait(struct sim_firmware *firmware, GRand *rand, double seconds)
{
	int at = g_rand_int_range(rand, firmware->count * 2 / 3, firmware->count);
	struct sim_stage wait = { .part = SIM_PART_WAIT, .seconds = seconds };

	wait.jitter = g_rand_double_range(rand, 0.1, 0.35);
	wait.level = g_rand_double_range(rand, 0.65, 0.9);
	wait.swing = g_rand_double_range(rand, 0.02, 0.12);
	wait.poll_s = seconds / g_rand_double_range(rand, 2, 6);
	insert(firmware, at, wait);
}

/* Appends all that follows the boot ROM. */
static void add_firmware(struct sim_firmware *firmware, GRand *rand,
			 const struct sim_profile *profile, double seconds)
{
	double wait_s = 0.06 * seconds, service_s = 0.035 * seconds;
	int first = firmware->count;

	add_stages(firmware, rand, SIM_PART_FIRMWARE, profile->stages,
		   seconds - profile->waits * wait_s - profile->services * service_s,
		   profile->jitter);
	firmware->stages[first].part = SIM_PART_SELF_TEST;
	for (int i = 0; i < profile->waits; i++)
		add_wait(firmware, rand, wait_s);
	add_stages(firmware, rand, SIM_PART_SERVICE, profile->services,
		   profile->services * service_s, 3 * profile->jitter);
	for (int i = firmware->count - MAX(profile->services, 1); i < firmware->count; i++)
		firmware->stages[i].late = true;
	firmware->idle_level = g_rand_double_range(rand, 0.65, 0.9);
}

static void build(struct sim_device *device, GRand *rand)
{
	const struct sim_profile *profile = device->profile;
	struct sim_firmware *firmware = &device->firmware;
	double length_s = profile->length_s * g_rand_double_range(rand, 0.85, 1.15);
	double power_up_s = length_s * g_rand_double_range(rand, 0.005, 0.025);
	double rom_s = length_s * g_rand_double_range(rand, 0.1, 0.22);

	add_stages(firmware, rand, SIM_PART_POWER_UP, 1, power_up_s, 0.03);
	firmware->stages[0].level = g_rand_double_range(rand, 0.5, 0.7);
	firmware->stages[0].texture = SIM_STEADY;
	/* Its timing follows the crystal alone. */
	add_stages(firmware, rand, SIM_PART_ROM, g_rand_int_range(rand, 3, 8), rom_s, 0.002);
	add_firmware(firmware, rand, profile, length_s - power_up_s - rom_s);

	device->length_s = length_s;
	device->amperes = profile->amperes * sim_log_uniform(rand, 0.7, 1.4);
	device->off_level = g_rand_double_range(rand, 0, 0.05);
	device->inrush = g_rand_double_range(rand, 0.5, 3);
	device->filter_s = profile->filter_s * sim_log_uniform(rand, 0.5, 2);
	device->white = profile->noise * sim_log_uniform(rand, 0.5, 2);
	device->pink = profile->noise * sim_log_uniform(rand, 0.1, 0.5);
	device->ripple = profile->noise * sim_log_uniform(rand, 0.3, 2);
	device->mains_hz = g_rand_boolean(rand) ? 50 : 60;
	device->lamp = profile->lamp ? g_rand_double_range(rand, 0.005, 0.04) : 0;
	device->lamp_period_s = sim_log_uniform(rand, 0.25, 2);
}

struct sim_device *sim_device_new(const char *profile, uint32_t seed)
{
	for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
		struct sim_device *device;
		g_autoptr(GRand) rand = NULL;

		if (strcmp(profile, profiles[i].name) != 0)
			continue;
		device = g_new0(struct sim_device, 1);
		device->profile = &profiles[i];
		device->seed = seed;
		rand = sim_random(device, SIM_STREAM_DEVICE, 0);
		build(device, rand);
		return device;
	}
	return NULL;
}

void sim_device_free(struct sim_device *device)
{
	g_free(device);
}

double sim_device_length_s(const struct sim_device *device)
{
	return device->length_s;
}

static void apply_mode(const struct sim_device *device, int mode, struct sim_firmware *firmware)
{
	g_autoptr(GRand) rand = sim_random(device, SIM_STREAM_MODE, mode);
	double jitter = device->profile->jitter;
	int at = pick_stage(firmware, rand, false);

	if (mode == 1) {
		double seconds = device->length_s * g_rand_double_range(rand, 0.12, 0.25);

		insert(firmware, at + 1, new_stage(rand, SIM_PART_FIRMWARE, seconds, jitter));
		firmware->stages[at + 1].texture = SIM_BURSTS;
		firmware->stages[at + 1].optional = true;
		return;
	}
	at = first_of(firmware, SIM_PART_FIRMWARE);
	for (int i = at; i < at + 3; i++) {
		double seconds = device->length_s * g_rand_double_range(rand, 0.03, 0.1);

		firmware->stages[i] = new_stage(rand, SIM_PART_FIRMWARE, seconds, jitter);
	}
}

static void replace(const struct sim_device *device, GRand *rand, struct sim_firmware *firmware)
{
	int first = first_of(firmware, SIM_PART_SELF_TEST);

	firmware->count = first;
	add_firmware(firmware, rand, device->profile,
		     device->length_s * g_rand_double_range(rand, 0.6, 1.1));
	firmware->stages[first].differs = true;
}

static void roll_back(GRand *rand, struct sim_firmware *firmware, bool anywhere)
{
	for (int changes = g_rand_int_range(rand, 3, 7); changes; changes--) {
		struct sim_stage *stage = &firmware->stages[pick_stage(firmware, rand, anywhere)];
		double factor = g_rand_double_range(rand, 1.05, 1.3);
		double before_s = stage->seconds;

		stage->seconds *= g_rand_boolean(rand) ? factor : 1 / factor;
		stage->level *= g_rand_double_range(rand, 0.97, 1.03);
		stage->differs = true;
		stage->differs_after_s = MIN(before_s, stage->seconds);
	}
	if (firmware->stages[firmware->count - 1].part == SIM_PART_SERVICE)
		firmware->count--;
}

/*
 * Inserts a steady stage that lasts a share of the boot between @least and @most. After a service
 * it is one too, and races with the others.
 */
static void add_code(const struct sim_device *device, GRand *rand, struct sim_firmware *firmware,
		     int at, double least, double most)
{
	double seconds = device->length_s * sim_log_uniform(rand, least, most);

	insert(firmware, at, new_stage(rand, SIM_PART_FIRMWARE, seconds, device->profile->jitter));
	if (firmware->stages[at - 1].part == SIM_PART_SERVICE)
		firmware->stages[at].part = SIM_PART_SERVICE;
	firmware->stages[at].texture = SIM_STEADY;
	firmware->stages[at].differs = true;
}

static void plug_in(const struct sim_device *device, GRand *rand, struct sim_firmware *firmware,
		    int at)
{
	double load = g_rand_double_range(rand, 0.04, 0.15);

	add_code(device, rand, firmware, at, 0.002, 0.01);
	firmware->stages[at].load = load;
}

static void apply_attack(const struct sim_device *device, const struct sim_start *start,
			 struct sim_firmware *firmware)
{
	g_autoptr(GRand) rand =
		sim_random(device, SIM_STREAM_ATTACK, start->variant * SIM_ATTACKS + start->attack);
	int at = pick_stage(firmware, rand, start->anywhere);

	switch (start->attack) {
	case SIM_REPLACED:
		replace(device, rand, firmware);
		break;
	case SIM_ROLLBACK:
		roll_back(rand, firmware, start->anywhere);
		break;
	case SIM_ADDED:
		add_code(device, rand, firmware, at + 1, 0.01, 0.06);
		break;
	case SIM_SKIPPED:
		/* Without the stage that its mode adds, it would be a good boot of the usual mode. */
		while (firmware->stages[at].optional)
			at = pick_stage(firmware, rand, start->anywhere);
		drop(firmware, at);
		firmware->stages[at].differs = true;
		break;
	case SIM_MENU:
		add_code(device, rand, firmware, first_of(firmware, SIM_PART_FIRMWARE), 0.1, 0.5);
		break;
	case SIM_HANG:
		firmware->count = at + 1;
		add_code(device, rand, firmware, at + 1, 0.01, 0.01);
		firmware->stages[at + 1].part = SIM_PART_FIRMWARE; /* so that it stays the last */
		firmware->hangs = true;
		break;
	case SIM_PLUGGED:
		plug_in(device, rand, firmware, at + 1);
		break;
	default:
		break;
	}
}

void sim_firmware_for(const struct sim_device *device, const struct sim_start *start,
		      struct sim_firmware *firmware)
{
	*firmware = device->firmware;
	if (start->mode)
		apply_mode(device, start->mode, firmware);
	if (start->attack != SIM_GOOD)
		apply_attack(device, start, firmware);
}
