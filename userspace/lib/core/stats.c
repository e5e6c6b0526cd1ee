// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/stats.h"

#include <math.h>

#include <glib.h>

double bpv_mean(const float *values, size_t count)
{
	size_t known = 0;
	double sum = 0;

	for (size_t i = 0; i < count; i++) {
		if (!isnan(values[i])) {
			sum += values[i];
			known++;
		}
	}
	return known ? sum / known : NAN;
}

double bpv_deviation(const float *values, size_t count)
{
	double mean = bpv_mean(values, count), squares = 0;
	size_t known = 0;

	for (size_t i = 0; i < count; i++) {
		if (!isnan(values[i])) {
			squares += (values[i] - mean) * (values[i] - mean);
			known++;
		}
	}
	return known > 1 ? sqrt(squares / (known - 1)) : NAN;
}

/* Moves the values below @bound to the front, without a branch that noise would defeat. */
static size_t partition(float *values, size_t count, float bound)
{
	size_t below = 0;

	for (size_t i = 0; i < count; i++) {
		float value = values[i];

		values[i] = values[below];
		values[below] = value;
		below += value < bound;
	}
	return below;
}

/* Quickselect: puts the value of that @rank in its place, with no smaller one after it. */
static void select_rank(float *values, size_t count, size_t rank)
{
	while (count > 1) {
		float pivot = bpv_median_of_three(values[count / 4], values[count / 2],
						  values[count - 1]);
		size_t split = partition(values, count, pivot);

		if (!split) {
			split = partition(values, count, nextafterf(pivot, INFINITY));
			if (rank < split || !split)
				return;
		}
		if (rank < split) {
			count = split;
		} else {
			values += split;
			count -= split;
			rank -= split;
		}
	}
}

double bpv_quantile_in_place(float *values, size_t count, double share)
{
	size_t known = 0, rank;
	double place;
	float next;

	for (size_t i = 0; i < count; i++) {
		values[known] = values[i];
		known += !isnan(values[i]);
	}
	if (!known)
		return NAN;
	place = share * (known - 1);
	rank = place;
	select_rank(values, known, rank);
	if (place == rank)
		return values[rank];
	next = values[rank + 1];
	for (size_t i = rank + 2; i < known; i++)
		next = MIN(next, values[i]);
	return values[rank] + (place - rank) * ((double)next - values[rank]);
}

double bpv_quantile(const float *values, size_t count, double share)
{
	g_autofree float *copy = g_memdup2(values, count * sizeof(*values));

	return bpv_quantile_in_place(copy, count, share);
}
