// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "learn.h"

#include <math.h>

#include "capture.h"
#include "core/error.h"
#include "detect/detector.h"
#include "doubt.h"
#include "lesson.h"
#include "detect/fault.h"
#include "models.h"
#include "store/query.h"
#include "update.h"

/* Anything shorter is power that bounces. */
#define MIN_BOOT_S 0.2
#define MIN_BOOT_SAMPLES 8
/* Up to this many examples, each renews the provisional model. Then each doubling does. */
#define EAGER_EXAMPLES 10

bool bpvd_is_collecting(const struct bpvd_device *device)
{
	const json_t *update = device->record.update;

	return update ? !bpv_integer_at(update, "candidate") : bpvd_is_learning(device);
}

size_t bpvd_learned(const struct bpvd_device *device)
{
	const json_t *example;
	size_t i, count = 0;

	json_array_foreach(device->record.examples, i, example)
		count += !bpv_flag_at(example, "doubtful");
	return count;
}

bool bpvd_find_unfit(const struct bpvd_device *device, const struct bpv_boot *boot,
		     struct bpv_finding *fault)
{
	double set_s = device->settings->length_s, seen_s = bpv_boot_length_s(boot);
	double least_s = set_s ?: fmax(MIN_BOOT_S, MIN_BOOT_SAMPLES / boot->rate_hz);
	struct bpv_extraction extraction;
	float limit;

	if (boot->trigger == BPV_TRIGGER_WARM) {
		*fault = (struct bpv_finding){ .kind = "warm",
					       .text = "only cold boots are learned from" };
		return true;
	}
	if (!bpvd_capture_extraction(device, &extraction) ||
	    bpvd_capture_is_outdated(device, boot)) {
		*fault = (struct bpv_finding){
			.kind = "threshold",
			.text = "it was found with a threshold that is given up"
		};
		return true;
	}
	/* A device may go back to sleep when it has booted, but a capture may not just stop. */
	if (boot->end == BPV_BOOT_CUT && !set_s)
		least_s = extraction.window_s;
	return bpv_find_bad_rate(boot, boot->rate_hz, 1 / boot->rate_hz, fault) ||
	       bpv_find_early_end(boot, least_s, least_s / 1000, fault) ||
	       bpv_find_gap(boot, set_s ?: seen_s, fault) ||
	       bpv_find_clipping(boot, set_s ?: seen_s, extraction.inverted, fault, &limit);
}

json_t *bpvd_add_example(struct bpvd_device *device, const char *id)
{
	struct bpvd_record *record = &device->record;
	json_t *example = json_pack("{ss}", "boot", id);

	record->examples = record->examples ?: json_array();
	record->untried = true;
	json_array_append_new(record->examples, example);
	return example;
}

void bpvd_forget(struct bpvd_device *device, bool threshold)
{
	struct bpvd_record *record = &device->record;

	bpvd_replace(&record->examples, NULL);
	record->doubt = BPVD_NO_DOUBT;
	record->untried = false;
	if (!threshold)
		return;
	bpvd_replace(&record->levels, NULL);
	record->model = 0;
	record->provisional = record->damaged = false;
}

/* Makes room for later boots, so that a bad start does not block training for ever. */
static void drop_oldest(struct bpvd_device *device)
{
	const json_t *oldest = json_array_get(device->record.examples, 0);
	struct bpvd *daemon = device->daemon;

	if (!bpv_text_at(oldest, "joined") && !bpv_text_at(oldest, "left_out"))
		bpv_store_keep_boot(daemon->store, daemon->name, bpv_text_at(oldest, "boot"), false,
				    NULL);
	json_array_remove(device->record.examples, 0);
}

void bpvd_leave_to_operator(struct bpvd_device *device, const char *why)
{
	while (json_array_size(device->record.examples))
		drop_oldest(device);
	device->record.untried = false;
	device->record.doubt = BPVD_RESTLESS;
	bpvd_emit(device, BPV_EVENT_DEVICE_UNPROTECTED,
		  "no rise from %.3g is learned from, as the device may be idle there and not off: "
		  "%s. If it is off there, `bpv accept` one boot; or use `bpv enrol`",
		  bpvd_capture_off_level(device), why);
}

static void fail(struct bpvd_device *device, struct bpvd_lesson *lesson)
{
	size_t count = json_array_size(device->record.examples);

	if (bpvd_is_in_doubt(device)) {
		bpvd_leave_to_operator(device, lesson->error->message);
		return;
	}
	device->record.untried = false;
	if (count >= device->settings->boots)
		bpvd_emit(device, BPV_EVENT_MODEL_FAILED,
			  "could not learn from %zu boots, and will try again after the next: %s",
			  count, lesson->error->message);
	if (count >= 2 * (size_t)device->settings->boots)
		drop_oldest(device);
}

static bool conclude(struct bpvd_device *device, struct bpvd_lesson *lesson, GError **error)
{
	if (bpvd_is_in_doubt(device) && !bpvd_share_a_course(device, lesson))
		return bpv_fail(error, "the rises differ in their course");
	if (device->record.update)
		return bpvd_update_propose(device, lesson, error);
	return bpvd_adopt_model(device, lesson->model, lesson->about, error);
}

/* The paper's detectors flag too many good boots to be trusted with only a few. */
static bool provisional_is_due(const struct bpvd_device *device, size_t count)
{
	return device->settings->provisional && !device->record.update &&
	       !bpvd_is_in_doubt(device) &&
	       bpv_detector_find(device->settings->detector, NULL)->calibrated &&
	       count >= BPV_MIN_TRAINING_BOOTS &&
	       (count <= EAGER_EXAMPLES || !(count & (count - 1)));
}

void bpvd_learn(struct bpvd_device *device)
{
	const struct bpvd_record *record = &device->record;
	size_t count = json_array_size(record->examples);
	bool enough = count >= device->settings->boots;
	struct bpvd_lesson plan = {
		.refine_threshold = !record->update,
		.conclude = conclude,
		.fail = fail,
	};

	if (device->lesson || !record->untried || !(enough || provisional_is_due(device, count)))
		return;
	bpvd_capture_extraction(device, &plan.extraction);
	plan.examples = json_deep_copy(record->examples);
	plan.about = json_pack("{ss ss sb}", "by", "bpvd", "reason",
			       record->update ? "update" : "learned", "provisional", !enough);
	bpvd_lesson_start(device, &plan);
}
