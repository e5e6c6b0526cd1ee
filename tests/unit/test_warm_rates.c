// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * How warm reboots are found and judged, and how often a running device is taken for one, on
 * simulated devices. The environment sets the size: WARM_SEED is the first device's seed,
 * WARM_DEVICES their number for each profile, and WARM_LENGTHS each one's running, in boots.
 */
#include "unit/warm.h"

#include "model/verdict.h"
#include "warm/stages.h"

#define YEAR_S (365.25 * 86400)
#define REBOOTS 10
/* The threshold is lowered by this much, to see how the false matches thin out towards it. */
#define TAIL_NATS 10
/* The tail is extrapolated from the last level with this many matches. */
#define LEAST_TAIL_MATCHES 30
#define ROUND_LENGTHS 10
/* The share found differs by this much between devices, so a sample of them may fall short. */
#define DEVICE_DEVIATION 0.12

struct reboots {
	unsigned int played, found, nominal;
};

struct tally {
	unsigned int devices;
	struct reboots good, replaced;
};

/* Index i is for the evidence that an alert needs, less i. */
struct tail {
	unsigned int devices, matches[TAIL_NATS + 1];
	double yearly[TAIL_NATS + 1]; /* summed over the devices */
	double years;
};

static struct tally distinct, indistinct;
static unsigned int untrained;
static struct reboots cold;
static struct tail tail;

static uint32_t setting(const char *name, uint32_t usual)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : usual;
}

/* Dates a warm @boot by the matcher instead of the truth. */
static bool find(const struct subject *subject, struct bpv_boot *boot)
{
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(subject->model->opening, boot->rate_hz);
	struct bpv_match match = {};

	if (matcher)
		bpv_matcher_feed(matcher, boot->samples, boot->count, &match);
	if (!match.found || fabs(match.edge_s - boot->start_s) > subject->length_s / 100)
		return false;
	boot->edge = lround(match.edge_s * boot->rate_hz);
	boot->skipped_s = match.skipped_s;
	return true;
}

/* Plays a start after a year's drift. */
static void play(const struct subject *subject, struct sim_start start, uint32_t seed,
		 struct reboots *reboots)
{
	g_autoptr(bpv_boot) boot = NULL;
	struct sim_sensor sensor = {};
	struct bpv_verdict verdict;

	start.variant = seed;
	sim_sensor_age(&sensor, subject->device, seed);
	boot = sim_boot(subject->device, &sensor, &start, seed, NULL);
	reboots->played++;
	if (start.reset != SIM_COLD && !find(subject, boot))
		return;
	reboots->found++;
	bpv_judge(subject->model, boot, &verdict);
	reboots->nominal += verdict.result == BPV_NOMINAL;
}

static void tally_reboots(const struct subject *subject)
{
	struct tally *tally = subject->distinct ? &distinct : &indistinct;

	tally->devices++;
	for (uint32_t i = 100; i < 100 + REBOOTS; i++) {
		play(subject, (struct sim_start){}, i, &cold);
		play(subject, (struct sim_start){ .reset = SIM_WARM }, i, &tally->good);
		play(subject, (struct sim_start){ .reset = SIM_WARM, .attack = SIM_REPLACED }, i,
		     &tally->replaced);
	}
}

/* It lowers the opening's threshold for good. */
static void tally_running(struct subject *subject, uint32_t rounds)
{
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, NULL, 300);
	double years = rounds * ROUND_LENGTHS * subject->length_s / YEAR_S;
	struct bpv_opening *opening = subject->model->opening;
	g_autoptr(GArray) matches = matches_new();
	g_autoptr(bpv_matcher) matcher = NULL;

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
			tail.matches[below]++;
			tail.yearly[below] += 1 / years;
		}
	}
	tail.devices++;
	tail.years += years;
}

static int tally_all(void **state)
{
	uint32_t first = setting("WARM_SEED", 1000), count = setting("WARM_DEVICES", 20);

	for (size_t i = 0; sim_profile_name(i); i++) {
		for (uint32_t seed = first; seed < first + count; seed++) {
			g_auto(warm_subject) subject =
				subject_new(sim_profile_name(i), seed, (struct sim_sensor){});

			untrained += !subject.model;
			if (!subject.model)
				continue;
			tally_reboots(&subject);
			if (subject.model->opening)
				tally_running(&subject,
					      setting("WARM_LENGTHS", 200) / ROUND_LENGTHS);
		}
	}
	return 0;
}

static void print_found(const char *name, const struct tally *tally)
{
	print_message("%u devices %s: found %.1f%%, with replaced firmware %.1f%%\n",
		      tally->devices, name, 100.0 * tally->good.found / tally->good.played,
		      100.0 * tally->replaced.found / tally->replaced.played);
}

static void warm_reboots_are_found(void **state)
{
	double chance = 2 * DEVICE_DEVIATION / sqrt(distinct.devices);

	print_found("distinct", &distinct);
	print_found("not distinct", &indistinct);
	assert_true(distinct.devices >= 2 * (indistinct.devices + untrained));
	assert_true(distinct.good.found >= 0.98 * distinct.good.played);
	assert_true(distinct.replaced.found >= (0.95 - chance) * distinct.replaced.played);
}

static void warm_boots_are_judged_as_cold_ones(void **state)
{
	double cold_passed = (double)cold.nominal / cold.found;
	double passed = (double)(distinct.good.nominal + indistinct.good.nominal) /
			(distinct.good.found + indistinct.good.found);
	double replaced_passed = (double)(distinct.replaced.nominal + indistinct.replaced.nominal) /
				 (distinct.replaced.found + indistinct.replaced.found);

	print_message("nominal: %.1f%% of cold boots, %.1f%% of warm ones, %.1f%% of replaced\n",
		      100 * cold_passed, 100 * passed, 100 * replaced_passed);
	assert_true(passed >= cold_passed - 0.015);
	assert_true(replaced_passed <= 0.005);
}

static void running_devices_raise_under_one_alert_a_year(void **state)
{
	double yearly = NAN;

	print_message("%u devices, %.3f device-years of busy running\n", tail.devices, tail.years);
	for (int below = TAIL_NATS; below >= 0; below--) {
		print_message("threshold less %2d: %6u matches, %8.1f a device-year\n", below,
			      tail.matches[below], tail.yearly[below] / tail.devices);
		if (tail.matches[below] >= LEAST_TAIL_MATCHES)
			yearly = tail.yearly[below] / tail.devices * exp(-below);
	}
	print_message("extrapolated to the threshold: %.2f a device-year\n", yearly);
	assert_true(yearly <= 1);
	/* Three deviations above what one alert a year would give. */
	assert_true(tail.matches[0] <= tail.years + 3 * sqrt(tail.years));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(warm_reboots_are_found),
		cmocka_unit_test(warm_boots_are_judged_as_cold_ones),
		cmocka_unit_test(running_devices_raise_under_one_alert_a_year),
	};

	return cmocka_run_group_tests(tests, tally_all, NULL);
}
