// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "remote.h"

#include "config/config.h"
#include "control/client.h"

json_t *bpv_remote_ask(const struct bpv_remote *remote, json_t *request)
{
	g_autoptr(GError) error = NULL;
	json_t *rows;

	if (remote->gateway)
		json_object_set_new(request, "gateway", bpv_json_text(remote->gateway));
	rows = bpv_control_ask(remote->socket, request, &error);
	if (!rows)
		bpv_complain("%s", error->message);
	return rows;
}

json_t *bpv_remote_ask_one(const struct bpv_remote *remote, json_t *request)
{
	g_autoptr(json_t) rows = bpv_remote_ask(remote, request);

	return json_incref(json_array_get(rows, 0));
}

void bpv_remote_print(const struct bpv_remote *remote, const json_t *event)
{
	const json_t *note;
	size_t i;

	if (remote->json) {
		bpv_json_print(event);
		return;
	}
	bpv_print("%s: %s\n", bpv_text_at(event, "device"), bpv_text_at(event, "message"));
	if (!bpv_flag_at(event, "provisional"))
		json_array_foreach(json_object_get(event, "notes"), i, note)
			bpv_print("  %s\n", json_string_value(note));
	fflush(stdout);
}

int bpv_remote_change(const struct bpv_remote *remote, json_t *request)
{
	g_autoptr(json_t) events = bpv_remote_ask(remote, request);
	const json_t *event;
	size_t i;

	json_array_foreach(events, i, event)
		bpv_remote_print(remote, event);
	return events ? BPV_EXIT_OK : BPV_EXIT_ERROR;
}

int bpv_remote_change_boots(const struct bpv_remote *remote, json_t *request, const char *device,
			    char **boots)
{
	json_t *ids = json_array();

	for (; boots && *boots; boots++)
		json_array_append_new(ids, bpv_json_text(*boots));
	json_object_update_new(request,
			       json_pack("{so so}", "device", bpv_json_text(device), "boots", ids));
	return bpv_remote_change(remote, request);
}

char *bpv_local_time(const json_t *object, const char *key)
{
	int64_t time_us = bpv_time_at(object, key);
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(time_us / G_USEC_PER_SEC);

	return time_us && time ? g_date_time_format(time, "%F %T") : g_strdup("-");
}

bool bpv_take_seconds(const char *option, const char *text, double *seconds)
{
	if (!text || bpv_parse_seconds(text, seconds))
		return true;
	bpv_complain("--%s: '%s' is not a time such as 90, 15min, 2h or 7d", option, text);
	return false;
}

bool bpv_take_number(const char *text, int64_t *number)
{
	if (!text || g_ascii_string_to_signed(text, 10, 1, G_MAXINT, number, NULL))
		return true;
	bpv_complain("'%s' is not a model's number; see `bpv models`", text);
	return false;
}
