// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The peer of bpv.ko: reads all channels of the ADC board with libiio, and runs bpv's edge code on
 * them in userspace. It does no more than that: no ring, no windows, no timestamps, no levels.
 *
 * Usage: bpv-iio-watch RATE_HZ THRESHOLD_CODE block|sleep
 *
 * It blocks in iio_buffer_refill(), as libiio is meant to be used, or sleeps between reads.
 */
#include <errno.h>
#include <stdlib.h>

#include <glib.h>
#include <iio.h>

#include "capture/edge.h"

#define CHANNELS 16
#define READS_PER_S 10

static int fail(const char *what)
{
	g_printerr("bpv-iio-watch: %s: %s\n", what, g_strerror(errno));
	return EXIT_FAILURE;
}

static void watch(struct bpv_edge *edges, const int16_t *scan, const int16_t *end)
{
	for (; scan < end; scan += CHANNELS)
		for (int channel = 0; channel < CHANNELS; channel++)
			if (bpv_edge_step(&edges[channel], scan[channel]) == BPV_EDGE_RISE)
				g_print("a boot on channel %d\n", channel);
}

int main(int argc, char **argv)
{
	struct iio_context *context = iio_create_local_context();
	struct iio_device *adc =
		context ? iio_context_find_device(context, "mpcie-aio16-16f") : NULL;
	struct bpv_edge edges[CHANNELS];
	struct iio_buffer *buffer;
	int rate_hz, threshold;
	bool sleeps;

	if (argc != 4 || !adc)
		return fail("it needs a rate, a threshold, a way to wait and the board");
	rate_hz = g_ascii_strtoll(argv[1], NULL, 10);
	threshold = g_ascii_strtoll(argv[2], NULL, 10);
	sleeps = g_str_equal(argv[3], "sleep");
	if (iio_device_attr_write_longlong(adc, "sampling_frequency", rate_hz) < 0)
		return fail("sampling_frequency");
	for (int channel = 0; channel < CHANNELS; channel++) {
		uint32_t span = bpv_edge_span(rate_hz);

		iio_channel_enable(iio_device_get_channel(adc, channel));
		bpv_edge_init(&edges[channel], g_malloc(span), span);
		bpv_edge_set_levels(&edges[channel], threshold, threshold / 2, false);
	}
	iio_context_set_timeout(context, 0);
	/* A sleep lasts a little longer than it should. */
	buffer = iio_device_create_buffer(adc, (sleeps ? 2 : 1) * rate_hz / READS_PER_S, false);
	if (!buffer || iio_buffer_step(buffer) != CHANNELS * sizeof(int16_t) ||
	    iio_buffer_set_blocking_mode(buffer, !sleeps))
		return fail("the buffer");
	for (;;) {
		if (sleeps)
			g_usleep(G_USEC_PER_SEC / READS_PER_S);
		if (iio_buffer_refill(buffer) >= 0)
			watch(edges, iio_buffer_start(buffer), iio_buffer_end(buffer));
		else if (errno != EAGAIN)
			return fail("reading");
	}
}
