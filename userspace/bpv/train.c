// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv train: learns a model from recordings of good boots. */
#include <math.h>

#include "cli.h"
#include "config/config.h"
#include "core/error.h"
#include "detect/detector.h"
#include "examples.h"
#include "model/console.h"
#include "paths.h"
#include "report/report.h"
#include "train_options.h"

static struct {
	char *output, *report, *detector, *type_name, *firmware;
	gboolean json, dated_modes, coarse, type;
	struct bpv_example_sources sources;
	struct bpv_train_flags flags;
	struct bpv_log_flags log;
	struct bpv_read_options read;
	struct bpv_extract_options extract;
} given = { .extract = BPV_EXTRACT_DEFAULTS };

static const GOptionEntry entries[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &given.output, "Write the model here", "MODEL" },
	{ "report", 0, 0, G_OPTION_ARG_FILENAME, &given.report,
	  "Write a page with the model's picture", "FILE" },
	{ "detector", 0, 0, G_OPTION_ARG_STRING, &given.detector,
	  "How boots are judged (default: staged)", "staged|paper|aim" },
	{ "type", 0, 0, G_OPTION_ARG_NONE, &given.type,
	  "Learn a model for every unit of the type, and name odd units", NULL },
	{ "type-name", 0, 0, G_OPTION_ARG_STRING, &given.type_name, "The name of that type",
	  "NAME" },
	{ "firmware", 0, 0, G_OPTION_ARG_STRING, &given.firmware, "The name of its firmware",
	  "NAME" },
	{ "mode", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.sources.modes,
	  "Put these boots in a mode; others join the closest", "NAME=RECORDING" },
	{ "dated-modes", 0, 0, G_OPTION_ARG_NONE, &given.dated_modes,
	  "Keep modes that split by date, as a firmware change would", NULL },
	{ "coarse", 0, 0, G_OPTION_ARG_NONE, &given.coarse,
	  "Keep a model that fails the floor of its self-test", NULL },
	{ "accept", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.sources.accepted,
	  "Keep these boots even if they are unlike the rest", "RECORDING" },
	{ "reset", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.sources.resets,
	  "Learn warm boots unlike cold ones; each starts at its reset", "RECORDING" },
	{ "anomalous", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.sources.anomalous,
	  "Place the threshold with these known bad boots", "RECORDING" },
	BPV_LOG_FLAG_ENTRIES(given.log),
	BPV_TRAIN_FLAG_ENTRIES(given.flags),
	{ 0 },
};

static const struct bpv_usage usage = {
	.operands = "RECORDING...",
	.summary = "Learn a model from good boots: about ten, and at least four.\n"
		   "A RECORDING may also be a folder, or a pattern in quotes.",
	.example = "bpv train -o router.model --report router.html good/*.csv",
	.max_operands = BPV_MANY,
	.entries = entries,
	.numbers = (const struct bpv_number_option[]){ BPV_TRAIN_FLAG_NUMBERS(given.flags), { 0 } },
	.json = &given.json,
	.read = &given.read,
	.extract = &given.extract,
};

static bool check_outputs(GError **error)
{
	g_autofree char *model = NULL, *report = NULL;

	if (!given.output)
		return bpv_fail(error, "expected -o MODEL\nTry 'bpv train --help'.");
	if (!bpv_check_output(given.output, BPV_OUTPUT_MODEL, error))
		return false;
	if (!given.report)
		return true;
	model = bpv_file_identity(given.output);
	report = bpv_file_identity(given.report);
	if (g_str_equal(model, report))
		return bpv_fail(error, "%s cannot hold both the model and the report",
				given.output);
	return bpv_check_output(given.report, BPV_OUTPUT_PAGE, error);
}

static bool take_type(const struct bpv_detector *detector, struct bpv_train_options *options,
		      GError **error)
{
	if (!given.type)
		return (!given.type_name && !given.firmware) ||
		       bpv_fail(error, "--type-name and --firmware need --type");
	if (detector != &bpv_staged_detector)
		return bpv_fail(error, "--type needs the staged detector");
	options->type = true;
	options->type_name = given.type_name;
	options->firmware = given.firmware;
	return (!given.type_name || bpv_name_check(given.type_name, error)) &&
	       (!given.firmware || bpv_name_check(given.firmware, error));
}

static bool make_options(struct bpv_train_options *options, GError **error)
{
	const struct bpv_detector *detector = bpv_detector_find(given.detector, error);

	if (!detector || !take_type(detector, options, error))
		return false;
	if ((given.flags.x_shift || given.flags.y_shift) && detector != &bpv_aim_detector)
		return bpv_fail(error, "--aim-x-shift and --aim-y-shift need --detector aim");
	if (given.coarse && detector != &bpv_staged_detector)
		return bpv_fail(error,
				"--coarse needs the staged detector: no other has a self-test");
	options->detector = detector->name;
	options->length_s = given.extract.length_s;
	options->dated_modes = given.dated_modes;
	options->coarse = given.coarse;
	return bpv_train_flags_apply(&given.flags, options, error);
}

static void list_empty(json_t *list, const struct bpv_collection *collection)
{
	for (size_t i = 0; collection->empty && i < collection->empty->len; i++)
		json_array_append_new(list, json_pack("{so sn ss}", "file",
						      bpv_json_text(collection->empty->pdata[i]),
						      "start_s", "why", "it holds no boot"));
}

/* A new array of the recordings and boots that taught nothing, each with the cause. */
static json_t *list_left_out(const struct bpv_examples *examples,
			     const struct bpv_training *training)
{
	json_t *list = json_array();

	list_empty(list, &examples->good);
	list_empty(list, &examples->anomalous);
	for (size_t i = 0; i < training->count; i++) {
		const struct bpv_example *example =
			&g_array_index(examples->list, struct bpv_example, i);
		const struct bpv_outcome *outcome = &training->outcomes[i];

		if (outcome->mode == BPV_LEFT_OUT && outcome->why && !example->anomalous)
			json_array_append_new(list, json_pack("{so sf so}", "file",
							      bpv_json_text(example->boot->name),
							      "start_s", example->boot->start_s,
							      "why", bpv_json_text(outcome->why)));
	}
	return list;
}

static char *describe_left_out(const json_t *item)
{
	const char *file = json_string_value(json_object_get(item, "file"));
	const char *why = json_string_value(json_object_get(item, "why"));
	const json_t *start = json_object_get(item, "start_s");

	if (json_is_null(start))
		return g_strdup_printf("%s: %s", file, why);
	return g_strdup_printf("%s at %.2f s: %s", file, json_number_value(start), why);
}

static size_t count_boots(const struct bpv_model *model)
{
	size_t boots = 0;

	for (size_t m = 0; m < model->mode_count; m++)
		boots += model->modes[m].boots;
	return boots;
}

static json_t *reach_to_json(const struct bpv_model *model, const float *sizes)
{
	return bpv_json_number(model->self_test.done ? bpv_usual_reach(sizes) : NAN);
}

static void print_json(const struct bpv_model *model, const struct bpv_examples *examples,
		       const struct bpv_training *training, json_t *left_out)
{
	json_t *modes = json_array(), *notes = json_array();
	g_autoptr(json_t) line = NULL;

	for (size_t m = 0; m < model->mode_count; m++)
		json_array_append_new(modes, json_pack("{ss sI s[]}", "name", model->modes[m].name,
						       "boots", (json_int_t)model->modes[m].boots,
						       "files"));
	for (size_t i = 0; i < training->count; i++) {
		const struct bpv_boot *boot =
			g_array_index(examples->list, struct bpv_example, i).boot;
		int mode = training->outcomes[i].mode;

		if (mode != BPV_LEFT_OUT)
			json_array_append_new(json_object_get(json_array_get(modes, mode), "files"),
					      bpv_json_text(boot->name));
	}
	for (size_t i = 0; i < training->notes->len; i++)
		json_array_append_new(notes, bpv_json_text(training->notes->pdata[i]));
	line = json_pack("{so ss sI ss sf sb sf sf sf sI so sO so so so sb sb sb so}", "model",
			 bpv_json_text(given.output), "detector", model->detector->name, "boots",
			 (json_int_t)count_boots(model), "unit", bpv_unit_name(model->unit),
			 "threshold", model->extraction.threshold, "inverted",
			 model->extraction.inverted, "off_level", model->off_level, "length_s",
			 bpv_model_length_s(model), "resolution_s", model->resolution_s, "points",
			 (json_int_t)model->points, "modes", modes, "left_out", left_out,
			 "level_reach", reach_to_json(model, model->self_test.more_draw),
			 "timing_reach_s", reach_to_json(model, model->self_test.added_s),
			 "self_test", bpv_self_test_to_json(&model->self_test), "coarse",
			 model->coarse, "split_by_date", training->split_by_date, "warm",
			 model->opening != NULL, "notes", notes);
	json_object_update_new(line, json_pack("{sb ss? ss?}", "type", model->type, "type_name",
					       model->type_name, "firmware", model->firmware));
	bpv_json_print(line);
}

static const char *origin(bool is_given)
{
	return is_given ? "given" : "found";
}

static void print_sizes(const char *title, const float *sizes, double factor)
{
	bpv_print("    %-16s", title);
	for (int place = 0; place < BPV_SELF_TEST_PLACES; place++) {
		if (isnan(sizes[place]))
			bpv_print(" %6s", "-");
		else
			bpv_print(" %6.*g", sizes[place] * factor < 100 ? 2 : 4,
				  sizes[place] * factor);
	}
	bpv_print("\n");
}

static void print_self_test(const struct bpv_model *model)
{
	float starts_s[BPV_SELF_TEST_PLACES];

	for (int place = 0; place < BPV_SELF_TEST_PLACES; place++)
		starts_s[place] = bpv_model_length_s(model) * place / BPV_SELF_TEST_PLACES;
	bpv_print("  self-test   the smallest planted change that was caught in each tenth\n");
	print_sizes("from (s)", starts_s, 1);
	print_sizes("added code (s)", model->self_test.added_s, 1);
	print_sizes("more draw (%)", model->self_test.more_draw, 100);
}

/* With several modes, a changed boot may have become one, so each is listed with its boots. */
static void print_mode(const struct bpv_model *model, const struct bpv_examples *examples,
		       const struct bpv_training *training, int index)
{
	const struct bpv_mode *mode = &model->modes[index];

	bpv_print("  mode        %s: %zu boot%s\n", mode->name, mode->boots,
		  mode->boots == 1 ? "" : "s");
	for (size_t i = 0; i < training->count && model->mode_count > 1; i++) {
		const struct bpv_boot *boot =
			g_array_index(examples->list, struct bpv_example, i).boot;

		if (training->outcomes[i].mode == index)
			bpv_print("                %s at %.2f s\n", boot->name, boot->start_s);
	}
}

static void print_text(const struct bpv_model *model, const struct bpv_examples *examples,
		       const struct bpv_training *training, const json_t *left_out)
{
	const char *unit = bpv_unit_name(model->unit), *space = *unit ? " " : "";
	const json_t *item;
	size_t i;

	bpv_print("Trained %s on %zu boots with the %s detector.\n", given.output,
		  count_boots(model), model->detector->name);
	if (model->type)
		bpv_print("  type        %s, firmware %s\n", model->type_name ?: "(no name)",
			  model->firmware ?: "(no name)");
	bpv_print("  threshold   %.4g%s%s (%s); off is %.4g%s%s%s\n", model->extraction.threshold,
		  space, unit, origin(!isnan(given.extract.threshold)), model->off_level, space,
		  unit, model->extraction.inverted ? "; the sensor is reversed" : "");
	bpv_print("  length      %.4g s (%s)\n", bpv_model_length_s(model),
		  origin(given.extract.length_s));
	bpv_print("  resolution  %.3g s (%s), %zu points\n", model->resolution_s,
		  origin(given.flags.resolution_s), model->points);
	for (i = 0; i < model->mode_count; i++)
		print_mode(model, examples, training, i);
	if (model->self_test.done)
		print_self_test(model);
	json_array_foreach(left_out, i, item) {
		g_autofree char *text = describe_left_out(item);

		bpv_print("  left out    %s\n", text);
	}
	for (i = 0; i < training->notes->len; i++)
		bpv_print("%s\n", (char *)training->notes->pdata[i]);
	if (training->split_by_date)
		bpv_print("If both the earlier and the later boots are good, add --dated-modes.\n");
}

static void complain_of_left_out(const json_t *left_out)
{
	const json_t *item;
	size_t i;

	json_array_foreach(left_out, i, item) {
		g_autofree char *text = describe_left_out(item);

		bpv_complain("left out %s", text);
	}
}

static bool save(const struct bpv_model *model, const struct bpv_example *list,
		 const struct bpv_training *training, GError **error)
{
	g_autofree char *title = g_strconcat("Model ", given.output, NULL);

	return bpv_model_save(model, given.output, error) &&
	       (!given.report ||
		bpv_write_page(given.report, bpv_model_page(title, model, list, training), error));
}

static void mark_logged(const struct bpv_examples *examples)
{
	for (size_t i = 0; given.log.path && i < examples->list->len; i++) {
		struct bpv_example *example = &g_array_index(examples->list, struct bpv_example, i);

		example->logged = bpv_console_is_of(given.log.path, example->boot->name);
	}
}

/* Warm boots show only once the cold ones have been learned, and then need a second round. */
static struct bpv_model *learn(struct bpv_examples *examples,
			       const struct bpv_train_options *options,
			       struct bpv_training *training, GError **error)
{
	GArray *list = examples->list;
	size_t cold = list->len;
	g_autoptr(bpv_model) model = bpv_train(&g_array_index(list, struct bpv_example, 0), cold,
					       options, training, error);

	if (!model || !bpv_examples_add_warm(examples, &given.read, model->opening, error))
		return NULL;
	if (list->len == cold)
		return g_steal_pointer(&model);
	bpv_training_clear(training);
	return bpv_train(&g_array_index(list, struct bpv_example, 0), list->len, options, training,
			 error);
}

/* A lot is inspected by its exit status. A unit that could not be compared is not vouched for. */
static int inspection_status(const struct bpv_training *training, const json_t *left_out)
{
	for (size_t i = 0; i < training->count; i++) {
		if (training->outcomes[i].odd)
			return BPV_EXIT_ANOMALOUS;
	}
	return json_array_size(left_out) ? BPV_EXIT_INCONCLUSIVE : BPV_EXIT_OK;
}

static bool train(int *status, GError **error)
{
	g_auto(bpv_examples) examples = { 0 };
	g_auto(bpv_training) training = { 0 };
	struct bpv_train_options options = { 0 };
	g_autoptr(bpv_model) model = NULL;
	g_autoptr(json_t) left_out = NULL;
	g_autoptr(GArray) log = NULL;
	const struct bpv_example *list;

	if (!make_options(&options, error) || !check_outputs(error) ||
	    !bpv_log_flags_read(&given.log, &log, error) ||
	    !bpv_examples_read(&examples, &given.sources, &given.read, &given.extract, error))
		return false;
	options.extraction = examples.good.extraction;
	options.log = log;
	mark_logged(&examples);
	model = learn(&examples, &options, &training, error);
	list = &g_array_index(examples.list, struct bpv_example, 0);
	left_out = list_left_out(&examples, &training);
	if (!model) {
		complain_of_left_out(left_out);
		return false;
	}
	if (!save(model, list, &training, error))
		return false;
	if (given.json)
		print_json(model, &examples, &training, left_out);
	else
		print_text(model, &examples, &training, left_out);
	if (model->type)
		*status = inspection_status(&training, left_out);
	return true;
}

static bool share_a_folder(const char *first, const char *second)
{
	g_autofree char *a = g_path_get_dirname(first), *b = g_path_get_dirname(second);

	return g_str_equal(a, b);
}

/* With "--anomalous bad*", the shell would hand all the bad boots but one to training as good. */
static bool check_for_expanded_pattern(char **arguments, GError **error)
{
	char **good = given.sources.good;

	for (; arguments[0] && arguments[1] && arguments[2]; arguments++) {
		const char *bad = arguments[1], *next = arguments[2];
		bool elsewhere = false;

		if (!g_str_equal(arguments[0], "--anomalous") || next[0] == '-' ||
		    !g_file_test(bad, G_FILE_TEST_IS_REGULAR) ||
		    !g_file_test(next, G_FILE_TEST_IS_REGULAR) ||
		    g_strv_contains((const char **)good, bad))
			continue;
		for (size_t i = 0; good[i]; i++)
			elsewhere |= !share_a_folder(bad, good[i]) ||
				     g_file_test(good[i], G_FILE_TEST_IS_DIR);
		if (bpv_names_in_series(bad, next) || (elsewhere && share_a_folder(bad, next)))
			return bpv_fail(error,
					"is %s good or anomalous? --anomalous takes one argument.\n"
					"Put a pattern in quotes, or write --anomalous=%s",
					next, bad);
	}
	return true;
}

int bpv_train_main(int argc, char **argv)
{
	g_auto(GStrv) as_typed = g_strdupv(argv);
	g_autoptr(GError) error = NULL;
	int status = BPV_EXIT_OK;

	given.sources.good = bpv_parse_arguments(&usage, argc, argv);
	if (!check_for_expanded_pattern(as_typed, &error) || !train(&status, &error))
		return bpv_complain("%s", error->message);
	return status;
}
