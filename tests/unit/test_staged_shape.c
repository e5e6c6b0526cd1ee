// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Changes that only a stage's shape tells from what a good boot may do. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/judge.h"
#include "stages/trace.h"
#include "stairs.h"

#define MOST_STAGES 64
#define IDLE 0.8
#define RAMP_STEPS 30
#define LOOP_TURNS 6

struct firmware {
	struct stage stages[MOST_STAGES];
	int count;
};

static const struct board board = {
	200,
	.idle_level = IDLE,
	.noise = 0.02,
	.jitter = 0.01,
	.rest_jitter = 0.3,
	.extraction = { 0.3, 0.2, .window_s = 45 },
};

static void append(struct firmware *firmware, double seconds, double level)
{
	firmware->stages[firmware->count++] = (struct stage){ seconds, level };
}

static struct firmware opening(void)
{
	return (struct firmware){
		{ { 1, 0.6 }, { 2, 1.1 }, { 1.5, 0.9 }, { 3, 1.25 }, { 2, 0.95 }, { 2.5, 1.3 } }, 6
	};
}

static int count_on(const struct board *tried, const struct bpv_model *model,
		    const struct firmware *firmware)
{
	int count = 0;

	assert_non_null(model);
	for (int b = 0; b < TRIED_BOOTS; b++) {
		g_autoptr(bpv_boot) boot = play(tried, firmware->stages, TRAINING_BOOTS + b);
		struct bpv_verdict verdict;

		bpv_judge(model, boot, &verdict);
		count += verdict.result == BPV_ANOMALOUS;
	}
	return count;
}

static int count_anomalous(const struct bpv_model *model, const struct firmware *firmware)
{
	return count_on(&board, model, firmware);
}

/* The wait hides the time that is added, and the ramp has the level later on. */
static struct firmware ramp_after_a_wait(double added_s)
{
	struct firmware firmware = opening();

	append(&firmware, 2, IDLE);
	for (int step = 1; step <= RAMP_STEPS; step++) {
		append(&firmware, 0.3, IDLE + 0.005 * step);
		if (added_s && step == RAMP_STEPS / 4)
			append(&firmware, added_s, IDLE + 0.12);
	}
	append(&firmware, 3, 1.2);
	return firmware;
}

static void catches_a_level_that_is_out_of_place(void **state)
{
	struct firmware good = ramp_after_a_wait(0), changed = ramp_after_a_wait(0.3);

	*state = learn(&board, good.stages);
	assert_int_equal(count_anomalous(*state, &good), 0);
	assert_in_range(count_anomalous(*state, &changed), TRIED_BOOTS - 2, TRIED_BOOTS);
}

static void takes_no_burst_for_the_end_of_a_boot(void **state)
{
	struct firmware good = opening(), bursting;

	append(&good, 5, 0.9);
	bursting = good;
	append(&bursting, 0.08, 1.05);
	append(&bursting, 0.8, IDLE + 0.001);
	append(&bursting, 0.15, 0.9);
	/* The good boots show that the idle device has bursts. */
	append(&good, 0.9, IDLE);
	append(&good, 0.03, 0.9);
	*state = learn(&board, good.stages);
	assert_int_equal(count_anomalous(*state, &bursting), 0);
}

/* Ten boots all took three polls, at the idle level. */
static void passes_a_poll_fewer_of_a_timer(void **state)
{
	struct board timed = board;
	struct firmware firmware = opening();
	struct stage *wait = &firmware.stages[firmware.count];

	timed.rest_jitter = 0;
	timed.idle_level = 0.95;
	append(&firmware, 1.8, timed.idle_level);
	append(&firmware, 3, 1.2);
	append(&firmware, 2, 0.6);
	*state = learn(&timed, firmware.stages);
	wait->seconds = 1.2;
	assert_int_equal(count_on(&timed, *state, &firmware), 0);
	wait->seconds = 0.3;
	assert_int_equal(count_on(&timed, *state, &firmware), TRIED_BOOTS);
}

/* No landmark parts the wait from the code after it, whose jitter hides that it is on a timer. */
static void passes_a_poll_fewer_within_a_stage(void **state)
{
	struct firmware firmware = opening();
	struct stage *wait = &firmware.stages[firmware.count];

	append(&firmware, 1.8, 0.9);
	for (int step = 1; step <= RAMP_STEPS; step++)
		append(&firmware, 0.1, 0.9 + 0.01 * step);
	append(&firmware, 3, 1.4);
	append(&firmware, 2, 0.6);
	*state = learn(&board, firmware.stages);
	wait->seconds = 1.2;
	assert_int_equal(count_anomalous(*state, &firmware), 0);
}

/* Drift has levelled the small step from the wait to the code after it. */
static void passes_a_longer_wait_that_lacks_a_faint_landmark(void **state)
{
	struct firmware firmware = opening();
	struct stage *wait = &firmware.stages[firmware.count];

	append(&firmware, 2, 0.68);
	append(&firmware, 2, 0.7);
	append(&firmware, 3, 1.4);
	append(&firmware, 2, 0.6);
	*state = learn(&board, firmware.stages);
	wait[0] = (struct stage){ 2.6, 0.69 };
	wait[1].level = 0.69;
	assert_int_equal(count_anomalous(*state, &firmware), 0);
}

/* A wait, and services at the @levels. The last of those takes @added_s longer. */
static struct firmware with_services(double wait_s, const double *levels, double added_s)
{
	struct firmware firmware = opening();

	append(&firmware, 6, 1.1);
	append(&firmware, wait_s, 0.9);
	for (; *levels; levels++)
		append(&firmware, 0.7 + (levels[1] ? 0 : added_s), *levels);
	return firmware;
}

/* The services race, so they are in one stage with the wait. */
static void lets_a_longer_wait_excuse_no_other_level(void **state)
{
	static const double levels[] = { 1.4, 0.6, 1.25, 0 }, raced[] = { 0.6, 1.25, 1.4, 0 };
	struct firmware waits = with_services(2.6, levels, 0);
	struct firmware changed = with_services(2.6, levels, 0.5);

	*state = learn_modes(&board, with_services(2, levels, 0).stages,
			     with_services(2, raced, 0).stages);
	assert_int_equal(count_anomalous(*state, &waits), 0);
	assert_int_equal(count_anomalous(*state, &changed), TRIED_BOOTS);
}

/* The service that now comes last draws about what idling does, so the boot seems to end sooner. */
static void passes_a_new_order_that_moves_every_late_landmark(void **state)
{
	struct firmware good = with_services(2, (double[]){ 1.3, 0.81, 1.4, 1.15, 0 }, 0);
	struct firmware swapped = with_services(2, (double[]){ 1.3, 1.4, 1.15, 0.81, 0 }, 0);
	struct firmware changed = with_services(2, (double[]){ 1.3, 1.4, 1.55, 0.81, 0 }, 0);

	*state = learn(&board, good.stages);
	assert_int_equal(count_anomalous(*state, &swapped), 0);
	assert_int_equal(count_anomalous(*state, &changed), TRIED_BOOTS);
}

/* A median leaps to whichever level has the most blocks in its window. */
static void keeps_a_fine_texture_between_its_levels(void **state)
{
	float values[40], smooth[40], trimmed[40];

	for (int j = 0; j < 40; j++)
		values[j] = 1 + j % 2;
	bpv_running_median(values, 40, 7, smooth, trimmed);
	for (int j = 3; j < 37; j++) {
		assert_float_equal(fabsf(smooth[j] - 1.5f), 0.5, 1e-6);
		assert_float_equal(fabsf(trimmed[j] - 1.5f), 1.0 / 6, 1e-6);
	}
}

static void passes_a_hole_that_hides_a_pulse(void **state)
{
	struct board exact = board;
	struct firmware firmware = { { { 3, 0.9 }, { 0.1, 1.3 }, { 9, 0.9 }, { 3, 1.2 } }, 4 };

	exact.jitter = 0;
	*state = learn(&exact, firmware.stages);
	for (int from = 0; from < 12; from++) {
		g_autoptr(bpv_boot) boot = play(&exact, firmware.stages, TRAINING_BOOTS + from);
		struct bpv_verdict verdict;

		for (int i = from; i < from + 12; i++)
			boot->samples[boot->edge + 3 * (int)exact.rate_hz + i] = NAN;
		bpv_judge(*state, boot, &verdict);
		assert_int_equal(verdict.result, BPV_NOMINAL);
	}
}

static struct firmware with_pulse(double level)
{
	return (struct firmware){
		{ { 1, 0.6 }, { 3, 0.9 }, { 0.2, level }, { 9, 0.9 }, { 3, 1.2 } }, 5
	};
}

static void catches_a_pulse_although_the_good_boots_have_holes(void **state)
{
	struct firmware good = with_pulse(0.9), changed = with_pulse(1.05);
	struct board stalling = board;

	stalling.holes = 8;
	*state = learn(&stalling, good.stages);
	assert_int_equal(count_on(&stalling, *state, &good), 0);
	assert_int_equal(count_anomalous(*state, &changed), TRIED_BOOTS);
}

static struct firmware with_check(double check_s, bool swapped)
{
	struct firmware firmware = { { { 0.5, 0.6 }, { 0.7, 0.9 }, { 0.8, 0.7 } }, 3 };

	if (check_s)
		append(&firmware, check_s, 1.5);
	for (int turn = 0; turn < 4; turn++) {
		append(&firmware, 3, 1.05 + 0.1 * (swapped && turn > 1 ? 5 - turn : turn));
		append(&firmware, 1 + 0.3 * turn, 0.95 - 0.02 * turn);
	}
	return firmware;
}

/* The levels of the window's first quarter then give no gain between the two. */
static void keeps_the_landmarks_of_a_mode_that_parts_early(void **state)
{
	*state = learn_modes(&board, with_check(0, false).stages, with_check(4, false).stages);
	for (int check_s = 0; check_s <= 4; check_s += 4) {
		struct firmware good = with_check(check_s, false),
				changed = with_check(check_s, true);

		assert_int_equal(count_anomalous(*state, &good), 0);
		assert_int_equal(count_anomalous(*state, &changed), TRIED_BOOTS);
	}
}

/* They take no more time, and the time at each level stays the same. */
static void catches_two_stages_that_change_places(void **state)
{
	struct firmware good = with_check(0, false), changed = good;

	changed.stages[5] = good.stages[7];
	changed.stages[7] = good.stages[5];
	*state = learn(&board, good.stages);
	assert_int_equal(count_anomalous(*state, &changed), TRIED_BOOTS);
}

/* Were the landmark between them a look-alike, the wait's jitter would hide the change. */
static void keeps_a_precise_stage_precise_beside_a_wait(void **state)
{
	struct firmware firmware = opening();
	struct stage *precise = &firmware.stages[firmware.count - 1];
	struct board exact = board;

	exact.jitter = 0.001;
	exact.idle_level = 0.92;
	append(&firmware, 2, exact.idle_level);
	append(&firmware, 3, 1.2);
	append(&firmware, 2, 0.6);
	append(&firmware, 3, 1.4);
	*state = learn(&exact, firmware.stages);
	assert_int_equal(count_on(&exact, *state, &firmware), 0);
	precise->seconds += 0.1;
	assert_int_equal(count_on(&exact, *state, &firmware), TRIED_BOOTS);
}

/* A ramp leaves no landmark between them. */
static struct firmware two_waits(double first_s, double second_s)
{
	struct firmware firmware = opening();

	append(&firmware, first_s, 0.65);
	for (int step = 1; step < RAMP_STEPS; step++)
		append(&firmware, 0.1, 0.65 + 0.3 * step / RAMP_STEPS);
	append(&firmware, second_s, 0.95);
	append(&firmware, 3, 1.4);
	return firmware;
}

static void allows_for_each_wait_of_a_stage(void **state)
{
	struct firmware longer = two_waits(3, 2.3);

	*state = learn(&board, two_waits(2, 2).stages);
	assert_int_equal(count_anomalous(*state, &longer), 0);
}

static struct firmware unit(double stage_s, double loop_s, double load)
{
	struct firmware firmware = opening();

	append(&firmware, stage_s, 0.7);
	for (int turn = 0; turn < LOOP_TURNS; turn++) {
		append(&firmware, 0.6 * loop_s / LOOP_TURNS, 1 + load);
		append(&firmware, 0.4 * loop_s / LOOP_TURNS, 1.15 + load);
	}
	append(&firmware, 30, IDLE + load);
	return firmware;
}

static void lets_a_unit_differ_in_all_of_a_long_last_stage(void **state)
{
	struct firmware lab = unit(2, 4.5, 0), longer = unit(2, 6.5, 0.1),
			shorter = unit(2, 3.2, 0.1);
	struct firmware changed = unit(0.9, 4.5, 0.1);
	struct board type = board;

	type.type = true;
	*state = learn(&type, lab.stages);
	assert_int_equal(count_anomalous(*state, &longer), 0);
	assert_int_equal(count_anomalous(*state, &shorter), 0);
	assert_in_range(count_anomalous(*state, &changed), TRIED_BOOTS - 2, TRIED_BOOTS);
}

static void alarms_early_by_a_type_too(void **state)
{
	struct firmware lab = unit(2, 4.5, 0), changed = lab;
	g_autoptr(bpv_boot) boot = NULL;
	struct board type = board;

	type.type = true;
	*state = learn(&type, lab.stages);
	assert_non_null(*state);
	changed.stages[4].level *= 1.2;
	boot = play(&board, changed.stages, TRAINING_BOOTS);
	/* Another unit may draw that much in the stages around it, so it shows only after its end. */
	assert_in_range(bpv_decided_s(*state, boot), 7, 11);
	changed.stages[4].level = 1.6;
	bpv_boot_free(boot);
	boot = play(&board, changed.stages, TRAINING_BOOTS);
	assert_in_range(bpv_decided_s(*state, boot), 7, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(catches_a_level_that_is_out_of_place, forget),
		cmocka_unit_test_teardown(takes_no_burst_for_the_end_of_a_boot, forget),
		cmocka_unit_test_teardown(passes_a_poll_fewer_of_a_timer, forget),
		cmocka_unit_test_teardown(passes_a_poll_fewer_within_a_stage, forget),
		cmocka_unit_test_teardown(passes_a_longer_wait_that_lacks_a_faint_landmark, forget),
		cmocka_unit_test_teardown(lets_a_longer_wait_excuse_no_other_level, forget),
		cmocka_unit_test_teardown(passes_a_new_order_that_moves_every_late_landmark,
					  forget),
		cmocka_unit_test(keeps_a_fine_texture_between_its_levels),
		cmocka_unit_test_teardown(passes_a_hole_that_hides_a_pulse, forget),
		cmocka_unit_test_teardown(catches_a_pulse_although_the_good_boots_have_holes,
					  forget),
		cmocka_unit_test_teardown(keeps_the_landmarks_of_a_mode_that_parts_early, forget),
		cmocka_unit_test_teardown(catches_two_stages_that_change_places, forget),
		cmocka_unit_test_teardown(keeps_a_precise_stage_precise_beside_a_wait, forget),
		cmocka_unit_test_teardown(allows_for_each_wait_of_a_stage, forget),
		cmocka_unit_test_teardown(lets_a_unit_differ_in_all_of_a_long_last_stage, forget),
		cmocka_unit_test_teardown(alarms_early_by_a_type_too, forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
