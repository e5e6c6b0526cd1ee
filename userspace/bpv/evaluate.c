// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv evaluate: measures the detectors on folders of good and changed boots. */
#include <math.h>

#include "cli.h"
#include "core/error.h"
#include "detect/detector.h"
#include "model/evaluate.h"
#include "examples.h"
#include "train_options.h"

#define MAX_REPEATS 10000
#define PRINTED_NAME "paper-printed"

static struct {
	char **detectors, *protocol;
	gboolean json, printed;
	double repeats;
	struct bpv_train_flags flags;
	struct bpv_read_options read;
	struct bpv_extract_options extract;
} given = { .repeats = NAN, .extract = BPV_EXTRACT_DEFAULTS };

static const GOptionEntry entries[] = {
	{ "detector", 0, 0, G_OPTION_ARG_STRING_ARRAY, &given.detectors,
	  "Measure this one; may be repeated (default: all)", "staged|paper|aim" },
	{ "protocol", 0, 0, G_OPTION_ARG_STRING, &given.protocol, "Run only this (default: both)",
	  "consecutive|few" },
	{ "printed-threshold", 0, 0, G_OPTION_ARG_NONE, &given.printed,
	  "Also measure the threshold as the paper prints it, 1.5 IQR", NULL },
	BPV_TRAIN_FLAG_ENTRIES(given.flags),
	{ 0 },
};

static const struct bpv_number_option numbers[] = {
	{ "repeats", &given.repeats, BPV_WHOLE, "Models to train (default: 50 and 30)", "N" },
	BPV_TRAIN_FLAG_NUMBERS(given.flags),
	{ 0 },
};

static const struct bpv_usage usage = {
	.operands = "GOOD CHANGED...",
	.summary = "Measure the detectors by the paper's two protocols.\n"
		   "Each operand is a folder of recordings, a recording, or a pattern in quotes.",
	.example = "bpv evaluate good/ rollback/ other-firmware/",
	.min_operands = 2,
	.max_operands = BPV_MANY,
	.entries = entries,
	.numbers = numbers,
	.json = &given.json,
	.read = &given.read,
	.extract = &given.extract,
};

struct study {
	char **names; /* the good boots' operand, then the changed ones' */
	struct bpv_labelled boots;
	struct bpv_train_options options;
	const struct bpv_protocol *wanted;
	struct bpv_protocol protocol;
};

static bool check_options(struct bpv_train_options *options, GError **error)
{
	bool known = !given.protocol;

	for (char **name = given.detectors; name && *name; name++) {
		if (!bpv_detector_find(*name, error))
			return false;
	}
	for (size_t i = 0; i < BPV_PROTOCOLS; i++)
		known |= !g_strcmp0(given.protocol, bpv_protocols[i].name);
	if (!known)
		return bpv_fail(error, "there is no protocol \"%s\"; choose from %s, %s",
				given.protocol, bpv_protocols[0].name, bpv_protocols[1].name);
	if (given.repeats < 1 || given.repeats > MAX_REPEATS)
		return bpv_fail(error, "--repeats: give 1 to %d", MAX_REPEATS);
	options->length_s = given.extract.length_s;
	return bpv_train_flags_apply(&given.flags, options, error);
}

static char *describe(const struct bpv_protocol *protocol)
{
	g_autofree char *range = protocol->least_tests < protocol->most_tests ?
					 g_strdup_printf("%zu to ", protocol->least_tests) :
					 g_strdup("");

	return g_strdup_printf("train on %zu %s boots, test %s%zu changed and as many good",
			       protocol->training_boots,
			       protocol->consecutive ? "consecutive" : "random", range,
			       protocol->most_tests);
}

static bool is_reduced(const struct study *study)
{
	return study->protocol.training_boots < study->wanted->training_boots ||
	       study->protocol.most_tests < study->wanted->most_tests;
}

static void print_json(const struct study *study, const char *detector,
		       const struct bpv_evaluation *result)
{
	const struct bpv_protocol *protocol = &study->protocol;
	json_t *caught = json_array();
	g_autoptr(json_t) line = NULL;

	for (size_t kind = 0; kind < study->boots.kinds; kind++)
		json_array_append_new(caught,
				      json_pack("{so si so}", "folder",
						bpv_json_text(study->names[kind + 1]), "boots",
						(int)study->boots.changed[kind]->len, "share",
						bpv_json_number(result->caught[kind])));
	line = json_pack("{ss ss so so so so si si si si si sb}", "protocol", protocol->name,
			 "detector", detector, "f1", bpv_json_number(result->f1), "f1_deviation",
			 bpv_json_number(result->f1_deviation), "false_alarms",
			 bpv_json_number(result->false_alarms), "caught", caught, "repeats",
			 (int)protocol->repeats, "refused", (int)result->refused, "training_boots",
			 (int)protocol->training_boots, "least_tests", (int)protocol->least_tests,
			 "most_tests", (int)protocol->most_tests, "reduced", is_reduced(study));
	bpv_json_print(line);
}

/* The heading of a kind's column, which sets its width. */
static char *kind_heading(const struct study *study, size_t kind)
{
	g_autofree char *base = g_path_get_basename(study->names[kind + 1]);

	return g_strdup_printf("%7s", base);
}

static void print_heading(const struct study *study)
{
	g_autofree char *used = describe(&study->protocol), *wanted = describe(study->wanted);

	bpv_print("Protocol \"%s\", %zu times: %s.\n", study->protocol.name,
		  study->protocol.repeats, used);
	if (is_reduced(study))
		bpv_print("There are too few boots for the paper's numbers: %s.\n", wanted);
	bpv_print("\n%-13s %6s %9s %12s  caught:", "detector", "F1", "deviation", "false alarms");
	for (size_t kind = 0; kind < study->boots.kinds; kind++) {
		g_autofree char *heading = kind_heading(study, kind);

		bpv_print("  %s", heading);
	}
	bpv_print("\n");
}

static void print_cell(int width, int decimals, double value, const char *unit)
{
	if (isnan(value))
		bpv_print(" %*s", width, "-");
	else
		bpv_print(" %*.*f%s", width - (int)strlen(unit), decimals, value, unit);
}

static void print_row(const struct study *study, const char *detector,
		      const struct bpv_evaluation *result)
{
	bpv_print("%-13s", detector);
	print_cell(strlen(" 1.000"), 3, result->f1, "");
	print_cell(strlen("deviation"), 3, result->f1_deviation, "");
	print_cell(strlen("false alarms"), 1, 100 * result->false_alarms, "%");
	bpv_print("%*s", (int)strlen("  caught:"), "");
	for (size_t kind = 0; kind < study->boots.kinds; kind++) {
		g_autofree char *heading = kind_heading(study, kind);

		print_cell(g_utf8_strlen(heading, -1) + 1, 1, 100 * result->caught[kind], "%");
	}
	bpv_print("\n");
}

/* Returns whether any model could be trained. */
static bool measure(struct study *study, const char *detector, bool printed)
{
	const char *label = printed ? PRINTED_NAME : detector;
	struct bpv_evaluation result;
	bool trained;

	study->options.detector = detector;
	study->options.printed_threshold = printed;
	bpv_evaluate(&study->protocol, &study->boots, &study->options, &result);
	(given.json ? print_json : print_row)(study, label, &result);
	if (result.refused)
		bpv_complain("%s refused to train %zu times of %zu: %s", label, result.refused,
			     study->protocol.repeats, result.refusal);
	trained = result.refused < study->protocol.repeats;
	bpv_evaluation_clear(&result);
	return trained;
}

static bool measure_detectors(struct study *study)
{
	bool trained = false;

	for (size_t i = 0; bpv_detectors[i]; i++) {
		const char *name = bpv_detectors[i]->name;

		if (!given.detectors || g_strv_contains((const char **)given.detectors, name))
			trained |= measure(study, name, false);
	}
	if (given.printed)
		trained |= measure(study, bpv_paper_detector.name, true);
	return trained;
}

static bool run_protocols(struct study *study, GError **error)
{
	bool trained = false;

	for (size_t i = 0; i < BPV_PROTOCOLS; i++) {
		if (given.protocol && !g_str_equal(given.protocol, bpv_protocols[i].name))
			continue;
		study->wanted = &bpv_protocols[i];
		study->protocol = bpv_protocols[i];
		if (!isnan(given.repeats))
			study->protocol.repeats = given.repeats;
		if (!bpv_protocol_fit(&study->protocol, &study->boots, error))
			return false;
		if (!given.json) {
			bpv_print("%s", i && !given.protocol ? "\n" : "");
			print_heading(study);
		}
		trained |= measure_detectors(study);
	}
	return trained || bpv_fail(error, "no model could be trained");
}

static bool evaluate(char **names, struct bpv_collection *sets, size_t count, GError **error)
{
	g_autofree const GPtrArray **changed = g_new(const GPtrArray *, count - 1);
	struct study study = { .names = names };
	const struct bpv_boot *first;

	if (!check_options(&study.options, error) ||
	    !bpv_collect_set(names[0], &given.read, &given.extract, NULL, sets, error))
		return false;
	first = sets->boots->pdata[0];
	for (size_t i = 1; i < count; i++) {
		if (!bpv_collect_set(names[i], &given.read, NULL, &sets->extraction, &sets[i],
				     error) ||
		    !bpv_check_unit(sets[i].boots->pdata[0], first->name, first->unit, error))
			return false;
		changed[i - 1] = sets[i].boots;
	}
	study.boots = (struct bpv_labelled){ sets->boots, changed, count - 1 };
	study.options.extraction = sets->extraction;
	return run_protocols(&study, error);
}

int bpv_evaluate_main(int argc, char **argv)
{
	char **names = bpv_parse_arguments(&usage, argc, argv);
	size_t count = g_strv_length(names);
	g_autofree struct bpv_collection *sets = g_new0(struct bpv_collection, count);
	g_autoptr(GError) error = NULL;
	bool done = evaluate(names, sets, count, &error);

	for (size_t i = 0; i < count; i++)
		bpv_collection_clear(&sets[i]);
	return done ? BPV_EXIT_OK : bpv_complain("%s", error->message);
}
