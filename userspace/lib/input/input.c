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

struct file {
	struct bpv_stream stream;
	int fd;
	int64_t size; /* of a regular file, or else 0 */
	const char *name;
	void (*progress)(const char *name, double share);
};

static void move_to(struct file *file, uint64_t offset)
{
	file->stream.stored = offset;
	if (file->progress && file->size)
		file->progress(file->name, (double)offset / file->size);
}

static ssize_t read_file(struct bpv_stream *stream, void *to, size_t most, GError **error)
{
	struct file *file = (struct file *)stream;
	ssize_t got = BPV_RETRY_EINTR(read(file->fd, to, most));

	if (got < 0) {
		(void)bpv_fail(error, "%s", g_strerror(errno));
		return -1;
	}
	move_to(file, stream->stored + got);
	return got;
}

static void free_file(struct bpv_stream *stream)
{
	struct file *file = (struct file *)stream;

	if (file->progress)
		file->progress(file->name, 1);
	close(file->fd);
	g_free(file);
}

struct bpv_input *bpv_input_new(struct bpv_stream *stream)
{
	struct bpv_input *input = g_new0(struct bpv_input, 1);

	input->stream = stream;
	input->fd = -1;
	input->next = input->end = input->buffer = g_malloc(BUFFER_BYTES + sizeof(uint64_t));
	return input;
}

struct bpv_input *bpv_input_open(const char *name, const struct bpv_read_options *options,
				 GError **error)
{
	int fd = strcmp(name, "-") ? open(name, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct bpv_input *input;
	struct stat status;
	struct file *file;

	if (fd < 0) {
		(void)bpv_fail(error, "%s", g_strerror(errno));
		return NULL;
	}
	file = g_new(struct file, 1);
	*file = (struct file){ { read_file, .free = free_file }, fd, 0, name, options->progress };
	input = bpv_input_new(&file->stream);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && !lseek(fd, 0, SEEK_CUR)) {
		file->size = status.st_size;
		input->fd = fd;
	}
	return input;
}

void bpv_input_free(struct bpv_input *input)
{
	if (!input)
		return;
	if (input->decoder) {
		g_iconv_close(input->decoder);
		g_string_free(input->encoded, TRUE);
	}
	input->stream->free(input->stream);
	g_clear_error(&input->failure);
	g_free(input->buffer);
	g_free(input);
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
		got = input->failure ? -1 :
				       input->stream->read(input->stream, input->end, READ_BYTES,
							   &input->failure);
		if (got < 0)
			return bpv_fail(error, "%s", input->failure->message);
		input->end += got;
		input->ended = !got;
		if (input->decoder && !decode(input, got, error))
			return false;
	}
	return true;
}

bool bpv_input_seek(struct bpv_input *input, uint64_t offset)
{
	if (lseek(input->fd, offset, SEEK_SET) < 0)
		return false;
	move_to((struct file *)input->stream, offset);
	input->next = input->end;
	input->ended = false;
	return true;
}

bool bpv_input_skip(struct bpv_input *input, uint64_t bytes)
{
	while (bytes && bpv_input_fill(input, 1, NULL) && bpv_input_held(input)) {
		size_t taken = MIN(bytes, bpv_input_held(input));

		input->next += taken;
		bytes -= taken;
	}
	return !bytes;
}

bool bpv_input_starts_with(const struct bpv_input *input, const char *mark)
{
	return bpv_input_held(input) >= strlen(mark) && !memcmp(input->next, mark, strlen(mark));
}

bool bpv_input_start_text(struct bpv_input *input, GError **error)
{
	static const char utf8_mark[] = "\xef\xbb\xbf";

	if (!bpv_input_fill(input, strlen(utf8_mark), error))
		return false;
	if (bpv_input_starts_with(input, utf8_mark))
		input->next += strlen(utf8_mark);
	if (!bpv_input_starts_with(input, "\xff\xfe") && !bpv_input_starts_with(input, "\xfe\xff"))
		return true;
	input->decoder = g_iconv_open("UTF-8", "UTF-16");
	input->encoded = g_string_new(NULL);
	return decode(input, bpv_input_held(input), error);
}

int bpv_open_scratch_file(void)
{
	g_autofree char *path = NULL;
	int fd = g_file_open_tmp("bpv-XXXXXX", &path, NULL);

	if (fd >= 0)
		unlink(path);
	return fd;
}

bool bpv_scratch_file_failed(GError **error)
{
	return bpv_fail(error, "cannot keep a copy in %s: %s", g_get_tmp_dir(), g_strerror(errno));
}
