// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * How warm reboots are found and judged, and how often a running device is taken for one, on
 * simulated devices. The environment sets the size: WARM_SEED is the first device's seed,
 * WARM_DEVICES their number for each profile, and WARM_LENGTHS each one's running, in boots.
 * WARM_PROFILE names one profile, and WARM_TAIL=0 counts only full matches, which is faster.
 * WARM_RATE_PERCENT samples at that share of the opening's rate, instead of the training boots'.
 * The shares found are then only printed.
 */
#include "unit/warm.h"

#include "model/judge.h"
#include "detect/warm/segment.h"

#define REBOOTS 10
#define ROUND_LENGTHS 10
/* The tail is extrapolated from the last depth with this many matches. */
#define LEAST_TAIL_MATCHES 30
/* The share found differs by this much between devices, so a sample of them may fall short. */
#define DEVICE_DEVIATION 0.13

/* The threshold is lowered by so many nats, to see how false matches thin out towards it. */
static const int depths[] = { 0, 6, 9 };
#define DEPTHS G_N_ELEMENTS(depths)

struct reboots {
	unsigned int played, found, nominal;
};

struct tally {
	unsigned int devices;
	struct reboots good, replaced;
};

struct tail {
	unsigned int devices, matches[DEPTHS];
	double yearly[DEPTHS]; /* summed over the devices */
	double years;
};

/* A matcher that has been watching a device. */
struct watcher {
	struct bpv_opening opening;
	struct bpv_matcher *matcher;
	GArray *matches;
	uint64_t fed;
};

static struct tally all, distinct;
static struct reboots cold;
static struct tail tail;

static uint32_t setting(const char *name, uint32_t usual)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : usual;
}

static struct sim_sensor watching_sensor(const struct subject *subject)
{
	return (struct sim_sensor){ .rate_hz = setting("WARM_RATE_PERCENT", 0) / 100.0 /
					       subject->model->opening->period_s };
}

static void watch(struct watcher *watcher, const float *samples, size_t count)
{
	feed(watcher->matcher, samples, count, watcher->matches);
	watcher->fed += count;
}

static void watch_running(const struct subject *subject, struct watcher *watchers, size_t count,
			  struct sim_recording *recording, uint32_t rounds)
{
	float block[WARM_BLOCK];
	size_t read;

	for (size_t i = 0; i < count; i++)
		g_array_set_size(watchers[i].matches, 0);
	while (rounds--) {
		sim_busy(recording, ROUND_LENGTHS * subject->length_s);
		while ((read = sim_read(recording, block, WARM_BLOCK))) {
			for (size_t i = 0; i < count; i++)
				watch(&watchers[i], block, read);
		}
	}
}

static bool is_on_time(const struct subject *subject, const struct bpv_boot *boot, double edge_s)
{
	return fabs(edge_s - boot->start_s) < subject->length_s / 100;
}

/* Dates a warm @boot by the matcher instead of the truth. */
static bool find(const struct subject *subject, struct watcher *watcher, struct bpv_boot *boot)
{
	double edge_s, from_s = (double)watcher->fed / boot->rate_hz;

	g_array_set_size(watcher->matches, 0);
	watch(watcher, boot->samples, boot->count);
	if (watcher->matches->len != 1)
		return false;
	edge_s = match_at(watcher->matches, 0)->edge_s - from_s;
	if (!is_on_time(subject, boot, edge_s))
		return false;
	boot->edge = lround(edge_s * boot->rate_hz);
	boot->skipped_s = match_at(watcher->matches, 0)->skipped_s;
	return true;
}

/* Plays a start after a year's drift. */
static void play(const struct subject *subject, struct watcher *watcher, struct sim_start start,
		 uint32_t seed, struct reboots *reboots)
{
	struct sim_sensor sensor = watching_sensor(subject);
	g_autoptr(bpv_boot) boot = NULL;
	struct bpv_verdict verdict;

	start.variant = seed;
	sim_sensor_age(&sensor, subject->device, seed);
	boot = sim_boot(subject->device, &sensor, &start, seed, NULL);
	if (start.reset != SIM_COLD && !find(subject, watcher, boot))
		return;
	reboots->found++;
	bpv_judge(subject->model, boot, &verdict);
	reboots->nominal += verdict.result == BPV_NOMINAL;
}

static void add_reboots(struct reboots *sum, const struct reboots *some)
{
	sum->played += REBOOTS;
	sum->found += some->found;
	sum->nominal += some->nominal;
}

static void add_device(struct tally *sum, const struct tally *device)
{
	sum->devices++;
	add_reboots(&sum->good, &device->good);
	add_reboots(&sum->replaced, &device->replaced);
}

static void tally_running(const struct watcher *watchers, size_t count, double years)
{
	for (size_t i = 0; i < count; i++) {
		tail.matches[i] += watchers[i].matches->len;
		tail.yearly[i] += watchers[i].matches->len / years;
	}
	tail.devices++;
	tail.years += years;
}

/* The device runs busy, and is then rebooted under the same matcher. */
static void try_device(const struct subject *subject, struct tally *device)
{
	struct sim_sensor sensor = watching_sensor(subject);
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, &sensor, 300);
	uint32_t rounds = setting("WARM_LENGTHS", 100) / ROUND_LENGTHS;
	size_t count = setting("WARM_TAIL", 1) ? DEPTHS : 1;
	g_autofree struct watcher *watchers = g_new0(struct watcher, count);

	for (size_t i = 0; i < count; i++) {
		watchers[i].opening = *subject->model->opening;
		watchers[i].opening.likeness -= depths[i];
		watchers[i].matcher = bpv_matcher_new(&watchers[i].opening, sim_rate_hz(recording));
		watchers[i].matches = matches_new();
	}
	watch_running(subject, watchers, count, recording, rounds);
	tally_running(watchers, count, rounds * ROUND_LENGTHS * subject->length_s / BPV_YEAR_S);
	for (uint32_t i = 100; i < 100 + REBOOTS; i++) {
		struct sim_start warm = { .reset = SIM_WARM };

		play(subject, NULL, (struct sim_start){}, i, &cold);
		play(subject, watchers, warm, i, &device->good);
		warm.attack = SIM_REPLACED;
		play(subject, watchers, warm, i, &device->replaced);
	}
	for (size_t i = 0; i < count; i++) {
		bpv_matcher_free(watchers[i].matcher);
		g_array_unref(watchers[i].matches);
	}
}

static int tally_all(void **state)
{
	uint32_t first = setting("WARM_SEED", 1000), count = setting("WARM_DEVICES", 20);
	const char *only = getenv("WARM_PROFILE");

	for (size_t i = 0; sim_profile_name(i); i++) {
		if (only && !g_str_equal(only, sim_profile_name(i)))
			continue;
		for (uint32_t seed = first; seed < first + count; seed++) {
			g_auto(warm_subject) subject =
				subject_new(sim_profile_name(i), seed, (struct sim_sensor){});
			struct tally device = {};

			/* Without an opening, all its reboots are missed. */
			if (subject.model && subject.model->opening)
				try_device(&subject, &device);
			add_device(&all, &device);
			if (subject.distinct)
				add_device(&distinct, &device);
		}
	}
	return 0;
}

static void check_found(const char *name, const struct tally *tally)
{
	double percent = 100.0 / tally->good.played;
	double chance = 2 * DEVICE_DEVIATION / sqrt(tally->devices);

	print_message("%s, %u devices: found %.1f%%, with replaced firmware %.1f%%\n", name,
		      tally->devices, percent * tally->good.found, percent * tally->replaced.found);
	if (setting("WARM_RATE_PERCENT", 0))
		return;
	assert_true(tally->good.found >= 0.98 * tally->good.played);
	assert_true(tally->replaced.found >= fmin(0.95, 0.965 - chance) * tally->replaced.played);
}

static void warm_reboots_are_found(void **state)
{
	check_found("all", &all);
	check_found("distinct", &distinct);
	assert_true(2 * distinct.devices >= all.devices);
}

static void warm_boots_are_judged_as_cold_ones(void **state)
{
	double cold_passed = (double)cold.nominal / cold.found;
	double passed = (double)all.good.nominal / all.good.found;
	double replaced_passed = (double)all.replaced.nominal / all.replaced.found;

	print_message("nominal: %.1f%% of cold boots, %.1f%% of warm ones, %.1f%% of replaced\n",
		      100 * cold_passed, 100 * passed, 100 * replaced_passed);
	assert_true(passed >= cold_passed - 0.015);
	assert_true(replaced_passed <= 0.005);
}

static void running_devices_raise_under_one_alert_a_year(void **state)
{
	double yearly = 0;

	print_message("%u devices, %.3f device-years of busy running\n", tail.devices, tail.years);
	for (size_t i = setting("WARM_TAIL", 1) ? DEPTHS : 1; i--;) {
		double at_threshold = tail.yearly[i] / tail.devices * exp(-depths[i]);

		print_message(
			"threshold less %d: %5u matches, for %.2f a device-year at the threshold\n",
			depths[i], tail.matches[i], at_threshold);
		if (tail.matches[i] >= LEAST_TAIL_MATCHES)
			yearly = at_threshold;
	}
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
