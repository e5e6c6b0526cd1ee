// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/json.h"

#include <math.h>
#include <stdio.h>

json_t *bpv_json_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *bpv_json_text(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return json_string(valid);
}

json_t *bpv_json_floats(const float *values, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, bpv_json_number(values[i]));
	return array;
}

bool bpv_json_read_floats(const json_t *array, float *values, size_t count)
{
	if (!json_is_array(array) || json_array_size(array) != count)
		return false;
	for (size_t i = 0; i < count; i++) {
		const json_t *number = json_array_get(array, i);

		values[i] = json_number_value(number);
		if (!json_is_number(number) || !isfinite(values[i]))
			return false;
	}
	return true;
}

static void swap_if_big_endian(void *data, size_t count)
{
	guint32 *words = data;

	for (size_t i = 0; i < count; i++)
		words[i] = GUINT32_TO_LE(words[i]);
}

json_t *bpv_json_pack_floats(const float *values, size_t count)
{
	g_autofree void *copy = g_memdup2(values, count * sizeof(float));
	g_autofree char *text = NULL;

	swap_if_big_endian(copy, count);
	text = g_base64_encode(copy, count * sizeof(float));
	return json_string_nocheck(text);
}

float *bpv_json_unpack_floats(const json_t *string, float most, size_t *count)
{
	gsize size;
	g_autofree float *values = (void *)g_base64_decode(json_string_value(string) ?: "", &size);

	*count = size / sizeof(float);
	swap_if_big_endian(values, *count);
	for (size_t i = 0; i < *count; i++) {
		if (fabsf(values[i]) > most)
			return NULL;
	}
	return size && size % sizeof(float) == 0 ? g_steal_pointer(&values) : NULL;
}

void bpv_json_print(const json_t *value)
{
	json_dumpf(value, stdout, JSON_COMPACT | JSON_REAL_PRECISION(12));
	putchar('\n');
	fflush(stdout);
}
