/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Gets the boots from recordings of a device about which nothing is known yet. */
#ifndef BPV_EXTRACT_COLLECT_H
#define BPV_EXTRACT_COLLECT_H

#include "extract/extractor.h"

/* The window when no length is given. A boot still ends where power is lost. */
#define BPV_GENEROUS_WINDOW_S 600

/* The user's choices. Start from BPV_EXTRACT_DEFAULTS. */
struct bpv_extract_options {
	double threshold; /* NaN: find it */
	double length_s; /* 0: the generous window */
};

#define BPV_EXTRACT_DEFAULTS                   \
	{                                      \
		.threshold = __builtin_nan("") \
	}

struct bpv_collection {
	struct bpv_extraction extraction; /* what the boots were cut with */
	GPtrArray *boots; /* of struct bpv_boot, in the order of the names */
	GPtrArray *empty; /* the names of the recordings without a boot */
};

/*
 * Finds one extraction for all the recordings in @names (NULL-terminated), and cuts their boots.
 * Fails on any bad file, on mixed units, and with the cause if there is no boot at all. Release
 * @collection with bpv_collection_clear() either way.
 */
bool bpv_collect(char *const *names, const struct bpv_read_options *read,
		 const struct bpv_extract_options *options, struct bpv_collection *collection,
		 GError **error);

/*
 * As bpv_collect(), with the @extraction given, and warm boots too unless @opening is NULL.
 * Finding no boot is no error.
 */
bool bpv_collect_with(char *const *names, const struct bpv_read_options *read,
		      const struct bpv_extraction *extraction, const struct bpv_opening *opening,
		      struct bpv_collection *collection, GError **error);

/* As bpv_collect_with(), for recordings that each start at the reset of a warm boot. */
bool bpv_collect_resets(char *const *names, const struct bpv_read_options *read,
			const struct bpv_extraction *extraction, struct bpv_collection *collection,
			GError **error);

void bpv_collection_clear(struct bpv_collection *collection);

typedef struct bpv_collection bpv_collection;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_collection, bpv_collection_clear)

#endif
