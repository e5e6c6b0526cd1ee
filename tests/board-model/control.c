// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "control.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/error.h"
#include "log.h"

#define GUEST_FOLDER "/out/"
#define MAX_SKEW_PPM 500000

struct request {
	struct control *control;
	struct board *board;
	unsigned int channel;
	double number;
	const char *file;
	GString *reply;
	GError *error;
};

static struct input *input_of(const struct request *request)
{
	return board_input(request->board, request->channel);
}

static void do_noise(struct request *request)
{
	input_of(request)->noise_volts = request->number;
}

static void do_level(struct request *request)
{
	input_hold(input_of(request), request->number);
}

static void do_play(struct request *request)
{
	const char *file = request->file;
	g_autofree char *path = NULL;
	struct clip *clip;

	if (g_str_has_prefix(file, GUEST_FOLDER))
		file += strlen(GUEST_FOLDER);
	path = g_canonicalize_filename(file, request->control->folder);
	clip = clip_load(path, request->number, &request->error);
	if (!clip)
		return;
	/* Starting on a conversion, a recording at the ADC's rate gives each sample once. */
	board_advance(request->board);
	input_queue(input_of(request), clip,
		    board_next_conversion_ns(request->board, request->channel));
	log_event(clip->start_ns, "playing input=%u samples=%u interval_ns=%.6f", request->channel,
		  clip->volts->len, clip->interval_ns);
	g_string_printf(request->reply, "%.3f", (clip_end_ns(clip) - now_ns()) / NS_PER_S);
}

static void do_count(struct request *request)
{
	input_count(input_of(request));
}

static void do_time(struct request *request)
{
	input_tell_time(input_of(request), request->number * NS_PER_S);
}

static void do_skew(struct request *request)
{
	board_skew(request->board, request->number);
}

static void do_fifo(struct request *request)
{
	board_settings(request->board)->fifo_rows = request->number;
}

static void do_eager(struct request *request)
{
	board_settings(request->board)->eager_dma = request->number;
}

static void do_overflow(struct request *request)
{
	board_settings(request->board)->rows_to_drop = request->number;
}

static void do_lose_interrupts(struct request *request)
{
	board_settings(request->board)->interrupts_to_lose = request->number;
}

static void do_pad(struct request *request)
{
	board_settings(request->board)->pad_after = request->number;
}

static void do_spoil(struct request *request)
{
	board_settings(request->board)->words_to_spoil = request->number;
}

static void do_id(struct request *request)
{
	slot_set_device_id(request->control->slot, request->number);
}

static void do_freeze(struct request *request)
{
	board_freeze(request->board, request->number);
}

static void do_present(struct request *request)
{
	slot_set_present(request->control->slot, request->number);
}

static void do_defaults(struct request *request)
{
	for (unsigned int channel = 0; channel < BOARD_INPUTS; channel++)
		input_hold(board_input(request->board, channel), 0);
	*board_settings(request->board) =
		(struct board_settings){ .fifo_rows = BOARD_ELASTIC_ROWS };
	board_skew(request->board, 0);
	board_freeze(request->board, false);
}

static void do_status(struct request *request)
{
	const struct board_counts *counts = board_counts(request->board);

	g_string_printf(request->reply,
			"starts=%" PRIu64 " rows=%" PRIu64 " dropped_rows=%" PRIu64
			" interrupts=%" PRIu64 " lost_interrupts=%" PRIu64 " padding=%" PRIu64
			" violations=%u present=%d",
			counts->starts, counts->rows, counts->dropped_rows, counts->interrupts,
			counts->lost_interrupts, counts->padding, log_violations(),
			request->control->slot->present);
}

/* Unlike any clock in the guest, this stands still while the host runs something else. */
static void do_processor_time(struct request *request)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(request->control->qemu, &clock))
		clock_gettime(clock, &used);
	g_string_printf(request->reply, "%.6f", used.tv_sec + used.tv_nsec / NS_PER_S);
}

static const struct command {
	const char *usage; /* INPUT and FILE stand for themselves; any other word is a number */
	void (*run)(struct request *request);
	double lowest, highest;
	const char *help;
} commands[] = {
	{ "level INPUT VOLTS", do_level, -100, 100, "hold a voltage" },
	{ "noise INPUT VOLTS", do_noise, 0, 100,
	  "add noise to what is held, until the next level" },
	{ "play INPUT VOLTS_PER_UNIT FILE", do_play, -1e12, 1e12,
	  "queue a recording; tells the seconds until it ends" },
	{ "count INPUT", do_count, 0, 0, "give codes that count the conversions" },
	{ "time INPUT TICK_S", do_time, 1e-9, 1, "give codes that tell the true time" },
	{ "skew PPM", do_skew, -MAX_SKEW_PPM, MAX_SKEW_PPM, "make the sample clock fast" },
	{ "fifo ROWS", do_fifo, 1, BOARD_ELASTIC_ROWS,
	  "limit the FIFO; the real one has " G_STRINGIFY(BOARD_FIFO_ROWS) " rows" },
	{ "eager 0|1", do_eager, 0, 1, "let DMA move rows as they come" },
	{ "overflow ROWS", do_overflow, 1, UINT32_MAX, "stall DMA until these are dropped" },
	{ "lose-interrupts COUNT", do_lose_interrupts, 0, UINT32_MAX,
	  "latch but do not send them" },
	{ "pad WORDS", do_pad, 0, UINT32_MAX, "add an invalid word after so many" },
	{ "spoil COUNT", do_spoil, 0, UINT32_MAX, "mark conversions of input 0 invalid" },
	{ "freeze 0|1", do_freeze, 0, 1, "stop the sample clock" },
	{ "id DEVICE_ID", do_id, 0, UINT16_MAX, "be another model, until it is pulled out" },
	{ "present 0|1", do_present, 0, 1, "pull the board out, or put it back" },
	{ "defaults", do_defaults, 0, 0, "undo all of the above but the last two" },
	{ "status", do_status, 0, 0, "tell the counts" },
	{ "processor-time", do_processor_time, 0, 0, "tell the seconds that QEMU has used" },
};

char *control_help(void)
{
	GString *help = g_string_new("Commands, which bpv-boardctl sends from the guest:\n");

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		g_string_append_printf(help, "  %-32s%s\n", commands[i].usage, commands[i].help);
	return g_string_free(help, false);
}

static bool parse_word(struct request *request, const struct command *command, const char *name,
		       const char *word)
{
	uint64_t channel = 0;
	char *end;

	if (g_str_equal(name, "FILE")) {
		request->file = word;
		return true;
	}
	if (g_str_equal(name, "INPUT")) {
		g_ascii_string_to_unsigned(word, 10, 0, BOARD_INPUTS - 1, &channel,
					   &request->error);
		request->channel = channel;
		return !request->error;
	}
	request->number = g_ascii_strtod(word, &end);
	if (end > word && !*end && request->number >= command->lowest &&
	    request->number <= command->highest)
		return true;
	return bpv_fail(&request->error, "%s must be from %g to %g, not \"%s\"", name,
			command->lowest, command->highest, word);
}

static bool execute(struct request *request, const char *line)
{
	g_auto(GStrv) words = NULL;

	if (!g_shell_parse_argv(line, NULL, &words, &request->error))
		return false;
	for (const struct command *command = commands; command < commands + G_N_ELEMENTS(commands);
	     command++) {
		g_auto(GStrv) names = g_strsplit(command->usage, " ", -1);

		if (!g_str_equal(names[0], words[0]))
			continue;
		if (g_strv_length(names) != g_strv_length(words))
			return bpv_fail(&request->error, "usage: %s", command->usage);
		for (size_t i = 1; names[i]; i++)
			if (!parse_word(request, command, names[i], words[i]))
				return false;
		board_advance(request->board);
		log_event(now_ns(), "command %s", line);
		command->run(request);
		return !request->error;
	}
	return bpv_fail(&request->error, "no command \"%s\"; see bpv-board-model --help", words[0]);
}

static void answer(struct control *control, const char *line)
{
	g_autoptr(GString) reply = g_string_new(NULL);
	struct request request = { control, control->slot->board, .reply = reply };

	if (execute(&request, line))
		dprintf(control->fd, "ok %s\n", reply->str);
	else
		dprintf(control->fd, "error %s\n", g_strdelimit(request.error->message, "\n", ' '));
	g_clear_error(&request.error);
}

bool control_serve(struct control *control)
{
	char text[256];
	ssize_t size = read(control->fd, text, sizeof(text));

	for (ssize_t i = 0; i < size; i++) {
		if (text[i] != '\n') {
			g_string_append_c(control->unfinished, text[i]);
			continue;
		}
		answer(control, control->unfinished->str);
		g_string_truncate(control->unfinished, 0);
	}
	return size > 0;
}
