// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The picture of one boot. */
#include "core/stats.h"
#include "detect/points.h"
#include "report/parts.h"
#include "model/judge.h"

/* The share of the length that is shown before the edge. */
#define LEAD_SHARE 0.03
#define MAX_LABELS 4
#define SAMPLES_OPACITY 0.25
/* More gaps than this only break the line. */
#define MAX_SHADED_GAPS 200

struct subject {
	const struct bpv_model *model;
	const struct bpv_boot *boot;
	const struct bpv_verdict *verdict;
	int mode;
	double length_s;
	struct bpv_series samples;
	struct bpv_axis time;
};

static void shade_findings(struct bpv_plot *plot, const struct bpv_verdict *verdict)
{
	for (size_t i = 0; verdict && i < verdict->finding_count; i++) {
		const struct bpv_finding *finding = &verdict->findings[i];

		bpv_plot_span(plot, finding->from_s, finding->to_s,
			      verdict->result == BPV_ANOMALOUS && finding->score ? BPV_RED :
										   BPV_GREY,
			      finding->text);
	}
}

static void shade_gaps(struct bpv_plot *plot, const struct bpv_series *samples)
{
	size_t gaps = 0;

	for (size_t from = 0, to; from < samples->count && gaps < MAX_SHADED_GAPS; from = to + 1) {
		for (to = from; to < samples->count && isnan(samples->values[to]); to++)
			;
		if (to > from) {
			bpv_plot_span(plot, samples->start + from * samples->step,
				      samples->start + to * samples->step, BPV_GREY, NULL);
			gaps++;
		}
	}
}

static void start_trace_panel(struct bpv_plot *plot, const struct subject *subject,
			      struct bpv_range range)
{
	const struct bpv_boot *boot = subject->boot;
	int labels = subject->verdict ? MIN(subject->verdict->finding_count, MAX_LABELS) : 0;

	bpv_range_include(&range, subject->samples.values, subject->samples.count);
	bpv_plot_panel(plot, "As recorded", BPV_MAIN_PANEL, labels, subject->time,
		       (struct bpv_axis){ bpv_quantity_name(boot->unit), bpv_unit_name(boot->unit),
					  range, false });
	shade_findings(plot, subject->verdict);
	shade_gaps(plot, &subject->samples);
}

static void draw_over_band(struct bpv_plot *plot, const struct subject *subject)
{
	const struct bpv_model *model = subject->model;
	double off = bpv_off_level(model, subject->boot);
	double sign = model->extraction.inverted ? -1 : 1;
	size_t count = round(subject->length_s / model->resolution_s);
	g_autofree float *points = g_new(float, count);
	struct bpv_range range = BPV_NO_RANGE;
	g_auto(bpv_envelope) good = { 0 };

	bpv_envelope_of_mode(&good, model, subject->mode, sign, off);
	bpv_range_include_envelope(&range, &good);
	bpv_points(model, subject->boot, model->resolution_s, BPV_KEEP_IMPULSES, points, count);
	for (size_t i = 0; i < count; i++)
		points[i] = off + sign * points[i];

	start_trace_panel(plot, subject, range);
	bpv_plot_line(plot, subject->samples, BPV_GREY, SAMPLES_OPACITY);
	bpv_plot_envelope(plot, &good, BPV_BLUE);
	bpv_plot_line(plot, (struct bpv_series){ points, count, 0, model->resolution_s }, BPV_INK,
		      1);
	bpv_plot_key(plot, BPV_BLUE, 0.6, "good boots");
	bpv_plot_key(plot, BPV_GREY, SAMPLES_OPACITY, "its samples");
	bpv_plot_key(plot, BPV_INK, 1, "this boot");
}

static void draw_difference(struct bpv_plot *plot, const struct subject *subject)
{
	const struct bpv_model *model = subject->model;
	const struct bpv_mode *mode = &model->modes[subject->mode];
	g_autofree float *difference = g_new(float, model->points);
	g_autofree float *low = g_new(float, model->points);
	struct bpv_series series = { low, model->points, 0, model->resolution_s };
	double usual_band = bpv_median(mode->band, model->points);
	struct bpv_range range = { -2 * usual_band, 2 * usual_band };

	bpv_align(model, subject->mode, subject->boot, difference);
	for (size_t i = 0; i < model->points; i++) {
		difference[i] -= mode->mean[i];
		low[i] = -mode->band[i];
	}
	bpv_range_include(&range, difference, model->points);
	bpv_plot_panel(plot, "Aligned to the good boots, less their mean", BPV_SIDE_PANEL, 0,
		       subject->time,
		       (struct bpv_axis){ "Difference", bpv_unit_name(model->unit), range, false });
	bpv_plot_band(plot, series, mode->band, BPV_BLUE);
	series.values = difference;
	bpv_plot_line(plot, series, BPV_INK, 1);
}

char *bpv_boot_svg(const struct bpv_model *model, const struct bpv_boot *boot,
		   const struct bpv_verdict *verdict)
{
	struct subject subject = { .boot = boot, .verdict = verdict };
	struct bpv_plot *plot = bpv_plot_new();
	size_t lead, end;

	subject.model = model && model->unit == boot->unit ? model : NULL;
	subject.mode = verdict ? MAX(verdict->mode, 0) : 0;
	subject.length_s = subject.model ? bpv_model_length_s(model) : bpv_boot_length_s(boot);
	/* A boot that runs late may have findings past the model's length. */
	for (size_t i = 0; verdict && i < verdict->finding_count; i++)
		subject.length_s = fmax(subject.length_s,
					fmin(verdict->findings[i].to_s, bpv_boot_length_s(boot)));
	lead = MIN(boot->edge, ceil(LEAD_SHARE * subject.length_s * boot->rate_hz));
	end = MIN(boot->count, boot->edge + ceil(subject.length_s * boot->rate_hz));
	subject.samples = (struct bpv_series){
		.values = boot->samples + boot->edge - lead,
		.count = end - boot->edge + lead,
		.start = -(double)lead / boot->rate_hz,
		.step = 1 / boot->rate_hz,
	};
	subject.time = bpv_time_axis(subject.samples.start, subject.length_s);

	if (subject.model) {
		draw_over_band(plot, &subject);
		draw_difference(plot, &subject);
	} else {
		start_trace_panel(plot, &subject, BPV_NO_RANGE);
		bpv_plot_line(plot, subject.samples, BPV_INK, 1);
	}
	return bpv_plot_finish(plot, "The power draw of one boot over time");
}

static void append_verdict(GString *page, const struct bpv_model *model,
			   const struct bpv_boot *boot, const struct bpv_verdict *verdict)
{
	const char *result = bpv_result_name(verdict->result);

	bpv_markup(page,
		   "<dl class=\"facts\"><div><dt>Verdict</dt><dd><span class=\"%s\">%s</span></dd>"
		   "</div>\n",
		   result, result);
	if (verdict->result != BPV_INCONCLUSIVE)
		bpv_page_fact(page, "Score (1 is the threshold)", "%.2f", verdict->score);
	if (model && verdict->mode >= 0)
		bpv_page_fact(page, "Closest mode", "%s", model->modes[verdict->mode].name);
	bpv_page_fact(page, "Start", "%s", boot->trigger == BPV_TRIGGER_WARM ? "warm" : "power on");
	bpv_page_fact(page, "Sample rate", "%.6g S/s", boot->rate_hz);
	g_string_append(page, "</dl>\n");
}

void bpv_page_findings(GString *page, const struct bpv_verdict *verdict)
{
	if (!verdict->finding_count)
		return;
	g_string_append(page, "<table><tr><th>Finding<th>Kind<th class=\"number\">Score\n");
	for (size_t i = 0; i < verdict->finding_count; i++) {
		const struct bpv_finding *finding = &verdict->findings[i];
		g_autofree char *text = bpv_finding_describe(finding);

		bpv_markup(page, "<tr><td>%s<td>%s<td class=\"number\">", text, finding->kind);
		if (finding->score > 0)
			bpv_markup(page, "%.2f", finding->score);
	}
	g_string_append(page, "</table>\n");
}

void bpv_report_boot(GString *page, const struct bpv_model *model, const struct bpv_boot *boot,
		     const struct bpv_verdict *verdict)
{
	g_autofree char *svg = bpv_boot_svg(model, boot, verdict);

	append_verdict(page, model, boot, verdict);
	g_string_append(page, svg);
	bpv_page_findings(page, verdict);
}
