// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/parallel.h"

#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "input/csv/scan.h"

/* The reader goes on alone for so long at the start, and after each row that needs thought. */
#define ALONE_BYTES (4 << 20)
#define PIECE_BYTES (1 << 18)
#define PIECE_ROWS (PIECE_BYTES / 4)
/* A piece has the lines that end in it. The first starts within so many bytes before it. */
#define OVERLAP_BYTES 1024
#define MAX_THREADS 4
#define PIECES (2 * MAX_THREADS)

struct piece {
	uint64_t offset;
	gint waiting; /* until a thread takes it on */
	GAsyncQueue *done; /* gets the piece itself once it is scanned */
	uint64_t from, to; /* the offsets of the rows that were scanned */
	size_t count;
	char text[OVERLAP_BYTES + PIECE_BYTES + sizeof(uint64_t)];
	double times_s[PIECE_ROWS];
	float values[PIECE_ROWS];
};

struct bpv_parallel {
	const struct bpv_layout *layout;
	struct bpv_input *input;
	GThreadPool *pool;
	struct piece *pieces;
	uint64_t alone_until, next_offset;
	size_t started, finished; /* counts of pieces */
	struct piece *piece; /* the last that was finished, if its rows follow on */
	size_t taken;
};

/* Does nothing if another thread came first. */
static void scan_piece(void *job, void *data)
{
	const struct bpv_parallel *parallel = data;
	struct piece *piece = job;
	uint64_t base;
	ssize_t got;
	char *at;

	if (!g_atomic_int_compare_and_exchange(&piece->waiting, TRUE, FALSE))
		return;
	base = piece->offset - OVERLAP_BYTES;
	got = pread(parallel->input->fd, piece->text, OVERLAP_BYTES + PIECE_BYTES, base);
	at = got > OVERLAP_BYTES ? memrchr(piece->text, '\n', OVERLAP_BYTES) : NULL;
	piece->count = 0;
	if (at) {
		at++;
		piece->from = base + (at - piece->text);
		piece->count = bpv_scan_rows(parallel->layout, &at, piece->text + got,
					     piece->times_s, piece->values, PIECE_ROWS);
		piece->to = base + (at - piece->text);
	}
	g_async_queue_push(piece->done, piece);
}

struct bpv_parallel *bpv_parallel_new(const struct bpv_layout *layout, struct bpv_input *input)
{
	struct bpv_parallel *parallel = g_new(struct bpv_parallel, 1);

	*parallel = (struct bpv_parallel){ layout, input, .alone_until = ALONE_BYTES };
	return parallel;
}

/* The reader scans too, so that it seldom waits for a thread on a busy machine. */
static struct piece *finish_piece(struct bpv_parallel *parallel)
{
	size_t next = parallel->finished++;
	GAsyncQueue *done = parallel->pieces[next % PIECES].done;

	for (; next < parallel->started && g_async_queue_length(done) <= 0; next++)
		scan_piece(&parallel->pieces[next % PIECES], parallel);
	return g_async_queue_pop(done);
}

void bpv_parallel_free(struct bpv_parallel *parallel)
{
	if (parallel && parallel->pool) {
		g_thread_pool_free(parallel->pool, TRUE, TRUE);
		for (size_t i = 0; i < PIECES; i++)
			g_async_queue_unref(parallel->pieces[i].done);
		g_free(parallel->pieces);
	}
	g_free(parallel);
}

static void start_pieces(struct bpv_parallel *parallel, uint64_t offset)
{
	if (!parallel->pool) {
		parallel->pool = bpv_pool_new(scan_piece, parallel,
					      MIN(g_get_num_processors(), MAX_THREADS) - 1);
		parallel->pieces = g_new0(struct piece, PIECES);
		for (size_t i = 0; i < PIECES; i++)
			parallel->pieces[i].done = g_async_queue_new();
	}
	if (parallel->started == parallel->finished)
		parallel->next_offset = offset;
	while (parallel->started < parallel->finished + PIECES) {
		struct piece *piece = &parallel->pieces[parallel->started++ % PIECES];

		piece->offset = parallel->next_offset;
		parallel->next_offset += PIECE_BYTES;
		g_atomic_int_set(&piece->waiting, TRUE);
		g_thread_pool_push(parallel->pool, piece, NULL);
	}
}

/* The piece that starts where the input is, which then moves past its rows; or NULL. */
static struct piece *next_piece(struct bpv_parallel *parallel)
{
	struct bpv_input *input = parallel->input;
	uint64_t offset = input->fd >= 0 && !input->decoder ? bpv_input_tell(input) : 0;
	struct piece *piece;

	if (offset < parallel->alone_until || (!parallel->pool && g_get_num_processors() == 1))
		return NULL;
	start_pieces(parallel, offset);
	piece = finish_piece(parallel);
	if (piece->count && piece->from == offset && bpv_input_seek(input, piece->to))
		return piece;
	while (parallel->finished < parallel->started)
		finish_piece(parallel);
	parallel->alone_until = offset + ALONE_BYTES;
	return NULL;
}

bool bpv_parallel_take(struct bpv_parallel *parallel, struct bpv_readings *readings)
{
	if (!parallel->piece || parallel->taken == parallel->piece->count) {
		parallel->piece = next_piece(parallel);
		parallel->taken = 0;
	}
	if (!parallel->piece)
		return false;
	readings->values = parallel->piece->values + parallel->taken;
	readings->times_s = parallel->piece->times_s + parallel->taken;
	readings->count = MIN(parallel->piece->count - parallel->taken, BPV_BLOCK_READINGS);
	parallel->taken += readings->count;
	return true;
}
