// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv export: a boot with all that is needed to check its verdict, or a model alone. */
#include <errno.h>
#include <stdio.h>

#include "../paths.h"
#include "fetch.h"
#include "input/writer.h"
#include "web/event.h"

/* Of its checksum, in the name of a model's file. */
#define NAME_DIGITS 16

struct export
{
	const struct bpv_remote *remote;
	const char *folder;
	json_t *models; /* the checksum of each that is saved, by what identifies it */
};

static void print_saved(const struct bpv_remote *remote, json_t *row, const char *path)
{
	json_object_set_new(row, "output", bpv_json_text(path));
	if (remote->json)
		bpv_json_print(row);
	else
		bpv_print("%s\n", path);
}

static char *checksum_of(const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
	g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;

	return bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes) : NULL;
}

static char *model_name(const char *checksum)
{
	return g_strdup_printf("model-%.*s.model", NAME_DIGITS, checksum);
}

/* It is named by its content, so it can replace nothing but itself. Returns its new checksum. */
static char *save_model(const char *folder, const struct bpv_model *model, GError **error)
{
	g_autofree char *unique = g_uuid_string_random();
	g_autofree char *draft = g_strdup_printf("%s/.%s", folder, unique);
	g_autofree char *checksum =
		bpv_model_save(model, draft, error) ? checksum_of(draft, error) : NULL;
	g_autofree char *name = checksum ? model_name(checksum) : NULL;
	g_autofree char *path = g_build_filename(folder, name, NULL);

	if (checksum && !rename(draft, path))
		return g_steal_pointer(&checksum);
	if (checksum)
		g_set_error(error, BPV_ERROR, 0, "%s: %s", path, g_strerror(errno));
	remove(draft);
	return NULL;
}

/* The checksum of the saved model that judged @event's boot, or NULL after a complaint. */
static const char *provide_model(struct export *export, const json_t *event)
{
	const char *gateway = bpv_field(event, "gateway"), *device = bpv_field(event, "device");
	g_autofree char *key = g_strdup_printf(
		"%s\n%s\n%" G_GINT64_FORMAT " %s", gateway, device, bpv_event_model(event),
		bpv_field(json_object_get(event, "model_about"), "time"));
	g_autoptr(bpv_model) model = NULL;
	g_autofree char *checksum = NULL;
	g_autoptr(GError) error = NULL;

	if (!bpv_text_at(export->models, key))
		model = bpv_fetch_model(export->remote, gateway, device, bpv_event_model(event),
					bpv_integer_at(event, "seq"));
	if (model)
		checksum = save_model(export->folder, model, &error);
	if (error)
		bpv_complain("%s", error->message);
	if (checksum)
		json_object_set_new(export->models, key, json_string(checksum));
	return bpv_text_at(export->models, key);
}

static bool write_new(const char *path, const char *text, GError **error)
{
	FILE *stream = fopen(path, "wxe");
	bool written = stream && fputs(text, stream) >= 0;

	return (stream && !fclose(stream) && written) ||
	       bpv_fail(error, "%s: %s", path, g_strerror(errno));
}

/* A line as sha256sum writes it. */
static bool add_checksum(GString *list, const char *path, GError **error)
{
	g_autofree char *checksum = checksum_of(path, error), *name = g_path_get_basename(path);

	if (checksum)
		g_string_append_printf(list, "%s  %s\n", checksum, name);
	return checksum;
}

/* Writes STEM.json and STEM.sha256 beside STEM.csv. @model_checksum may be NULL. */
static bool describe(const char *stem, const json_t *event, const char *model_checksum,
		     GError **error)
{
	g_autofree char *samples = g_strconcat(stem, ".csv", NULL),
			*facts = g_strconcat(stem, ".json", NULL);
	g_autofree char *sums = g_strconcat(stem, ".sha256", NULL), *text = NULL, *line = NULL;
	g_autofree char *model = model_checksum ? model_name(model_checksum) : NULL;
	g_autoptr(json_t) description = json_deep_copy(event);
	g_autoptr(GString) list = g_string_new(NULL);

	json_object_del(description,
			"seq"); /* so that a hub's export is the same as its gateway's */
	json_object_set_new(description, "model_file", json_pack("s?", model));
	text = json_dumps(description, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(12));
	line = g_strconcat(text, "\n", NULL);
	if (!write_new(facts, line, error) || !add_checksum(list, samples, error) ||
	    !add_checksum(list, facts, error))
		return false;
	if (model)
		g_string_append_printf(list, "%s  %s\n", model_checksum, model);
	return write_new(sums, list->str, error);
}

/* A model that cannot be had is an error, but the samples are still saved. */
static int export_boot(struct export *export, const char *id)
{
	g_autoptr(json_t) event = bpv_fetch_boot(export->remote, id, true);
	g_autofree char *name = NULL, *stem = NULL, *path = NULL;
	const char *model_checksum = NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = NULL;

	if (!event)
		return BPV_EXIT_ERROR;
	boot = bpv_take_samples(event, &error);
	if (!boot)
		return bpv_complain("%s", error->message);
	/* At a hub the id is a gateway's word, and must not choose the folder. */
	name = g_uri_escape_string(boot->name, NULL, FALSE);
	stem = g_strdup_printf("%s/boot-%s", export->folder, name);
	path = g_strconcat(stem, ".csv", NULL);
	if (g_mkdir_with_parents(export->folder, 0777) || !bpv_save_boot(path, boot))
		return bpv_complain("%s: %s", path, g_strerror(errno));
	if (bpv_event_model(event))
		model_checksum = provide_model(export, event);
	if (!describe(stem, event, model_checksum, &error))
		return bpv_complain("%s", error->message);
	print_saved(export->remote, event, path);
	return bpv_event_model(event) && !model_checksum ? BPV_EXIT_ERROR : BPV_EXIT_OK;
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
	model = bpv_fetch_model(remote, NULL, device, number, 0);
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
		.summary =
			"Saves boots as CSV files, each with its verdict, its model and checksums;\n"
			"or a model for `bpv verify`.",
		.example = "bpv export --model router -o router.bpv",
		.min_operands = 1,
		.max_operands = BPV_MANY,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(json_t) models = json_object();
	struct export export = { &remote, output ?: ".", models };
	enum bpv_exit status = BPV_EXIT_OK;

	if (model && g_strv_length(operands) > 2)
		return bpv_complain("export: --model takes a device, and perhaps a number");
	if (model)
		return export_model(&remote, operands[0], operands[1], output);
	for (; *operands; operands++)
		status = bpv_worse_exit(status, export_boot(&export, *operands));
	return status;
}
