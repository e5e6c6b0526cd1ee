// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Posts each event as JSON. Only a 2xx answer counts, and redirects are not followed. */
#include <string.h>

#include <curl/curl.h>

#include "core/error.h"
#include "output/endpoint.h"
#include "output/kinds.h"
#include "output/private.h"

struct webhook_values {
	struct bpv_endpoint_values endpoint;
	const char *token, *token_file;
	const char *severity;
	double timeout_s;
};

static const struct bpv_setting settings[] = {
	BPV_ENDPOINT_SETTINGS("url"),
	{ "token", BPV_SETTING_SECRET, .offset = offsetof(struct webhook_values, token) },
	{ "token_file", BPV_SETTING_TEXT, .offset = offsetof(struct webhook_values, token_file) },
	{ "severity", BPV_SETTING_TEXT, offsetof(struct webhook_values, severity),
	  .preset = "info" },
	{ "timeout", BPV_SETTING_SECONDS, offsetof(struct webhook_values, timeout_s), "10",
	  .min = 0.1, .max = 600 },
	{},
};

struct webhook {
	struct bpv_endpoint *endpoint;
	char *token;
	double timeout_s;
	CURL *curl; /* keeps the connection between events */
	struct curl_slist *headers;
	char problem[CURL_ERROR_SIZE];
};

static size_t discard(char *bytes, size_t size, size_t count, void *data)
{
	return size * count;
}

static void set_credentials(CURL *curl, const struct bpv_endpoint *endpoint, const char *token)
{
	if (endpoint->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(curl, CURLOPT_SSLCERT, endpoint->cert_file);
	curl_easy_setopt(curl, CURLOPT_SSLKEY, endpoint->key_file);
	curl_easy_setopt(curl, CURLOPT_USERNAME, endpoint->username);
	curl_easy_setopt(curl, CURLOPT_PASSWORD, endpoint->password);
	if (token) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
	}
}

static void start(void *destination, struct bpv_outbox *outbox)
{
	struct webhook *webhook = destination;
	CURL *curl = curl_easy_init();

	webhook->curl = curl;
	webhook->headers = curl_slist_append(NULL, "Content-Type: application/json");
	curl_easy_setopt(curl, CURLOPT_URL, webhook->endpoint->urls);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, webhook->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "bpv/" BPV_VERSION);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(webhook->timeout_s * 1000));
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, webhook->problem);
	/* A proxy would carry off the machine what was meant to stay on it. */
	if (bpv_host_is_loopback(webhook->endpoint->addresses[0].host))
		curl_easy_setopt(curl, CURLOPT_PROXY, "");
	set_credentials(curl, webhook->endpoint, webhook->token);
}

static bool deliver(void *destination, const json_t *event, GError **error)
{
	g_autofree char *body = json_dumps(event, JSON_COMPACT);
	struct webhook *webhook = destination;
	CURLcode result;
	long status;

	curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDS, body);
	result = curl_easy_perform(webhook->curl);
	if (result != CURLE_OK)
		return bpv_fail(error, "%s",
				*webhook->problem ? webhook->problem : curl_easy_strerror(result));
	curl_easy_getinfo(webhook->curl, CURLINFO_RESPONSE_CODE, &status);
	return status / 100 == 2 || bpv_fail(error, "the receiver answered HTTP %ld", status);
}

static void clear(void *destination)
{
	struct webhook *webhook = destination;

	curl_easy_cleanup(webhook->curl);
	curl_slist_free_all(webhook->headers);
	bpv_endpoint_unref(webhook->endpoint);
	g_free(webhook->token);
}

bool bpv_webhook_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	static const struct bpv_destination_ops ops = {
		.start = start,
		.deliver = deliver,
		.clear = clear,
	};
	g_autofree char *name = bpv_destination_name("webhook", section);
	struct webhook *webhook = g_atomic_rc_box_new0(struct webhook);
	struct bpv_outbox *outbox = bpv_outputs_add(outputs, name, &ops, webhook);
	struct webhook_values values = {};

	if (!bpv_section_take(section, settings, &values, error))
		return false;
	webhook->timeout_s = values.timeout_s;
	webhook->endpoint = bpv_endpoint_new(section, BPV_PROTOCOL_HTTP, &values.endpoint, error);
	return webhook->endpoint &&
	       bpv_secret_read(section, "token", values.token, values.token_file, &webhook->token,
			       error) &&
	       bpv_outbox_set_severity(outbox, section, values.severity, error);
}
