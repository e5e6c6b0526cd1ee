/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reads a stream ahead on a thread of its own, so that unpacking and parsing overlap. */
#ifndef BPV_INPUT_AHEAD_H
#define BPV_INPUT_AHEAD_H

#include "input/input.h"

/* Takes over @stream, whose reads must not wait for a pipe. A short one gets no thread. */
struct bpv_stream *bpv_read_ahead(struct bpv_stream *stream);

#endif
