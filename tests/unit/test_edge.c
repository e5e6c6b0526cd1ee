// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The edge code that bpv.ko and libbpv share. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "capture/edge.h"

#define SPAN 51
#define THRESHOLD 100
#define REARM 50

static struct bpv_edge edge;
static uint8_t history[SPAN];
static size_t position, edge_at;

/* Holds a @level, and returns the one event that it causes. */
static enum bpv_edge_event hold(int32_t level, size_t count)
{
	enum bpv_edge_event seen = BPV_EDGE_NONE;

	for (; count--; position++) {
		enum bpv_edge_event event = bpv_edge_step(&edge, level);

		if (event) {
			assert_int_equal(seen, BPV_EDGE_NONE);
			seen = event;
			edge_at = position - bpv_edge_delay(&edge);
		}
	}
	return seen;
}

static int set_up(void **state)
{
	position = 0;
	bpv_edge_init(&edge, history, SPAN);
	bpv_edge_set_levels(&edge, THRESHOLD, REARM, false);
	return 0;
}

static void the_span_is_50_ms_and_odd(void **state)
{
	assert_int_equal(bpv_edge_span(0), 3);
	assert_int_equal(bpv_edge_span(60), 3);
	assert_int_equal(bpv_edge_span(100), 5);
	assert_int_equal(bpv_edge_span(10000), 501);
}

static void steps_are_dated_to_the_sample(void **state)
{
	assert_int_equal(hold(0, 1000), BPV_EDGE_FOUND_OFF);
	assert_int_equal(hold(THRESHOLD + 1, 500), BPV_EDGE_RISE);
	assert_int_equal(edge_at, 1000);
	assert_int_equal(hold(REARM, 500), BPV_EDGE_DROP);
	assert_int_equal(edge_at, 1500);
}

static void spikes_and_dips_are_no_events(void **state)
{
	hold(0, 100);
	assert_false(hold(INT32_MAX, SPAN / 2) || hold(INT32_MIN, SPAN) || hold(THRESHOLD, 500));
	assert_int_equal(hold(200, 100), BPV_EDGE_RISE);
	assert_false(hold(0, SPAN / 2) || hold(200, SPAN) || hold(REARM + 1, 500) ||
		     hold(200, 500));
}

static void a_running_device_is_not_booting(void **state)
{
	assert_false(hold(0, 5));
	assert_int_equal(hold(200, 500), BPV_EDGE_FOUND_ON);
	assert_int_equal(hold(0, 500), BPV_EDGE_DROP);
	bpv_edge_restart(&edge);
	assert_int_equal(hold(200, 500), BPV_EDGE_FOUND_ON);
}

static void a_reversed_sensor_mirrors_it(void **state)
{
	bpv_edge_set_levels(&edge, -THRESHOLD, -REARM, true);
	assert_int_equal(hold(-REARM, 100), BPV_EDGE_FOUND_OFF);
	assert_false(hold(-THRESHOLD, 100) || hold(INT32_MAX, 100));
	assert_int_equal(hold(-THRESHOLD - 1, 100), BPV_EDGE_RISE);
	assert_int_equal(edge_at, 300);
	assert_false(hold(-REARM - 1, 100));
	assert_int_equal(hold(-REARM, 100), BPV_EDGE_DROP);
}

static void new_levels_are_no_boot_and_the_same_lose_none(void **state)
{
	hold(40, 100);
	bpv_edge_set_levels(&edge, 30, 20, false);
	assert_int_equal(hold(40, 100), BPV_EDGE_FOUND_ON);
	assert_int_equal(hold(0, 100), BPV_EDGE_DROP);
	assert_false(hold(40, 10));
	bpv_edge_set_levels(&edge, 30, 20, false);
	assert_int_equal(hold(40, 100), BPV_EDGE_RISE);
	assert_int_equal(edge_at, 300);
}

static void fill_randomly(GRand *rand, int32_t *samples, size_t count)
{
	for (size_t i = 0; i < count;) {
		int32_t level = g_rand_int_range(rand, -50, 200),
			noise = 1 << g_rand_int_range(rand, 0, 9);
		size_t length = g_rand_int_range(rand, 1, 1 << g_rand_int_range(rand, 1, 13));

		for (; length-- && i < count; i++)
			samples[i] = level + g_rand_int_range(rand, -noise, noise);
	}
}

static void blocks_give_the_events_of_single_steps(void **state)
{
	static int32_t samples[100000];
	size_t events = 0;

	for (uint32_t seed = 0; seed < 60; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		uint32_t span = bpv_edge_span(1 << seed % 16);
		g_autofree uint8_t *one = g_malloc(span), *other = g_malloc(span);
		struct bpv_edge stepped, scanned;

		fill_randomly(rand, samples, G_N_ELEMENTS(samples));
		bpv_edge_init(&stepped, one, span);
		bpv_edge_init(&scanned, other, span);
		bpv_edge_set_levels(&stepped, THRESHOLD, seed % 3 ? REARM : 150, !(seed % 3));
		bpv_edge_set_levels(&scanned, THRESHOLD, seed % 3 ? REARM : 150, !(seed % 3));
		for (size_t i = 0; i < G_N_ELEMENTS(samples);) {
			size_t count = g_rand_int_range(rand, 1, 3000);
			enum bpv_edge_event event;
			size_t end =
				i + bpv_edge_scan(&scanned, samples + i,
						  MIN(count, G_N_ELEMENTS(samples) - i), &event);

			for (; i < end; i++)
				if (bpv_edge_step(&stepped, samples[i]) !=
				    (i + 1 == end ? event : BPV_EDGE_NONE))
					fail_msg("seed %u, sample %zu", seed, i);
			events += event != BPV_EDGE_NONE;
		}
	}
	assert_true(events > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_span_is_50_ms_and_odd),
		cmocka_unit_test_setup(steps_are_dated_to_the_sample, set_up),
		cmocka_unit_test_setup(spikes_and_dips_are_no_events, set_up),
		cmocka_unit_test_setup(a_running_device_is_not_booting, set_up),
		cmocka_unit_test_setup(a_reversed_sensor_mirrors_it, set_up),
		cmocka_unit_test_setup(new_levels_are_no_boot_and_the_same_lose_none, set_up),
		cmocka_unit_test(blocks_give_the_events_of_single_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
