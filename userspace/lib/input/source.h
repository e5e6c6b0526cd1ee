/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A source gives one channel's readings as a file or an ADC holds them, block by block. */
#ifndef BPV_INPUT_SOURCE_H
#define BPV_INPUT_SOURCE_H

#include "core/boot.h"

/* How to read. All zero is the default. */
struct bpv_read_options {
	char *channel; /* a name, or a number from 1 among the value columns */
	double rate_hz; /* for a file without times, or to set an ADC's */
	double duration_s; /* how long to read an ADC; 0 is until *@stop is set */
	const gint *stop;
	gboolean continuous; /* the files are consecutive parts of one recording */
	/* Called now and then with the share of @name that has been read, and last with 1. */
	void (*progress)(const char *name, double share);
};

/* What holds for all of a channel's samples. */
struct bpv_signal {
	enum bpv_unit unit;
	double rate_hz; /* 0 in a source whose readings have times */
	int64_t epoch_us; /* the Unix time of time 0, or 0 if unknown */
	float clip_low, clip_high; /* the sensor's limits, or NaN if unknown */
	bool live; /* it comes from an ADC as it is read */
};

/* Valid until the next read. */
struct bpv_readings {
	const float *values; /* finite, in the signal's unit */
	const double *times_s; /* never decreasing; NULL if the signal has a rate */
	size_t count; /* 0 at the end */
	uint64_t lost; /* readings known to be missing just before these */
};

struct bpv_source;

struct bpv_source_ops {
	bool (*read)(struct bpv_source *source, struct bpv_readings *readings, GError **error);
	void (*free)(struct bpv_source *source);
};

/* The first member of each kind of source. */
struct bpv_source {
	const struct bpv_source_ops *ops;
	struct bpv_signal signal;
	char *name;
	char *channel; /* the name of the one that was chosen */
};

/*
 * @name is a CSV or WAV file, "-" for standard input, or an ADC: "iio:[//HOST/]ADC". @options must
 * outlive the source.
 */
struct bpv_source *bpv_source_open(const char *name, const struct bpv_read_options *options,
				   GError **error);
void bpv_source_free(struct bpv_source *source);

typedef struct bpv_source bpv_source;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_source, bpv_source_free)

/* Every error from a source starts with its name. */
bool bpv_source_read(struct bpv_source *source, struct bpv_readings *readings, GError **error);

#endif
