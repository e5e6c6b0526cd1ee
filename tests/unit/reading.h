/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Recordings held in memory, for the tests of the readers and of extraction. */
#ifndef UNIT_READING_H
#define UNIT_READING_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "input/recording.h"

/* A regular file that needs no cleaning up on disk. */
typedef struct {
	int fd;
	char name[32];
} memory_file;

static inline memory_file memory_file_new(const void *bytes, size_t size)
{
	memory_file file = { .fd = memfd_create("recording", 0) };

	assert_int_equal(write(file.fd, bytes, size), size);
	g_snprintf(file.name, sizeof(file.name), "/proc/self/fd/%d", file.fd);
	return file;
}

static inline void memory_file_clear(memory_file *file)
{
	close(file->fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(memory_file, memory_file_clear)

/* All that a recording gave, with NaN in its gaps. */
typedef struct samples {
	GArray *values;
	struct bpv_signal signal;
	GError *error;
} samples;

static inline void samples_clear(samples *read)
{
	g_clear_pointer(&read->values, g_array_unref);
	g_clear_error(&read->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(samples, samples_clear)

static inline float sample(const samples *read, size_t index)
{
	return g_array_index(read->values, float, index);
}

static inline samples read_files(char *const *names, const struct bpv_read_options *options)
{
	const struct bpv_read_options defaults = { 0 };
	samples read = { .values = g_array_new(FALSE, FALSE, sizeof(float)) };
	g_autoptr(bpv_recording) recording =
		bpv_recording_open(&names, options ?: &defaults, &read.error);
	struct bpv_block block;

	while (recording && bpv_recording_read(recording, &block, &read.error) && block.count) {
		for (uint64_t i = 0; i < block.gap; i++)
			g_array_append_val(read.values, (float){ NAN });
		g_array_append_vals(read.values, block.samples, block.count);
		read.signal = *bpv_recording_signal(recording);
	}
	return read;
}

static inline samples read_bytes(const void *bytes, size_t size,
				 const struct bpv_read_options *options)
{
	g_auto(memory_file) file = memory_file_new(bytes, size);

	return read_files((char *[]){ file.name, NULL }, options);
}

static inline samples read_text(const char *text)
{
	return read_bytes(text, strlen(text), NULL);
}

static inline void assert_no_error(const samples *read)
{
	if (read->error)
		fail_msg("%s", read->error->message);
}

static inline void assert_error(const samples *read, const char *words)
{
	if (!read->error || !strstr(read->error->message, words))
		fail_msg("expected \"%s\", got \"%s\"", words,
			 read->error ? read->error->message : "no error");
}

#endif
