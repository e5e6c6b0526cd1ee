/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Stored events and statuses on a page. At a hub any field may be missing or of a wrong type. */
#ifndef BPV_WEB_EVENT_H
#define BPV_WEB_EVENT_H

#include "event/event.h"
#include "model/model.h"
#include "report/page.h"

/* The string at @key, or "". */
static inline const char *bpv_field(const json_t *object, const char *key)
{
	return bpv_text_at(object, key) ?: "";
}

/* The style's class for a state, verdict or severity, and the word in that colour. */
const char *bpv_page_colour(const char *word);
void bpv_page_badge(GString *page, const char *word);

/* Appends one item of a <dl class="facts">, unless there is nothing to say. */
void bpv_page_field(GString *page, const char *name, const json_t *row, const char *key);

/* "2027-01-02 03:04:05" in UTC, or "" if @time is none. The caller frees it. */
char *bpv_page_time(const json_t *time);

/* The word for what became of a boot, or else the event's severity. */
const char *bpv_event_outcome(const json_t *event);

/* The event's message, less that word and the score if it starts with them. */
const char *bpv_event_story(const json_t *event);

/* "accepted by ann" or "acknowledged by ann: NOTE", or NULL without a review. The caller frees it. */
char *bpv_event_review(const json_t *event);

/* The number of the model that gave the event's verdict, or 0. */
int64_t bpv_event_model(const json_t *event);

/*
 * Appends what a boot's @event said at the time, a picture if there is a @boot, and what to do
 * next. Nothing is judged again. @model may be NULL.
 */
void bpv_report_event(GString *page, const json_t *event, const struct bpv_model *model,
		      const struct bpv_boot *boot);

#endif
