// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Reads the input as an order, packed here since mutations never get past a checksum. Then gives a
 * gateway's inbox each of its lines as a message from the hub.
 */
#include <stdlib.h>
#include <string.h>

#include <zstd.h>

#include "fleet/inbox.h"
#include "fleet/order.h"
#include "fleet/signature.h"
#include "fuzz/fuzz.h"

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void read_order(GBytes *whole)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_order) order = bpv_order_read(whole, &error);

	require(!order != !error);
	if (!order)
		return;
	g_free(bpv_order_describe(order));
	require(order->issued_us < order->expires_us);
	require(g_strv_contains(bpv_order_commands, order->command));
	require(bpv_orders_boots(order->command) == (json_array_size(order->boots) > 0));
	/* No order is for a device that it names neither by itself nor by its type. */
	require(!bpv_order_names(order, "north", "pump", NULL) ||
		(!g_strcmp0(order->gateway, "north") && !g_strcmp0(order->device, "pump")));
}

static bool take_order(void *data, const char *gateway, const char *id, GBytes *whole)
{
	read_order(whole);
	return *id != 'b';
}

static void receive_lines(const char *rest, const char *end)
{
	const struct bpv_output_host host = { .take_order = take_order };
	struct bpv_inbox inbox = { 0 };

	while (rest < end) {
		const char *stop = memchr(rest, '\n', end - rest) ?: end;
		g_autoptr(json_t) ack = json_loadb(rest, stop - rest, 0, NULL);

		json_decref(bpv_inbox_receive(&inbox, ack, &host, "north"));
		require(!inbox.bytes || inbox.bytes->len <= inbox.size);
		rest = stop + 1;
	}
	bpv_inbox_clear(&inbox);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	char *packed = g_malloc0(BPV_SIGNATURE_BYTES + room);
	size_t length = ZSTD_compress(packed + BPV_SIGNATURE_BYTES, room, data, size, 1);
	g_autoptr(GBytes) whole = g_bytes_new_take(packed, BPV_SIGNATURE_BYTES + length);

	read_order(whole);
	receive_lines((const char *)data, (const char *)data + size);
	return 0;
}
