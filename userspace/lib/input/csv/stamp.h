/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Dates and times of day, as loggers and spreadsheets spell them. */
#ifndef BPV_INPUT_CSV_STAMP_H
#define BPV_INPUT_CSV_STAMP_H

#include <stdbool.h>

#include <glib.h>

#define BPV_DAY_S 86400

/* From 2001 to 2096, which no time since a start reaches. */
#define BPV_FIRST_UNIX_S 1e9
#define BPV_LAST_UNIX_S 4e9

static inline bool bpv_is_unix_time(double time_s)
{
	return time_s >= BPV_FIRST_UNIX_S && time_s < BPV_LAST_UNIX_S;
}

struct bpv_stamp {
	bool has_date, has_clock;
	long days[2]; /* since 1970 if the day comes first, and if the month does; -1 if neither */
	double clock_s; /* since midnight, in UTC if there is a zone */
	double period_s; /* when the clock starts again: a day, or an hour for "59:59.9" */
};

/* Adds the date, the time of day or both in @text to @stamp, which starts as zero. */
bool bpv_parse_stamp(const char *text, struct bpv_stamp *stamp);

/* Turns a column of stamps into seconds since its first midnight. It starts as zero. */
struct bpv_calendar {
	struct bpv_stamp first, last;
	bool started;
	bool ruled_out[2]; /* the orders of day and month */
	double base_s; /* the last stamp's midnight */
};

bool bpv_calendar_advance(struct bpv_calendar *calendar, const struct bpv_stamp *stamp,
			  double *time_s, GError **error);

/* The Unix time of that midnight, or 0 if the stamps so far leave it open. */
gint64 bpv_calendar_epoch_us(const struct bpv_calendar *calendar);

#endif
