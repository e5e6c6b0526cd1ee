// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/margin.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static int compare_floats(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

double bpv_widest_margin(float *good, size_t good_count, float *bad, size_t bad_count)
{
	size_t good_below = 0, bad_below = 0;
	double threshold, widest = 0;
	/* Errors are in units of 1 / (good_count * bad_count). Start from passing everything. */
	uint64_t fewest = (uint64_t)good_count * bad_count;

	qsort(good, good_count, sizeof(*good), compare_floats);
	qsort(bad, bad_count, sizeof(*bad), compare_floats);
	threshold = good[good_count - 1];
	while (good_below < good_count && bad_below < bad_count) {
		double low = fminf(good[good_below], bad[bad_below]), high;
		uint64_t errors;

		while (good_below < good_count && good[good_below] <= low)
			good_below++;
		while (bad_below < bad_count && bad[bad_below] <= low)
			bad_below++;
		if (bad_below == bad_count)
			break;
		high = good_below < good_count ? fminf(good[good_below], bad[bad_below]) :
						 bad[bad_below];
		errors = (uint64_t)(good_count - good_below) * bad_count +
			 (uint64_t)bad_below * good_count;
		if (errors < fewest || (errors == fewest && high - low > widest)) {
			fewest = errors;
			widest = high - low;
			threshold = (low + high) / 2;
		}
	}
	return threshold;
}
