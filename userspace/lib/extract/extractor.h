/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cuts the boots out of a recording as it is read, in memory that only the window decides. */
#ifndef BPV_EXTRACT_EXTRACTOR_H
#define BPV_EXTRACT_EXTRACTOR_H

#include "input/recording.h"

#define BPV_MAX_WINDOW_S 3600

struct bpv_extractor;
struct bpv_opening;

/* @recording must outlive it. */
struct bpv_extractor *bpv_extractor_new(struct bpv_recording *recording,
					const struct bpv_extraction *extraction);

/* For blocks that the caller feeds. Its boots get that @name. */
struct bpv_extractor *bpv_extractor_new_for(const struct bpv_signal *signal, const char *name,
					    const struct bpv_extraction *extraction);
void bpv_extractor_free(struct bpv_extractor *extractor);

typedef struct bpv_extractor bpv_extractor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_extractor, bpv_extractor_free)

/* Also finds warm reboots by a model's @opening, which may be NULL. Call it before reading. */
void bpv_extractor_find_warm(struct bpv_extractor *extractor, const struct bpv_opening *opening);

typedef bool bpv_onset_test(const struct bpv_boot *onset, void *context);

/* Also takes a file that begins with the device on for a boot, if it passes @test. */
void bpv_extractor_find_onset(struct bpv_extractor *extractor, bpv_onset_test *test, void *context);

/* Gives no empty boot for a gap between two times on, which is long enough to hide a restart. */
void bpv_extractor_ignore_blind_gaps(struct bpv_extractor *extractor);

/* Takes the first sample for the edge of a warm boot. Call it before reading. */
void bpv_extractor_start_warm(struct bpv_extractor *extractor);

/* Also gives a copy of the boot so far, ending in BPV_BOOT_OPEN, each time it has grown so much. */
void bpv_extractor_show_open(struct bpv_extractor *extractor, double interval_s);

/* An empty @block is the end. */
void bpv_extractor_feed(struct bpv_extractor *extractor, const struct bpv_block *block);

/* The next boot in what was fed, which the caller frees, or NULL. */
struct bpv_boot *bpv_extractor_pop(struct bpv_extractor *extractor);

/* Whether more blocks may give a boot that has begun already. */
bool bpv_extractor_is_busy(const struct bpv_extractor *extractor);

/*
 * Reads on until there is a *@boot, which the caller frees; it is NULL at the end. A boot is named
 * after the file that holds its edge. One too long to keep at the recording's rate is averaged by
 * a whole factor.
 */
bool bpv_extractor_next(struct bpv_extractor *extractor, struct bpv_boot **boot, GError **error);

#endif
