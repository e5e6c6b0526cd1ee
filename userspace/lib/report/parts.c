// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "report/parts.h"

#include "core/stats.h"

void bpv_envelope_init(struct bpv_envelope *envelope, size_t count, double step_s)
{
	float *values = g_new(float, 3 * count);

	*envelope =
		(struct bpv_envelope){ count, step_s, values, values + count, values + 2 * count };
}

void bpv_envelope_clear(struct bpv_envelope *envelope)
{
	g_free(envelope->mean);
}

void bpv_envelope_of_mode(struct bpv_envelope *envelope, const struct bpv_model *model, int mode,
			  double gain, double offset)
{
	bpv_envelope_init(envelope, model->points, model->resolution_s);
	for (size_t i = 0; i < model->points; i++) {
		float band = fabs(gain) * model->modes[mode].band[i];

		envelope->mean[i] = gain * model->modes[mode].mean[i] + offset;
		envelope->low[i] = envelope->mean[i] - band;
		envelope->high[i] = envelope->mean[i] + band;
	}
}

void bpv_range_include_envelope(struct bpv_range *range, const struct bpv_envelope *envelope)
{
	struct bpv_range means = BPV_NO_RANGE, limits = BPV_NO_RANGE;
	double room;

	bpv_range_include(&means, envelope->mean, envelope->count);
	bpv_range_include(&limits, envelope->low, envelope->count);
	bpv_range_include(&limits, envelope->high, envelope->count);
	/* A band flares at steps and spikes, and must not squeeze the rest of the picture. */
	room = fmax((means.high - means.low) / 10,
		    bpv_mean(envelope->high, envelope->count) -
			    bpv_mean(envelope->mean, envelope->count));
	range->low = fmin(range->low, fmax(limits.low, means.low - room));
	range->high = fmax(range->high, fmin(limits.high, means.high + room));
}

void bpv_plot_envelope(struct bpv_plot *plot, const struct bpv_envelope *envelope,
		       const char *colour)
{
	struct bpv_plot_series series = { envelope->low, envelope->count, 0, envelope->step_s };

	bpv_plot_band(plot, series, envelope->high, colour);
	series.values = envelope->mean;
	bpv_plot_line(plot, series, colour, 1);
}

void bpv_plot_findings(struct bpv_plot *plot, const struct bpv_verdict *verdict)
{
	for (size_t i = 0; verdict && i < verdict->finding_count; i++) {
		const struct bpv_finding *finding = &verdict->findings[i];

		bpv_plot_span(plot, finding->from_s, finding->to_s,
			      bpv_finding_colour(verdict, finding), i + 1, finding->text);
	}
}

void bpv_page_score(GString *page, double score)
{
	if (isnan(score))
		g_string_append(page, "<td>");
	else
		bpv_markup(page, "<td class=\"number\" title=\"score\">%.2f", score);
}

void bpv_page_findings(GString *page, const struct bpv_verdict *verdict)
{
	if (!verdict->finding_count)
		return;
	g_string_append(page,
			"<table><thead><tr><th>Finding<th>Kind<th class=\"number\">Score<tbody>\n");
	for (size_t i = 0; i < verdict->finding_count; i++) {
		const struct bpv_finding *finding = &verdict->findings[i];
		g_autofree char *text = bpv_finding_describe(finding);

		bpv_markup(page, "<tr><td><b>%zu.</b> %s<td class=\"quiet kind\">%s", i + 1, text,
			   finding->kind);
		bpv_page_score(page, finding->score > 0 ? finding->score : NAN);
	}
	g_string_append(page, "</table>\n");
}

void bpv_page_fact(GString *page, const char *name, const char *format, ...)
{
	g_autofree char *value = NULL;
	va_list arguments;

	va_start(arguments, format);
	value = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	bpv_markup(page, "<div><dt>%s</dt><dd>%s</dd></div>\n", name, value);
}
