// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The picture of one boot. */
#include "core/stats.h"
#include "detect/detector.h"
#include "detect/points.h"
#include "report/parts.h"
#include "model/judge.h"

/* The share of the length that is shown before the edge. */
#define LEAD_SHARE 0.03
#define SAMPLES_OPACITY 0.25
/* More gaps than this only break the line. */
#define MAX_SHADED_GAPS 200
/* A close-up has at least so many samples, and points of the model, on each side of its finding. */
#define CLOSE_UP_SAMPLES 25
#define CLOSE_UP_POINTS 8
/* One that would show more than this share of the boot is left out. */
#define MAX_CLOSE_UP_SHARE 0.8
#define BAND_NOTE \
	"Good boots mostly stay in the blue band, which is wide where they differ among themselves."

struct subject {
	const struct bpv_model *model;
	const struct bpv_boot *boot;
	const struct bpv_verdict *verdict;
	int mode;
	double length_s;
	struct bpv_plot_series samples;
	struct bpv_axis time;
	/* With a model. Each has its points. */
	struct bpv_envelope good; /* as the sensor would read them */
	float *aligned; /* the boot, in the time and gain of the good ones */
	float *lag_s; /* how much later the boot reaches that point; NaN if it does not */
};

static void shade_gaps(struct bpv_plot *plot, const struct bpv_plot_series *samples)
{
	size_t gaps = 0;

	for (size_t from = 0, to; from < samples->count && gaps < MAX_SHADED_GAPS; from = to + 1) {
		for (to = from; to < samples->count && isnan(samples->values[to]); to++)
			;
		if (to > from) {
			bpv_plot_span(plot, samples->start + from * samples->step,
				      samples->start + to * samples->step, BPV_GREY, 0, NULL);
			gaps++;
		}
	}
}

static struct bpv_axis level_axis(const struct bpv_boot *boot, struct bpv_range range)
{
	return (struct bpv_axis){ bpv_quantity_name(boot->unit), bpv_unit_name(boot->unit), range,
				  false };
}

static void start_trace_panel(struct bpv_plot *plot, const struct subject *subject,
			      struct bpv_range range)
{
	bpv_range_include(&range, subject->samples.values, subject->samples.count);
	bpv_plot_panel(plot, "As recorded", BPV_MAIN_PANEL, bpv_label_rows(subject->verdict),
		       subject->time, level_axis(subject->boot, range));
	bpv_plot_findings(plot, subject->verdict);
	shade_gaps(plot, &subject->samples);
}

static void draw_over_band(struct bpv_plot *plot, const struct subject *subject)
{
	const struct bpv_model *model = subject->model;
	double off = bpv_off_level(model, subject->boot);
	double sign = bpv_draw_sign(&model->extraction);
	size_t count = round(subject->length_s / model->resolution_s);
	g_autofree float *points = g_new(float, count);
	struct bpv_range range = BPV_NO_RANGE;

	bpv_range_include_envelope(&range, &subject->good);
	bpv_points(model, subject->boot, model->resolution_s, BPV_KEEP_IMPULSES, points, count);
	for (size_t i = 0; i < count; i++)
		points[i] = off + sign * points[i];

	start_trace_panel(plot, subject, range);
	bpv_plot_line(plot, subject->samples, BPV_GREY, SAMPLES_OPACITY);
	bpv_plot_envelope(plot, &subject->good, BPV_BLUE);
	bpv_plot_line(plot, (struct bpv_plot_series){ points, count, 0, model->resolution_s },
		      BPV_INK, 1);
	bpv_plot_key(plot, BPV_INK, 1, "this boot");
	bpv_plot_key(plot, BPV_GREY, SAMPLES_OPACITY, "its samples");
	bpv_plot_key(plot, BPV_BLUE, 0.6, "good boots");
	bpv_plot_note(
		plot,
		"The blue line is the good boots' mean at their usual pace, and its band is how "
		"far their draw varies. A step that only comes early or late leaves the band "
		"too. Red shading is evidence of a change; grey is a remark or missing samples.");
}

/* A new series with each of @values, which are the model's points, where the boot reached it. */
static struct bpv_plot_series in_boot_time(const struct subject *subject, const float *values)
{
	double step_s = subject->model->resolution_s;
	size_t count = ceil(subject->length_s / step_s), points = subject->model->points;
	float *moved = g_new(float, count);

	for (size_t i = 0; i < count; i++)
		moved[i] = NAN;
	for (size_t i = 0; i < points; i++) {
		double from = i + round(subject->lag_s[i] / step_s);
		double next = i + 1 < points ? i + 1 + round(subject->lag_s[i + 1] / step_s) : NAN;

		if (isnan(from))
			continue;
		/* A point holds until the next, so a stage that lasts longer has no holes. */
		for (size_t at = fmax(from, 0); at < fmin(fmax(next, from + 1), count); at++)
			moved[at] = values[i];
	}
	return (struct bpv_plot_series){ moved, count, 0, step_s };
}

static void draw_lag(struct bpv_plot *plot, const struct subject *subject)
{
	struct bpv_plot_series lag = in_boot_time(subject, subject->lag_s);
	struct bpv_range range = { -lag.step, lag.step };

	bpv_range_include(&range, lag.values, lag.count);
	bpv_plot_panel(plot, "Behind the good boots, or ahead of them", BPV_SIDE_PANEL, 0,
		       subject->time, (struct bpv_axis){ "Behind by", "s", range, false });
	bpv_plot_findings(plot, subject->verdict);
	bpv_plot_rule(plot, 0, BPV_BLUE, NULL);
	bpv_plot_line(plot, lag, BPV_INK, 1);
	bpv_plot_note(plot,
		      "A rise is a stage that took longer than usual, and a fall one that took "
		      "less. Waits vary in good boots too, so only a shaded step is a finding.");
	g_free((float *)lag.values);
}

static void draw_difference(struct bpv_plot *plot, const struct subject *subject)
{
	const struct bpv_model *model = subject->model;
	const struct bpv_mode *mode = &model->modes[subject->mode];
	g_autofree float *values = g_new(float, model->points);
	double usual_band = bpv_median(mode->band, model->points);
	struct bpv_range range = { -2 * usual_band, 2 * usual_band };
	struct bpv_plot_series low, high = in_boot_time(subject, mode->band), difference;

	for (size_t i = 0; i < model->points; i++)
		values[i] = -mode->band[i];
	low = in_boot_time(subject, values);
	for (size_t i = 0; i < model->points; i++)
		values[i] = subject->aligned[i] - mode->mean[i];
	difference = in_boot_time(subject, values);

	bpv_range_include(&range, difference.values, difference.count);
	bpv_plot_panel(plot, "Less the good boots' mean", BPV_SIDE_PANEL, 0, subject->time,
		       (struct bpv_axis){ "Difference", bpv_unit_name(model->unit), range, false });
	bpv_plot_findings(plot, subject->verdict);
	bpv_plot_band(plot, low, high.values, BPV_BLUE);
	bpv_plot_line(plot, difference, BPV_INK, 1);
	bpv_plot_note(plot, model->detector->align ? "Pace and gain are taken out. " BAND_NOTE :
						     BAND_NOTE);
	g_free((float *)low.values);
	g_free((float *)high.values);
	g_free((float *)difference.values);
}

static double lag_at_s(const struct subject *subject, double time_s)
{
	double lag_s = 0;

	for (size_t i = 0; i < subject->model->points; i++)
		if (i * subject->model->resolution_s + subject->lag_s[i] <= time_s)
			lag_s = subject->lag_s[i];
	return lag_s;
}

/* The good boots are only moved, not stretched, so that a change in timing shows. */
static struct bpv_plot_series good_within(const struct subject *subject, const float *values,
					  struct bpv_range time, double match_s)
{
	const struct bpv_envelope *good = &subject->good;

	return bpv_plot_within((struct bpv_plot_series){ values, good->count,
							 lag_at_s(subject, match_s), good->step_s },
			       time);
}

static bool repeats_a_span(const struct bpv_verdict *verdict, size_t index)
{
	const struct bpv_finding *findings = verdict->findings;

	for (size_t i = 0; i < index; i++)
		if (findings[i].from_s == findings[index].from_s &&
		    findings[i].to_s == findings[index].to_s)
			return true;
	return false;
}

static void draw_close_up(struct bpv_plot *plot, const struct subject *subject, size_t index)
{
	const struct bpv_finding *finding = &subject->verdict->findings[index];
	double margin_s = fmax(fmax((finding->to_s - finding->from_s) / 2,
				    CLOSE_UP_SAMPLES * subject->samples.step),
			       CLOSE_UP_POINTS * subject->good.step_s);
	struct bpv_range time = { fmax(finding->from_s - margin_s, subject->samples.start),
				  finding->to_s + margin_s };
	struct bpv_plot_series samples = bpv_plot_within(subject->samples, time), mean = { 0 };
	g_autofree char *text = bpv_finding_describe(finding);
	g_autofree char *title = g_strdup_printf("Close-up of %zu, %s", index + 1, text);
	struct bpv_range range = BPV_NO_RANGE;

	if (!samples.count || time.high - time.low > MAX_CLOSE_UP_SHARE * subject->length_s)
		return;
	if (subject->model)
		mean = good_within(subject, subject->good.mean, time, finding->from_s);
	bpv_range_include(&range, samples.values, samples.count);
	bpv_range_include(&range, mean.values, mean.count);
	bpv_plot_panel(plot, title, BPV_SIDE_PANEL, 0, bpv_time_axis(time.low, time.high),
		       level_axis(subject->boot, range));
	bpv_plot_span(plot, finding->from_s, finding->to_s,
		      bpv_finding_colour(subject->verdict, finding), 0, NULL);
	bpv_plot_line(plot, samples, BPV_INK, 0.8);
	bpv_plot_key(plot, BPV_INK, 1, "every sample");
	if (!subject->model)
		return;
	bpv_plot_band(plot, good_within(subject, subject->good.low, time, finding->from_s),
		      good_within(subject, subject->good.high, time, finding->from_s).values,
		      BPV_BLUE);
	bpv_plot_line(plot, mean, BPV_BLUE, 1);
	bpv_plot_key(plot, BPV_BLUE, 0.6, "good boots, in step where the finding begins");
}

static void align(struct subject *subject)
{
	const struct bpv_model *model = subject->model;

	bpv_envelope_of_mode(&subject->good, model, subject->mode,
			     bpv_draw_sign(&model->extraction),
			     bpv_off_level(model, subject->boot));
	subject->aligned = g_new(float, model->points);
	subject->lag_s = g_new0(float, model->points);
	bpv_align(model, subject->mode, subject->boot, subject->aligned,
		  model->detector->align ? subject->lag_s : NULL);
}

static void choose_time(struct subject *subject)
{
	const struct bpv_verdict *verdict = subject->verdict;
	const struct bpv_model *model = subject->model;
	const struct bpv_boot *boot = subject->boot;
	double length_s = model ? bpv_model_length_s(model) : bpv_boot_length_s(boot), last_s = 0;
	size_t lead, end;

	/* A boot that runs late goes on past the model's length. */
	for (size_t i = 0; model && i < model->points; i++)
		last_s = MAX((i + 1) * model->resolution_s + subject->lag_s[i], last_s);
	for (size_t i = 0; verdict && i < verdict->finding_count; i++)
		last_s = fmax(last_s, verdict->findings[i].to_s);
	length_s = fmax(length_s, fmin(last_s, bpv_boot_length_s(boot)));
	lead = MIN(boot->edge, ceil(LEAD_SHARE * length_s * boot->rate_hz));
	end = MIN(boot->count, boot->edge + ceil(length_s * boot->rate_hz));
	subject->samples = (struct bpv_plot_series){
		.values = boot->samples + boot->edge - lead,
		.count = end - boot->edge + lead,
		.start = -(double)lead / boot->rate_hz,
		.step = 1 / boot->rate_hz,
	};
	subject->length_s = length_s;
	subject->time = bpv_time_axis(subject->samples.start, length_s);
}

void bpv_report_picture(GString *page, const struct bpv_model *model, const struct bpv_boot *boot,
			const struct bpv_verdict *verdict)
{
	struct subject subject = { .boot = boot, .verdict = verdict };
	struct bpv_plot *plot = bpv_plot_new();

	subject.model = model && model->unit == boot->unit ? model : NULL;
	subject.mode = verdict ? MAX(verdict->mode, 0) : 0;
	if (subject.model)
		align(&subject);
	choose_time(&subject);

	if (subject.model) {
		draw_over_band(plot, &subject);
		if (model->detector->align)
			draw_lag(plot, &subject);
		draw_difference(plot, &subject);
	} else {
		start_trace_panel(plot, &subject, BPV_NO_RANGE);
		bpv_plot_line(plot, subject.samples, BPV_INK, 1);
	}
	for (size_t i = 0; verdict && i < verdict->finding_count; i++)
		if (!repeats_a_span(verdict, i))
			draw_close_up(plot, &subject, i);
	bpv_plot_finish(plot, page);
	bpv_envelope_clear(&subject.good);
	g_free(subject.aligned);
	g_free(subject.lag_s);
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

void bpv_report_boot(GString *page, const struct bpv_model *model, const struct bpv_boot *boot,
		     const struct bpv_verdict *verdict)
{
	append_verdict(page, model, boot, verdict);
	bpv_page_findings(page, verdict);
	bpv_report_picture(page, model, boot, verdict);
}
