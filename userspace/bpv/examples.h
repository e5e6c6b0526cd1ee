/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From the recordings on a command line to the examples that training takes. */
#ifndef BPV_EXAMPLES_H
#define BPV_EXAMPLES_H

#include "extract/collect.h"
#include "model/train.h"

/* NULL-terminated lists of files, folders and patterns. A list may be NULL. */
struct bpv_example_sources {
	char **good;
	char **modes; /* each NAME=RECORDING */
	char **accepted;
	char **anomalous;
	char **resets; /* each starts at the reset of a good warm boot */
};

struct bpv_examples {
	GArray *list; /* of struct bpv_example */
	struct bpv_collection good, anomalous, warm, resets;
	GPtrArray *good_names, *anomalous_names;
	GHashTable *roles;
};

/* A file that is named twice counts once. Release @examples with bpv_examples_clear() either way. */
bool bpv_examples_read(struct bpv_examples *examples, const struct bpv_example_sources *sources,
		       const struct bpv_read_options *read,
		       const struct bpv_extract_options *extract, GError **error);
void bpv_examples_clear(struct bpv_examples *examples);

/*
 * Adds the warm boots of the files that are accepted, in a mode or anomalous. Only the @opening of
 * a model of the cold boots can find them; without one it does nothing.
 */
bool bpv_examples_add_warm(struct bpv_examples *examples, const struct bpv_read_options *read,
			   const struct bpv_opening *opening, GError **error);

/*
 * Collects the boots of one file, folder or pattern: with @extraction, or by @extract if that is
 * NULL. It names the recordings without a boot on standard error, and fails if all are so.
 */
bool bpv_collect_set(const char *argument, const struct bpv_read_options *read,
		     const struct bpv_extract_options *extract,
		     const struct bpv_extraction *extraction, struct bpv_collection *collection,
		     GError **error);

typedef struct bpv_examples bpv_examples;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_examples, bpv_examples_clear)

#endif
