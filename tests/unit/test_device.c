// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Random lives of a device, against the rule for `verified`. The test keeps its own account of what
 * is true, from what it did and from the stored events alone. $SEED runs one life.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/error.h"
#include "detect/detector.h"
#include "device/machine.h"
#include "gateway/record.h"

#define LIVES 100
#define MOVES 1500
#define SAMPLES 64
#define FIRMWARES 3

/* A boot's start stands for its firmware, or is 0 if it cannot be judged. So does a model's rate. */
void __wrap_bpv_judge(const struct bpv_model *model, const struct bpv_boot *boot,
		      struct bpv_verdict *verdict);
double __wrap_bpv_early_interval_s(const struct bpv_model *model);

static int firmware_of(const struct bpv_boot *boot)
{
	return boot->start_s;
}

void __wrap_bpv_judge(const struct bpv_model *model, const struct bpv_boot *boot,
		      struct bpv_verdict *verdict)
{
	bool same = firmware_of(boot) == model->rate_hz;

	*verdict = (struct bpv_verdict){ .score = same ? 0.5 : 2, .mode = -1, .gain = 1 };
	if (firmware_of(boot) && !(same && boot->end == BPV_BOOT_OPEN))
		verdict->result = same ? BPV_NOMINAL : BPV_ANOMALOUS;
}

double __wrap_bpv_early_interval_s(const struct bpv_model *model)
{
	return 1;
}

static const struct bpvd_device_settings settings = {
	.boots = 5,
	.threshold = 0.5,
	.max_length_s = 1,
	.provisional = true,
	.early_alarm = true,
	.remind_s = 1e6,
	.loop_time_s = 1,
};

struct life {
	GRand *rand;
	struct bpvd_time now;
	struct bpvd_state state;
	struct bpvd_step step;
	struct bpvd_training *training;

	/* The store. */
	json_t *record;
	GHashTable *boots;
	GPtrArray *models;
	GQueue waiting;
	bool behind;

	/* The truth. */
	int firmware;
	struct bpv_boot *running; /* NULL if it may have booted unseen */
	struct bpv_boot *undelivered; /* the source still has it */
	bool running_passed, silent, frozen, accounted;
	GHashTable *alarmed, *open, *finals;
	int awaited; /* the firmware of the release that is planned, or 0 */
	int verified_moves;
};

static bool one_in(struct life *life, int count)
{
	return !g_rand_int_range(life->rand, 0, count);
}

static struct bpvd_step *begin(struct life *life, const char *action)
{
	bpvd_step_begin(&life->step, &life->state, life->now);
	life->step.user = "operator";
	life->step.action = action;
	return &life->step;
}

static void account_for(struct life *life, const struct bpvd_event *event)
{
	const char *boot = bpv_text_at(event->fields, "boot");
	const char *verdict = bpv_text_at(event->fields, "verdict");

	if (bpv_flag_at(event->fields, "final"))
		assert_true(g_hash_table_add(life->finals, g_strdup(boot)));
	if (!g_strcmp0(verdict, "anomalous") && g_hash_table_add(life->alarmed, g_strdup(boot)))
		g_hash_table_add(life->open, g_strdup(boot));
	if (event->code == BPV_EVENT_ALARM_CLOSED &&
	    !g_str_equal(bpv_text_at(event->fields, "action"), "merged")) {
		assert_true(g_strv_contains((const char *[]){ "ack", "ack one", "accept", NULL },
					    bpv_text_at(event->fields, "action")));
		assert_true(g_hash_table_remove(life->open, boot));
	}
	if (!g_strcmp0(verdict, "nominal") && life->running &&
	    g_str_equal(boot, life->running->name))
		life->running_passed = true;
}

static int releases_done;

/* With a release planned, a boot of neither firmware is an alarm, and none is learned from. */
static void check_release(struct life *life, const struct bpvd_event *event)
{
	const struct bpvd_state *before = &life->state, *after = &life->step.state;
	const struct bpv_boot *boot =
		g_hash_table_lookup(life->boots, bpv_text_at(event->fields, "boot") ?: "");

	if (event->code == BPV_EVENT_UPDATE_DONE) {
		assert_true(life->awaited);
		assert_ptr_equal(after->retired->model, before->model);
		assert_false(bpvd_is_updating(after) || after->retired->valid_until.unix_us);
		if (!life->step.action)
			assert_int_equal(
				firmware_of(g_hash_table_lookup(life->boots, after->last.id)),
				life->awaited);
		releases_done++;
	}
	if (event->code == BPV_EVENT_UPDATE_EXPIRED)
		life->awaited = 0;
	if (!life->awaited || !bpv_flag_at(event->fields, "final") || !firmware_of(boot) ||
	    g_hash_table_contains(life->alarmed, boot->name))
		return;
	assert_false(bpv_flag_at(event->fields, "collected"));
	if (firmware_of(boot) == before->model->trained->rate_hz) {
		assert_ptr_equal(after->model, before->model);
		return;
	}
	for (size_t i = 0; i < BPVD_MAX_RETIRED && before->retired[i].model; i++)
		if (!bpvd_has_passed(before->retired[i].valid_until, life->now))
			return;
	assert_string_equal(bpv_text_at(event->fields, "verdict"),
			    firmware_of(boot) == life->awaited ? "nominal" : "anomalous");
	assert_int_equal(after->model->trained->rate_hz == life->awaited,
			 firmware_of(boot) == life->awaited ||
				 before->model->trained->rate_hz == life->awaited);
}

static void save(struct life *life)
{
	json_decref(life->record);
	life->record = bpvd_record_to_json(&life->state, &(struct bpvd_position){ 0 }, life->now);
}

/* As the gateway does, with a store that sometimes fails. */
static bool commit(struct life *life, bool accepted)
{
	struct bpvd_step *step = &life->step;
	bool stored = false;

	if (step->wants_last_boot && g_hash_table_contains(life->boots, step->state.last.id))
		bpvd_on_last_boot(step, g_hash_table_lookup(life->boots, step->state.last.id));
	bpvd_step_finish(step);
	if (!accepted || one_in(life, 25)) {
		bpvd_step_abort(step, &life->state);
		life->behind |= accepted;
	} else {
		for (size_t i = 0; i < step->events->len; i++) {
			check_release(life, &g_array_index(step->events, struct bpvd_event, i));
			account_for(life, &g_array_index(step->events, struct bpvd_event, i));
		}
		if (!bpvd_is_updating(&step->state))
			life->awaited = 0;
		if (!g_strcmp0(step->action, "ack"))
			g_hash_table_remove_all(life->open);
		if (step->new_model)
			g_ptr_array_add(life->models, bpvd_model_ref(step->new_model));
		if (step->training) {
			assert_null(life->training);
			life->training = g_steal_pointer(&step->training);
		}
		bpvd_step_apply(step, &life->state);
		save(life);
		stored = true;
	}
	bpvd_step_clear(step);
	return stored;
}

#define TELL(life, input, ...) (input(begin(life, NULL), ##__VA_ARGS__), commit(life, true))
#define ORDER(life, action, input, ...) \
	commit(life, input(begin(life, action), ##__VA_ARGS__, NULL))

static struct bpv_model *model_of(int firmware)
{
	struct bpv_model *model = g_new0(struct bpv_model, 1);

	model->detector = bpv_detector_find("paper", NULL);
	model->extraction =
		(struct bpv_extraction){ .threshold = 0.5, .rearm = 0.5, .window_s = 1 };
	model->rate_hz = firmware;
	return model;
}

static void deliver(struct life *life)
{
	struct bpv_boot *boot = life->undelivered;
	size_t waiting = life->state.waiting;

	if (!boot || !TELL(life, bpvd_on_boot, boot->name, boot))
		return;
	if (life->state.waiting > waiting)
		g_queue_push_tail(&life->waiting, boot);
	life->undelivered = NULL;
}

static void boot_device(struct life *life)
{
	g_autofree char *id = g_strdup_printf("%u", g_hash_table_size(life->boots));
	struct bpv_boot *boot = bpv_boot_new(id, SAMPLES, SAMPLES / 2.0);
	int other = g_rand_int_range(life->rand, 0, FIRMWARES + 1);

	for (size_t i = 0; i < SAMPLES; i++)
		boot->samples[i] = 1 + g_rand_double(life->rand);
	life->firmware = one_in(life, 40) && other ? other : life->firmware;
	boot->start_s = one_in(life, 6) ? other : life->firmware;
	g_hash_table_insert(life->boots, boot->name, boot);
	life->running = life->undelivered = boot;
	life->running_passed = false;
	if (one_in(life, 2)) {
		boot->end = BPV_BOOT_OPEN;
		TELL(life, bpvd_on_open_boot, id, boot);
		boot->end = BPV_BOOT_FULL;
	}
	deliver(life);
}

static void end_training(struct life *life)
{
	struct bpvd_training *training = g_steal_pointer(&life->training);
	const GArray *examples = training->model->examples;

	if (examples->len && !one_in(life, 8))
		training->model->trained = model_of(firmware_of(g_hash_table_lookup(
			life->boots, bpvd_example_at(examples, examples->len - 1)->boot)));
	else
		training->error = g_error_new(BPV_ERROR, 0, "no");
	TELL(life, bpvd_on_trained, training, 0);
	bpvd_training_free(training);
}

static struct bpvd_model *load_model(int64_t number, void *life)
{
	return bpvd_model_ref(((struct life *)life)->models->pdata[number - 1]);
}

static void restart(struct life *life)
{
	g_clear_pointer(&life->training, bpvd_training_free);
	bpvd_state_clear(&life->state);
	bpvd_state_init(&life->state, "device", &settings);
	life->now.monotonic_us = g_rand_int(life->rand);
	bpvd_record_from_json(life->record, &life->state, &(struct bpvd_position){ 0 }, life->now,
			      load_model, life);
	life->state.model_count = life->models->len;
	life->state.waiting = life->waiting.length;
	life->accounted = life->behind = false;
	TELL(life, bpvd_on_loaded);
}

/* A source tells of a gap again until that is stored. It has no later boot by then. */
static void miss(struct life *life)
{
	int kind = g_rand_int_range(life->rand, 0, 3);
	bool told;

	life->running = NULL;
	do {
		told = kind == 0 ? TELL(life, bpvd_on_unwatched, 1, 2, true, "not watched") :
		       kind == 1 ? TELL(life, bpvd_on_lost_boots, 1, "a full queue") :
				   TELL(life, bpvd_on_start);
	} while (!told);
}

static void sense(struct life *life)
{
	int kind = g_rand_int_range(life->rand, 0, 8);

	if (kind == 0 && TELL(life, bpvd_on_silence, "no samples")) {
		life->accounted &= life->silent;
		life->silent = true;
	} else if (kind == 1 && TELL(life, bpvd_on_frozen, true)) {
		life->frozen = true;
		life->running = NULL;
	} else if (kind == 2) {
		miss(life);
	} else if (kind == 3 && TELL(life, bpvd_on_power, life->now.unix_us)) {
		assert_int_not_equal(bpvd_state_of(&life->state, false), BPV_DEVICE_VERIFIED);
		life->running = NULL;
		while (!TELL(life, bpvd_on_power, 0))
			continue;
	} else if (kind > 3) {
		life->silent &= !TELL(life, bpvd_on_silence, NULL);
		if (life->frozen && TELL(life, bpvd_on_frozen, false)) {
			life->frozen = false;
			life->running = NULL;
		}
		life->accounted |= TELL(life, bpvd_on_watching, true);
	}
}

static void release(struct life *life, const char *name)
{
	int firmware = g_rand_int_range(life->rand, 1, FIRMWARES + 1);
	struct bpv_model *model = model_of(firmware);

	model->type = true;
	model->firmware = g_strdup(name);
	if (!ORDER(life, "update", bpvd_on_plan_release, model, "file", NULL, 100))
		return;
	life->awaited = firmware;
	if (one_in(life, 2))
		life->firmware = firmware;
}

static void command(struct life *life)
{
	char *ids[] = { life->state.last.id, NULL };
	struct bpv_boot *last = g_hash_table_lookup(life->boots, ids[0]);
	g_autofree char *name = g_strdup_printf("v%u", g_rand_int(life->rand));
	int kind = g_rand_int_range(life->rand, 0, 14);

	if (kind == 0 && last)
		ORDER(life, "accept", bpvd_on_accept, ids, &last, NULL, true);
	else if (kind == 1 && one_in(life, 4))
		ORDER(life, "relearn", bpvd_on_relearn);
	else if (kind == 2 && life->models->len)
		ORDER(life, "revert", bpvd_on_revert,
		      life->models->pdata[g_rand_int_range(life->rand, 0, life->models->len)],
		      one_in(life, 2));
	else if (kind == 3)
		ORDER(life, "import", bpvd_on_import_model, model_of(life->firmware), "file");
	else if (kind == 4 && one_in(life, 2))
		release(life, name);
	else if (kind == 4)
		ORDER(life, "update", bpvd_on_plan_update, name, NULL, 100);
	else if (kind == 5)
		ORDER(life, "confirm", bpvd_on_confirm, one_in(life, 2) * 50, 0);
	else if (kind == 6 && one_in(life, 4))
		ORDER(life, "cancel", bpvd_on_cancel);
	else if (kind == 7)
		ORDER(life, "retrain", bpvd_on_retrain, ids + 1, false, false);
	else if (kind == 8 && last && !life->state.unlisted_alarms)
		ORDER(life, "ack one", bpvd_on_ack, ids, "seen");
	else if (kind > 7)
		ORDER(life, "ack", bpvd_on_ack, ids + 1, "seen");
}

static void move(struct life *life)
{
	struct bpv_boot *waiting = g_queue_peek_head(&life->waiting);
	int kind = g_rand_int_range(life->rand, 0, 20);

	life->now.monotonic_us += G_USEC_PER_SEC;
	life->now.unix_us += (one_in(life, 300) ? -1000 : 1) * (int64_t)G_USEC_PER_SEC;
	if (kind == 0 && one_in(life, 2)) {
		restart(life);
	} else if (kind < 5 && life->training) {
		end_training(life);
	} else if (kind < 10 && waiting && !bpvd_is_training(&life->state)) {
		if (TELL(life, bpvd_on_waiting_boot, waiting->name, waiting, NULL))
			g_queue_pop_head(&life->waiting);
	} else if (life->undelivered) {
		deliver(life);
	} else if (kind < 6) {
		boot_device(life);
	} else if (kind < 10) {
		sense(life);
	} else if (kind < 13 && !life->training) {
		command(life);
	} else if (TELL(life, bpvd_on_tick)) {
		life->behind = false;
	}
}

static void check_rule(struct life *life)
{
	enum bpv_device_state state = bpvd_state_of(&life->state, life->behind);
	const struct bpv_model *model = bpvd_model_in_use(&life->state);
	size_t open = g_hash_table_size(life->open);

	assert_int_equal(bpvd_open_alarms(&life->state), open);
	if (open)
		assert_int_equal(state, BPV_DEVICE_ANOMALOUS);
	assert_int_not_equal(bpv_device_state_unwatched(state, false), BPV_DEVICE_VERIFIED);
	if (state != BPV_DEVICE_VERIFIED)
		return;
	life->verified_moves++;
	assert_false(life->behind || life->silent || life->frozen || life->undelivered);
	assert_true(life->accounted && life->running);
	assert_true(life->running_passed || firmware_of(life->running) == model->rate_hz);
}

static GHashTable *new_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Returns for how many moves the device was verified. */
static int live(uint32_t seed)
{
	struct life life = {
		.rand = g_rand_new_with_seed(seed),
		.now = { INT64_C(1800000000) * G_USEC_PER_SEC, 1 },
		.boots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)bpv_boot_free),
		.models = g_ptr_array_new_with_free_func((GDestroyNotify)bpvd_model_unref),
		.firmware = 1,
		.alarmed = new_set(),
		.open = new_set(),
		.finals = new_set(),
	};

	bpvd_state_init(&life.state, "device", &settings);
	save(&life);
	for (int i = 0; i < MOVES; i++) {
		move(&life);
		check_rule(&life);
	}
	assert_int_equal(g_hash_table_size(life.finals) + life.waiting.length + !!life.undelivered,
			 g_hash_table_size(life.boots));

	bpvd_training_free(life.training);
	bpvd_state_clear(&life.state);
	json_decref(life.record);
	g_queue_clear(&life.waiting);
	g_ptr_array_unref(life.models);
	g_hash_table_destroy(life.boots);
	g_hash_table_destroy(life.alarmed);
	g_hash_table_destroy(life.open);
	g_hash_table_destroy(life.finals);
	g_rand_free(life.rand);
	return life.verified_moves;
}

static uint32_t current_seed;

static int tell_seed(void **state)
{
	print_message("the last seed was %u\n", current_seed);
	return 0;
}

static void test_verified_only_by_the_rule(void **state)
{
	const char *given = g_getenv("SEED");
	uint32_t first = given ? g_ascii_strtoull(given, NULL, 10) : 1, count = given ? 1 : LIVES;
	int verified = 0;

	for (uint32_t i = 0; i < count; i++)
		verified += live(current_seed = first + i);
	/* A device that is never verified would obey the rule too. */
	print_message("verified after %d of %u moves\n", verified, count * MOVES);
	print_message("%d releases were booted\n", releases_done);
	assert_true(given || releases_done > LIVES / 2);
	assert_true(given || verified > LIVES * MOVES / 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(test_verified_only_by_the_rule, tell_seed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
