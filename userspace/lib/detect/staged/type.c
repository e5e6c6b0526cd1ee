// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/type.h"

#include "core/stats.h"

/* A load is looked for at so many places, and must be seen at the least number on each side. */
#define PLACES 100
#define LEAST_PLACES 8
/* Over so many, the errors of the stages' rails have cancelled. */
#define MANY_PLACES 25
/* Stretches are alike if they differ by less than one part in so many. */
#define ALIKE_STRETCH 4
/* No texture lasts longer than this share of the window. */
#define LONGEST_TEXTURE 0.2f

/* Services that start in any order leave no landmarks, so the last long stage has them all. */
static float late_start(const struct bpv_stages *stages)
{
	int end = stages->boots->settles, k = stages->count - 1;

	while (k && stages->landmarks[k].at > (1 - bpv_tuning.late_share) * end)
		k--;
	return MAX(stages->landmarks[k].at, (1 - bpv_tuning.late_longest) * end);
}

static float stretch_of(const struct bpv_stage_table *table, int row)
{
	int judged = table->good->count;

	return (table->rows[row].to[judged] - table->rows[row].from[judged]) /
		       table->rows[row].usual -
	       1;
}

/* A last stage with a texture has many landmarks, which its configuration stretches all alike. */
static float stretched_from(const struct bpv_stage_table *table, float late_from)
{
	const struct bpv_landmark *landmarks = table->good->stages->landmarks;
	int row = table->count - 2;
	float stretch;

	while (row > 0 && landmarks[table->rows[row].landmark].at > late_from)
		row--;
	if (row < 0 || landmarks[table->rows[row + 1].landmark].at <= late_from)
		return late_from;
	stretch = stretch_of(table, row);
	while (row && fabsf(stretch_of(table, row - 1) - stretch) < fabsf(stretch) / ALIKE_STRETCH)
		row--;
	return MAX(MIN(landmarks[table->rows[row].landmark].at, late_from),
		   late_from - LONGEST_TEXTURE * table->good->stages->scale.blocks);
}

struct loads {
	float spread; /* of the good boots' final levels */
	float apart; /* how far from the nearest the judged boot ends; NaN if that is not seen */
};

static struct loads measure_loads(const struct bpv_reference *good,
				  const struct bpv_observation *seen)
{
	float levels[BPV_MAX_OWN_BOOTS], level = bpv_final_level(seen, &good->stages->scale);
	struct loads loads = { .apart = NAN };

	for (int b = 0; b < good->own; b++) {
		levels[b] = bpv_final_level(good->boots[b], &good->stages->scale);
		loads.apart = fminf(loads.apart, fabsf(level - levels[b]));
	}
	loads.spread = sqrtf(bpv_predict(levels, good->own, good->own, 0).variance);
	return loads;
}

/* The boots of units with other loads also show by themselves how configurations differ. */
static bool shows_units(const struct loads *loads)
{
	return loads->spread > bpv_tuning.least_load;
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
	for (int b = 0; b < good->own; b++)
		least = fminf(least, good->boots[b]->settles - row->from[b]);
	return table->seen->settles - row->from[good->count] >=
	       least - bpv_tuning.late_saving * good->stages->scale.blocks -
		       MAX(good->stages->boots->settles - table->late_from, 0) / 2;
}

void bpv_allow_for_units(struct bpv_stage_table *table)
{
	const struct bpv_stages *stages = table->good->stages;
	struct loads loads;
	bool allowed;
	float load, share;

	if (!stages->type)
		return;
	loads = measure_loads(table->good, table->seen);
	load = fminf(table->open ? NAN : loads.apart, bpv_tuning.late_load);
	share = shows_units(&loads) ? bpv_tuning.shown_share : 1;
	table->late_from = stretched_from(table, late_start(stages));
	/* A boot that has stopped before the late part has no late load. */
	allowed = !table->good->same_unit && (table->open || has_late_part(table));
	for (struct bpv_stage_row *row = table->rows; row < table->rows + table->count; row++) {
		float from = stages->landmarks[row->landmark].at;
		float late = from + row->usual - MAX(from, table->late_from);

		row->rails = share * bpv_tuning.rail_level * fmaxf(row->level[0], 1);
		if (!allowed || strays_early(table, row) ||
		    (late < 1 && row < &table->rows[table->count - 1]))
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
			 good.variance < bpv_square(bpv_tuning.early_load / 2);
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
		float step = bpv_median(excess + at, count - at) - bpv_median(excess, at);
		float limit = bpv_tuning.early_load *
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
