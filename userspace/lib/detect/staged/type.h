/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a mode allows if it is for every unit of a type. Units run their firmware in the same time.
 * They differ in their rails, and late in the boot in their loads, such as ports, and their
 * configuration. For a mode of one unit, none of these changes anything. See docs/types.md.
 */
#ifndef BPV_STAGED_TYPE_H
#define BPV_STAGED_TYPE_H

#include "detect/staged/staged.h"

/* Sets the rails, load and stretch of each row. */
void bpv_allow_for_units(struct bpv_stage_table *table);

/* Whether @row has loads that the good boots have not shown. Its landmarks may then be lost. */
static inline bool bpv_is_unknown_late(const struct bpv_stage_row *row)
{
	return row->stretch && row->load > bpv_tuning.level_floor;
}

/* How much of the @row's stretch may fall in the band of that @test. */
float bpv_band_stretch(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
		       const struct bpv_difference *test);

/* Adds to @comparison a load that comes on too early to be a port's, and stays. */
void bpv_test_early_load(const struct bpv_stage_table *table, struct bpv_comparison *comparison);

/* Whether a whole boot has passed only by a late allowance that the mode's boots do not bear out. */
bool bpv_is_new_unit(const struct bpv_stages *stages, const struct bpv_observation *seen,
		     float slack, float bar);
void bpv_explain_new_unit(const struct bpv_stages *stages, struct bpv_verdict *verdict);

#endif
