// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The whole kernel side: from the model's inputs, through the driver and bpv.ko, to windows. */
#include <inttypes.h>
#include <math.h>

#include <jansson.h>
#include <kselftest_harness.h>
#include <sndfile.h>

#include "board.h"
#include "input/netlink/watch.h"
#include "input/netlink/window.h"

#define RATE_HZ 10000
#define LEAD_S 0.1
#define FULL_SCALE_CODES 32768.0
/* Levels, in codes. The noise reaches across the threshold while the power rises. */
#define ON 4000
#define THRESHOLD 2000.5
#define REARM 1000.5
#define NOISE 900
/* A window this long ends only when the test ends it. */
#define ENDLESS_S 100
/* The last input of an ADC: each scan then takes eight rows, so the FIFO fills soonest. */
#define INPUT 7

#define MUST(call)                                                \
	do {                                                      \
		g_autoptr(GError) error = NULL;                   \
		if (!(call))                                      \
			give_up("%s: %s", #call, error->message); \
	} while (0)

static struct bpv_netlink *netlink;

static const char *name_of(int input)
{
	static char name[BPV_NAME_SIZE];

	g_snprintf(name, sizeof(name), "input%d", input);
	return name;
}

static struct bpv_watch_status status_of(int input)
{
	struct bpv_watch_status status;

	MUST(bpv_netlink_get_watch(netlink, name_of(input), &status, &error));
	return status;
}

static void add_watch(int input, double length_s)
{
	g_autofree char *channel = g_strdup_printf("voltage%d", input);
	const struct bpv_watch_settings settings = {
		.adc = BOARD_NAME,
		.channel = channel,
		.length_s = length_s,
		.lead_s = LEAD_S,
		.history_s = 1,
	};
	const struct bpv_extraction extraction = {
		.threshold = THRESHOLD * BOARD_VOLTS_PER_CODE,
		.rearm = REARM * BOARD_VOLTS_PER_CODE,
	};

	MUST(bpv_netlink_set_watch(netlink, name_of(input), &settings, NULL, &error));
	MUST(bpv_netlink_set_extraction(netlink, name_of(input), &extraction, &error));
}

/* Until it is watching, and has had @seconds of samples from now. */
static void await_samples(int input, double seconds)
{
	uint64_t wanted = status_of(input).counters.samples + seconds * RATE_HZ;

	if (!EVENTUALLY(status_of(input).watching_since_ns &&
			status_of(input).counters.samples >= wanted))
		give_up("input %d: %s", input, bpv_watch_state_text(status_of(input).state));
}

/* Fetches and acknowledges the watch's oldest window, once that has ended. */
static struct bpv_window *take_window(int input)
{
	g_autoptr(GArray) list = NULL;
	struct bpv_window *window = NULL;

	if (!EVENTUALLY(status_of(input).counters.queued))
		give_up("input %d has no window", input);
	MUST(list = bpv_netlink_list_windows(netlink, &error));
	for (const struct bpv_window_info *info = (void *)list->data; !window; info++)
		if (g_str_equal(info->name, name_of(input)))
			window = bpv_window_new(info->id);
	MUST(bpv_netlink_read_window(netlink, window, &error));
	MUST(bpv_netlink_ack_window(netlink, window->info.id, &error));
	return window;
}

static uint32_t time_us(const struct bpv_window *window, size_t index)
{
	return g_array_index(window->times_us, uint32_t, index) & ~BPV_TIME_GAP;
}

static unsigned int count_gaps(const struct bpv_window *window)
{
	unsigned int gaps = 0;

	for (size_t i = 0; i < window->info.count; i++)
		gaps += !!(g_array_index(window->times_us, uint32_t, i) & BPV_TIME_GAP);
	return gaps;
}

/* Appends a noisy line from @from to @to. */
static void tape_append(GArray *tape, GRand *random, double seconds, int from, int to)
{
	int count = seconds * RATE_HZ;

	for (int i = 0; i < count; i++) {
		int32_t code = from + (to - from) * i / count +
			       (int)(g_rand_int(random) % (2 * NOISE)) - NOISE;

		g_array_append_val(tape, code);
	}
}

static char *tape_path(int input)
{
	return g_strdup_printf("/out/%s.wav", name_of(input));
}

/* Writes a recording of boots that stay on for @on_s, and returns its codes. */
static GArray *tape_make(int input, int boots, double on_s)
{
	SF_INFO format = { .samplerate = RATE_HZ,
			   .channels = 1,
			   .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16 };
	g_autoptr(GRand) random = g_rand_new_with_seed(input);
	GArray *tape = g_array_new(false, false, sizeof(int32_t));
	g_autofree char *path = tape_path(input);
	SNDFILE *file = sf_open(path, SFM_WRITE, &format);
	g_autofree short *codes = NULL;

	for (int boot = 0; boot < boots; boot++) {
		tape_append(tape, random, g_rand_double_range(random, 0.2, 0.3), 0, 0);
		tape_append(tape, random, g_rand_double_range(random, 0, 0.1), 0, ON);
		tape_append(tape, random, on_s, ON, ON);
	}
	tape_append(tape, random, 0.1, 0, 0);
	codes = g_new(short, tape->len);
	for (size_t i = 0; i < tape->len; i++)
		codes[i] = g_array_index(tape, int32_t, i);
	if (!file || sf_write_short(file, codes, tape->len) != tape->len || sf_close(file))
		give_up("%s: %s", path, sf_strerror(file));
	return tape;
}

static void tape_play(int input)
{
	g_autofree char *path = tape_path(input);

	model("play %d %g %s", input, FULL_SCALE_CODES * BOARD_VOLTS_PER_CODE, path);
}

/* Where the tape holds all of the window's samples, one for one; or -1. */
static long tape_find(const GArray *tape, const struct bpv_window *window)
{
	const char *found = memmem(tape->data, tape->len * sizeof(int32_t), window->values->data,
				   window->values->len * sizeof(int32_t));

	return found ? (found - tape->data) / (long)sizeof(int32_t) : -1;
}

/* The lines that `bpv extract --json` prints for a tape. */
static char **tape_extract(int input, double length_s)
{
	g_autofree char *path = tape_path(input);
	g_autofree char *lines = NULL;

	shell("bpv extract --json --threshold %.9f --length %g %s >/run/boots",
	      THRESHOLD / FULL_SCALE_CODES, length_s, path);
	lines = attribute_read("/run", "boots");
	return g_strsplit(lines, "\n", -1);
}

static long edge_of(const char *line)
{
	json_t *boot = json_loads(line, 0, NULL);
	long edge = lrint(json_number_value(json_object_get(boot, "start_s")) * RATE_HZ);

	json_decref(boot);
	return edge;
}

#define EXPECT_BOOTS(input, boots)                                             \
	do {                                                                   \
		struct bpv_counters counters = status_of(input).counters;      \
		EXPECT_EQ((boots), counters.found);                            \
		EXPECT_EQ((boots), counters.acknowledged);                     \
		EXPECT_EQ(0, counters.queued + counters.open + counters.lost); \
	} while (0)

FIXTURE(windows)
{
	const char *folder;
};

FIXTURE_SETUP(windows)
{
	shell("! test -e /sys/module/bpv || rmmod bpv");
	self->folder = board_set_up(RATE_HZ);
	load_module("bpv");
	MUST(netlink = bpv_netlink_open(&error));
	MUST(bpv_netlink_claim(netlink, &error));
}

FIXTURE_TEARDOWN(windows)
{
	bpv_netlink_close(netlink);
	shell("rmmod bpv");
	EXPECT_EQ(0, model_count("violations"));
}

TEST_F_TIMEOUT(windows, hold_what_was_played_with_the_edges_of_bpv_extract, 2 * PATIENCE_S)
{
	const int boots = 4;
	const double length_s = 0.2;
	g_autoptr(GArray) tape = tape_make(INPUT, boots, length_s + 0.05);
	g_auto(GStrv) extracted = tape_extract(INPUT, length_s);

	ASSERT_EQ(boots, g_strv_length(extracted));
	add_watch(INPUT, length_s);
	await_samples(INPUT, 0);
	tape_play(INPUT);
	for (int boot = 0; boot < boots; boot++) {
		g_autoptr(bpv_window) window = take_window(INPUT);
		long start = tape_find(tape, window);

		EXPECT_EQ(BPV_END_FULL, window->info.end);
		EXPECT_EQ(BPV_TIME_DRIVER, window->info.time_source);
		EXPECT_GT(window->info.count, (LEAD_S + length_s) * RATE_HZ * 0.98);
		ASSERT_GE(start, 0);
		EXPECT_EQ(edge_of(extracted[boot]), start + window->info.edge);
	}
	EXPECT_BOOTS(INPUT, boots);
}

TEST_F_TIMEOUT(windows, keep_true_time_when_the_clock_is_2000_ppm_off, 2 * PATIENCE_S)
{
	const double length_s = 2;
	g_autoptr(bpv_window) window = NULL;
	double told_ns, true_ns;

	model("skew 2000");
	add_watch(INPUT, length_s);
	/* The driver needs this long to measure the clock and steer out what it missed. */
	await_samples(INPUT, 2);
	model("level %d %g", INPUT, ON * BOARD_VOLTS_PER_CODE);
	window = take_window(INPUT);

	told_ns = 1e3 * (time_us(window, window->info.count - 1) - time_us(window, 0));
	true_ns = (window->info.count - 1) * model_scan_interval_ns();
	TH_LOG("the window's length is off by %.0f ppm", (told_ns / true_ns - 1) * 1e6);
	EXPECT_EQ(2000, lrint((1e9 / RATE_HZ / model_scan_interval_ns() - 1) * 1e6));
	EXPECT_LE(lrint(fabs(told_ns / true_ns - 1) * 1e6), 200);
	EXPECT_LE(lrint(fabs(true_ns / 1e9 / (LEAD_S + length_s) - 1) * 1e6), 200);
	EXPECT_EQ(0, count_gaps(window));
	EXPECT_EQ(0, status_of(INPUT).counters.gaps);
}

TEST_F_TIMEOUT(windows, sixteen_watches_lose_no_sample_and_no_boot, 2 * PATIENCE_S)
{
	enum {
		boots = 3
	};
	int64_t edges_ns[BOARD_CHANNELS * boots];
	const double length_s = 0.6;
	GArray *tapes[BOARD_CHANNELS];
	uint64_t gaps_before[BOARD_CHANNELS], most_open = 0;

	for (int input = 0; input < BOARD_CHANNELS; input++) {
		tapes[input] = tape_make(input, boots, length_s + 0.05);
		add_watch(input, length_s);
	}
	/* Each new channel restarted the ADC. */
	for (int input = BOARD_CHANNELS; input--;) {
		await_samples(input, input == BOARD_CHANNELS - 1 ? 0.2 : 0);
		gaps_before[input] = status_of(input).counters.gaps;
	}
	for (int input = 0; input < BOARD_CHANNELS; input++)
		tape_play(input);

	for (int input = 0; input < BOARD_CHANNELS; input++) {
		long previous = -1;

		for (int boot = 0; boot < boots; boot++) {
			g_autoptr(bpv_window) window = take_window(input);
			long start = tape_find(tapes[input], window);

			EXPECT_EQ(BPV_END_FULL, window->info.end);
			EXPECT_EQ(0, count_gaps(window));
			EXPECT_GT(start, previous);
			previous = start;
			edges_ns[input * boots + boot] = window->info.edge_ns;
		}
		EXPECT_BOOTS(input, boots);
		EXPECT_EQ(gaps_before[input], status_of(input).counters.gaps);
		g_array_unref(tapes[input]);
	}
	EXPECT_EQ(0, board_count("gap_count"));

	for (size_t i = 0; i < G_N_ELEMENTS(edges_ns); i++) {
		uint64_t open = 0;

		for (size_t j = 0; j < G_N_ELEMENTS(edges_ns); j++)
			open += (uint64_t)(edges_ns[i] - edges_ns[j]) < length_s * 1e9;
		most_open = MAX(most_open, open);
	}
	TH_LOG("up to %" PRIu64 " windows were open at once", most_open);
	EXPECT_GE(most_open, 4);
}

/* Leaves a window open, until power_off(). */
static void power_on(void)
{
	add_watch(INPUT, ENDLESS_S);
	await_samples(INPUT, 0.1);
	model("level %d %g", INPUT, ON * BOARD_VOLTS_PER_CODE);
	if (!EVENTUALLY(status_of(INPUT).counters.open))
		give_up("no window opened");
}

static struct bpv_window *power_off(void)
{
	await_samples(INPUT, 0.1);
	model("level %d 0", INPUT);
	return take_window(INPUT);
}

TEST_F_TIMEOUT(windows, show_an_overflow_as_one_gap_of_its_size, 2 * PATIENCE_S)
{
	g_autoptr(bpv_window) window = NULL;
	g_autoptr(bpv_boot) boot = NULL;
	int64_t lost, missing = 0;

	power_on();
	model("overflow 8000");
	ASSERT_TRUE(EVENTUALLY(board_count("gap_count")));
	window = power_off();
	boot = bpv_window_to_boot(window);
	for (size_t i = 0; i < boot->count; i++)
		missing += !!isnan(boot->samples[i]);

	/* Each divides the gap's time by its own measure of the rate. */
	lost = board_count("lost_scan_count");
	EXPECT_GE(lost, 1000);
	EXPECT_LE(llabs(lost - missing), 1 + lost / 100);
	EXPECT_LE(llabs(lost - (int64_t)status_of(INPUT).counters.lost_samples), 1 + lost / 100);
	EXPECT_EQ(1, board_count("gap_count"));
	EXPECT_EQ(1, status_of(INPUT).counters.gaps);
	EXPECT_EQ(1, count_gaps(window));
	EXPECT_EQ(BPV_END_POWER_LOST, window->info.end);
	EXPECT_BOOTS(INPUT, 1);
}

TEST_F_TIMEOUT(windows, are_whole_in_spite_of_lost_interrupts, 2 * PATIENCE_S)
{
	int64_t before = model_count("lost_interrupts");
	g_autoptr(bpv_window) window = NULL;

	power_on();
	model("lose-interrupts 5");
	ASSERT_TRUE(EVENTUALLY(model_count("lost_interrupts") == before + 5));
	window = power_off();
	EXPECT_EQ(0, board_count("lost_scan_count"));
	EXPECT_EQ(0, status_of(INPUT).counters.gaps);
	EXPECT_EQ(0, count_gaps(window));
	EXPECT_EQ(BPV_END_POWER_LOST, window->info.end);
	EXPECT_BOOTS(INPUT, 1);
}

/* The cut window is delivered, and once the board is back the next boot is too. */
static void expect_recovery(struct __test_metadata *_metadata)
{
	g_autoptr(bpv_window) cut = take_window(INPUT);
	g_autoptr(bpv_window) next = NULL;

	EXPECT_EQ(BPV_END_NO_SAMPLES, cut->info.end);
	EXPECT_GT(cut->info.count, cut->info.edge);
	EXPECT_TRUE(EVENTUALLY(status_of(INPUT).state == BPV_STATE_GONE));
	EXPECT_BOOTS(INPUT, 1);

	board_set_up(RATE_HZ);
	power_on();
	next = power_off();
	EXPECT_EQ(BPV_END_POWER_LOST, next->info.end);
	EXPECT_EQ(0, count_gaps(next));
	EXPECT_BOOTS(INPUT, 2);
}

TEST_F_TIMEOUT(windows, survive_removal_of_the_board, 2 * PATIENCE_S)
{
	power_on();
	model("present 0");
	expect_recovery(_metadata);
}

TEST_F_TIMEOUT(windows, survive_unbinding_of_the_driver, 2 * PATIENCE_S)
{
	power_on();
	board_bind(false);
	expect_recovery(_metadata);
}

TEST_HARNESS_MAIN
