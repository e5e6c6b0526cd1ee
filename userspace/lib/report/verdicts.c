// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "report/verdicts.h"

#include "core/stats.h"
#include "report/parts.h"

/* For each result. It keeps the page to a size that a browser opens at once. */
#define MAX_PICTURES 100

static const enum bpv_result worst_first[] = { BPV_ANOMALOUS, BPV_INCONCLUSIVE, BPV_NOMINAL };

struct entry {
	size_t number; /* in the order given */
	enum bpv_result result;
	double score; /* NaN if inconclusive */
	char *name, *reason;
	GString *picture; /* or NULL */
};

struct bpv_verdicts_page {
	const struct bpv_model *model;
	GString *problems;
	GPtrArray *entries;
	struct entry *pictured[G_N_ELEMENTS(worst_first)][MAX_PICTURES];
	size_t counts[G_N_ELEMENTS(worst_first)];
};

static void drop_picture(struct entry *entry)
{
	if (entry->picture)
		g_string_free(g_steal_pointer(&entry->picture), TRUE);
}

static void free_entry(void *data)
{
	struct entry *entry = data;

	drop_picture(entry);
	g_free(entry->name);
	g_free(entry->reason);
	g_free(entry);
}

static int rank_of(enum bpv_result result)
{
	return result == BPV_ANOMALOUS ? 0 : result == BPV_INCONCLUSIVE ? 1 : 2;
}

static int worse_first(const void *a, const void *b)
{
	const struct entry *first = *(struct entry *const *)a, *second = *(struct entry *const *)b;

	return rank_of(first->result) - rank_of(second->result) ?:
		       BPV_COMPARE(second->score, first->score) ?:
		       BPV_COMPARE(first->number, second->number);
}

struct bpv_verdicts_page *bpv_verdicts_page_new(const struct bpv_model *model)
{
	struct bpv_verdicts_page *page = g_new0(struct bpv_verdicts_page, 1);

	page->model = model;
	page->problems = g_string_new(NULL);
	page->entries = g_ptr_array_new_with_free_func(free_entry);
	return page;
}

/* Once all pictures are taken, a worse boot gets that of the least bad one. */
static bool earns_picture(struct bpv_verdicts_page *page, struct entry *entry)
{
	struct entry **pictured = page->pictured[entry->result], **mildest = pictured;
	size_t earlier = page->counts[entry->result]++;

	if (earlier < MAX_PICTURES) {
		pictured[earlier] = entry;
		return true;
	}
	for (size_t i = 1; i < MAX_PICTURES; i++)
		if (worse_first(mildest, &pictured[i]) < 0)
			mildest = &pictured[i];
	if (worse_first(mildest, &entry) < 0)
		return false;
	drop_picture(*mildest);
	*mildest = entry;
	return true;
}

void bpv_verdicts_page_add(struct bpv_verdicts_page *page, const struct bpv_boot *boot,
			   const struct bpv_verdict *verdict)
{
	struct entry *entry = g_new(struct entry, 1);

	*entry = (struct entry){
		.number = page->entries->len + 1,
		.result = verdict->result,
		.score = verdict->result == BPV_INCONCLUSIVE ? NAN : verdict->score,
		.name = g_strdup_printf("%s at %.2f s", boot->name, boot->start_s),
		.reason = bpv_verdict_reason(verdict),
	};
	g_ptr_array_add(page->entries, entry);
	if (!earns_picture(page, entry))
		return;
	entry->picture = g_string_new(NULL);
	bpv_markup(entry->picture, "<h2 id=\"boot-%zu\">%s</h2>\n", entry->number, entry->name);
	bpv_report_boot(entry->picture, page->model, boot, verdict);
}

void bpv_verdicts_page_add_problem(struct bpv_verdicts_page *page, const char *kind,
				   const char *what, const char *why)
{
	bpv_markup(page->problems, "<p><span class=\"inconclusive\">%s</span> %s%s%s</p>\n", kind,
		   what, why ? ": " : "", why ?: "");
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
		bpv_markup(html, "The worst %d of each have a picture.", MAX_PICTURES);
	g_string_append(html, "</p>\n");
}

static void append_table(GString *html, const GPtrArray *entries)
{
	g_string_append(html, "<table><thead><tr><th>Boot<th>Verdict<th class=\"number\">Score"
			      "<th>Reason<tbody>\n");
	for (size_t i = 0; i < entries->len; i++) {
		const struct entry *entry = entries->pdata[i];
		const char *result = bpv_result_name(entry->result);

		if (entry->picture)
			bpv_markup(html, "<tr><td><a href=\"#boot-%zu\">%s</a>", entry->number,
				   entry->name);
		else
			bpv_markup(html, "<tr><td>%s", entry->name);
		bpv_markup(html, "<td><span class=\"%s\">%s</span>", result, result);
		bpv_page_score(html, entry->score);
		bpv_markup(html, "<td class=\"text\">%s\n", entry->reason);
	}
	g_string_append(html, "</table>\n");
}

char *bpv_verdicts_page_finish(struct bpv_verdicts_page *page, const char *model_name)
{
	g_autofree char *title = g_strconcat("Verdicts by ", model_name, NULL);
	GString *html = bpv_page_new(title);

	g_ptr_array_sort(page->entries, worse_first);
	g_string_append(html, page->problems->str);
	if (page->entries->len > 1) {
		append_counts(html, page);
		append_table(html, page->entries);
	}
	for (size_t i = 0; i < page->entries->len; i++) {
		struct entry *entry = page->entries->pdata[i];

		g_string_append(html, entry->picture ? entry->picture->str : "");
		drop_picture(entry);
	}
	g_string_free(page->problems, TRUE);
	g_ptr_array_unref(page->entries);
	g_free(page);
	return bpv_page_finish(html);
}
