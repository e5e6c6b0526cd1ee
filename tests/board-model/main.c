// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Runs QEMU with a model of the ACCES mPCIe-AIO16-16F on its PCI bus. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "control.h"
#include "core/error.h"
#include "log.h"
#include "qemu.h"

static bool parse_options(int argc, char **argv, char **log, char ***command, GError **error)
{
	const GOptionEntry entries[] = {
		{ "log", 0, 0, G_OPTION_ARG_FILENAME, log,
		  "Write true times here. Its folder is the guest's /out.", "FILE" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, command, NULL, NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("-- QEMU-COMMAND...");
	g_autofree char *help = control_help();

	g_option_context_add_main_entries(context, entries, NULL);
	g_option_context_set_description(context, help);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return false;
	return (*log && *command) || bpv_fail(error, "it needs --log and QEMU's command");
}

static void wait_for_work(struct pollfd *fds, size_t count, int64_t deadline_ns)
{
	lldiv_t left = lldiv(MAX(deadline_ns - now_ns(), 0), NS_PER_S);

	ppoll(fds, count, &(struct timespec){ left.quot, left.rem }, NULL);
}

static void serve(struct qemu *qemu, const char *folder)
{
	static struct memory memory;
	static struct slot slot;
	g_autoptr(GString) unfinished = g_string_new(NULL);
	struct control control = { qemu->serial, qemu->pid, &slot, folder, unfinished };

	slot.board = board_new(&memory);
	slot_set_present(&slot, true);
	for (;;) {
		struct pollfd fds[] = {
			{ .fd = qemu->qtest, .events = POLLIN },
			{ .fd = qemu->proxy, .events = POLLIN },
			{ .fd = qemu->serial, .events = POLLIN },
		};

		wait_for_work(fds, G_N_ELEMENTS(fds), board_deadline_ns(slot.board));
		if ((fds[0].revents && !qemu_read_qtest(qemu)) ||
		    (fds[1].revents && !qemu_serve_proxy(qemu, &slot, &memory)) ||
		    (fds[2].revents && !control_serve(&control)))
			return;
		board_advance(slot.board);
		qemu_set_line(qemu, slot_interrupting(&slot));
	}
}

static bool run(int argc, char **argv, GError **error)
{
	g_autofree char *log = NULL, *log_path = NULL, *folder = NULL;
	g_auto(GStrv) command = NULL;
	struct qemu qemu = { 0 };

	if (!parse_options(argc, argv, &log, &command, error) || !log_open(log, error) ||
	    !qemu_start(&qemu, command, error))
		return false;
	signal(SIGPIPE, SIG_IGN);
	log_path = g_canonicalize_filename(log, NULL);
	folder = g_path_get_dirname(log_path);
	serve(&qemu, folder);
	if (!qemu_finish(&qemu, error))
		return false;
	return !log_violations() || bpv_fail(error, "the guest misused the board; see %s", log);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (run(argc, argv, &error))
		return EXIT_SUCCESS;
	g_printerr("bpv-board-model: %s\n", error->message);
	return EXIT_FAILURE;
}
