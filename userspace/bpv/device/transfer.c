// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv show and import. Only bpv touches the operator's files; bpvd never does. */
#include "../paths.h"
#include "../train_options.h"
#include "core/error.h"
#include "fetch.h"
#include "model/console.h"
#include "model/places.h"
#include "model/train.h"
#include "order.h"
#include "web/event.h"
#include "store/pack.h"

static int write_report(const struct bpv_remote *remote, json_t *event, const char *path)
{
	const char *device = bpv_text_at(event, "device");
	g_autofree char *title = g_strdup_printf("%s: boot %s", device, bpv_text_at(event, "boot"));
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = bpv_take_samples(event, &error);
	int64_t number = bpv_event_model(event);
	g_autoptr(bpv_model) model = NULL;
	GString *page;

	json_object_del(event, "model_about");
	if (!boot || !bpv_check_output(path, BPV_OUTPUT_PAGE, &error))
		return bpv_complain("%s", error->message);
	if (number) {
		model = bpv_fetch_model(remote, bpv_text_at(event, "gateway"), device, number,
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
	g_autofree char *review = bpv_event_review(event);
	const json_t *finding;
	size_t i;

	bpv_print("boot %s of %s at %s (%s)\n%s\n", bpv_text_at(event, "boot"),
		  bpv_text_at(event, "device"), time,
		  bpv_text_at(event, "trigger") ?: "samples lost", bpv_text_at(event, "message"));
	if (bpv_integer_at(event, "model"))
		bpv_print("model %" G_GINT64_FORMAT ", mode %s\n", bpv_integer_at(event, "model"),
			  bpv_text_at(event, "mode") ?: "-");
	if (review)
		bpv_print("%s\n", review);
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
	g_autoptr(json_t) event = bpv_fetch_boot(&remote, id, report);

	if (!event || (report && write_report(&remote, event, report)))
		return BPV_EXIT_ERROR;
	if (remote.json)
		bpv_json_print(event);
	else
		print_boot(event);
	return BPV_EXIT_OK;
}

static int import_boots(const struct bpv_remote *remote, const char *device,
			const struct bpv_collection *found, const char *log_path, const GArray *log)
{
	const json_t *logged = NULL;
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
		if (log && !logged && bpv_console_is_of(log_path, boot->name))
			logged = json_array_get(ids, i);
	}
	return bpv_remote_change(remote,
				 json_pack("{ss ss sO so so* sO*}", "command", "import", "device",
					   device, "boots", ids, "extraction",
					   bpv_extraction_to_json(&found->extraction), "log",
					   log ? bpv_places_to_json(log) : NULL, "logged", logged));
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
	struct bpv_log_flags log_flags = { 0 };
	g_autoptr(GArray) log = NULL;
	const GOptionEntry entries[] = {
		{ "model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "A model from `bpv train`",
		  "FILE" },
		BPV_LOG_FLAG_ENTRIES(log_flags),
		BPV_ORDER_ENTRIES(remote),
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE [RECORDING...]",
		.summary =
			"Gives a device a model from the bench, or has bpvd train one on recordings.",
		.example = "bpv import router bench/good-*.csv",
		.max_operands = BPV_MANY,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
		.read = &read,
		.extract = &extract,
	};
	char **recordings = bpv_take_target(&remote, bpv_parse_arguments(&usage, argc, argv));
	bool failed;

	if (!recordings)
		return BPV_EXIT_ERROR;
	if (remote.key && !model)
		return bpv_complain("import: an order needs --model");
	if (!model == !*recordings)
		return bpv_complain("import: give either --model or recordings");
	if (model && log_flags.path)
		return bpv_complain("import: --log needs recordings; `bpv train` takes it too");
	if (!bpv_log_flags_read(&log_flags, &log, &error))
		return bpv_complain("%s", error->message);
	if (model)
		return bpv_send_model(&remote, json_pack("{ss}", "command", "import"), model);
	names = bpv_names_expand(recordings, &failed);
	if (failed)
		return BPV_EXIT_ERROR;
	if (!bpv_collect((char **)names->pdata, &read, &extract, &found, &error))
		return bpv_complain("%s", error->message);
	return import_boots(&remote, remote.device, &found, log_flags.path, log);
}
