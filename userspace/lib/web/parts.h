/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Pieces of the status pages. At a hub any field of an event may be missing or of a wrong type. */
#ifndef BPV_WEB_PARTS_H
#define BPV_WEB_PARTS_H

#include "event/event.h"
#include "report/page.h"
#include "web/view.h"

/* The string at @key, or "". */
static inline const char *bpv_field(const json_t *object, const char *key)
{
	return bpv_text_at(object, key) ?: "";
}

/* A page with the status pages' style. With @live, the browser reloads it from time to time. */
GString *bpv_web_page(const char *title, bool live);

/*
 * Appends a link to @path. The arguments are each parameter's key and value; one with a NULL
 * value is left out. Links are relative, so that a reverse proxy can put the pages anywhere.
 */
void bpv_web_link(GString *page, const char *text, const char *path, ...) G_GNUC_NULL_TERMINATED;

/* The link to the device that @row, an event or a status, is about. */
void bpv_web_device_link(GString *page, const json_t *row);

/* The style's class for a state, verdict or severity, and the word in that colour. */
const char *bpv_web_colour(const char *word);
void bpv_web_badge(GString *page, const char *word);

/* "2027-01-02 03:04:05" in UTC, or "" if @time is none. The caller frees it. */
char *bpv_web_time(const json_t *time);

/* A table of events, newest first. With @names_device it has a column for the device. */
void bpv_web_events(GString *page, const struct bpv_view *view, const json_t *events,
		    bool names_device);

/* The word for what became of a boot, or else the event's severity. */
const char *bpv_web_outcome(const json_t *event);

/* The event's message, less that word and the score if it starts with them. */
const char *bpv_web_story(const json_t *event);

#endif
