// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv sources, probe, record and verify on mock ADCs, directly and through Debian's iiod. */
#include <kselftest_harness.h>

#include "core/json.h"
#include "kselftest/lib/scene.h"
#include "input/recording.h"
#include "sim/sim.h"

#define RECORDING "/tmp/libiio.csv"
#define OUTPUT "/tmp/libiio.json"
#define MODEL "/tmp/libiio.model"
#define MILLI 1e-3
#define RAMP 2000
#define TIMEOUT_S 120

static void start_iiod(GPid *pid)
{
	g_autofree char *path = g_strconcat(getenv("BUILD"), "/unpacked/usr/sbin/iiod", NULL);
	char *argv[] = { path, NULL };

	if (!g_spawn_async(NULL, argv, NULL,
			   G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
				   G_SPAWN_STDERR_TO_DEV_NULL,
			   NULL, NULL, pid, NULL))
		give_up("cannot start iiod");
	if (!EVENTUALLY(!system("bpv sources 127.0.0.1 >/dev/null 2>&1")))
		give_up("iiod does not answer");
}

static int finish(GPid pid, int signal_number)
{
	int status;

	if (signal_number)
		kill(pid, signal_number);
	waitpid(pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

G_GNUC_PRINTF(1, 2) static GPid start_bpv(const char *format, ...)
{
	g_autoptr(GString) command = g_string_new("exec bpv >" OUTPUT " ");
	va_list arguments;
	GPid pid;

	va_start(arguments, format);
	g_string_append_vprintf(command, format, arguments);
	va_end(arguments);
	if (!g_spawn_async(NULL, (char *[]){ "/bin/sh", "-c", command->str, NULL }, NULL,
			   G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, NULL))
		give_up("cannot start bpv");
	return pid;
}

#define run_bpv(...) finish(start_bpv(__VA_ARGS__), 0)

/* The lines that bpv has printed so far. */
static json_t *output(void)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	json_t *all = json_array();

	g_file_get_contents(OUTPUT, &text, NULL, NULL);
	lines = g_strsplit(text ?: "", "\n", 0);
	for (char **line = lines; *line; line++)
		json_array_append_new(all, json_loads(*line, 0, NULL));
	return all;
}

static double number(const json_t *lines, size_t line, const char *key)
{
	return json_number_value(json_object_get(json_array_get(lines, line), key));
}

static const char *text(const json_t *lines, size_t line, const char *key)
{
	return json_string_value(json_object_get(json_array_get(lines, line), key)) ?: "";
}

static void add_ramp(const char *options)
{
	int32_t ramp[RAMP];

	for (int i = 0; i < RAMP; i++)
		ramp[i] = i - RAMP / 2;
	mock_adc_add("bench", options);
	mock_loop("bench", 0, ramp, RAMP);
}

struct ramp {
	uint64_t samples, missing, gaps, wrong;
	double rate_hz;
};

/* Each sample of the recording must be the ramp's next, after as many as are marked missing. */
static struct ramp read_ramp(void)
{
	char *const *names = (char *[]){ RECORDING, NULL };
	const struct bpv_read_options options = { 0 };
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_recording) recording = bpv_recording_open(&names, &options, &error);
	struct ramp ramp = { 0 };
	struct bpv_block block;
	long expected = 0;

	while (recording && bpv_recording_read(recording, &block, &error) && block.count) {
		ramp.gaps += block.gap > 0;
		ramp.missing += block.gap;
		expected += block.gap;
		for (size_t i = 0; i < block.count; i++) {
			long code = lround(block.samples[i] / MILLI) + RAMP / 2;

			ramp.wrong += ramp.samples++ && code != expected % RAMP;
			expected = code + 1;
		}
	}
	if (error)
		give_up("%s", error->message);
	ramp.rate_hz = bpv_recording_signal(recording)->rate_hz;
	return ramp;
}

static bool await_scans(int64_t count)
{
	int64_t goal = mock_get("bench", "pushed") + count;

	return EVENTUALLY(mock_get("bench", "pushed") >= goal);
}

static void clear(void)
{
	scene_clear();
	load_module("bpv-mock");
	remove(RECORDING);
	remove(OUTPUT);
}

FIXTURE(either)
{
	GPid iiod;
};

FIXTURE_VARIANT(either)
{
	const char *host, *adc;
};

FIXTURE_VARIANT_ADD(either, local){ "", "iio:bench" };
FIXTURE_VARIANT_ADD(either, iiod){ "127.0.0.1", "iio://127.0.0.1/bench" };

FIXTURE_SETUP(either)
{
	clear();
}

FIXTURE_TEARDOWN(either)
{
	if (self->iiod)
		finish(self->iiod, SIGKILL);
}

/* iiod lists the ADCs once, when it starts. */
#define SERVE() (*variant->host ? start_iiod(&self->iiod) : (void)0)

TEST_F_TIMEOUT(either, sources_and_probe_describe_a_channel, TIMEOUT_S)
{
	g_autoptr(json_t) sources = NULL, periods = NULL;

	mock_adc_add("bench", "channels=2 rate=500 current=1 scale=2 offset=10 type=be:s12/16>>2");
	mock_loop("bench", 1, (int32_t[]){ 2047, 1047, 1047, 1047 }, 4);
	SERVE();
	ASSERT_EQ(0, run_bpv("sources --json %s", variant->host));
	sources = output();
	ASSERT_EQ(2, json_array_size(sources));
	EXPECT_STREQ(variant->adc, text(sources, 1, "source"));
	EXPECT_STREQ("current1", text(sources, 1, "channel"));
	EXPECT_STREQ("A", text(sources, 1, "unit"));
	EXPECT_NEAR(500, number(sources, 1, "rate_hz"), 0);
	EXPECT_NEAR(2 * MILLI, number(sources, 1, "scale"), 1e-9);

	EXPECT_EQ(2, run_bpv("probe --duration 1 %s 2>/dev/null", variant->adc));
	ASSERT_EQ(0, run_bpv("probe --json --channel 2 --duration 1 %s", variant->adc));
	periods = output();
	EXPECT_NEAR((1297 + 10) * 2 * MILLI, number(periods, 0, "level"), 1e-4);
	EXPECT_NEAR(433 * 2 * MILLI, number(periods, 0, "noise"), 1e-3);
	EXPECT_NEAR(0.25, number(periods, 0, "clipped"), 1e-3);
	EXPECT_NEAR(500, number(periods, 0, "rate_hz"), 0.01);
}

TEST_F_TIMEOUT(either, record_keeps_each_sample_and_marks_each_loss, TIMEOUT_S)
{
	struct ramp ramp;
	GPid bpv;

	add_ramp("rate=1000");
	SERVE();
	bpv = start_bpv("record --rate 2000 -o " RECORDING " %s", variant->adc);
	ASSERT_TRUE(await_scans(1000));
	mock_set("bench", "drop", 1);
	ASSERT_TRUE(await_scans(500));
	mock_set("bench", "drop", 300);
	ASSERT_TRUE(await_scans(500));
	/* The kernel holds what comes while the reader stalls. */
	kill(bpv, SIGSTOP);
	ASSERT_TRUE(await_scans(3000));
	kill(bpv, SIGCONT);
	ASSERT_TRUE(await_scans(1000));
	ASSERT_EQ(0, finish(bpv, SIGINT));

	ramp = read_ramp();
	EXPECT_GT(ramp.samples, 5000);
	EXPECT_EQ(0, ramp.wrong);
	EXPECT_EQ(2, ramp.gaps);
	EXPECT_EQ(301, ramp.missing);
	EXPECT_NEAR(2000, ramp.rate_hz, 0.01);
	EXPECT_EQ(2, run_bpv("record --duration 1 -o " RECORDING " %s 2>/dev/null", variant->adc));
	EXPECT_EQ(ramp.samples, read_ramp().samples);
}

TEST_F_TIMEOUT(either, a_killed_reader_or_a_silent_adc_needs_no_repair, TIMEOUT_S)
{
	GPid bpv;

	add_ramp("rate=1000");
	SERVE();
	bpv = start_bpv("record %s", variant->adc);
	ASSERT_TRUE(await_scans(300));
	finish(bpv, SIGKILL);
	g_usleep(G_USEC_PER_SEC);

	bpv = start_bpv("record --rate 500 -o " RECORDING " %s", variant->adc);
	ASSERT_TRUE(EVENTUALLY(!access(RECORDING, F_OK)));
	ASSERT_TRUE(await_scans(300));
	mock_set("bench", "stop", 1);
	EXPECT_EQ(2, finish(bpv, 0));
	EXPECT_GT(read_ramp().samples, 250);
	EXPECT_EQ(0, read_ramp().wrong);
}

static void play_boot(enum sim_attack attack)
{
	g_autoptr(sim_device) device = sim_device_new("demo", 1);
	g_autoptr(bpv_boot) boot =
		sim_boot(device, NULL, &(struct sim_start){ .attack = attack }, 77, NULL);
	g_autofree int32_t *codes = g_new(int32_t, boot->count);

	for (size_t i = 0; i < boot->count; i++)
		codes[i] = lround(boot->samples[i] / MILLI);
	mock_play("bench", 0, codes, boot->count);
	mock_play_level("bench", 0, 0, 500);
}

/* The verdicts so far, each as its first letter: in upper case if it is final. */
static const char *verdicts(void)
{
	g_autoptr(json_t) lines = output();
	static char letters[16];

	memset(letters, 0, sizeof(letters));
	for (size_t i = 0; i < MIN(json_array_size(lines), sizeof(letters) - 1); i++) {
		letters[i] = *text(lines, i, "verdict");
		if (json_is_true(json_object_get(json_array_get(lines, i), "final")))
			letters[i] = g_ascii_toupper(letters[i]);
	}
	return letters;
}

TEST_F_TIMEOUT(either, verify_judges_live_without_the_module, TIMEOUT_S)
{
	GPid bpv;

	shell("modprobe -r bpv; test -e " MODEL " || { "
	      "bpv-sim -n 10 -o /tmp/libiio-good.csv && bpv train -o " MODEL
	      " /tmp/libiio-good-*.csv >/dev/null; }");
	mock_adc_add("bench", "rate=1000 current=1");
	SERVE();
	bpv = start_bpv("verify --json -m " MODEL " %s", variant->adc);
	ASSERT_TRUE(await_scans(200));
	play_boot(SIM_GOOD);
	play_boot(SIM_REPLACED);
	ASSERT_TRUE(EVENTUALLY(strchr(verdicts(), 'A')));
	EXPECT_EQ(1, finish(bpv, SIGTERM));
	EXPECT_STREQ("NaA", strchr(verdicts(), 'N') ?: "");
}

FIXTURE(kind){};

FIXTURE_VARIANT(kind)
{
	const char *options;
	double rate_hz;
};

FIXTURE_VARIANT_ADD(kind, unstamped){ "rate=500 timestamps=0", 500 };
FIXTURE_VARIANT_ADD(kind, padded){ "rate=500 channels=2 type=le:s24/32>>4,le:s16/16>>0", 500 };
FIXTURE_VARIANT_ADD(kind, own_trigger){ "rate=500 mode=own-trigger", 500 };
FIXTURE_VARIANT_ADD(kind, without_trigger){ "mode=trigger", 100 };
FIXTURE_VARIANT_ADD(kind, without_buffer){ "mode=poll", 100 };

FIXTURE_SETUP(kind)
{
	clear();
}

FIXTURE_TEARDOWN(kind)
{
}

TEST_F_TIMEOUT(kind, gives_its_level, TIMEOUT_S)
{
	g_autoptr(json_t) periods = NULL;

	mock_adc_add("bench", variant->options);
	mock_play_level("bench", 0, -1234, 1);
	ASSERT_EQ(0, run_bpv("probe --json --channel voltage0 --duration 1 iio:bench"));
	periods = output();
	EXPECT_NEAR(-1234 * MILLI, number(periods, 0, "level"), 1e-6);
	EXPECT_NEAR(variant->rate_hz, number(periods, 0, "rate_hz"), 0.05 * variant->rate_hz);
}

TEST(ina226_keeps_a_negative_current)
{
	g_autoptr(json_t) periods = NULL;

	clear();
	load_module("ina2xx-adc");
	mock_play_level("ina226", 0, -100, 1);
	ASSERT_EQ(0, run_bpv("probe --json --duration 1 iio:ina226"));
	periods = output();
	EXPECT_STREQ("A", text(periods, 0, "unit"));
	EXPECT_NEAR(-0.01, number(periods, 0, "level"), 1e-4);
	EXPECT_NEAR(114, number(periods, 0, "rate_hz"), 3);
	EXPECT_EQ(2, run_bpv("probe --rate 1001 --duration 1 iio:ina226"));
}

TEST(a_second_reader_is_refused_and_spoils_nothing)
{
	GPid bpv;

	clear();
	add_ramp("rate=1000");
	bpv = start_bpv("record --duration 3 -o " RECORDING " iio:bench");
	ASSERT_TRUE(await_scans(100));
	EXPECT_EQ(2, run_bpv("probe --duration 1 iio:bench"));
	ASSERT_EQ(0, finish(bpv, 0));
	EXPECT_EQ(3000, read_ramp().samples);
	EXPECT_EQ(0, read_ramp().gaps);
}

/* With a higher channel in use, the kernel's demultiplexer misplaces the timestamp. */
TEST(record_shares_an_adc_with_a_watch)
{
	struct bpv_watch_settings settings = { "bench", "voltage7", .length_s = 1 };
	struct ramp ramp;

	clear();
	add_ramp("rate=1000 channels=8");
	for (char channel[] = "voltage4"; channel[7] < '8'; channel[7]++) {
		settings.channel = channel;
		scene_watch(channel, &settings, 1);
	}
	ASSERT_EQ(0, run_bpv("record --channel voltage0 --duration 1 -o " RECORDING " iio:bench"));
	ramp = read_ramp();
	EXPECT_EQ(0, ramp.wrong);
	EXPECT_NEAR(1000, ramp.samples + ramp.missing, 1);
	EXPECT_NEAR(1000, ramp.rate_hz, 0.01);
}

TEST_HARNESS_MAIN
