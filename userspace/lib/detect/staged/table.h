/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A boot beside the good ones, stage by stage. The stages are those between the landmarks that the
 * boot shows, so where it lacks one, two are joined in every boot. The last has no landmark at its
 * end. Times are in blocks.
 */
#ifndef BPV_STAGED_TABLE_H
#define BPV_STAGED_TABLE_H

#include "detect/staged/limit.h"

/* The boots to compare with: the mode's @own, then another's, which count where they are alike. */
struct bpv_reference {
	const struct bpv_stages *stages;
	int own, count;
	const struct bpv_observation *boots[BPV_MAX_BOOTS];
	bool may_skip; /* the judged boot may leave out stages */
	bool same_unit; /* it gets no late allowance of a type */
	bool may_race; /* its services are in any order */
};

/* A stage's waits are looked for at so many places. */
#define BPV_MAX_WAITS 16

/* The allowances for a wait that runs on, or takes a poll fewer. */
struct bpv_wait {
	float level;
	float waited, polled;
};

/* The columns have each good boot, and then the judged one. */
struct bpv_stage_row {
	int landmark; /* at its start */
	float from[BPV_MAX_BOOTS + 1], to[BPV_MAX_BOOTS + 1], level[BPV_MAX_BOOTS + 1];
	bool skips; /* the judged boot leaves out stages here, as it may */
	int boots; /* the good ones that have this stage: the mode's own, or the lending ones too */
	int witnesses; /* the same, unless the mode has too few to show that its stage is theirs */
	float usual; /* its duration */
	float prior; /* the deviation that its neighbours suggest for that */
	struct bpv_prediction duration; /* with that prior */
	float longer, shorter; /* allowances for stalls */
	struct bpv_wait waits[BPV_MAX_WAITS];
	int wait_count;
	float waited, polled; /* the largest of those */
	float impulses; /* how far taking those out may have moved the judged level */
	float level_allowance;
	float margin; /* how far a block's level may lie from that of the same code in a good boot */
	float burst; /* how much a burst of the idle device may add to its end */
	float rest[BPV_MAX_BOOTS + 1], rest_error; /* the time at the idle level */
	float work_prior; /* as @prior, for the duration without it */
	float stalled; /* the rest that the judged boot has gained, as far as a stall explains it */
	/* What another unit of a type may differ by, without that being any evidence: */
	float rails, load; /* in level */
	float stretch; /* in length */
};

struct bpv_stage_table {
	const struct bpv_reference *good;
	const struct bpv_observation *seen;
	bool open;
	int ordered; /* the landmarks before any services that the boot starts in a new order */
	int count;
	struct bpv_stage_row *rows;
	struct bpv_rule rule;
	float level_floor; /* the least limit on a level */
	float band_floor; /* and on the time at one, in blocks */
	float level_prior; /* the usual deviation of a stage's level */
	float level_margin; /* how far a steady level may lie from where the good boots have it */
	float idle; /* the good boots' final level */
	bool shows_rest; /* that is far enough below the usual draw */
	float timing_allowance;
	float late_from; /* where the units of a type begin to differ */
	float clock; /* the boot's durations over the good ones' */
};

/* Landmarks that may be look-alikes, and so bound no stage. */
struct bpv_doubt {
	int first, last;
	float score; /* of that chance; at most 1 */
};

/* @slack is the error that a slower sensor adds to a duration. */
void bpv_stage_table_init(struct bpv_stage_table *table, const struct bpv_reference *good,
			  const struct bpv_observation *seen, bool open, float slack,
			  struct bpv_doubt doubt);
void bpv_stage_table_clear(struct bpv_stage_table *table);

typedef struct bpv_stage_table bpv_stage_table;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_stage_table, bpv_stage_table_clear)

/* The observation in that @column. */
static inline const struct bpv_observation *bpv_column_boot(const struct bpv_stage_table *table,
							    int column)
{
	return column < table->good->count ? table->good->boots[column] : table->seen;
}

/* A wait draws less than the usual, or little more than idling. */
static inline float bpv_highest_wait(const struct bpv_stage_table *table)
{
	return fmaxf(bpv_tuning.wait_level * table->idle, 1);
}

static inline bool bpv_may_wait(const struct bpv_scale *scale)
{
	return scale->blocks * bpv_block_s(scale) >= bpv_tuning.wait_window_s;
}

/* The whole blocks of @row in that @column, less @trim at each end. False if it is not seen. */
bool bpv_row_blocks(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
		    int column, int trim, int *from, int *to);

/*
 * Whether the lag stays the same from landmark @before to @k. An open boot has no end to bear out a
 * change, and its last landmarks may be look-alikes of later ones, so it is followed only that far.
 */
bool bpv_keeps_pace(const struct bpv_stage_table *table, int before, int k);

/* The end of a burst of the idle device looks like the end of its boot. */
bool bpv_comes_after_settling(const struct bpv_stage_table *table, int k);

/* Whether @row, which is not the last, joins no stages but those that noise can make alike. */
bool bpv_keeps_its_landmarks(const struct bpv_stages *stages, const struct bpv_stage_row *row);

/* The landmarks that would have moved with @k, if @seen had a look-alike for that. */
struct bpv_doubt bpv_doubt(const struct bpv_reference *good, const struct bpv_observation *seen,
			   int k);

/*
 * The median of the rows' @jitters around @row. As in a random walk, a jitter is a deviation over the
 * root of the length.
 */
float bpv_usual_jitter(const struct bpv_stage_table *table, const float *jitters, int row);

void bpv_set_priors(struct bpv_stage_table *table);
void bpv_measure_rest(struct bpv_stage_table *table);
void bpv_set_allowances(struct bpv_stage_table *table);
void bpv_fit_clock(struct bpv_stage_table *table);

/* How many of the good boots have all the stages from row @first to @last. */
int bpv_run_boots(const struct bpv_stage_table *table, int first, int last);

/* What the good boots predict for the time from the start of row @first to the end of @last. */
struct bpv_prediction bpv_predict_duration(const struct bpv_stage_table *table, int first, int last,
					   float prior);

/* The deviation that the neighbours of its stages suggest for that time. */
float bpv_duration_prior(const struct bpv_stage_table *table, int first, int last);

#endif
