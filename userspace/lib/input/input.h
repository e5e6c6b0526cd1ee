/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The bytes of a file, a pipe or an archive, through a buffer of fixed size. */
#ifndef BPV_INPUT_INPUT_H
#define BPV_INPUT_INPUT_H

#include <stdint.h>
#include <sys/types.h>

#include "input/options.h"

#define BPV_INPUT_BYTES (1 << 20)

/* Where the bytes come from. It is the first member of each kind. */
struct bpv_stream {
	/* As read(), but it sets @error. */
	ssize_t (*read)(struct bpv_stream *stream, void *to, size_t most, GError **error);
	void (*free)(struct bpv_stream *stream);
	uint64_t stored; /* how many bytes of the file itself it has taken, before any unpacking */
};

/* A reader takes bytes by moving @next towards @end. It may use 8 bytes from @end on. */
struct bpv_input {
	char *next, *end;
	bool ended; /* nothing will follow @end */
	int fd; /* if they are those of a regular file from its start, or else -1 */

	struct bpv_stream *stream;
	GError *failure; /* the stream's, which each later read repeats */
	char *buffer;
	GIConv decoder;
	GString *encoded; /* what @decoder has yet to take */
};

/* Takes over @stream. */
struct bpv_input *bpv_input_new(struct bpv_stream *stream);

/* @name, which may be "-", must outlive it. */
struct bpv_input *bpv_input_open(const char *name, const struct bpv_read_options *options,
				 GError **error);
void bpv_input_free(struct bpv_input *input);

typedef struct bpv_input bpv_input;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_input, bpv_input_free)

static inline size_t bpv_input_held(const struct bpv_input *input)
{
	return input->end - input->next;
}

/* Reads until it holds @bytes, at most BPV_INPUT_BYTES, or has ended. Held bytes may move. */
bool bpv_input_fill(struct bpv_input *input, size_t bytes, GError **error);

/* Takes so many @bytes. False if there are fewer, or they cannot be read. */
bool bpv_input_skip(struct bpv_input *input, uint64_t bytes);

/* For an input that has an @fd and no @decoder: where @next is in the file, and a move from there. */
static inline uint64_t bpv_input_tell(const struct bpv_input *input)
{
	return input->stream->stored - bpv_input_held(input);
}

bool bpv_input_seek(struct bpv_input *input, uint64_t offset);

/* Of the bytes that it holds. */
bool bpv_input_starts_with(const struct bpv_input *input, const char *mark);

/* Takes the byte order mark, if there is one, and gives UTF-8 for the UTF-16 that it announces. */
bool bpv_input_start_text(struct bpv_input *input, GError **error);

/* A new file in $TMPDIR that has no name, or -1. */
int bpv_open_scratch_file(void);

/* For when such a file cannot be made or used, as errno tells. Always false. */
bool bpv_scratch_file_failed(GError **error);

#endif
