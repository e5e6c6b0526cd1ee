// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The keys are stored, so some keep a name that the code has given up. */
#include "gateway/record.h"

#include "detect/detector.h"

enum type {
	INTEGER, /* int64_t */
	ENUM,
	FLAG,
	REAL,
	TEXT, /* an array */
	STRING, /* a pointer */
	TIME, /* int64_t */
	DEADLINE,
	MODEL,
	OBJECT,
};

struct field {
	const char *key;
	enum type type;
	size_t offset, size;
	const struct field *members;
};

#define FIELD(owner, key, type, member, ...)                                                    \
	{                                                                                       \
		key, type, offsetof(struct owner, member), sizeof(((struct owner *)0)->member), \
			__VA_ARGS__                                                             \
	}
#define PLAIN(owner, key, type, member) FIELD(owner, key, type, member, NULL)

static const struct field scale_fields[] = {
	PLAIN(bpvd_scale, "gain", REAL, gain),
	PLAIN(bpvd_scale, "offset", REAL, offset),
	{ 0 },
};

static const struct field example_fields[] = {
	PLAIN(bpvd_example, "boot", TEXT, boot),
	PLAIN(bpvd_example, "mode", TEXT, mode),
	PLAIN(bpvd_example, "accepted", FLAG, accepted),
	PLAIN(bpvd_example, "doubtful", FLAG, candidate),
	PLAIN(bpvd_example, "gain", REAL, scale.gain),
	PLAIN(bpvd_example, "offset", REAL, scale.offset),
	PLAIN(bpvd_example, "joined", TEXT, joined),
	PLAIN(bpvd_example, "left_out", TEXT, left_out),
	{ 0 },
};

static const struct field model_fields[] = {
	PLAIN(bpvd_model, "by", STRING, user),
	PLAIN(bpvd_model, "reason", STRING, action),
	PLAIN(bpvd_model, "change", STRING, change),
	PLAIN(bpvd_model, "time", TIME, time_us),
	PLAIN(bpvd_model, "previous", INTEGER, previous),
	PLAIN(bpvd_model, "upgraded_from", INTEGER, upgraded_from),
	PLAIN(bpvd_model, "firmware", TEXT, firmware),
	FIELD(bpvd_model, "scale", OBJECT, scale, scale_fields),
	PLAIN(bpvd_model, "rebased_on", TEXT, rebased_on),
	PLAIN(bpvd_model, "provisional", FLAG, provisional),
	PLAIN(bpvd_model, "candidate", FLAG, for_update),
	PLAIN(bpvd_model, "adapted", FLAG, adapted),
	PLAIN(bpvd_model, "dated_modes", FLAG, dated_modes),
	PLAIN(bpvd_model, "split_by_date", FLAG, split_by_date),
	{ 0 },
};

static const struct field threshold_fields[] = {
	PLAIN(bpvd_threshold, "off", REAL, off),
	PLAIN(bpvd_threshold, "replaced", FLAG, replaced),
	{ 0 },
};

static const struct field sensor_fields[] = {
	PLAIN(bpvd_sensor, "has_unit", FLAG, has_unit),
	PLAIN(bpvd_sensor, "unit", ENUM, unit),
	PLAIN(bpvd_sensor, "repeat_on_s", REAL, repeat_on_s),
	PLAIN(bpvd_sensor, "repeat_off_s", REAL, repeat_off_s),
	{ 0 },
};

static const struct field update_fields[] = {
	PLAIN(bpvd_update, "firmware", TEXT, firmware),
	PLAIN(bpvd_update, "deadline", DEADLINE, deadline),
	PLAIN(bpvd_update, "candidate", MODEL, model),
	PLAIN(bpvd_update, "passed", INTEGER, old_boots),
	{ 0 },
};

static const struct field retired_fields[] = {
	PLAIN(bpvd_retired, "model", MODEL, model),
	PLAIN(bpvd_retired, "firmware", TEXT, firmware),
	PLAIN(bpvd_retired, "valid_until", DEADLINE, valid_until),
	{ 0 },
};

static const struct field last_fields[] = {
	PLAIN(bpvd_last_boot, "last_boot", TEXT, id),
	PLAIN(bpvd_last_boot, "last_boot_time", TIME, time_us),
	PLAIN(bpvd_last_boot, "last_verdict", TEXT, verdict),
	{ 0 },
};

static const struct field anomaly_fields[] = {
	PLAIN(bpvd_anomaly, "boot", TEXT, boot),
	PLAIN(bpvd_anomaly, "boot_time", TIME, time_us),
	PLAIN(bpvd_anomaly, "reason", TEXT, reason),
	{ 0 },
};

static const struct field ack_fields[] = {
	PLAIN(bpvd_ack, "time", TIME, time_us),
	PLAIN(bpvd_ack, "user", TEXT, user),
	PLAIN(bpvd_ack, "note", TEXT, note),
	{ 0 },
};

static const struct field state_fields[] = {
	PLAIN(bpvd_state, "model", MODEL, model),
	PLAIN(bpvd_state, "last_full", MODEL, last_full),
	PLAIN(bpvd_state, "firmware", TEXT, firmware),
	FIELD(bpvd_state, "scale", OBJECT, scale, scale_fields),
	FIELD(bpvd_state, "import_scale", OBJECT, import_scale, scale_fields),
	PLAIN(bpvd_state, "damaged", FLAG, lost),
	FIELD(bpvd_state, "levels", OBJECT, threshold, threshold_fields),
	FIELD(bpvd_state, "sensor", OBJECT, sensor, sensor_fields),
	PLAIN(bpvd_state, "doubt", ENUM, candidates),
	PLAIN(bpvd_state, "unproven", FLAG, unproven),
	PLAIN(bpvd_state, "untried", FLAG, untried),
	FIELD(bpvd_state, "update", OBJECT, update, update_fields),
	PLAIN(bpvd_state, "trust", ENUM, running),
	FIELD(bpvd_state, "last", OBJECT, last, last_fields),
	PLAIN(bpvd_state, "last_is_running", FLAG, last.is_running),
	FIELD(bpvd_state, "last_anomaly", OBJECT, last_anomaly, anomaly_fields),
	PLAIN(bpvd_state, "unlisted_alarms", INTEGER, unlisted_alarms),
	FIELD(bpvd_state, "ack", OBJECT, ack, ack_fields),
	PLAIN(bpvd_state, "ordered_us", INTEGER, ordered_us),
	PLAIN(bpvd_state, "gap_after_waiting", FLAG, gap_after_waiting),
	PLAIN(bpvd_state, "silence", TEXT, silence),
	PLAIN(bpvd_state, "frozen", FLAG, frozen),
	PLAIN(bpvd_state, "off_since_us", INTEGER, off_since_us),
	PLAIN(bpvd_state, "told_stays_off", FLAG, told_stays_off),
	PLAIN(bpvd_state, "too_slow", FLAG, too_slow),
	PLAIN(bpvd_state, "reminded_us", INTEGER, reminded_us),
	{ 0 },
};

static const struct field position_fields[] = {
	PLAIN(bpvd_position, "instance", INTEGER, instance),
	PLAIN(bpvd_position, "since_ns", INTEGER, since_ns),
	PLAIN(bpvd_position, "seen_ns", INTEGER, seen_ns),
	PLAIN(bpvd_position, "seen_us", INTEGER, seen_us),
	PLAIN(bpvd_position, "edge_instance", INTEGER, edge_instance),
	PLAIN(bpvd_position, "edge_ns", INTEGER, edge_ns),
	PLAIN(bpvd_position, "lost_instance", INTEGER, lost.instance),
	PLAIN(bpvd_position, "lost", INTEGER, lost.count),
	PLAIN(bpvd_position, "resets_instance", INTEGER, resets.instance),
	PLAIN(bpvd_position, "resets", INTEGER, resets.count),
	PLAIN(bpvd_position, "wiring", TEXT, wiring),
	PLAIN(bpvd_position, "file", TEXT, file),
	PLAIN(bpvd_position, "stream", TEXT, stream),
	PLAIN(bpvd_position, "until_s", REAL, until_s),
	{ 0 },
};

/* A deadline's monotonic time means nothing after a restart, so the time left is stored. */
#define LEFT_KEY "left_s"

struct reader {
	struct bpvd_time now;
	bpvd_model_loader *load;
	void *data;
};

static json_t *text_to_json(const char *text)
{
	return text && *text ? bpv_json_text(text) : NULL;
}

/* NULL for what is left out. */
static json_t *value_to_json(enum type type, const void *member)
{
	switch (type) {
	case INTEGER:
		return json_integer(*(const int64_t *)member);
	case ENUM:
		return json_integer(*(const unsigned int *)member);
	case FLAG:
		return json_boolean(*(const bool *)member);
	case REAL:
		return bpv_json_number(*(const double *)member);
	case TEXT:
		return text_to_json(member);
	case STRING:
		return text_to_json(*(char *const *)member);
	case TIME:
		return bpv_json_time(*(const int64_t *)member);
	case DEADLINE:
		return bpv_json_time(((const struct bpvd_time *)member)->unix_us);
	case MODEL:
		return json_integer(bpvd_model_number(*(struct bpvd_model *const *)member));
	default:
		return NULL;
	}
}

static json_t *write_fields(const struct field *fields, const void *owner, struct bpvd_time now)
{
	json_t *json = json_object();

	for (const struct field *field = fields; field->key; field++) {
		const void *member = (const char *)owner + field->offset;
		const struct bpvd_time *deadline = member;
		json_t *value = field->members ? write_fields(field->members, member, now) :
						 value_to_json(field->type, member);

		if (value)
			json_object_set_new(json, field->key, value);
		if (field->type == DEADLINE && deadline->unix_us)
			json_object_set_new(
				json, LEFT_KEY,
				json_real((deadline->monotonic_us - now.monotonic_us) / 1e6));
	}
	return json;
}

static struct bpvd_time read_deadline(const json_t *value, const json_t *json, struct bpvd_time now)
{
	int64_t unix_us = bpv_json_time_us(value);
	double left_s = (unix_us - now.unix_us) / 1e6;

	if (!unix_us)
		return (struct bpvd_time){ 0 };
	left_s = MIN(left_s, bpv_number_at(json, LEFT_KEY, left_s));
	return (struct bpvd_time){ unix_us, now.monotonic_us + left_s * G_USEC_PER_SEC };
}

static void read_fields(const struct field *fields, const json_t *json, void *owner,
			const struct reader *reader)
{
	for (const struct field *field = fields; field->key; field++) {
		const json_t *value = json_object_get(json, field->key);
		void *member = (char *)owner + field->offset;

		switch (field->type) {
		case INTEGER:
			*(int64_t *)member = json_integer_value(value);
			break;
		case ENUM:
			*(unsigned int *)member = json_integer_value(value);
			break;
		case FLAG:
			*(bool *)member = json_is_true(value);
			break;
		case REAL:
			*(double *)member = bpv_number_at(json, field->key, *(double *)member);
			break;
		case TEXT:
			g_strlcpy(member, json_string_value(value) ?: "", field->size);
			break;
		case STRING:
			*(char **)member = g_strdup(json_string_value(value));
			break;
		case TIME:
			*(int64_t *)member = bpv_json_time_us(value);
			break;
		case DEADLINE:
			*(struct bpvd_time *)member = read_deadline(value, json, reader->now);
			break;
		case MODEL:
			if (json_integer_value(value) && reader->load)
				*(struct bpvd_model **)member =
					reader->load(json_integer_value(value), reader->data);
			break;
		case OBJECT:
			read_fields(field->members, value, member, reader);
			break;
		}
	}
}

static json_t *write_array(const struct field *fields, GArray *items)
{
	json_t *json = json_array();

	for (size_t i = 0; i < items->len; i++)
		json_array_append_new(
			json,
			write_fields(fields, items->data + i * g_array_get_element_size(items),
				     (struct bpvd_time){ 0 }));
	return json;
}

static void read_examples(const json_t *json, GArray *examples, const struct reader *reader)
{
	for (size_t i = 0; i < json_array_size(json); i++)
		read_fields(example_fields, json_array_get(json, i),
			    bpvd_examples_add(examples, NULL), reader);
}

static void add_alarm(struct bpvd_state *state, const json_t *json, const struct reader *reader)
{
	struct bpvd_anomaly alarm = { 0 };

	read_fields(anomaly_fields, json, &alarm, reader);
	g_array_append_val(state->alarms, alarm);
}

static json_t *early_alarm_to_json(const struct bpvd_event *event)
{
	json_t *json = json_copy(event->fields);

	json_object_update_new(json, json_pack("{ss so}", "code", bpv_event_code_name(event->code),
					       "message", bpv_json_text(event->message)));
	return json;
}

static void read_early_alarm(const json_t *json, struct bpvd_state *state,
			     const struct reader *reader)
{
	static const char *const common[] = { "id",   "time",	  "gateway", "device",
					      "code", "severity", "message" };
	struct bpvd_event *event = &state->early_alarm;

	event->code = bpv_event_is(json, BPV_EVENT_BOOT_ROLLBACK) ? BPV_EVENT_BOOT_ROLLBACK :
								    BPV_EVENT_BOOT_ANOMALOUS;
	event->message = g_strdup(bpv_text_at(json, "message") ?: "anomalous");
	event->fields = json_deep_copy(json);
	for (size_t i = 0; i < G_N_ELEMENTS(common); i++)
		json_object_del(event->fields, common[i]);
	read_fields(anomaly_fields, json, &state->last_anomaly, reader);
}

json_t *bpvd_record_to_json(const struct bpvd_state *state, const struct bpvd_position *position,
			    struct bpvd_time now)
{
	json_t *json = write_fields(state_fields, state, now), *retired = json_array();

	if (state->threshold.known)
		json_object_update_new(json_object_get(json, "levels"),
				       bpv_extraction_to_json(&state->threshold.extraction));
	for (size_t i = 0; i < BPVD_MAX_RETIRED && state->retired[i].model; i++)
		json_array_append_new(retired,
				      write_fields(retired_fields, &state->retired[i], now));
	json_object_update_new(json,
			       json_pack("{so so so so}", "retired", retired, "examples",
					 write_array(example_fields, state->examples), "alarms",
					 write_array(anomaly_fields, state->alarms), "mark",
					 write_fields(position_fields, position, now)));
	if (bpvd_has_early_alarm(state))
		json_object_set_new(json, "alarm", early_alarm_to_json(&state->early_alarm));
	return json;
}

/* Version 1 knows no open alarms. A device that is anomalous there has one. */
static void upgrade(const json_t *json, struct bpvd_state *state, struct bpvd_position *position)
{
	const json_t *wiring = json_object_get(json_object_get(json, "mark"), "wiring");
	struct bpvd_anomaly *anomaly = &state->last_anomaly;

	if (wiring)
		bpvd_digest_json(position->wiring, wiring);
	if (state->running != BPVD_RUNNING_ANOMALOUS)
		return;
	if (!*anomaly->boot && g_str_equal(state->last.verdict, bpv_result_name(BPV_ANOMALOUS))) {
		bpvd_set_text(anomaly->boot, state->last.id);
		bpvd_set_text(anomaly->reason, "it was anomalous before the upgrade");
		anomaly->time_us = state->last.time_us;
	}
	if (*anomaly->boot)
		g_array_append_val(state->alarms, *anomaly);
	else
		state->unlisted_alarms = 1;
}

void bpvd_record_from_json(const json_t *json, struct bpvd_state *state,
			   struct bpvd_position *position, struct bpvd_time now,
			   bpvd_model_loader *load, void *data)
{
	const json_t *retired = json_object_get(json, "retired");
	const json_t *alarms = json_object_get(json, "alarms");
	const struct reader reader = { now, load, data };

	read_fields(state_fields, json, state, &reader);
	read_fields(position_fields, json_object_get(json, "mark"), position, &reader);
	state->threshold.known = bpv_extraction_from_json(json_object_get(json, "levels"),
							  &state->threshold.extraction);
	for (size_t i = 0; i < MIN(json_array_size(retired), BPVD_MAX_RETIRED); i++)
		read_fields(retired_fields, json_array_get(retired, i), &state->retired[i],
			    &reader);
	read_examples(json_object_get(json, "examples"), state->examples, &reader);
	for (size_t i = 0; i < json_array_size(alarms); i++)
		add_alarm(state, json_array_get(alarms, i), &reader);
	if (json_is_object(json_object_get(json, "alarm")))
		read_early_alarm(json_object_get(json, "alarm"), state, &reader);
	if (!alarms)
		upgrade(json, state, position);
}

json_t *bpvd_model_to_json(const struct bpvd_model *model)
{
	json_t *about = write_fields(model_fields, model, (struct bpvd_time){ 0 });
	json_t *modes = json_array(), *notes = json_array();
	const struct bpv_model *trained = model->trained;

	for (size_t i = 0; i < trained->mode_count; i++)
		json_array_append_new(modes, json_string(trained->modes[i].name));
	for (size_t i = 0; model->notes && i < model->notes->len; i++)
		json_array_append_new(notes, bpv_json_text(model->notes->pdata[i]));
	json_object_update_missing_new(
		about,
		json_pack("{sn ss sf so sb so so*}", "firmware", "detector",
			  trained->detector->name, "length_s", bpv_model_length_s(trained), "modes",
			  modes, "warm_reboots", !!trained->opening, "notes", notes, "boots",
			  model->examples ? write_array(example_fields, model->examples) : NULL));
	return json_pack("{sI so so}", "number", (json_int_t)model->number, "model",
			 bpv_model_to_json(trained), "about", about);
}

struct bpvd_model *bpvd_model_from_json(int64_t number, const json_t *about, const json_t *trained,
					const GError *cause)
{
	struct bpvd_model *model = bpvd_model_new();
	const struct reader reader = { 0 };
	g_autoptr(GError) error = NULL;

	model->number = number;
	read_fields(model_fields, about, model, &reader);
	if (json_object_get(about, "boots")) {
		model->examples = bpvd_examples_new();
		read_examples(json_object_get(about, "boots"), model->examples, &reader);
	}
	if (!cause)
		model->trained = bpv_model_from_json(trained, &error);
	if (error || cause)
		model->damage = g_strdup((error ?: cause)->message);
	return model;
}
