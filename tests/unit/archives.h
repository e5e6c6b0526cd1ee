/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Packs files in memory, for the tests and the fuzzer of the readers. */
#ifndef UNIT_ARCHIVES_H
#define UNIT_ARCHIVES_H

#include <archive.h>
#include <archive_entry.h>

#include <glib.h>

struct member {
	const char *name;
	const void *bytes;
	size_t size;
};

static inline la_ssize_t append_packed(struct archive *archive, void *packed, const void *bytes,
				       size_t size)
{
	g_string_append_len(packed, bytes, size);
	return size;
}

/* A ZIP file of the @members, which end in one without a name; or with a @filter, the first alone. */
static inline GString *pack(const char *filter, const struct member *members)
{
	struct archive *archive = archive_write_new();
	GString *packed = g_string_new(NULL);

	archive_write_set_format_by_name(archive, filter ? "raw" : "zip");
	if (filter)
		archive_write_add_filter_by_name(archive, filter);
	archive_write_set_bytes_per_block(archive, 0);
	archive_write_open(archive, packed, NULL, append_packed, NULL);
	for (; members->name; members++) {
		struct archive_entry *entry = archive_entry_new();

		archive_entry_set_pathname(entry, members->name);
		archive_entry_set_filetype(entry, AE_IFREG);
		archive_write_header(archive, entry);
		archive_write_data(archive, members->bytes, members->size);
		archive_entry_free(entry);
	}
	archive_write_free(archive);
	return packed;
}

#define ZIP(...) pack(NULL, (struct member[]){ __VA_ARGS__, { 0 } })

#endif
