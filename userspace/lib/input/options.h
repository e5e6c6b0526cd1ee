/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How the user wants a recording read. */
#ifndef BPV_INPUT_OPTIONS_H
#define BPV_INPUT_OPTIONS_H

#include <stdbool.h>

#include <glib.h>

struct bpv_measure;

/* All zero is the default. */
struct bpv_read_options {
	char *channel; /* a name, or a number from 1 among the value columns */
	double rate_hz; /* the samples are evenly spaced at this rate; or it sets an ADC's */
	char *time; /* "COLUMN[:UNIT]" */
	char *unit; /* of values that have none */
	double duration_s; /* how long to read an ADC; 0 is until *@stop is set */
	const gint *stop;
	bool keep_repeats; /* an ADC that is polled gets the rate of the polls, whatever it reads */
	gboolean continuous; /* the files are consecutive parts of one recording */
	/* Called now and then with the share of @name that has been read, and last with 1. */
	void (*progress)(const char *name, double share);
};

void bpv_read_options_clear(struct bpv_read_options *options);

typedef struct bpv_read_options bpv_read_options;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_read_options, bpv_read_options_clear)

/* Fails on options that no recording could take. */
bool bpv_read_options_check(const struct bpv_read_options *options, GError **error);

/* Gives a @measure that has no unit that of the options. Fails if it has another. */
bool bpv_apply_unit_option(const struct bpv_read_options *options, struct bpv_measure *measure,
			   GError **error);

/* The column in @time, which may be empty and which the caller frees. Sets its unit, if any. */
char *bpv_split_time_option(const char *time, struct bpv_measure *measure);

#endif
