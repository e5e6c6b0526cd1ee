// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * How many warm reboots are found, and how often a running device is taken for one, on simulated
 * devices of every profile. The environment sets the size: WARM_SEED is the first device's seed,
 * WARM_DEVICES their number for each profile, and WARM_LENGTHS each one's running, in boots.
 */
#include "unit/warm.h"

#include "warm/stages.h"

#define YEAR_S (365.25 * 86400)
#define REBOOTS 10
/* The threshold is lowered by this much, to see how the false matches thin out towards it. */
#define TAIL_NATS 10
/* The tail is extrapolated from the last level with this many matches. */
#define LEAST_TAIL_MATCHES 30
#define ROUND_LENGTHS 10

struct tally {
	unsigned int devices, reboots, found_good, found_replaced;
};

static uint32_t setting(const char *name, uint32_t usual)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : usual;
}

static void for_each_subject(void (*visit)(struct subject *subject, void *data), void *data)
{
	uint32_t first = setting("WARM_SEED", 1000), count = setting("WARM_DEVICES", 20);

	for (size_t i = 0; sim_profile_name(i); i++) {
		for (uint32_t seed = first; seed < first + count; seed++) {
			g_auto(warm_subject) subject =
				subject_new(sim_profile_name(i), seed, (struct sim_sensor){});

			visit(&subject, data);
		}
	}
}

/* Plays a reboot of a busy device, after a year's drift. */
static bool finds_reboot(const struct subject *subject, enum sim_attack attack, uint32_t seed)
{
	struct sim_start start = { .attack = attack, .variant = seed, .reset = SIM_WARM };
	g_autoptr(sim_recording) recording = NULL;
	g_autoptr(GArray) matches = NULL;
	struct sim_sensor sensor = {};
	struct sim_truth truth;

	sim_sensor_age(&sensor, subject->device, seed);
	recording = sim_recording_new(subject->device, &sensor, seed);
	sim_busy(recording, subject->length_s / 4);
	truth = sim_play(recording, &start, subject->length_s / 2);
	matches = match_recording(subject->model->opening, recording);
	return matches->len &&
	       fabs(match_at(matches, 0)->edge_s - truth.edge_s) < subject->length_s / 100;
}

static void tally_reboots(struct subject *subject, void *data)
{
	struct tally *tally = (struct tally *)data + subject->distinct;

	tally->devices++;
	for (uint32_t i = 0; i < REBOOTS; i++) {
		tally->reboots++;
		tally->found_good += finds_reboot(subject, SIM_GOOD, 100 + i);
		tally->found_replaced += finds_reboot(subject, SIM_REPLACED, 200 + i);
	}
}

static void warm_reboots_are_found(void **state)
{
	struct tally tallies[2] = {};
	const struct tally *distinct = &tallies[true];

	for_each_subject(tally_reboots, tallies);
	for (const struct tally *tally = tallies; tally <= distinct; tally++)
		print_message("%u devices %s: found %.1f%%, with replaced firmware %.1f%%\n",
			      tally->devices, tally == distinct ? "distinct" : "not distinct",
			      100.0 * tally->found_good / tally->reboots,
			      100.0 * tally->found_replaced / tally->reboots);
	assert_true(distinct->devices >= 2 * tallies[false].devices);
	assert_true(distinct->found_good >= 0.98 * distinct->reboots);
	assert_true(distinct->found_replaced >= 0.95 * distinct->reboots);
}

/* Index i is for the evidence that an alert needs, less i. */
struct tail {
	unsigned int devices, matches[TAIL_NATS + 1];
	double yearly[TAIL_NATS + 1]; /* summed over the devices */
	double years;
};

static void tally_running(struct subject *subject, void *data)
{
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, NULL, 300);
	uint32_t rounds = setting("WARM_LENGTHS", 100) / ROUND_LENGTHS;
	double years = rounds * ROUND_LENGTHS * subject->length_s / YEAR_S;
	struct bpv_opening *opening = subject->model->opening;
	g_autoptr(GArray) matches = matches_new();
	g_autoptr(bpv_matcher) matcher = NULL;
	struct tail *tail = data;

	if (!opening)
		return;
	opening->needed_evidence -= TAIL_NATS;
	/* A weak match must not hide a stronger one that follows it. */
	opening->quiet_s = -INFINITY;
	matcher = bpv_matcher_new(opening, sim_rate_hz(recording));
	for (uint32_t i = 0; i < rounds; i++) {
		sim_busy(recording, ROUND_LENGTHS * subject->length_s);
		feed_recording(matcher, recording, matches);
	}
	for (size_t i = 0; i < matches->len; i++) {
		double excess = match_at(matches, i)->evidence - opening->needed_evidence;

		for (int below = TAIL_NATS; below >= 0 && excess > TAIL_NATS - below; below--) {
			tail->matches[below]++;
			tail->yearly[below] += 1 / years;
		}
	}
	tail->devices++;
	tail->years += years;
}

static void running_devices_raise_under_one_alert_a_year(void **state)
{
	struct tail tail = {};
	double yearly = NAN;

	for_each_subject(tally_running, &tail);
	print_message("%u devices, %.3f device-years of busy running\n", tail.devices, tail.years);
	for (int below = TAIL_NATS; below >= 0; below--) {
		print_message("threshold less %2d: %6u matches, %8.1f a device-year\n", below,
			      tail.matches[below], tail.yearly[below] / tail.devices);
		if (tail.matches[below] >= LEAST_TAIL_MATCHES)
			yearly = tail.yearly[below] / tail.devices * exp(-below);
	}
	print_message("extrapolated to the threshold: %.2f a device-year\n", yearly);
	assert_true(yearly <= 1);
	/* So many alerts would be under a 1% chance at one a year. */
	assert_true(tail.matches[0] <= tail.years + 3 * sqrt(tail.years));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(warm_reboots_are_found),
		cmocka_unit_test(running_devices_raise_under_one_alert_a_year),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
