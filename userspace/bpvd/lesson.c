// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "lesson.h"

#include <math.h>

#include "boots.h"
#include "capture.h"
#include "extract/start.h"
#include "commands.h"
#include "core/error.h"
#include "core/job.h"
#include "core/stats.h"
#include "scale.h"
#include "store/pack.h"
#include "store/query.h"

#define LEVEL_PERIOD_S 0.05
/* A new threshold moves an edge along its ramp. What is further off is another rise. */
#define MAX_EDGE_SHIFT_S 0.25

/* The worker touches all of this but @device and @job. */
struct run {
	struct bpvd_lesson lesson;
	struct bpvd_device *device;
	struct bpv_job *job;
	GPtrArray *packed; /* one for each example */
	char *detector;
	double threshold, length_s, resolution_s;
};

static bool unpack_boots(const struct run *run, GPtrArray *boots, GError **error)
{
	const json_t *example;
	size_t i;

	json_array_foreach(run->lesson.examples, i, example) {
		const char *id = bpv_text_at(example, "boot");
		struct bpv_boot *boot = bpv_boot_unpack(run->packed->pdata[i], id, error);

		if (!boot) {
			g_prefix_error(error, "boot %s: ", id);
			return false;
		}
		bpvd_scale_boot(boot, bpvd_scale_from_json(example));
		g_ptr_array_add(boots, boot);
	}
	return true;
}

static void refine_threshold(struct run *run, const GPtrArray *boots)
{
	g_autofree struct bpv_stretch *stretches = g_new(struct bpv_stretch, boots->len);
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
	struct bpv_extraction found = run->lesson.extraction;
	struct bpv_power_levels power;

	for (size_t i = 0; i < boots->len; i++) {
		const struct bpv_boot *boot = boots->pdata[i];
		size_t step = MAX(1, lround(LEVEL_PERIOD_S * boot->rate_hz));
		float *levels = g_new(float, boot->count / step);

		for (size_t k = 0; k < boot->count / step; k++)
			levels[k] = bpv_median(boot->samples + k * step, step);
		stretches[i] =
			(struct bpv_stretch){ levels, boot->count / step, boot->rate_hz / step };
		g_ptr_array_add(owned, levels);
	}
	if (bpv_find_threshold(stretches, boots->len, run->threshold, &found, &power, NULL) &&
	    found.inverted == run->lesson.extraction.inverted)
		run->lesson.extraction = found;
}

/* The examples may have been cut with other thresholds than the model will have. */
static void redate_edge(struct bpv_boot *boot, const struct bpv_extraction *extraction,
			double least_s)
{
	size_t reach = MAX_EDGE_SHIFT_S * boot->rate_hz, from = boot->edge - MIN(boot->edge, reach);
	size_t count = MIN(boot->count, boot->edge + reach) - from;
	ssize_t edge = bpvd_find_edge(boot->samples + from, count, boot->rate_hz, extraction);

	if (edge >= 0 && boot->trigger == BPV_TRIGGER_EDGE &&
	    boot->count - from - edge >= least_s * boot->rate_hz)
		boot->edge = from + edge;
	bpv_skip_bounce(boot, extraction);
}

static void describe_outcome(struct bpvd_lesson *lesson, const struct bpv_training *training)
{
	json_t *notes = json_array(), *example;
	size_t i;

	json_array_foreach(lesson->examples, i, example) {
		const struct bpv_outcome *outcome = &training->outcomes[i];
		bool left_out = outcome->mode == BPV_LEFT_OUT;

		json_object_del(example, "doubtful");
		json_object_del(example, left_out ? "joined" : "left_out");
		json_object_set_new(
			example, left_out ? "left_out" : "joined",
			bpv_json_text(left_out ? outcome->why ?: "unlike the rest" :
						 lesson->model->modes[outcome->mode].name));
	}
	for (i = 0; i < training->notes->len; i++)
		json_array_append_new(notes, bpv_json_text(training->notes->pdata[i]));
	json_object_update_new(lesson->about,
			       json_pack("{sO so sb sb}", "boots", lesson->examples, "notes", notes,
					 "dated_modes", lesson->dated_modes, "split_by_date",
					 training->split_by_date));
}

static void train(struct run *run, const GPtrArray *boots)
{
	g_autofree struct bpv_example *examples = g_new(struct bpv_example, boots->len);
	struct bpvd_lesson *lesson = &run->lesson;
	struct bpv_training training;
	struct bpv_train_options options = {
		.detector = run->detector,
		.extraction = lesson->extraction,
		.length_s = run->length_s,
		.resolution_s = run->resolution_s,
		.dated_modes = lesson->dated_modes,
	};

	for (size_t i = 0; i < boots->len; i++) {
		const json_t *example = json_array_get(lesson->examples, i);

		examples[i] = (struct bpv_example){
			.boot = boots->pdata[i],
			.mode = bpv_text_at(example, "mode"),
			.accepted = bpv_flag_at(example, "accepted"),
		};
	}
	lesson->model = bpv_train(examples, boots->len, &options, &training, &lesson->error);
	if (lesson->model)
		describe_outcome(lesson, &training);
	bpv_training_clear(&training);
}

static void work(void *data)
{
	g_autoptr(GPtrArray) boots = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_boot_free);
	struct run *run = data;

	if (run->lesson.error || !unpack_boots(run, boots, &run->lesson.error))
		return;
	if (run->lesson.refine_threshold)
		refine_threshold(run, boots);
	for (size_t i = 0; i < boots->len; i++)
		redate_edge(boots->pdata[i], &run->lesson.extraction, run->length_s);
	train(run, boots);
}

static void done(void *data)
{
	struct run *run = data;
	struct bpvd_lesson *lesson = &run->lesson;
	struct bpvd_device *device = run->device;

	device->lesson = NULL;
	device->daemon->worked = true;
	if (lesson->model && !lesson->conclude(device, lesson, &lesson->error))
		bpvd_undo(device);
	if (lesson->call) {
		bpvd_answer(device, lesson->call, lesson->error);
	} else {
		if (lesson->error)
			lesson->fail(device, lesson);
		/* The next tick tries again. */
		if (!bpvd_commit(device, NULL)) {
			device->backlog = true;
			return;
		}
	}
	bpvd_catch_up(device);
}

static void free_run(void *data)
{
	struct run *run = data;

	json_decref(run->lesson.about);
	json_decref(run->lesson.examples);
	json_decref(run->lesson.request);
	bpv_model_free(run->lesson.model);
	g_clear_error(&run->lesson.error);
	g_ptr_array_unref(run->packed);
	g_free(run->detector);
	g_free(run);
}

static void read_boots(struct run *run)
{
	struct bpvd *daemon = run->device->daemon;
	const json_t *example;
	size_t i;

	json_array_foreach(run->lesson.examples, i, example) {
		GBytes *packed =
			bpv_store_packed_boot(daemon->store, daemon->name,
					      bpv_text_at(example, "boot"), &run->lesson.error);

		if (!packed)
			return;
		g_ptr_array_add(run->packed, packed);
	}
}

void bpvd_lesson_start(struct bpvd_device *device, const struct bpvd_lesson *plan)
{
	static const struct bpv_job_ops ops = { work, done, free_run };
	const struct bpvd_device_settings *settings = device->settings;
	struct run *run = g_new(struct run, 1);
	g_autoptr(GError) error = NULL;
	struct bpv_job *job;

	*run = (struct run){
		.lesson = *plan,
		.device = device,
		.packed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.detector = g_strdup(settings->detector),
		.threshold = settings->threshold,
		.length_s = settings->length_s,
		.resolution_s = settings->resolution_s,
	};
	read_boots(run);
	job = bpv_job_start(device->daemon->base, &ops, run, &error);
	if (job) {
		run->job = job;
		device->lesson = &run->lesson;
	} else if (plan->call) {
		bpv_call_finish(plan->call, error);
	}
}

void bpvd_lesson_abandon(struct bpvd_lesson *lesson)
{
	g_autoptr(GError) error = g_error_new(BPV_ERROR, 0, "training was interrupted");

	if (!lesson)
		return;
	if (lesson->call)
		bpv_call_finish(lesson->call, error);
	bpv_job_abandon(((struct run *)lesson)->job);
}
