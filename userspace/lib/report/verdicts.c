// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "report/verdicts.h"

#include "report/parts.h"

/* For each result. It keeps the page to a size that a browser opens at once. */
#define MAX_PICTURES 100

static const enum bpv_result worst_first[] = { BPV_ANOMALOUS, BPV_INCONCLUSIVE, BPV_NOMINAL };

struct bpv_verdicts_page {
	const struct bpv_model *model;
	GString *problems, *rows;
	GString *pictures[G_N_ELEMENTS(worst_first)];
	size_t counts[G_N_ELEMENTS(worst_first)];
	size_t boots;
};

struct bpv_verdicts_page *bpv_verdicts_page_new(const struct bpv_model *model)
{
	struct bpv_verdicts_page *page = g_new0(struct bpv_verdicts_page, 1);

	page->model = model;
	page->problems = g_string_new(NULL);
	page->rows = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(page->pictures); i++)
		page->pictures[i] = g_string_new(NULL);
	return page;
}

void bpv_verdicts_page_add(struct bpv_verdicts_page *page, const struct bpv_boot *boot,
			   const struct bpv_verdict *verdict)
{
	g_autofree char *name = g_strdup_printf("%s at %.2f s", boot->name, boot->start_s);
	g_autofree char *reason = bpv_verdict_reason(verdict);
	const char *result = bpv_result_name(verdict->result);
	GString *pictures = page->pictures[verdict->result];

	page->boots++;
	if (page->counts[verdict->result]++ < MAX_PICTURES) {
		bpv_markup(pictures, "<h2 id=\"boot-%zu\">%s</h2>\n", page->boots, name);
		bpv_report_boot(pictures, page->model, boot, verdict);
		bpv_markup(page->rows, "<tr><td><a href=\"#boot-%zu\">%s</a>", page->boots, name);
	} else {
		bpv_markup(page->rows, "<tr><td>%s", name);
	}
	bpv_markup(page->rows, "<td><span class=\"%s\">%s</span><td class=\"number\">", result,
		   result);
	if (verdict->result != BPV_INCONCLUSIVE)
		bpv_markup(page->rows, "%.2f", verdict->score);
	bpv_markup(page->rows, "<td>%s\n", reason);
}

void bpv_verdicts_page_add_problem(struct bpv_verdicts_page *page, const char *what,
				   const char *why)
{
	bpv_markup(page->problems, "<p><span class=\"inconclusive\">not judged</span> %s%s%s</p>\n",
		   what, why ? ": " : "", why ?: "");
}

static void move_text(GString *to, GString *from)
{
	g_string_append_len(to, from->str, from->len);
	g_string_free(from, TRUE);
}

static void append_counts(GString *html, const struct bpv_verdicts_page *page)
{
	size_t most = 0;

	g_string_append(html, "<p>");
	for (size_t i = 0; i < G_N_ELEMENTS(worst_first); i++) {
		const char *result = bpv_result_name(worst_first[i]);
		size_t count = page->counts[worst_first[i]];

		if (count)
			bpv_markup(html, "<span class=\"%s\">%zu %s</span> ", result, count,
				   result);
		most = MAX(most, count);
	}
	if (most > MAX_PICTURES)
		bpv_markup(html, "The first %d of each have a picture.", MAX_PICTURES);
	g_string_append(html, "</p>\n");
}

char *bpv_verdicts_page_finish(struct bpv_verdicts_page *page, const char *model_name)
{
	g_autofree char *title = g_strconcat("Verdicts by ", model_name, NULL);
	GString *html = bpv_page_new(title);

	move_text(html, page->problems);
	if (page->boots > 1) {
		append_counts(html, page);
		g_string_append_printf(html,
				       "<table><tr><th>Boot<th>Verdict<th class=\"number\">Score"
				       "<th>Reason\n%s</table>\n",
				       page->rows->str);
	}
	g_string_free(page->rows, TRUE);
	for (size_t i = 0; i < G_N_ELEMENTS(worst_first); i++)
		move_text(html, page->pictures[worst_first[i]]);
	g_free(page);
	return bpv_page_finish(html);
}
