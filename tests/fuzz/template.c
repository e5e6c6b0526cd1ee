// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Takes a template, a form feed and some text, and fills in an event that has the text all over. */
#include <stdlib.h>
#include <string.h>

#include "event/event.h"
#include "fuzz/fuzz.h"
#include "output/post.h"

static void require(bool condition)
{
	if (!condition)
		abort();
}

static json_t *event_with(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	json_t *event = bpv_event_new(BPV_EVENT_BOOT_ANOMALOUS, valid, valid, "%s", valid);

	json_object_update_new(event,
			       json_pack("{ss sf s[{ss}] s{ss} s{ss ss ss s{ss}}}", "link", valid,
					 "score", 2.5, "findings", "text", valid, "labels", "owner",
					 valid, "incident", "id", "1", "action", "open", "code",
					 valid, "labels", "owner", valid));
	return event;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, '\f', size) ?: data + size;
	g_autofree char *text = g_strndup((const char *)end, data + size - end);
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_post) post = bpv_post_new((const char *)data, end - data, &error);
	g_autoptr(json_t) event = event_with(text), parsed = NULL;
	g_auto(GStrv) headers = NULL;
	g_autofree char *body = NULL;

	require(!post != !error);
	if (!post)
		return 0;
	body = bpv_post_fill(post, event, "token", &headers);
	for (char **line = headers; *line; line++)
		require(!strpbrk(*line, "\r\n"));
	if (!body)
		return 0;
	parsed = json_loads(body, JSON_DECODE_ANY, NULL);
	require(g_utf8_validate(body, -1, NULL));
	require(parsed ||
		!g_strv_contains((const char **)headers, "content-type: application/json"));
	return 0;
}
