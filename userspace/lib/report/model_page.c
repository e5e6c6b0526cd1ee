// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The picture of a model, after the paper's figure. */
#include "detect/detector.h"
#include "report/parts.h"
#include "model/judge.h"

/* One training boot, or one known anomaly. */
struct entry {
	const char *name;
	int mode; /* or BPV_LEFT_OUT */
	const char *why;
	float score; /* or NaN */
};

static void list_examples(GArray *entries, const struct bpv_model *model,
			  const struct bpv_example *examples, const struct bpv_training *training)
{
	size_t seen[BPV_MAX_MODES] = { 0 };

	for (size_t i = 0; i < training->count; i++) {
		const struct bpv_outcome *outcome = &training->outcomes[i];
		struct entry entry = { examples[i].boot->name, outcome->mode, outcome->why, NAN };
		struct bpv_verdict verdict;

		if (entry.mode != BPV_LEFT_OUT &&
		    seen[entry.mode] < model->modes[entry.mode].boots) {
			entry.score = model->modes[entry.mode].scores[seen[entry.mode]++];
		} else {
			bpv_judge(model, examples[i].boot, &verdict);
			if (verdict.result != BPV_INCONCLUSIVE)
				entry.score = verdict.score;
		}
		g_array_append_val(entries, entry);
	}
}

static void add_mode_keys(struct bpv_plot *plot, const struct bpv_model *model)
{
	for (size_t m = 0; m < model->mode_count; m++) {
		g_autofree char *name = g_strconcat("mode ", model->modes[m].name, NULL);

		bpv_plot_key(plot, bpv_plot_colour(m), 1, name);
	}
}

static void draw_means(struct bpv_plot *plot, const struct bpv_model *model)
{
	g_autofree char *name = g_strconcat(bpv_quantity_name(model->unit), " above off", NULL);
	struct bpv_envelope envelopes[BPV_MAX_MODES];
	struct bpv_range range = { 0, 0 };

	for (size_t m = 0; m < model->mode_count; m++) {
		bpv_envelope_of_mode(&envelopes[m], model, m, 1, 0);
		bpv_range_include_envelope(&range, &envelopes[m]);
	}
	bpv_plot_panel(plot, "Each mode's mean and band", BPV_MAIN_PANEL, 0,
		       bpv_time_axis(0, bpv_model_length_s(model)),
		       (struct bpv_axis){ name, bpv_unit_name(model->unit), range, false });
	for (size_t m = 0; m < model->mode_count; m++) {
		bpv_plot_envelope(plot, &envelopes[m], bpv_plot_colour(m));
		bpv_envelope_clear(&envelopes[m]);
	}
	add_mode_keys(plot, model);
	bpv_plot_note(
		plot,
		"A band is how far the draw of a mode's boots varies, once their pace and gain are taken out.");
}

static void draw_scores(struct bpv_plot *plot, const GArray *entries)
{
	/* Higher scores are drawn at this one, so that the good boots do not merge with the axis. */
	const double top_score = 4;
	struct bpv_range range = { 0, 1.2 };
	bool left_out = false, capped;

	for (size_t i = 0; i < entries->len; i++)
		bpv_range_include(&range, &g_array_index(entries, struct entry, i).score, 1);
	capped = range.high > top_score;
	range.high = fmin(range.high, top_score);
	bpv_plot_panel(
		plot, "Each boot's distance from its mode", BPV_SIDE_PANEL, 0,
		(struct bpv_axis){ "Boot", NULL, { 0.5, entries->len + 0.5 }, true },
		(struct bpv_axis){ capped ? "Score, cut off at 4" : "Score", NULL, range, false });
	bpv_plot_rule(plot, 1, BPV_RED, "threshold");
	for (size_t i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		g_autofree char *tip = g_strdup_printf("%s: %.2f", entry->name, entry->score);

		if (isnan(entry->score))
			continue;
		left_out |= entry->mode == BPV_LEFT_OUT;
		bpv_plot_dot(plot, i + 1, fmin(entry->score, top_score),
			     entry->mode == BPV_LEFT_OUT ? BPV_RED : bpv_plot_colour(entry->mode),
			     tip);
	}
	if (left_out)
		bpv_plot_key(plot, BPV_RED, 1, "left out");
}

static void append_settings(GString *page, const struct bpv_model *model)
{
	const char *unit = bpv_unit_name(model->unit);

	g_string_append(page, "<dl class=\"facts\">\n");
	bpv_page_fact(page, "Detector", "%s", model->detector->name);
	bpv_page_fact(page, "Edge", "%s %.4g %s", model->extraction.inverted ? "below" : "above",
		      model->extraction.threshold, unit);
	bpv_page_fact(page, "Length", "%.4g s", bpv_model_length_s(model));
	bpv_page_fact(page, "Resolution", "%.3g s", model->resolution_s);
	g_string_append(page, "</dl>\n");
}

static void append_size(GString *page, const char *title, double size, const char *unit)
{
	bpv_markup(page, "<td class=\"number\" title=\"%s\">", title);
	if (isnan(size))
		g_string_append(page, "<span class=\"inconclusive\">missed</span>");
	else
		bpv_markup(page, "%.3g%s", size, unit);
}

void bpv_page_self_test(GString *page, const struct bpv_model *model)
{
	const struct bpv_self_test *test = &model->self_test;
	double step_s = bpv_model_length_s(model) / BPV_SELF_TEST_PLACES;
	g_autofree char *caught = test->done ? bpv_self_test_describe(test) : NULL;

	if (!caught) {
		g_string_append(page, "<p class=\"quiet\">This model has no self-test.</p>\n");
		return;
	}
	if (model->coarse)
		g_string_append(page,
				"<p class=\"inconclusive\">This model is coarse: it failed its "
				"self-test, and was kept all the same.</p>\n");
	bpv_markup(
		page,
		"<p><b>Self-test:</b> %s. These are the smallest planted changes that it caught.</p>\n"
		"<table><thead><tr><th>Part of the boot<th class=\"number\">Added code"
		"<th class=\"number\">More draw<tbody>\n",
		caught);
	for (int place = 0; place < BPV_SELF_TEST_PLACES; place++) {
		bpv_markup(page, "<tr><td>%.3g to %.3g s", place * step_s, (place + 1) * step_s);
		append_size(page, "code", test->added_s[place], " s");
		append_size(page, "draw", 100 * test->more_draw[place], "%");
	}
	g_string_append(page, "</table>\n");
}

static void append_boots(GString *page, const struct bpv_model *model, const GArray *entries)
{
	g_string_append(page, "<table><thead><tr><th class=\"number\">Boot<th>Recording<th>Mode"
			      "<th class=\"number\">Score<tbody>\n");
	for (size_t i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);

		bpv_markup(page, "<tr><td class=\"number\">%zu<td>%s<td title=\"mode\">", i + 1,
			   entry->name);
		if (entry->mode == BPV_LEFT_OUT)
			bpv_markup(page, "<span class=\"inconclusive\">left out</span> %s",
				   entry->why ?: "");
		else
			bpv_markup(page, "%s", model->modes[entry->mode].name);
		bpv_page_score(page, entry->score);
	}
	g_string_append(page, "</table>\n");
}

char *bpv_model_page(const char *title, const struct bpv_model *model,
		     const struct bpv_example *examples, const struct bpv_training *training)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	struct bpv_plot *plot = bpv_plot_new();
	GString *page = bpv_page_new(title);

	list_examples(entries, model, examples, training);
	append_settings(page, model);
	draw_means(plot, model);
	draw_scores(plot, entries);
	bpv_plot_finish(plot, page);
	bpv_page_self_test(page, model);
	for (size_t i = 0; i < training->notes->len; i++)
		bpv_markup(page, "<p>%s</p>\n", (char *)training->notes->pdata[i]);
	append_boots(page, model, entries);
	return bpv_page_finish(page);
}
