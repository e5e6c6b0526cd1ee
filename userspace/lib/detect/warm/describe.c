// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The stages align the good boots and give their gains. The mean of those is cut at every step,
 * since a boot ROM has too few landmarks: none at the start, in a loop or close to another.
 */
#include "detect/warm/describe.h"

#include "core/stats.h"
#include "detect/points.h"
#include "detect/warm/bins.h"

/* The most of the window that an opening takes. */
#define OPENING_SHARE 0.5
/* A step lies between two means of this many bins: few show short segments, more beat noise. */
#define LEAST_WIDTH 2
#define MOST_WIDTH 8
#define MOST_PARTS 8
/* Even a noiseless level may be off by this share of the smallest step. */
#define LEVEL_FLOOR 0.1

/* A good boot as the search would see it. */
struct aligned {
	struct bpv_bins bins;
	float lags_s[BPV_MAX_OPENING_BINS]; /* behind the mean, at each of its bins */
	double from_s, to_s; /* the present segment */
};

struct describer {
	struct bpv_opening *opening;
	int count, length; /* of the boots, and of the opening in bins */
	double noise; /* of one bin */
	struct aligned boots[BPV_OPENING_BOOTS];
};

/* From the differences between neighbouring bins. */
static double measure_noise(const struct describer *describer, const struct bpv_model *model,
			    const struct bpv_boot *boot)
{
	float levels[BPV_MAX_OPENING_BINS];

	bpv_points(model, boot, describer->opening->period_s, BPV_KEEP_IMPULSES, levels,
		   describer->length + 1);
	return sqrtf(bpv_noise_variance(levels, describer->length + 1)) /
	       fabs(describer->opening->usual_draw);
}

static void fill(struct bpv_bins *bins, const float *samples, size_t count, uint64_t most)
{
	for (size_t taken = 0; taken < count && bins->count < most;)
		taken += bpv_bins_feed(bins, samples + taken, count - taken, most,
				       &(struct bpv_step){ 0 });
}

static void align(const struct describer *describer, const struct bpv_model *model,
		  const struct bpv_stages *stages, const struct bpv_boot *boot,
		  struct aligned *aligned)
{
	const struct bpv_opening *opening = describer->opening;
	double block_s = bpv_block_s(&stages->scale);
	g_auto(bpv_observation) seen;
	g_auto(bpv_trace) trace;

	bpv_boot_trace(model, &stages->scale, boot, &trace);
	bpv_stages_align(stages, &trace, &seen);
	bpv_stages_warp(stages, &seen, opening->period_s / block_s, aligned->lags_s,
			describer->length);
	for (int i = 0; i < describer->length; i++)
		aligned->lags_s[i] = aligned->lags_s[i] * block_s - (i + 0.5) * opening->period_s;
	bpv_bins_init(&aligned->bins, opening, boot->rate_hz, opening->length_s);
	bpv_bins_calibrate(&aligned->bins,
			   bpv_off_level(model, boot) + seen.offset * opening->usual_draw,
			   seen.gain * opening->usual_draw);
	fill(&aligned->bins, boot->samples + boot->edge, boot->count - boot->edge,
	     opening->length_s / aligned->bins.bin_s);
}

static void average(const struct describer *describer, struct bpv_bins *mean)
{
	double period_s = describer->opening->period_s;
	float levels[BPV_MAX_OPENING_BINS] = { 0 };

	/* The median in the bins makes them one late. */
	for (int i = 1; i < describer->length; i++) {
		for (int b = 0; b < describer->count; b++) {
			double from_s = MAX(i * period_s + describer->boots[b].lags_s[i], 0);

			levels[i - 1] +=
				bpv_bins_mean(&describer->boots[b].bins, from_s, from_s + period_s);
		}
	}
	bpv_bins_init(mean, describer->opening, 1 / period_s, describer->opening->length_s);
	bpv_bins_calibrate(mean, 0, describer->count);
	fill(mean, levels, describer->length - 1, UINT64_MAX);
}

static void add_part(const struct describer *describer, double from, double to, double noise)
{
	struct bpv_opening *opening = describer->opening;
	float levels[BPV_OPENING_BOOTS];

	for (int b = 0; b < describer->count; b++) {
		const struct aligned *boot = &describer->boots[b];
		double seconds = boot->to_s - boot->from_s;

		levels[b] = bpv_bins_mean(&boot->bins, boot->from_s + from * seconds,
					  boot->from_s + to * seconds);
	}
	opening->parts[opening->part_count++] = (struct bpv_part){
		from, to, bpv_mean(levels, describer->count),
		.spread = hypot(fmax(bpv_deviation(levels, describer->count), noise),
				LEVEL_FLOOR * bpv_tuning.warm_step)
	};
}

/* Its parts last for both of a step's means or longer, and leave out what the steps blur. */
static void add_segment(struct describer *describer, double height)
{
	struct bpv_opening *opening = describer->opening;
	struct bpv_segment *segment = &opening->segments[opening->count++];
	float lengths[BPV_OPENING_BOOTS];
	double widths, margin, share;
	int parts;

	for (int b = 0; b < describer->count; b++)
		lengths[b] = describer->boots[b].to_s - describer->boots[b].from_s;
	*segment = (struct bpv_segment){ bpv_mean(lengths, describer->count), .height = height,
					 .first_part = opening->part_count };
	segment->spread = hypot(bpv_deviation(lengths, describer->count),
				bpv_tuning.clock_deviation * segment->seconds);
	widths = segment->seconds / opening->step_width_s;
	margin = fmin(0.5 / widths, 0.25);
	parts = CLAMP(widths / 2, 1, MOST_PARTS);
	share = (1 - 2 * margin) / parts;
	for (int i = 0; i < parts; i++)
		add_part(describer, margin + i * share, margin + (i + 1) * share,
			 describer->noise /
				 sqrt(fmax(share * segment->seconds / opening->period_s, 1)));
	segment->end_part = opening->part_count;
	for (int b = 0; b < describer->count; b++)
		describer->boots[b].from_s = describer->boots[b].to_s;
}

/* Ends the present segment at the mean's @step. Returns its height, or 0 if few boots show it. */
static double end_at(struct describer *describer, int bin, struct bpv_step step)
{
	const struct bpv_opening *opening = describer->opening;
	double height = 0;
	int shown = 0;

	for (int b = 0; b < describer->count; b++) {
		struct aligned *boot = &describer->boots[b];
		double due_s = step.at_s + boot->lags_s[bin];
		struct bpv_step own = bpv_bins_find_step(&boot->bins, due_s, opening->step_width_s);
		bool alike = own.height * step.height > 0;

		boot->to_s = alike ? own.at_s : due_s;
		if (boot->to_s < boot->from_s + opening->step_width_s / 2)
			return 0;
		height += alike ? own.height : 0;
		shown += alike;
	}
	return shown >= bpv_tuning.warm_shared_by * describer->count ? height / shown : 0;
}

static void cut_at_steps(struct describer *describer, const struct bpv_bins *mean)
{
	const struct bpv_opening *opening = describer->opening;

	for (int i = 0; i < describer->length && opening->count < BPV_MAX_SEGMENTS &&
			opening->part_count + MOST_PARTS <= BPV_MAX_PARTS;
	     i++) {
		struct bpv_step step = bpv_bins_find_step(mean, i * mean->bin_s, 0);
		double height = step.height ? end_at(describer, i, step) : 0;

		if (height)
			add_segment(describer, height);
	}
}

void bpv_describe_opening(struct bpv_opening *opening, const struct bpv_model *model,
			  const struct bpv_stages *stages, const struct bpv_boot *const *boots,
			  int count)
{
	g_autofree struct describer *describer = g_new0(struct describer, 1);
	struct bpv_bins mean;
	double width;

	describer->opening = opening;
	describer->count = count;
	describer->length = OPENING_SHARE * opening->length_s / opening->period_s;
	if (describer->length < 2 * LEAST_WIDTH)
		return;
	describer->noise = measure_noise(describer, model, boots[0]);
	width = ceil(pow(2 * describer->noise / bpv_tuning.warm_step, 2));
	width = fmin(fmax(width, LEAST_WIDTH), MOST_WIDTH);
	opening->step_width_s = width * opening->period_s;
	opening->least_step = fmax(bpv_tuning.warm_step,
				   bpv_tuning.step_deviations * describer->noise * sqrt(2 / width));
	for (int b = 0; b < count; b++)
		align(describer, model, stages, boots[b], &describer->boots[b]);
	average(describer, &mean);
	cut_at_steps(describer, &mean);
	bpv_opening_derive(opening);
	for (int b = 0; b < count; b++)
		bpv_bins_clear(&describer->boots[b].bins);
	bpv_bins_clear(&mean);
}
