// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What loggers do to time, and which holes a boot may have. All loggers here are simulated. */
#include "detect/fault.h"
#include "unit/reading.h"

#define SEEDS 20

static GString *new_log(void)
{
	return g_string_new("time_s,power_W\n");
}

static void log_row(GString *log, double time_s, double value)
{
	g_string_append_printf(log, "%.6f,%.4f\n", time_s, value);
}

static size_t count_missing(const samples *read)
{
	size_t missing = 0;

	for (size_t i = 0; i < read->values->len; i++)
		missing += !!isnan(sample(read, i));
	return missing;
}

/* Each reading is its own number, so that its place shows. */
static void assert_in_place(const samples *read, double rate_hz, size_t count, double tolerance)
{
	double stretch = rate_hz / read->signal.rate_hz;

	assert_no_error(read);
	assert_float_equal(stretch, 1, 0.01);
	assert_float_equal(read->values->len * stretch, count, tolerance + 1e-3);
	for (size_t i = 0; i < read->values->len; i++)
		if (fabs(sample(read, i) - i * stretch) > tolerance + 1e-3)
			fail_msg("sample %zu is reading %g", i, sample(read, i));
}

static void a_steady_clock_shows_each_lost_reading(void **state)
{
	g_autoptr(GString) log = new_log();
	g_auto(samples) read = { 0 };

	for (int i = 0; i < 30000; i++)
		if (i != 100 && i != 8192 && (i < 20000 || i >= 20012))
			log_row(log, i / 1e3, i);
	read = read_text(log->str);
	assert_in_place(&read, 1000, 30000, 0);
	assert_int_equal(count_missing(&read), 14);
}

static void a_late_reading_is_no_hole_but_a_stall_is(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GString) log = new_log();
		g_auto(samples) read = { 0 };

		for (int i = 0; i < 3000; i++)
			if (i < 2000 || i >= 2010)
				log_row(log, (i + g_rand_double(random) * 0.9) / 100, i);
		read = read_text(log->str);
		assert_in_place(&read, 100, 3000, 4);
		assert_in_range(count_missing(&read), 8, 12);
	}
}

static void batches_are_spread_and_a_lost_one_is_a_hole(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GString) log = new_log();
		const int size = 8 << seed % 8, batches = 40 + 20000 / size, lost = batches - 9;
		g_auto(samples) read = { 0 };
		double stamp_s = 0;

		for (int batch = 0; batch < batches; batch++) {
			/* Once the host stalls, and then finds three batches waiting. */
			double late = batch == lost + 4 ? 2 : g_rand_double(random) / 20;

			stamp_s = fmax(stamp_s, (batch + 1 + late) * size / 1e3);
			for (int i = 0; i < size && batch != lost; i++)
				log_row(log, stamp_s += 1e-5, batch * size + i);
		}
		read = read_text(log->str);
		assert_in_place(&read, 1000, (size_t)batches * size, 2 + size / 2.0);
		assert_in_range(count_missing(&read), size / 2, 3 * size / 2);
	}
}

static void times_rounded_to_the_second_are_spread(void **state)
{
	g_autoptr(GString) log = new_log();
	g_auto(samples) read = { 0 };

	for (int i = 0; i < 3003; i++)
		log_row(log, floor(0.6 + i / 7.5), i);
	read = read_text(log->str);
	assert_in_place(&read, 7.5, 3003, 3);
	assert_int_equal(count_missing(&read), 0);
}

static void separate_captures_are_no_batches(void **state)
{
	g_autoptr(GString) log = new_log();
	g_auto(samples) read = { 0 };

	for (int i = 0; i < 8 * 30000; i++)
		if (i % 30000 < 500)
			log_row(log, i / 1e3, i);
	read = read_text(log->str);
	assert_in_place(&read, 1000, 7 * 30000 + 500, 0);
}

static void a_clock_that_steps_back_leaves_a_hole(void **state)
{
	g_autoptr(GString) stepped = new_log(), wrong_row = new_log();
	g_auto(samples) step = { 0 }, row = { 0 };

	for (int i = 0; i < 200; i++) {
		log_row(stepped, i < 120 ? i : i - 3600, i + (i >= 120));
		log_row(wrong_row, i == 120 ? 3 : i, i);
	}
	step = read_text(stepped->str);
	row = read_text(wrong_row->str);
	assert_in_place(&step, 1, 201, 0);
	assert_true(isnan(sample(&step, 120)) && count_missing(&step) == 1);
	assert_in_place(&row, 1, 200, 0.5);
}

/* Reading i is i, and a little noise. The polls stall for 0.45 s after 10 s. */
static GString *poll_meter(int seed, double meter_hz, double poll_hz)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	GString *log = new_log();
	double time_s = 0;

	while (time_s < 20) {
		double reading = floor(time_s * meter_hz);

		if (time_s < 10 || time_s > 10.45)
			log_row(log, time_s, reading + sin(reading * reading) / 4);
		time_s += g_rand_double_range(random, 0.8, 1.2) / poll_hz;
	}
	return log;
}

static void a_polled_meter_is_read_at_its_own_rate(void **state)
{
	static const double rates_hz[][2] = { { 5, 250 }, { 10, 45 }, { 114, 400 }, { 1, 20 } };

	for (int seed = 0; seed < SEEDS; seed++) {
		double meter_hz = rates_hz[seed % 4][0];
		g_autoptr(GString) log = poll_meter(seed, meter_hz, rates_hz[seed % 4][1]);
		g_auto(samples) read = read_text(log->str);

		assert_int_equal(read.signal.timing, BPV_TIMING_POLLED);
		assert_in_place(&read, meter_hz, 20 * meter_hz, 2);
		assert_float_equal(count_missing(&read), 0.45 * meter_hz, 2);
	}
}

/* Each repeats its values, but may bring news with any reading. */
static double repeating_signal(int kind, int i, GRand *random)
{
	switch (kind) {
	case 0: /* a quiet, coarse ADC */
		return round(0.3 + 0.15 * (g_rand_double(random) + g_rand_double(random)));
	case 1: /* a ramp */
		return floor(i / 10.0);
	case 2: /* bursts */
		return i % 25 < 5;
	case 3: /* noisy bursts */
		return i % 25 < 5 ? 1 + g_rand_double(random) : 0;
	default: /* stages of any length */
		return round(10 * sin(pow(floor(i / 200.0 + sin(i / 170.0) / 2), 2)));
	}
}

static void other_repeats_keep_the_full_rate(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GString) log = new_log();
		g_auto(samples) read = { 0 };

		for (int i = 0; i < 8000; i++)
			log_row(log, i / 1e3, repeating_signal(seed % 5, i + 97 * seed, random));
		read = read_text(log->str);
		assert_float_equal(read.signal.rate_hz, 1000, 0);
	}
}

static void values_reported_on_change_are_held(void **state)
{
	g_autoptr(GString) log = new_log();
	g_auto(samples) read = { 0 };
	g_auto(samples) named = read_text("entity_id,state,last_changed\n"
					  "plug,unknown,2024-05-06T09:59:00Z\n"
					  "plug,0,2024-05-06T10:00:00Z\n"
					  "plug,unavailable,2024-05-06T10:00:21Z\n"
					  "plug,0,2024-05-06T10:00:40Z\n"
					  "plug,9,2024-05-06T10:01:00Z\n"
					  "plug,8,2024-05-06T10:01:02Z\n"
					  "plug,7,2024-05-06T10:01:04Z\n");

	for (int i = 0; i < 60; i++)
		log_row(log, 2 * (i + floor(i / 20.0) * 10000 + !!(i % 20) * 300),
			i % 20 ? 50 + i % 3 : 0);
	read = read_text(log->str);
	assert_float_equal(read.signal.rate_hz, 0.5, 0);
	assert_int_equal(count_missing(&read), 0);
	assert_true(sample(&read, 300) == 0 && sample(&read, 301) == 51);
	assert_true(sample(&read, 10019) == 51 && sample(&read, 10020) == 0);

	assert_no_error(&named);
	assert_int_equal(named.values->len, 33);
	for (size_t i = 0; i < 30; i++)
		assert_true(i > 10 && i < 20 ? isnan(sample(&named, i)) : sample(&named, i) == 0);
}

/* A boot of 1,000 samples after a @lead, with @count gaps of @length, @step apart, from @first. */
static bool has_gap_fault(size_t lead, long first, size_t length, size_t count, size_t step)
{
	g_autoptr(bpv_boot) boot = bpv_boot_new("", lead + 1000, 100);
	struct bpv_finding fault;

	boot->edge = lead;
	memset(boot->samples, 0, boot->count * sizeof(float));
	for (size_t i = 0; i < count * length; i++)
		boot->samples[lead + first + i / length * step + i % length] = NAN;
	return bpv_find_gap(boot, 10, &fault);
}

static void only_short_holes_are_judged_around(void **state)
{
	assert_false(has_gap_fault(50, 500, 10, 1, 0));
	assert_true(has_gap_fault(50, 500, 15, 1, 0));
	assert_true(has_gap_fault(50, 100, 3, 5, 100));
	assert_false(has_gap_fault(50, 100, 2, 40, 20));
	assert_true(has_gap_fault(50, 0, 2, 300, 3));
	/* At the edge, the part before it counts too. Before the edge, nothing does. */
	assert_false(has_gap_fault(50, -5, 10, 1, 0));
	assert_true(has_gap_fault(50, -20, 21, 1, 0));
	assert_false(has_gap_fault(50, -40, 30, 1, 0));
	assert_true(has_gap_fault(0, 0, 1, 1, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_clock_shows_each_lost_reading),
		cmocka_unit_test(a_late_reading_is_no_hole_but_a_stall_is),
		cmocka_unit_test(batches_are_spread_and_a_lost_one_is_a_hole),
		cmocka_unit_test(times_rounded_to_the_second_are_spread),
		cmocka_unit_test(separate_captures_are_no_batches),
		cmocka_unit_test(a_clock_that_steps_back_leaves_a_hole),
		cmocka_unit_test(a_polled_meter_is_read_at_its_own_rate),
		cmocka_unit_test(other_repeats_keep_the_full_rate),
		cmocka_unit_test(values_reported_on_change_are_held),
		cmocka_unit_test(only_short_holes_are_judged_around),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
