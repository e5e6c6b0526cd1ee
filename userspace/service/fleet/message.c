// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "fleet/message.h"

#include <string.h>

#include "config/config.h"
#include "core/error.h"
#include "event/event.h"

bool bpv_fleet_id_valid(const char *id)
{
	size_t length = id ? strspn(id, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_") : 0;

	return length && length <= BPV_MAX_NAME_BYTES && !id[length];
}

char *bpv_fleet_topic(const char *site, const char *gateway, enum bpv_topic topic)
{
	static const char *const names[] = {
		[BPV_TOPIC_EVENTS] = "events",
		[BPV_TOPIC_SAMPLES] = "samples",
		[BPV_TOPIC_ACKS] = "acks",
	};

	return g_strjoin("/", "bpv", site, gateway, names[topic], NULL);
}

GBytes *bpv_message_new(json_t *header, const void *body, size_t size)
{
	g_autofree char *line = NULL;
	GString *message;

	json_object_set_new(header, "version", json_integer(BPV_FLEET_VERSION));
	line = json_dumps(header, JSON_COMPACT);
	message = g_string_new(line);
	g_string_append_c(message, '\n');
	g_string_append_len(message, body, size);
	return g_string_free_to_bytes(message);
}

json_t *bpv_message_split(GBytes *message, GBytes **body, GError **error)
{
	size_t size, header_size;
	const char *text = g_bytes_get_data(message, &size);
	const char *newline = size ? memchr(text, '\n', size) : NULL;
	g_autoptr(json_t) header = NULL;

	if (size > BPV_MAX_MESSAGE_BYTES) {
		g_set_error(error, BPV_ERROR, 0, "a message of more than %u bytes",
			    BPV_MAX_MESSAGE_BYTES);
		return NULL;
	}
	header_size = newline ? newline + 1 - text : 0;
	header = json_loadb(text, header_size, 0, NULL);
	if (!bpv_fleet_id_valid(bpv_text_at(header, "id"))) {
		g_set_error(error, BPV_ERROR, 0, "a message without bpv's header");
		return NULL;
	}
	*body = g_bytes_new_from_bytes(message, header_size, size - header_size);
	return g_steal_pointer(&header);
}
