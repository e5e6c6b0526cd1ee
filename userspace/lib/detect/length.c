// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finds where the boots' shared changes end, looking closer until they fill the view. */
#include "detect/length.h"

#include "core/error.h"
#include "core/stats.h"
#include "detect/points.h"
#include "stages/stages.h"

#define VIEW_BLOCKS 400
#define VIEW_BOOTS 12
/* Each look is at most this much closer than the last, which may have blurred late steps. */
#define MAX_ZOOM 6
/* A change must last this share of the view: an idle device has shorter bursts. */
#define LASTING_SHARE 0.015
/* A smaller step may be a lamp's. */
#define LEAST_STEP 0.08
/* An idle device bursts for at least this share of the time. */
#define BURST_SHARE 0.007
/* A burst is so many times the shared texture. Less may be that texture, a little early or late. */
#define BURST_TEXTURES 5
/* The range of the middle half of the noise is at least this, and leaves this share in a median. */
#define LEAST_NOISE 0.005
#define MEDIAN_NOISE 0.4
/* A boot spends less than this share of its time at its lowest level, as in powering up. */
#define LOWEST_SHARE 0.08
/* No window is shorter than this, if the boots are as long. */
#define LEAST_SAMPLES 16
/* A boot shorter than this share of the median was cut short. */
#define CUT_SHORT 0.7
/* The fall at power-off is followed back over so many parts of a boot, while each drops so much. */
#define FALL_PARTS 100
#define LEAST_FALL 0.01

struct view {
	struct bpv_scale scale;
	int count;
	struct bpv_trace traces[VIEW_BOOTS];
	/* Each boot's lasting level, over its final one. */
	float levels[VIEW_BOOTS][VIEW_BLOCKS], finals[VIEW_BOOTS];
};

/* How long @boot is without the fall of its draw, if it was switched off. */
static double powered_s(const struct bpv_model *model, const struct bpv_boot *boot)
{
	double part_s = bpv_boot_length_s(boot) / FALL_PARTS;
	float levels[FALL_PARTS];
	int last = FALL_PARTS - 1;

	if (boot->end != BPV_BOOT_POWER_LOST || !(part_s > 0))
		return bpv_boot_length_s(boot);
	bpv_points(model, boot, part_s, BPV_KEEP_IMPULSES, levels, FALL_PARTS);
	while (last > FALL_PARTS / 2 && levels[last] < (1 - LEAST_FALL) * levels[last - 1])
		last--;
	return last * part_s;
}

/* Returns the shortest boot that was not cut short. @dependable_s is what any good one will have. */
static double shortest_s(const struct bpv_model *model, const struct bpv_example *examples,
			 size_t count, double *dependable_s)
{
	g_autofree float *lengths = g_new(float, count);
	double median, shortest;

	for (size_t b = 0; b < count; b++)
		lengths[b] = powered_s(model, examples[b].boot);
	shortest = median = bpv_median(lengths, count);
	for (size_t b = 0; b < count; b++) {
		if (lengths[b] >= CUT_SHORT * median)
			shortest = MIN(shortest, lengths[b]);
	}
	*dependable_s = MAX(shortest - 3 * (median - shortest), (1 + CUT_SHORT) / 2 * shortest);
	return shortest;
}

static int tail_blocks(const struct view *view)
{
	return MAX(bpv_tuning.tail_share * view->scale.blocks, 2);
}

static void look(struct view *view, const struct bpv_model *model,
		 const struct bpv_example *examples, size_t count, double view_s)
{
	int blocks = CLAMP(view_s * model->rate_hz, 2, VIEW_BLOCKS), taken = MIN(count, VIEW_BOOTS);

	view->scale = (struct bpv_scale){ view_s / blocks, 1, 1, blocks };
	view->count = 0;
	for (int b = 0; b < taken; b++) {
		const struct bpv_example *example = &examples[b * count / taken];
		struct bpv_trace *trace = &view->traces[view->count];
		float *levels = view->levels[view->count], final;

		view->scale.level = bpv_usual_draw(model, example, 1, view_s);
		bpv_boot_trace(model, &view->scale, example->boot, trace);
		if (trace->blocks < blocks || !(view->scale.level > 0)) {
			bpv_trace_clear(trace);
			continue;
		}
		bpv_running_median(trace->means, blocks, (int)(2 * LASTING_SHARE * blocks) | 1,
				   levels, NULL);
		final = bpv_median(levels + blocks - tail_blocks(view), tail_blocks(view));
		for (int j = 0; j < blocks; j++)
			levels[j] -= final;
		view->finals[view->count++] = final;
	}
}

static void fill_column(const struct view *view, int block, float *column)
{
	for (int b = 0; b < view->count; b++)
		column[b] = view->levels[b][block];
}

/* The end of the last block in which enough boots for a mode are away from their final level. */
static int settles_at(const struct view *view)
{
	int blocks = view->scale.blocks, taken = 0;
	float column[VIEW_BOOTS], idle[VIEW_BOOTS * VIEW_BLOCKS], spread;

	/* What all boots do at once is no idling, however late it comes. */
	for (int j = blocks - tail_blocks(view); j < blocks; j++) {
		float shared;

		fill_column(view, j, column);
		shared = bpv_median(column, view->count);
		for (int b = 0; b < view->count; b++)
			idle[taken++] = fabsf(column[b] - shared);
	}
	spread = bpv_quantile_in_place(idle, taken, 0.9);
	for (int j = blocks - 1; j >= 0; j--) {
		int away = 0;

		fill_column(view, j, column);
		for (int b = 0; b < view->count; b++)
			away += fabsf(column[b]) > bpv_tuning.settled_level + 2 * spread;
		/* Together, the boots show a smaller difference than each alone. */
		if (away >= MAX(bpv_tuning.mode_share * view->count, 2) ||
		    fabs(bpv_median(column, view->count)) >
			    bpv_tuning.settled_level / 2 + 3 * spread / sqrt(view->count))
			return j + 1;
	}
	return 0;
}

/* The last lasting step that all boots share. It shows their end even if busy use follows. */
static int last_step(const struct view *view)
{
	int width = ceil(LASTING_SHARE * view->scale.blocks), blocks = view->scale.blocks;
	const struct bpv_trace *traces[VIEW_BOOTS];
	g_auto(bpv_stages) stages;

	for (int b = 0; b < view->count; b++)
		traces[b] = &view->traces[b];
	bpv_stages_learn(&stages, &view->scale, traces, view->count, view->count);
	for (int k = stages.count - 1; k > 0; k--) {
		float steps[VIEW_BOOTS];

		for (int b = 0; b < view->count; b++) {
			float at = stages.boots[b].times[k];

			steps[b] = at >= width && at + width < blocks ?
					   view->levels[b][(int)at + width] -
						   view->levels[b][(int)at - width] :
					   NAN;
		}
		if (fabs(bpv_median(steps, view->count)) > LEAST_STEP)
			return stages.landmarks[k].at;
	}
	return 0;
}

struct tail {
	bool bursts; /* each boot rises on its own now and then, as an idle device does */
	bool flat; /* the boots share no texture, as they would in code of the boot */
};

static struct tail describe_tail(const struct view *view, int end)
{
	float column[VIEW_BOOTS], own[VIEW_BOOTS * VIEW_BLOCKS], texture = 0, noise, skew;
	int taken = 0;

	for (int j = end; j < view->scale.blocks; j++) {
		float shared;

		for (int b = 0; b < view->count; b++)
			column[b] = view->traces[b].means[j] - view->finals[b];
		shared = bpv_median(column, view->count);
		texture += fmaxf(fabsf(shared), 0) / (view->scale.blocks - end);
		for (int b = 0; b < view->count; b++)
			own[taken++] = column[b] - shared;
	}
	noise = fmax(bpv_quantile(own, taken, 0.75) - bpv_quantile(own, taken, 0.25), LEAST_NOISE);
	skew = bpv_quantile(own, taken, 1 - BURST_SHARE) + bpv_quantile(own, taken, BURST_SHARE);
	return (struct tail){ skew > fmaxf(noise, BURST_TEXTURES * texture),
			      texture < MEDIAN_NOISE * noise };
}

/*
 * A recording may stop within a long stage. What follows the block @end is taken for idling only if
 * it has bursts, is well below all of the boot, or outlasts every stage: twice if it is not flat,
 * and twice again if it draws more than most of the boot.
 */
static bool ends_idle(const struct view *view, int end)
{
	float column[VIEW_BOOTS], shared[VIEW_BLOCKS];
	/* A boot or two may end later than the rest. */
	struct tail tail = describe_tail(view, end + (view->scale.blocks - end) / 3);
	int longest = 0;

	for (int j = 0, start = 0; j < end; j++) {
		fill_column(view, j, column);
		shared[j] = bpv_median(column, view->count);
		if (fabsf(shared[j] - shared[start]) > bpv_tuning.settled_level)
			start = j;
		longest = MAX(longest, j + 1 - start);
	}
	longest *= (tail.flat ? 1 : 2) * (bpv_median(shared, end) < 0 ? 2 : 1);
	return tail.bursts || bpv_quantile_in_place(shared, end, LOWEST_SHARE) > LEAST_STEP ||
	       view->scale.blocks - end >= longest;
}

static double last_change_s(const struct bpv_model *model, const struct bpv_example *examples,
			    size_t count, double view_s, bool *idles)
{
	g_autofree struct view *view = g_new(struct view, 1);
	int end = 0;

	look(view, model, examples, count, view_s);
	if (view->count) {
		end = settles_at(view);
		end = MAX(end, last_step(view));
		*idles = ends_idle(view, end);
	}
	for (int b = 0; b < view->count; b++)
		bpv_trace_clear(&view->traces[b]);
	return end * view->scale.point_s;
}

bool bpv_find_length(const struct bpv_model *model, const struct bpv_example *examples,
		     size_t count, double *length_s, GError **error)
{
	double least_s = LEAST_SAMPLES / model->rate_hz, dependable_s, end_s;
	double seen_s = shortest_s(model, examples, count, &dependable_s), view_s = seen_s;
	bool idles = true;

	for (;;) {
		end_s = last_change_s(model, examples, count, view_s, &idles);
		if (end_s > view_s / 3 || view_s <= least_s)
			break;
		view_s = MAX(MAX(2 * end_s, view_s / MAX_ZOOM), least_s);
	}
	if (end_s * (1 + bpv_tuning.settled_share) > seen_s || (!idles && 2 * end_s > seen_s))
		return bpv_fail(
			error,
			"the boots were not seen to settle: they still change at %.3g s, and "
			"end at %.3g s. Record until the device idles, or give --length",
			end_s, seen_s);
	*length_s = MIN(MAX(end_s * (1 + bpv_tuning.tail_share), least_s), dependable_s);
	return true;
}
