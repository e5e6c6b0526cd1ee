/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How far a device's source has come. It is stored with the events that it led to. */
#ifndef BPVD_GATEWAY_POSITION_H
#define BPVD_GATEWAY_POSITION_H

#include "device/model.h"
#include "device/settings.h"

#define BPVD_DIGEST_SIZE 17

/* One of the module's counters, as far as it has been told of. */
struct bpvd_told_count {
	int64_t instance, count;
};

struct bpvd_position {
	/* With bpv.ko. Where it now says otherwise, something was missed. */
	int64_t instance; /* the module's */
	int64_t since_ns; /* the start of the unbroken watch */
	int64_t seen_ns, seen_us; /* the last moment that bpvd knew it to go on; also libiio's */
	int64_t edge_instance, edge_ns; /* of the newest boot, which the ring soon forgets */
	struct bpvd_told_count lost, resets;
	char wiring[BPVD_DIGEST_SIZE]; /* what the watch was attached with */

	/* With streams of samples: the last that gave a boot, and until when in it all are taken. */
	char stream[BPVD_DIGEST_SIZE];
	char file[BPVD_PHRASE_SIZE]; /* names it in a store of version 1 */
	double until_s;
	int64_t file_time_us; /* when the one that is playing was written; not stored */
};

static inline void bpvd_digest_text(char digest[BPVD_DIGEST_SIZE], const char *text)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	g_strlcpy(digest, hash, BPVD_DIGEST_SIZE);
}

static inline void bpvd_digest_json(char digest[BPVD_DIGEST_SIZE], const json_t *json)
{
	g_autofree char *text = json_dumps(json, JSON_COMPACT);

	bpvd_digest_text(digest, text);
}

static inline void bpvd_digest_wiring(char digest[BPVD_DIGEST_SIZE],
				      const struct bpvd_wiring *wiring)
{
	g_autoptr(json_t) all =
		json_pack("[s?s?s?s?ffffi]", wiring->source ?: wiring->adc, wiring->channel,
			  wiring->trigger, wiring->attributes, wiring->rate_hz, wiring->range,
			  wiring->shunt_ohms, wiring->gain, wiring->average);

	bpvd_digest_json(digest, all);
}

#endif
