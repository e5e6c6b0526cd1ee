// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "capture.h"

#include <math.h>

#include "doubt.h"
#include "capture/edge.h"
#include "learn.h"
#include "model/train.h"

/* Room for later boots to show that the boot is longer than the first few did. */
#define PROVISIONAL_WINDOWS 2
/* New firmware may take much longer than the old. */
#define UPDATE_WINDOWS 3
/*
 * The first threshold comes from the start of one boot, and later stages may draw far less. So
 * until training has seen whole boots, only a fall this near to the off level counts as off.
 */
#define FIRST_REARM_SHARE 0.15
/* A rise so many times the one that set the first threshold shows that that one was no boot. */
#define DWARFING_RISES 20
/* Another threshold moves an edge along its ramp. What is further off is another rise. */
#define SAME_EDGE_S 0.25

static double window_s(const struct bpvd_device *device)
{
	const struct bpvd_device_settings *settings = device->settings;
	const struct bpvd_record *record = &device->record;
	double generous_s =
		settings->length_s ? settings->length_s * (1 + BPV_SLACK) : settings->max_length_s;
	double longest_s = 0;

	if (!bpvd_device_model(device))
		return generous_s;
	/* A rollback can be named only if the retired firmware's whole boot is seen. */
	for (size_t i = 0; i < device->models->len; i++) {
		const struct bpv_model *model =
			g_array_index(device->models, struct bpvd_model, i).model;

		if (model)
			longest_s = fmax(longest_s, model->extraction.window_s);
	}
	if (!record->provisional && !record->update)
		return longest_s;
	return fmax(longest_s,
		    fmin(generous_s,
			 longest_s * (record->update ? UPDATE_WINDOWS : PROVISIONAL_WINDOWS)));
}

bool bpvd_capture_extraction(const struct bpvd_device *device, struct bpv_extraction *extraction)
{
	const struct bpv_model *model = bpvd_device_model(device);
	const json_t *levels = device->record.levels;
	double chosen = device->settings->threshold;

	if (model)
		*extraction = model->extraction;
	else
		bpv_extraction_from_json(levels, extraction);
	if (!isnan(chosen) && chosen != extraction->threshold) {
		extraction->threshold = extraction->rearm = chosen;
		extraction->inverted = model ? extraction->inverted : device->settings->inverted;
	}
	extraction->window_s = window_s(device);
	return !isnan(extraction->threshold);
}

const struct bpv_opening *bpvd_capture_opening(const struct bpvd_device *device)
{
	const struct bpv_model *model = bpvd_device_model(device);

	return model && device->settings->warm_reboots ? model->opening : NULL;
}

double bpvd_capture_off_level(const struct bpvd_device *device)
{
	const struct bpv_model *model = bpvd_device_model(device);

	return model ? model->off_level : bpv_number_at(device->record.levels, "off", NAN);
}

bool bpvd_capture_is_below_off(const struct bpvd_device *device, double level)
{
	double off = bpvd_capture_off_level(device);
	struct bpv_extraction extraction;

	/* A drop in load can pass for a start on a reversed sensor. Zero then lies on the on side. */
	if (device->record.doubt == BPVD_RESTLESS && bpvd_is_in_doubt(device) &&
	    fabs(level) < BPVD_SURELY_OFF_SHARE * fabs(off))
		return true;
	return bpvd_capture_extraction(device, &extraction) &&
	       (level - off) / (extraction.threshold - off) < -0.5 && fabs(level) < fabs(off) / 2;
}

bool bpvd_capture_is_tentative(const struct bpvd_device *device)
{
	return device->record.levels && !device->record.model && isnan(device->settings->threshold);
}

bool bpvd_capture_is_dwarfed(const struct bpvd_device *device, double threshold, double off_level)
{
	double height = bpv_number_at(device->record.levels, "threshold", NAN) -
			bpvd_capture_off_level(device);

	return bpvd_capture_is_tentative(device) &&
	       fabs(threshold - off_level) > DWARFING_RISES * fabs(height);
}

bool bpvd_capture_is_outdated(const struct bpvd_device *device, const struct bpv_boot *boot)
{
	size_t reach = ceil(SAME_EDGE_S * boot->rate_hz) + bpv_edge_span(lround(boot->rate_hz));
	struct bpv_extraction extraction;

	if (!bpvd_capture_extraction(device, &extraction))
		return true;
	if (!bpvd_capture_is_tentative(device) || !bpv_flag_at(device->record.levels, "replaced"))
		return false;
	for (size_t i = boot->edge; i < MIN(boot->count, boot->edge + reach); i++)
		if (extraction.inverted ? boot->samples[i] < extraction.threshold :
					  boot->samples[i] > extraction.threshold)
			return false;
	return true;
}

bool bpvd_capture_found(struct bpvd_device *device, const struct bpv_extraction *extraction,
			double off_level)
{
	struct bpv_extraction first = *extraction;
	bool replaces = bpvd_capture_is_tentative(device);

	if (replaces)
		bpvd_forget(device, false);
	first.rearm = off_level + FIRST_REARM_SHARE * (first.threshold - off_level);
	first.window_s = 0;
	bpvd_replace(&device->record.levels, bpv_extraction_to_json(&first));
	json_object_set_new(device->record.levels, "off", json_real(off_level));
	if (replaces)
		json_object_set_new(device->record.levels, "replaced", json_true());
	json_object_update(bpvd_emit(device, BPV_EVENT_SENSOR_THRESHOLD,
				     "found the off level at %.3g, and set the threshold to %.3g%s",
				     off_level, extraction->threshold,
				     replaces ? "; the smaller rises before were no boots" : ""),
			   device->record.levels);
	return bpvd_commit(device, NULL);
}

ssize_t bpvd_find_edge(const float *samples, size_t count, double rate_hz,
		       const struct bpv_extraction *extraction)
{
	uint32_t span = bpv_edge_span(lround(rate_hz));
	g_autofree uint8_t *history = g_malloc(span);
	double sign = extraction->inverted ? -1 : 1;
	struct bpv_edge edge;

	/* The edge code takes integers: 0 is off, 1 is between the two levels, and 2 is on. */
	bpv_edge_init(&edge, history, span);
	bpv_edge_set_levels(&edge, 1, 0, false);
	for (size_t i = 0; i < count; i++) {
		int32_t band = (sign * samples[i] > sign * extraction->rearm) +
			       (sign * samples[i] > sign * extraction->threshold);

		if (isnan(samples[i]))
			bpv_edge_restart(&edge);
		else if (bpv_edge_step(&edge, band) == BPV_EDGE_RISE)
			return i - bpv_edge_delay(&edge);
	}
	return -1;
}
