/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Turns boots into curves. */
#ifndef BPV_STAGED_GRID_H
#define BPV_STAGED_GRID_H

#include "detect/staged/curve.h"
#include "detect/training.h"

struct bpv_grid {
	double resolution_s;
	int points; /* of a shape */
	double level; /* the usual draw above the off level, in the model's unit */
};

/* The caller frees the curve's points. */
struct bpv_curve bpv_grid_curve(const struct bpv_grid *grid, const struct bpv_model *model,
				const struct bpv_boot *boot);

/* Training boots on one grid. */
struct bpv_curves {
	struct bpv_grid grid;
	int count;
	struct bpv_curve *each;
};

/* Finds the usual draw, too. It is not positive if the boots draw nothing. */
void bpv_curves_init(struct bpv_curves *curves, const struct bpv_model *model,
		     const struct bpv_example *examples, int count, double resolution_s,
		     int points);
void bpv_curves_clear(struct bpv_curves *curves);

typedef struct bpv_curves bpv_curves;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_curves, bpv_curves_clear)

/* A boot may be one point short. */
static inline gboolean bpv_curve_whole(const struct bpv_curves *curves, int index)
{
	return curves->each[index].count >= curves->grid.points - 1;
}

#endif
