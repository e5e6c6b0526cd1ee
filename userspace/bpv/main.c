// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "core/memory.h"

static const struct command {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
#define ENTRY(id, name, summary) { name, summary, bpv_##id##_main },
	BPV_COMMANDS(ENTRY)
};

static void print_help(FILE *stream)
{
	fputs("Usage:\n  bpv COMMAND [OPTION...] [ARGUMENT...]\n\n"
	      "Tells from power draw whether a device booted the firmware it should.\n\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(stream, "  %-12s%s\n", commands[i].name, commands[i].summary);
	fputs("\nExample:\n  bpv train -o router.model good/*.csv\n"
	      "  bpv verify -m router.model today.csv\n\n"
	      "'bpv COMMAND --help' shows a command's options.\n",
	      stream);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!strcmp(argv[0], commands[i].name)) {
			g_autofree char *title = g_strconcat("bpv ", argv[0], NULL);

			g_set_prgname(title);
			return commands[i].run(argc, argv);
		}
	}
	return bpv_complain("unknown command '%s'\nTry 'bpv --help'.", argv[0]);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return BPV_EXIT_ERROR;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("bpv " BPV_VERSION);
		return BPV_EXIT_OK;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		print_help(stdout);
		return BPV_EXIT_OK;
	}
	return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	int status;

	bpv_handle_no_memory();
	/* Text is UTF-8 and numbers have a point, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	status = run(argc, argv);
	if (fflush(stdout) || ferror(stdout))
		return bpv_complain("cannot write to standard output: %s", g_strerror(errno));
	return status;
}
