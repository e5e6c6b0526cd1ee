// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/alarms.h"

#include <string.h>

#include "core/error.h"
#include "device/machine.h"

/* A boot loop makes thousands, and the state is written at each. Older ones are only counted. */
#define MAX_LISTED 64

static struct bpvd_anomaly *alarm_at(const struct bpvd_state *state, size_t index)
{
	return &g_array_index(state->alarms, struct bpvd_anomaly, index);
}

static ssize_t find_alarm(const struct bpvd_state *state, const char *boot)
{
	for (size_t i = 0; i < state->alarms->len; i++)
		if (g_str_equal(alarm_at(state, i)->boot, boot))
			return i;
	return -1;
}

void bpvd_open_alarm(struct bpvd_step *step, const char *boot, int64_t time_us, const char *reason)
{
	struct bpvd_state *state = &step->state;

	state->running = BPVD_RUNNING_ANOMALOUS;
	state->last_anomaly.time_us = time_us;
	bpvd_set_text(state->last_anomaly.boot, boot);
	bpvd_set_text(state->last_anomaly.reason, reason);
	if (state->alarms->len >= MAX_LISTED) {
		json_object_update_new(
			bpvd_emit(step, BPV_EVENT_ALARM_CLOSED,
				  "the alarm for boot %s is merged into the later ones",
				  alarm_at(state, 0)->boot),
			json_pack("{ss ss ss}", "boot", alarm_at(state, 0)->boot, "user", "bpvd",
				  "action", "merged"));
		g_array_remove_index(state->alarms, 0);
		state->unlisted_alarms++;
	}
	g_array_append_val(state->alarms, state->last_anomaly);
}

void bpvd_revise_alarm(struct bpvd_state *state, const char *reason)
{
	ssize_t index = find_alarm(state, state->last_anomaly.boot);

	bpvd_set_text(state->last_anomaly.reason, reason);
	if (index >= 0)
		*alarm_at(state, index) = state->last_anomaly;
}

static void close_alarm(struct bpvd_step *step, size_t index, const char *note, json_t *audit)
{
	const char *boot = alarm_at(&step->state, index)->boot;
	json_t *fields =
		bpvd_emit(step, BPV_EVENT_ALARM_CLOSED, "%s closed the alarm for boot %s%s%s",
			  step->user, boot, note ? ": " : "", note ?: "");

	json_object_update_new(fields, json_pack("{ss ss ss ss?}", "boot", boot, "user", step->user,
						 "action", step->action, "note", note));
	json_object_update_missing_new(audit, json_pack("{s[]}", "closed"));
	json_array_append_new(json_object_get(audit, "closed"), json_string(boot));
	g_array_remove_index(step->state.alarms, index);
}

void bpvd_vouch_for(struct bpvd_step *step, const char *boot, json_t *audit)
{
	struct bpvd_state *state = &step->state;
	ssize_t index = find_alarm(state, boot);

	if (index >= 0)
		close_alarm(step, index, NULL, audit);
	if (state->running == BPVD_RUNNING_ANOMALOUS && g_str_equal(state->last_anomaly.boot, boot))
		state->running = BPVD_RUNNING_UNKNOWN;
}

static bool is_meant(const struct bpvd_state *state, size_t index, char *const *ids)
{
	return !*ids || g_strv_contains((const char *const *)ids, alarm_at(state, index)->boot);
}

bool bpvd_on_ack(struct bpvd_step *step, char *const *ids, const char *note, GError **error)
{
	struct bpvd_state *state = &step->state;
	int64_t count = 0;
	json_t *audit;

	if (note && (strlen(note) >= BPVD_NOTE_SIZE || g_regex_match_simple("\\p{Cc}", note, 0, 0)))
		return bpv_fail(error, "a note is one line of at most %d bytes",
				BPVD_NOTE_SIZE - 1);
	for (size_t i = 0; i < state->alarms->len; i++)
		count += is_meant(state, i, ids);
	/* The unlisted ones were merged into the rest, and go with the last of those. */
	if (count == state->alarms->len && (count || !*ids)) {
		count += state->unlisted_alarms;
		state->unlisted_alarms = 0;
	}
	/* Two people on call may both answer, and a script may try again. */
	if (!count)
		return true;
	audit = bpvd_audit(step, "acknowledged %" G_GINT64_FORMAT " alarm%s%s%s", count,
			   count == 1 ? "" : "s", note ? ": " : "", note ?: "");
	json_object_update_new(audit,
			       json_pack("{sI ss?}", "alarms", (json_int_t)count, "note", note));
	for (size_t i = 0; i < state->alarms->len;)
		if (is_meant(state, i, ids))
			close_alarm(step, i, note, audit);
		else
			i++;
	state->ack.time_us = step->now.unix_us;
	bpvd_set_text(state->ack.user, step->user);
	bpvd_set_text(state->ack.note, note);
	return true;
}
