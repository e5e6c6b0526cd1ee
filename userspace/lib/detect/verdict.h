/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_DETECT_VERDICT_H
#define BPV_DETECT_VERDICT_H

#include "detect/model.h"

#define BPV_MAX_FINDINGS 8

/* The default is inconclusive: what was not checked is never nominal. */
enum bpv_result {
	BPV_INCONCLUSIVE,
	BPV_NOMINAL,
	BPV_ANOMALOUS,
};

struct bpv_finding {
	const char *kind; /* a static, stable word: "level", "timing", "gain", "gap" and so on */
	double from_s, to_s; /* after the edge */
	double score;
	char text[96 + 2 * BPV_PLACE_SIZE]; /* "draws 6% more, after 'Starting kernel'" */
	const char *after, *before; /* the places in the text, which belong to the model; or NULL */
};

/* Holds no allocation. */
struct bpv_verdict {
	enum bpv_result result;
	double score; /* 1 is the threshold; NaN if nothing could be scored */
	int mode; /* the closest of the model's modes, or -1 */
	bool unlearned; /* inconclusive: only warm boots are like it, or its late loads are new */
	double gain, offset; /* fitted: a sample is gain * (a training boot's sample) + offset */
	size_t finding_count;
	struct bpv_finding findings[BPV_MAX_FINDINGS]; /* the strongest first */
};

/* Keeps the strongest findings, in order. */
void bpv_verdict_add(struct bpv_verdict *verdict, const char *kind, double from_s, double to_s,
		     double score, const char *format, ...) G_GNUC_PRINTF(6, 7);

const char *bpv_result_name(enum bpv_result result);

/* "4.2 to 5.1 s: 0.4 s longer". The caller frees it. */
char *bpv_finding_describe(const struct bpv_finding *finding);

/* "4.2 to 5.1 s: 0.4 s longer; ...". The caller frees it. */
char *bpv_verdict_reason(const struct bpv_verdict *verdict);

/* A new object with verdict, score, mode, reason and findings. */
json_t *bpv_verdict_to_json(const struct bpv_verdict *verdict, const struct bpv_model *model);

#endif
