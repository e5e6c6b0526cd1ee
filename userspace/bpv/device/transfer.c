// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv show, export and import. Only bpv touches the operator's files; bpvd never does. */
#include <errno.h>

#include "../paths.h"
#include "core/error.h"
#include "input/writer.h"
#include "remote.h"
#include "model/train.h"
#include "web/event.h"
#include "store/pack.h"

/* A boot's final event, with "samples" if asked for and still kept. */
static json_t *fetch_boot(const struct bpv_remote *remote, const char *id, bool samples)
{
	return bpv_remote_ask_one(
		remote, json_pack("{ss ss sb}", "command", "boot", "boot", id, "samples", samples));
}

/* Takes the samples out of @event. */
static struct bpv_boot *take_samples(json_t *event, GError **error)
{
	g_autoptr(GBytes) packed = bpv_json_to_bytes(json_object_get(event, "samples"));
	const char *id = bpv_text_at(event, "boot");

	if (!json_object_del(event, "samples"))
		return bpv_boot_unpack(packed, id, error);
	g_set_error(error, BPV_ERROR, 0, "the samples of boot %s are no longer kept", id);
	return NULL;
}

/* @number 0 is the one in use. @seq is that of an event that names it, or 0. */
static struct bpv_model *fetch_model(const struct bpv_remote *remote, const char *gateway,
				     const char *device, int64_t number, int64_t seq)
{
	g_autoptr(json_t) record =
		bpv_remote_ask_one(remote, json_pack("{ss ss* ss sI sI}", "command", "model",
						     "gateway", gateway, "device", device, "number",
						     (json_int_t)number, "seq", (json_int_t)seq));
	g_autoptr(GError) error = NULL;
	struct bpv_model *model =
		record ? bpv_model_from_json(json_object_get(record, "model"), &error) : NULL;

	if (error)
		bpv_complain("%s", error->message);
	return model;
}

static int write_report(const struct bpv_remote *remote, json_t *event, const char *path)
{
	const char *device = bpv_text_at(event, "device");
	g_autofree char *title = g_strdup_printf("%s: boot %s", device, bpv_text_at(event, "boot"));
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = take_samples(event, &error);
	int64_t number = bpv_event_model(event);
	g_autoptr(bpv_model) model = NULL;
	GString *page;

	if (!boot || !bpv_check_output(path, BPV_OUTPUT_PAGE, &error))
		return bpv_complain("%s", error->message);
	if (number) {
		model = fetch_model(remote, bpv_text_at(event, "gateway"), device, number,
				    bpv_integer_at(event, "seq"));
		if (!model)
			return BPV_EXIT_ERROR;
	}
	page = bpv_page_new(title);
	bpv_report_event(page, event, model, boot);
	if (!bpv_write_page(path, bpv_page_finish(page), &error))
		return bpv_complain("%s", error->message);
	return BPV_EXIT_OK;
}

static void print_boot(const json_t *event)
{
	g_autofree char *time = bpv_local_time(event, "boot_time");
	const json_t *finding;
	size_t i;

	bpv_print("boot %s of %s at %s (%s)\n%s\n", bpv_text_at(event, "boot"),
		  bpv_text_at(event, "device"), time,
		  bpv_text_at(event, "trigger") ?: "samples lost", bpv_text_at(event, "message"));
	if (bpv_integer_at(event, "model"))
		bpv_print("model %" G_GINT64_FORMAT ", mode %s\n", bpv_integer_at(event, "model"),
			  bpv_text_at(event, "mode") ?: "-");
	json_array_foreach(json_object_get(event, "findings"), i, finding)
		bpv_print("  %8.3f to %8.3f s  %-10s %s\n", bpv_number_at(finding, "from_s", 0),
			  bpv_number_at(finding, "to_s", 0), bpv_text_at(finding, "kind"),
			  bpv_text_at(finding, "text"));
}

int bpv_show_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	g_autofree char *report = NULL;
	const GOptionEntry entries[] = {
		{ "report", 0, 0, G_OPTION_ARG_FILENAME, &report, "Draw the boot over its model",
		  "FILE.html" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "BOOT",
		.summary = "Shows one boot's verdict and findings.",
		.example = "bpv show 7f3a9c01d2e4b856 --report boot.html",
		.min_operands = 1,
		.max_operands = 1,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	const char *id = *bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(json_t) event = fetch_boot(&remote, id, report);

	if (!event || (report && write_report(&remote, event, report)))
		return BPV_EXIT_ERROR;
	if (remote.json)
		bpv_json_print(event);
	else
		print_boot(event);
	return BPV_EXIT_OK;
}

static void print_saved(const struct bpv_remote *remote, json_t *row, const char *path)
{
	json_object_set_new(row, "output", bpv_json_text(path));
	if (remote->json)
		bpv_json_print(row);
	else
		bpv_print("%s\n", path);
}

static int export_boot(const struct bpv_remote *remote, const char *id, const char *folder)
{
	g_autoptr(json_t) event = fetch_boot(remote, id, true);
	g_autofree char *name = NULL, *path = NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = NULL;

	if (!event)
		return BPV_EXIT_ERROR;
	boot = take_samples(event, &error);
	if (!boot)
		return bpv_complain("%s", error->message);
	/* At a hub the id is a gateway's word, and must not choose the folder. */
	name = g_uri_escape_string(boot->name, NULL, FALSE);
	path = g_strdup_printf("%s/boot-%s.csv", folder, name);
	if (g_mkdir_with_parents(folder, 0777) || !bpv_save_boot(path, boot))
		return bpv_complain("%s: %s", path, g_strerror(errno));
	print_saved(remote, event, path);
	return BPV_EXIT_OK;
}

static int export_model(const struct bpv_remote *remote, const char *device,
			const char *number_text, const char *path)
{
	g_autoptr(bpv_model) model = NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) row = NULL;
	int64_t number = 0;

	if (!path)
		return bpv_complain("export: a model needs -o FILE");
	if (!bpv_take_number(number_text, &number))
		return BPV_EXIT_ERROR;
	model = fetch_model(remote, NULL, device, number, 0);
	if (!model)
		return BPV_EXIT_ERROR;
	if (!bpv_check_output(path, BPV_OUTPUT_MODEL, &error) ||
	    !bpv_model_save(model, path, &error))
		return bpv_complain("%s", error->message);
	row = json_pack("{ss}", "device", device);
	print_saved(remote, row, path);
	return BPV_EXIT_OK;
}

int bpv_export_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	g_autofree char *output = NULL;
	gboolean model = FALSE;
	const GOptionEntry entries[] = {
		{ "model", 0, 0, G_OPTION_ARG_NONE, &model, "Save a device's model", NULL },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "The boots' folder (.), or the model's file", "PATH" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "BOOT... | --model DEVICE [NUMBER]",
		.summary = "Saves boots as CSV files, or a model for `bpv verify`, without loss.",
		.example = "bpv export --model router -o router.bpv",
		.min_operands = 1,
		.max_operands = BPV_MANY,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);
	enum bpv_exit status = BPV_EXIT_OK;

	if (model && g_strv_length(operands) > 2)
		return bpv_complain("export: --model takes a device, and perhaps a number");
	if (model)
		return export_model(&remote, operands[0], operands[1], output);
	for (; *operands; operands++)
		status = bpv_worse_exit(status, export_boot(&remote, *operands, output ?: "."));
	return status;
}

static int import_model(const struct bpv_remote *remote, const char *device, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_model) model = bpv_model_load(path, &error);

	if (!model)
		return bpv_complain("%s", error->message);
	return bpv_remote_change(remote, json_pack("{ss ss so so}", "command", "import", "device",
						   device, "file", bpv_json_text(path), "model",
						   bpv_model_to_json(model)));
}

static int import_boots(const struct bpv_remote *remote, const char *device,
			const struct bpv_collection *found)
{
	g_autoptr(json_t) ids = json_array();

	if (found->empty->len)
		return bpv_complain("%s holds no boot", (char *)found->empty->pdata[0]);
	if (found->boots->len < BPV_MIN_TRAINING_BOOTS)
		return bpv_complain("training needs at least %d boots, and these are %u",
				    BPV_MIN_TRAINING_BOOTS, found->boots->len);
	for (size_t i = 0; i < found->boots->len; i++) {
		const struct bpv_boot *boot = found->boots->pdata[i];
		g_autoptr(GBytes) packed = bpv_boot_pack(boot);
		g_autoptr(json_t) row = bpv_remote_ask_one(
			remote, json_pack("{ss ss so so}", "command", "upload", "device", device,
					  "file", bpv_json_text(boot->name), "samples",
					  bpv_json_from_bytes(packed)));

		if (json_array_append(ids, json_object_get(row, "boot")))
			return BPV_EXIT_ERROR;
	}
	return bpv_remote_change(remote, json_pack("{ss ss sO so}", "command", "import", "device",
						   device, "boots", ids, "extraction",
						   bpv_extraction_to_json(&found->extraction)));
}

int bpv_import_main(int argc, char **argv)
{
	struct bpv_extract_options extract = BPV_EXTRACT_DEFAULTS;
	g_autoptr(GPtrArray) names = NULL;
	g_auto(bpv_collection) found = { 0 };
	g_auto(bpv_read_options) read = { 0 };
	g_auto(bpv_remote) remote = { 0 };
	g_autoptr(GError) error = NULL;
	g_autofree char *model = NULL;
	const GOptionEntry entries[] = {
		{ "model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "A model from `bpv train`",
		  "FILE" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE [RECORDING...]",
		.summary =
			"Gives a device a model from the bench, or has bpvd train one on recordings.",
		.example = "bpv import router bench/good-*.csv",
		.min_operands = 1,
		.max_operands = BPV_MANY,
		.entries = entries,
		BPV_REMOTE_OPTIONS(remote),
		.read = &read,
		.extract = &extract,
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);
	bool failed;

	if (!model == !operands[1])
		return bpv_complain("import: give either --model or recordings");
	if (model)
		return import_model(&remote, operands[0], model);
	names = bpv_names_expand(operands + 1, &failed);
	if (failed)
		return BPV_EXIT_ERROR;
	if (!bpv_collect((char **)names->pdata, &read, &extract, &found, &error))
		return bpv_complain("%s", error->message);
	return import_boots(&remote, operands[0], &found);
}
