/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* --since and --until, and reading a server's events a page at a time. */
#ifndef BPV_DEVICE_PERIOD_H
#define BPV_DEVICE_PERIOD_H

#include "remote.h"

struct bpv_period {
	char *since, *until; /* as given, or NULL */
	int64_t since_us, until_us; /* 0 if not given; until is the first moment after the period */
};

#define BPV_PERIOD_ENTRIES(period)                                         \
	{ "since",                                                         \
	  0,                                                               \
	  0,                                                               \
	  G_OPTION_ARG_STRING,                                             \
	  &(period).since,                                                 \
	  "From this date, date and time, or so long ago: 2027-01-31, 7d", \
	  "WHEN" },                                                        \
	{                                                                  \
		"until", 0, 0, G_OPTION_ARG_STRING, &(period).until,       \
			"Up to then; a date counts as a whole", "WHEN"     \
	}

static inline void bpv_period_clear(struct bpv_period *period)
{
	g_free(period->since);
	g_free(period->until);
}

typedef struct bpv_period bpv_period;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_period, bpv_period_clear)

/* Sets the times from what was given, or complains. */
bool bpv_period_parse(struct bpv_period *period);

typedef void bpv_page_fn(const json_t *events, void *data);

/*
 * Hands @take each page of the events that @request asks for, oldest first, so a year takes no more
 * memory than a day. @period may be NULL. Takes over @request, and complains of a failure.
 */
bool bpv_read_events(const struct bpv_remote *remote, json_t *request,
		     const struct bpv_period *period, bpv_page_fn *take, void *data);

#endif
