// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "record.h"

#define FIELD(name, type)                                       \
	{                                                       \
#name, type, offsetof(struct bpvd_record, name) \
	}

static const struct field {
	const char *name;
	enum {
		INTEGER,
		FLAG,
		JSON
	} type;
	size_t offset;
} fields[] = {
	FIELD(model, INTEGER),
	FIELD(provisional, FLAG),
	FIELD(last_full, INTEGER),
	FIELD(firmware, JSON),
	FIELD(scale, JSON),
	FIELD(damaged, FLAG),
	FIELD(levels, JSON),
	FIELD(examples, JSON),
	FIELD(doubt, INTEGER),
	FIELD(untried, FLAG),
	FIELD(update, JSON),
	FIELD(retired, JSON),
	FIELD(trust, INTEGER),
	FIELD(last, JSON),
	FIELD(last_is_running, FLAG),
	FIELD(alarm, JSON),
	FIELD(off_since_us, INTEGER),
	FIELD(told_stays_off, FLAG),
	FIELD(too_slow, FLAG),
	FIELD(reminded_us, INTEGER),
	FIELD(mark, JSON),
	{ 0 },
};

void bpvd_record_clear(struct bpvd_record *record)
{
	bpvd_record_from_json(record, NULL);
}

json_t *bpvd_record_to_json(const struct bpvd_record *record)
{
	json_t *json = json_object();

	for (const struct field *field = fields; field->name; field++) {
		const void *member = (const char *)record + field->offset;
		json_t *value;

		if (field->type == INTEGER)
			value = json_integer(*(const int64_t *)member);
		else if (field->type == FLAG)
			value = json_boolean(*(const bool *)member);
		else
			value = json_deep_copy(*(json_t *const *)member);
		if (value)
			json_object_set_new(json, field->name, value);
	}
	return json;
}

void bpvd_record_from_json(struct bpvd_record *record, const json_t *json)
{
	for (const struct field *field = fields; field->name; field++) {
		const json_t *value = json_object_get(json, field->name);
		void *member = (char *)record + field->offset;

		if (field->type == INTEGER)
			*(int64_t *)member = json_integer_value(value);
		else if (field->type == FLAG)
			*(bool *)member = json_is_true(value);
		else
			bpvd_replace(member, json_deep_copy(value));
	}
}
