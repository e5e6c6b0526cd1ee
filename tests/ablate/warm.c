// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "ablate/warm.h"

#include <stdio.h>

#include "detect/warm/segment.h"
#include "model/train.h"
#include "sim/sim.h"

#define TRAINING_BOOTS 10
#define REBOOTS 10
#define BUSY_WINDOWS 100
/* False alerts are too rare to count, so a busy window counts if it comes this near to one. */
#define NEAR_EVIDENCE 13

struct device {
	struct bpv_example examples[TRAINING_BOOTS];
	struct bpv_training training;
	struct bpv_model *model;
	struct bpv_boot *reboots[REBOOTS], *busy[BUSY_WINDOWS];
};

/* A dip's error is a reboot with too little evidence to rule one out, or running with too much. */
struct warm_errors {
	int near_alerts, missed, dips;
};

static bool simulate(struct device *device, const char *profile, uint32_t seed)
{
	g_autoptr(sim_device) simulated = sim_device_new(profile, seed);
	g_autoptr(sim_recording) running = sim_recording_new(simulated, NULL, seed);
	struct bpv_train_options options = { .extraction = sim_extraction(simulated, NULL) };
	double length_s = sim_device_length_s(simulated), rate_hz = sim_rate_hz(running);

	for (uint32_t b = 0; b < TRAINING_BOOTS; b++)
		device->examples[b].boot = sim_boot(simulated, NULL, NULL, b, NULL);
	for (uint32_t b = 0; b < REBOOTS; b++) {
		struct sim_start start = { SIM_REPLACED, b, .reset = SIM_WARM };
		struct sim_sensor sensor = { 0 };

		sim_sensor_age(&sensor, simulated, b);
		device->reboots[b] = sim_boot(simulated, &sensor, &start, TRAINING_BOOTS + b, NULL);
		device->reboots[b]->edge = 0;
	}
	sim_busy(running, BUSY_WINDOWS * length_s);
	for (struct bpv_boot **busy = device->busy; busy < device->busy + BUSY_WINDOWS; busy++) {
		*busy = bpv_boot_new("busy", length_s * rate_hz, rate_hz);
		(*busy)->count = sim_read(running, (*busy)->samples, (*busy)->count);
	}
	device->model =
		bpv_train(device->examples, TRAINING_BOOTS, &options, &device->training, NULL);
	return device->model;
}

static void try_device(struct device *device, struct warm_errors *errors)
{
	struct bpv_opening *opening =
		bpv_opening_learn(device->model, device->examples, TRAINING_BOOTS,
				  device->training.outcomes, &device->training);
	double threshold = opening ? bpv_opening_threshold(opening) : INFINITY;

	for (int b = 0; b < REBOOTS; b++) {
		struct bpv_match best =
			bpv_best_match(opening, device->reboots[b], -INFINITY, threshold);

		errors->missed += !best.found;
		errors->dips += best.evidence < bpv_tuning.dip_evidence;
	}
	for (int b = 0; b < BUSY_WINDOWS; b++) {
		struct bpv_match best =
			bpv_best_match(opening, device->busy[b], -INFINITY, INFINITY);

		errors->near_alerts += best.evidence >= threshold - NEAR_EVIDENCE;
		errors->dips += best.evidence >= bpv_tuning.dip_evidence;
	}
	bpv_opening_free(opening);
}

static struct warm_errors try_devices(const GArray *devices)
{
	struct warm_errors errors = { 0 };

	for (guint d = 0; d < devices->len; d++)
		try_device(&g_array_index(devices, struct device, d), &errors);
	return errors;
}

static void vary(const GArray *devices, const struct warm_errors *usual, const char *name,
		 float *value, const char *meaning)
{
	float kept = *value;

	printf("%-18s %7g", name, kept);
	for (int doubled = 0; doubled < 2; doubled++) {
		struct warm_errors errors;

		*value = doubled ? 2 * kept : kept / 2;
		errors = try_devices(devices);
		printf("  %+5d %+5d %+5d", errors.near_alerts - usual->near_alerts,
		       errors.missed - usual->missed, errors.dips - usual->dips);
	}
	printf("  %s\n", meaning);
	fflush(stdout);
	*value = kept;
}

void ablate_warm(int seeds)
{
	g_autoptr(GArray) devices = g_array_new(FALSE, FALSE, sizeof(struct device));
	struct warm_errors usual;

	for (int seed = 1; seed <= seeds; seed++) {
		for (size_t p = 0; sim_profile_name(p); p++) {
			struct device device = { 0 };

			if (simulate(&device, sim_profile_name(p), seed))
				g_array_append_val(devices, device);
		}
	}
	usual = try_devices(devices);
	printf("\nThe warm search has %d near alerts, misses %d of %u reboots, and errs on %d dips. "
	       "Those three change by:\n%-18s %7s  %17s  %17s\n",
	       usual.near_alerts, usual.missed, REBOOTS * devices->len, usual.dips, "constant",
	       "value", "halved", "doubled");
#define VARY(name, value, meaning) vary(devices, &usual, #name, &bpv_tuning.name, meaning);
	BPV_WARM_TUNING(VARY)
}
