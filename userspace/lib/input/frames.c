// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/frames.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/vector.h"
#include "input/formats.h"
#include "input/units.h"

static BPV_VECTORIZED void decode_pcm16(float *restrict values, const char *restrict bytes,
					size_t count, float step)
{
	for (size_t i = 0; i < count; i++) {
		int16_t code;

		memcpy(&code, bytes + i * sizeof(code), sizeof(code));
		values[i] = (int16_t)GINT16_FROM_LE(code) * step;
	}
}

/* With a constant @size, this becomes a loop of plain loads. */
static inline void decode(struct bpv_frames *frames, const char *bytes, size_t count, size_t size,
			  bool floating)
{
	const size_t stride = frames->frame_bytes, unused = 64 - 8 * size;
	const bool big_endian = frames->big_endian;
	const double scale = floating ? frames->scale : ldexp(frames->scale, -63);

	for (size_t i = 0; i < count; i++) {
		union {
			uint64_t bits;
			double wide;
		} code = { 0 };
		float narrow;

		/* The sample's first bit becomes the highest. */
		memcpy(&code.bits, bytes + i * stride, size);
		code.bits = big_endian ? GUINT64_FROM_BE(code.bits) :
					 GUINT64_FROM_LE(code.bits) << unused;
		memcpy(&narrow, &(uint32_t){ code.bits >> 32 }, sizeof(narrow));
		if (floating)
			frames->values[i] = (size == sizeof(float) ? narrow : code.wide) * scale;
		else
			frames->values[i] =
				(int64_t)(code.bits ^ (uint64_t)(size == 1) << 63) * scale;
	}
}

static void decode_any(struct bpv_frames *frames, const char *bytes, size_t count)
{
	size_t size = frames->sample_bytes;

	if (frames->floating && size == sizeof(float))
		decode(frames, bytes, count, sizeof(float), true);
	else if (frames->floating)
		decode(frames, bytes, count, sizeof(double), true);
	else if (size == 2 && frames->frame_bytes == size && !frames->big_endian)
		decode_pcm16(frames->values, bytes, count, ldexp(frames->scale, -15));
	else if (size == 1)
		decode(frames, bytes, count, 1, false);
	else if (size == 2)
		decode(frames, bytes, count, 2, false);
	else if (size == 3)
		decode(frames, bytes, count, 3, false);
	else
		decode(frames, bytes, count, 4, false);
}

static BPV_VECTORIZED bool are_readings(const float *values, size_t count)
{
	int odd = 0;

	for (size_t i = 0; i < count; i++)
		odd |= !(fabsf(values[i]) <= (float)BPV_MAX_READING);
	return !odd;
}

bool bpv_frames_take(struct bpv_frames *frames, struct bpv_input *input, uint64_t most,
		     struct bpv_readings *readings, GError **error)
{
	size_t count;

	if (!bpv_input_fill(input, frames->frame_bytes, error))
		return false;
	count = MIN(MIN(most, BPV_BLOCK_READINGS), bpv_input_held(input) / frames->frame_bytes);
	decode_any(frames, input->next + frames->offset, count);
	readings->has_marks = frames->floating && !are_readings(frames->values, count);
	for (size_t i = 0; readings->has_marks && i < count; i++)
		if (fabsf(frames->values[i]) > BPV_MAX_READING)
			return bpv_fail(error, "sample %" PRIu64 ": %g is not a reading",
					frames->taken + i + 1, frames->values[i]);
	input->next += count * frames->frame_bytes;
	frames->taken += count;
	readings->values = frames->values;
	readings->count = count;
	return true;
}

bool bpv_frames_describe(struct bpv_frames *frames, struct bpv_signal *signal,
			 struct bpv_measure *measure, double rate_hz,
			 const struct bpv_read_options *options, GError **error)
{
	if (!bpv_apply_unit_option(options, measure, error))
		return false;
	frames->scale = measure->scale;
	signal->unit = bpv_measure_unit(*measure);
	signal->rate_hz = options->rate_hz ?: rate_hz;
	if (!frames->floating) {
		signal->clip_low = -frames->scale;
		signal->clip_high =
			(1 - ldexp(1, 1 - 8 * (int)frames->sample_bytes)) * frames->scale;
	}
	return signal->rate_hz > 0 ||
	       bpv_fail(error, "it has no sample rate; give one with --rate");
}
