/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A recording: evenly spaced samples from one source, or from several in a row. */
#ifndef BPV_INPUT_RECORDING_H
#define BPV_INPUT_RECORDING_H

#include "input/options.h"
#include "signal/source.h"

struct bpv_recording;

/*
 * Opens the next recording in the NULL-terminated list *@names, and moves *@names past it even on
 * failure. It takes one name, or all of them if @options say continuous. The names and @options
 * must outlive it. Every error from a recording starts with the name of the file.
 */
struct bpv_recording *bpv_recording_open(char *const **names,
					 const struct bpv_read_options *options, GError **error);
void bpv_recording_free(struct bpv_recording *recording);

typedef struct bpv_recording bpv_recording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_recording, bpv_recording_free)

/* Its rate is always set, and its time 0 is the first sample. */
const struct bpv_signal *bpv_recording_signal(const struct bpv_recording *recording);

/* The file, as it was given, that holds the sample of that @index. */
const char *bpv_recording_name(const struct bpv_recording *recording, uint64_t index);

bool bpv_recording_read(struct bpv_recording *recording, struct bpv_block *block, GError **error);

/*
 * Once, before the first read, bpv_recording_mark() allows one bpv_recording_rewind() to the start.
 * What is read from a pipe or an ADC in between is kept in a temporary file.
 */
bool bpv_recording_mark(struct bpv_recording *recording, GError **error);
bool bpv_recording_rewind(struct bpv_recording *recording, GError **error);

/* Whether opening it again gives the same samples: true of regular files. */
bool bpv_recording_can_reopen(const struct bpv_recording *recording);

#endif
