/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reads a console log with a time on its lines, or a list of times and names in either order. */
#ifndef BPV_MODEL_CONSOLE_H
#define BPV_MODEL_CONSOLE_H

#include "detect/model.h"

/*
 * Both give a new array of struct bpv_place, of which there is at least one. @edge is the log's time
 * at power-on, written as the log would, or NULL for zero.
 */
GArray *bpv_console_parse(const char *bytes, size_t size, const char *edge, GError **error);
GArray *bpv_console_read(const char *path, const char *edge, GError **error);

/* Whether the names of the two files differ only in their folders and endings. */
bool bpv_console_is_of(const char *log_path, const char *recording_path);

#endif
