// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "health.h"

#include <math.h>
#include <stdlib.h>

#include "capture.h"
#include "detect/points.h"
#include "doubt.h"
#include "learn.h"
#include "update.h"
#include "detect/warm/matcher.h"

/* Of the way from the off level to the level that re-arms: beyond it, boots are missed. */
#define DRIFT_WARNING_SHARE 0.6
#define DRIFT_CLEARED_SHARE 0.3

static double seconds_since(int64_t time_us)
{
	/* Should the clock be set back, remind early rather than never. */
	return llabs(g_get_real_time() - time_us) / 1e6;
}

static void lose_track(struct bpvd_record *record)
{
	record->last_is_running = false;
	if (record->trust == BPVD_VERIFIED)
		record->trust = BPVD_UNVERIFIED;
}

void bpvd_health_power(struct bpvd_device *device, int64_t off_since_us)
{
	struct bpvd_record *record = &device->record;

	if (bpvd_is_in_doubt(device))
		off_since_us = 0;
	if (!off_since_us == !record->off_since_us)
		return;
	record->off_since_us = off_since_us;
	record->told_stays_off = false;
	if (off_since_us)
		bpvd_emit(device, BPV_EVENT_DEVICE_OFF, "the device is off");
	else
		lose_track(record); /* until this boot has its verdict */
	bpvd_commit(device, NULL);
}

void bpvd_health_silence(struct bpvd_device *device, const char *reason)
{
	g_autofree char *old = g_steal_pointer(&device->silence);

	device->silence = g_strdup(reason);
	if (!g_strcmp0(old, reason))
		return;
	if (reason && !old)
		bpvd_emit(device, BPV_EVENT_SENSOR_SILENT, "sensor silent: %s", reason);
	else if (!reason)
		bpvd_emit(device, BPV_EVENT_SENSOR_RESTORED, "samples are coming again");
	/* The source will say it again. */
	if (!bpvd_commit(device, NULL)) {
		g_free(device->silence);
		device->silence = g_steal_pointer(&old);
	}
}

void bpvd_health_rate(struct bpvd_device *device, double rate_hz)
{
	g_autofree char *warning = bpv_matcher_rate_warning(bpvd_capture_opening(device), rate_hz);

	if (device->record.too_slow == !!warning)
		return;
	device->record.too_slow = warning;
	if (warning)
		bpvd_emit(device, BPV_EVENT_SENSOR_SLOW, "%s", warning);
	bpvd_commit(device, NULL);
}

/* Stages what follows from @level, and says whether it did. */
static bool check_off_level(struct bpvd_device *device, double level)
{
	double off = bpvd_capture_off_level(device), share;
	struct bpv_extraction extraction;
	bool far_below;

	if (!bpvd_capture_extraction(device, &extraction) || isnan(off) || isnan(level))
		return false;
	share = (level - off) / (extraction.rearm - off);
	far_below = bpvd_capture_is_below_off(device, level);

	if (far_below && bpvd_is_learning(device) && isnan(device->settings->threshold)) {
		bpvd_emit(
			device, BPV_EVENT_SENSOR_THRESHOLD,
			"the level fell to %.3g, so the device was not off at %.3g; learning starts again",
			level, off);
		bpvd_forget(device, true);
		return true;
	}
	if (!far_below && share < DRIFT_CLEARED_SHARE)
		device->told_drift = false;
	/* Before there is a model, the level that re-arms is only a cautious guess. */
	if (device->told_drift || !device->record.model ||
	    (!far_below && share < DRIFT_WARNING_SHARE))
		return false;
	device->told_drift = true;
	bpvd_emit(device, BPV_EVENT_SENSOR_DRIFT,
		  "the off level has moved from %.3g to %.3g, and the threshold is %.3g; %s", off,
		  level, extraction.threshold,
		  far_below ? "boots may no longer reach it" :
			      "boots will be missed if it goes on");
	return true;
}

void bpvd_health_off_level(struct bpvd_device *device, double level)
{
	if (!device->lesson && check_off_level(device, level))
		bpvd_commit(device, NULL);
}

void bpvd_health_unwatched(struct bpvd_device *device, int64_t from_us, int64_t to_us,
			   bool may_have_booted, const char *what)
{
	double span_s = MAX(to_us - from_us, 0) / 1e6;
	json_t *event = bpvd_emit(device, BPV_EVENT_DEVICE_UNWATCHED, "%s for %.*f s%s", what,
				  span_s < 1 ? 3 : 0, span_s,
				  may_have_booted ? "; it may have booted, and is unverified" : "");

	json_object_update_new(event, json_pack("{so so sf sb}", "from", bpv_json_time(from_us),
						"to", bpv_json_time(to_us), "span_s", span_s,
						"may_have_booted", may_have_booted));
	if (may_have_booted)
		lose_track(&device->record);
}

void bpvd_health_lost(struct bpvd_device *device, uint64_t count, const char *cause)
{
	json_t *event =
		bpvd_emit(device, BPV_EVENT_BOOT_LOST, "%" G_GUINT64_FORMAT " boot%s lost: %s",
			  count, count == 1 ? " was" : "s were", cause);

	json_object_set_new(event, "count", json_integer(count));
	lose_track(&device->record);
}

/* A run of boots, each soon after the last, is one loop however long it goes on. */
static void check_loop(struct bpvd_device *device, int64_t time_us)
{
	const struct bpvd_device_settings *settings = device->settings;
	bool looping = device->loop_count >= settings->loop_boots;

	if (llabs(time_us - device->loop_start_us) > settings->loop_time_s * 1e6)
		device->loop_count = 0;
	if (looping || !device->loop_count)
		device->loop_start_us = time_us;
	if (++device->loop_count == settings->loop_boots)
		bpvd_emit(device, BPV_EVENT_BOOT_LOOP, "a boot loop: %u boots within %.0f s",
			  device->loop_count, ceil(llabs(time_us - device->loop_start_us) / 1e6));
}

void bpvd_health_boot(struct bpvd_device *device, const struct bpv_boot *boot, const json_t *event)
{
	struct bpv_extraction extraction;

	if (!bpvd_is_attended(device) && !bpvd_is_in_doubt(device) &&
	    !bpv_flag_at(event, "collected"))
		check_loop(device, boot->recorded_us ?: g_get_real_time());
	if (bpvd_capture_extraction(device, &extraction))
		check_off_level(device, bpv_lead_level(boot, &extraction));
}

static void remind(struct bpvd_device *device)
{
	struct bpvd_record *record = &device->record;

	if ((bpvd_device_model(device) && !record->provisional) ||
	    seconds_since(record->reminded_us) < device->settings->remind_s)
		return;
	record->reminded_us = g_get_real_time();
	if (bpvd_is_learning(device))
		bpvd_emit(device, BPV_EVENT_DEVICE_UNPROTECTED,
			  "%s: it has learned from %zu of %u boots; `bpv enrol` collects the rest",
			  record->model ? "protected only provisionally" : "unprotected",
			  bpvd_learned(device), device->settings->boots);
	else
		bpvd_emit(device, BPV_EVENT_DEVICE_UNPROTECTED,
			  "unprotected: the model is damaged");
}

void bpvd_health_tick(struct bpvd_device *device)
{
	double limit_s = device->settings->stays_off_s;
	struct bpvd_record *record = &device->record;

	if (limit_s && record->off_since_us && !record->told_stays_off && !device->silence &&
	    seconds_since(record->off_since_us) >= limit_s) {
		record->told_stays_off = true;
		bpvd_emit(device, BPV_EVENT_DEVICE_STAYS_OFF, "the device has been off for %.0f s",
			  seconds_since(record->off_since_us));
	}
	remind(device);
	if (!device->lesson)
		bpvd_update_check_deadline(device);
	if (json_array_size(device->staged_events))
		bpvd_commit(device, NULL);
}
