// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The operator's command for an anomalous boot. It may cut a device's power, so unlike the other
 * destinations it gets each boot once, is never retried, and is spared alarms that are out of date.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/error.h"
#include "core/job.h"
#include "event/event.h"
#include "output/kinds.h"
#include "output/private.h"
#include "store/query.h"

#define MAX_RUNNING 64

/* How timeout(1) tells that the limit was reached. */
#define TIMED_OUT 124

struct alarm_values {
	const char *command;
	double limit_s, max_age_s;
};

static const struct bpv_setting settings[] = {
	BPV_SETTING(alarm_values, "run", SECRET, command, .required = true),
	BPV_SETTING(alarm_values, "timeout", SECONDS, limit_s, .preset = "10", .min = 0.1,
		    .max = 3600),
	BPV_SETTING(alarm_values, "max_age", SECONDS, max_age_s, .preset = "10min"),
	{},
};

struct alarm {
	char *command;
	double limit_s, max_age_s;
	struct bpv_outbox *outbox;
	json_t *last_boots; /* for each device, the boot for which the command last had its turn */
	GQueue running;
};

struct run {
	struct alarm *alarm; /* not for the thread */
	struct bpv_job *job;
	json_t *event;
	GPid pid;
	int status;
};

static void report(struct alarm *alarm, const json_t *event, const char *problem)
{
	json_t *failure = bpv_event_new(BPV_EVENT_COMMAND_FAILED, bpv_text_at(event, "gateway"),
					bpv_text_at(event, "device"), "%s for boot %s: %s",
					alarm->outbox->name, bpv_text_at(event, "boot"), problem);

	json_object_set(failure, "labels", bpv_labels_of(event));
	bpv_outputs_raise(alarm->outbox->outputs, failure);
}

static void run_wait(void *data)
{
	struct run *run = data;

	BPV_RETRY_EINTR(waitpid(run->pid, &run->status, 0));
}

static void run_done(void *data)
{
	g_autoptr(GError) error = NULL;
	struct run *run = data;

	g_queue_remove(&run->alarm->running, run);
	if (WIFEXITED(run->status) && WEXITSTATUS(run->status) == TIMED_OUT)
		report(run->alarm, run->event, "stopped at its time limit");
	else if (!g_spawn_check_wait_status(run->status, &error))
		report(run->alarm, run->event, error->message);
	bpv_outbox_reconnected(run->alarm->outbox);
}

static void run_free(void *data)
{
	struct run *run = data;

	json_decref(run->event);
	g_free(run);
}

/* Names reach the command as variables, never as a part of its text. */
static char **environment_for(const json_t *event)
{
	static const char *const keys[] = { "gateway", "device", "boot", "code" };
	char **environment = g_get_environ();

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *upper = g_ascii_strup(keys[i], -1);
		g_autofree char *name = g_strconcat("BPV_", upper, NULL);

		environment =
			g_environ_setenv(environment, name, bpv_text_at(event, keys[i]), true);
	}
	return environment;
}

/* timeout(1) ends the whole process group, and does so even if we are gone by then. */
static bool spawn(const struct alarm *alarm, const json_t *event, GPid *pid, GError **error)
{
	char limit[G_ASCII_DTOSTR_BUF_SIZE];
	char *argv[] = { "timeout", "-k", "1", limit, "/bin/sh", "-c", alarm->command, NULL };
	g_autofree char *line = json_dumps(event, JSON_COMPACT);
	g_auto(GStrv) environment = environment_for(event);
	int input = memfd_create("event", MFD_CLOEXEC);
	bool ok;

	g_ascii_dtostr(limit, sizeof(limit), alarm->limit_s);
	if (input < 0 || dprintf(input, "%s\n", line) < 0 || lseek(input, 0, SEEK_SET))
		ok = bpv_fail(error, "%s", g_strerror(errno));
	else
		ok = g_spawn_async_with_fds(NULL, argv, environment,
					    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
					    NULL, pid, input, -1, -1, error);
	if (input >= 0)
		close(input);
	return ok;
}

static bool launch(struct alarm *alarm, json_t *event, GError **error)
{
	static const struct bpv_job_ops ops = { run_wait, run_done, run_free };
	/* A recording's own stamps may be in any zone. */
	int64_t boot_us = MAX(bpv_time_at(event, "boot_time"), bpv_time_at(event, "file_time"));
	double age_s = (double)(g_get_real_time() - boot_us) / G_USEC_PER_SEC;
	struct bpv_job *job;
	struct run *run;
	GPid pid;

	if (boot_us && age_s > alarm->max_age_s)
		return bpv_fail(error, "not run, because the boot began %.0f s ago", age_s);
	if (!spawn(alarm, event, &pid, error))
		return false;
	run = g_new(struct run, 1);
	*run = (struct run){ .alarm = alarm, .event = json_incref(event), .pid = pid };
	job = bpv_job_start(alarm->outbox->outputs->host.base, &ops, run, error);
	if (!job)
		return false;
	run->job = job;
	g_queue_push_tail(&alarm->running, run);
	return true;
}

static bool has_booted_well_since(struct bpv_store *store, const json_t *event)
{
	struct bpv_filter filter = {
		.gateway = bpv_text_at(event, "gateway"),
		.device = bpv_text_at(event, "device"),
		.after_seq = bpv_integer_at(event, "seq"),
		.boots_only = true,
		.limit = 1,
	};
	g_autoptr(json_t) later = filter.after_seq ? bpv_store_events(store, &filter, NULL) : NULL;

	return bpv_event_is(json_array_get(later, 0), BPV_EVENT_BOOT_NOMINAL);
}

static void handle(struct alarm *alarm, json_t *event)
{
	g_autofree char *device =
		g_strjoin("\n", bpv_text_at(event, "gateway"), bpv_text_at(event, "device"), NULL);
	json_t *boot = json_object_get(event, "boot");
	g_autoptr(GError) error = NULL;

	if (!boot || !bpv_text_at(event, "device") ||
	    json_equal(boot, json_object_get(alarm->last_boots, device)) ||
	    has_booted_well_since(alarm->outbox->outputs->host.store, event))
		return;
	json_object_set(alarm->last_boots, device, boot);
	if (!launch(alarm, event, &error))
		report(alarm, event, error->message);
}

static void send_batch(void *destination, struct bpv_outbox *outbox, const json_t *events)
{
	struct alarm *alarm = destination;
	size_t count = 0;

	while (count < json_array_size(events) && alarm->running.length < MAX_RUNNING)
		handle(alarm, json_array_get(events, count++));
	if (!count)
		return;
	/* The commands come first: after a crash in between, a repeat is better than a miss. */
	bpv_store_put_value(outbox->outputs->host.store, outbox->name, alarm->last_boots, NULL);
	bpv_outbox_delivered(outbox, count);
}

static void start(void *destination, struct bpv_outbox *outbox)
{
	g_autoptr(json_t) stored = bpv_store_value(outbox->outputs->host.store, outbox->name, NULL);
	struct alarm *alarm = destination;

	json_object_update(alarm->last_boots, stored);
}

static bool wants(void *destination, const json_t *event)
{
	return bpv_event_is_alarm(event);
}

static void clear(void *destination)
{
	struct alarm *alarm = destination;
	const struct run *run;

	while ((run = g_queue_pop_head(&alarm->running)))
		bpv_job_abandon(run->job);
	json_decref(alarm->last_boots);
	g_free(alarm->command);
}

bool bpv_alarm_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	static const struct bpv_destination_ops ops = {
		.start = start,
		.send = send_batch,
		.wants = wants,
		.clear = clear,
		.untested = "it runs only for an anomalous boot",
	};
	g_autofree char *name = bpv_destination_name("command", section);
	struct alarm_values values;
	struct alarm *alarm;

	if (!bpv_section_take(section, settings, &values, error))
		return false;
	alarm = g_atomic_rc_box_new0(struct alarm);
	alarm->command = g_strdup(values.command);
	alarm->limit_s = values.limit_s;
	alarm->max_age_s = values.max_age_s;
	alarm->last_boots = json_object();
	alarm->outbox = bpv_outputs_add(outputs, name, &ops, alarm);
	return true;
}
