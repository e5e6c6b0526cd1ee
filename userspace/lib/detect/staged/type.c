// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/type.h"

#include "core/stats.h"

/* A load is looked for at so many places, and must be seen at the least number on each side. */
#define PLACES 100
#define LEAST_PLACES 8
/* Over so many, the errors of the stages' rails have cancelled. */
#define MANY_PLACES 25

/* The block after the last lasting stretch that is away from the boot's final level. */
static int settles_at(const struct bpv_observation *boot, const struct bpv_scale *scale)
{
	int lasting = bpv_tuning.wait_least_share * scale->blocks, end = 0;
	float idle = bpv_final_level(boot, scale);

	for (int j = 0, run = 0; j < MIN(boot->blocks, scale->blocks); j++) {
		run = fabsf(boot->smooth[j] - idle) > bpv_tuning.settled_level ? run + 1 : 0;
		end = run > lasting ? j + 1 : end;
	}
	return end;
}

/* Services that start in any order leave no landmarks, so the last long stage has them all. */
static float late_start(const struct bpv_stages *stages, float load)
{
	float share =
		load > bpv_tuning.least_load ? bpv_tuning.loaded_share : bpv_tuning.late_share;
	int end = settles_at(stages->boots, &stages->scale), k = stages->count - 1;

	while (k && stages->landmarks[k].at > (1 - share) * end)
		k--;
	return MAX(stages->landmarks[k].at, (1 - bpv_tuning.late_longest) * end);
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
	table->late_from = late_start(stages, shows_units(&loads) ? 0 : load);
	/* A boot that has stopped before the late part has no late load. */
	allowed = !table->good->same_unit &&
		  (table->open || settles_at(table->seen, &stages->scale) >
					  (1 - bpv_tuning.late_share) * table->late_from);
	for (struct bpv_stage_row *row = table->rows; row < table->rows + table->count; row++) {
		float from = stages->landmarks[row->landmark].at;
		float late = from + row->usual - MAX(from, table->late_from);

		row->rails = share * bpv_tuning.rail_level * fmaxf(row->level[0], 1);
		if (!allowed || strays_early(table, row) ||
		    (late < 1 && row < &table->rows[table->count - 1]))
			continue;
		row->load = table->open ? load : share * load;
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
		count += !isnan(excess[count]) && good.variance < bpv_square(bpv_tuning.rail_level);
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
		verdict, "late", late_start(stages, bpv_tuning.late_load) * block_s,
		stages->scale.blocks * block_s, 0,
		"like its type until late loads, such as ports, switch on; accept it if good");
}
