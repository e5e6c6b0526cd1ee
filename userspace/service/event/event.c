// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "event/event.h"

static const struct {
	const char *name, *severity;
} codes[] = {
#define CODE(symbol, name, severity) { name, #severity },
	BPV_EVENT_CODES(CODE)
#undef CODE
};

json_t *bpv_event_new(enum bpv_event_code code, const char *gateway, const char *device,
		      const char *format, ...)
{
	g_autofree char *id = g_uuid_string_random();
	g_autofree char *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return json_pack("{ss so ss ss? ss ss so}", "id", id, "time",
			 bpv_json_time(g_get_real_time()), "gateway", gateway, "device", device,
			 "code", codes[code].name, "severity", codes[code].severity, "message",
			 bpv_json_text(message));
}

const char *bpv_event_code_name(enum bpv_event_code code)
{
	return codes[code].name;
}

bool bpv_event_is(const json_t *event, enum bpv_event_code code)
{
	return !g_strcmp0(bpv_text_at(event, "code"), codes[code].name);
}

bool bpv_event_is_alarm(const json_t *event)
{
	return bpv_event_is(event, BPV_EVENT_BOOT_ANOMALOUS) ||
	       bpv_event_is(event, BPV_EVENT_BOOT_ROLLBACK);
}

json_t *bpv_json_time(int64_t time_us)
{
	g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(time_us / G_USEC_PER_SEC);
	g_autofree char *text = NULL;

	if (time_us <= 0 || !second)
		return json_null();
	text = g_date_time_format(second, "%Y-%m-%dT%H:%M:%S");
	return json_sprintf("%s.%06dZ", text, (int)(time_us % G_USEC_PER_SEC));
}

int64_t bpv_json_time_us(const json_t *time)
{
	g_autoptr(GDateTime) parsed = NULL;

	if (json_is_string(time))
		parsed = g_date_time_new_from_iso8601(json_string_value(time), NULL);
	if (!parsed)
		return 0;
	return g_date_time_to_unix(parsed) * G_USEC_PER_SEC + g_date_time_get_microsecond(parsed);
}
