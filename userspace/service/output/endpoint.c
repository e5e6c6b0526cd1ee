// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "output/endpoint.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/file.h"

#define MAX_SECRET_BYTES (16 << 10)

static const struct protocol {
	const char *key;
	const char *plain_scheme, *tls_scheme;
	int plain_port, tls_port;
} protocols[] = {
	[BPV_PROTOCOL_HTTP] = { "url", "http", "https", 80, 443 },
	[BPV_PROTOCOL_MQTT] = { "broker", "mqtt", "mqtts", 1883, 8883 },
};

bool bpv_host_is_loopback(const char *host)
{
	struct in6_addr v6;
	struct in_addr v4;

	if (inet_pton(AF_INET, host, &v4) == 1)
		return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	if (inet_pton(AF_INET6, host, &v6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&v6);
	return !g_ascii_strcasecmp(host, "localhost");
}

bool bpv_secret_read(const struct bpv_section *section, const char *key, const char *text,
		     const char *file, char **secret, GError **error)
{
	g_autofree char *file_key = g_strconcat(key, "_file", NULL);
	g_autoptr(GError) cause = NULL;
	GString *contents;

	if (!file) {
		*secret = g_strdup(text);
		return true;
	}
	if (text)
		return bpv_section_fail(section, file_key, error, "give %s or %s, not both", key,
					file_key);
	contents = bpv_read_file(file, MAX_SECRET_BYTES, &cause);
	if (!contents)
		return bpv_section_fail(section, file_key, error, "%s", cause->message);
	*secret = g_strchomp(g_string_free(contents, FALSE));
	return (**secret && !strpbrk(*secret, "\r\n")) ||
	       bpv_section_fail(section, file_key, error, "%s must hold one line", file);
}

static bool add_address(struct bpv_endpoint *endpoint, const struct bpv_section *section,
			enum bpv_server_protocol kind, const char *url, bool allow_plaintext,
			GError **error)
{
	struct bpv_address *address = &endpoint->addresses[endpoint->address_count];
	const struct protocol *protocol = &protocols[kind];
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
	const char *scheme = uri ? g_uri_get_scheme(uri) : "";
	const char *host = uri ? g_uri_get_host(uri) : NULL;
	bool tls = g_str_equal(scheme, protocol->tls_scheme);

	if (!host || !*host || !(tls || g_str_equal(scheme, protocol->plain_scheme)))
		return bpv_section_fail(section, protocol->key, error,
					"%s must start with %s://HOST or %s://HOST", protocol->key,
					protocol->tls_scheme, protocol->plain_scheme);
	if (kind == BPV_PROTOCOL_MQTT &&
	    (g_uri_get_userinfo(uri) || strlen(g_uri_get_path(uri)) > 1))
		return bpv_section_fail(section, protocol->key, error,
					"a broker is a host and a port, with no user or path");
	if (!tls && !allow_plaintext && !bpv_host_is_loopback(host))
		return bpv_section_fail(
			section, protocol->key, error,
			"%s is beyond loopback: use %s://, or set allow_plaintext = yes", host,
			protocol->tls_scheme);
	if (endpoint->address_count == BPV_MAX_ADDRESSES)
		return bpv_section_fail(section, protocol->key, error, "more than %d brokers",
					BPV_MAX_ADDRESSES);
	address->host = g_strdup(host);
	address->tls = tls;
	address->port = g_uri_get_port(uri);
	if (address->port <= 0)
		address->port = tls ? protocol->tls_port : protocol->plain_port;
	endpoint->address_count++;
	return true;
}

static bool add_addresses(struct bpv_endpoint *endpoint, const struct bpv_section *section,
			  enum bpv_server_protocol kind, const struct bpv_endpoint_values *values,
			  GError **error)
{
	g_auto(GStrv) urls =
		g_strsplit_set(values->urls, kind == BPV_PROTOCOL_MQTT ? ", \t" : "", 0);

	for (char **url = urls; *url; url++)
		if (**url &&
		    !add_address(endpoint, section, kind, *url, values->allow_plaintext, error))
			return false;
	return endpoint->address_count || bpv_section_fail(section, protocols[kind].key, error,
							   "%s is empty", protocols[kind].key);
}

static bool take_file(const struct bpv_section *section, const char *key, const char *path,
		      char **copy, GError **error)
{
	*copy = g_strdup(path);
	return !path || !access(path, R_OK) ||
	       bpv_section_fail(section, key, error, "%s: %s", path, g_strerror(errno));
}

static bool take_credentials(struct bpv_endpoint *endpoint, const struct bpv_section *section,
			     const struct bpv_endpoint_values *values, GError **error)
{
	endpoint->username = g_strdup(values->username);
	if (!bpv_secret_read(section, "password", values->password, values->password_file,
			     &endpoint->password, error))
		return false;
	if (endpoint->password && !endpoint->username)
		return bpv_section_fail(section, "password", error, "a password needs a username");
	if (!values->cert_file != !values->key_file)
		return bpv_section_fail(section, "cert_file", error,
					"cert_file and key_file go together");
	return take_file(section, "ca_file", values->ca_file, &endpoint->ca_file, error) &&
	       take_file(section, "cert_file", values->cert_file, &endpoint->cert_file, error) &&
	       take_file(section, "key_file", values->key_file, &endpoint->key_file, error);
}

struct bpv_endpoint *bpv_endpoint_new(const struct bpv_section *section,
				      enum bpv_server_protocol protocol,
				      const struct bpv_endpoint_values *values, GError **error)
{
	struct bpv_endpoint *endpoint = g_atomic_rc_box_new0(struct bpv_endpoint);

	endpoint->urls = g_strdup(values->urls);
	if (add_addresses(endpoint, section, protocol, values, error) &&
	    take_credentials(endpoint, section, values, error))
		return endpoint;
	bpv_endpoint_unref(endpoint);
	return NULL;
}

struct bpv_endpoint *bpv_endpoint_ref(struct bpv_endpoint *endpoint)
{
	return g_atomic_rc_box_acquire(endpoint);
}

static void clear(void *data)
{
	struct bpv_endpoint *endpoint = data;

	for (size_t i = 0; i < endpoint->address_count; i++)
		g_free(endpoint->addresses[i].host);
	g_free(endpoint->urls);
	g_free(endpoint->username);
	g_free(endpoint->password);
	g_free(endpoint->ca_file);
	g_free(endpoint->cert_file);
	g_free(endpoint->key_file);
}

void bpv_endpoint_unref(struct bpv_endpoint *endpoint)
{
	if (endpoint)
		g_atomic_rc_box_release_full(endpoint, clear);
}
