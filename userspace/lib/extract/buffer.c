// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/buffer.h"

#include <math.h>
#include <string.h>

void bpv_buffer_open(struct bpv_buffer *buffer, struct bpv_boot *boot, uint64_t factor)
{
	*buffer = (struct bpv_buffer){ .boot = boot, .factor = factor };
}

/* Makes room for @count more samples, and returns the first. */
static float *grow(struct bpv_buffer *buffer, size_t count)
{
	struct bpv_boot *boot = buffer->boot;

	if (boot->count + count > buffer->capacity) {
		buffer->capacity = MAX(boot->count + count, 2 * buffer->capacity);
		boot->samples = g_renew(float, boot->samples, buffer->capacity);
	}
	boot->count += count;
	return boot->samples + boot->count - count;
}

void bpv_buffer_append(struct bpv_buffer *buffer, const float *samples, uint64_t count)
{
	if (buffer->factor == 1 && samples && count) {
		memcpy(grow(buffer, count), samples, count * sizeof(*samples));
		return;
	}
	while (count) {
		uint64_t taken = MIN(count, buffer->factor - buffer->summed);
		double sum = samples ? buffer->sum : NAN;

		for (uint64_t i = 0; samples && i < taken; i++)
			sum += *samples++;
		buffer->sum = sum;
		buffer->summed += taken;
		count -= taken;
		if (buffer->summed == buffer->factor) {
			*grow(buffer, 1) = sum / buffer->factor;
			buffer->sum = 0;
			buffer->summed = 0;
		}
	}
}

struct bpv_boot *bpv_buffer_close(struct bpv_buffer *buffer, uint64_t count, enum bpv_boot_end end)
{
	struct bpv_boot *boot = g_steal_pointer(&buffer->boot);

	boot->count = MIN(boot->count, MAX(count / buffer->factor, boot->edge));
	boot->samples = g_renew(float, boot->samples, boot->count);
	boot->end = end;
	return boot;
}

struct bpv_boot *bpv_buffer_peek(const struct bpv_buffer *buffer)
{
	struct bpv_boot *copy = bpv_boot_copy(buffer->boot);

	copy->end = BPV_BOOT_OPEN;
	return copy;
}

void bpv_boot_average(struct bpv_boot *boot, uint64_t factor)
{
	g_autofree float *samples = g_steal_pointer(&boot->samples);
	size_t skipped = boot->edge % factor, count = boot->count - skipped;
	struct bpv_buffer buffer;

	boot->count = 0;
	boot->edge /= factor;
	boot->rate_hz /= factor;
	bpv_buffer_open(&buffer, boot, factor);
	bpv_buffer_append(&buffer, samples + skipped, count);
	bpv_buffer_close(&buffer, count, boot->end);
}
