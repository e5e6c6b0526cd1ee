/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What happens when memory runs out: one line on standard error, and exit status 2. */
#ifndef BPV_CORE_MEMORY_H
#define BPV_CORE_MEMORY_H

#include <glib.h>

/* Call it first. GLib would abort, and jansson would leave values out. */
void bpv_handle_no_memory(void);

G_NORETURN void bpv_no_memory(void);

/* Has all threads use one heap, so that bpv_memory_trim() can give back what a worker used. */
void bpv_memory_share_heap(void);

/* Gives free memory back to the system. Only glibc has to be asked. */
void bpv_memory_trim(void);

/* A pool with a thread for each processor, or for each of so many @jobs, or as many as fit. */
GThreadPool *bpv_pool_new(GFunc run, void *data, size_t jobs);

#endif
