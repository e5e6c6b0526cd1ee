/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The lines of a text input. Their text is the input's, valid until it is read again. */
#ifndef BPV_INPUT_CSV_LINES_H
#define BPV_INPUT_CSV_LINES_H

#include "input/input.h"

#define BPV_HEAD_LINES 512

struct bpv_line {
	const char *text; /* NULL at the end of the input */
	size_t length;
	bool whole; /* it has its newline */
};

struct bpv_lines {
	struct bpv_input *input;
	char newline;
	size_t number; /* of the last one taken */
};

bool bpv_lines_start(struct bpv_lines *lines, struct bpv_input *input, GError **error);

/* Shows up to BPV_HEAD_LINES of the first lines, without taking them. */
bool bpv_lines_peek_head(struct bpv_lines *lines, struct bpv_line *head, size_t *count,
			 GError **error);

bool bpv_lines_take(struct bpv_lines *lines, struct bpv_line *line, GError **error);

/* Whether a line can be taken without waiting for a pipe. */
bool bpv_lines_ready(const struct bpv_lines *lines);

#endif
