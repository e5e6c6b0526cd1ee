/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Compact, lossless and checksummed forms, for the store and the wire. The caller frees all. */
#ifndef BPV_STORE_PACK_H
#define BPV_STORE_PACK_H

#include "core/boot.h"
#include "core/json.h"

/* Nothing unpacks to more than this. */
#define BPV_MAX_UNPACKED_BYTES (256u << 20)

GBytes *bpv_boot_pack(const struct bpv_boot *boot);

/* Trusts nothing in @packed. */
struct bpv_boot *bpv_boot_unpack(GBytes *packed, const char *name, GError **error);

GBytes *bpv_json_pack(const json_t *value);
json_t *bpv_json_unpack(GBytes *packed, GError **error);

/* For carrying bytes in JSON, as base64. What is not a string gives no bytes. */
json_t *bpv_json_from_bytes(GBytes *bytes);
GBytes *bpv_json_to_bytes(const json_t *text);

#endif
