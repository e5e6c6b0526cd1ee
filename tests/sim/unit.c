// SPDX-License-Identifier: GPL-2.0 OR MIT
/* How the units of one type differ. */
#include "sim/device.h"

#define RAIL_DEVIATION 0.03
#define MOST_CONFIGURATION_FACTOR 1.5

/* The same for all units, for it follows from what the firmware does. */
static void share_out_rails(struct sim_device *device)
{
	g_autoptr(GRand) rand = sim_random(device, SIM_STREAM_RAILS, 0);

	for (int i = 0; i < device->firmware.count; i++)
		device->firmware.stages[i].memory_share = g_rand_double(rand);
}

static void configure(struct sim_firmware *firmware, GRand *rand)
{
	struct sim_stage *stage = firmware->stages;

	while (!stage->late)
		stage++;
	stage->seconds *=
		sim_log_uniform(rand, 1 / MOST_CONFIGURATION_FACTOR, MOST_CONFIGURATION_FACTOR);
}

static void draw_unit(struct sim_unit *unit, GRand *rand)
{
	double linked_share = g_rand_double(rand);

	unit->board_error = RAIL_DEVIATION * sim_normal(rand);
	unit->core_error = RAIL_DEVIATION * sim_normal(rand);
	unit->memory_error = RAIL_DEVIATION * sim_normal(rand);
	unit->io_error = RAIL_DEVIATION * sim_normal(rand);
	unit->gain_error = g_rand_double_range(rand, -0.02, 0.02);
	unit->offset = g_rand_double_range(rand, -0.01, 0.01);
	for (int i = 0; i < SIM_PORTS; i++) {
		if (g_rand_double(rand) < linked_share)
			unit->port_loads[i] = g_rand_double_range(rand, 0.01, 0.03);
	}
}

struct sim_device *sim_unit_new(const char *profile, uint32_t seed, uint32_t unit)
{
	struct sim_device *device = sim_device_new(profile, seed);
	g_autoptr(GRand) rand = NULL;

	if (!device || !unit)
		return device;
	rand = sim_random(device, SIM_STREAM_UNIT, unit);
	share_out_rails(device);
	draw_unit(&device->unit, rand);
	configure(&device->firmware, rand);
	return device;
}

double sim_unit_level(const struct sim_unit *unit, double level, double memory_share)
{
	double error = memory_share * unit->memory_error + (1 - memory_share) * unit->core_error;

	return level + SIM_LOWEST_LEVEL * unit->board_error + (level - SIM_LOWEST_LEVEL) * error;
}

void sim_unit_draw(const struct sim_unit *unit, struct sim_firmware *firmware)
{
	double load = 0;

	for (int i = 0; i < firmware->count; i++) {
		struct sim_stage *stage = &firmware->stages[i];

		load += stage->load;
		stage->level = sim_unit_level(unit, stage->level, stage->memory_share) + load;
		stage->swing *= 1 + unit->io_error;
	}
	firmware->idle_level = sim_unit_level(unit, firmware->idle_level, 0) + load;
}
