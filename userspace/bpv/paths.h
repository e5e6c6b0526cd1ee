/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The files that the bench commands are given, and those that they write. */
#ifndef BPV_PATHS_H
#define BPV_PATHS_H

#include <stdbool.h>

#include <glib.h>

/* An empty list of names, whose pdata is always NULL-terminated. */
GPtrArray *bpv_names_new(void);

/*
 * Adds the recordings that @argument stands for: a folder's files or a pattern's matches, in the
 * order of their names and numbers, or else @argument itself.
 */
bool bpv_names_add(GPtrArray *names, const char *argument, GError **error);

/* A new list of what all @arguments stand for. Complains of each bad one, and sets *@failed. */
GPtrArray *bpv_names_expand(char *const *arguments, bool *failed);

/* Whether a shell pattern probably gave both: @second follows @first and differs only in digits. */
bool bpv_names_in_series(const char *first, const char *second);

/* The same for two names of one file. The caller frees it. */
char *bpv_file_identity(const char *name);

enum bpv_file_kind {
	BPV_OUTPUT_MODEL,
	BPV_OUTPUT_PAGE
};

/* Fails if writing @path would destroy anything but an earlier output of that @kind. */
bool bpv_check_output(const char *path, enum bpv_file_kind kind, GError **error);

/* Writes @page atomically, and frees it. */
bool bpv_write_page(const char *path, char *page, GError **error);

#endif
