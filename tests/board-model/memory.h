/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The guest's memory, as DMA sees it. */
#ifndef MODEL_MEMORY_H
#define MODEL_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEMORY_REGIONS 8

/* As QEMU's proxy sends it, with a descriptor for each region. */
struct memory_map {
	uint64_t addresses[MEMORY_REGIONS], sizes[MEMORY_REGIONS], offsets[MEMORY_REGIONS];
};

struct memory {
	struct memory_map map;
	int fds[MEMORY_REGIONS];
	size_t count;
};

/* Takes the descriptors. */
void memory_replace(struct memory *memory, const struct memory_map *map, const int *fds,
		    size_t count);

/* False unless it all lies in one region. */
bool memory_write(const struct memory *memory, uint64_t address, const void *data, size_t size);

#endif
