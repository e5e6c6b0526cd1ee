/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Compressed files, unpacked as they are read. */
#ifndef BPV_INPUT_UNPACK_H
#define BPV_INPUT_UNPACK_H

#include "input/input.h"

struct archive;

/* These take over @packed. A fault in it shows when the new input is read. */
struct bpv_input *bpv_unpack_gzip(struct bpv_input *packed);
struct bpv_input *bpv_unpack_zstd(struct bpv_input *packed);

/* Fails if @unpacked bytes are more than the limit for so many @packed ones. */
bool bpv_check_unpacked(uint64_t unpacked, uint64_t packed, GError **error);

/* Gives libarchive's error in a file of that @format. Always false. */
bool bpv_archive_failed(struct archive *archive, const char *format, GError **error);

#endif
