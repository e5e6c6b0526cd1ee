/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A protected device. To change one: alter its record, stage events, and commit. Either all of
 * that reaches the disk, or the device is as it was before.
 */
#ifndef BPVD_DEVICE_H
#define BPVD_DEVICE_H

#include "daemon.h"
#include "model/model.h"
#include "record.h"

struct bpvd_lesson;

/* One of a device's stored models, loaded. */
struct bpvd_model {
	int64_t number;
	struct bpv_model *model; /* NULL if it is damaged */
	json_t *about;
};

struct bpvd_device {
	struct bpvd *daemon;
	char *name;
	const struct bpvd_device_settings *settings;
	void *watch; /* the source's own */
	bool in_tree; /* the device tree names it */

	struct bpvd_record record;
	json_t *committed; /* the record as it is on disk */
	GArray *models; /* of struct bpvd_model: all that the record names */

	/* For the next commit: */
	json_t *staged_events;
	json_t *staged_model;

	struct bpvd_lesson *lesson; /* while it is being trained */
	bool backlog; /* stored boots wait to be judged */
	int64_t attended_until_us; /* monotonic: the operator is switching its power */
	char *silence; /* why no samples come, or NULL */
	int64_t candidates_until_us; /* monotonic: how far stored candidates have used up their rate */
	bool told_drift;
	int64_t loop_start_us;
	unsigned int loop_count;
};

struct bpvd_device *bpvd_device_new(struct bpvd *daemon, const char *name,
				    const struct bpvd_device_settings *settings, GError **error);
void bpvd_device_free(struct bpvd_device *device);

/* Stages an event. The caller may add to it until the commit. */
json_t *bpvd_stage(struct bpvd_device *device, json_t *event);
#define bpvd_emit(device, code, ...) \
	bpvd_stage((device),         \
		   bpv_event_new((code), (device)->daemon->name, (device)->name, __VA_ARGS__))

/* A failure is also reported as an event. @error may be NULL. */
bool bpvd_commit(struct bpvd_device *device, GError **error);

/* As bpvd_commit(), and stores a @boot in the same transaction. */
bool bpvd_commit_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot);

/* Writes only the record, for a change that may be lost, such as a newer mark. */
bool bpvd_save_record(const struct bpvd_device *device, GError **error);

/* Drops what was staged, and takes the record back to what is on disk. */
void bpvd_undo(struct bpvd_device *device);

/* NULL unless the record names that model. */
const struct bpvd_model *bpvd_device_find_model(const struct bpvd_device *device, int64_t number);

/* The model in use. NULL if there is none, or it is damaged. */
const struct bpv_model *bpvd_device_model(const struct bpvd_device *device);

static inline bool bpvd_is_learning(const struct bpvd_device *device)
{
	return !device->record.damaged && (!device->record.model || device->record.provisional);
}

static inline bool bpvd_is_attended(const struct bpvd_device *device)
{
	return g_get_monotonic_time() < device->attended_until_us;
}

/* A boot that comes now has to wait for its verdict. */
static inline bool bpvd_is_busy(const struct bpvd_device *device)
{
	return device->lesson || device->backlog;
}

/* A new object, as event/status.h describes it. */
json_t *bpvd_device_status(const struct bpvd_device *device);

#endif
