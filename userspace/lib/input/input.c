// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"

/* Small enough to stay in the processor's cache until it is parsed. */
#define READ_BYTES (1 << 16)
/* UTF-8 takes at most twice the bytes of UTF-16. */
#define BUFFER_BYTES (BPV_INPUT_BYTES + 4 * READ_BYTES)

struct bpv_input *bpv_input_open(const char *name, const struct bpv_read_options *options,
				 GError **error)
{
	int fd = strcmp(name, "-") ? open(name, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct bpv_input *input;
	struct stat status;

	if (fd < 0) {
		(void)bpv_fail(error, "%s", g_strerror(errno));
		return NULL;
	}
	input = g_new0(struct bpv_input, 1);
	input->fd = fd;
	input->size = !fstat(fd, &status) && S_ISREG(status.st_mode) ? status.st_size : -1;
	input->buffer = g_malloc(BUFFER_BYTES + 1);
	input->next = input->buffer;
	input->end = input->buffer;
	input->name = name;
	input->progress = options->progress;
	return input;
}

void bpv_input_free(struct bpv_input *input)
{
	if (!input)
		return;
	if (input->progress)
		input->progress(input->name, 1);
	if (input->decoder) {
		g_iconv_close(input->decoder);
		g_string_free(input->encoded, TRUE);
	}
	close(input->fd);
	g_free(input->buffer);
	g_free(input);
}

void bpv_input_show_progress(const struct bpv_input *input)
{
	if (input->progress && input->size > 0)
		input->progress(input->name, (double)lseek(input->fd, 0, SEEK_CUR) / input->size);
}

/* Replaces the last @fresh bytes with their UTF-8. */
static bool decode(struct bpv_input *input, size_t fresh, GError **error)
{
	GString *encoded = input->encoded;
	size_t left, room;
	char *from;

	input->end -= fresh;
	g_string_append_len(encoded, input->end, fresh);
	from = encoded->str;
	left = encoded->len;
	room = input->buffer + BUFFER_BYTES - input->end;
	if (g_iconv(input->decoder, &from, &left, &input->end, &room) == (size_t)-1 &&
	    (errno != EINVAL || input->ended))
		return bpv_fail(error, "the UTF-16 text is damaged or cut short");
	g_string_erase(encoded, 0, from - encoded->str);
	return true;
}

bool bpv_input_fill(struct bpv_input *input, size_t bytes, GError **error)
{
	while (bpv_input_held(input) < bytes && !input->ended) {
		size_t held = bpv_input_held(input);
		ssize_t got;

		if (input->next != input->buffer)
			input->next = memmove(input->buffer, input->next, held);
		input->end = input->next + held;
		got = BPV_RETRY_EINTR(read(input->fd, input->end, READ_BYTES));
		if (got < 0)
			return bpv_fail(error, "%s", g_strerror(errno));
		input->end += got;
		input->ended = !got;
		if (input->decoder && !decode(input, got, error))
			return false;
		bpv_input_show_progress(input);
	}
	return true;
}

static bool starts_with(const struct bpv_input *input, const char *mark)
{
	return bpv_input_held(input) >= strlen(mark) && !memcmp(input->next, mark, strlen(mark));
}

bool bpv_input_start_text(struct bpv_input *input, GError **error)
{
	static const char utf8_mark[] = "\xef\xbb\xbf";

	if (!bpv_input_fill(input, strlen(utf8_mark), error))
		return false;
	if (starts_with(input, utf8_mark))
		input->next += strlen(utf8_mark);
	if (!starts_with(input, "\xff\xfe") && !starts_with(input, "\xfe\xff"))
		return true;
	input->decoder = g_iconv_open("UTF-8", "UTF-16");
	input->encoded = g_string_new(NULL);
	return decode(input, bpv_input_held(input), error);
}
