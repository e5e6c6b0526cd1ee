/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A boot's opening: what the boot ROM draws, by which a reboot without an edge is recognised. */
#ifndef BPV_WARM_OPENING_H
#define BPV_WARM_OPENING_H

#include "detect/training.h"

struct bpv_opening;

/*
 * Reads it from the stages of a staged @model, tries it on the @examples that their @outcomes put
 * in a mode, and adds a note to @training. NULL if no early part of the boot is distinct enough.
 */
struct bpv_opening *bpv_opening_learn(const struct bpv_model *model,
				      const struct bpv_example *examples, size_t count,
				      const struct bpv_outcome *outcomes,
				      struct bpv_training *training);
void bpv_opening_free(struct bpv_opening *opening);

/* The caller frees what these give. No opening is stored as null. */
json_t *bpv_opening_to_json(const struct bpv_opening *opening);
bool bpv_opening_from_json(const json_t *json, struct bpv_opening **opening, GError **error);

/* A stream to be matched needs a mean level at least this often. */
double bpv_opening_period_s(const struct bpv_opening *opening);

/* A match is reported at most this long after its edge: keep that much of the stream. */
double bpv_opening_delay_s(const struct bpv_opening *opening);

#endif
