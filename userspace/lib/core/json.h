/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CORE_JSON_H
#define BPV_CORE_JSON_H

#include <stdbool.h>
#include <stddef.h>

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A new number, or null if @value is not finite. */
json_t *bpv_json_number(double value);

/* A new string. Bytes that are not UTF-8, as in some file names, are replaced. */
json_t *bpv_json_text(const char *text);

/* A new array of @count finite numbers. */
json_t *bpv_json_floats(const float *values, size_t count);

/* Copies @array to @values. False unless it holds exactly @count finite numbers. */
bool bpv_json_read_floats(const json_t *array, float *values, size_t count);

/* A new string with @count floats in Base64, little-endian. NaN is kept. */
json_t *bpv_json_pack_floats(const float *values, size_t count);

/* New floats from such a @string, and their *@count. NULL unless each is NaN or within @most of 0. */
float *bpv_json_unpack_floats(const json_t *string, float most, size_t *count);

/* Writes @value as one line to standard output. */
void bpv_json_print(const json_t *value);

#endif
