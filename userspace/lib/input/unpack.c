// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/unpack.h"

#include <archive.h>
#include <zlib.h>

#include "core/error.h"
#include "input/ahead.h"

/* Recordings shrink by a factor of 3 to 50. A file that is built to fill a disk shrinks by more. */
#define FREE_MIB 256
#define MAX_RATIO 200

/* Tells zlib to expect gzip's header and trailer. */
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct unpacker {
	struct bpv_stream stream;
	struct bpv_input *packed;
	uint64_t count;

	z_stream zlib;
	bool between_members;

	struct archive *archive;
	bool started;
};

bool bpv_check_unpacked(uint64_t unpacked, uint64_t packed, GError **error)
{
	return unpacked <= ((uint64_t)FREE_MIB << 20) + MAX_RATIO * packed ||
	       bpv_fail(error,
			"it unpacks to more than the limit of %d MiB and %d times its size; "
			"unpack it first if that is right",
			FREE_MIB, MAX_RATIO);
}

bool bpv_archive_failed(struct archive *archive, const char *format, GError **error)
{
	return bpv_fail(error, "the %s data is damaged or cut short: %s", format,
			archive_error_string(archive) ?: "it cannot be unpacked");
}

static ssize_t count_bytes(struct unpacker *unpacker, size_t bytes, GError **error)
{
	unpacker->count += bytes;
	unpacker->stream.stored = unpacker->packed->stream->stored;
	return bpv_check_unpacked(unpacker->count, unpacker->stream.stored, error) ?
		       (ssize_t)bytes :
		       -1;
}

/* libarchive passes over gzip's checksum, and so would turn a damaged file into wrong readings. */
static ssize_t read_gzip(struct bpv_stream *stream, void *to, size_t most, GError **error)
{
	struct unpacker *unpacker = (struct unpacker *)stream;
	struct bpv_input *packed = unpacker->packed;
	z_stream *zlib = &unpacker->zlib;

	zlib->next_out = to;
	zlib->avail_out = most;
	while (zlib->avail_out == most) {
		int result;

		if (!bpv_input_fill(packed, 1, error))
			return -1;
		if (unpacker->between_members && !bpv_input_held(packed))
			break;
		/* A device that stores whole blocks pads the last. */
		if (unpacker->between_members && !*packed->next) {
			packed->next++;
			continue;
		}
		if (unpacker->between_members)
			inflateReset(zlib);
		zlib->next_in = (Bytef *)packed->next;
		zlib->avail_in = bpv_input_held(packed);
		result = inflate(zlib, Z_NO_FLUSH);
		packed->next = (char *)zlib->next_in;
		unpacker->between_members = result == Z_STREAM_END;
		if (result != Z_OK && result != Z_STREAM_END) {
			(void)bpv_fail(error, "the gzip data is damaged or cut short: %s",
				       zlib->msg ?: "it ends early");
			return -1;
		}
	}
	return count_bytes(unpacker, most - zlib->avail_out, error);
}

static la_ssize_t lend_bytes(struct archive *archive, void *data, const void **bytes)
{
	struct bpv_input *packed = data;
	size_t count;

	if (!bpv_input_fill(packed, 1, NULL))
		return ARCHIVE_FATAL;
	*bytes = packed->next;
	count = bpv_input_held(packed);
	packed->next = packed->end;
	return count;
}

static bool start_zstd(struct unpacker *unpacker)
{
	struct archive *archive = unpacker->archive;
	struct archive_entry *entry;

	/* Any other result means that libarchive would run a program for it. */
	unpacker->started = archive_read_support_filter_zstd(archive) == ARCHIVE_OK &&
			    !archive_read_support_format_raw(archive) &&
			    !archive_read_open(archive, unpacker->packed, NULL, lend_bytes, NULL) &&
			    !archive_read_next_header(archive, &entry);
	return unpacker->started;
}

static ssize_t read_zstd(struct bpv_stream *stream, void *to, size_t most, GError **error)
{
	struct unpacker *unpacker = (struct unpacker *)stream;
	la_ssize_t got = unpacker->started || start_zstd(unpacker) ?
				 archive_read_data(unpacker->archive, to, most) :
				 -1;

	if (got >= 0)
		return count_bytes(unpacker, got, error);
	if (unpacker->packed->failure)
		g_propagate_error(error, g_error_copy(unpacker->packed->failure));
	else
		bpv_archive_failed(unpacker->archive, "zstd", error);
	return -1;
}

static void unpacker_free(struct bpv_stream *stream)
{
	struct unpacker *unpacker = (struct unpacker *)stream;

	if (unpacker->archive)
		archive_read_free(unpacker->archive);
	else
		inflateEnd(&unpacker->zlib);
	bpv_input_free(unpacker->packed);
	g_free(unpacker);
}

static struct bpv_input *new_input(struct unpacker *unpacker)
{
	bool regular = unpacker->packed->fd >= 0;

	return bpv_input_new(regular ? bpv_read_ahead(&unpacker->stream) : &unpacker->stream);
}

struct bpv_input *bpv_unpack_gzip(struct bpv_input *packed)
{
	struct unpacker *unpacker = g_new(struct unpacker, 1);

	*unpacker = (struct unpacker){ { read_gzip, .free = unpacker_free }, .packed = packed };
	inflateInit2(&unpacker->zlib, GZIP_WINDOW_BITS);
	return new_input(unpacker);
}

struct bpv_input *bpv_unpack_zstd(struct bpv_input *packed)
{
	struct unpacker *unpacker = g_new(struct unpacker, 1);

	*unpacker = (struct unpacker){ { read_zstd, .free = unpacker_free },
				       .packed = packed,
				       .archive = archive_read_new() };
	return new_input(unpacker);
}
