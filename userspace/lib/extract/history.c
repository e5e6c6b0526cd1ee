// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/history.h"

#include <math.h>
#include <string.h>

void bpv_history_grow(struct bpv_history *history, uint64_t count)
{
	history->size += count;
	history->samples = g_renew(float, history->samples, history->size);
}

void bpv_history_add(struct bpv_history *history, const float *samples, uint64_t count)
{
	for (uint64_t i = 0; !samples && i < MIN(count, history->size); i++)
		history->samples[(history->end + i) % history->size] = NAN;
	for (size_t done = 0, taken; samples && done < count; done += taken) {
		size_t at = (history->end + done) % history->size;

		taken = MIN(count - done, history->size - at);
		memcpy(history->samples + at, samples + done, taken * sizeof(*samples));
	}
	history->end += count;
}

void bpv_history_copy(const struct bpv_history *history, uint64_t from, uint64_t to,
		      struct bpv_buffer *buffer)
{
	uint64_t held = history->end - MIN(history->end, history->size);

	if (from < held) {
		bpv_buffer_append(buffer, NULL, MIN(held, to) - from);
		from = held;
	}
	for (uint64_t taken; from < to; from += taken) {
		size_t at = from % history->size;

		taken = MIN(to - from, history->size - at);
		bpv_buffer_append(buffer, history->samples + at, taken);
	}
}
