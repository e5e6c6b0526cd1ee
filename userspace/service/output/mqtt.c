// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "output/mqtt.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <mosquitto.h>

#include "core/job.h"
#include "core/timer.h"
#include "output/backoff.h"

#define KEEPALIVE_S 30
#define UPKEEP_S 5 /* how often libmosquitto may send a ping, or miss the answer */
#define HANDSHAKE_LIMIT_S 10
#define FIRST_PAUSE_S 0.5
#define LONGEST_PAUSE_S 15
#define SUBSCRIPTION_REFUSED 0x80

/* libmosquitto blocks to look up a name and to connect, so a job brings each session up. */
struct attempt {
	struct bpv_endpoint *brokers;
	const struct bpv_address *broker;
	char **topics;
	struct mosquitto *session;
	bool ready;
	char *problem;
	struct bpv_mqtt *owner; /* not for the thread */
};

struct bpv_mqtt {
	struct event_base *base;
	struct bpv_endpoint *brokers;
	char **topics;
	const struct bpv_mqtt_handlers *handlers;
	void *data;
	unsigned int turn; /* which of the brokers to try */
	unsigned int failures;
	struct bpv_job *connecting;
	struct mosquitto *session;
	struct event *readable, *writable, *upkeep, *retry;
	char *dropped; /* why the session is about to be ended */
};

static const char *describe(int code)
{
	/* libmosquitto leaves getaddrinfo()'s result in errno. */
	return code == MOSQ_ERR_EAI ? gai_strerror(errno) : mosquitto_strerror(code);
}

/* Keeps the first problem, which is the cause of the others. */
static void note_problem(struct attempt *attempt, const char *problem)
{
	if (!attempt->problem)
		attempt->problem = g_strdup(problem);
}

static bool check(struct attempt *attempt, int code)
{
	if (code)
		note_problem(attempt, describe(code));
	return !code;
}

/* Only the log says why TLS failed. */
static void on_log(struct mosquitto *session, void *attempt, int level, const char *text)
{
	if (level == MOSQ_LOG_ERR)
		note_problem(attempt, text);
}

static void on_connack(struct mosquitto *session, void *data, int refusal)
{
	struct attempt *attempt = data;

	if (refusal)
		note_problem(attempt, mosquitto_connack_string(refusal));
	else if (attempt->topics)
		check(attempt,
		      mosquitto_subscribe_multiple(session, NULL, g_strv_length(attempt->topics),
						   attempt->topics, 0, 0, NULL));
	else
		attempt->ready = true;
}

static void on_suback(struct mosquitto *session, void *data, int id, int count, const int *granted)
{
	struct attempt *attempt = data;

	for (int i = 0; i < count; i++)
		if (granted[i] == SUBSCRIPTION_REFUSED)
			note_problem(attempt, "the broker refuses the subscription");
	attempt->ready = true;
}

static bool use_tls(struct attempt *attempt)
{
	const struct bpv_endpoint *brokers = attempt->brokers;

	return check(attempt, mosquitto_tls_set(attempt->session, brokers->ca_file,
						brokers->ca_file ? NULL : BPV_SYSTEM_AUTHORITIES,
						brokers->cert_file, brokers->key_file, NULL));
}

static bool open_session(struct attempt *attempt)
{
	/* Whoever knows a client's id can take its connection over. */
	g_autofree char *id = g_uuid_string_random();
	const struct bpv_endpoint *brokers = attempt->brokers;
	struct mosquitto *session = mosquitto_new(id, true, attempt);

	attempt->session = session;
	if (!session)
		return check(attempt, MOSQ_ERR_ERRNO);
	mosquitto_log_callback_set(session, on_log);
	mosquitto_connect_callback_set(session, on_connack);
	mosquitto_subscribe_callback_set(session, on_suback);
	mosquitto_int_option(session, MOSQ_OPT_TCP_NODELAY, 1);
	return check(attempt,
		     mosquitto_username_pw_set(session, brokers->username, brokers->password)) &&
	       (!attempt->broker->tls || use_tls(attempt)) &&
	       check(attempt, mosquitto_connect(session, attempt->broker->host,
						attempt->broker->port, KEEPALIVE_S));
}

/* mosquitto_loop() would do this, but only for descriptors that select() can take. */
static void shake_hands(struct attempt *attempt)
{
	int64_t deadline_us = g_get_monotonic_time() + HANDSHAKE_LIMIT_S * G_TIME_SPAN_SECOND;
	struct mosquitto *session = attempt->session;

	while (!attempt->ready && !attempt->problem) {
		int64_t left_ms = (deadline_us - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
		struct pollfd socket = {
			.fd = mosquitto_socket(session),
			.events = POLLIN | (mosquitto_want_write(session) ? POLLOUT : 0),
		};

		if (left_ms <= 0 || !poll(&socket, 1, left_ms))
			note_problem(attempt, "the broker does not answer");
		else if (check(attempt, mosquitto_loop_read(session, 1)))
			check(attempt, mosquitto_loop_write(session, 1));
	}
}

static void attempt_run(void *attempt)
{
	if (open_session(attempt))
		shake_hands(attempt);
}

static void attempt_free(void *data)
{
	struct attempt *attempt = data;

	mosquitto_destroy(attempt->session);
	bpv_endpoint_unref(attempt->brokers);
	g_strfreev(attempt->topics);
	g_free(attempt->problem);
	g_free(attempt);
}

static const struct bpv_address *current_broker(const struct bpv_mqtt *mqtt)
{
	return &mqtt->brokers->addresses[mqtt->turn % mqtt->brokers->address_count];
}

static void end_session(struct bpv_mqtt *mqtt)
{
	g_clear_pointer(&mqtt->readable, event_free);
	g_clear_pointer(&mqtt->writable, event_free);
	g_clear_pointer(&mqtt->session, mosquitto_destroy);
	g_clear_pointer(&mqtt->dropped, g_free);
	event_del(mqtt->upkeep);
}

static void fail(struct bpv_mqtt *mqtt, const char *problem)
{
	const struct bpv_address *broker = current_broker(mqtt);
	g_autofree char *reason = g_strdup_printf("%s:%d: %s", broker->host, broker->port, problem);
	unsigned int rounds = mqtt->failures++ / mqtt->brokers->address_count;

	end_session(mqtt);
	mqtt->turn++;
	bpv_timer_set(mqtt->retry, bpv_backoff_s(rounds, FIRST_PAUSE_S, LONGEST_PAUSE_S));
	if (mqtt->failures % mqtt->brokers->address_count == 0)
		mqtt->handlers->failed(mqtt->data, reason);
}

static void on_session(evutil_socket_t fd, short what, void *data)
{
	struct bpv_mqtt *mqtt = data;
	int code;

	if (what & EV_READ)
		code = mosquitto_loop_read(mqtt->session, 1);
	else if (what & EV_WRITE)
		code = mosquitto_loop_write(mqtt->session, 1);
	else
		code = mosquitto_loop_misc(mqtt->session);

	if (mqtt->dropped)
		fail(mqtt, mqtt->dropped);
	else if (code)
		fail(mqtt, describe(code));
	else if (mosquitto_socket(mqtt->session) < 0)
		fail(mqtt, "the broker stopped answering");
	else if (mosquitto_want_write(mqtt->session))
		event_add(mqtt->writable, NULL);
}

static void on_puback(struct mosquitto *session, void *data, int message_id)
{
	struct bpv_mqtt *mqtt = data;

	mqtt->handlers->confirmed(mqtt->data);
}

static void on_message(struct mosquitto *session, void *data, const struct mosquitto_message *got)
{
	struct bpv_mqtt *mqtt = data;

	mqtt->handlers->received(mqtt->data, got->topic, got->payload, got->payloadlen);
}

static void adopt(struct bpv_mqtt *mqtt, struct mosquitto *session)
{
	int fd = mosquitto_socket(session);

	mosquitto_user_data_set(session, mqtt);
	mosquitto_log_callback_set(session, NULL);
	mosquitto_connect_callback_set(session, NULL);
	mosquitto_subscribe_callback_set(session, NULL);
	mosquitto_publish_callback_set(session, mqtt->handlers->confirmed ? on_puback : NULL);
	mosquitto_message_callback_set(session, mqtt->handlers->received ? on_message : NULL);
	/* Publishing then only queues, so that every failure comes through on_session(). */
	mosquitto_threaded_set(session, true);

	mqtt->session = session;
	mqtt->failures = 0;
	mqtt->readable = event_new(mqtt->base, fd, EV_READ | EV_PERSIST, on_session, mqtt);
	mqtt->writable = event_new(mqtt->base, fd, EV_WRITE, on_session, mqtt);
	event_add(mqtt->readable, NULL);
	bpv_timer_set(mqtt->upkeep, UPKEEP_S);
	mqtt->handlers->connected(mqtt->data);
}

static void attempt_done(void *data)
{
	struct attempt *attempt = data;

	attempt->owner->connecting = NULL;
	if (attempt->problem)
		fail(attempt->owner, attempt->problem);
	else
		adopt(attempt->owner, g_steal_pointer(&attempt->session));
}

static void on_retry(evutil_socket_t fd, short what, void *data)
{
	static const struct bpv_job_ops ops = { attempt_run, attempt_done, attempt_free };
	struct attempt *attempt = g_new0(struct attempt, 1);
	struct bpv_mqtt *mqtt = data;
	g_autoptr(GError) error = NULL;

	attempt->brokers = bpv_endpoint_ref(mqtt->brokers);
	attempt->broker = current_broker(mqtt);
	attempt->topics = g_strdupv(mqtt->topics);
	attempt->owner = mqtt;
	mqtt->connecting = bpv_job_start(mqtt->base, &ops, attempt, &error);
	if (!mqtt->connecting)
		fail(mqtt, error->message);
}

struct bpv_mqtt *bpv_mqtt_open(struct event_base *base, struct bpv_endpoint *brokers, char **topics,
			       const struct bpv_mqtt_handlers *handlers, void *data)
{
	struct bpv_mqtt *mqtt = g_new0(struct bpv_mqtt, 1);

	mosquitto_lib_init();
	mqtt->base = base;
	mqtt->brokers = bpv_endpoint_ref(brokers);
	mqtt->topics = g_strdupv(topics);
	mqtt->handlers = handlers;
	mqtt->data = data;
	/* A random start spreads gateways over a cluster's nodes. */
	mqtt->turn = g_random_int_range(0, brokers->address_count);
	mqtt->upkeep = event_new(base, -1, EV_PERSIST, on_session, mqtt);
	mqtt->retry = evtimer_new(base, on_retry, mqtt);
	bpv_timer_set(mqtt->retry, 0);
	return mqtt;
}

void bpv_mqtt_close(struct bpv_mqtt *mqtt)
{
	if (!mqtt)
		return;
	if (mqtt->session) {
		mosquitto_publish_callback_set(mqtt->session, NULL);
		mosquitto_disconnect(mqtt->session);
		mosquitto_loop_write(mqtt->session, 1);
	}
	bpv_job_abandon(mqtt->connecting);
	end_session(mqtt);
	event_free(mqtt->upkeep);
	event_free(mqtt->retry);
	bpv_endpoint_unref(mqtt->brokers);
	g_strfreev(mqtt->topics);
	g_free(mqtt);
}

bool bpv_mqtt_connected(const struct bpv_mqtt *mqtt)
{
	return mqtt->session && !mqtt->dropped;
}

void bpv_mqtt_hurry(struct bpv_mqtt *mqtt)
{
	if (!mqtt->session && !mqtt->connecting)
		bpv_timer_set(mqtt->retry, 0);
}

void bpv_mqtt_drop(struct bpv_mqtt *mqtt, const char *reason)
{
	if (!bpv_mqtt_connected(mqtt))
		return;
	mqtt->dropped = g_strdup(reason);
	event_active(mqtt->upkeep, EV_TIMEOUT, 0);
}

bool bpv_mqtt_publish(struct bpv_mqtt *mqtt, const char *topic, const void *payload, size_t size)
{
	int qos = mqtt->handlers->confirmed ? 1 : 0;
	int code;

	if (!bpv_mqtt_connected(mqtt))
		return false;
	code = mosquitto_publish(mqtt->session, NULL, topic, size, payload, qos, false);
	if (code)
		bpv_mqtt_drop(mqtt, describe(code));
	else
		event_add(mqtt->writable, NULL);
	return !code;
}
