// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Enough that a reader that the host holds up loses nothing. */
#define BUFFER_SCANS 65536

int reader_start(struct reader *reader, const char *folder, uint16_t mask)
{
	g_autofree char *name = g_path_get_basename(folder);
	g_autofree char *node = g_build_filename("/dev", name, NULL);
	int ret;

	for (unsigned int channel = 0; channel < BOARD_CHANNELS; channel++) {
		g_autofree char *enable = g_strdup_printf("buffer0/in_voltage%u_en", channel);

		attribute_write(folder, enable, "%d", mask >> channel & 1);
	}
	attribute_write(folder, "buffer0/in_timestamp_en", "1");
	attribute_write(folder, "buffer0/length", "%d", BUFFER_SCANS);
	attribute_write(folder, "current_timestamp_clock", "monotonic");
	ret = attribute_try_write(folder, "buffer0/enable", "1", 1);
	if (ret)
		return ret;
	*reader = (struct reader){ folder, mask, open(node, O_RDONLY | O_CLOEXEC) };
	if (reader->fd < 0)
		give_up("%s: %s", node, g_strerror(errno));
	return 0;
}

void reader_stop(struct reader *reader)
{
	close(reader->fd);
	attribute_write(reader->folder, "buffer0/enable", "0");
}

struct scan *reader_take(struct reader *reader, size_t count)
{
	/* The values are padded so that the timestamp is aligned. */
	size_t words = (__builtin_popcount(reader->mask) + 3) / 4 + 1;
	size_t size = count * words * sizeof(int64_t);
	g_autofree int64_t *data = g_malloc(size);
	struct scan *scans;

	for (ssize_t done = 0, got; done < (ssize_t)size; done += got) {
		got = read(reader->fd, (char *)data + done, size - done);
		if (got <= 0)
			return NULL;
	}
	scans = g_new0(struct scan, count);
	for (size_t i = 0; i < count; i++) {
		const int16_t *value = (const int16_t *)&data[i * words];

		for (unsigned int channel = 0; channel < BOARD_CHANNELS; channel++)
			if (reader->mask >> channel & 1)
				scans[i].values[channel] = *value++;
		scans[i].time_ns = data[(i + 1) * words - 1];
	}
	return scans;
}
