// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Trains the staged detector: chooses the grid, refuses what cannot be learned, and reports. */
#include "core/error.h"
#include "core/stats.h"
#include "detect/staged/explain.h"
#include "detect/staged/length.h"
#include "detect/staged/novel.h"
#include "detect/staged/sort.h"
#include "detect/staged/staged.h"

#define DEFAULT_POINTS 1000
/* Of the fewest boots that training takes, one may be left out. */
#define MIN_ALIKE 3
/* Below this share of variance that boots have in common, there is nothing to learn. */
#define MIN_COMMON 0.25
#define COMMON_BLOCKS 48
/* A model that could not see this change in level is of no use. */
#define MAX_REACH 0.5
/* A draw that varies less than this over the boot is flat. */
#define FLAT_DEVIATION 0.006
/* The scales, of 8 and 32 points, whose limits are drawn as the band and given as the reach. */
#define BAND_SCALE 2
#define REACH_SCALE 4

static bool choose_grid(struct bpv_model *model, const struct bpv_example *examples, size_t count,
			const struct bpv_train_options *options, GError **error)
{
	double length_s = options->length_s ?: bpv_find_length_s(model, examples, count);
	double samples = MAX(round(length_s * model->rate_hz / DEFAULT_POINTS), 1);
	double resolution_s = options->resolution_s ?: samples / model->rate_hz;
	double points = floor(length_s / resolution_s + 1e-3);

	if (!(points >= BPV_STAGED_MIN_POINTS && points <= BPV_MAX_POINTS))
		return bpv_fail(
			error,
			"%g s at a resolution of %g s gives %.0f points; a model has %d to %d",
			length_s, resolution_s, points, BPV_STAGED_MIN_POINTS, BPV_MAX_POINTS);
	model->points = points;
	model->resolution_s = resolution_s;
	model->extraction.window_s = bpv_model_length_s(model) * (1 + BPV_SLACK);
	return true;
}

/* The smallest lasting change in level that the mode shows at most places. */
static double level_reach(const struct bpv_staged_mode *mode)
{
	int points = mode->shape.count;
	int ordered = mode->shape.unordered ? bpv_shape_last_anchor(&mode->shape) + 1 : points;

	return bpv_median(mode->limits.level.cells + bpv_first_cell(points, REACH_SCALE),
			  bpv_scale_cells(ordered, REACH_SCALE));
}

struct variation {
	float common; /* over time, in all boots alike */
	float own; /* between boots at one time */
};

/* A two-way analysis of variance of the group's boots, unwarped, over their first @points. */
static struct variation variation_of(const struct bpv_group *group, const struct bpv_curves *curves,
				     int points)
{
	int size = MAX(points / COMMON_BLOCKS, 1), blocks = MIN(points / size - 1, COMMON_BLOCKS);
	float means[COMMON_BLOCKS] = { 0 }, row[COMMON_BLOCKS], between = 0, total = 0;
	int boots = group->averaged;

	for (int b = 0; b < boots; b++) {
		const float *curve = curves->each[bpv_group_member(group, b)].points;
		float level;

		/* The first block is left out: any device has an edge and an inrush. */
		for (int i = 0; i < blocks; i++)
			row[i] = bpv_mean(curve + (i + 1) * size, size);
		bpv_fill_gaps(row, blocks);
		level = bpv_mean(row, blocks);
		for (int i = 0; i < blocks; i++) {
			means[i] += (row[i] - level) / boots;
			total += bpv_square(row[i] - level) / (boots * blocks);
		}
	}
	for (int i = 0; i < blocks; i++)
		between += bpv_square(means[i]) / blocks;
	total = (total - between) * boots / MAX(boots - 1, 1);
	return (struct variation){ MAX(between - total / boots, 0), total };
}

static bool check_learnable(const struct bpv_groups *groups, int whole, GError **error)
{
	const struct bpv_group *largest = bpv_largest_group(groups);
	int points = groups->curves->grid.points - 1, kept = 0;
	float most_own = 0;

	for (int g = 0; g < groups->count; g++)
		kept += groups->each[g].members->len;
	if (kept < MIN_ALIKE || 2 * kept <= whole)
		return bpv_fail(error, "the boots share too little: only %d of %d are like another",
				kept, whole);
	if (level_reach(&largest->mode) > MAX_REACH)
		return bpv_fail(
			error,
			"the boots share too little: a change of %.0f%% would pass among them",
			100 * level_reach(&largest->mode));
	/* Late in a boot, waits blur what is common, so the early part is tried too. */
	for (; points >= BPV_STAGED_MIN_POINTS / 2 && points > groups->curves->grid.points / 8;
	     points /= 2) {
		struct variation variation = variation_of(largest, groups->curves, points);

		if (variation.common > MIN_COMMON * (variation.common + variation.own) &&
		    variation.common > bpv_square(FLAT_DEVIATION))
			return true;
		most_own = MAX(most_own, variation.own);
	}
	if (most_own < bpv_square(3 * FLAT_DEVIATION))
		return bpv_fail(error, "the draw is a flat line after the edge: it shows no boot");
	return bpv_fail(error, "the boots share nothing but their edge: are they of one device?");
}

/* The first of the boots that all differ from all those before, or 0. */
static int date_of_change(const struct bpv_groups *groups, const struct bpv_example *examples)
{
	int firsts[BPV_MAX_MODES], lasts[BPV_MAX_MODES], count = 0, change = 0;

	for (int g = 0; g < groups->count; g++) {
		const struct bpv_group *group = &groups->each[g];
		bool vouched = group->name;

		firsts[count] = G_MAXINT;
		lasts[count] = 0;
		for (guint b = 0; b < group->members->len; b++) {
			int boot = bpv_group_member(group, b);

			firsts[count] = MIN(firsts[count], boot);
			lasts[count] = MAX(lasts[count], boot);
			vouched |= examples[boot].accepted;
		}
		count += !vouched;
	}
	for (int g = 0; g < count; g++) {
		bool earlier = false, straddled = false;

		for (int other = 0; other < count; other++) {
			earlier |= lasts[other] < firsts[g];
			straddled |= firsts[other] < firsts[g] && lasts[other] > firsts[g];
		}
		if (earlier && !straddled && (!change || firsts[g] < change))
			change = firsts[g];
	}
	return change;
}

static bool heed_dates(struct bpv_groups *groups, const struct bpv_example *examples, bool agreed,
		       struct bpv_training *training, GError **error)
{
	int change = date_of_change(groups, examples), kept = 0;

	if (!change)
		return true;
	bpv_training_note(
		training,
		"The modes split by date, from %s on. That looks like a firmware change. %s",
		examples[change].boot->name,
		agreed ? "Both are used, as agreed." :
			 "The later boots are used only with --dated-modes.");
	if (agreed)
		return true;
	training->split_by_date = true;
	for (int g = groups->count - 1; g >= 0; g--) {
		struct bpv_group *group = &groups->each[g];
		bool later = !group->name;

		for (guint b = 0; b < group->members->len; b++) {
			int boot = bpv_group_member(group, b);

			later &= boot >= change && !examples[boot].accepted;
		}
		for (guint b = 0; later && b < group->members->len; b++)
			training->outcomes[bpv_group_member(group, b)].why =
				g_strdup("after what looks like a firmware change");
		if (later)
			bpv_groups_remove(groups, group);
		else
			kept += group->members->len;
	}
	if (kept < BPV_MIN_TRAINING_BOOTS)
		return bpv_fail(
			error,
			"the boots from %s on differ from the %d before, which looks like a "
			"firmware change: train on one firmware, or agree with --dated-modes",
			examples[change].boot->name, kept);
	for (int g = 0; g < groups->count; g++)
		bpv_group_learn(&groups->each[g], groups);
	return true;
}

static char *why_unlike(struct bpv_groups *groups, const struct bpv_curve *curve)
{
	struct bpv_verdict verdict = { 0 };
	g_auto(bpv_trial) trial;
	const struct bpv_staged_mode *mode = &bpv_closest_group(groups, curve, &trial)->mode;
	struct bpv_findings findings = { &verdict, groups->curves->grid.resolution_s,
					 MIN(0.99f * trial.score, 1) };
	g_autofree char *reason = NULL;

	bpv_explain(&trial, mode, curve, &findings);
	reason = bpv_verdict_reason(&verdict);
	return g_strconcat("unlike the others", *reason ? ": " : "", reason, NULL);
}

static void explain_left_out(struct bpv_groups *groups, struct bpv_training *training)
{
	const struct bpv_curves *curves = groups->curves;

	for (int b = 0; b < curves->count; b++) {
		struct bpv_outcome *outcome = &training->outcomes[b];

		if (outcome->mode != BPV_LEFT_OUT || outcome->why)
			continue;
		outcome->why =
			bpv_curve_whole(curves, b) ?
				why_unlike(groups, &curves->each[b]) :
				g_strdup_printf("it ends early, at %.3g s",
						curves->each[b].count * curves->grid.resolution_s);
	}
}

/* The lowest number that names no mode yet. */
static char *free_name(const struct bpv_model *model, const struct bpv_groups *groups)
{
	for (int number = 1;; number++) {
		g_autofree char *name = g_strdup_printf("%d", number);
		bool taken = false;

		for (int g = 0; g < groups->count; g++)
			taken |= !g_strcmp0(groups->each[g].name ?: model->modes[g].name, name);
		if (!taken)
			return g_steal_pointer(&name);
	}
}

static void describe_mode(struct bpv_mode *mode, const struct bpv_group *group,
			  const struct bpv_grid *grid)
{
	const struct bpv_shape *shape = &group->mode.shape;
	const float *limits =
		group->mode.limits.level.cells + bpv_first_cell(grid->points, BAND_SCALE);

	mode->mean = g_new(float, grid->points);
	mode->band = g_new(float, grid->points);
	for (int i = 0; i < grid->points; i++) {
		mode->mean[i] = shape->mean[i] * grid->level;
		mode->band[i] = limits[i / bpv_scale_points(BAND_SCALE)] * grid->level;
	}
	mode->boots = group->members->len;
	mode->scores = g_new(float, mode->boots);
	for (guint b = 0; b < mode->boots; b++) {
		struct bpv_trial trial = *bpv_group_trial(group, b);
		int rank = 0;

		/* In the order of the examples. */
		for (guint other = 0; other < mode->boots; other++)
			rank += bpv_group_member(group, other) < bpv_group_member(group, b);
		bpv_trial_score(&trial, shape, &group->mode.limits);
		mode->scores[rank] = trial.score;
	}
}

/* The reach of the weakest mode, because a boot need only pass one. */
static void report_reach(struct bpv_training *training, const struct bpv_staged_mode *mode,
			 const struct bpv_grid *grid)
{
	training->level_reach = fmax(training->level_reach, level_reach(mode));
	training->timing_reach_s =
		fmax(training->timing_reach_s,
		     bpv_timing_reach(&mode->limits.timing, mode->shape.anchor_count) *
			     grid->resolution_s);
}

static void fill_model(struct bpv_model *model, struct bpv_groups *groups,
		       struct bpv_training *training)
{
	struct bpv_staged *staged = g_new0(struct bpv_staged, 1);

	model->state = staged;
	model->mode_count = groups->count;
	staged->grid = groups->curves->grid;
	for (int g = 0; g < groups->count; g++) {
		for (guint b = 0; b < groups->each[g].members->len; b++)
			training->outcomes[bpv_group_member(&groups->each[g], b)].mode = g;
	}
	explain_left_out(groups, training);
	for (int g = 0; g < groups->count; g++) {
		struct bpv_group *group = &groups->each[g];

		model->modes[g].name = g_strdup(group->name) ?: free_name(model, groups);
		describe_mode(&model->modes[g], group, &staged->grid);
		report_reach(training, &group->mode, &staged->grid);
		staged->modes[g] = group->mode;
		group->mode = (struct bpv_staged_mode){ 0 };
		bpv_staged_adopt_mean(&staged->modes[g].shape, &model->modes[g],
				      staged->grid.level);
	}
}

bool bpv_staged_train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		      const struct bpv_train_options *options, struct bpv_training *training,
		      GError **error)
{
	g_auto(bpv_curves) curves = { 0 };
	g_auto(bpv_groups) groups = { .curves = &curves };
	int whole = 0;

	if (!choose_grid(model, examples, count, options, error))
		return false;
	bpv_curves_init(&curves, model, examples, count, model->resolution_s, model->points);
	if (!(curves.grid.level > 0))
		return bpv_fail(error,
				"the draw averages to nothing after the edge: is it raw AC?");
	for (size_t b = 0; b < count; b++)
		whole += bpv_curve_whole(&curves, b);
	if (whole < BPV_MIN_TRAINING_BOOTS)
		return bpv_fail(error, "training needs at least %d boots of %.3g s, and has %d",
				BPV_MIN_TRAINING_BOOTS, bpv_model_length_s(model), whole);

	if (!bpv_sort_boots(&groups, examples, error) || !check_learnable(&groups, whole, error) ||
	    !heed_dates(&groups, examples, options->dated_modes, training, error))
		return false;
	if (!bpv_has_group(&groups, false))
		return bpv_fail(error, "training needs cold boots that are whole and like another, "
				       "and has only warm ones: power the device off and on");
	bpv_mark_novel_modes(&groups, examples);
	fill_model(model, &groups, training);
	return true;
}
