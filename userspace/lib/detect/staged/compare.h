/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tests a boot against the good ones, and adds up the evidence. */
#ifndef BPV_STAGED_COMPARE_H
#define BPV_STAGED_COMPARE_H

#include "detect/staged/table.h"

#define BPV_MAX_DIFFERENCES 32

enum bpv_test {
	BPV_TEST_DURATION,
	BPV_TEST_WORK, /* the duration, less the time at the idle level */
	BPV_TEST_LEVEL,
	BPV_TEST_OCCUPANCY, /* the time that a stage spends in a band of levels */
};

struct bpv_difference {
	enum bpv_test test;
	float from, to; /* in the boot's blocks */
	int landmarks[2]; /* that bound its stages; 0 for the edge, and for the window's end */
	float evidence;
	float usual, found; /* a duration or a level */
	float band[2]; /* from and to, for occupancy */
};

struct bpv_comparison {
	float score; /* 1 is the limit */
	float lost_score; /* that of the lost landmarks alone */
	float gross_score; /* or of a hang, if that is higher */
	float bar; /* the evidence that scores 1 */
	int count;
	struct bpv_difference differences[BPV_MAX_DIFFERENCES]; /* in order of time */
};

/* @open and @slack are as for bpv_stage_table_init(). */
void bpv_compare(const struct bpv_reference *good, const struct bpv_observation *seen, bool open,
		 float slack, struct bpv_comparison *comparison);

/* A test of the rows from @first to @last, with no result yet. */
struct bpv_difference bpv_run_test(const struct bpv_stage_table *table, enum bpv_test test,
				   int first, int last);

/* How far the measured time from the start of row @first to the end of @last may be off. */
float bpv_timing_error(const struct bpv_stage_table *table, int first, int last);

struct bpv_difference bpv_test_work(const struct bpv_stage_table *table, int first, int last);

/* The band in which row @index differs most. */
struct bpv_difference bpv_test_occupancy(const struct bpv_stage_table *table, int index);

/* The stretch of row @index that is at a level which no good boot has there. */
struct bpv_difference bpv_test_novelty(const struct bpv_stage_table *table, int index);

/* How far the boot's edge may lie from where the good boots have theirs. */
float bpv_edge_allowance(const struct bpv_stage_table *table);

#endif
