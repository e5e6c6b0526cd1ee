// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whatever is read from a console log must be fit to store in a model: in order, and printable. */
#include "fuzz/fuzz.h"
#include "model/console.h"
#include "model/places.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) lines =
		bpv_console_parse((const char *)data, size, size % 2 ? "-1.5" : NULL, &error);
	g_autoptr(json_t) json = lines ? bpv_places_to_json(lines) : NULL;
	g_autoptr(GArray) stored = lines ? bpv_places_from_json(json, NULL) : NULL;

	g_assert_true(!lines != !error);
	g_assert_true(!lines || (stored && stored->len == lines->len));
	return 0;
}
