/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The members of a ZIP file, unpacked as they are read. */
#ifndef BPV_INPUT_ZIP_H
#define BPV_INPUT_ZIP_H

#include "input/input.h"

struct bpv_zip;

/* Takes over @input, also on failure. Unless it is a regular file, it is copied to $TMPDIR. */
struct bpv_zip *bpv_zip_open(struct bpv_input *input, GError **error);
void bpv_zip_free(struct bpv_zip *zip);

typedef struct bpv_zip bpv_zip;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_zip, bpv_zip_free)

/* How many members have a name that starts so. */
size_t bpv_zip_count(const struct bpv_zip *zip, const char *prefix);

/* All of a small member, with a NUL after it. The caller frees it. */
char *bpv_zip_read_text(struct bpv_zip *zip, const char *name, GError **error);

/*
 * Takes over @zip, and gives the member of that @name; or, if there are @parts, the members that
 * have the numbers from 1 to @parts after it, in a row.
 */
struct bpv_input *bpv_zip_unpack(struct bpv_zip *zip, const char *name, size_t parts);

#endif
