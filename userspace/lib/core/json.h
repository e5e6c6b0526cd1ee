/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CORE_JSON_H
#define BPV_CORE_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The string at @key of any object, or NULL. It lives as long as the object. */
static inline const char *bpv_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* The integer at @key of any object, or 0. */
static inline int64_t bpv_integer_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* The number at @key of any object, or @otherwise. */
static inline double bpv_number_at(const json_t *object, const char *key, double otherwise)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : otherwise;
}

static inline bool bpv_flag_at(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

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
