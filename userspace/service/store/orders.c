// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/orders.h"

#include "event/event.h"
#include "store/private.h"

#define WAITING_FOR_GATEWAY                                                                  \
	" FROM targets INDEXED BY targets_waiting JOIN orders USING (id) WHERE NOT answered" \
	" AND gateway = ?1 AND expires > ?2"
#define ISO_TIME(column) "strftime('%Y-%m-%dT%H:%M:%SZ', " column " / 1000000, 'unixepoch')"

bool bpv_store_put_order(struct bpv_store *store, const char *id, int64_t issued_us,
			 int64_t expires_us, const char *about, GBytes *whole, GError **error)
{
	return bpv_sql_run(store, error,
			   "UPDATE orders SET whole = NULL WHERE expires < ? AND whole NOT NULL",
			   "i", g_get_real_time()) &&
	       bpv_sql_run(store, error, "INSERT INTO orders VALUES (?, ?, ?, ?, ?)", "siisb", id,
			   issued_us, expires_us, about, whole);
}

bool bpv_store_put_target(struct bpv_store *store, const char *id, const char *gateway,
			  const char *device, GError **error)
{
	return bpv_sql_run(store, error, "INSERT INTO targets VALUES (?, ?, ?, false, NULL)", "sss",
			   id, gateway, device);
}

json_t *bpv_store_next_order(struct bpv_store *store, const char *gateway, GError **error)
{
	return bpv_sql_first(bpv_sql_rows(store, error,
					  "SELECT id AS \"order\"" WAITING_FOR_GATEWAY
					  " ORDER BY issued LIMIT 1",
					  "si", gateway, g_get_real_time()));
}

GBytes *bpv_store_waiting_order(struct bpv_store *store, const char *gateway, const char *id,
				GError **error)
{
	return bpv_sql_bytes(store, error,
			     "SELECT whole" WAITING_FOR_GATEWAY " AND id = ?3 LIMIT 1", "sis",
			     gateway, g_get_real_time(), id);
}

/* The gateway's own answer comes last, and settles the devices that gave none. */
bool bpv_store_note_answer(struct bpv_store *store, const json_t *event, GError **error)
{
	const char *id = bpv_text_at(event, "order"), *device = bpv_text_at(event, "device");
	const char *refusal = bpv_text_at(event, "refused");

	if (!device && !refusal)
		refusal = "the gateway has no such device, or it has taken a later order";
	return !id || bpv_sql_run(store, error,
				  "UPDATE targets SET answered = true, refusal = substr(?, 1, 400)"
				  " WHERE id = ? AND gateway = ? AND device = coalesce(?, device)"
				  " AND NOT answered",
				  "ssss", refusal, id, bpv_text_at(event, "gateway"), device);
}

json_t *bpv_store_orders(struct bpv_store *store, const char *id, int64_t limit, GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT id AS \"order\", " ISO_TIME("issued") " AS issued, " ISO_TIME(
			"expires") " AS expires, about,"
				   "  sum(answered AND refusal IS NULL) AS done, count(refusal) AS refused,"
				   "  sum(NOT answered AND expires > ?3) AS waiting,"
				   "  sum(NOT answered AND expires <= ?3) AS expired,"
				   "  sum(NOT answered AND expires > ?3 AND absence IS NOT 0) AS away"
				   " FROM (SELECT id, issued, expires, about FROM orders WHERE id = coalesce(?1, id)"
				   "  ORDER BY issued DESC LIMIT ?2) AS chosen"
				   " CROSS JOIN targets USING (id) LEFT JOIN gateways ON name = gateway"
				   " GROUP BY id ORDER BY chosen.issued",
		"sii", id, limit, g_get_real_time());
}

json_t *bpv_store_order_exceptions(struct bpv_store *store, const char *id, GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT gateway, device, coalesce('refused: ' || refusal,"
		"  iif(expires > ?2, 'waiting', 'expired without an answer')) AS outcome"
		" FROM orders CROSS JOIN targets USING (id)"
		" WHERE id = ?1 AND (NOT answered OR refusal NOT NULL) ORDER BY 3, 1, 2",
		"si", id, g_get_real_time());
}
