// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/text.h"

#include <glib.h>

char *bpv_printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *safe = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		if (g_unichar_iscntrl(character) && character != '\n')
			g_string_append_printf(safe, "\\x%02x", character);
		else
			g_string_append_unichar(safe, character);
	}
	return g_string_free(safe, FALSE);
}
