// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv compare: lays two boots, or two sets of boots, over each other. */
#include <math.h>

#include "cli.h"
#include "core/error.h"
#include "examples.h"
#include "paths.h"
#include "report/comparison.h"

static struct {
	char *report, *model;
	struct bpv_read_options read;
	struct bpv_extract_options extract;
} given = { .report = "compare.html", .extract = BPV_EXTRACT_DEFAULTS };

static const GOptionEntry entries[] = {
	{ "report", 'o', 0, G_OPTION_ARG_FILENAME, &given.report,
	  "Write the page here (default: compare.html)", "FILE" },
	{ "model", 'm', 0, G_OPTION_ARG_FILENAME, &given.model,
	  "Cut and align by this model (default: one learned from A)", "MODEL" },
	{ 0 },
};

static const struct bpv_usage usage = {
	.operands = "A B",
	.summary = "Draw two boots, or two sets of boots, over each other.\n"
		   "Each is a recording, a folder, or a pattern in quotes.",
	.example = "bpv compare -o update.html before/ after/",
	.min_operands = 2,
	.max_operands = 2,
	.entries = entries,
	.read = &given.read,
	.extract = &given.extract,
};

static bool cut_like(const struct bpv_model *model, struct bpv_extraction *extraction,
		     GError **error)
{
	if (!isnan(given.extract.threshold))
		return bpv_fail(error,
				"--threshold cannot be used with a model, which has its own");
	*extraction = model->extraction;
	extraction->window_s = fmax(extraction->window_s, given.extract.length_s);
	return true;
}

/* NULL if the boots are too few or too different. They can still be aligned at their edges. */
static struct bpv_model *learn(const struct bpv_collection *collection)
{
	size_t count = collection->boots->len;
	g_autofree struct bpv_example *examples = g_new0(struct bpv_example, count);
	struct bpv_train_options options = { .extraction = collection->extraction,
					     .length_s = given.extract.length_s };
	g_auto(bpv_training) training = { 0 };

	for (size_t i = 0; i < count; i++)
		examples[i].boot = collection->boots->pdata[i];
	return bpv_train(examples, count, &options, &training, NULL);
}

static double longest_s(const struct bpv_boot_set sets[2])
{
	double length_s = 0;

	for (int i = 0; i < 2; i++) {
		for (size_t b = 0; b < sets[i].boots->len; b++)
			length_s = fmax(length_s, bpv_boot_length_s(sets[i].boots->pdata[b]));
	}
	return length_s;
}

static bool compare(char **operands, GError **error)
{
	g_auto(bpv_collection) a = { 0 }, b = { 0 };
	g_autoptr(bpv_model) model = NULL;
	struct bpv_extraction extraction;
	struct bpv_boot_set sets[2];
	const struct bpv_boot *first;
	double length_s;

	if (!bpv_check_output(given.report, BPV_OUTPUT_PAGE, error))
		return false;
	if (given.model) {
		model = bpv_model_load(given.model, error);
		if (!model || !cut_like(model, &extraction, error))
			return false;
	}
	if (!bpv_collect_set(operands[0], &given.read, &given.extract, model ? &extraction : NULL,
			     &a, error) ||
	    !bpv_collect_set(operands[1], &given.read, NULL, &a.extraction, &b, error))
		return false;
	sets[0] = (struct bpv_boot_set){ operands[0], a.boots };
	sets[1] = (struct bpv_boot_set){ operands[1], b.boots };
	first = a.boots->pdata[0];
	if (!bpv_check_unit(b.boots->pdata[0], first->name, first->unit, error) ||
	    (model && !bpv_check_unit(first, given.model, model->unit, error)))
		return false;

	model = model ?: learn(&a);
	length_s = given.extract.length_s ?: model ? bpv_model_length_s(model) : longest_s(sets);
	if (!bpv_write_page(given.report, bpv_comparison_page(sets, &a.extraction, length_s, model),
			    error))
		return false;
	bpv_print("Wrote %s: %u and %u boots over %.4g s.\n", given.report, a.boots->len,
		  b.boots->len, length_s);
	return true;
}

int bpv_compare_main(int argc, char **argv)
{
	char **operands = bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(GError) error = NULL;

	return compare(operands, &error) ? BPV_EXIT_OK : bpv_complain("%s", error->message);
}
