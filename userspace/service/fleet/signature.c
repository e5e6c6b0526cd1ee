// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "fleet/signature.h"

#include <string.h>

#include <openssl/err.h>
#include <openssl/pem.h>

#include "core/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

/* A daemon must not ask for a passphrase, were it given the private key by mistake. */
static int no_passphrase(char *text, int size, int writing, void *data)
{
	return -1;
}

static EVP_PKEY *load(const char *path, bool private, GError **error)
{
	FILE *file = fopen(path, "re");
	g_autoptr(EVP_PKEY) key = NULL;

	if (!file) {
		g_set_error(error, BPV_ERROR, 0, "%s: %s", path, g_strerror(errno));
		return NULL;
	}
	key = private ? PEM_read_PrivateKey(file, NULL, NULL, NULL) :
			PEM_read_PUBKEY(file, NULL, no_passphrase, NULL);
	fclose(file);
	/* TLS shares the thread's queue of errors, and would take these for its own. */
	ERR_clear_error();
	if (key && EVP_PKEY_id(key) == EVP_PKEY_ED25519)
		return g_steal_pointer(&key);
	g_set_error(
		error, BPV_ERROR, 0, "%s: %s", path,
		private ?
			"not a key from `openssl genpkey -algorithm ed25519`, or a wrong passphrase" :
			"not an Ed25519 public key from `openssl pkey -pubout`");
	return NULL;
}

bool bpv_public_key_load(const char *path, struct bpv_public_key *key, GError **error)
{
	g_autoptr(EVP_PKEY) loaded = load(path, false, error);
	size_t size = sizeof(key->bytes);

	return loaded && (EVP_PKEY_get_raw_public_key(loaded, key->bytes, &size) == 1 ||
			  bpv_fail(error, "%s: the key cannot be read", path));
}

struct bpv_private_key *bpv_private_key_load(const char *path, GError **error)
{
	return (struct bpv_private_key *)load(path, true, error);
}

void bpv_private_key_free(struct bpv_private_key *key)
{
	EVP_PKEY_free((EVP_PKEY *)key);
}

GBytes *bpv_sign(struct bpv_private_key *key, GBytes *body, GError **error)
{
	size_t size, signature_size = BPV_SIGNATURE_BYTES;
	const void *data = g_bytes_get_data(body, &size);
	g_autofree unsigned char *whole = g_malloc(BPV_SIGNATURE_BYTES + size);
	g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();

	if (!context || EVP_DigestSignInit(context, NULL, NULL, NULL, (EVP_PKEY *)key) != 1 ||
	    EVP_DigestSign(context, whole, &signature_size, data, size) != 1) {
		g_set_error(error, BPV_ERROR, 0, "OpenSSL cannot sign with Ed25519");
		return NULL;
	}
	memcpy(whole + BPV_SIGNATURE_BYTES, data, size);
	return g_bytes_new_take(g_steal_pointer(&whole), BPV_SIGNATURE_BYTES + size);
}

bool bpv_is_signed_by(GBytes *whole, const struct bpv_public_key *key)
{
	g_autoptr(EVP_PKEY) public =
		EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key->bytes, sizeof(key->bytes));
	g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
	size_t size;
	const unsigned char *data = g_bytes_get_data(whole, &size);
	bool valid = size > BPV_SIGNATURE_BYTES && public && context &&
		     EVP_DigestVerifyInit(context, NULL, NULL, NULL, public) == 1 &&
		     EVP_DigestVerify(context, data, BPV_SIGNATURE_BYTES,
				      data + BPV_SIGNATURE_BYTES, size - BPV_SIGNATURE_BYTES) == 1;

	ERR_clear_error();
	return valid;
}
