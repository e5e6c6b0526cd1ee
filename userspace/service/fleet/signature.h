/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Ed25519, with keys in the PEM files that openssl(1) writes. */
#ifndef BPV_FLEET_SIGNATURE_H
#define BPV_FLEET_SIGNATURE_H

#include <stdbool.h>

#include <glib.h>

#define BPV_SIGNATURE_BYTES 64
#define BPV_PUBLIC_KEY_BYTES 32

struct bpv_public_key {
	unsigned char bytes[BPV_PUBLIC_KEY_BYTES];
};

bool bpv_public_key_load(const char *path, struct bpv_public_key *key, GError **error);

struct bpv_private_key;

/* Asks at the terminal for a passphrase, if the file has one. */
struct bpv_private_key *bpv_private_key_load(const char *path, GError **error);
void bpv_private_key_free(struct bpv_private_key *key);

typedef struct bpv_private_key bpv_private_key;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_private_key, bpv_private_key_free)

/* New bytes: the signature, and then @body. */
GBytes *bpv_sign(struct bpv_private_key *key, GBytes *body, GError **error);
bool bpv_is_signed_by(GBytes *whole, const struct bpv_public_key *key);

#endif
