// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What an event gains on its way out: its device's labels, and a link to its page. */
#include <string.h>

#include "event/event.h"
#include "output/private.h"

/* The characters of RFC 3986, without a user, a query or a fragment. */
#define PAGE_URL "^https?://[-.:\\w\\[\\]]+(/[-.~:!$&'()*+,;=%/\\w]*)?$"

void bpv_outputs_set_page_url(struct bpv_outputs *outputs, const char *url)
{
	g_free(outputs->page_url);
	outputs->page_url = g_strconcat(url, g_str_has_suffix(url, "/") ? "" : "/", NULL);
}

bool bpv_outputs_take_page_url(struct bpv_outputs *outputs, const struct bpv_section *section,
			       const char *url, GError **error)
{
	if (!g_str_is_ascii(url) || !g_regex_match_simple(PAGE_URL, url, 0, 0))
		return bpv_section_fail(
			section, "page_url", error,
			"page_url must be like https://HOST/PATH, with no user or query");
	bpv_outputs_set_page_url(outputs, url);
	return true;
}

static json_t *link_of(const char *page_url, const json_t *event)
{
	const char *boot = bpv_text_at(event, "boot"), *device = bpv_text_at(event, "device");
	g_autoptr(GString) url = g_string_new(page_url);

	if (device) {
		g_string_append(url, boot ? "boot?gateway=" : "device?gateway=");
		g_string_append_uri_escaped(url, bpv_text_at(event, "gateway"), NULL, false);
		g_string_append(url, boot ? "&id=" : "&device=");
		g_string_append_uri_escaped(url, boot ?: device, NULL, false);
	}
	return json_string(url->str);
}

json_t *bpv_labels_of(const json_t *event)
{
	return json_object_get(json_object_get(event, "status") ?: event, "labels");
}

void bpv_outputs_annotate(const struct bpv_outputs *outputs, json_t *event)
{
	/* A hub passes on no link of a gateway's choosing. */
	json_object_del(event, "link");
	if (outputs->page_url)
		json_object_set_new(event, "link", link_of(outputs->page_url, event));
	json_object_set(event, "labels", bpv_labels_of(event));
}
