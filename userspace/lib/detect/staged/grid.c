// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/grid.h"

#include "core/stats.h"
#include "detect/points.h"

static void scale_curve(struct bpv_curve *curve, double level)
{
	float scale = 1 / level;

	for (int i = 0; i < curve->count; i++)
		curve->points[i] *= scale;
}

struct bpv_curve bpv_grid_curve(const struct bpv_grid *grid, const struct bpv_model *model,
				const struct bpv_boot *boot)
{
	int most = grid->points * (1 + BPV_SLACK);
	struct bpv_curve curve = { .points = g_new(float, most) };

	curve.count = bpv_points(model, boot, grid->resolution_s, BPV_REMOVE_IMPULSES, curve.points,
				 most);
	curve.warm = boot->trigger == BPV_TRIGGER_WARM;
	scale_curve(&curve, grid->level);
	return curve;
}

void bpv_curves_init(struct bpv_curves *curves, const struct bpv_model *model,
		     const struct bpv_example *examples, int count, double resolution_s, int points)
{
	g_autofree float *levels = g_new(float, count);

	curves->grid = (struct bpv_grid){ resolution_s, points, 1 };
	curves->count = count;
	curves->each = g_new(struct bpv_curve, count);
	for (int b = 0; b < count; b++) {
		curves->each[b] = bpv_grid_curve(&curves->grid, model, examples[b].boot);
		levels[b] = bpv_mean(curves->each[b].points, MIN(curves->each[b].count, points));
	}
	curves->grid.level = bpv_quantile_in_place(levels, count, 0.5);
	for (int b = 0; b < count; b++)
		scale_curve(&curves->each[b], curves->grid.level);
}

void bpv_curves_clear(struct bpv_curves *curves)
{
	for (int b = 0; b < curves->count; b++)
		g_free(curves->each[b].points);
	g_free(curves->each);
}
