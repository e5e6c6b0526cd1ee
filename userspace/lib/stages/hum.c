// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Hum is measured in the differences between points, clipped so that a step adds little. It keeps
 * its phase from one stretch to the next, which what is left of the steps does not.
 */
#include "stages/hum.h"

#include <complex.h>

#include "core/stats.h"
#include "core/vector.h"
#include "stages/trace.h"

/* Whole cycles of each frequency. */
#define STRETCH_S 0.2
#define NEIGHBOURS 2
#define LEAST_POINTS_PER_CYCLE 3
#define DIFFERENCE_S 0.001
/* Differences are clipped at this many times the median of a sample of them. */
#define CLIP_MEDIANS 3
#define CLIP_SAMPLE 128
#define LANES 8

struct mains {
	float *points, *differences;
	int count;
	int length, lag; /* of a stretch and of a difference, in points */
};

BPV_VECTORIZED
static float correlate(const float *values, const float *wave, int count)
{
	float lanes[LANES] = { 0 };
	int i = 0;

	for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 1
		for (int lane = 0; lane < LANES; lane++)
			lanes[lane] += values[i + lane] * wave[i + lane];
	}
	for (; i < count; i++)
		lanes[0] += values[i] * wave[i];
	return bpv_sum(lanes, LANES);
}

/* A difference across a hole counts as none. */
static void take_differences(struct mains *mains)
{
	int count = mains->count - mains->lag;
	float sample[CLIP_SAMPLE], clip;

	for (int i = 0; i < count; i++)
		mains->differences[i] = mains->points[i + mains->lag] - mains->points[i];
	for (size_t i = 0; i < CLIP_SAMPLE; i++)
		sample[i] = fabsf(mains->differences[(i * count / CLIP_SAMPLE + i * i) % count]);
	clip = CLIP_MEDIANS * bpv_quantile_in_place(sample, CLIP_SAMPLE, 0.5);
	for (int i = 0; i < count; i++) {
		float difference = mains->differences[i];

		mains->differences[i] = fabsf(difference) <= clip ? difference :
					difference > clip	  ? clip :
					difference < -clip	  ? -clip :
								    0;
	}
}

/* The median of the amplitudes around @index, each turned by @turn for each stretch between. */
static float complex steady_amplitude(const float complex *amplitudes, int count, int index,
				      float complex turn)
{
	int first = CLAMP(index - NEIGHBOURS, 0, MAX(count - 2 * NEIGHBOURS - 1, 0));
	float real[2 * NEIGHBOURS + 1], imaginary[2 * NEIGHBOURS + 1];
	int taken = MIN(count, 2 * NEIGHBOURS + 1);
	float complex phase = 1;

	for (int s = first; s < index; s++)
		phase *= turn;
	for (int s = 0; s < taken; s++, phase *= conjf(turn)) {
		real[s] = crealf(amplitudes[first + s] * phase);
		imaginary[s] = cimagf(amplitudes[first + s] * phase);
	}
	return bpv_quantile_in_place(real, taken, 0.5) +
	       I * bpv_quantile_in_place(imaginary, taken, 0.5);
}

static bool is_strong(float complex amplitude)
{
	return bpv_square(crealf(amplitude)) + bpv_square(cimagf(amplitude)) >
	       bpv_square(bpv_tuning.least_hum);
}

static void remove_frequency(const struct mains *mains, double radians)
{
	int length = mains->length, stretches = (mains->count - mains->lag) / length, strong = 0;
	g_autofree float complex *amplitudes = g_new0(float complex, stretches);
	g_autofree float *cosines = g_new0(float, 2 * length);
	float complex scale = 2.0 / length / (cexp(I * radians * mains->lag) - 1);
	double complex phase = 1, step = cexp(I * radians);
	float *sines = cosines + length;

	for (int i = 0; i < length; i++, phase *= step) {
		cosines[i] = creal(phase);
		sines[i] = cimag(phase);
	}
	for (int s = 0; s < stretches; s++) {
		const float *differences = mains->differences + s * length;

		amplitudes[s] = scale * (correlate(differences, cosines, length) -
					 I * correlate(differences, sines, length));
		strong += is_strong(amplitudes[s]);
	}
	for (int s = 0; 2 * strong > stretches && s * length < mains->count; s++) {
		float complex hum = steady_amplitude(amplitudes, stretches, s, phase);
		float real = crealf(hum), imaginary = cimagf(hum),
		      *points = mains->points + s * length;
		int count = is_strong(hum) ? MIN(length, mains->count - s * length) : 0;

		for (int i = 0; i < count; i++)
			points[i] -= real * cosines[i] - imaginary * sines[i];
	}
}

void bpv_remove_hum(float *points, int count, double point_s)
{
	static const int frequencies_hz[] = { 50, 60, 100, 120 };
	struct mains mains = { points, .count = count };
	g_autofree float *differences = NULL;

	if (count * point_s < STRETCH_S + 4 * DIFFERENCE_S ||
	    frequencies_hz[0] * point_s * LEAST_POINTS_PER_CYCLE > 1)
		return;
	mains.length = round(STRETCH_S / point_s);
	mains.lag = MAX(DIFFERENCE_S / point_s, 1);
	mains.differences = differences = g_new0(float, count);
	take_differences(&mains);
	for (size_t f = 0; f < G_N_ELEMENTS(frequencies_hz); f++) {
		if (frequencies_hz[f] * point_s * LEAST_POINTS_PER_CYCLE <= 1)
			remove_frequency(&mains, 2 * G_PI * frequencies_hz[f] * point_s);
	}
}
