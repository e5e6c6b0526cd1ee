/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a model caught of the changes that training planted in boots it had held out. */
#ifndef BPV_DETECT_SELF_TEST_H
#define BPV_DETECT_SELF_TEST_H

#include "core/json.h"

#define BPV_SELF_TEST_PLACES 10

/* The smallest change that was caught in each tenth of the window. NaN if none was. */
struct bpv_self_test {
	bool done; /* the paper's detectors have none, nor has a converted model */
	float added_s[BPV_SELF_TEST_PLACES]; /* of code that draws a tenth more than its place */
	float more_draw[BPV_SELF_TEST_PLACES]; /* as a share, for all of that tenth */
};

/* The size that is caught in half of the places. NaN if in most of them none is. */
double bpv_usual_reach(const float *sizes);

/* "in half of the places it catches ...". The caller frees it. */
char *bpv_self_test_describe(const struct bpv_self_test *test);

/* A new object, or null if there was no test. */
json_t *bpv_self_test_to_json(const struct bpv_self_test *test);
bool bpv_self_test_from_json(const json_t *json, struct bpv_self_test *test);

#endif
