// SPDX-License-Identifier: GPL-2.0 OR MIT
/* In the guest: finds the highest rate at which the board, its driver and bpv.ko lose nothing. */
#include <math.h>
#include <stdio.h>

#include "kselftest/board/board.h"
#include "input/netlink/watch.h"

/* Each of the two ADCs shares this among its inputs. */
#define TOP_ROW_HZ 1000000
#define REAL_FIFO_ROWS 4095
#define HOLD_S 10
#define TRIES 2
/* The search begins this far below the board's limit, and ends within 12% of the answer. */
#define RANGE 32
#define HALVINGS 5
/* What the FIFOs on the way may hold, and the error of the guest's clock. */
#define LEAST_DELIVERED 0.99

static struct bpv_netlink *netlink;
static const char *folder;

static void add_watch(int input)
{
	g_autofree char *name = g_strdup_printf("voltage%d", input);
	const struct bpv_watch_settings settings = { .adc = BOARD_NAME, .channel = name };
	const struct bpv_extraction extraction = { .threshold = 1, .rearm = 1 };
	g_autoptr(GError) error = NULL;

	if (!bpv_netlink_set_watch(netlink, name, &settings, NULL, &error) ||
	    !bpv_netlink_set_extraction(netlink, name, &extraction, &error))
		give_up("%s", error->message);
}

static void delete_watch(int input)
{
	g_autofree char *name = g_strdup_printf("voltage%d", input);
	g_autoptr(GError) error = NULL;

	if (!bpv_netlink_delete_watch(netlink, name, true, &error))
		give_up("%s", error->message);
}

/* All watches get the same scans, so the first speaks for them. */
static struct bpv_counters counters(void)
{
	g_autoptr(GError) error = NULL;
	struct bpv_watch_status status;

	if (!bpv_netlink_get_watch(netlink, "voltage0", &status, &error))
		give_up("%s", error->message);
	return status.counters;
}

static bool holds_once(int64_t rate_hz)
{
	int64_t dropped = model_count("dropped_rows"), start_us = g_get_monotonic_time();
	struct bpv_counters before = counters(), after;
	double seconds;

	do {
		g_usleep(G_USEC_PER_SEC / 2);
		seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
		after = counters();
	} while (after.gaps == before.gaps && seconds < HOLD_S);
	return after.gaps == before.gaps && model_count("dropped_rows") == dropped &&
	       after.samples - before.samples >= LEAST_DELIVERED * seconds * rate_hz;
}

/* Sets *@rate_hz to the nearest that the board has. */
static bool holds(int channels, int64_t *rate_hz)
{
	bool held = false;

	attribute_write(folder, "sampling_frequency", "%" G_GINT64_FORMAT, *rate_hz);
	*rate_hz = board_count("sampling_frequency");
	for (int input = 0; input < channels; input++)
		add_watch(input);
	g_usleep(G_USEC_PER_SEC / 2);
	for (int try = 0; try < TRIES && !held; try++)
		held = holds_once(*rate_hz);
	for (int input = 0; input < channels; input++)
		delete_watch(input);
	return held;
}

static void search(int channels)
{
	int64_t limit_hz = TOP_ROW_HZ / ((channels + 1) / 2), high_hz = limit_hz, held_hz = 0;

	if (holds(channels, &high_hz))
		held_hz = high_hz;
	for (int step = 0; step < HALVINGS && held_hz < high_hz; step++) {
		int64_t rate_hz = llround(sqrt((double)MAX(held_hz, limit_hz / RANGE) * high_hz));

		if (holds(channels, &rate_hz))
			held_hz = rate_hz;
		else
			high_hz = rate_hz;
	}
	printf("| %d | ", channels);
	printf(held_hz ? "%.4g kS/s | " : "none | ", held_hz / 1e3);
	printf(held_hz < high_hz ? "%.4g kS/s | " : "none | ", high_hz / 1e3);
	printf("%.4g kS/s |\n", limit_hz / 1e3);
}

int main(void)
{
	g_autoptr(GError) error = NULL;

	folder = board_set_up(TOP_ROW_HZ / RANGE);
	model("fifo %d", REAL_FIFO_ROWS);
	load_module("bpv");
	netlink = bpv_netlink_open(&error);
	if (!netlink)
		give_up("%s", error->message);

	printf("\n| Channels | Held for %d s | Lost samples at | The board's limit |\n", HOLD_S);
	printf("|---|---|---|---|\n");
	search(BOARD_CHANNELS);
	search(1);
	bpv_netlink_close(netlink);
	return 0;
}
