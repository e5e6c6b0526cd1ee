// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A clamp on a mains lead, from the model's input through the driver to bpv.ko's levels. */
#include <kselftest_harness.h>
#include <sndfile.h>

#include "board.h"
#include "core/stats.h"
#include "extract/collect.h"
#include "kselftest/lib/enrolment.h"
#include "kselftest/lib/scene.h"
#include "sim/sim.h"

#define RATE_HZ 4000
#define INPUT 3
#define CHANNEL "voltage" G_STRINGIFY(INPUT)
#define NAME "switch"
#define OFFSET_V 2.5
#define OFF_S 1
#define ON_S 2.6
#define MAX_TAPE_S 4
#define LENGTH_S 2

/* Writes one simulated boot as a rectifier draws it, and returns the file's name. */
static char *record(uint32_t seed, enum sim_attack attack, double hz, double volts_per_ampere)
{
	SF_INFO format = { .samplerate = RATE_HZ,
			   .channels = 1,
			   .format = SF_FORMAT_WAV | SF_FORMAT_FLOAT };
	g_autoptr(sim_device) device = sim_device_new("demo", 1);
	g_autoptr(sim_recording) recording =
		sim_recording_new(device, &(struct sim_sensor){ .rate_hz = RATE_HZ }, seed);
	char *path = g_strdup_printf("/out/mains-%u.wav", seed);
	SNDFILE *file = sf_open(path, SFM_WRITE, &format);
	static float samples[MAX_TAPE_S * RATE_HZ];
	sf_count_t count;

	sim_off(recording, OFF_S);
	sim_play(recording, &(struct sim_start){ .attack = attack }, ON_S);
	sim_off(recording, 0.1);
	count = sim_read(recording, samples, G_N_ELEMENTS(samples));
	for (sf_count_t i = 0; i < count; i++) {
		float sine = sinf(2 * M_PI * hz * i / RATE_HZ + seed), cube = sine * sine * sine;

		samples[i] = OFFSET_V + volts_per_ampere * samples[i] * cube * cube * cube;
	}
	if (!file || sf_write_float(file, samples, count) != count || sf_close(file))
		give_up("%s: %s", path, sf_strerror(file));
	return path;
}

static void play(const char *path)
{
	model("play %d 1 %s", INPUT, path);
}

static void collect(char *path, struct bpv_collection *found)
{
	const struct bpv_extract_options options = { NAN, LENGTH_S };
	g_autoptr(GError) error = NULL;

	if (!bpv_collect((char *[]){ path, NULL }, &(struct bpv_read_options){ 0 }, &options, found,
			 &error))
		give_up("%s", error->message);
}

static void watch(unsigned int average)
{
	const struct bpv_watch_settings settings = { .adc = BOARD_NAME,
						     .channel = CHANNEL,
						     .average = average };

	scene_watch(NAME, &settings, 2 * OFFSET_V);
}

static void set_extraction(const struct bpv_extraction *extraction)
{
	g_autoptr(GError) error = NULL;

	if (!bpv_netlink_set_extraction(scene_verifier(), NAME, extraction, &error))
		give_up("%s", error->message);
}

/* Over tenths of a second, as the two sets of levels lie at other times. It leaves out the inrush. */
static double largest_difference(const struct bpv_boot *boot, const struct bpv_boot *wanted)
{
	size_t step = lround(wanted->rate_hz / 10), count = wanted->count - wanted->edge;
	double largest = 0;

	for (size_t at = step; at + 2 * step <= count; at += step) {
		double ratio = bpv_mean(boot->samples + boot->edge + at, step) /
			       bpv_mean(wanted->samples + wanted->edge + at, step);

		largest = MAX(largest, fabs(ratio - 1));
	}
	return largest;
}

FIXTURE(mains){};

FIXTURE_SETUP(mains)
{
	shell("! test -e /sys/module/bpv || rmmod bpv");
	board_set_up(RATE_HZ);
	model("level %d %g", INPUT, OFFSET_V);
}

FIXTURE_TEARDOWN(mains)
{
	EXPECT_EQ(0, model_count("violations"));
}

TEST_F_TIMEOUT(mains, gives_the_levels_that_bpv_finds_in_the_file, 2 * PATIENCE_S)
{
	g_autofree char *path = record(1, SIM_GOOD, 59.7, 4);
	g_auto(bpv_collection) found = { 0 };
	g_autoptr(bpv_boot) boot = NULL;

	collect(path, &found);
	watch(0);
	set_extraction(&found.extraction);
	scene_await_off(NAME);
	play(path);
	boot = scene_take_boot(NAME);

	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	EXPECT_NEAR(120, boot->rate_hz, 0.1);
	EXPECT_NEAR(LENGTH_S, bpv_boot_length_s(boot), 0.02);
	EXPECT_EQ(0, scene_count_missing(boot));
	EXPECT_NEAR(0, scene_level_at(boot, -0.2), 0.03);
	EXPECT_NEAR(0, largest_difference(boot, found.boots->pdata[0]), 0.05);
	EXPECT_EQ(1, scene_status(NAME).counters.found);
}

TEST_F_TIMEOUT(mains, keeps_a_boot_that_began_before_the_reduction, 2 * PATIENCE_S)
{
	g_autofree char *path = record(2, SIM_GOOD, 50.2, 4);
	g_auto(bpv_collection) found = { 0 };
	g_autoptr(bpv_boot) boot = NULL;
	int64_t edge_ns;

	collect(path, &found);
	watch(2);
	play(path);
	edge_ns = bpv_boottime_ns() + OFF_S * 1e9;
	g_usleep((OFF_S + 0.7) * G_USEC_PER_SEC);
	set_extraction(&found.extraction);
	ASSERT_TRUE(bpv_netlink_open_window(scene_verifier(), NAME, edge_ns, BPV_TRIGGER_EDGE, 0,
					    NULL, NULL));
	boot = scene_take_boot(NAME);

	EXPECT_EQ(BPV_BOOT_FULL, boot->end);
	EXPECT_FALSE(boot->rate_changed);
	EXPECT_NEAR(100, boot->rate_hz, 0.1);
	EXPECT_EQ(0, scene_count_missing(boot));
	EXPECT_GT(found.extraction.rearm, boot->samples[0]);
	EXPECT_LT(found.extraction.threshold, scene_level_at(boot, 0.2));

	/* A client that knows nothing of reductions gets the samples back. */
	watch(2);
	EXPECT_NEAR(RATE_HZ / 2.0, scene_status(NAME).sample_hz, 1);
}

TEST_F_TIMEOUT(mains, reads_as_the_limit_where_it_clips, 2 * PATIENCE_S)
{
	const struct bpv_extraction extraction = { 1, 0.5, .window_s = 1,
						   .reduction = { 100, true } };
	g_autofree char *path = record(3, SIM_GOOD, 50, 60);
	g_autoptr(bpv_boot) boot = NULL;

	watch(0);
	set_extraction(&extraction);
	scene_await_off(NAME);
	play(path);
	boot = scene_take_boot(NAME);
	EXPECT_NEAR(boot->clip_high, scene_level_at(boot, 0.5), 0);
}

static void play_boot(uint32_t seed, enum sim_attack attack)
{
	g_autofree char *path = record(seed, attack, 49.9 + 0.05 * seed, 4);

	play(path);
	g_usleep((OFF_S + ON_S) * G_USEC_PER_SEC);
}

TEST_F_TIMEOUT(mains, bpvd_learns_from_the_first_boot_and_judges, ENROLMENT_TIMEOUT_S)
{
	enrolment_start_bpvd("[device " NAME "]\nadc = " BOARD_NAME "\nchannel = " CHANNEL
			     "\nboots = 4\nprovisional = no\nloop_boots = 0\n");
	ASSERT_TRUE(EVENTUALLY(enrolment_is_watching(NAME)));
	for (uint32_t seed = 1; seed <= 4; seed++)
		play_boot(seed, SIM_GOOD);
	ASSERT_NE(NULL, enrolment_await_event(NAME, "model.trained"));
	play_boot(2, SIM_GOOD);
	EXPECT_NE(NULL, enrolment_await_event(NAME, "boot.nominal"));
	play_boot(5, SIM_REPLACED);
	EXPECT_NE(NULL, enrolment_await_event(NAME, "boot.anomalous"));
}

TEST_HARNESS_MAIN
