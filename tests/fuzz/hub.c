// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Feeds a hub one gateway's messages, with form feeds between, and then makes every page.
 * Bodies that start with a tilde are packed here, since mutations never get past a checksum.
 */
#include <stdlib.h>
#include <string.h>

#include <zstd.h>

#include "event/event.h"
#include "fleet/intake.h"
#include "fleet/message.h"
#include "fuzz/fuzz.h"
#include "store/sql.h"
#include "web/view.h"

#define MAX_MESSAGES 8

static struct bpv_store *store;

static void require(bool condition)
{
	if (!condition)
		abort();
}

static GBytes *with_body_packed(GBytes *message)
{
	g_autoptr(GBytes) body = NULL;
	g_autoptr(json_t) header = bpv_message_split(message, &body, NULL);
	size_t size = 0, packed_size;
	const char *text = header ? g_bytes_get_data(body, &size) : NULL;
	g_autofree char *packed = g_malloc(ZSTD_compressBound(size));

	if (!size || *text != '~')
		return g_bytes_ref(message);
	packed_size = ZSTD_compress(packed, ZSTD_compressBound(size), text + 1, size - 1, 1);
	json_object_update_missing_new(header, json_pack("{sI}", "size", (json_int_t)packed_size));
	return bpv_message_new(header, packed, packed_size);
}

static void take_messages(const char *rest, size_t size)
{
	const char *end = rest + size;

	for (int i = 0; i < MAX_MESSAGES && rest < end; i++) {
		const char *stop = memchr(rest, '\f', end - rest) ?: end;
		g_autoptr(GBytes) raw = g_bytes_new(rest, stop - rest);
		g_autoptr(GBytes) message = with_body_packed(raw);
		g_autoptr(json_t) ack = bpv_intake_take(store, "north", message, NULL);

		/* A failure of the store would undo the other gateways' messages too. */
		require(ack);
		rest = stop + 1;
	}
}

static void make_pages(void)
{
	bpv_view_fn *const views[] = { bpv_view_overview, bpv_view_device, bpv_view_boot,
				       bpv_view_gateways, bpv_view_metrics };
	g_autoptr(json_t) parameters = json_pack("{ss ss}", "gateway", "north", "device", "pump");
	g_autoptr(json_t) counts = json_object();
	struct bpv_view view = { store, true, "hub", parameters, .event_counts = counts };

	for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
		g_autoptr(GError) error = NULL;
		g_autofree char *page = views[i](&view, &error);

		require(page || g_error_matches(error, BPV_STORE_ERROR, BPV_STORE_MISSING));
		require(!page || views[i] == bpv_view_metrics || !strstr(page, "<script>"));
	}
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	store = bpv_store_open(":memory:", BPV_STORE_WRITE, NULL);
	require(store);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	require(bpv_store_begin(store, NULL));
	take_messages((const char *)data, size);
	require(!bpv_sql_count(store, NULL, "SELECT count(*) FROM events WHERE gateway != 'north'",
			       ""));
	make_pages();
	bpv_store_end(store, false, NULL);
	return 0;
}
