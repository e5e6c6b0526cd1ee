/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that bpvd knows of a device. Only the inputs in machine.h change it. */
#ifndef BPVD_DEVICE_STATE_H
#define BPVD_DEVICE_STATE_H

#include "device/model.h"
#include "device/settings.h"
#include "event/event.h"

/* Each stays in memory. A rollback to an older one is still anomalous, only without the name. */
#define BPVD_MAX_RETIRED 8
#define BPVD_MODEL_SLOTS (3 + BPVD_MAX_RETIRED)
#define BPVD_NOTE_SIZE 512

/* A moment on both clocks. All zero is never. */
struct bpvd_time {
	int64_t unix_us, monotonic_us;
};

/* The gateway adds its id, time, gateway and device. @fields are only passed on. */
struct bpvd_event {
	enum bpv_event_code code;
	char *message;
	json_t *fields;
};

/* The numbers of these two are stored. */
enum bpvd_running {
	BPVD_RUNNING_UNKNOWN,
	BPVD_RUNNING_NOMINAL,
	BPVD_RUNNING_ANOMALOUS, /* until a good boot shows otherwise */
};

/*
 * A level far from zero may be that of a device that is off beside a standing load, or of one that
 * idles. Rises from it are candidates. They are boots only if the operator says so, or if the first
 * ones all stay up and correlate. That is tried once: load steps would pass in the end.
 */
enum bpvd_candidates {
	BPVD_CANDIDATES_NONE,
	BPVD_CANDIDATES_COLLECTED,
	BPVD_CANDIDATES_REJECTED,
};

/* How boots are found without a usable model. */
struct bpvd_threshold {
	bool known;
	bool replaced; /* it took the place of a far lower one */
	struct bpv_extraction extraction; /* without a window */
	double off;
};

/* What good boots showed of the sensor. */
struct bpvd_sensor {
	bool has_unit;
	enum bpv_unit unit;
	double repeat_on_s, repeat_off_s; /* the longest that a reading stayed the same, or 0 */
};

struct bpvd_update {
	char firmware[BPVD_NAME_SIZE]; /* none unless one is planned */
	struct bpvd_time deadline;
	struct bpvd_model *model; /* the lab's, or else once it is learned */
	int64_t old_boots; /* nominal boots of the old firmware since the plan */
};

struct bpvd_retired {
	struct bpvd_model *model; /* NULL ends the list */
	char firmware[BPVD_NAME_SIZE];
	struct bpvd_time valid_until;
};

struct bpvd_last_boot {
	char id[BPVD_ID_SIZE];
	int64_t time_us;
	char verdict[BPVD_ID_SIZE];
	bool is_running; /* no boot can have been missed since */
};

struct bpvd_anomaly {
	char boot[BPVD_ID_SIZE];
	int64_t time_us;
	char reason[BPVD_PHRASE_SIZE];
};

struct bpvd_ack {
	int64_t time_us;
	char user[BPVD_PHRASE_SIZE], note[BPVD_NOTE_SIZE];
};

struct bpvd_state {
	struct bpvd_model *model; /* in use */
	struct bpvd_model *last_full; /* the last in use that was not provisional */
	char firmware[BPVD_NAME_SIZE];
	struct bpvd_scale scale; /* that of the last model in use */
	struct bpvd_scale import_scale; /* the one at which a model from the lab was last taken */
	bool lost; /* the stored state was: nothing is learned until the operator acts */
	struct bpvd_threshold threshold;
	struct bpvd_sensor sensor;
	enum bpvd_candidates candidates;
	bool unproven; /* the model was imported, and may be of another unit: no boot has passed it */
	bool untried; /* there are examples that training has not seen */
	struct bpvd_update update;
	struct bpvd_retired retired[BPVD_MAX_RETIRED]; /* the newest first */

	enum bpvd_running running;
	struct bpvd_last_boot last;
	struct bpvd_anomaly last_anomaly;
	int64_t unlisted_alarms; /* open, and older than those in @alarms */
	struct bpvd_ack ack;
	int64_t ordered_us; /* when the last order that it has taken was signed */
	bool gap_after_waiting; /* the device may have booted after the last boot that waits */

	char silence[BPVD_PHRASE_SIZE]; /* why no samples come */
	bool frozen; /* they come, and are all the same */
	int64_t off_since_us; /* 0 unless the device is off */
	bool told_stays_off;
	bool too_slow; /* its samples are, for finding warm reboots */
	int64_t reminded_us;

	/* These are not stored. */
	const char *name;
	const struct bpvd_device_settings *settings;
	int64_t model_count;
	bool watched; /* its source has accounted for all time until now */
	bool nominal_if_dip; /* only a start, or the power, has put a nominal boot in doubt */
	bool training;
	bool upgrading; /* that training is an upgrade, for which boots do not wait */
	int64_t upgrades_tried_to; /* a model's number */
	size_t waiting; /* stored boots that are yet to be judged */
	int64_t enrolling_until_us; /* monotonic: the operator is switching its power */
	int64_t candidates_until_us; /* monotonic: how far stored candidates have used their rate */
	bool told_drift;
	int64_t loop_start_us;
	unsigned int loop_count;

	/* These are stored, and each copy has its own. None changes without an event. */
	GArray *examples; /* for the next model */
	GArray *alarms; /* of struct bpvd_anomaly: the open ones, oldest first */
	struct bpvd_event early_alarm; /* for @last_anomaly until its final event; or all zero */
};

/* @name and @settings must outlive the state and its copies. */
void bpvd_state_init(struct bpvd_state *state, const char *name,
		     const struct bpvd_device_settings *settings);
void bpvd_state_copy(struct bpvd_state *copy, const struct bpvd_state *state);
void bpvd_state_clear(struct bpvd_state *state);

/* Lists every model that the state holds. Some are NULL, and some may repeat. */
void bpvd_state_models(const struct bpvd_state *state, struct bpvd_model *models[BPVD_MODEL_SLOTS]);

/* Leaves @event all zero. */
void bpvd_event_clear(struct bpvd_event *event);

/* On either clock, so that neither a restart nor a clock that is set back puts it off. */
static inline bool bpvd_has_passed(struct bpvd_time deadline, struct bpvd_time now)
{
	return now.unix_us >= deadline.unix_us || now.monotonic_us >= deadline.monotonic_us;
}

/* The model in use. NULL if there is none, or it is damaged. */
static inline const struct bpv_model *bpvd_model_in_use(const struct bpvd_state *state)
{
	return state->model ? state->model->trained : NULL;
}

static inline bool bpvd_is_provisional(const struct bpvd_state *state)
{
	return state->model && state->model->provisional;
}

static inline bool bpvd_is_learning(const struct bpvd_state *state)
{
	return !state->lost && (!state->model || state->model->provisional);
}

static inline bool bpvd_is_updating(const struct bpvd_state *state)
{
	return *state->update.firmware;
}

/* Whether the update has the lab's model, so that one boot decides it and none is learned from. */
static inline bool bpvd_awaits_release(const struct bpvd_state *state)
{
	return state->update.model && !state->update.model->examples;
}

/* Whether its nominal boots are examples, from which the unit's own limits will be learned. */
static inline bool bpvd_is_tightening(const struct bpvd_state *state)
{
	const struct bpv_model *model = bpvd_model_in_use(state);

	return model && model->type && !model->own && !bpvd_is_updating(state);
}

/* Whether the device wants more examples, for its first model or for an update. */
static inline bool bpvd_is_collecting(const struct bpvd_state *state)
{
	return bpvd_is_updating(state) ? !state->update.model : bpvd_is_learning(state);
}

static inline bool bpvd_is_silent(const struct bpvd_state *state)
{
	return *state->silence || state->frozen;
}

static inline const char *bpvd_silence_reason(const struct bpvd_state *state)
{
	return *state->silence ? state->silence : "the reading is stuck at one value";
}

static inline bool bpvd_has_early_alarm(const struct bpvd_state *state)
{
	return state->early_alarm.fields;
}

static inline int64_t bpvd_open_alarms(const struct bpvd_state *state)
{
	return state->alarms->len + state->unlisted_alarms;
}

/* How many examples are known to be boots. */
size_t bpvd_learned(const struct bpvd_state *state);

/* Whether a configured threshold, a true boot or a model shows what the off level is. */
bool bpvd_off_level_is_confirmed(const struct bpvd_state *state);

/* Whether there have been candidates, and nothing has confirmed the level that they rose from. */
static inline bool bpvd_may_be_idle(const struct bpvd_state *state)
{
	return state->candidates != BPVD_CANDIDATES_NONE && !bpvd_off_level_is_confirmed(state);
}

#endif
