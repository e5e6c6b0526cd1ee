// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/event.h"

#include <string.h>

#include "detect/verdict.h"
#include "report/parts.h"
#include "web/advice.h"

const char *bpv_page_colour(const char *word)
{
	static const char *const good[] = { "nominal", "verified", NULL };
	static const char *const bad[] = { "anomalous", "silent", "critical", NULL };
	static const char *const unsure[] = { "inconclusive", "unverified", "warning", NULL };

	if (g_strv_contains(good, word))
		return "nominal";
	if (g_strv_contains(bad, word))
		return "anomalous";
	return g_strv_contains(unsure, word) ? "inconclusive" : "plain";
}

void bpv_page_badge(GString *page, const char *word)
{
	bpv_markup(page, "<span class=\"%s\">%s</span>", bpv_page_colour(word), word);
}

char *bpv_page_time(const json_t *time)
{
	int64_t time_us = bpv_json_time_us(time);
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time_us / G_USEC_PER_SEC);

	return time_us && date ? g_date_time_format(date, "%F %T") : g_strdup("");
}

const char *bpv_event_outcome(const json_t *event)
{
	if (bpv_event_is(event, BPV_EVENT_BOOT_TRAINING))
		return "training";
	if (bpv_event_is(event, BPV_EVENT_BOOT_CANDIDATE))
		return "candidate";
	return bpv_text_at(event, "verdict") ?: bpv_field(event, "severity");
}

const char *bpv_event_story(const json_t *event)
{
	const char *message = bpv_field(event, "message"), *outcome = bpv_event_outcome(event);
	const char *rest;

	if (!g_str_has_prefix(message, outcome))
		return message;
	rest = message + strlen(outcome);
	if (g_str_has_prefix(rest, " (score ") && strchr(rest, ')'))
		rest = strchr(rest, ')') + 1;
	return strchr(":,", *rest) ? rest + strspn(rest, ":, ") : message;
}

void bpv_page_field(GString *page, const char *name, const json_t *row, const char *key)
{
	if (*bpv_field(row, key))
		bpv_page_fact(page, name, "%s", bpv_field(row, key));
}

char *bpv_event_review(const json_t *event)
{
	const json_t *review = json_object_get(event, "review");
	const char *action = bpv_field(review, "action"), *note = bpv_field(review, "note");

	if (!review)
		return NULL;
	return g_strdup_printf("%s by %s%s%s",
			       g_str_equal(action, "accept") ? "accepted" :
			       g_str_equal(action, "ack")    ? "acknowledged" :
							       "closed",
			       bpv_field(review, "user"), *note ? ": " : "", note);
}

int64_t bpv_event_model(const json_t *event)
{
	return bpv_text_at(event, "verdict") ? bpv_integer_at(event, "model") : 0;
}

static void add_review(GString *page, const json_t *event)
{
	g_autofree char *time =
		bpv_page_time(json_object_get(json_object_get(event, "review"), "time"));
	g_autofree char *review = bpv_event_review(event);

	if (review)
		bpv_markup(page, "<p class=\"plain\">At %s UTC it was %s</p>\n", time, review);
}

static void add_outcome(GString *page, const json_t *event)
{
	g_autofree char *time = bpv_page_time(json_object_get(event, "boot_time"));
	const json_t *score = json_object_get(event, "score");

	g_string_append(page, "<p>");
	bpv_page_badge(page, bpv_event_outcome(event));
	bpv_markup(page, " %s</p>\n", bpv_event_story(event));
	add_review(page, event);
	if (bpv_has_advice(event))
		g_string_append(page, "<p><a href=\"#next\">What to do next</a></p>\n");
	g_string_append(page, "<dl class=\"facts\">");
	if (*time)
		bpv_page_fact(page, "Time (UTC)", "%s", time);
	if (json_is_number(score))
		bpv_page_fact(page, "Score (1 is the threshold)", "%.2f", json_number_value(score));
	bpv_page_field(page, "Mode", event, "mode");
	if (bpv_integer_at(event, "model"))
		bpv_page_fact(page, "Model", "%" G_GINT64_FORMAT, bpv_integer_at(event, "model"));
	bpv_page_field(page, "Trigger", event, "trigger");
	bpv_page_field(page, "Firmware", event, "firmware");
	bpv_page_field(page, "Gateway", event, "gateway");
	bpv_page_field(page, "Boot", event, "boot");
	g_string_append(page, "</dl>\n");
}

/* As much as the picture needs. The findings' kinds point into @event. */
static void read_verdict(const json_t *event, const struct bpv_model *model,
			 struct bpv_verdict *verdict)
{
	const json_t *finding;
	size_t i;

	*verdict = (struct bpv_verdict){ .mode = -1 };
	if (g_str_equal(bpv_field(event, "verdict"), bpv_result_name(BPV_ANOMALOUS)))
		verdict->result = BPV_ANOMALOUS;
	for (i = 0; model && i < model->mode_count; i++)
		if (g_str_equal(model->modes[i].name, bpv_field(event, "mode")))
			verdict->mode = i;
	json_array_foreach(json_object_get(event, "findings"), i, finding)
		bpv_verdict_add(
			verdict, bpv_field(finding, "kind"), bpv_number_at(finding, "from_s", 0),
			bpv_number_at(finding, "to_s", 0), bpv_number_at(finding, "score", 0), "%s",
			bpv_field(finding, "text"));
}

void bpv_report_event(GString *page, const json_t *event, const struct bpv_model *model,
		      const struct bpv_boot *boot)
{
	struct bpv_verdict verdict;

	read_verdict(event, model, &verdict);
	add_outcome(page, event);
	bpv_page_findings(page, &verdict);
	if (boot)
		bpv_report_picture(page, model, boot, &verdict);
	bpv_page_advice(page, event);
}
