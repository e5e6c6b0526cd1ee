// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv-boardctl COMMAND [ARGUMENT]... sends a command to the board model and prints the reply. */
#include <stdlib.h>

#include "boardctl/client.h"

int main(int argc, char **argv)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *reply = NULL;

	for (int i = 1; i < argc; i++) {
		g_autofree char *word = g_shell_quote(argv[i]);

		g_string_append_printf(line, i > 1 ? " %s" : "%s", word);
	}
	reply = boardctl_send(line->str, &error);
	if (!reply) {
		g_printerr("bpv-boardctl: %s\n", error->message);
		return EXIT_FAILURE;
	}
	if (*reply)
		g_print("%s\n", reply);
	return EXIT_SUCCESS;
}
