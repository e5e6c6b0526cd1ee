/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A first pass over recordings, which keeps only a summary, to find how to cut them. */
#ifndef BPV_EXTRACT_SURVEY_H
#define BPV_EXTRACT_SURVEY_H

#include "extract/collect.h"

struct bpv_survey;

struct bpv_survey *bpv_survey_new(const struct bpv_extract_options *options);
void bpv_survey_free(struct bpv_survey *survey);

typedef struct bpv_survey bpv_survey;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_survey, bpv_survey_free)

/* Marks @recording, and reads as much of it as is needed. The caller rewinds it. */
bool bpv_survey_add(struct bpv_survey *survey, struct bpv_recording *recording, GError **error);

/* Fails, with the cause, if the recordings show no boot. */
bool bpv_survey_finish(const struct bpv_survey *survey, struct bpv_extraction *extraction,
		       GError **error);

/*
 * If the recordings never show the device off, sets @extraction as if each began at power-on, and
 * returns true. Whether they do is for bpv_drop_unlike_onsets() to say.
 */
bool bpv_survey_assume_onsets(const struct bpv_survey *survey, struct bpv_extraction *extraction);

#endif
