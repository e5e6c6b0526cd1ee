// SPDX-License-Identifier: GPL-2.0
#include <compat/cleanup.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>

#include "memory.h"

static unsigned int memory_limit_mb;
module_param(memory_limit_mb, uint, 0644);
MODULE_PARM_DESC(memory_limit_mb, "The most memory for samples, in MiB (0: half of the kernel's)");

static DEFINE_MUTEX(total_lock);
static u64 total_bytes;

static u64 limit_bytes(void)
{
	struct sysinfo info;

	si_meminfo(&info);
	return (u64)READ_ONCE(memory_limit_mb) * SZ_1M ?:
	       (u64)(info.totalram - info.totalhigh) * info.mem_unit / 2;
}

int bpv_memory_reserve(size_t *reserved, u64 bytes)
{
	u64 limit = min_t(u64, limit_bytes(), SIZE_MAX);

	guard(mutex)(&total_lock);
	if (bytes > *reserved && total_bytes - *reserved + bytes > limit)
		return -ENOSPC;
	total_bytes += bytes - *reserved;
	*reserved = bytes;
	return 0;
}
