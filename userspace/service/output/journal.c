// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Events for the log: the journal with a field for each fact, or lines for syslog or stderr. */
#include <errno.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "config/systemd.h"
#include "core/text.h"
#include "event/event.h"
#include "output/kinds.h"
#include "output/private.h"

#ifdef BPV_WITHOUT_SYSTEMD
#define SYSLOG_PRESET "yes"
#else
#define SYSLOG_PRESET "no"
#endif

struct journal_values {
	const char *severity;
	bool syslog;
};

struct journal {
	bool structured, syslog;
	bool names_gateway;
};

/* Each becomes the field BPV_KEY. BPV_EVENT has the whole event. */
static const char *const field_keys[] = { "id",	  "time",  "gateway", "device", "code", "severity",
					  "boot", "final", "verdict", "score",	"mode", "reason" };

static char *sentence(const struct journal *journal, const json_t *event)
{
	const char *gateway = journal->names_gateway ? bpv_text_at(event, "gateway") : NULL;
	const char *device = bpv_text_at(event, "device");
	g_autofree char *text =
		g_strconcat(gateway ?: "", gateway ? ": " : "", device ?: "", device ? ": " : "",
			    bpv_text_at(event, "code"), ": ", bpv_text_at(event, "message"), NULL);

	return bpv_printable(g_strdelimit(text, "\n", ' '));
}

static int priority(const json_t *event)
{
	const char *severity = bpv_text_at(event, "severity");

	if (!g_strcmp0(severity, "critical"))
		return LOG_CRIT;
	return g_strcmp0(severity, "warning") ? LOG_INFO : LOG_WARNING;
}

static char *field(const char *key, const json_t *value)
{
	g_autofree char *name = g_ascii_strup(key, -1);
	g_autofree char *dumped =
		json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));

	return g_strdup_printf("BPV_%s=%s", name, json_string_value(value) ?: dumped);
}

static bool send_entry(const char *message, const json_t *event, struct bpv_failure *failure)
{
	g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
	g_autofree struct iovec *parts = NULL;
	int result;

	g_ptr_array_add(fields, g_strconcat("MESSAGE=", message, NULL));
	g_ptr_array_add(fields, g_strdup_printf("PRIORITY=%d", priority(event)));
	g_ptr_array_add(fields, field("event", event));
	for (size_t i = 0; i < G_N_ELEMENTS(field_keys); i++) {
		const json_t *value = json_object_get(event, field_keys[i]);

		if (value && !json_is_null(value))
			g_ptr_array_add(fields, field(field_keys[i], value));
	}
	parts = g_new(struct iovec, fields->len);
	for (size_t i = 0; i < fields->len; i++)
		parts[i] = (struct iovec){ fields->pdata[i], strlen(fields->pdata[i]) };
	result = bpv_systemd_log(parts, fields->len);
	if (result < 0)
		failure->reason = g_strdup(g_strerror(-result));
	return result >= 0;
}

static bool deliver(void *destination, const json_t *event, struct bpv_failure *failure)
{
	const struct journal *journal = destination;
	g_autofree char *message = sentence(journal, event);

	if (journal->syslog) {
		syslog(LOG_DAEMON | priority(event), "%s", message);
		return true;
	}
	if (journal->structured)
		return send_entry(message, event, failure);
	if (dprintf(STDERR_FILENO, "%s %s\n", bpv_text_at(event, "time"), message) <= 0)
		failure->reason = g_strdup_printf("standard error: %s", g_strerror(errno));
	return !failure->reason;
}

/* The log is on the machine whose life a heartbeat proves. */
static bool wants(void *destination, const json_t *event)
{
	return !bpv_event_is(event, BPV_EVENT_GATEWAY_HEARTBEAT);
}

bool bpv_journal_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	static const struct bpv_destination_ops ops = { .deliver = deliver, .wants = wants };
	static const struct bpv_setting settings[] = {
		BPV_SETTING(journal_values, "severity", TEXT, severity, .preset = "info"),
		BPV_SETTING(journal_values, "syslog", FLAG, syslog, .preset = SYSLOG_PRESET),
		{},
	};
	struct journal *journal = g_atomic_rc_box_new0(struct journal);
	struct bpv_outbox *outbox = bpv_outputs_add(outputs, "journal", &ops, journal);
	struct journal_values values;

	if (!bpv_section_take(section, settings, &values, error))
		return false;
	journal->syslog = values.syslog;
	journal->structured = bpv_systemd_has_journal();
	journal->names_gateway = outputs->role == BPV_ROLE_HUB;
	return bpv_outbox_set_severity(outbox, section, values.severity, error);
}
