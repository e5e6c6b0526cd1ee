// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "cli.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "input/adc/live.h"
#include "core/json.h"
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

int bpv_complain_of_file(const char *name, const GError *error, bool json)
{
	if (json) {
		g_autoptr(json_t) line = json_pack("{so so}", "file", bpv_json_text(name), "error",
						   bpv_json_text(error->message));

		bpv_json_print(line);
	}
	return bpv_complain("%s", error->message);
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

/* All of a command's options. */
struct options {
	GArray *entries; /* of GOptionEntry, ending in an empty one */
	GArray *numbers; /* of struct bpv_number_option */
};

static void add_entries(struct options *all, const GOptionEntry *entry)
{
	for (; entry && entry->long_name; entry++)
		g_array_append_val(all->entries, *entry);
}

static void add_numbers(struct options *all, const struct bpv_number_option *number)
{
	for (; number && number->name; number++) {
		const GOptionEntry entry = { number->name,	    0,		 0,
					     G_OPTION_ARG_CALLBACK, take_number, number->help,
					     number->placeholder };

		g_array_append_val(all->numbers, *number);
		g_array_append_val(all->entries, entry);
	}
}

static void add_extract_options(struct options *all, struct bpv_extract_options *set)
{
	const struct bpv_number_option numbers[] = {
		{ "threshold", &set->threshold, BPV_ANY_NUMBER,
		  "The level at which the device is on (default: found)", "T" },
		{ "length", &set->length_s, BPV_POSITIVE,
		  "Seconds of a boot after its edge (default: found)", "S" },
		{ 0 },
	};

	add_numbers(all, numbers);
}

static void add_read_options(struct options *all, struct bpv_read_options *set)
{
	const GOptionEntry entries[] = {
		{ "channel", 0, 0, G_OPTION_ARG_FILENAME, &set->channel,
		  "The column or channel to read, counted from 1", "NAME|NUMBER" },
		{ "time", 0, 0, G_OPTION_ARG_FILENAME, &set->time,
		  "The time column, and its unit (default: found)", "COLUMN[:UNIT]" },
		{ "unit", 0, 0, G_OPTION_ARG_FILENAME, &set->unit,
		  "The values' unit, such as mA, where the file has none", "UNIT" },
		{ "continuous", 0, 0, G_OPTION_ARG_NONE, &set->continuous,
		  "The files are consecutive parts of one recording", NULL },
		{ 0 },
	};
	const struct bpv_number_option numbers[] = {
		{ "rate", &set->rate_hz, BPV_POSITIVE,
		  "The samples are evenly spaced at this rate, or the ADC is set to it", "HZ" },
		{ "duration", &set->duration_s, BPV_POSITIVE,
		  "How long to read an ADC (default: until Ctrl-C)", "S" },
		{ 0 },
	};

	add_entries(all, entries);
	add_numbers(all, numbers);
	set->stop = &stop_asked;
	if (isatty(STDERR_FILENO))
		set->progress = show_progress;
}

static void add_options(struct options *all, const struct bpv_usage *usage)
{
	const GOptionEntry shared[] = {
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, usage->socket, "The control socket",
		  "PATH" },
		{ "gateway", 0, 0, G_OPTION_ARG_FILENAME, usage->gateway,
		  "At a hub: only this gateway", "NAME" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, usage->json, "Print one JSON object a line",
		  NULL },
	};

	add_entries(all, usage->entries);
	add_numbers(all, usage->numbers);
	if (usage->extract)
		add_extract_options(all, usage->extract);
	if (usage->read)
		add_read_options(all, usage->read);
	for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
		if (shared[i].arg_data)
			g_array_append_val(all->entries, shared[i]);
}

static const GOptionEntry *find_entry(const GOptionEntry *entry, const char *word)
{
	size_t length = strcspn(word, "=");

	for (; *word == '-' && entry->long_name; entry++)
		if (word[1] == '-' ?
			    length == strlen("--") + strlen(entry->long_name) &&
				    g_str_has_prefix(word + strlen("--"), entry->long_name) :
			    word[1] && word[1] == entry->short_name)
			return entry;
	return NULL;
}

/* The first option that is given twice and is no list. GOption would take the last in silence. */
static const char *find_repeated(const GOptionEntry *entries, char **argv)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	while (*++argv && strcmp(*argv, "--") != 0) {
		const GOptionEntry *entry = find_entry(entries, *argv);

		if (!entry)
			continue;
		if (!g_hash_table_add(seen, (void *)entry) &&
		    entry->arg != G_OPTION_ARG_STRING_ARRAY &&
		    entry->arg != G_OPTION_ARG_FILENAME_ARRAY)
			return entry->long_name;
		argv += entry->arg != G_OPTION_ARG_NONE && !strchr(*argv, '=') && argv[1];
	}
	return NULL;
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

static void parse_options(const struct bpv_usage *usage, int *argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
	g_autofree char *example = g_strdup_printf("Example:\n  %s\n", usage->example);
	g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(struct bpv_number_option));
	GOptionGroup *group = g_option_group_new("", "", "", numbers, NULL);
	g_autoptr(GError) error = NULL;
	const char *repeated;

	add_options(&(struct options){ entries, numbers }, usage);
	repeated = find_repeated((GOptionEntry *)entries->data, argv);
	g_option_group_add_entries(group, (GOptionEntry *)entries->data);
	g_option_context_set_summary(context, usage->summary);
	g_option_context_set_description(context, example);
	g_option_context_set_main_group(context, group);
	if (!g_option_context_parse(context, argc, &argv, &error) ||
	    (usage->read && !bpv_read_options_check(usage->read, &error)))
		refuse(error->message);
	if (repeated)
		refuse(g_strdup_printf("--%s is given twice", repeated));
}

char **bpv_parse_arguments(const struct bpv_usage *usage, int argc, char **argv)
{
	parse_options(usage, &argc, argv);
	drop_separator(&argc, argv);

	if (argc - 1 < usage->min_operands)
		refuse(g_strdup_printf("expected %s", usage->operands));
	if (argc - 1 > usage->max_operands)
		refuse(g_strdup_printf("unexpected argument '%s'", argv[usage->max_operands + 1]));
	if (usage->extract && usage->extract->length_s > BPV_MAX_WINDOW_S)
		refuse("--length: the limit is " G_STRINGIFY(BPV_MAX_WINDOW_S) " s");
	if (usage->read && usage->read->continuous && usage->max_operands == 1)
		refuse("--continuous has no effect here: there is only one recording");
	if (usage->read)
		stop_adcs_on_signal(argv + 1);
	return argv + 1;
}
