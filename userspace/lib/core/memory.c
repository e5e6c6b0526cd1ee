// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/memory.h"

#include <errno.h>
#include <malloc.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <jansson.h>

#include "core/error.h"

/* Other threads may still run, so no handler of exit() may. */
G_NORETURN static void give_up(const char *cause)
{
	fflush(stdout);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, cause);
	_exit(BPV_ERROR_STATUS);
}

void bpv_no_memory(void)
{
	give_up("out of memory");
}

static void *allocate(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		bpv_no_memory();
	return memory;
}

/* GLib would abort, as it does when it cannot allocate. */
static void on_fatal(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
	give_up(message);
}

/*
 * Under a limit on address space, glibc cannot reserve a heap for each thread, and maps a page for
 * every small block instead. Then even the few bytes that GLib needs to report a failure run out.
 */
static void share_one_heap_if_confined(void)
{
#ifdef M_ARENA_MAX
	struct rlimit limit;

	if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);
#endif
}

void bpv_handle_no_memory(void)
{
	share_one_heap_if_confined();
	json_set_alloc_funcs(allocate, free);
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal, NULL);
}

void bpv_memory_share_heap(void)
{
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
#endif
}

void bpv_memory_trim(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}

/* An exclusive pool starts its threads now. A shared one that cannot would wait for ever. */
GThreadPool *bpv_pool_new(GFunc run, void *data, size_t jobs)
{
	GThreadPool *pool =
		g_thread_pool_new(run, data, CLAMP(jobs, 1, g_get_num_processors()), TRUE, NULL);

	if (!pool || !g_thread_pool_get_num_threads(pool))
		bpv_no_memory();
	return pool;
}
