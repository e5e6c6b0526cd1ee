// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "period.h"

#include <math.h>

#include "config/config.h"
#include "control/client.h"

#define DATE "^\\d{4}-\\d\\d-\\d\\d"

/* ISO 8601 wants the time, down to its seconds. The caller frees it. */
static char *complete(const char *text, bool *only_date)
{
	*only_date = g_regex_match_simple(DATE "$", text, 0, 0);
	if (*only_date)
		return g_strconcat(text, "T00:00:00", NULL);
	return g_strconcat(
		text, g_regex_match_simple(DATE ".\\d\\d:\\d\\d$", text, 0, 0) ? ":00" : "", NULL);
}

static bool parse_moment(const char *option, const char *text, bool is_end, int64_t *time_us)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autoptr(GDateTime) start = NULL, moment = NULL;
	g_autofree char *whole = NULL;
	bool only_date;
	double ago_s;

	if (!text)
		return true;
	whole = complete(text, &only_date);
	start = g_date_time_new_from_iso8601(whole, zone);
	if (start)
		moment = g_date_time_add_days(start, only_date && is_end);
	if (moment)
		*time_us = g_date_time_to_unix(moment) * G_USEC_PER_SEC +
			   g_date_time_get_microsecond(moment);
	/* A bare number may as well be a year, or a date without its dashes. */
	else if (bpv_parse_seconds(text, &ago_s) && ago_s >= 0 &&
		 g_ascii_isalpha(text[strlen(text) - 1]))
		*time_us = fmax(g_get_real_time() - ago_s * G_USEC_PER_SEC, 0);
	else
		return !bpv_complain(
			"--%s: '%s' is not a time such as 2027-01-31, '2027-01-31 08:00' or 7d",
			option, text);
	*time_us = MAX(*time_us, 1);
	return true;
}

bool bpv_period_parse(struct bpv_period *period)
{
	if (!parse_moment("since", period->since, false, &period->since_us) ||
	    !parse_moment("until", period->until, true, &period->until_us))
		return false;
	return !period->until_us || period->since_us < period->until_us ||
	       !bpv_complain("--since must be before --until");
}

static bool confine(const struct bpv_remote *remote, json_t *request,
		    const struct bpv_period *period)
{
	json_object_update_new(request, json_pack("{ss sI sI}", "command", "period", "since_us",
						  (json_int_t)period->since_us, "until_us",
						  (json_int_t)period->until_us));
	return !json_object_update_new(request, bpv_remote_ask_one(remote, json_incref(request)));
}

bool bpv_read_events(const struct bpv_remote *remote, json_t *new_request,
		     const struct bpv_period *period, bpv_page_fn *take, void *data)
{
	g_autoptr(json_t) request = new_request;
	size_t count;

	if (!request)
		return !bpv_complain("the device's name is not UTF-8");
	if (period && (period->since_us || period->until_us) && !confine(remote, request, period))
		return false;
	json_object_set_new(request, "command", json_string("events"));
	do {
		g_autoptr(json_t) page = bpv_remote_ask(remote, json_incref(request));

		if (!page)
			return false;
		take(page, data);
		count = json_array_size(page);
		json_object_set(request, "after",
				json_object_get(json_array_get(page, count - 1), "seq"));
		json_object_del(request, "newest");
	} while (count == BPV_EVENTS_A_REPLY);
	return true;
}
