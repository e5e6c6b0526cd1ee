// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Everything is one zstd frame. A boot's holds a line of JSON, a palette, and a word for each
 * sample: its rank in the palette or, if that is empty, its bits. Words lie in four planes with one
 * byte of each, less the word before: the high planes are then nearly empty.
 */
#include "store/pack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <zstd.h>

#include "core/error.h"
#include "core/memory.h"
#include "store/palette.h"

#define PACK_VERSION 1
#define COMPRESSION_LEVEL 1 /* a verdict waits for it */
#define PLANES sizeof(uint32_t)
#define MAX_HEADER_BYTES 1024
#define MAX_JSON_BYTES (32u << 20)

static GBytes *compress(const void *data, size_t size)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();
	size_t length = ZSTD_compressBound(size);
	void *packed = g_malloc(length);

	if (!context)
		bpv_no_memory();
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	length = ZSTD_compress2(context, packed, length, data, size);
	/* With room for the worst case, nothing else can go wrong. */
	if (ZSTD_isError(length))
		bpv_no_memory();
	ZSTD_freeCCtx(context);
	return g_bytes_new_take(g_realloc(packed, length), length);
}

static bool decompress(GBytes *packed, size_t limit, char **data, size_t *size, GError **error)
{
	size_t length;
	const void *frame = g_bytes_get_data(packed, &length);
	unsigned long long declared = ZSTD_getFrameContentSize(frame, length);

	if (!declared || declared >= ZSTD_CONTENTSIZE_ERROR)
		return bpv_fail(error, "damaged: not packed by bpv");
	if (declared > limit)
		return bpv_fail(error, "unpacks to %llu bytes; the limit is %zu", declared, limit);
	*data = g_malloc(declared);
	*size = ZSTD_decompress(*data, declared, frame, length);
	return !ZSTD_isError(*size) || bpv_fail(error, "damaged: %s", ZSTD_getErrorName(*size));
}

/* Returns the planes' end. */
static uint8_t *split_planes(const uint32_t *words, size_t count, uint8_t *planes)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t step = words[i] - (i ? words[i - 1] : 0);

		step = step << 1 ^ -(step >> 31); /* the sign goes to the lowest bit */
		for (size_t plane = 0; plane < PLANES; plane++)
			planes[plane * count + i] = step >> 8 * plane;
	}
	return planes + PLANES * count;
}

static void join_planes(const uint8_t *planes, size_t count, uint32_t *words)
{
	uint32_t word = 0;

	for (size_t i = 0; i < count; i++) {
		uint32_t step = 0;

		for (size_t plane = 0; plane < PLANES; plane++)
			step |= (uint32_t)planes[plane * count + i] << 8 * plane;
		word += step >> 1 ^ -(step & 1);
		words[i] = word;
	}
}

GBytes *bpv_boot_pack(const struct bpv_boot *boot)
{
	g_autoptr(json_t) header = json_pack(
		"{si sI sI sf so sI so so sb ss si si so}", "version", PACK_VERSION, "count",
		(json_int_t)boot->count, "edge", (json_int_t)boot->edge, "rate_hz", boot->rate_hz,
		"start_s", bpv_json_number(boot->start_s), "recorded_us",
		(json_int_t)boot->recorded_us, "clip_low", bpv_json_number(boot->clip_low),
		"clip_high", bpv_json_number(boot->clip_high), "rate_changed", boot->rate_changed,
		"unit", bpv_unit_name(boot->unit), "end", boot->end, "trigger", boot->trigger,
		"skipped_s", bpv_json_number(boot->skipped_s));
	g_autofree uint32_t *words = g_memdup2(boot->samples, PLANES * boot->count);
	g_autoptr(GArray) palette = bpv_palette_encode(words, boot->count);
	g_autofree uint8_t *data =
		g_malloc(MAX_HEADER_BYTES + PLANES * (palette->len + boot->count));
	uint8_t *end = data + json_dumpb(header, (char *)data, MAX_HEADER_BYTES, JSON_COMPACT);

	*end++ = '\n';
	end = split_planes((uint32_t *)palette->data, palette->len, end);
	end = split_planes(words, boot->count, end);
	return compress(data, end - data);
}

static bool read_header(json_t *header, struct bpv_boot *boot, GError **error)
{
	int version = bpv_integer_at(header, "version");
	json_int_t count, edge, recorded_us;
	int rate_changed, end, trigger;
	const char *unit;

	if (version > PACK_VERSION)
		return bpv_fail(error, "samples of version %d, but this program reads version %d",
				version, PACK_VERSION);
	if (json_unpack(header, "{sI sI sF sI sb ss si si sF}", "count", &count, "edge", &edge,
			"rate_hz", &boot->rate_hz, "recorded_us", &recorded_us, "rate_changed",
			&rate_changed, "unit", &unit, "end", &end, "trigger", &trigger, "skipped_s",
			&boot->skipped_s) ||
	    count != (json_int_t)boot->count || edge < 0 || edge > count || boot->rate_hz <= 0 ||
	    boot->skipped_s < 0 || !bpv_unit_parse(unit, &boot->unit) || end < 0 ||
	    end > BPV_BOOT_CUT || trigger < 0 || trigger > BPV_TRIGGER_WARM)
		return bpv_fail(error, "damaged: the header does not describe the samples");
	boot->edge = edge;
	boot->recorded_us = recorded_us;
	boot->rate_changed = rate_changed;
	boot->end = end;
	boot->trigger = trigger;
	boot->start_s = bpv_number_at(header, "start_s", NAN);
	boot->clip_low = bpv_number_at(header, "clip_low", NAN);
	boot->clip_high = bpv_number_at(header, "clip_high", NAN);
	return true;
}

static bool read_samples(const uint8_t *planes, size_t levels, struct bpv_boot *boot,
			 GError **error)
{
	g_autofree uint32_t *palette = g_new(uint32_t, levels);
	g_autofree uint32_t *words = g_new(uint32_t, boot->count);

	join_planes(planes, levels, palette);
	join_planes(planes + PLANES * levels, boot->count, words);
	if (levels && !bpv_palette_decode(words, boot->count, palette, levels))
		return bpv_fail(error, "damaged: a sample is not in the palette");
	for (size_t i = 0; i < boot->count; i++)
		memcpy(&boot->samples[i], &words[i], sizeof(*words));
	return true;
}

struct bpv_boot *bpv_boot_unpack(GBytes *packed, const char *name, GError **error)
{
	g_autoptr(bpv_boot) boot = NULL;
	g_autoptr(json_t) header = NULL;
	g_autofree char *data = NULL;
	size_t size, header_size, words, count;
	const char *newline;

	if (!decompress(packed, BPV_MAX_UNPACKED_BYTES, &data, &size, error))
		return NULL;
	newline = memchr(data, '\n', MIN(size, MAX_HEADER_BYTES));
	header_size = newline ? newline + 1 - data : 0;
	header = json_loadb(data, header_size, 0, NULL);
	words = (size - header_size) / PLANES;
	count = MIN((uint64_t)bpv_integer_at(header, "count"), words);
	boot = bpv_boot_new(name, count, 1);
	if (!read_header(header, boot, error) ||
	    !read_samples((uint8_t *)data + header_size, words - count, boot, error))
		return NULL;
	return g_steal_pointer(&boot);
}

GBytes *bpv_json_pack(const json_t *value)
{
	g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

	return compress(text, strlen(text));
}

json_t *bpv_json_unpack(GBytes *packed, GError **error)
{
	g_autofree char *text = NULL;
	json_error_t cause;
	json_t *value;
	size_t size;

	if (!decompress(packed, MAX_JSON_BYTES, &text, &size, error))
		return NULL;
	value = json_loadb(text, size, JSON_DECODE_ANY, &cause);
	if (!value)
		g_set_error(error, BPV_ERROR, 0, "damaged: %s", cause.text);
	return value;
}

json_t *bpv_json_from_bytes(GBytes *bytes)
{
	g_autofree char *text =
		g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

	return json_string_nocheck(text);
}

GBytes *bpv_json_to_bytes(const json_t *text)
{
	size_t size;
	void *data = g_base64_decode(json_is_string(text) ? json_string_value(text) : "", &size);

	return g_bytes_new_take(data, size);
}
