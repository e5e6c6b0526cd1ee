// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "report/comparison.h"

#include "core/stats.h"
#include "detect/detector.h"
#include "detect/points.h"
#include "report/parts.h"
#include "model/judge.h"

/* About one for each pixel. */
#define POINTS 900
#define SAMPLES_OPACITY 0.2
/* Without a model, a difference is marked beyond both: times the noise, and of the highest draw. */
#define LEAST_NOISES 5
#define LEAST_SHARE 0.03
#define LEAST_POINTS 3
/* The median step between points of white noise, in standard deviations. */
#define MEDIAN_STEP 0.954

/* Gathers curves into their mean and range. */
struct gatherer {
	struct bpv_envelope *envelope;
	unsigned int *counts;
};

static void gather(const struct gatherer *gatherer, const float *curve)
{
	struct bpv_envelope *envelope = gatherer->envelope;

	for (size_t i = 0; i < envelope->count; i++) {
		if (isnan(curve[i]))
			continue;
		if (gatherer->counts[i]++)
			envelope->mean[i] += (curve[i] - envelope->mean[i]) / gatherer->counts[i];
		else
			envelope->mean[i] = curve[i];
		envelope->low[i] = fminf(envelope->low[i], curve[i]);
		envelope->high[i] = fmaxf(envelope->high[i], curve[i]);
	}
}

/* A model without a detector gives only the grid: the boots then stay in their own time. */
static void summarise(struct bpv_envelope *envelope, const struct bpv_model *model,
		      const GPtrArray *boots)
{
	g_autofree unsigned int *counts = g_new0(unsigned int, model->points);
	g_autofree float *curve = g_new(float, model->points);

	bpv_envelope_init(envelope, model->points, model->resolution_s);
	for (size_t i = 0; i < model->points; i++)
		envelope->mean[i] = envelope->low[i] = envelope->high[i] = NAN;
	for (size_t i = 0; i < boots->len; i++) {
		bpv_align(model, model->detector ? 0 : -1, boots->pdata[i], curve, NULL);
		gather(&(struct gatherer){ envelope, counts }, curve);
	}
}

/* Every sample of a set of one boot, as the points are: above the off level. Empty for others. */
static struct bpv_plot_series lone_samples(const struct bpv_model *grid, const GPtrArray *boots)
{
	const struct bpv_boot *boot = boots->pdata[0];
	double step_s = 1 / boot->rate_hz;
	size_t count = fmin(bpv_model_length_s(grid), bpv_boot_length_s(boot)) / step_s;
	float *values;

	if (boots->len > 1 || grid->detector)
		return (struct bpv_plot_series){ 0 };
	values = g_new(float, count);
	bpv_points(grid, boot, step_s, BPV_KEEP_IMPULSES, values, count);
	return (struct bpv_plot_series){ values, count, 0, step_s };
}

static void draw_difference(struct bpv_plot *plot, const struct bpv_model *grid,
			    const struct bpv_envelope envelopes[2], const struct bpv_verdict *marks)
{
	g_autofree float *difference = g_new(float, grid->points);
	struct bpv_range range = { 0, 0 };

	for (size_t i = 0; i < grid->points; i++)
		difference[i] = envelopes[1].mean[i] - envelopes[0].mean[i];
	bpv_range_include(&range, difference, grid->points);
	bpv_plot_panel(plot, "B less A", BPV_SIDE_PANEL, 0,
		       bpv_time_axis(0, bpv_model_length_s(grid)),
		       (struct bpv_axis){ "Difference", bpv_unit_name(grid->unit), range, false });
	bpv_plot_findings(plot, marks);
	bpv_plot_rule(plot, 0, BPV_GREY, NULL);
	bpv_plot_line(plot,
		      (struct bpv_plot_series){ difference, grid->points, 0, grid->resolution_s },
		      BPV_INK, 1);
}

static void append_overlay(GString *page, const char *title, const struct bpv_model *grid,
			   const struct bpv_boot_set sets[2], const struct bpv_verdict *marks)
{
	g_autofree char *name = g_strconcat(bpv_quantity_name(grid->unit), " above off", NULL);
	struct bpv_plot *plot = bpv_plot_new();
	struct bpv_range range = { 0, 0 };
	struct bpv_envelope envelopes[2];
	struct bpv_plot_series samples[2];

	for (int i = 0; i < 2; i++) {
		summarise(&envelopes[i], grid, sets[i].boots);
		samples[i] = lone_samples(grid, sets[i].boots);
		bpv_range_include(&range, envelopes[i].low, grid->points);
		bpv_range_include(&range, envelopes[i].high, grid->points);
		bpv_range_include(&range, samples[i].values, samples[i].count);
	}
	bpv_plot_panel(plot, title, BPV_MAIN_PANEL, bpv_label_rows(marks),
		       bpv_time_axis(0, bpv_model_length_s(grid)),
		       (struct bpv_axis){ name, bpv_unit_name(grid->unit), range, false });
	bpv_plot_findings(plot, marks);
	bpv_plot_key(plot, bpv_plot_colour(0), 1, "A");
	bpv_plot_key(plot, bpv_plot_colour(1), 1, "B");
	bpv_plot_note(
		plot,
		"A line is a set's mean. Its band spans the set's boots, or a single boot's samples.");
	for (int i = 0; i < 2; i++) {
		if (samples[i].count)
			bpv_plot_line(plot, samples[i], bpv_plot_colour(i), SAMPLES_OPACITY);
		bpv_plot_envelope(plot, &envelopes[i], bpv_plot_colour(i));
	}
	draw_difference(plot, grid, envelopes, marks);
	bpv_plot_finish(plot, page);
	for (int i = 0; i < 2; i++) {
		g_free((float *)samples[i].values);
		bpv_envelope_clear(&envelopes[i]);
	}
}

static int by_score(const void *a, const void *b)
{
	const struct bpv_verdict *first = a, *second = b;

	return BPV_COMPARE(first->score, second->score);
}

/* Marks the findings of the set's median anomalous boot, if it has one. */
static void judge_set(GString *page, const struct bpv_model *model, const GPtrArray *boots,
		      const char *name, struct bpv_verdict *marks)
{
	g_autofree struct bpv_verdict *verdicts = g_new(struct bpv_verdict, boots->len);
	size_t anomalous = 0, inconclusive = 0;

	for (size_t i = 0; i < boots->len; i++) {
		bpv_judge(model, boots->pdata[i], &verdicts[anomalous]);
		inconclusive += verdicts[anomalous].result == BPV_INCONCLUSIVE;
		anomalous += verdicts[anomalous].result == BPV_ANOMALOUS;
	}
	bpv_markup(page, "%zu of %u in %s differ%s from the model by more than good boots do",
		   anomalous, boots->len, name, anomalous == 1 ? "s" : "");
	if (inconclusive)
		bpv_markup(page, ", and %zu could not be judged", inconclusive);
	g_string_append(page, ". ");
	if (!anomalous || marks->finding_count)
		return;
	qsort(verdicts, anomalous, sizeof(*verdicts), by_score);
	*marks = verdicts[anomalous / 2];
	bpv_markup(page, "The marks are those of %s. ",
		   anomalous > 1 ? "the median one" : "that boot");
}

static double noise_of(const struct bpv_envelope sets[2])
{
	g_autofree float *steps = g_new(float, sets->count);
	size_t count = 0;

	for (size_t i = 1; i < sets->count; i++) {
		steps[count] = fabsf(sets[1].mean[i] - sets[0].mean[i] - sets[1].mean[i - 1] +
				     sets[0].mean[i - 1]);
		count += !isnan(steps[count]);
	}
	return count ? bpv_median(steps, count) / MEDIAN_STEP : 0;
}

/* 1 where all of B is above all of A by more than @limit, -1 where it is below, and else 0. */
static int side_of(const struct bpv_envelope sets[2], size_t i, double limit)
{
	return (sets[1].low[i] - sets[0].high[i] > limit) -
	       (sets[0].low[i] - sets[1].high[i] > limit);
}

static void mark_separation(const struct bpv_model *grid, const struct bpv_boot_set sets[2],
			    struct bpv_verdict *marks)
{
	struct bpv_envelope both[2];
	struct bpv_range draw = { 0, 0 };
	double limit;

	for (int i = 0; i < 2; i++)
		summarise(&both[i], grid, sets[i].boots);
	bpv_range_include(&draw, both[0].mean, grid->points);
	limit = fmax(LEAST_NOISES * noise_of(both), LEAST_SHARE * draw.high);
	marks->result = BPV_ANOMALOUS;
	for (size_t from = 0, to; from < grid->points; from = to) {
		int side = side_of(both, from, limit);
		double sum = 0;

		for (to = from; to < grid->points && side_of(both, to, limit) == side; to++)
			sum += fabsf(both[1].mean[to] - both[0].mean[to]);
		if (side && to - from >= LEAST_POINTS)
			bpv_verdict_add(marks, "level", from * grid->resolution_s,
					to * grid->resolution_s, sum, "B is %s by %.2g %s",
					side > 0 ? "higher" : "lower", sum / (to - from),
					bpv_unit_name(grid->unit));
	}
	for (int i = 0; i < 2; i++)
		bpv_envelope_clear(&both[i]);
}

static void append_differences(GString *page, const struct bpv_model *grid,
			       const struct bpv_boot_set sets[2], const struct bpv_model *model,
			       struct bpv_verdict *marks)
{
	g_string_append(page, "<p>");
	if (model) {
		judge_set(page, model, sets[1].boots, "B", marks);
		judge_set(page, model, sets[0].boots, "A", marks);
	} else {
		mark_separation(grid, sets, marks);
		g_string_append(page,
				"The marks are the largest differences beyond the noise. Good "
				"boots may differ as much: to tell, give four or more as A.");
	}
	g_string_append(page, "</p>\n<ol>");
	for (size_t i = 0; i < marks->finding_count; i++) {
		g_autofree char *text = bpv_finding_describe(&marks->findings[i]);

		bpv_markup(page, "<li>%s", text);
	}
	g_string_append(page, "</ol>\n");
}

char *bpv_comparison_page(const struct bpv_boot_set sets[2],
			  const struct bpv_extraction *extraction, double length_s,
			  const struct bpv_model *model)
{
	const struct bpv_boot *first = sets[0].boots->pdata[0];
	struct bpv_model grid = {
		.unit = first->unit,
		.extraction = *extraction,
		.off_level = extraction->rearm,
		.points = CLAMP(length_s * first->rate_hz, 1, POINTS),
	};
	GString *page = bpv_page_new("Comparison");
	struct bpv_verdict marks = { 0 };

	grid.resolution_s = length_s / grid.points;
	grid.off_level = bpv_off_level(&grid, first);
	g_string_append(page, "<dl class=\"facts\">\n");
	for (int i = 0; i < 2; i++)
		bpv_page_fact(page, i ? "B" : "A", "%s (%u boot%s)", sets[i].name,
			      sets[i].boots->len, sets[i].boots->len == 1 ? "" : "s");
	g_string_append(page, "</dl>\n");
	append_differences(page, &grid, sets, model, &marks);
	append_overlay(page, "Aligned at the edge", &grid, sets, &marks);
	/* Only this detector moves anything in time. */
	if (model && model->detector->calibrated)
		append_overlay(page, "Aligned stage by stage to the model's pace, and in gain",
			       model, sets, NULL);
	return bpv_page_finish(page);
}
