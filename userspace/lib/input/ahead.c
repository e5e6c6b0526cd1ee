// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/ahead.h"

#include <string.h>

#define PIECE_BYTES (1 << 18)
#define PIECES 4

struct piece {
	ssize_t size; /* what the read returned */
	size_t taken;
	uint64_t stored;
	GError *error;
	char bytes[PIECE_BYTES];
};

struct ahead {
	struct bpv_stream stream;
	struct bpv_stream *inner;
	uint64_t count;
	GThread *thread;
	GAsyncQueue *empty, *filled; /* of pieces; the thread stops at any other pointer */
	struct piece *pieces, *piece;
};

static void *fill_pieces(void *data)
{
	struct ahead *ahead = data;
	struct piece *piece;
	ssize_t size = 1;

	while (size > 0 && (piece = g_async_queue_pop(ahead->empty)) != data) {
		size = ahead->inner->read(ahead->inner, piece->bytes, PIECE_BYTES, &piece->error);
		piece->size = size;
		piece->taken = 0;
		piece->stored = ahead->inner->stored;
		g_async_queue_push(ahead->filled, piece);
	}
	return NULL;
}

static void start(struct ahead *ahead)
{
	ahead->pieces = g_new0(struct piece, PIECES);
	for (size_t i = 0; i < PIECES; i++)
		g_async_queue_push(ahead->empty, &ahead->pieces[i]);
	ahead->thread = g_thread_try_new("read-ahead", fill_pieces, ahead, NULL);
}

static ssize_t read_ahead(struct bpv_stream *stream, void *to, size_t most, GError **error)
{
	struct ahead *ahead = (struct ahead *)stream;
	struct piece *piece;
	ssize_t got;

	if (!ahead->pieces && ahead->count > PIECE_BYTES)
		start(ahead);
	if (!ahead->thread) {
		got = ahead->inner->read(ahead->inner, to, most, error);
		ahead->count += MAX(got, 0);
		stream->stored = ahead->inner->stored;
		return got;
	}
	piece = ahead->piece = ahead->piece ?: g_async_queue_pop(ahead->filled);
	stream->stored = piece->stored;
	if (piece->error)
		g_propagate_error(error, g_steal_pointer(&piece->error));
	if (piece->size <= 0)
		return piece->size;
	got = MIN(most, piece->size - piece->taken);
	memcpy(to, piece->bytes + piece->taken, got);
	piece->taken += got;
	if (piece->taken == (size_t)piece->size)
		g_async_queue_push(ahead->empty, g_steal_pointer(&ahead->piece));
	return got;
}

static void free_ahead(struct bpv_stream *stream)
{
	struct ahead *ahead = (struct ahead *)stream;

	if (ahead->thread) {
		g_async_queue_push_front(ahead->empty, ahead);
		g_thread_join(ahead->thread);
	}
	for (size_t i = 0; ahead->pieces && i < PIECES; i++)
		g_clear_error(&ahead->pieces[i].error);
	g_free(ahead->pieces);
	g_async_queue_unref(ahead->empty);
	g_async_queue_unref(ahead->filled);
	ahead->inner->free(ahead->inner);
	g_free(ahead);
}

struct bpv_stream *bpv_read_ahead(struct bpv_stream *stream)
{
	struct ahead *ahead = g_new(struct ahead, 1);

	*ahead = (struct ahead){ { read_ahead, .free = free_ahead },
				 .inner = stream,
				 .empty = g_async_queue_new(),
				 .filled = g_async_queue_new() };
	return &ahead->stream;
}
