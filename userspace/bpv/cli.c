// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "cli.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "input/adc/live.h"
#include "core/text.h"
#include "extract/extractor.h"
#include "detect/warm/matcher.h"

#define PROGRESS_INTERVAL_US (G_USEC_PER_SEC / 4)
#define ERASE_LINE "\r\033[K"

static gint progress_shown, stop_asked;

static void erase_progress(void)
{
	if (g_atomic_int_compare_and_exchange(&progress_shown, TRUE, FALSE))
		fputs(ERASE_LINE, stderr);
}

static void show_progress(const char *name, double share)
{
	static __thread int64_t due_us;
	int64_t now_us = g_get_monotonic_time();

	if (share >= 1) {
		erase_progress();
	} else if (now_us >= due_us) {
		g_autofree char *base = g_path_get_basename(name);
		g_autofree char *safe = bpv_printable(base);

		/* A quick job ends before its first report is due. */
		if (due_us) {
			fprintf(stderr, ERASE_LINE "%.60s: %.0f%%", safe, 100 * share);
			g_atomic_int_set(&progress_shown, TRUE);
		}
		due_us = now_us + PROGRESS_INTERVAL_US;
	}
}

G_GNUC_PRINTF(2, 0) static char *format_safely(FILE *stream, const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	erase_progress();
	if (stream == stderr)
		fflush(stdout);
	return bpv_printable(text);
}

int bpv_complain(const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = format_safely(stderr, format, arguments);
	va_end(arguments);
	fprintf(stderr, "bpv: %s\n", text);
	return BPV_EXIT_ERROR;
}

void bpv_print(const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = format_safely(stdout, format, arguments);
	va_end(arguments);
	fputs(text, stdout);
}

bool bpv_check_signal(const struct bpv_model *model, const char *name,
		      const struct bpv_signal *signal, char **warning, GError **error)
{
	g_autofree char *slow = bpv_matcher_rate_warning(model->opening, signal->rate_hz);

	*warning = slow ? g_strdup_printf("%s: %s", name, slow) : NULL;
	return bpv_model_check_unit(model, name, signal->unit, error);
}

enum bpv_exit bpv_worse_exit(enum bpv_exit a, enum bpv_exit b)
{
	static const int rank[] = {
		[BPV_EXIT_INCONCLUSIVE] = 1,
		[BPV_EXIT_ANOMALOUS] = 2,
		[BPV_EXIT_ERROR] = 3,
	};

	return rank[a] > rank[b] ? a : b;
}

static gboolean take_number(const char *option, const char *text, gpointer numbers, GError **error)
{
	const struct bpv_number_option *number = (void *)((GArray *)numbers)->data;
	char *end;
	double value = g_ascii_strtod(text, &end);

	while (strcmp(number->name, option + strlen("--")) != 0)
		number++;
	if (end == text || *end || !isfinite(value))
		g_set_error(error, G_OPTION_ERROR, 0, "%s: '%s' is not a number", option, text);
	else if (number->range == BPV_POSITIVE && value <= 0)
		g_set_error(error, G_OPTION_ERROR, 0, "%s: %s is not above 0", option, text);
	else if (number->range == BPV_WHOLE && value != floor(CLAMP(value, 0, UINT32_MAX)))
		g_set_error(error, G_OPTION_ERROR, 0, "%s: %s is not a whole number from 0 to %u",
			    option, text, UINT32_MAX);
	else
		*number->value = value;
	return !*error;
}

static void add_numbers(GOptionGroup *group, GArray *all, const struct bpv_number_option *number)
{
	for (; number && number->name; number++) {
		const GOptionEntry entries[] = {
			{ number->name, 0, 0, G_OPTION_ARG_CALLBACK, take_number, number->help,
			  number->placeholder },
			{ 0 },
		};

		g_array_append_val(all, *number);
		g_option_group_add_entries(group, entries);
	}
}

static void add_extract_options(GOptionGroup *group, GArray *all, struct bpv_extract_options *set)
{
	const struct bpv_number_option numbers[] = {
		{ "threshold", &set->threshold, BPV_ANY_NUMBER,
		  "The level at which the device is on (default: found)", "T" },
		{ "length", &set->length_s, BPV_POSITIVE,
		  "Seconds of a boot after its edge (default: found)", "S" },
		{ 0 },
	};

	add_numbers(group, all, numbers);
}

static void add_read_options(GOptionGroup *group, GArray *all, struct bpv_read_options *set)
{
	const GOptionEntry entries[] = {
		{ "channel", 0, 0, G_OPTION_ARG_FILENAME, &set->channel,
		  "The column or channel to read, counted from 1", "NAME|NUMBER" },
		{ "continuous", 0, 0, G_OPTION_ARG_NONE, &set->continuous,
		  "The files are consecutive parts of one recording", NULL },
		{ 0 },
	};
	const struct bpv_number_option numbers[] = {
		{ "rate", &set->rate_hz, BPV_POSITIVE,
		  "The sample rate of a file without times, or of an ADC", "HZ" },
		{ "duration", &set->duration_s, BPV_POSITIVE,
		  "How long to read an ADC (default: until Ctrl-C)", "S" },
		{ 0 },
	};

	g_option_group_add_entries(group, entries);
	add_numbers(group, all, numbers);
	set->stop = &stop_asked;
	if (isatty(STDERR_FILENO))
		set->progress = show_progress;
}

static GOptionGroup *new_option_group(const struct bpv_usage *usage)
{
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(struct bpv_number_option));
	GOptionGroup *group =
		g_option_group_new("", "", "", numbers, (GDestroyNotify)g_array_unref);
	const GOptionEntry shared[] = {
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, usage->socket, "The control socket",
		  "PATH" },
		{ "gateway", 0, 0, G_OPTION_ARG_FILENAME, usage->gateway,
		  "At a hub: only this gateway", "NAME" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, usage->json, "Print one JSON object a line",
		  NULL },
	};

	if (usage->entries)
		g_option_group_add_entries(group, usage->entries);
	add_numbers(group, numbers, usage->numbers);
	if (usage->extract)
		add_extract_options(group, numbers, usage->extract);
	if (usage->read)
		add_read_options(group, numbers, usage->read);
	for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
		if (shared[i].arg_data)
			g_option_group_add_entries(group, (GOptionEntry[]){ shared[i], { 0 } });
	return group;
}

/* GOption leaves "--" in place when an operand after it starts with a dash. */
static void drop_separator(int *argc, char **argv)
{
	for (int i = 1; i < *argc; i++) {
		if (!strcmp(argv[i], "--")) {
			memmove(argv + i, argv + i + 1, (--*argc - i) * sizeof(*argv));
			break;
		}
	}
	argv[*argc] = NULL;
}

static void ask_to_stop(int number)
{
	g_atomic_int_set(&stop_asked, TRUE);
}

/* An ADC's stream then ends as a file would, and its buffer is left off. A second signal kills. */
static void stop_adcs_on_signal(char **operands)
{
	struct sigaction action = { .sa_handler = ask_to_stop,
				    .sa_flags = SA_RESETHAND | SA_RESTART };

	for (; *operands; operands++) {
		if (g_str_has_prefix(*operands, BPV_LIVE_PREFIX)) {
			sigaction(SIGINT, &action, NULL);
			sigaction(SIGTERM, &action, NULL);
		}
	}
}

G_NORETURN static void refuse(const char *mistake)
{
	exit(bpv_complain("%s\nTry '%s --help'.", mistake, g_get_prgname()));
}

char **bpv_parse_arguments(const struct bpv_usage *usage, int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
	g_autofree char *example = g_strdup_printf("Example:\n  %s\n", usage->example);
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(context, usage->summary);
	g_option_context_set_description(context, example);
	g_option_context_set_main_group(context, new_option_group(usage));
	if (!g_option_context_parse(context, &argc, &argv, &error))
		refuse(error->message);
	drop_separator(&argc, argv);

	if (argc - 1 < usage->min_operands)
		refuse(g_strdup_printf("expected %s", usage->operands));
	if (argc - 1 > usage->max_operands)
		refuse(g_strdup_printf("unexpected argument '%s'", argv[usage->max_operands + 1]));
	if (usage->extract && usage->extract->length_s > BPV_MAX_WINDOW_S)
		refuse("--length: the limit is " G_STRINGIFY(BPV_MAX_WINDOW_S) " s");
	if (usage->read)
		stop_adcs_on_signal(argv + 1);
	return argv + 1;
}
