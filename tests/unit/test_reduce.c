// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Mains current and bursts: recognising them, and reducing them to levels. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "capture/reduce.h"
#include "core/stats.h"
#include "extract/extractor.h"
#include "extract/step.h"
#include "extract/summary.h"

#define OFF_S 1.0
#define STAGE_S 0.6
#define LENGTH_S (4 * STAGE_S)
/* The mean of sin^24, whose root is the RMS of a rectifier's pulses of height 1. */
#define PULSE_POWER 0.161180

enum shape {
	SINE,
	PULSES,
	HALF_WAVE,
	BURSTS,
	HUMMING_DC,
	RIPPLING_DC,
};

struct wave {
	enum shape shape;
	double rate_hz, hz, offset;
	double drift; /* of the frequency, each second */
	double tail; /* the offset that an inrush leaves in a transformer */
	double limit; /* at which the sensor clips, or 0 */
};

static double load_at(double time_s)
{
	static const double stages[] = { 1, 2, 1.5, 3, 3 };

	return time_s < OFF_S ? 0 : stages[(size_t)((time_s - OFF_S) / STAGE_S)];
}

/* Each shape has the load for its RMS or its mean. */
static double draw(enum shape shape, double load, double turns)
{
	double sine = sin(2 * M_PI * turns);

	switch (shape) {
	case SINE:
		return load * M_SQRT2 * sine;
	case PULSES:
		return load * copysign(pow(sine, 12), sine) / sqrt(PULSE_POWER);
	case HALF_WAVE: /* about its mean, as a transformer gives it */
		return load * (fmax(sine, 0) - 1 / M_PI) / sqrt(0.25 - 1 / (M_PI * M_PI));
	case RIPPLING_DC:
		return load * (1 + 0.3 * sine);
	case BURSTS:
		return fmod(turns, 1) < load / 10 ? 10 : 0;
	default:
		return load + 0.3 * sine;
	}
}

static GArray *make(const struct wave *wave)
{
	GArray *samples = g_array_new(FALSE, FALSE, sizeof(float));
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (size_t i = 0; i < (OFF_S + LENGTH_S + 0.1) * wave->rate_hz; i++) {
		double time_s = i / wave->rate_hz;
		double turns = 0.3 + wave->hz * time_s * (1 + wave->drift * time_s / 2);
		float sample = wave->offset + draw(wave->shape, load_at(time_s), turns) +
			       g_rand_double_range(rand, -0.01, 0.01);

		if (time_s >= OFF_S)
			sample += wave->tail * exp((OFF_S - time_s) / 0.1);
		if (wave->limit)
			sample = CLAMP(sample, -wave->limit, wave->limit);
		g_array_append_val(samples, sample);
	}
	return samples;
}

static struct bpv_extraction survey(const struct wave *wave, const GArray *samples)
{
	struct bpv_summary *summary = bpv_summary_new(wave->rate_hz);
	struct bpv_extraction extraction = { .window_s = LENGTH_S };
	g_autoptr(GError) error = NULL;
	struct bpv_power_levels found;

	bpv_summary_add(summary, &(struct bpv_block){ .samples = (float *)samples->data,
						      .count = samples->len });
	if (!bpv_summary_find(&summary, 1, NAN, false, &extraction, &found, &error))
		fail_msg("%g Hz at %g S/s: %s", wave->hz, wave->rate_hz, error->message);
	bpv_summary_free(summary);
	return extraction;
}

/* Feeds blocks of @size, and leaves out the one that holds @gap_s, if any does. */
static struct bpv_boot *cut(const struct wave *wave, size_t size, double gap_s)
{
	g_autoptr(GArray) samples = make(wave);
	struct bpv_extraction extraction = survey(wave, samples);
	struct bpv_signal signal = { .rate_hz = wave->rate_hz,
				     .clip_low = -wave->limit ?: NAN,
				     .clip_high = wave->limit ?: NAN };
	g_autoptr(bpv_extractor) extractor = bpv_extractor_new_for(&signal, "", &extraction);
	struct bpv_block block = { 0 };
	struct bpv_boot *boot;

	for (size_t at = 0; at < samples->len; at += size) {
		if (at <= gap_s * wave->rate_hz && gap_s * wave->rate_hz < at + size) {
			block.gap = size;
			continue;
		}
		block.samples = (float *)samples->data + at;
		block.count = MIN(size, samples->len - at);
		bpv_extractor_feed(extractor, &block);
		block.gap = 0;
	}
	boot = bpv_extractor_pop(extractor);
	assert_non_null(boot);
	assert_null(bpv_extractor_pop(extractor));
	assert_int_equal(boot->end, BPV_BOOT_FULL);
	assert_float_equal(boot->start_s, OFF_S, 1.01 / boot->rate_hz);
	return boot;
}

/* Returns how many levels are missing. Those beside a step in the load are passed over. */
static size_t assert_levels(const struct bpv_boot *boot, double offset, double tolerance)
{
	size_t missing = 0;

	for (size_t i = boot->edge; i < boot->count; i++) {
		double time_s = boot->start_s + (i - boot->edge) / boot->rate_hz;
		double load = load_at(time_s + 1.5 / boot->rate_hz);

		if (isnan(boot->samples[i]))
			missing++;
		else if (load == load_at(time_s - 3.5 / boot->rate_hz))
			assert_float_equal((boot->samples[i] - offset) / load, 1, tolerance);
	}
	return missing;
}

static void mains_gives_the_rms_of_each_half_cycle(void **state)
{
	static const double rates_hz[] = { 1000, 2222, 10000, 44100, 500000 };

	for (size_t i = 0; i < 4 * G_N_ELEMENTS(rates_hz); i++) {
		double hz = i & 1 ? 60 : 50;
		struct wave wave = { i & 2 ? PULSES : SINE, rates_hz[i / 4], hz * 0.98,
				     i % 3 * 40.0, .drift = 0.01 };
		g_autoptr(bpv_boot) boot = cut(&wave, 4096, -1);

		assert_float_equal(boot->rate_hz, 2 * hz, 0);
		assert_int_equal(assert_levels(boot, 0, wave.rate_hz > 1000 ? 0.01 : 0.03), 0);
		assert_float_equal(boot->samples[0], 0.006, 0.004);
	}
}

static void blocks_change_nothing_and_a_gap_keeps_its_length(void **state)
{
	const struct wave wave = { PULSES, 4000, 60, .offset = 1 };
	g_autoptr(bpv_boot) whole = cut(&wave, 100000, -1), single = cut(&wave, 1, -1);
	g_autoptr(bpv_boot) broken = cut(&wave, 211, OFF_S + 0.2);
	size_t missing = assert_levels(broken, 0, 0.01);

	assert_memory_equal(whole->samples, single->samples, whole->count * sizeof(float));
	assert_in_range(missing, 6, 11);
	for (size_t i = 0; i < whole->count; i++)
		assert_true(isnan(broken->samples[i]) || broken->samples[i] == whole->samples[i]);
}

static void half_waves_give_the_rms_of_each_cycle(void **state)
{
	for (int hz = 50; hz <= 60; hz += 10) {
		g_autoptr(bpv_boot) boot =
			cut(&(struct wave){ HALF_WAVE, 4000, .hz = hz + 0.3 }, 4096, -1);

		assert_float_equal(boot->rate_hz, hz, 0);
		assert_int_equal(assert_levels(boot, 0, 0.01), 0);
	}
}

static void the_offset_after_an_inrush_is_no_direct_current(void **state)
{
	const struct wave wave = { PULSES, 4000, 50, .tail = 20 };
	g_autoptr(GArray) samples = make(&wave);

	assert_int_equal(survey(&wave, samples).reduction.level_hz, 100);
}

static void clipped_mains_reads_as_the_limit(void **state)
{
	g_autoptr(bpv_boot) boot = cut(&(struct wave){ SINE, 4000, 50, .limit = 4 }, 4096, -1);

	assert_float_equal(boot->clip_high, 4, 0);
	assert_float_equal(boot->samples[boot->edge + 90], 2, 0.02);
	assert_float_equal(boot->samples[boot->count - 1], 4, 0);
}

static void direct_current_with_hum_is_left_as_it_is(void **state)
{
	for (int i = 0; i < 4; i++) {
		const struct wave wave = { i & 2 ? RIPPLING_DC : HUMMING_DC, 1000,
					   .hz = i & 1 ? 60 : 50 };
		g_autoptr(GArray) samples = make(&wave);

		assert_int_equal(survey(&wave, samples).reduction.level_hz, 0);
	}
}

static void bursts_give_their_mean(void **state)
{
	static const double bursts_hz[] = { 37, 170, 730 };

	for (size_t i = 0; i < G_N_ELEMENTS(bursts_hz); i++) {
		const struct wave wave = { BURSTS, 100003, bursts_hz[i], .offset = 0.1 };
		g_autoptr(bpv_boot) boot = cut(&wave, 4096, -1);

		assert_in_range(boot->rate_hz, 20, bursts_hz[i] / 1.5);
		assert_int_equal(assert_levels(boot, wave.offset, 0.1), 0);
	}
}

static void the_largest_samples_overflow_nothing(void **state)
{
	static int32_t samples[BPV_REDUCE_MAX_SAMPLES];
	struct bpv_reducer reducer = { .step = UINT32_MAX / BPV_REDUCE_MAX_SAMPLES + 1,
				       .mains = true,
				       .clip_low = -INT32_MAX,
				       .clip_high = INT32_MAX };
	int32_t level = 0;

	for (int period = 0; period < 6; period++) {
		for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
			samples[i] = period % 2 ? BPV_REDUCE_LIMIT : -BPV_REDUCE_LIMIT;
		assert_int_equal(bpv_reduce(&reducer, samples, G_N_ELEMENTS(samples), &level),
				 G_N_ELEMENTS(samples));
	}
	assert_float_equal(level, BPV_REDUCE_LIMIT, 10);
}

static void steps_of_each_length_have_their_own_figures(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	float picks[BPV_STEPS_AT_ONCE * BPV_MAX_STEP_PICKS];
	struct bpv_summary_step steps[BPV_STEPS_AT_ONCE];

	for (size_t length = 1; length <= BPV_MAX_STEP_PICKS; length++) {
		for (size_t i = 0; i < G_N_ELEMENTS(picks); i++)
			picks[i] = g_rand_int_range(rand, -100, 100);
		picks[length - 1] = NAN;
		bpv_measure_steps(steps, BPV_STEPS_AT_ONCE, picks, length, 1000);
		for (int figure = 0; figure < BPV_STEP_FIGURES; figure++)
			assert_true(isnan(steps[0].figures[figure]));
		for (size_t i = 1; i < BPV_STEPS_AT_ONCE; i++) {
			const float *own = picks + i * length, *figures = steps[i].figures;
			double deviation = length > 1 ? bpv_deviation(own, length) : 0;

			assert_true(figures[BPV_STEP_MEDIAN] == bpv_median(own, length));
			assert_float_equal(figures[BPV_STEP_MEAN], bpv_mean(own, length), 1e-4);
			assert_float_equal(figures[BPV_STEP_DEVIATION],
					   deviation * sqrt(1 - 1.0 / length), 1e-3);
		}
	}
}

/* bpvd asks after each block, and one may end anywhere in the first step of a boot. */
static void a_step_after_hum_is_no_mains(void **state)
{
	enum {
		OFF = 2000,
		ON = 200
	};
	float samples[OFF + ON];

	for (int start = OFF - 50; start < OFF; start += 7) {
		for (int i = 0; i < OFF + ON; i++)
			samples[i] =
				(i < start ? 8e-4 : 0.05) + 2e-5 * sin(2 * G_PI * 50 * i / 1000);
		for (size_t count = OFF; count <= OFF + ON; count += 50) {
			g_autoptr(bpv_summary) summary = bpv_summary_new(1000);
			struct bpv_extraction extraction = { 0 };
			struct bpv_power_levels found;

			bpv_summary_add(summary, &(struct bpv_block){ samples, count, 0 });
			assert_false(bpv_summary_find(&summary, 1, NAN, false, &extraction, &found,
						      NULL) &&
				     extraction.reduction.mains);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mains_gives_the_rms_of_each_half_cycle),
		cmocka_unit_test(blocks_change_nothing_and_a_gap_keeps_its_length),
		cmocka_unit_test(half_waves_give_the_rms_of_each_cycle),
		cmocka_unit_test(the_offset_after_an_inrush_is_no_direct_current),
		cmocka_unit_test(clipped_mains_reads_as_the_limit),
		cmocka_unit_test(direct_current_with_hum_is_left_as_it_is),
		cmocka_unit_test(steps_of_each_length_have_their_own_figures),
		cmocka_unit_test(a_step_after_hum_is_no_mains),
		cmocka_unit_test(bursts_give_their_mean),
		cmocka_unit_test(the_largest_samples_overflow_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
