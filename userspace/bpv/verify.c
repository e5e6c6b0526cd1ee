// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv verify: judges the boots in recordings, several recordings at a time. */
#include <math.h>
#include <stdio.h>

#include "input/adc/live.h"
#include "cli.h"
#include "core/error.h"
#include "core/memory.h"
#include "extract/dip.h"
#include "detect/points.h"
#include "extract/collect.h"
#include "extract/extractor.h"
#include "extract/onset.h"
#include "paths.h"
#include "report/verdicts.h"
#include "model/judge.h"

static struct {
	char *model, *report;
	gboolean json, early;
	struct bpv_read_options read;
} given;

static const GOptionEntry entries[] = {
	{ "model", 'm', 0, G_OPTION_ARG_FILENAME, &given.model, "The model to judge by", "MODEL" },
	{ "report", 0, 0, G_OPTION_ARG_FILENAME, &given.report,
	  "Write a page with each boot's picture", "FILE" },
	{ "early", 0, 0, G_OPTION_ARG_NONE, &given.early,
	  "Also print an alarm before the boot is over, as for an ADC", NULL },
	{ 0 },
};

static const struct bpv_usage usage = {
	.operands = "RECORDING...",
	.summary = "Judge each boot in the recordings. A RECORDING may also be a folder.\n"
		   "Exit status: 2 on an error, else 1 if a boot is anomalous, else 3 if one is\n"
		   "inconclusive or a recording holds none, else 0.",
	.example = "bpv verify -m router.model --report today.html today/*.csv",
	.min_operands = 1,
	.max_operands = BPV_MANY,
	.entries = entries,
	.json = &given.json,
	.read = &given.read,
};

/* What a worker tells the main thread, which alone prints. */
struct message {
	enum {
		BOOT,
		EARLY_ALARM,
		NO_BOOT,
		WARNING,
		FAILURE,
		END
	} kind;
	char *text; /* the file or the warning */
	char *error;
	struct bpv_verdict verdict;
	double start_s, decided_s;
	enum bpv_trigger trigger;
	bool dipped; /* a file without a boot has edges all the same */
	struct bpv_boot *boot; /* only for a report */
};

/* One recording. */
struct job {
	char *const *names;
	GAsyncQueue *messages;
};

static void post(const struct job *job, struct message message)
{
	g_async_queue_push(job->messages, g_memdup2(&message, sizeof(message)));
}

/* Takes @boot. @alarmed says whether the open boot has raised its early alarm. */
static void judge_boot(const struct job *job, const struct bpv_model *model, struct bpv_boot *boot,
		       bool *alarmed)
{
	struct message message = { .start_s = boot->start_s,
				   .decided_s = NAN,
				   .trigger = boot->trigger };
	bool open = boot->end == BPV_BOOT_OPEN, anomalous;

	if (open && *alarmed) {
		bpv_boot_free(boot);
		return;
	}
	bpv_judge(model, boot, &message.verdict);
	anomalous = message.verdict.result == BPV_ANOMALOUS;
	*alarmed = open && anomalous;
	if (!open || anomalous) {
		message.kind = open ? EARLY_ALARM : BOOT;
		message.text = g_strdup(boot->name);
		if (open)
			message.decided_s = bpv_boot_length_s(boot);
		else if (anomalous && given.json)
			message.decided_s = bpv_decided_s(model, boot);
		if (given.report && !open)
			message.boot = g_steal_pointer(&boot);
		post(job, message);
	}
	bpv_boot_free(boot);
}

/* Takes @dip. */
static void warn_of_dip(const struct job *job, struct bpv_boot *dip)
{
	g_autofree char *text = bpv_describe_dip(dip);

	if (dip->end != BPV_BOOT_OPEN)
		post(job, (struct message){ .kind = WARNING,
					    .text = g_strdup_printf("%s at %.2f s: %s", dip->name,
								    dip->start_s, text) });
	bpv_boot_free(dip);
}

/*
 * Another device may draw too little to reach the model's threshold. Its start from the off level
 * is a boot all the same. Returns whether there is one.
 */
static bool judge_faint_boots(const struct job *job, const struct bpv_model *model)
{
	struct bpv_extract_options options = { NAN, model->extraction.window_s };
	char *names[] = { job->names[0], NULL };
	g_auto(bpv_collection) faint = { 0 };
	bool any = false;

	if (given.read.continuous || !g_file_test(names[0], G_FILE_TEST_IS_REGULAR) ||
	    !bpv_collect(names, &given.read, &options, &faint, NULL) ||
	    faint.extraction.inverted != model->extraction.inverted)
		return false;
	for (guint i = 0; i < faint.boots->len; i++) {
		if (isnan(bpv_lead_level(faint.boots->pdata[i], &model->extraction)))
			continue;
		judge_boot(job, model, bpv_boot_copy(faint.boots->pdata[i]), &(bool){ false });
		any = true;
	}
	return any;
}

static bool judge_recording(const struct job *job, const struct bpv_model *model, GError **error)
{
	char *const *names = job->names;
	g_autoptr(bpv_recording) recording = bpv_recording_open(&names, &given.read, error);
	g_autoptr(bpv_extractor) extractor = NULL;
	g_autofree char *warning = NULL;
	const struct bpv_signal *signal;
	bool alarmed = false, any = false, dipped = false;
	struct bpv_boot *boot;

	if (!recording)
		return false;
	signal = bpv_recording_signal(recording);
	if (!bpv_check_signal(model, job->names[0], signal, &warning, error))
		return false;
	if (warning)
		post(job, (struct message){ .kind = WARNING, .text = g_steal_pointer(&warning) });
	extractor = bpv_extractor_new(recording, &model->extraction);
	bpv_extractor_find_warm(extractor, model->opening);
	bpv_extractor_find_onset(extractor, bpv_onset_fits_model, (void *)model);
	if (signal->live || given.early)
		bpv_extractor_show_open(extractor, bpv_early_interval_s(model));
	while (bpv_extractor_next(extractor, &boot, error)) {
		if (!boot) {
			if (!any && (dipped || !judge_faint_boots(job, model)))
				post(job, (struct message){ .kind = NO_BOOT,
							    .dipped = dipped,
							    .text = g_strdup(job->names[0]) });
			return true;
		}
		if (!alarmed && bpv_is_dip(model, boot)) {
			dipped = true;
			warn_of_dip(job, boot);
			continue;
		}
		any = true;
		judge_boot(job, model, boot, &alarmed);
	}
	return false;
}

static void run_job(gpointer job, gpointer model)
{
	g_autoptr(GError) error = NULL;

	if (!judge_recording(job, model, &error))
		post(job, (struct message){ .kind = FAILURE,
					    .text = g_strdup(((struct job *)job)->names[0]),
					    .error = g_strdup(error->message) });
	post(job, (struct message){ .kind = END });
}

static void print_json(const struct bpv_model *model, const struct message *message)
{
	bool bootless = message->kind == NO_BOOT || message->kind == FAILURE;
	g_autoptr(json_t) line = json_pack("{so so}", "file", bpv_json_text(message->text),
					   "start_s", bpv_json_number(message->start_s));

	json_object_update_new(line, bpv_verdict_to_json(&message->verdict, model));
	json_object_update_new(line, json_pack("{ss? so sb}", "trigger",
					       bootless ? NULL : bpv_trigger_name(message->trigger),
					       "decided_s", bpv_json_number(message->decided_s),
					       "final", message->kind != EARLY_ALARM));
	if (bootless)
		json_object_set_new(
			line, "reason",
			bpv_json_text(message->error ?: message->verdict.findings[0].text));
	if (message->error)
		json_object_set_new(line, "error", bpv_json_text(message->error));
	bpv_json_print(line);
}

static void print_text(const struct bpv_model *model, const struct message *message)
{
	const struct bpv_verdict *verdict = &message->verdict;
	g_autoptr(GString) line = g_string_new(message->text);

	if (message->kind == NO_BOOT) {
		bpv_print("%s: inconclusive: %s\n", message->text, verdict->findings[0].text);
		return;
	}
	g_string_append_printf(line, " at %.2f s: %s", message->start_s,
			       bpv_result_name(verdict->result));
	if (verdict->result != BPV_INCONCLUSIVE)
		g_string_append_printf(line, ", score %.2f", verdict->score);
	if (verdict->result == BPV_NOMINAL && model->mode_count > 1)
		g_string_append_printf(line, ", mode %s", model->modes[verdict->mode].name);
	if (message->trigger == BPV_TRIGGER_WARM)
		g_string_append(line, ", warm reboot");
	if (message->kind == EARLY_ALARM)
		g_string_append_printf(line, ", early alarm after %.2f s", message->decided_s);
	bpv_print("%s\n", line->str);
	for (size_t i = 0; i < verdict->finding_count; i++) {
		g_autofree char *finding = bpv_finding_describe(&verdict->findings[i]);

		bpv_print("  %s\n", finding);
	}
	fflush(stdout);
}

static enum bpv_exit show(const struct bpv_model *model, struct message *message,
			  struct bpv_verdicts_page *page)
{
	static const enum bpv_exit statuses[] = {
		[BPV_INCONCLUSIVE] = BPV_EXIT_INCONCLUSIVE,
		[BPV_NOMINAL] = BPV_EXIT_OK,
		[BPV_ANOMALOUS] = BPV_EXIT_ANOMALOUS,
	};

	if (message->kind == NO_BOOT || message->kind == FAILURE) {
		message->start_s = message->decided_s = NAN;
		message->verdict = (struct bpv_verdict){ .score = NAN, .mode = -1 };
	}
	if (message->kind == FAILURE && given.json) {
		bpv_verdict_add(&message->verdict, "unreadable", 0, 0, 0, "it cannot be read");
		print_json(model, message);
	}
	if (message->kind == WARNING || message->kind == FAILURE) {
		if (page)
			bpv_verdicts_page_add_problem(
				page, message->kind == WARNING ? "warning" : "error",
				message->error ?: message->text, NULL);
		bpv_complain("%s", message->error ?: message->text);
		return message->kind == FAILURE ? BPV_EXIT_ERROR : BPV_EXIT_OK;
	}
	if (message->kind == NO_BOOT) {
		if (message->dipped)
			bpv_verdict_add(&message->verdict, "no-boot", 0, 0, 0,
					"no boot: the device ran on through each dip");
		else
			bpv_verdict_add(&message->verdict, "no-boot", 0, 0, 0,
					"no boot: the level never passes from off through %.4g%s%s",
					model->extraction.threshold, model->unit ? " " : "",
					bpv_unit_name(model->unit));
		if (page)
			bpv_verdicts_page_add_problem(page, "not judged", message->text,
						      message->verdict.findings[0].text);
	}
	if (message->boot)
		bpv_verdicts_page_add(page, message->boot, &message->verdict);
	(given.json ? print_json : print_text)(model, message);
	return statuses[message->verdict.result];
}

static enum bpv_exit show_job(const struct bpv_model *model, const struct job *job,
			      struct bpv_verdicts_page *page)
{
	enum bpv_exit status = BPV_EXIT_OK;

	for (;;) {
		g_autofree struct message *message = g_async_queue_pop(job->messages);

		if (message->kind == END)
			return status;
		status = bpv_worse_exit(status, show(model, message, page));
		bpv_boot_free(message->boot);
		g_free(message->text);
		g_free(message->error);
	}
}

static enum bpv_exit judge_all(struct bpv_model *model, const GPtrArray *names,
			       struct bpv_verdicts_page *page)
{
	size_t count = given.read.continuous ? MIN(names->len, 1) : names->len, started = 0;
	/* Workers keep only so far ahead of the output, which bounds what waits in memory. */
	size_t ahead = 4 * (size_t)g_get_num_processors();
	GThreadPool *pool = bpv_pool_new(run_job, model, count);
	g_autofree struct job *jobs = g_new0(struct job, count);
	enum bpv_exit status = BPV_EXIT_OK;

	for (size_t i = 0; i < count; i++) {
		for (; started < MIN(i + ahead, count); started++) {
			jobs[started] = (struct job){ (char **)names->pdata + started,
						      g_async_queue_new() };
			g_thread_pool_push(pool, &jobs[started], NULL);
		}
		status = bpv_worse_exit(status, show_job(model, &jobs[i], page));
	}
	g_thread_pool_free(pool, FALSE, TRUE);
	for (size_t i = 0; i < count; i++)
		g_async_queue_unref(jobs[i].messages);
	return status;
}

static GPtrArray *expand(char **operands, struct bpv_verdicts_page *page, bool *failed)
{
	GPtrArray *names = bpv_names_new();

	*failed = false;
	for (; *operands; operands++) {
		g_autoptr(GError) error = NULL;

		if (bpv_names_add(names, *operands, &error))
			continue;
		*failed = bpv_complain("%s", error->message);
		if (page)
			bpv_verdicts_page_add_problem(page, "error", error->message, NULL);
	}
	return names;
}

int bpv_verify_main(int argc, char **argv)
{
	char **operands = bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(GPtrArray) names = NULL;
	struct bpv_verdicts_page *page = NULL;
	g_autoptr(bpv_model) model = NULL;
	g_autoptr(GError) error = NULL;
	enum bpv_exit status;
	bool failed;

	if (!given.model)
		return bpv_complain("expected -m MODEL\nTry 'bpv verify --help'.");
	/* Output keeps the recordings' order, so one without an end would hold up the others. */
	for (char **name = operands; operands[1] && *name; name++) {
		if (g_str_has_prefix(*name, BPV_LIVE_PREFIX))
			return bpv_complain("%s: an ADC must be the only recording", *name);
	}
	model = bpv_model_load(given.model, &error);
	if (!model || (given.report && !bpv_check_output(given.report, BPV_OUTPUT_PAGE, &error)))
		return bpv_complain("%s", error->message);
	if (given.report)
		page = bpv_verdicts_page_new(model);
	names = expand(operands, page, &failed);
	status = judge_all(model, names, page);
	if (page &&
	    !bpv_write_page(given.report, bpv_verdicts_page_finish(page, given.model), &error))
		return bpv_complain("%s", error->message);
	return failed ? BPV_EXIT_ERROR : status;
}
