// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/lines.h"

#include <string.h>

#include "core/error.h"

#define MAX_LINE_BYTES 65536
#define MAX_HEAD_BYTES (BPV_INPUT_BYTES - 2 * MAX_LINE_BYTES)
/* Python on Windows can write this much for one line's end. */
#define LONGEST_END "\r\r\n"

bool bpv_lines_start(struct bpv_lines *lines, struct bpv_input *input, GError **error)
{
	size_t at, left;

	*lines = (struct bpv_lines){ .input = input, .newline = '\n' };
	if (!bpv_input_start_text(input, error))
		return false;
	if (!bpv_input_held(input) && input->ended)
		return bpv_fail(error, "the file is empty");
	for (at = 0; at < MAX_LINE_BYTES; at++) {
		if (!bpv_input_fill(input, at + strlen(LONGEST_END), error))
			return false;
		left = MIN(bpv_input_held(input) - at, strlen(LONGEST_END));
		if (!left || input->next[at] == '\n')
			break;
		if (!input->next[at])
			return bpv_fail(
				error,
				"it is a binary file of a format that bpv does not read; export it as CSV or WAV");
		if (input->next[at] == '\r') {
			lines->newline = memchr(input->next + at, '\n', left) ? '\n' : '\r';
			break;
		}
	}
	return true;
}

/* Finds the line of that @number, which starts at @offset in the input. */
static bool peek(const struct bpv_lines *lines, size_t offset, size_t number, struct bpv_line *line,
		 GError **error)
{
	struct bpv_input *input = lines->input;

	for (;;) {
		size_t held = bpv_input_held(input) - offset;
		const char *start = input->next + offset,
			   *end = memchr(start, lines->newline, held);

		*line = (struct bpv_line){ held ? start : NULL, end ? (size_t)(end - start) : held,
					   end };
		if (line->length > MAX_LINE_BYTES)
			return bpv_fail(error, "line %zu: it is longer than %d bytes", number,
					MAX_LINE_BYTES);
		if (end || input->ended)
			return !memchr(start, '\0', line->length) ||
			       bpv_fail(error,
					"line %zu: NUL bytes: the file is damaged, or not CSV",
					number);
		if (!bpv_input_fill(input, offset + held + 1, error))
			return false;
	}
}

bool bpv_lines_peek_head(struct bpv_lines *lines, struct bpv_line *head, size_t *count,
			 GError **error)
{
	size_t offset = 0;

	for (*count = 0; *count < BPV_HEAD_LINES && offset < MAX_HEAD_BYTES; ++*count) {
		if (!peek(lines, offset, *count + 1, &head[*count], error))
			return false;
		if (!head[*count].text)
			break;
		offset += head[*count].length + head[*count].whole;
	}
	/* Reading on may have moved the bytes. */
	offset = 0;
	for (size_t i = 0; i < *count; offset += head[i++].length + 1)
		head[i].text = lines->input->next + offset;
	return true;
}

bool bpv_lines_take(struct bpv_lines *lines, struct bpv_line *line, GError **error)
{
	if (!peek(lines, 0, ++lines->number, line, error))
		return false;
	lines->input->next += line->length + line->whole;
	return true;
}

bool bpv_lines_ready(const struct bpv_lines *lines)
{
	return memchr(lines->input->next, lines->newline, bpv_input_held(lines->input));
}
