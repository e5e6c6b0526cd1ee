// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

GString *bpv_read_file(const char *path, size_t limit_bytes, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *limit = NULL;
	FILE *file = fopen(path, "re");
	char block[BUFSIZ];
	size_t size = 0;
	int cause;

	while (file && (size = fread(block, 1, sizeof(block), file)) &&
	       text->len + size <= limit_bytes)
		g_string_append_len(text, block, size);
	cause = !file || ferror(file) ? errno : 0;
	if (file)
		fclose(file);
	if (cause || size) {
		limit = g_format_size_full(limit_bytes, G_FORMAT_SIZE_IEC_UNITS);
		g_set_error(error, BPV_ERROR, 0, "%s: %s%s", path,
			    cause ? g_strerror(cause) : "it is larger than ", cause ? "" : limit);
		return NULL;
	}
	if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
		g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
	return g_steal_pointer(&text);
}
