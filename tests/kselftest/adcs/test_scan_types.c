// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whatever the layout of a scan, a window holds the values that the ADC measured. */
#include <kselftest_harness.h>

#include "kselftest/lib/scene.h"
#include "reader.h"

#define SAMPLES 200
#define LENGTH_S 0.25

/* Codes that are all different and above @low, and that reach @high. */
static void play_codes(unsigned int input, int64_t low, int64_t high, int64_t *codes)
{
	int32_t samples[SAMPLES];

	for (int i = 0; i < SAMPLES; i++) {
		codes[i] = high - (high - low) * ((i * 37 + input) % SAMPLES) / (SAMPLES + 1);
		samples[i] = (int32_t)codes[i];
	}
	mock_play("adc", input, samples, SAMPLES);
}

static double value_at(const struct bpv_window *window, size_t index)
{
	struct bpv_calibration calibration = bpv_format_calibration(&window->info.format);

	return calibration.zero + g_array_index(window->values, int32_t, index) * calibration.step;
}

FIXTURE(type){};
FIXTURE_SETUP(type)
{
	scene_clear();
}
FIXTURE_TEARDOWN(type)
{
}

FIXTURE_VARIANT(type)
{
	const char *type;
	int64_t lowest, highest;
	double scale, offset;
};

#define TYPE(name, ...)                 \
	FIXTURE_VARIANT_ADD(type, name) \
	{                               \
		__VA_ARGS__             \
	}

TYPE(u8, "le:u8/8>>0", 0, 255, 12.890625, 0);
TYPE(s8, "le:s8/8>>0", -128, 127, 1, 0);
TYPE(u10_high_bits, "be:u10/16>>6", 0, 1023, 3.22265625, -512);
TYPE(s12_middle_bits, "be:s12/16>>2", -2048, 2047, 0.5, -12.5);
TYPE(s12_cpu_order, "ce:s12/16>>4", -2048, 2047, 1, 0.25);
TYPE(u16, "le:u16/16>>0", 0, 65535, 0.0625, -32768);
TYPE(s24_high_bits, "be:s24/32>>8", -8388608, 8388607, 0.000298023, 0);
TYPE(u24, "le:u24/32>>0", 0, 16777215, 0.000149011, -0.5);
TYPE(s32, "be:s32/32>>0", INT32_MIN, INT32_MAX, 0.000001, 0);
TYPE(u32, "le:u32/32>>0", 0, UINT32_MAX, 0.000001, 0);
TYPE(s28_in_64, "be:s28/64>>20", -134217728, 134217727, 0.00001, 7);

TEST_F(type, decodes)
{
	g_autofree char *options = g_strdup_printf("type=%s scale=%.9f offset=%.9f", variant->type,
						   variant->scale, variant->offset);
	double volts = variant->scale / 1000, offset = variant->offset;
	int64_t middle = (variant->lowest + variant->highest) / 2, codes[SAMPLES];
	struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = LENGTH_S };
	g_autoptr(bpv_window) window = NULL;
	struct bpv_calibration calibration;

	mock_adc_add("adc", options);
	mock_play_level("adc", 0, (int32_t)variant->lowest, 1);
	mock_wait_played("adc", 0);
	scene_watch("device", &settings, (middle + offset) * volts);
	play_codes(0, middle + 2, variant->highest, codes);
	window = scene_take_window("device");

	ASSERT_GE(window->values->len, window->info.edge + SAMPLES);
	EXPECT_NEAR((variant->lowest + offset) * volts, value_at(window, window->info.edge - 1),
		    volts / 100);
	for (int i = 0; i < SAMPLES && __test_passed(_metadata); i++)
		EXPECT_NEAR((codes[i] + offset) * volts, value_at(window, window->info.edge + i),
			    volts / 100);

	calibration = bpv_format_calibration(&window->info.format);
	EXPECT_EQ(BPV_UNIT_VOLT, calibration.unit);
	EXPECT_NEAR((variant->lowest + offset) * volts, calibration.clip_low, 1e-5);
	EXPECT_NEAR((variant->highest + offset) * volts, calibration.clip_high, 1e-5);
}

/* Checks that the watch's next window holds @codes, in millivolts, a millisecond apart. */
static void expect_codes(struct __test_metadata *_metadata, const char *name, const int64_t *codes)
{
	g_autoptr(bpv_boot) boot = scene_take_boot(name);

	EXPECT_NEAR(1000, boot->rate_hz, 20);
	for (int i = 0; i < SAMPLES && __test_passed(_metadata); i++)
		EXPECT_NEAR(codes[i] / 1000.0, scene_level_at(boot, i / boot->rate_hz), 1e-4);
}

static const char *const channels[] = { "voltage0", "voltage1", "voltage2", "voltage3" };

#define for_each_set_bit(bit, mask) for (int(bit) = -1; ((bit) = g_bit_nth_lsf(mask, bit)) >= 0;)

static void check_mask(struct __test_metadata *_metadata, unsigned int mask)
{
	int64_t codes[G_N_ELEMENTS(channels)][SAMPLES];

	for_each_set_bit(i, mask) {
		struct bpv_watch_settings settings = { "adc", channels[i], .length_s = LENGTH_S };

		mock_play_level("adc", i, 0, 1);
		scene_add_watch(channels[i], &settings, 0.02);
	}
	for_each_set_bit(i, mask)
		scene_await_off(channels[i]);
	for_each_set_bit(i, mask)
		play_codes(i, 30, 250, codes[i]);
	for_each_set_bit(i, mask)
		expect_codes(_metadata, channels[i], codes[i]);
	for_each_set_bit(i, mask) {
		ASSERT_TRUE(bpv_netlink_delete_watch(scene_verifier(), channels[i], false, NULL));
	}
}

FIXTURE(padding){};
FIXTURE_SETUP(padding)
{
	scene_clear();
}
FIXTURE_TEARDOWN(padding)
{
}
FIXTURE_VARIANT(padding)
{
	int timestamps;
};
FIXTURE_VARIANT_ADD(padding, stamped){ 1 };
FIXTURE_VARIANT_ADD(padding, unstamped){ 0 };

TEST_F_TIMEOUT(padding, every_mask, 120)
{
	g_autofree char *options = g_strdup_printf(
		"channels=4 type=le:u8/8>>0,be:s24/32>>4,le:u12/16>>1,be:u8/8>>0 timestamps=%d",
		variant->timestamps);

	mock_adc_add("adc", options);
	for (unsigned int mask = 1; mask < 1U << G_N_ELEMENTS(channels); mask++) {
		check_mask(_metadata, mask);
		ASSERT_TRUE(__test_passed(_metadata)) TH_LOG("with the mask %#x", mask);
	}
}

/* The reader moves bpv's channels apart, and the timestamp away from them. */
TEST(reader_widens_the_scan)
{
	static const unsigned int inputs[] = { 1, 3 };
	int64_t codes[G_N_ELEMENTS(inputs)][SAMPLES];

	scene_clear();
	mock_adc_add("adc", "channels=8 type=le:u8/8>>0,le:u12/16>>1,be:s24/32>>4,le:s16/16>>0");
	for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
		struct bpv_watch_settings settings = { "adc", channels[inputs[i]],
						       .length_s = LENGTH_S };

		scene_watch(settings.channel, &settings, 0.02);
	}
	stalled_reader_start("adc");
	g_usleep(G_USEC_PER_SEC);
	for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
		play_codes(inputs[i], 30, 250, codes[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
		expect_codes(_metadata, channels[inputs[i]], codes[i]);
	EXPECT_EQ(BPV_TIME_DRIVER, scene_status("voltage1").time_source);

	/* Nothing may leak although the core, and not bpv, takes the buffer away. */
	mock_adc_remove("adc");
	EXPECT_TRUE(EVENTUALLY(scene_status("voltage1").state == BPV_STATE_GONE));
}

TEST(reader_that_came_first_keeps_its_clock)
{
	struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = LENGTH_S };
	int64_t codes[SAMPLES];

	scene_clear();
	mock_adc_add("adc", "channels=8");
	stalled_reader_start("adc");
	scene_watch("device", &settings, 0.02);
	play_codes(0, 30, 250, codes);
	expect_codes(_metadata, "device", codes);
	EXPECT_EQ(BPV_TIME_COUNTED, scene_status("device").time_source);
	stalled_reader_stop("adc");
	EXPECT_TRUE(EVENTUALLY(scene_status("device").time_source == BPV_TIME_DRIVER));
}

TEST_HARNESS_MAIN
