/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Does for a stream of samples what bpv.ko does for an ADC: it cuts the device's boots, and keeps
 * the last seconds, so that a new threshold or model also applies to the boot that is under way.
 */
#ifndef BPVD_SOURCE_STREAM_H
#define BPVD_SOURCE_STREAM_H

#include "input/recording.h"
#include "source/levels.h"

struct bpvd_stream;

enum bpvd_progress {
	BPVD_STREAM_EMPTY, /* it has dealt with all that it was given */
	BPVD_STREAM_BUSY,
	BPVD_STREAM_FAILED, /* the store did; a boot is offered again by the next call */
};

/*
 * The boots are called @name, and @version tells this stream from others of that name. If the
 * device's position is within it, what came before is passed over. @follower must outlive it.
 */
struct bpvd_stream *bpvd_stream_new(struct bpvd_device *device, struct bpvd_follower *follower,
				    const struct bpv_signal *signal, const char *name,
				    const char *version);
void bpvd_stream_free(struct bpvd_stream *stream);

/* Copies @block. An empty one is the end. */
void bpvd_stream_push(struct bpvd_stream *stream, const struct bpv_block *block);

/* Goes on until one boot has been delivered. */
enum bpvd_progress bpvd_stream_run(struct bpvd_stream *stream);

/* The device's threshold, models or settings have changed. */
void bpvd_stream_update(struct bpvd_stream *stream);

bool bpvd_stream_gave_a_boot(const struct bpvd_stream *stream);

#endif
