/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The bytes of a file or a pipe, through a buffer of fixed size. */
#ifndef BPV_INPUT_INPUT_H
#define BPV_INPUT_INPUT_H

#include "input/options.h"

#define BPV_INPUT_BYTES (1 << 20)

/* A reader takes bytes by moving @next towards @end. It may write one byte at @end. */
struct bpv_input {
	char *next, *end;
	bool ended; /* nothing will follow @end */
	int fd;
	int64_t size; /* of a regular file, or else -1 */
	char *buffer;
	GIConv decoder;
	GString *encoded; /* what @decoder has yet to take */
	const char *name;
	void (*progress)(const char *name, double share);
};

/* @name must outlive it. */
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

/* Takes the byte order mark, if there is one, and gives UTF-8 for the UTF-16 that it announces. */
bool bpv_input_start_text(struct bpv_input *input, GError **error);

/* For a reader that uses @fd itself. */
void bpv_input_show_progress(const struct bpv_input *input);

#endif
