// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finding the threshold with no settings, and cutting boots. */
#include <sndfile.h>

#include "detect/points.h"
#include "extract/collect.h"
#include "extract/extractor.h"
#include "extract/buffer.h"
#include "sim/sim.h"
#include "unit/reading.h"

#define RATE_HZ 1000
#define GAP NAN

/* A level, or a gap, and how long it lasts. */
struct stage {
	double level, seconds;
};

#define STAGES(...) ((const struct stage[]){ __VA_ARGS__, { .seconds = 0 } })

typedef struct cut {
	struct bpv_collection found;
	GError *error;
} cut;

static void cut_clear(cut *result)
{
	bpv_collection_clear(&result->found);
	g_clear_error(&result->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cut, cut_clear)

static cut cut_file(char *name, double rate_hz, double threshold, double length_s)
{
	const struct bpv_read_options read = { .rate_hz = rate_hz };
	const struct bpv_extract_options options = { threshold, length_s };
	cut result = { 0 };

	bpv_collect((char *[]){ name, NULL }, &read, &options, &result.found, &result.error);
	return result;
}

static memory_file write_stages(const struct stage *stage, double noise)
{
	g_autoptr(GString) text = g_string_new("time_s,current_A\n");
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): the list has an end mark */
	for (long i = 0, end = 0; stage->seconds; stage++)
		for (end += lround(stage->seconds * RATE_HZ); i < end; i++)
			if (!isnan(stage->level))
				g_string_append_printf(
					text, "%.3f,%.6f\n", (double)i / RATE_HZ,
					stage->level + noise * g_rand_double_range(rand, -1, 1));
	return memory_file_new(text->str, text->len);
}

static cut cut_stages(const struct stage *stages, double threshold, double length_s)
{
	g_auto(memory_file) file = write_stages(stages, 0.002);

	return cut_file(file.name, 0, threshold, length_s);
}

static const struct bpv_boot *assert_boot(const cut *result, size_t number, double start_s,
					  double length_s, enum bpv_boot_end end)
{
	const struct bpv_boot *boot;

	if (result->error)
		fail_msg("%s", result->error->message);
	assert_true(number < result->found.boots->len);
	boot = result->found.boots->pdata[number];
	assert_float_equal(boot->start_s, start_s, 1e-6);
	assert_float_equal(bpv_boot_length_s(boot), length_s, 1e-6);
	assert_int_equal(boot->end, end);
	return boot;
}

static void assert_refused(const cut *result, const char *words)
{
	assert_error(&(samples){ .error = result->error }, words);
}

static void the_threshold_is_halfway_to_the_lowest_steady_level(void **state)
{
	g_auto(cut) result = cut_stages(
		STAGES({ 0.1, 1.234 }, { 3, 0.01 }, { 0.9, 1 }, { 0.5, 0.5 }, { 2, 1 }), NAN, 2);
	const struct bpv_boot *boot = assert_boot(&result, 0, 1.234, 2, BPV_BOOT_FULL);

	assert_float_equal(result.found.extraction.threshold, 0.3, 0.005);
	assert_float_equal(result.found.extraction.rearm, 0.2, 0.005);
	assert_float_equal(boot->samples[0], 0.1, 0.005);
	assert_float_equal(boot->samples[boot->edge - 1], 0.1, 0.005);
	assert_float_equal(boot->samples[boot->edge], 3, 0.005);
}

static void each_way_to_end_is_told_apart(void **state)
{
	g_auto(cut) result = cut_stages(
		STAGES({ 1, 1 }, { 0, 1 }, { 1, 0.6 }, { 0, 0.1 }, { 1, 3 }, { 0, 1 }, { 1, 0.5 }),
		NAN, 2);

	assert_boot(&result, 0, 2, 0.6, BPV_BOOT_POWER_LOST);
	assert_int_equal(assert_boot(&result, 1, 2.7, 2, BPV_BOOT_FULL)->edge, 100);
	assert_boot(&result, 2, 6.7, 0.5, BPV_BOOT_CUT);
	assert_int_equal(result.found.boots->len, 3);
}

static void a_false_start_belongs_to_the_boot_that_follows(void **state)
{
	static const double times_s[] = { 0.003, 0.012, 0.024, 0.027, 0.07, 0.14, 0.4 };
	const size_t count = G_N_ELEMENTS(times_s);

	for (size_t i = 0; i < count * count; i++) {
		double made_s = times_s[i / count], broken_s = times_s[i % count];
		const struct bpv_boot *boot;
		g_auto(cut) result = { 0 };

		if (made_s + broken_s > 0.15 && broken_s < 0.025)
			continue;
		result = cut_stages(STAGES({ 2, 1 }, { 2.8, made_s }, { 2, broken_s }, { 3, 2 },
					   { 3.5, 1 }, { 3, 2 }),
				    NAN, 0);
		boot = assert_boot(&result, 0, 1 + made_s + broken_s, 5, BPV_BOOT_CUT);
		assert_int_equal(result.found.boots->len, 1);
		assert_float_equal(bpv_lead_level(boot, &result.found.extraction), 2, 0.01);
	}
}

static void a_short_start_without_a_boot_soon_after_is_reported(void **state)
{
	g_auto(cut) late = cut_stages(STAGES({ 0, 1 }, { 1, 0.1 }, { 0, 1 }, { 1, 3 }), NAN, 2);
	g_auto(cut) loop = cut_stages(STAGES({ 0, 1 }, { 1, 0.1 }, { 0, 0.2 }, { 1, 0.3 },
					     { 0, 0.2 }, { 1, 0.1 }, { 0, 0.2 }),
				      NAN, 2);

	assert_boot(&late, 0, 1, 0.1, BPV_BOOT_POWER_LOST);
	assert_boot(&late, 1, 2.1, 2, BPV_BOOT_FULL);
	assert_boot(&loop, 0, 1, 0.1, BPV_BOOT_POWER_LOST);
	assert_boot(&loop, 1, 1.3, 0.3, BPV_BOOT_POWER_LOST);
	assert_boot(&loop, 2, 1.8, 0.1, BPV_BOOT_POWER_LOST);
}

static void breaks_that_go_on_are_no_bounce(void **state)
{
	g_auto(cut) result = cut_stages(STAGES({ 0, 1 }, { 1, 0.1 }, { 0, 0.005 }, { 1, 0.1 },
					       { 0, 0.005 }, { 1, 0.1 }, { 0, 0.005 }, { 1, 3 }),
					NAN, 2);

	assert_boot(&result, 0, 1, 2, BPV_BOOT_FULL);
}

static void a_gap_is_neither_closed_nor_off_nor_a_hiding_place(void **state)
{
	g_auto(cut) result =
		cut_stages(STAGES({ 0, 3 }, { 1, 1 }, { GAP, 0.5 }, { 1, 1 }, { GAP, 1e6 },
				  { 1, 1 }, { 0, 1 }, { GAP, 1 }, { 1, 3 }),
			   NAN, 2);
	const struct bpv_boot *boot = assert_boot(&result, 0, 3, 2, BPV_BOOT_FULL);

	for (size_t i = 0; i < 2 * RATE_HZ; i++)
		assert_int_equal(!!isnan(boot->samples[boot->edge + i]), i >= 1000 && i < 1500);
	boot = assert_boot(&result, 1, 1e6 + 7.5, 1, BPV_BOOT_CUT);
	assert_true(isnan(boot->samples[boot->edge]) && isnan(boot->samples[boot->count - 1]));
	assert_int_equal(result.found.boots->len, 2);
}

static void a_short_gap_near_the_edge_loses_neither_boot_nor_lead(void **state)
{
	g_auto(cut) at = cut_stages(STAGES({ 0, 3 }, { GAP, 0.2 }, { 1, 3 }), NAN, 2);
	g_auto(cut) longer = cut_stages(STAGES({ 0, 3 }, { GAP, 0.4 }, { 1, 3 }), NAN, 50);
	g_auto(cut) before =
		cut_stages(STAGES({ 0, 3 }, { GAP, 0.1 }, { 0, 0.01 }, { 1, 3 }), NAN, 2);
	g_auto(cut) after = cut_stages(
		STAGES({ 0, 3 }, { 1, 0.01 }, { GAP, 0.1 }, { 1, 0.01 }, { GAP, 0.02 }, { 1, 3 }),
		NAN, 2);
	const struct bpv_boot *boots[] = { assert_boot(&at, 0, 3, 2, BPV_BOOT_FULL),
					   assert_boot(&longer, 0, 3, 3.4, BPV_BOOT_CUT),
					   assert_boot(&before, 0, 3.11, 2, BPV_BOOT_FULL),
					   assert_boot(&after, 0, 3, 2, BPV_BOOT_FULL) };

	for (size_t i = 0; i < G_N_ELEMENTS(boots); i++) {
		assert_int_equal(boots[i]->edge, RATE_HZ / 2);
		assert_float_equal(boots[i]->samples[0], 0, 0.005);
		assert_int_equal(!!isnan(boots[i]->samples[boots[i]->edge]), i < 2);
	}
}

static void standby_is_off_and_a_low_first_stage_or_idle_is_on(void **state)
{
	g_auto(cut) server = cut_stages(
		STAGES({ 0, 1 }, { 0.08, 5 }, { 0.7, 1 }, { 1, 1 }, { 0.08, 3 }, { 0.7, 2 }), NAN,
		1);
	g_auto(cut) radio = cut_stages(
		STAGES({ 0, 1 }, { 0.1, 0.5 }, { 2, 0.3 }, { 0.12, 5 }, { 2, 0.3 }, { 0, 1 }), NAN,
		0);

	assert_boot(&server, 0, 6, 1, BPV_BOOT_FULL);
	assert_boot(&server, 1, 11, 1, BPV_BOOT_FULL);
	assert_boot(&radio, 0, 1, 6.1, BPV_BOOT_POWER_LOST);
}

static void a_strong_burst_does_not_make_a_boot_standby(void **state)
{
	g_auto(cut) modem = cut_stages(
		STAGES({ 0, 1 }, { 0.2, 3 }, { 2, 0.2 }, { 0.2, 3 }, { 0, 1 }, { 0.2, 6 }), NAN, 5);
	g_auto(cut) bounce = cut_stages(
		STAGES({ 0, 1 }, { 0.08, 5 }, { 1, 0.15 }, { 0.08, 0.25 }, { 1, 3 }), NAN, 2);

	assert_boot(&modem, 0, 1, 5, BPV_BOOT_FULL);
	assert_boot(&modem, 1, 8.2, 5, BPV_BOOT_FULL);
	assert_boot(&bounce, 0, 6.4, 2, BPV_BOOT_FULL);
}

static void a_sensor_with_an_offset_works_both_ways_round(void **state)
{
	for (int sign = -1; sign <= 1; sign += 2) {
		const struct stage *stages =
			STAGES({ 2.5 + sign * 0.2, 2 }, { 2.5, 1 }, { 2.5 + sign * 0.15, 1 },
			       { 2.5 + sign * 0.25, 1 }, { 2.5 + sign * 0.2, 2 });
		g_auto(cut) found = cut_stages(stages, NAN, 2),
			    given = cut_stages(stages, 2.5 + sign * 0.1, 2);

		assert_boot(&found, 0, 3, 2, BPV_BOOT_FULL);
		assert_boot(&given, 0, 3, 2, BPV_BOOT_FULL);
		assert_int_equal(found.found.extraction.inverted, sign < 0);
	}
}

static void recordings_may_differ_in_their_offset(void **state)
{
	g_auto(memory_file) low = write_stages(STAGES({ 2, 1 }, { 2.8, 1 }, { 3, 1 }), 0.002);
	g_auto(memory_file) high = write_stages(STAGES({ 2.1, 1 }, { 2.9, 1 }, { 3.1, 1 }), 0.002);
	const struct bpv_extract_options options = BPV_EXTRACT_DEFAULTS;
	g_auto(cut) result = { 0 };

	bpv_collect((char *[]){ low.name, high.name, NULL }, &(struct bpv_read_options){ 0 },
		    &options, &result.found, &result.error);
	assert_boot(&result, 0, 1, 2, BPV_BOOT_CUT);
	assert_boot(&result, 1, 1, 2, BPV_BOOT_CUT);
	assert_float_equal(result.found.extraction.threshold, 2.45, 0.005);
}

static void what_holds_no_boot_is_refused_with_the_cause(void **state)
{
	g_auto(cut) zero = cut_stages(STAGES({ 0, 20 }), NAN, 0),
		    flat = cut_stages(STAGES({ 1, 5 }), NAN, 0);
	g_auto(cut) load = cut_stages(STAGES({ 0.5, 3 }, { 0.7, 3 }, { 0.5, 3 }), NAN, 0);
	g_auto(cut) shutdown = cut_stages(STAGES({ 0.5, 3 }, { 0, 3 }), NAN, 0);
	g_auto(cut) too_high = cut_stages(STAGES({ 0, 3 }, { 1, 3 }), 2, 0);

	assert_refused(&zero, "flat line");
	assert_refused(&flat, "flat line");
	assert_refused(&load, "running device's load");
	assert_refused(&shutdown, "never rises");
	assert_refused(&too_high, "never passes 2");
}

static memory_file write_simulated(struct sim_recording *recording)
{
	bool whole = sim_rate_hz(recording) >= 1;
	memory_file file = memory_file_new("", 0);
	SF_INFO info = { .samplerate = sim_rate_hz(recording),
			 .channels = 1,
			 .format = SF_FORMAT_WAV | SF_FORMAT_FLOAT };
	SNDFILE *wav = whole ? sf_open(file.name, SFM_WRITE, &info) : NULL;
	float block[4096];

	for (size_t count; (count = sim_read(recording, block, G_N_ELEMENTS(block)));)
		for (size_t i = 0; i < count; i += whole ? count : 1)
			whole ? sf_write_float(wav, block, count) :
				dprintf(file.fd, "%.9g\n", block[i]);
	if (wav)
		sf_close(wav);
	return file;
}

static bool finds_simulated_boots(const char *profile, uint32_t seed,
				  const struct sim_sensor *sensor)
{
	g_autoptr(sim_device) device = sim_device_new(profile, seed);
	g_autoptr(sim_recording) recording = sim_recording_new(device, sensor, seed);
	double length_s = sim_device_length_s(device), edges_s[2];
	double rate_hz = sim_rate_hz(recording),
	       tolerance_s = MAX(1.5 / rate_hz, 0.005 + length_s / 2000);
	g_auto(memory_file) file = { .fd = -1 };
	g_auto(cut) result = { 0 };
	bool right;

	if (seed % 2)
		sim_busy(recording, length_s / 2);
	for (size_t i = 0; i < G_N_ELEMENTS(edges_s); i++) {
		sim_off(recording, MAX(length_s / 5, 1));
		edges_s[i] = sim_play(recording, NULL, 0).edge_s;
		sim_busy(recording, length_s / 2);
	}
	file = write_simulated(recording);
	result = cut_file(file.name, rate_hz, NAN, 0);
	right = !result.error && result.found.boots->len == G_N_ELEMENTS(edges_s);
	for (size_t i = 0; right && i < G_N_ELEMENTS(edges_s); i++)
		right = fabs(((struct bpv_boot *)result.found.boots->pdata[i])->start_s -
			     edges_s[i]) <= tolerance_s;
	if (!right)
		print_error("%s, seed %u, %g Hz, standby %g: %u boots, %s\n", profile, seed,
			    rate_hz, sensor->standby, result.found.boots->len,
			    result.error ? result.error->message : "misplaced");
	return right;
}

static uint32_t seed_count(void)
{
	return g_getenv("BPV_SEEDS") ? g_ascii_strtoull(g_getenv("BPV_SEEDS"), NULL, 10) : 10;
}

static void simulated_devices_need_no_settings(void **state)
{
	static const struct {
		const char *profile;
		double rate_hz;
	} cases[] = { { "mcu", 100000 }, { "mcu", 200 },    { "demo", 1000 },
		      { "sbc", 1000 },	 { "pc", 1 },	    { "router", 100 },
		      { "switch", 10 },	 { "server", 100 }, { "server", 0.5 } };
	static const struct sim_sensor sensors[] = {
		{ .standby = 0 },
		{ .standby = 0.2, .scale = 1e-6 },
		{ .standby = 3, .scale = 230 },
		{ .reversed = true },
		{ .reversed = true, .standby = 1 },
		{ .reversed = true, .offset = 10 },
	};
	size_t wrong = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(cases) * G_N_ELEMENTS(sensors); i++) {
		struct sim_sensor sensor = sensors[i % G_N_ELEMENTS(sensors)];

		sensor.rate_hz = cases[i / G_N_ELEMENTS(sensors)].rate_hz;
		for (uint32_t seed = 1; seed <= seed_count(); seed++)
			wrong += !finds_simulated_boots(cases[i / G_N_ELEMENTS(sensors)].profile,
							seed, &sensor);
	}
	/* None on the usual ten seeds. */
	assert_true(wrong <= seed_count() / 15);
}

/* A dip and a climb can have the very form of a boot on top of a second machine's load. */
static void a_running_device_alone_seldom_seems_to_boot(void **state)
{
	size_t wrong = 0, all = 0;

	for (size_t i = 0; sim_profile_name(i); i++) {
		for (uint32_t seed = 1; seed <= seed_count(); seed++) {
			g_autoptr(sim_device) device = sim_device_new(sim_profile_name(i), seed);
			g_autoptr(sim_recording) recording = sim_recording_new(
				device, &(struct sim_sensor){ .rate_hz = 100 }, seed);
			g_auto(memory_file) file = { .fd = -1 };
			g_auto(cut) result = { 0 };

			sim_idle(recording, 20);
			sim_busy(recording, 60);
			sim_idle(recording, 20);
			file = write_simulated(recording);
			result = cut_file(file.name, 0, NAN, 0);
			all++;
			wrong += !result.error;
		}
	}
	print_message("%zu of %zu seemed to hold a boot\n", wrong, all);
	assert_true(wrong <= all / 6);
}

static void an_open_boot_is_shown_as_it_grows_and_a_false_start_is_not(void **state)
{
	g_auto(memory_file) file =
		write_stages(STAGES({ 0, 1 }, { 1, 0.15 }, { 0, 0.3 }, { 1, 3 }), 0);
	char *const *names = (char *[]){ file.name, NULL };
	const struct bpv_read_options options = { 0 };
	g_autoptr(bpv_recording) recording = bpv_recording_open(&names, &options, NULL);
	g_autoptr(bpv_extractor) extractor =
		bpv_extractor_new(recording, &(struct bpv_extraction){ 0.5, 0.25, .window_s = 2 });

	bpv_extractor_show_open(extractor, 0.125);
	for (int i = 2; i <= 16; i++) {
		g_autoptr(bpv_boot) boot = NULL;

		assert_true(bpv_extractor_next(extractor, &boot, NULL));
		assert_float_equal(boot->start_s, 1.45, 1e-6);
		assert_float_equal(bpv_boot_length_s(boot), 0.125 * i, 1e-9);
		assert_int_equal(boot->end, i < 16 ? BPV_BOOT_OPEN : BPV_BOOT_FULL);
	}
}

static void a_gap_that_could_hide_a_restart_is_reported(void **state)
{
	g_auto(memory_file) file =
		write_stages(STAGES({ 0, 3 }, { 1, 1 }, { GAP, 0.3 }, { 1, 0.4 }, { GAP, 0.26 },
				    { 1, 3 }, { GAP, 0.24 }, { 1, 1 }, { GAP, 1 }, { 1, 1 }),
			     0);
	static const double starts_s[] = { 3, 4.7, 9.2 };
	char *const *names = (char *[]){ file.name, NULL };
	const struct bpv_read_options options = { 0 };
	g_autoptr(bpv_recording) recording = bpv_recording_open(&names, &options, NULL);
	g_autoptr(bpv_extractor) extractor =
		bpv_extractor_new(recording, &(struct bpv_extraction){ 0.5, 0.25, .window_s = 2 });
	struct bpv_boot *boot;

	for (size_t i = 0; i < G_N_ELEMENTS(starts_s); i++) {
		assert_true(bpv_extractor_next(extractor, &boot, NULL));
		assert_float_equal(boot->start_s, starts_s[i], 1e-6);
		assert_int_equal(!!isnan(boot->samples[boot->edge]), i > 0);
		bpv_boot_free(boot);
	}
	assert_true(bpv_extractor_next(extractor, &boot, NULL) && !boot);
}

static void averaging_keeps_the_edge_and_the_gaps(void **state)
{
	static const float values[] = { 9, 0, 2, 4, 6, NAN, 1, 3, 5, 9 };
	g_autoptr(bpv_boot) boot = bpv_boot_new("", G_N_ELEMENTS(values), 10);

	memcpy(boot->samples, values, sizeof(values));
	boot->edge = 3;
	bpv_boot_average(boot, 2);
	assert_true(boot->count == 4 && boot->edge == 1 && boot->rate_hz == 5);
	assert_true(boot->samples[0] == 1 && boot->samples[1] == 5 && isnan(boot->samples[2]) &&
		    boot->samples[3] == 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_threshold_is_halfway_to_the_lowest_steady_level),
		cmocka_unit_test(each_way_to_end_is_told_apart),
		cmocka_unit_test(a_false_start_belongs_to_the_boot_that_follows),
		cmocka_unit_test(a_short_start_without_a_boot_soon_after_is_reported),
		cmocka_unit_test(breaks_that_go_on_are_no_bounce),
		cmocka_unit_test(a_gap_is_neither_closed_nor_off_nor_a_hiding_place),
		cmocka_unit_test(a_short_gap_near_the_edge_loses_neither_boot_nor_lead),
		cmocka_unit_test(standby_is_off_and_a_low_first_stage_or_idle_is_on),
		cmocka_unit_test(a_strong_burst_does_not_make_a_boot_standby),
		cmocka_unit_test(a_sensor_with_an_offset_works_both_ways_round),
		cmocka_unit_test(recordings_may_differ_in_their_offset),
		cmocka_unit_test(what_holds_no_boot_is_refused_with_the_cause),
		cmocka_unit_test(simulated_devices_need_no_settings),
		cmocka_unit_test(a_running_device_alone_seldom_seems_to_boot),
		cmocka_unit_test(an_open_boot_is_shown_as_it_grows_and_a_false_start_is_not),
		cmocka_unit_test(a_gap_that_could_hide_a_restart_is_reported),
		cmocka_unit_test(averaging_keeps_the_edge_and_the_gaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
