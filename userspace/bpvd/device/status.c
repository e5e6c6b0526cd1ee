// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device's status, from its state. */
#include "device/machine.h"

static bool is_damaged(const struct bpvd_state *state)
{
	return state->lost || (state->model && !state->model->trained);
}

enum bpv_device_state bpvd_state_of(const struct bpvd_state *state, bool behind)
{
	return bpv_device_state_of(&(struct bpv_device_facts){
		.anomalous = bpvd_open_alarms(state) || state->running == BPVD_RUNNING_ANOMALOUS,
		.silent = bpvd_is_silent(state),
		.learning = bpvd_is_learning(state) && !is_damaged(state),
		.watched = state->watched && !behind && !is_damaged(state),
		.off = state->off_since_us,
		.nominal = state->running == BPVD_RUNNING_NOMINAL && !state->waiting,
	});
}

static bool is_coarse(const struct bpvd_state *state)
{
	return bpvd_model_in_use(state) && bpvd_model_in_use(state)->coarse;
}

/* An operator who has turned the search off needs no reminder. */
static bool misses_warm_reboots(const struct bpvd_state *state)
{
	const struct bpv_model *model = bpvd_model_in_use(state);

	return model && !model->opening && state->settings->warm_reboots &&
	       !bpvd_is_provisional(state);
}

static bool training_has_failed(const struct bpvd_state *state)
{
	return bpvd_is_collecting(state) && bpvd_learned(state) >= state->settings->boots &&
	       !bpvd_is_training(state);
}

static void describe_alarms(const struct bpvd_state *state, GString *text)
{
	int64_t count = bpvd_open_alarms(state);

	if (!count)
		g_string_append(text, ", acknowledged");
	if (count > 1)
		g_string_append_printf(text, ", %" G_GINT64_FORMAT " open alarms", count);
	if (state->running == BPVD_RUNNING_NOMINAL)
		g_string_append(text, ", has since booted well");
}

static json_t *summary_of(const struct bpvd_state *state, enum bpv_device_state name, bool behind)
{
	g_autoptr(GString) text = g_string_new(bpv_device_state_name(name));
	unsigned int needed = state->settings->boots;

	if (name == BPV_DEVICE_UNVERIFIED && behind)
		g_string_append(text, ", the store cannot be written");
	if (name == BPV_DEVICE_ANOMALOUS)
		describe_alarms(state, text);
	if (name == BPV_DEVICE_SILENT)
		g_string_printf(text, "sensor silent: %s", bpvd_silence_reason(state));
	else if (bpvd_is_silent(state))
		g_string_append(text, ", sensor silent");
	if (bpvd_is_learning(state) && !is_damaged(state) && name != BPV_DEVICE_SILENT)
		g_string_append_printf(text, "%s %zu of %u",
				       name == BPV_DEVICE_LEARNING ? "" : ", learning",
				       bpvd_learned(state), needed);
	if (state->off_since_us && name != BPV_DEVICE_OFF && !bpvd_is_silent(state))
		g_string_append(text, ", off");
	if (misses_warm_reboots(state))
		g_string_append(text, ", only power cycles are checked");
	else if (state->too_slow)
		g_string_append(text, ", sampled too slowly for warm reboots");
	if (is_coarse(state))
		g_string_append(text, ", coarse model");
	if (is_damaged(state))
		g_string_append(text, ", model damaged");
	if (bpvd_awaits_release(state))
		g_string_append_printf(text, ", awaits firmware %s", state->update.firmware);
	else if (state->update.model)
		g_string_append(text, ", update to be confirmed");
	else if (bpvd_is_updating(state))
		g_string_append_printf(text, ", updating %zu of %u", bpvd_learned(state), needed);
	if (training_has_failed(state))
		g_string_append(text, ", training failed");
	return bpv_json_text(text->str);
}

static json_t *text_or_null(const char *text)
{
	return *text ? bpv_json_text(text) : json_null();
}

static json_t *cause_of(const struct bpvd_state *state, enum bpv_device_state name)
{
	const GArray *alarms = state->alarms;
	const struct bpvd_anomaly *cause =
		alarms->len ? &g_array_index(alarms, struct bpvd_anomaly, alarms->len - 1) :
			      &state->last_anomaly;

	if (name != BPV_DEVICE_ANOMALOUS || !*cause->boot)
		return json_null();
	return json_pack("{ss so so}", "boot", cause->boot, "boot_time",
			 bpv_json_time(cause->time_us), "reason", bpv_json_text(cause->reason));
}

static json_t *ack_of(const struct bpvd_ack *ack)
{
	if (!ack->time_us)
		return json_null();
	return json_pack("{so so so}", "user", bpv_json_text(ack->user), "time",
			 bpv_json_time(ack->time_us), "note", text_or_null(ack->note));
}

json_t *bpvd_status(const struct bpvd_state *state, bool behind)
{
	enum bpv_device_state name = bpvd_state_of(state, behind);
	bool collecting =
		bpvd_is_learning(state) || (bpvd_is_updating(state) && !bpvd_awaits_release(state));
	unsigned int needed = state->settings->boots;

	return json_pack(
		"{ss so sI si so sb sb so sb sb so so so sI so so sO* ss* ss*}", "state",
		bpv_device_state_name(name), "summary", summary_of(state, name, behind), "learned",
		(json_int_t)(collecting ? bpvd_learned(state) : needed), "needed", needed, "model",
		state->model ? json_integer(state->model->number) : json_null(), "provisional",
		bpvd_is_provisional(state), "coarse", is_coarse(state), "firmware",
		text_or_null(state->firmware), "updating", bpvd_is_updating(state), "too_slow",
		state->too_slow, "last_boot", text_or_null(state->last.id), "last_boot_time",
		bpv_json_time(state->last.time_us), "last_verdict",
		text_or_null(state->last.verdict), "alarms", (json_int_t)bpvd_open_alarms(state),
		"cause", cause_of(state, name), "ack", ack_of(&state->ack), "labels",
		state->settings->labels, "type", state->settings->type, "next_firmware",
		bpvd_or_null(state->update.firmware));
}
