/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CORE_FILE_H
#define BPV_CORE_FILE_H

#include <glib.h>

/*
 * All of a file or pipe, less UTF-8's byte order mark. Unlike g_file_get_contents(), it gives up
 * beyond @limit_bytes. Errors name the path.
 */
GString *bpv_read_file(const char *path, size_t limit_bytes, GError **error);

#endif
