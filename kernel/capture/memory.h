/* SPDX-License-Identifier: GPL-2.0 */
/* The limit on what all taps and watches together may take. */
#ifndef BPV_MEMORY_H
#define BPV_MEMORY_H

#include <linux/types.h>

#define BPV_MEMORY_REFUSAL \
	"that needs more memory than bpv's memory_limit_mb: shorten the window or average more"

/* Changes a caller's share from *@reserved to @bytes. Only growth can fail, with -ENOSPC. */
int bpv_memory_reserve(size_t *reserved, u64 bytes);

#endif
