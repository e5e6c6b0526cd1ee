/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What is measured of one boot against one shape. Limits are learned from it and applied to it. */
#ifndef BPV_STAGED_EVIDENCE_H
#define BPV_STAGED_EVIDENCE_H

#include "detect/staged/match.h"
#include "model/judge.h"

/* Residuals are averaged over 2, 4, ... 256 points. Each scale cuts the shape into such cells. */
#define BPV_SCALES 8

static inline int bpv_scale_points(int scale)
{
	return 2 << scale;
}

/* How far apart the windows of that scale are tried. */
static inline int bpv_scale_stride(int scale)
{
	return MAX(bpv_scale_points(scale) / 8, 1);
}

static inline int bpv_scale_cells(int points, int scale)
{
	return (points - 1) / bpv_scale_points(scale) + 1;
}

struct bpv_interval {
	int from, to;
};

/* What follows the last anchor varies more, so windows before it stop there. */
static inline struct bpv_interval bpv_interval_around(const struct bpv_match *match, int j,
						      int size)
{
	int end = j < match->tail ? match->tail : match->count;

	return (struct bpv_interval){ MAX(j - size / 2, 0), MIN(j + size / 2, end) };
}

/* Where a scale's cells start among those of all scales. BPV_SCALES gives their number. */
int bpv_first_cell(int points, int scale);

/* The time spent around each level is tallied over the late part, and over an unordered tail. */
enum bpv_tally {
	BPV_TALLY_LATE,
	BPV_TALLY_TAIL,
	BPV_TALLIES
};
#define BPV_TALLY_LEVELS 32

/* NaN stands for what was not seen. */
struct bpv_evidence {
	float gain, offset;
	bool warm;
	float *peaks; /* for each cell, the size of the largest mean residual centred in it */
	float *times; /* of each anchor */
	float *drawn; /* at each anchor, the sum of the residual so far */
	float *bumps; /* for the stage from each anchor, the largest brief residual of the free warp */
	float *insertions; /* the same, where the boot was also held up */
	int passed; /* how many anchors were reached */
	int seen; /* how many points */
	float still_from; /* from this point to the shape's end, the level did not change */
	float final_level;
	float motion; /* the range of its lasting levels, late in the boot */
	bool tallied[BPV_TALLIES];
	float tallies[BPV_TALLIES][BPV_TALLY_LEVELS];
	/* Only in evidence borrowed from another mode: how many stages so far that mode lacks. */
	int *unshared;
};

void bpv_evidence_gather(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			 const struct bpv_match *match);

/* Corrects the evidence of one of the @boots that the shape was averaged from, and so resembles. */
void bpv_evidence_discount_own(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			       int boots);

/*
 * Translates @count @lent boots' evidence, against the shape @lender, into @borrowed evidence
 * against @shape, which was averaged from @boots, wherever the two shapes agree.
 */
void bpv_evidence_borrow(struct bpv_evidence *borrowed, const struct bpv_shape *shape, int boots,
			 const struct bpv_evidence *lent, int count,
			 const struct bpv_shape *lender);

/* Copies what @evidence says of the time before the anchor @k. */
void bpv_evidence_before(struct bpv_evidence *early, const struct bpv_evidence *evidence,
			 const struct bpv_shape *shape, int k);

void bpv_evidence_clear(struct bpv_evidence *evidence);

typedef struct bpv_evidence bpv_evidence;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_evidence, bpv_evidence_clear)

/* What limits are learned from: a mode's own boots, and after them borrowed ones. */
struct bpv_lessons {
	const struct bpv_evidence **boots;
	int own, count;
	bool doubtful; /* the limits are for telling whether one more training boot belongs */
	bool lone; /* they are for a mode of one boot, which shows no spread of its own */
};

/* Fewer boots than this miss much of what a device does, so each one lacking widens the limits. */
#define BPV_SURE_BOOTS 7

static inline float bpv_lessons_margin(const struct bpv_lessons *lessons)
{
	return 1 + 0.1f * MAX(BPV_SURE_BOOTS - lessons->count, 0);
}

/* What fewer than ten of a mode's own boots show of a spread must be taken so many times. */
static inline float bpv_lessons_doubt(const struct bpv_lessons *lessons)
{
	return sqrtf(MAX(10.0f / lessons->own, 1));
}

/* A change is given as a share of the level there, or of this if that is lower. */
#define BPV_LEAST_LEVEL 0.05f

/* Where a test writes its findings. */
struct bpv_findings {
	struct bpv_verdict *verdict;
	double resolution_s;
	float bar; /* the score from which something is a finding */
};

#endif
