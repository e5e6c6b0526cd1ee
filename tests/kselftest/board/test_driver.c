// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The board driver by itself, through sysfs and the IIO character device. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include <kselftest_harness.h>

#include "reader.h"

#define RATE_HZ 10000
#define INTERVAL_NS (1e9 / RATE_HZ)
#define ALL_CHANNELS 0xffff
/* Two blocks and more, at any number of channels. */
#define SOME_SCANS 500
/* The model's signals for tests of the stream. */
#define COUNTER 0
#define TRUE_TIME 15

FIXTURE(driver)
{
	const char *folder;
	struct reader reader;
	struct scan last;
};

FIXTURE_SETUP(driver)
{
	self->folder = board_set_up(RATE_HZ);
	model("count %d", COUNTER);
	model("time %d %g", TRUE_TIME, 1.0 / RATE_HZ);
}

FIXTURE_TEARDOWN(driver)
{
	EXPECT_EQ(0, model_count("violations"));
}

static int try_write(const char *folder, const char *name, const char *text)
{
	return attribute_try_write(folder, name, text, strlen(text));
}

/* What a stretch of the stream showed. */
struct breaks {
	unsigned int in_time, in_count;
	int64_t lost_by_time, truly_lost; /* scans */
};

/* Reads on until @scans have come after the last of the @expected jumps in time. */
static struct breaks follow(FIXTURE_DATA(driver) * self, unsigned int expected, size_t scans)
{
	struct breaks breaks = { 0 };

	for (size_t since = 0; since < scans;) {
		g_autofree struct scan *block = reader_take(&self->reader, SOME_SCANS);

		if (!block)
			give_up("reading the buffer: %s", g_strerror(errno));
		for (const struct scan *scan = block; scan < block + SOME_SCANS; scan++) {
			const struct scan *last = &self->last;
			int64_t steps = llround((scan->time_ns - last->time_ns) / INTERVAL_NS);

			if (last->time_ns && steps != 1) {
				breaks.in_time++;
				breaks.lost_by_time += steps - 1;
				breaks.truly_lost += (uint16_t)(scan->values[TRUE_TIME] -
								last->values[TRUE_TIME] - 1);
			}
			if (last->time_ns &&
			    (uint16_t)(scan->values[COUNTER] - last->values[COUNTER]) != 1)
				breaks.in_count++;
			since += breaks.in_time >= expected;
			self->last = *scan;
		}
	}
	return breaks;
}

#define START_STREAM(mask)                                                       \
	do {                                                                     \
		ASSERT_EQ(0, reader_start(&self->reader, self->folder, (mask))); \
		follow(self, 0, SOME_SCANS);                                     \
	} while (0)

#define EXPECT_UNBROKEN(scans)                                 \
	do {                                                   \
		struct breaks seen = follow(self, 0, (scans)); \
		EXPECT_EQ(0, seen.in_time);                    \
		EXPECT_EQ(0, seen.in_count);                   \
		EXPECT_EQ(0, board_count("gap_count"));        \
	} while (0)

/*
 * One gap, at which alone the samples break, and whose size the timestamps and the driver's count
 * agree on. The size is as good as the first reading of the board's progress after the restart.
 */
#define EXPECT_ONE_GAP()                                                                       \
	do {                                                                                   \
		struct breaks seen = follow(self, 1, SOME_SCANS);                              \
		EXPECT_EQ(1, seen.in_time);                                                    \
		EXPECT_EQ(1, seen.in_count);                                                   \
		EXPECT_EQ(1, board_count("gap_count"));                                        \
		EXPECT_LE(llabs(seen.lost_by_time - board_count("lost_scan_count")),           \
			  1 + seen.lost_by_time / 100);                                        \
		EXPECT_LE(llabs(seen.lost_by_time - seen.truly_lost), RATE_HZ / 50);           \
		TH_LOG("lost %" PRId64 " scans; the driver counted %" PRId64, seen.truly_lost, \
		       board_count("lost_scan_count"));                                        \
	} while (0)

TEST_F(driver, each_input_reads_its_own_voltage)
{
	for (int channel = 0; channel < BOARD_CHANNELS; channel++) {
		g_autofree char *raw = g_strdup_printf("in_voltage%d_raw", channel);
		int code = (channel - 8) * 1001;

		model("level %d %.9f", channel, code * BOARD_VOLTS_PER_CODE);
		EXPECT_EQ(code, board_count(raw));
	}
	model("level 3 11");
	EXPECT_EQ(INT16_MAX, board_count("in_voltage3_raw"));
	model("level 3 -11");
	EXPECT_EQ(INT16_MIN, board_count("in_voltage3_raw"));
}

TEST_F(driver, every_scale_gives_true_millivolts)
{
	g_autofree char *list = attribute_read(self->folder, "in_voltage_scale_available");
	g_auto(GStrv) scales = g_strsplit(list, " ", -1);

	ASSERT_EQ(7, g_strv_length(scales));
	model("level 9 0.6");
	for (char **scale = scales; *scale; scale++) {
		double step_mv = g_ascii_strtod(*scale, NULL);
		g_autofree struct scan *scan = NULL;
		g_autofree char *shown = NULL;

		attribute_write(self->folder, "in_voltage9_scale", "%s", *scale);
		shown = attribute_read(self->folder, "in_voltage9_scale");
		EXPECT_STREQ(*scale, shown);
		EXPECT_EQ(lrint(600 / step_mv), board_count("in_voltage9_raw"));
		ASSERT_EQ(0, reader_start(&self->reader, self->folder, 1 << 9));
		scan = reader_take(&self->reader, 1);
		EXPECT_EQ(lrint(600 / step_mv), scan->values[9]);
		reader_stop(&self->reader);
	}
}

TEST_F(driver, refuses_what_the_board_cannot_do)
{
	EXPECT_EQ(-EINVAL, try_write(self->folder, "in_voltage0_scale", "0.5"));
	EXPECT_EQ(-EINVAL, try_write(self->folder, "in_voltage0_scale", "0"));
	EXPECT_EQ(-EINVAL, try_write(self->folder, "sampling_frequency", "0.5"));
	EXPECT_EQ(-EINVAL, try_write(self->folder, "sampling_frequency", "-1000"));
	EXPECT_EQ(-EINVAL, try_write(self->folder, "sampling_frequency", "1000001"));
	EXPECT_EQ(RATE_HZ, board_count("sampling_frequency"));

	/* Each ADC shares 1 MS/s among the inputs up to the highest one in use. */
	attribute_write(self->folder, "sampling_frequency", "250000");
	EXPECT_EQ(-EINVAL, reader_start(&self->reader, self->folder, 1 << 4));
}

TEST_F(driver, settings_hold_during_capture)
{
	g_autofree char *raw = g_build_filename(self->folder, "in_voltage0_raw", NULL);
	g_autofree char *text = NULL;

	START_STREAM(1 << COUNTER);
	EXPECT_EQ(-EBUSY, try_write(self->folder, "sampling_frequency", "2000"));
	EXPECT_EQ(-EBUSY, try_write(self->folder, "in_voltage0_scale", "0.75"));
	EXPECT_FALSE(g_file_get_contents(raw, &text, NULL, NULL));
	EXPECT_EQ(0, try_write(self->folder, "sampling_frequency", G_STRINGIFY(RATE_HZ)));
	EXPECT_EQ(0, try_write(self->folder, "in_voltage0_scale", "0.3125"));
	EXPECT_UNBROKEN(SOME_SCANS);
}

TEST_F(driver, any_set_of_channels_keeps_order_and_rate)
{
	static const uint16_t masks[] = { 0x0001, 0x0100, 0x0004, 0x8001, 0x2a15, ALL_CHANNELS };

	for (int channel = 0; channel < BOARD_CHANNELS; channel++)
		model("level %d %.9f", channel, -(channel + 1) * BOARD_VOLTS_PER_CODE);
	for (size_t i = 0; i < G_N_ELEMENTS(masks); i++) {
		g_autofree struct scan *scans = NULL;
		int64_t before_ns = g_get_monotonic_time() * 1000;

		model("eager %zu", i % 2);
		ASSERT_EQ(0, reader_start(&self->reader, self->folder, masks[i]));
		scans = reader_take(&self->reader, SOME_SCANS);
		EXPECT_GT(scans[0].time_ns, before_ns);
		EXPECT_LT(scans[0].time_ns, g_get_monotonic_time() * 1000);
		EXPECT_EQ(lrint(INTERVAL_NS), lrint(model_scan_interval_ns()));
		for (int scan = 0; scan < SOME_SCANS; scan++)
			for (int channel = 0; channel < BOARD_CHANNELS; channel++)
				ASSERT_EQ(masks[i] >> channel & 1 ? -(channel + 1) : 0,
					  scans[scan].values[channel]);
		reader_stop(&self->reader);
	}
}

TEST_F(driver, slow_rates_come_scan_by_scan)
{
	g_autofree struct scan *scans = NULL;

	attribute_write(self->folder, "sampling_frequency", "20");
	ASSERT_EQ(0, reader_start(&self->reader, self->folder, 1 << COUNTER));
	scans = reader_take(&self->reader, 6);
	for (int i = 1; i < 6; i++) {
		EXPECT_EQ(1, scans[i].values[COUNTER] - scans[i - 1].values[COUNTER]);
		EXPECT_EQ(1, llround((scans[i].time_ns - scans[i - 1].time_ns) * 20e-9));
	}
}

TEST_F(driver, lost_interrupts_lose_no_scan)
{
	int64_t before = model_count("lost_interrupts");

	/* The first is the one that starts DMA. */
	model("lose-interrupts 1");
	START_STREAM(ALL_CHANNELS);
	model("lose-interrupts 3");
	ASSERT_TRUE(EVENTUALLY(model_count("lost_interrupts") == before + 4));
	EXPECT_UNBROKEN(RATE_HZ);
}

TEST_F(driver, overflow_of_whole_scans_is_found_by_time)
{
	int64_t before = model_count("dropped_rows");

	START_STREAM(ALL_CHANNELS);
	model("overflow 8000");
	EXPECT_ONE_GAP();
	EXPECT_EQ(8000, model_count("dropped_rows") - before);
}

TEST_F(driver, overflow_of_one_row_is_found)
{
	START_STREAM(ALL_CHANNELS);
	model("overflow 1");
	EXPECT_ONE_GAP();
}

TEST_F(driver, padding_is_passed_over_and_counted)
{
	static const int words_between[] = { 1, 7, 1000 };
	int64_t starts, padding = model_count("padding");

	START_STREAM(ALL_CHANNELS);
	starts = model_count("starts");
	for (size_t i = 0; i < G_N_ELEMENTS(words_between); i++) {
		model("eager %zu", i % 2);
		model("pad %d", words_between[i]);
		EXPECT_UNBROKEN(4 * SOME_SCANS);
	}
	model("pad 0");
	padding = model_count("padding") - padding;
	EXPECT_LT(0, padding);
	EXPECT_TRUE(EVENTUALLY(board_count("invalid_word_count") == padding));
	EXPECT_EQ(starts, model_count("starts"));
}

TEST_F(driver, failed_conversions_cost_only_their_scans)
{
	int64_t starts;

	START_STREAM(ALL_CHANNELS);
	starts = model_count("starts");
	model("spoil 3");
	EXPECT_ONE_GAP();
	EXPECT_EQ(3, board_count("lost_scan_count"));
	EXPECT_EQ(3, board_count("invalid_word_count"));
	EXPECT_EQ(starts, model_count("starts"));
}

TEST_F(driver, board_that_stopped_is_restarted)
{
	int64_t starts;

	START_STREAM(ALL_CHANNELS);
	starts = model_count("starts");
	model("freeze 1");
	ASSERT_TRUE(EVENTUALLY(model_count("starts") > starts));
	model("freeze 0");
	EXPECT_ONE_GAP();
}

TEST_F(driver, removal_wakes_a_reader)
{
	struct scan *scans;

	START_STREAM(ALL_CHANNELS);
	model("present 0");
	while ((scans = reader_take(&self->reader, SOME_SCANS)))
		g_free(scans);
	EXPECT_EQ(ENODEV, errno);
	close(self->reader.fd);

	self->folder = board_set_up(RATE_HZ);
	self->last.time_ns = 0;
	model("count %d", COUNTER);
	START_STREAM(ALL_CHANNELS);
	EXPECT_UNBROKEN(SOME_SCANS);
}

TEST_F_TIMEOUT(driver, siblings_are_bound_and_called_untested, 4 * PATIENCE_S)
{
	static const struct {
		unsigned int id;
		const char *name;
	} siblings[] = {
		{ 0x80e8, "mpcie-ai16-16f" },
		{ 0xc0eb, "mpcie-aio16-16fds" },
		{ 0xc2ec, "pcie-adio16-16f" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(siblings); i++) {
		g_autofree char *folder = NULL;

		attribute_write("/sys/bus/pci/devices/" BOARD_SLOT, "remove", "1");
		model("id %u", siblings[i].id);
		attribute_write("/sys/bus/pci", "rescan", "1");
		folder = iio_folder(siblings[i].name);
		EXPECT_NE(NULL, folder);
		shell("dmesg | grep -q 'untested on the %s$'", siblings[i].name);
	}
}

TEST_HARNESS_MAIN
