// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/type.h"

#include "core/stats.h"

/* A load is looked for at so many places, and must be seen at the least number on each side. */
#define PLACES 100
#define LEAST_PLACES 8
/* Over so many, the errors of the stages' rails have cancelled. */
#define MANY_PLACES 25
/* What a step leaves unsettled on each side. */
#define STEP_BLOCKS 2
/* Stages that were changed are among those beyond this. */
#define SPREAD_QUANTILE 0.75

/* Whether both halves of the blocks from @from to @to span the same levels, as in a loop. */
static bool is_one_texture(const struct bpv_observation *boot, float from, float to)
{
	float low[2] = { INFINITY, INFINITY }, high[2] = { 0 };

	for (int j = fminf(from + STEP_BLOCKS, to); j < MIN(to - STEP_BLOCKS, boot->blocks); j++) {
		bool second = 2 * j >= from + to;

		low[second] = fminf(low[second], boot->smooth[j]);
		high[second] = fmaxf(high[second], boot->smooth[j]);
	}
	/* Code that draws much the same throughout has no texture to speak of. */
	return fabsf(low[0] - low[1]) + fabsf(high[0] - high[1]) <
	       fminf(high[1] - low[1] - bpv_tuning.rail_level, bpv_tuning.rail_level);
}

/* The start of the last stage, which may have many landmarks. */
static float late_start(const struct bpv_stages *stages)
{
	const struct bpv_observation *boot = stages->boots;
	int end = boot->settles, last = stages->count - 1, start = last;

	while (start && stages->landmarks[start].at > (1 - bpv_tuning.late_share) * end)
		start--;
	for (int k = start - 1;
	     k > 0 && stages->landmarks[k].at > (1 - bpv_tuning.late_longest) * end; k--) {
		if (is_one_texture(boot, boot->times[k], fmaxf(end, boot->times[last])))
			start = k;
	}
	/* Services that race leave no landmarks, so the last stage has them and what came before. */
	return MAX(stages->landmarks[start].at,
		   (1 - (start == last ? bpv_tuning.late_services : bpv_tuning.late_longest)) *
			   end);
}

/* How far most of the boot's early stages lie from the good boots' levels. NaN if it has none. */
static float level_spread(const struct bpv_stage_table *table)
{
	const struct bpv_landmark *landmarks = table->good->stages->landmarks;
	float apart[BPV_MAX_LANDMARKS];
	int count = 0;

	for (const struct bpv_stage_row *row = table->rows;
	     count < table->count - 1 && landmarks[row->landmark].at < table->late_from; row++)
		apart[count++] = fabs(row->level[table->good->count] -
				      bpv_mean(row->level, table->good->own));
	return bpv_quantile_in_place(apart, count, SPREAD_QUANTILE);
}

struct loads {
	float spread; /* of the good boots' final levels */
	float apart; /* how far from the nearest the judged boot ends; NaN if that is not seen */
};

static struct loads measure_loads(const struct bpv_reference *good,
				  const struct bpv_observation *seen)
{
	float levels[BPV_MAX_OWN_BOOTS];
	struct loads loads = { .apart = NAN };

	for (int b = 0; b < good->own; b++) {
		levels[b] = good->boots[b]->idle;
		loads.apart = fminf(loads.apart, fabsf(seen->idle - levels[b]));
	}
	loads.spread = sqrtf(bpv_predict(levels, good->own, good->own, 0).variance);
	return loads;
}

/* The boots of units with other loads also show by themselves how configurations differ. */
static bool shows_units(const struct loads *loads)
{
	return loads->spread > bpv_tuning.level_floor;
}

/* Whether the boot lacks the landmarks that lead up to the late part, from that of @row on. */
static bool strays_early(const struct bpv_stage_table *table, const struct bpv_stage_row *row)
{
	const struct bpv_stages *stages = table->good->stages;
	int k = row->landmark + 2; /* one may be lost by chance */

	return !table->open && k < stages->count && stages->landmarks[k].at < table->late_from;
}

/* A boot that stops before its late part, or soon into it, has no late load. */
static bool has_late_part(const struct bpv_stage_table *table)
{
	const struct bpv_reference *good = table->good;
	const struct bpv_stage_row *row = &table->rows[table->count - 1];
	float least = INFINITY;

	while (row > table->rows && good->stages->landmarks[row->landmark].at > table->late_from)
		row--;
	/* A last stage that draws nearly what idling does may be unseen on other rails. */
	for (int b = 0; b < good->own; b++) {
		int still =
			bpv_still_from(good->boots[b], &good->stages->scale, bpv_tuning.hang_level);

		least = fminf(least, MIN(good->boots[b]->settles, still) - row->from[b]);
	}
	return table->seen->settles - row->from[good->count] >=
	       least - bpv_tuning.late_saving * good->stages->scale.blocks -
		       MAX(good->stages->boots->settles - table->late_from, 0) / 2;
}

void bpv_allow_for_units(struct bpv_stage_table *table)
{
	const struct bpv_stages *stages = table->good->stages;
	const struct bpv_stage_row *last = &table->rows[table->count - 1];
	struct loads loads;
	bool allowed;
	float load, rails;

	if (!stages->type)
		return;
	loads = measure_loads(table->good, table->seen);
	load = fminf(table->open ? NAN : loads.apart, bpv_tuning.late_load);
	table->late_from = late_start(stages);
	/* Rails move many stages, and a change few. An open boot has yet to show how far. */
	rails = bpv_tuning.level_floor +
		(table->open ? 2 * bpv_tuning.rail_level :
			       bpv_tuning.rail_margin *
				       fminf(level_spread(table), bpv_tuning.rail_level));
	/* Several units show half of that in their variance. */
	rails /= shows_units(&loads) ? 2 : 1;
	/* A boot that has stopped before the late part has no late load. */
	allowed = !table->good->same_unit && (table->open || has_late_part(table));
	for (struct bpv_stage_row *row = table->rows; row < table->rows + table->count; row++) {
		float from = stages->landmarks[row->landmark].at;
		float to = from + row->usual, late;

		/* An open boot may be ahead, and a whole one ends late wherever its landmarks do. */
		to += table->open && row == last ? bpv_open_lead(&stages->scale, to) : 0;
		late = to - MAX(from, table->late_from);
		row->rails = rails * fmaxf(row->level[0], 1);
		if (!allowed || strays_early(table, row) ||
		    (late < 1 && (row < last || table->open)))
			continue;
		row->load = load;
		row->stretch = shows_units(&loads) ? 0 : bpv_tuning.late_stretch * MAX(late, 0);
	}
}

/* What a stage gains, the idling at the window's end loses. Under load, no late level is known. */
float bpv_band_stretch(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
		       const struct bpv_difference *test)
{
	float margin = row->load + bpv_tuning.settled_level;

	if ((bpv_is_unknown_late(row) &&
	     table->good->stages->landmarks[row->landmark].at >= table->late_from) ||
	    (test->band[0] < table->idle + margin && test->band[1] > table->idle - margin))
		return row->stretch;
	return MIN(row->stretch, bpv_tuning.late_stretch * test->usual);
}

static void read_places(const struct bpv_stage_table *table, const struct bpv_observation *boot,
			float *places, float *levels)
{
	bpv_stages_warp(table->good->stages, boot, table->late_from / PLACES, places, PLACES);
	for (int i = 0; i < PLACES; i++)
		levels[i] = bpv_block_at(boot, boot->smooth, places[i]);
}

/* The boot's levels over the good ones', at the @places where those agree. Returns how many. */
static int read_excess(const struct bpv_stage_table *table, float *places, float *excess)
{
	float levels[BPV_MAX_OWN_BOOTS][PLACES], column[BPV_MAX_OWN_BOOTS];
	int own = table->good->own, count = 0;

	for (int b = 0; b < own; b++)
		read_places(table, table->good->boots[b], places, levels[b]);
	read_places(table, table->seen, places, excess);
	for (int i = 0; i < PLACES; i++) {
		struct bpv_prediction good;

		for (int b = 0; b < own; b++)
			column[b] = levels[b][i];
		good = bpv_predict(column, own, own, 0);
		places[count] = places[i];
		excess[count] = excess[i] - good.mean;
		count += !isnan(excess[count]) &&
			 good.variance < bpv_square(bpv_tuning.rail_level / 2);
	}
	return count;
}

/* The fit of the gain shares such a step out among the stages, where the rails would excuse it. */
void bpv_test_early_load(const struct bpv_stage_table *table, struct bpv_comparison *comparison)
{
	struct bpv_difference worst = { BPV_TEST_LEVEL, .usual = 1 };
	float places[PLACES], excess[PLACES], most = 0;
	int count;

	if (!table->good->stages->type || table->open)
		return;
	count = read_excess(table, places, excess);
	for (int at = LEAST_PLACES; at <= count - LEAST_PLACES; at += LEAST_PLACES / 2) {
		float medians[2] = { bpv_median(excess, at), bpv_median(excess + at, count - at) };
		float step = medians[1] - medians[0], apart[PLACES], limit;

		/* Rails that differ much move the stages on each side of it too. */
		for (int i = 0; i < count; i++)
			apart[i] = fabsf(excess[i] - medians[i >= at]);
		limit = (bpv_tuning.early_load +
			 bpv_quantile_in_place(apart, count, SPREAD_QUANTILE)) *
			sqrtf(MAX((float)MANY_PLACES / MIN(at, count - at), 1));
		if (step / limit > most) {
			most = step / limit;
			worst.from = places[at];
			worst.to = places[count - 1];
			worst.found = 1 + step;
		}
	}
	if (most <= comparison->score)
		return;
	comparison->score = most;
	worst.evidence = most * comparison->bar;
	comparison->differences[0] = worst;
	comparison->count = 1;
}

bool bpv_is_new_unit(const struct bpv_stages *stages, const struct bpv_observation *seen,
		     float slack, float bar)
{
	struct bpv_comparison comparison;
	struct bpv_reference good;
	struct loads loads;

	if (!stages->type)
		return false;
	bpv_reference_init(&good, stages, -1);
	loads = measure_loads(&good, seen);
	/* One adopted boot cannot show how its late stages vary, only what its loads are. */
	if ((stages->own == 1 || shows_units(&loads)) &&
	    loads.apart <= bpv_tuning.rail_level + loads.spread)
		return false;
	good.same_unit = true;
	bpv_compare(&good, seen, false, slack, &comparison);
	return comparison.score > bar;
}

void bpv_explain_new_unit(const struct bpv_stages *stages, struct bpv_verdict *verdict)
{
	double block_s = bpv_block_s(&stages->scale);

	bpv_verdict_add(
		verdict, "late", late_start(stages) * block_s, stages->scale.blocks * block_s, 0,
		"like its type until late loads, such as ports, switch on; accept it if good");
}
