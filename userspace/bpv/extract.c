// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli.h"
#include "core/error.h"
#include "core/json.h"
#include "extract/extractor.h"
#include "extract/onset.h"
#include "extract/survey.h"
#include "model/model.h"
#include "paths.h"
#include "input/writer.h"

struct job {
	struct bpv_read_options read;
	struct bpv_extract_options extract;
	char *folder, *model_path;
	const struct bpv_model *model;
	gboolean json;
	unsigned int saved; /* the number in the last file's name */
};

/* Takes the first free number, so that nothing is overwritten. Returns the path. */
static char *save(struct job *job, const struct bpv_boot *boot, GError **error)
{
	g_autofree char *path = NULL;

	do {
		g_free(path);
		path = g_strdup_printf("%s/boot-%04u.csv", job->folder, ++job->saved);
		if (bpv_save_boot(path, boot))
			return g_steal_pointer(&path);
	} while (errno == EEXIST);
	(void)bpv_fail(error, "%s: %s", path, g_strerror(errno));
	return NULL;
}

static bool has_gap(const struct bpv_boot *boot)
{
	int gaps = 0;

	for (size_t i = boot->edge; i < boot->count; i++)
		gaps |= isnan(boot->samples[i]);
	return gaps;
}

static void print_boot(const struct job *job, const struct bpv_boot *boot, const char *path)
{
	static const char *const ends[][2] = {
		[BPV_BOOT_FULL] = { "full", "" },
		[BPV_BOOT_POWER_LOST] = { "power_lost", ", until power was lost" },
		[BPV_BOOT_CUT] = { "cut", ", until the samples end" },
	};
	bool gap = has_gap(boot);
	bool warm = boot->trigger == BPV_TRIGGER_WARM;
	/* Without a length to reach, a boot is whole wherever it ends. */
	bool complete = !gap && (boot->end == BPV_BOOT_FULL ||
				 bpv_boot_length_s(boot) >= job->extract.length_s);
	g_autoptr(json_t) line = NULL;

	if (!job->json) {
		bpv_print("%s: %sboot at %.9g s, %.6g s long%s%s%s%s\n", boot->name,
			  warm ? "warm " : "", boot->start_s, bpv_boot_length_s(boot),
			  ends[boot->end][1], gap ? ", with a gap" : "", path ? ", saved as " : "",
			  path ?: "");
		return;
	}
	line = json_pack("{so sf sb ss sf ss sb so*}", "file", bpv_json_text(boot->name), "start_s",
			 boot->start_s, "complete", complete, "trigger",
			 bpv_trigger_name(boot->trigger), "length_s", bpv_boot_length_s(boot),
			 "end", ends[boot->end][0], "gap", gap, "output",
			 path ? bpv_json_text(path) : NULL);
	bpv_json_print(line);
}

static bool cut(struct job *job, struct bpv_recording *recording,
		const struct bpv_extraction *extraction, size_t *count, GError **error)
{
	g_autoptr(bpv_extractor) extractor = bpv_extractor_new(recording, extraction);

	if (job->model) {
		bpv_extractor_find_warm(extractor, job->model->opening);
		bpv_extractor_find_onset(extractor, bpv_onset_fits_model, (void *)job->model);
	} else {
		bpv_extractor_ignore_blind_gaps(extractor);
	}
	for (;; ++*count) {
		g_autoptr(bpv_boot) boot = NULL;
		g_autofree char *path = NULL;

		if (!bpv_extractor_next(extractor, &boot, error))
			return false;
		if (!boot)
			return true;
		if (job->folder) {
			path = save(job, boot, error);
			if (!path)
				return false;
		}
		print_boot(job, boot, path);
	}
}

/* Takes the settings from the model, or finds them and rewinds @recording. */
static enum bpv_exit choose_extraction(const struct job *job, const char *name,
				       struct bpv_recording *recording,
				       struct bpv_extraction *extraction)
{
	const struct bpv_signal *signal = bpv_recording_signal(recording);
	g_autoptr(bpv_survey) survey = NULL;
	g_autoptr(GError) error = NULL;

	if (job->model) {
		g_autofree char *warning = NULL;

		*extraction = job->model->extraction;
		if (!bpv_check_signal(job->model, name, signal, &warning, &error))
			return bpv_complain_of_file(name, error, job->json);
		if (warning)
			bpv_complain("%s", warning);
		return BPV_EXIT_OK;
	}
	survey = bpv_survey_new(&job->extract);
	if (!bpv_survey_add(survey, recording, &error))
		return bpv_complain_of_file(name, error, job->json);
	if (!bpv_survey_finish(survey, extraction, &error)) {
		bpv_complain("%s: no boot found: %s", name, error->message);
		return BPV_EXIT_INCONCLUSIVE;
	}
	if (!bpv_recording_rewind(recording, &error))
		return bpv_complain_of_file(name, error, job->json);
	return BPV_EXIT_OK;
}

static enum bpv_exit extract_next(struct job *job, char *const **names)
{
	const char *name = **names;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_recording) recording = bpv_recording_open(names, &job->read, &error);
	struct bpv_extraction extraction = {};
	enum bpv_exit status;
	size_t count = 0;

	if (!recording)
		return bpv_complain_of_file(name, error, job->json);
	status = choose_extraction(job, name, recording, &extraction);
	if (status != BPV_EXIT_OK)
		return status;
	if (!cut(job, recording, &extraction, &count, &error))
		return bpv_complain_of_file(name, error, job->json);
	if (count)
		return BPV_EXIT_OK;
	bpv_complain("%s: no boot found: the level never passes %.4g from off", name,
		     extraction.threshold);
	return BPV_EXIT_INCONCLUSIVE;
}

int bpv_extract_main(int argc, char **argv)
{
	struct job job = { .extract = BPV_EXTRACT_DEFAULTS };
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &job.folder,
		  "Save each boot as a CSV file in this folder", "DIR" },
		{ "model", 'm', 0, G_OPTION_ARG_FILENAME, &job.model_path,
		  "Cut as this model does, and find warm reboots too", "MODEL" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "RECORDING...",
		.summary = "List the boots in each recording.",
		.example = "bpv extract --length 30 -o boots night.wav",
		.min_operands = 1,
		.max_operands = BPV_MANY,
		.entries = entries,
		.json = &job.json,
		.read = &job.read,
		.extract = &job.extract,
	};
	bool failed;
	g_autoptr(GPtrArray) files =
		bpv_names_expand(bpv_parse_arguments(&usage, argc, argv), &failed);
	char *const *names = (char **)files->pdata;
	g_autofree char *folder = job.folder;
	G_GNUC_UNUSED g_auto(bpv_read_options) read = job.read;
	g_autofree char *model_path = job.model_path;
	g_autoptr(bpv_model) model = NULL;
	g_autoptr(GError) error = NULL;
	enum bpv_exit status = failed ? BPV_EXIT_ERROR : BPV_EXIT_OK;

	if (model_path) {
		if (!isnan(job.extract.threshold) || job.extract.length_s)
			return bpv_complain("the model sets the threshold and the length");
		job.model = model = bpv_model_load(model_path, &error);
		if (!model)
			return bpv_complain("%s", error->message);
		job.extract.length_s = bpv_model_length_s(model);
	}
	if (folder && g_mkdir_with_parents(folder, 0777))
		return bpv_complain("%s: %s", folder, g_strerror(errno));
	while (*names)
		status = bpv_worse_exit(status, extract_next(&job, &names));
	return status;
}
