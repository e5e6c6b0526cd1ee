// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "memory.h"

#include <string.h>
#include <unistd.h>

void memory_replace(struct memory *memory, const struct memory_map *map, const int *fds,
		    size_t count)
{
	for (size_t i = 0; i < memory->count; i++)
		close(memory->fds[i]);
	memory->map = *map;
	memcpy(memory->fds, fds, count * sizeof(*fds));
	memory->count = count;
}

bool memory_write(const struct memory *memory, uint64_t address, const void *data, size_t size)
{
	const struct memory_map *map = &memory->map;

	for (size_t i = 0; i < memory->count; i++) {
		uint64_t within = address - map->addresses[i];

		if (within < map->sizes[i] && size <= map->sizes[i] - within)
			return pwrite(memory->fds[i], data, size, map->offsets[i] + within) ==
			       (ssize_t)size;
	}
	return false;
}
