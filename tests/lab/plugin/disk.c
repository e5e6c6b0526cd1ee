// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The timing of a flash card. Left alone, QEMU answers when the host does, so that a boot would
 * show the host's load. Here requests are held back, and served at random times of the guest.
 */
#include "disk.h"

#include <glib.h>

#include "qemu.h"

#define LEAST_GAP_NS 0.5e6
#define MOST_GAP_NS 4e6
/* A card's own housekeeping, about once in two seconds. */
#define STALL_CHANCE 0.001
#define LEAST_STALL_NS 5e6
#define MOST_STALL_NS 80e6

static struct qemu_timer timer;
static GRand *delays;
static int64_t served_ns;

static double next_gap_ns(void)
{
	if (g_rand_double(delays) < STALL_CHANCE)
		return g_rand_double_range(delays, LEAST_STALL_NS, MOST_STALL_NS);
	return g_rand_double_range(delays, LEAST_GAP_NS, MOST_GAP_NS);
}

static void serve(void *unused)
{
	if (served_ns)
		bdrv_drain_all_end();
	bdrv_drain_all_begin();
	served_ns += (int64_t)next_gap_ns();
	timer_mod_ns(&timer, served_ns);
}

void lab_disk_start(uint32_t seed)
{
	delays = g_rand_new_with_seed(seed);
	timer_init_full(&timer, NULL, QEMU_CLOCK_VIRTUAL, QEMU_SCALE_NS, 0, serve, NULL);
	timer_mod_ns(&timer, (int64_t)LEAST_GAP_NS);
}
