/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Binary samples, each at the same place in a frame of fixed size. */
#ifndef BPV_INPUT_FRAMES_H
#define BPV_INPUT_FRAMES_H

#include "input/input.h"
#include "signal/source.h"

struct bpv_frames {
	size_t frame_bytes, offset, sample_bytes;
	bool floating, big_endian; /* integers are signed, except those of one byte */
	double scale; /* what a floating 1, or an integer's full scale, stands for */
	uint64_t taken;
	float values[BPV_BLOCK_READINGS];
};

/* Takes the frames that @input holds, up to @most, after waiting for one. NaN marks a hole. */
bool bpv_frames_take(struct bpv_frames *frames, struct bpv_input *input, uint64_t most,
		     struct bpv_readings *readings, GError **error);

/* Sets the unit and the rate of @signal, and scales @frames, as @options and the file say. */
bool bpv_frames_describe(struct bpv_frames *frames, struct bpv_signal *signal,
			 struct bpv_measure *measure, double rate_hz,
			 const struct bpv_read_options *options, GError **error);

#endif
