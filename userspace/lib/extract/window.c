// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/window.h"

#include <math.h>
#include <string.h>

void bpv_window_open(struct bpv_window *window, struct bpv_boot *boot, uint64_t factor)
{
	*window = (struct bpv_window){ .boot = boot, .factor = factor };
}

/* Makes room for @count more samples, and returns the first. */
static float *grow(struct bpv_window *window, size_t count)
{
	struct bpv_boot *boot = window->boot;

	if (boot->count + count > window->capacity) {
		window->capacity = MAX(boot->count + count, 2 * window->capacity);
		boot->samples = g_renew(float, boot->samples, window->capacity);
	}
	boot->count += count;
	return boot->samples + boot->count - count;
}

void bpv_window_append(struct bpv_window *window, const float *samples, uint64_t count)
{
	if (window->factor == 1 && samples && count) {
		memcpy(grow(window, count), samples, count * sizeof(*samples));
		return;
	}
	while (count) {
		uint64_t taken = MIN(count, window->factor - window->summed);
		double sum = samples ? window->sum : NAN;

		for (uint64_t i = 0; samples && i < taken; i++)
			sum += *samples++;
		window->sum = sum;
		window->summed += taken;
		count -= taken;
		if (window->summed == window->factor) {
			*grow(window, 1) = sum / window->factor;
			window->sum = 0;
			window->summed = 0;
		}
	}
}

struct bpv_boot *bpv_window_close(struct bpv_window *window, uint64_t count, enum bpv_boot_end end)
{
	struct bpv_boot *boot = g_steal_pointer(&window->boot);

	boot->count = MIN(boot->count, MAX(count / window->factor, boot->edge));
	boot->samples = g_renew(float, boot->samples, boot->count);
	boot->end = end;
	return boot;
}

struct bpv_boot *bpv_window_peek(const struct bpv_window *window)
{
	struct bpv_boot *copy = bpv_boot_copy(window->boot);

	copy->end = BPV_BOOT_OPEN;
	return copy;
}

void bpv_boot_average(struct bpv_boot *boot, uint64_t factor)
{
	g_autofree float *samples = g_steal_pointer(&boot->samples);
	size_t skipped = boot->edge % factor, count = boot->count - skipped;
	struct bpv_window window;

	boot->count = 0;
	boot->edge /= factor;
	boot->rate_hz /= factor;
	bpv_window_open(&window, boot, factor);
	bpv_window_append(&window, samples + skipped, count);
	bpv_window_close(&window, count, boot->end);
}
