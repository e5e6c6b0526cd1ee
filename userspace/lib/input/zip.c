// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "input/unpack.h"

#define BLOCK_BYTES (1 << 16)
#define MAX_TEXT_BYTES (1 << 16)
/* Members can only be read in their order. Parts that are sorted as text take a pass a digit. */
#define MAX_PASSES 32

struct bpv_zip {
	struct bpv_stream stream;
	struct bpv_input *input;
	int fd, copy_fd;
	uint64_t packed, unpacked;
	GPtrArray *names;
	struct archive *archive;
	size_t passes;

	char *name;
	size_t parts, opened;
};

static bool copy_input(struct bpv_zip *zip, GError **error)
{
	struct bpv_input *input = zip->input;

	zip->fd = zip->copy_fd = bpv_open_scratch_file();
	while (bpv_input_fill(input, 1, error)) {
		ssize_t done;

		if (!bpv_input_held(input))
			return true;
		done = zip->fd < 0 ? -1 : write(zip->fd, input->next, bpv_input_held(input));
		if (done < 0)
			return bpv_scratch_file_failed(error);
		input->next += done;
	}
	return false;
}

static bool start_pass(struct bpv_zip *zip, GError **error)
{
	if (++zip->passes > MAX_PASSES)
		return bpv_fail(error, "its members are out of order");
	archive_read_free(zip->archive);
	zip->archive = archive_read_new();
	archive_read_support_format_zip_seekable(zip->archive);
	return (!lseek(zip->fd, 0, SEEK_SET) &&
		!archive_read_open_fd(zip->archive, zip->fd, BLOCK_BYTES)) ||
	       bpv_archive_failed(zip->archive, "ZIP", error);
}

/* Sets *@name to that of the next member, or to NULL after the last. */
static bool next_member(struct bpv_zip *zip, const char **name, GError **error)
{
	struct archive_entry *entry;
	int result = archive_read_next_header(zip->archive, &entry);

	if (result < ARCHIVE_WARN)
		return bpv_archive_failed(zip->archive, "ZIP", error);
	*name = result == ARCHIVE_EOF ? NULL : archive_entry_pathname(entry) ?: "";
	return true;
}

static bool find_member(struct bpv_zip *zip, const char *wanted, GError **error)
{
	const char *name = NULL;

	for (int pass = 0; pass < 2; pass++) {
		if (pass && !start_pass(zip, error))
			return false;
		do {
			if (!next_member(zip, &name, error))
				return false;
		} while (name && strcmp(name, wanted) != 0);
		if (name)
			return true;
	}
	return bpv_fail(error, "its member '%s' is missing", wanted);
}

static ssize_t read_member(struct bpv_zip *zip, void *to, size_t most, GError **error)
{
	la_ssize_t got = archive_read_data(zip->archive, to, most);

	if (got < 0) {
		bpv_archive_failed(zip->archive, "ZIP", error);
		return -1;
	}
	zip->unpacked += got;
	return bpv_check_unpacked(zip->unpacked, zip->packed, error) ? got : -1;
}

struct bpv_zip *bpv_zip_open(struct bpv_input *input, GError **error)
{
	g_autoptr(bpv_zip) zip = g_new0(struct bpv_zip, 1);
	const char *name = NULL;

	zip->input = input;
	zip->fd = input->fd;
	zip->copy_fd = -1;
	zip->names = g_ptr_array_new_with_free_func(g_free);
	if (zip->fd < 0 && !copy_input(zip, error))
		return NULL;
	zip->packed = input->fd < 0 ? input->stream->stored : (uint64_t)lseek(zip->fd, 0, SEEK_END);
	if (!start_pass(zip, error))
		return NULL;
	while (next_member(zip, &name, error)) {
		if (!name)
			return start_pass(zip, error) ? g_steal_pointer(&zip) : NULL;
		g_ptr_array_add(zip->names, g_strdup(name));
	}
	return NULL;
}

void bpv_zip_free(struct bpv_zip *zip)
{
	if (!zip)
		return;
	archive_read_free(zip->archive);
	if (zip->copy_fd >= 0)
		close(zip->copy_fd);
	bpv_input_free(zip->input);
	g_ptr_array_unref(zip->names);
	g_free(zip->name);
	g_free(zip);
}

size_t bpv_zip_count(const struct bpv_zip *zip, const char *prefix)
{
	size_t count = 0;

	for (size_t i = 0; i < zip->names->len; i++)
		count += g_str_has_prefix(zip->names->pdata[i], prefix);
	return count;
}

char *bpv_zip_read_text(struct bpv_zip *zip, const char *name, GError **error)
{
	g_autofree char *text = g_malloc0(MAX_TEXT_BYTES + 1);
	size_t length = 0;
	ssize_t got;

	if (!find_member(zip, name, error))
		return NULL;
	while ((got = read_member(zip, text + length, MAX_TEXT_BYTES + 1 - length, error)) > 0) {
		length += got;
		if (length > MAX_TEXT_BYTES) {
			(void)bpv_fail(error, "its member '%s' is longer than %d bytes", name,
				       MAX_TEXT_BYTES);
			return NULL;
		}
	}
	return got ? NULL : g_steal_pointer(&text);
}

static ssize_t read_parts(struct bpv_stream *stream, void *to, size_t most, GError **error)
{
	struct bpv_zip *zip = (struct bpv_zip *)stream;
	ssize_t got = zip->opened ? read_member(zip, to, most, error) : 0;

	while (!got && zip->opened < MAX(zip->parts, 1)) {
		g_autofree char *part = g_strdup_printf("%s%zu", zip->name, ++zip->opened);

		got = find_member(zip, zip->parts ? part : zip->name, error) ?
			      read_member(zip, to, most, error) :
			      -1;
	}
	return got;
}

static void free_stream(struct bpv_stream *stream)
{
	bpv_zip_free((struct bpv_zip *)stream);
}

struct bpv_input *bpv_zip_unpack(struct bpv_zip *zip, const char *name, size_t parts)
{
	zip->stream = (struct bpv_stream){ read_parts, .free = free_stream };
	zip->name = g_strdup(name);
	zip->parts = parts;
	return bpv_input_new(&zip->stream);
}
