// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/stamp.h"

#include <string.h>

#include "core/error.h"
#include "input/number.h"

#define HOUR_S 3600
#define UNIX_JULIAN_DAY 719163 /* GDate's number for 1970-01-01 */
#define MAX_FIELD_DIGITS 9

enum {
	DAY_FIRST,
	MONTH_FIRST
};

/* The parts of a date in the order in which they came. */
struct date_parts {
	uint64_t numbers[3];
	size_t count;
	int named_month;
	bool year_first, dotted;
};

static const char *scan_field(const char *text, uint64_t *number)
{
	const char *end;

	*number = 0;
	end = bpv_scan_digits(text, number);
	return end > text && end - text <= MAX_FIELD_DIGITS ? end : NULL;
}

static const char *scan_zone(const char *text, double *offset_s)
{
	uint64_t hours, minutes = 0;
	const char *end = scan_field(text + 1, &hours);

	if (end && *end == ':') {
		end = scan_field(end + 1, &minutes);
	} else if (end == text + strlen("+hhmm")) {
		minutes = hours % 100;
		hours /= 100;
	}
	*offset_s = (*text == '-' ? -1.0 : 1.0) * (hours * HOUR_S + minutes * 60);
	return hours < 24 ? end : NULL;
}

/* "h:m:s", with a fraction after a point, a comma or a colon; "h:m" after a date; or "m:s.f". */
static const char *scan_clock(const char *text, struct bpv_stamp *stamp, bool dated)
{
	uint64_t fields[3] = { 0 }, fraction = 0;
	size_t count = 0, digits = 0;

	do {
		text = scan_field(text + (count > 0), &fields[count]);
	} while (text && ++count < 3 && *text == ':');
	if (!text || fields[1] > 59 || fields[2] > 60)
		return NULL;
	if (*text && strchr(".,:", *text) && g_ascii_isdigit(text[1])) {
		for (text++; g_ascii_isdigit(*text); text++) {
			if (digits < MAX_FIELD_DIGITS) {
				fraction = fraction * 10 + (*text - '0');
				digits++;
			}
		}
	}
	stamp->has_clock = true;
	stamp->period_s = count == 2 && digits ? HOUR_S : BPV_DAY_S;
	stamp->clock_s = fields[0] * 60.0 + fields[1];
	if (stamp->period_s == BPV_DAY_S)
		stamp->clock_s = stamp->clock_s * 60 + fields[2];
	stamp->clock_s += fraction / bpv_powers_of_ten[digits];
	/* Alone, "12:30" could be hours or minutes. */
	return count == 3 || digits || dated ? text : NULL;
}

static int find_word(const char *word, size_t length, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (g_ascii_tolower(*word) == *words[i] && length >= MIN(strlen(words[i]), 3) &&
		    !g_ascii_strncasecmp(word, words[i], length))
			return i + 1;
	return 0;
}

static const char *scan_word(const char *text, struct bpv_stamp *stamp, struct date_parts *date)
{
	static const char *const months[] = { "january",   "february", "march",	   "april",
					      "may",	   "june",     "july",	   "august",
					      "september", "october",  "november", "december",
					      NULL };
	static const char *const halves[] = { "am", "pm", NULL };
	static const char *const fillers[] = { "t",	 "z",	     "utc",	  "gmt",
					       "monday", "tuesday",  "wednesday", "thursday",
					       "friday", "saturday", "sunday",	  NULL };
	size_t length = 0;
	int half, month;

	while (g_ascii_isalpha(text[length]))
		length++;
	if (find_word(text, length, fillers))
		return text + length;
	month = find_word(text, length, months);
	half = stamp->has_clock ? find_word(text, length, halves) : 0;
	if (month)
		date->named_month = month;
	if (half)
		stamp->clock_s = fmod(stamp->clock_s, 12 * HOUR_S) + (half - 1) * 12 * HOUR_S;
	return month || half ? text + length : NULL;
}

static long days_since_1970(uint64_t day, uint64_t month, uint64_t year)
{
	GDate date;

	if (year < 100)
		year += year < 70 ? 2000 : 1900;
	if (day > 31 || month > 12 || year < 1970 || year > 9999 ||
	    !g_date_valid_dmy(day, month, year))
		return -1;
	g_date_clear(&date, 1);
	g_date_set_dmy(&date, day, month, year);
	return g_date_get_julian(&date) - UNIX_JULIAN_DAY;
}

static bool set_date(struct bpv_stamp *stamp, const struct date_parts *date)
{
	const uint64_t *n = date->numbers;
	long *days = stamp->days;

	if (date->count + !!date->named_month != 3)
		return false;
	if (date->named_month)
		days[DAY_FIRST] = days_since_1970(n[date->year_first], date->named_month,
						  n[!date->year_first]);
	else if (date->year_first)
		days[DAY_FIRST] = days_since_1970(n[2], n[1], n[0]);
	else
		days[DAY_FIRST] = days_since_1970(n[0], n[1], n[2]);
	days[MONTH_FIRST] = days[DAY_FIRST];
	if (!date->named_month && !date->year_first && !date->dotted)
		days[MONTH_FIRST] = days_since_1970(n[1], n[0], n[2]);
	stamp->has_date = true;
	return days[DAY_FIRST] >= 0 || days[MONTH_FIRST] >= 0;
}

static const char *scan_date_number(const char *text, const char *end, uint64_t number,
				    struct date_parts *date)
{
	if (date->count == G_N_ELEMENTS(date->numbers))
		return NULL;
	if (!date->count) {
		date->year_first = end - text == 4;
		date->dotted = *end == '.';
	}
	/* Without a month's name, one mark joins all three. "1.5 2" is no date. */
	if (date->count && !date->named_month && !strchr(date->dotted ? "." : "-/", text[-1]))
		return NULL;
	date->numbers[date->count++] = number;
	return end;
}

static bool parse_fields(const char *text, struct bpv_stamp *stamp)
{
	struct date_parts date = { 0 };
	bool clocked = false;
	double zone_s = 0;

	while (text && *text) {
		uint64_t number;
		const char *end = scan_field(text, &number);

		if (end && *end == ':' && !clocked) {
			text = scan_clock(text, stamp, date.count || stamp->has_date);
			clocked = true;
		} else if (end) {
			text = scan_date_number(text, end, number, &date);
		} else if (clocked && (*text == '+' || *text == '-') && date.count != 1) {
			text = scan_zone(text, &zone_s);
		} else if (g_ascii_isalpha(*text)) {
			text = scan_word(text, stamp, &date);
		} else {
			text = strchr(" -/._[]", *text) || (*text == ',' && text[1] == ' ') ?
				       text + 1 :
				       NULL;
		}
	}
	stamp->clock_s -= zone_s;
	return text && (date.count || date.named_month ? set_date(stamp, &date) : clocked);
}

bool bpv_parse_stamp(const char *text, struct bpv_stamp *stamp)
{
	const size_t date = strlen("yyyymmdd"), clock = strlen("hhmmss");
	g_autofree char *extended = NULL;

	/* ISO 8601's basic format has no marks between its fields. */
	if (strnlen(text, date + 1) > date && text[date] == 'T' &&
	    strspn(text, G_CSET_DIGITS) == date && strspn(text + date + 1, G_CSET_DIGITS) == clock)
		extended = g_strdup_printf("%.4s-%.2s-%.5s:%.2s:%s", text, text + strlen("yyyy"),
					   text + strlen("yyyymm"), text + strlen("yyyymmddThh"),
					   text + strlen("yyyymmddThhmm"));
	return parse_fields(extended ?: text, stamp);
}

/* Whether the day or the month comes first matters only when the date changes. */
static bool count_days(struct bpv_calendar *calendar, const struct bpv_stamp *stamp, long *days,
		       GError **error)
{
	bool *out = calendar->ruled_out;
	long steps[2];

	for (int order = 0; order < 2; order++) {
		out[order] |= stamp->days[order] < 0;
		steps[order] = stamp->days[order] - calendar->last.days[order];
	}
	if (out[DAY_FIRST] && out[MONTH_FIRST])
		return bpv_fail(error, "the dates mix day first with month first");
	if (!out[DAY_FIRST] && !out[MONTH_FIRST] && steps[DAY_FIRST] != steps[MONTH_FIRST]) {
		if (steps[DAY_FIRST] != 1 && steps[MONTH_FIRST] != 1)
			return bpv_fail(error,
					"the day or the month could come first in this date; "
					"save dates as year-month-day");
		out[steps[DAY_FIRST] == 1 ? MONTH_FIRST : DAY_FIRST] = true;
	}
	*days = steps[out[DAY_FIRST] ? MONTH_FIRST : DAY_FIRST];
	return true;
}

bool bpv_calendar_advance(struct bpv_calendar *calendar, const struct bpv_stamp *stamp,
			  double *time_s, GError **error)
{
	/* A clock without a date has wrapped if it falls back by most of its period. */
	const double wrap_share = 0.9;
	long days;

	if (!calendar->started)
		calendar->first = calendar->last = *stamp;
	calendar->started = true;
	if (stamp->has_date != calendar->first.has_date)
		return bpv_fail(error, "some times have a date and others have none");
	if (stamp->has_date) {
		if (!count_days(calendar, stamp, &days, error))
			return false;
		calendar->base_s += (double)days * BPV_DAY_S;
	} else if (calendar->last.clock_s - stamp->clock_s > wrap_share * stamp->period_s) {
		calendar->base_s += stamp->period_s;
	}
	calendar->last = *stamp;
	*time_s = calendar->base_s + stamp->clock_s;
	return true;
}

gint64 bpv_calendar_epoch_us(const struct bpv_calendar *calendar)
{
	const long *days = calendar->first.days;
	const bool *out = calendar->ruled_out;

	if (!calendar->first.has_date ||
	    (!out[DAY_FIRST] && !out[MONTH_FIRST] && days[DAY_FIRST] != days[MONTH_FIRST]))
		return 0;
	return days[out[DAY_FIRST] ? MONTH_FIRST : DAY_FIRST] * G_TIME_SPAN_DAY;
}
