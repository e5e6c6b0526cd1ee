/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Where a server is and how to log in, checked when the configuration is read. */
#ifndef BPV_OUTPUT_ENDPOINT_H
#define BPV_OUTPUT_ENDPOINT_H

#include "config/config.h"

#define BPV_SYSTEM_AUTHORITIES "/etc/ssl/certs"
#define BPV_MAX_ADDRESSES 8

/* As written. A section's struct of values starts with this. */
struct bpv_endpoint_values {
	const char *urls;
	const char *username, *password, *password_file;
	const char *ca_file, *cert_file, *key_file;
	bool allow_plaintext;
};

#define BPV_ENDPOINT_SETTING(key, type) BPV_SETTING(bpv_endpoint_values, #key, type, key)

/* Rows for a table of settings. URLs are secrets: they can hold a password or a token. */
#define BPV_ENDPOINT_SETTINGS(url_key)                                                          \
	BPV_SETTING(bpv_endpoint_values, url_key, SECRET, urls, .required = true),              \
		BPV_ENDPOINT_SETTING(username, TEXT), BPV_ENDPOINT_SETTING(password, SECRET),   \
		BPV_ENDPOINT_SETTING(password_file, TEXT), BPV_ENDPOINT_SETTING(ca_file, TEXT), \
		BPV_ENDPOINT_SETTING(cert_file, TEXT), BPV_ENDPOINT_SETTING(key_file, TEXT),    \
		BPV_ENDPOINT_SETTING(allow_plaintext, FLAG)

enum bpv_server_protocol {
	BPV_PROTOCOL_HTTP, /* one "url" */
	BPV_PROTOCOL_MQTT, /* a list in "broker" */
};

struct bpv_address {
	char *host;
	int port;
	bool tls;
};

/* It never changes, so threads may share it. Strings are NULL if they were not set. */
struct bpv_endpoint {
	struct bpv_address addresses[BPV_MAX_ADDRESSES];
	size_t address_count;
	char *urls;
	char *username, *password;
	char *ca_file, *cert_file, *key_file;
};

/* Refuses plain text beyond loopback, unless it is allowed. No error repeats a secret. */
struct bpv_endpoint *bpv_endpoint_new(const struct bpv_section *section,
				      enum bpv_server_protocol protocol,
				      const struct bpv_endpoint_values *values, GError **error);
struct bpv_endpoint *bpv_endpoint_ref(struct bpv_endpoint *endpoint);
void bpv_endpoint_unref(struct bpv_endpoint *endpoint);

/* Whether @host is localhost or a numeric loopback address. */
bool bpv_host_is_loopback(const char *host);

/* Gives @secret the value of @key, which is @text, or the line in the @file of KEY_file, or NULL. */
bool bpv_secret_read(const struct bpv_section *section, const char *key, const char *text,
		     const char *file, char **secret, GError **error);

#endif
