/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A device's state machine. Begin a step from a state, give it inputs, and finish it. Nothing in
 * this folder reads a clock, a store or a socket. Drop a step whose input returned false.
 */
#ifndef BPVD_DEVICE_MACHINE_H
#define BPVD_DEVICE_MACHINE_H

#include "device/step.h"
#include "event/status.h"

/* After the last input: asks for training if that is due. */
void bpvd_step_finish(struct bpvd_step *step);

/* Whether training runs, or is due. */
bool bpvd_is_training(const struct bpvd_state *state);

/* Whether a boot that comes now has to wait for its verdict. */
bool bpvd_is_busy(const struct bpvd_state *state);

/* @behind: news of the device may be waiting for a store that cannot be written. */
enum bpv_device_state bpvd_state_of(const struct bpvd_state *state, bool behind);

/* A new object, as event/status.h describes it. */
json_t *bpvd_status(const struct bpvd_state *state, bool behind);

/* From the gateway. */

void bpvd_on_added(struct bpvd_step *step);
void bpvd_on_returned(struct bpvd_step *step); /* after it was removed */
void bpvd_on_loaded(struct bpvd_step *step);
void bpvd_on_state_lost(struct bpvd_step *step, const char *cause);
void bpvd_on_new_settings(struct bpvd_step *step);
/* Gives up training, so that the boots that wait are judged by the model that there is. */
void bpvd_on_leaving(struct bpvd_step *step);
void bpvd_on_removed(struct bpvd_step *step);
void bpvd_on_tick(struct bpvd_step *step);

/* The oldest boot that waits. @boot is NULL if its samples are lost, for that @cause. */
void bpvd_on_waiting_boot(struct bpvd_step *step, const char *id, const struct bpv_boot *boot,
			  const char *cause);

/* The samples of the state's last boot. */
void bpvd_on_last_boot(struct bpvd_step *step, const struct bpv_boot *boot);

/*
 * @training has ended, with a model or an error. @alike is how many of the present model's boots
 * pass under the new one, or -1 if it has none; only an update needs it.
 */
void bpvd_on_trained(struct bpvd_step *step, const struct bpvd_training *training, ssize_t alike);

/* From a source. */

/* A whole boot, or a dip. False if it is not worth storing. */
bool bpvd_on_boot(struct bpvd_step *step, const char *id, const struct bpv_boot *boot);

/* How often the source should show an open boot, or 0 for never. */
double bpvd_preview_interval_s(const struct bpvd_state *state);
void bpvd_on_open_boot(struct bpvd_step *step, const char *id, const struct bpv_boot *boot);

/* The source has no open boot, so that of an early alarm will never arrive. */
void bpvd_on_no_open_boot(struct bpvd_step *step);

/* A boot has begun, unless it proves to be a dip. */
void bpvd_on_start(struct bpvd_step *step);

/* One may have begun, and will not arrive. */
void bpvd_on_missed_start(struct bpvd_step *step);

/* The device is off, since that Unix time, or on if it is 0. */
void bpvd_on_power(struct bpvd_step *step, int64_t off_since_us);

/* No samples come, for that @reason; or if it is NULL, they do. */
void bpvd_on_silence(struct bpvd_step *step, const char *reason);

/* Whether good boots have shown noise, without which a sensor cannot be told to be frozen. */
bool bpvd_is_noisy(const struct bpvd_state *state);
/* For how long the readings may stay at @level before they count as frozen. May be infinite. */
double bpvd_repeat_limit_s(const struct bpvd_state *state, double level);
void bpvd_on_frozen(struct bpvd_step *step, bool frozen);

/* Whether the source watches now, and has told of all that it missed. */
void bpvd_on_watching(struct bpvd_step *step, bool watching);

/* @may_have_booted: and no later boot has been seen. @what is "not watched" or the like. */
void bpvd_on_unwatched(struct bpvd_step *step, int64_t from_us, int64_t to_us, bool may_have_booted,
		       const char *what);
void bpvd_on_lost_boots(struct bpvd_step *step, uint64_t count, const char *cause);

/* Its samples come at @rate_hz, after any averaging. */
void bpvd_on_signal(struct bpvd_step *step, double rate_hz, enum bpv_unit unit);

/* The ADC gives @measured_hz in place of @wanted_hz, for that @cause. */
void bpvd_on_rate_shortfall(struct bpvd_step *step, double measured_hz, double wanted_hz,
			    const char *cause);

/* The ADC lost its settings, as @change shows. */
void bpvd_on_adc_reset(struct bpvd_step *step, const char *change, bool restored);

/* The steady @level of a device that counts as off. */
void bpvd_on_off_level(struct bpvd_step *step, double level);

/* A threshold that bpvd_wants_threshold() agrees to. */
void bpvd_on_threshold(struct bpvd_step *step, const struct bpv_extraction *extraction,
		       double off_level);

/*
 * From the operator, never during training. Set the step's user and action first. Lists of
 * boots have their whole ids, and end in NULL.
 */

/* Closes the alarms of those boots, or all if there are no @ids. */
bool bpvd_on_ack(struct bpvd_step *step, char *const *ids, const char *note, GError **error);

/* The operator begins to switch the power, to @enrol the device or to verify one boot. */
bool bpvd_on_cycling(struct bpvd_step *step, bool enrol, GError **error);
/* And vouches for the boots of the next @seconds. */
void bpvd_on_enrolling(struct bpvd_step *step, double seconds);

/* @boots has the samples of each. @mode may be NULL. */
bool bpvd_on_accept(struct bpvd_step *step, char *const *ids, struct bpv_boot *const *boots,
		    const char *mode, bool force, GError **error);
bool bpvd_on_split(struct bpvd_step *step, char *const *ids, const char *mode, GError **error);
bool bpvd_on_retrain(struct bpvd_step *step, char *const *without, bool merge, bool dated_modes,
		     GError **error);
bool bpvd_on_rebase(struct bpvd_step *step, const char *id, const struct bpv_boot *boot,
		    GError **error);
bool bpvd_on_relearn(struct bpvd_step *step, GError **error);

/* The number of the full model that was in use before the last change, or 0. */
int64_t bpvd_previous_model(const struct bpvd_state *state);
/* @by_number: the operator named @model, and may thus make retired firmware valid again. */
bool bpvd_on_revert(struct bpvd_step *step, struct bpvd_model *model, bool by_number,
		    GError **error);

/* A boot from the bench, to be stored for an import. */
bool bpvd_on_upload(struct bpvd_step *step, const char *id, const struct bpv_boot *boot,
		    GError **error);
/* @log, of struct bpv_place, may be NULL. So may @logged, the boot that it is of. */
bool bpvd_on_import_boots(struct bpvd_step *step, char *const *ids,
			  const struct bpv_extraction *extraction, GArray *log, const char *logged,
			  GError **error);
/* Takes over @trained. */
bool bpvd_on_import_model(struct bpvd_step *step, struct bpv_model *trained, const char *file,
			  GError **error);

/* @old_firmware names the present one, unless it is NULL. */
bool bpvd_on_plan_update(struct bpvd_step *step, const char *firmware, const char *old_firmware,
			 double deadline_s, GError **error);
/* The same with the lab's model of the new firmware. Takes over @trained. */
bool bpvd_on_plan_release(struct bpvd_step *step, struct bpv_model *trained, const char *file,
			  const char *old_firmware, double deadline_s, GError **error);
/* @alike is as above, for the update's model if it has one. */
bool bpvd_on_confirm(struct bpvd_step *step, double grace_s, ssize_t alike, GError **error);
bool bpvd_on_cancel(struct bpvd_step *step, GError **error);

/* A signed order, as far as one device is concerned. */
struct bpvd_order {
	char id[BPVD_NAME_SIZE], user[BPVD_NAME_SIZE], action[BPVD_NAME_SIZE];
	int64_t issued_us;
};

/* So each is taken once, and none after a later one, whatever the gateway's clock says. */
static inline bool bpvd_can_take_order(const struct bpvd_state *state, int64_t issued_us)
{
	return issued_us > state->ordered_us;
}

/* In the step that has carried out the order's command, or in a new one after its @refusal. */
void bpvd_on_order_ended(struct bpvd_step *step, const struct bpvd_order *order,
			 const char *refusal);

#endif
