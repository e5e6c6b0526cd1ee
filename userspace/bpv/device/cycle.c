// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * bpv enrol and reboot. The power commands run here, with the operator's own rights: bpvd only
 * reports what it sees. However a cycle ends, the device is left on.
 */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "remote.h"

#define POLL_US 50000
#define DEFAULT_OFF_S 5
#define HOOK_LIMIT "60" /* seconds, for timeout(1) */
/* Beyond the window: for a slow relay, and for judging and training on a small gateway. */
#define SPARE_S 30
#define MAX_FAILURES 3 /* boots in a row that cannot be learned from */

struct cycle {
	struct bpv_remote remote;
	const char *device;
	char *on, *off;
	double off_s, boot_s, timeout_s;
	bool enrol;

	bool maybe_off;
	int64_t seq; /* of the last event that was read */
	json_t *outcome; /* the final event of this cycle's boot */
};

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
	interrupted = true;
}

/* A second Ctrl-C must not reach the command that switches the device back on. */
static void prepare_child(void *data)
{
	setsid();
	signal(SIGPIPE, SIG_DFL);
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

static bool switch_power(struct cycle *cycle, bool on)
{
	char *argv[] = {
		"timeout", "-k", "5", HOOK_LIMIT, "/bin/sh", "-c", on ? cycle->on : cycle->off, NULL
	};
	g_auto(GStrv) environment =
		g_environ_setenv(g_get_environ(), "BPV_DEVICE", cycle->device, TRUE);
	g_autoptr(GError) error = NULL;
	int status;

	cycle->maybe_off = true;
	if (!g_spawn_sync(NULL, argv, environment, G_SPAWN_SEARCH_PATH, prepare_child, NULL, NULL,
			  NULL, &status, &error) ||
	    !g_spawn_check_wait_status(status, &error)) {
		bpv_complain("the %s command failed: %s", on ? "--on" : "--off", error->message);
		return false;
	}
	cycle->maybe_off = !on;
	return true;
}

/* The device's status, once no training is under way. Tells bpvd that boots are vouched for. */
static json_t *attend(const struct cycle *cycle, bool first, double seconds)
{
	return bpv_remote_ask_one(&cycle->remote,
				  json_pack("{ss ss sb sb sf}", "command", "attend", "device",
					    cycle->device, "enrol", cycle->enrol, "first", first,
					    "seconds", seconds));
}

static bool read_events(struct cycle *cycle)
{
	g_autoptr(json_t) events = bpv_remote_ask(
		&cycle->remote, json_pack("{ss ss sI}", "command", "events", "device",
					  cycle->device, "after", (json_int_t)cycle->seq));
	json_t *event;
	size_t i;

	json_array_foreach(events, i, event) {
		cycle->seq = bpv_integer_at(event, "seq");
		if (!bpv_event_is(event, BPV_EVENT_DEVICE_OFF) &&
		    !bpv_event_is(event, BPV_EVENT_OPERATOR_CHANGE))
			bpv_remote_print(&cycle->remote, event);
		/* Power that bounces gives a short boot first, which says nothing. */
		if (bpv_flag_at(event, "final") &&
		    (!cycle->outcome ||
		     bpv_event_is(cycle->outcome, BPV_EVENT_BOOT_INCONCLUSIVE))) {
			json_decref(cycle->outcome);
			cycle->outcome = json_incref(event);
		}
	}
	return events;
}

static bool is_settled(const json_t *outcome)
{
	const json_t *finding = json_array_get(json_object_get(outcome, "findings"), 0);

	return outcome && !(bpv_event_is(outcome, BPV_EVENT_BOOT_INCONCLUSIVE) &&
			    !g_strcmp0(bpv_text_at(finding, "kind"), "power-lost"));
}

/* Prints the device's events for @seconds, or with @for_boot, until there is an outcome. */
static bool follow(struct cycle *cycle, double seconds, bool for_boot)
{
	int64_t end_us = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;

	while (!interrupted && read_events(cycle)) {
		if (g_get_monotonic_time() >= end_us || (for_boot && is_settled(cycle->outcome)))
			return true;
		g_usleep(POLL_US);
	}
	return false;
}

/* Leaves the final event of the boot in @cycle, and the device on unless --boot-time cut it off. */
static bool boot_once(struct cycle *cycle, double window_s)
{
	double limit_s = cycle->timeout_s ?: window_s + SPARE_S;
	g_autoptr(json_t) lease =
		attend(cycle, false, cycle->off_s + cycle->boot_s + limit_s + SPARE_S);

	if (!lease || (!cycle->maybe_off && !switch_power(cycle, false)) ||
	    !follow(cycle, cycle->off_s, false))
		return false;
	g_clear_pointer(&cycle->outcome, json_decref);
	if (!switch_power(cycle, true))
		return false;
	/* While the boot's length is unknown, a drop in power is what ends its window. */
	if (cycle->boot_s && (!follow(cycle, cycle->boot_s, true) ||
			      (!is_settled(cycle->outcome) && !switch_power(cycle, false))))
		return false;
	if (!follow(cycle, limit_s, true))
		return false;
	if (!cycle->outcome)
		bpv_complain(
			"%s: no boot was seen within %.0f s; check the commands, and the sensor with `bpv probe`",
			cycle->device, limit_s);
	return cycle->outcome;
}

static double window_of(const json_t *status)
{
	return bpv_number_at(status, "window_s", 0);
}

static bool is_collecting(const json_t *status)
{
	return bpv_flag_at(status, "collecting");
}

static int enrol(struct cycle *cycle, const json_t *first, int64_t count)
{
	g_autoptr(json_t) status = json_deep_copy(first);
	int64_t most = count ?: 2 * bpv_integer_at(first, "needed");
	int failures = 0;

	for (int64_t done = 0; is_collecting(status) && done < most; done += !failures) {
		if (!boot_once(cycle, window_of(status)))
			return BPV_EXIT_ERROR;
		if (!g_strcmp0(bpv_text_at(cycle->outcome, "verdict"), "anomalous"))
			return BPV_EXIT_ANOMALOUS;
		failures = bpv_flag_at(cycle->outcome, "collected") ? 0 : failures + 1;
		if (failures > MAX_FAILURES)
			return bpv_complain(
				"%s: %d boots in a row were not learned from%s", cycle->device,
				failures,
				bpv_event_is(cycle->outcome, BPV_EVENT_BOOT_NOMINAL) ?
					", since they look like the old firmware's; see `bpv confirm`" :
					"");
		json_decref(status);
		status = attend(cycle, false, SPARE_S);
		if (!status || !read_events(cycle))
			return BPV_EXIT_ERROR;
	}
	if (!count && is_collecting(status))
		return bpv_complain("%s: no model could be learned from these boots",
				    cycle->device);
	return BPV_EXIT_OK;
}

static int verify(struct cycle *cycle, const json_t *status)
{
	const char *verdict;

	if (!boot_once(cycle, window_of(status)))
		return BPV_EXIT_ERROR;
	verdict = bpv_text_at(cycle->outcome, "verdict");
	if (!g_strcmp0(verdict, "nominal"))
		return BPV_EXIT_OK;
	return g_strcmp0(verdict, "anomalous") ? BPV_EXIT_INCONCLUSIVE : BPV_EXIT_ANOMALOUS;
}

static int run(struct cycle *cycle, int64_t count)
{
	g_autoptr(json_t) status = NULL;
	int result;

	if (!cycle->on || !cycle->off)
		return bpv_complain("both --on and --off are needed");
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	signal(SIGHUP, on_signal);
	signal(SIGQUIT, on_signal);
	signal(SIGPIPE, on_signal);
	status = attend(cycle, true, SPARE_S);
	if (!status)
		return BPV_EXIT_ERROR;
	cycle->seq = bpv_integer_at(status, "seq");
	result = cycle->enrol ? enrol(cycle, status, count) : verify(cycle, status);
	if (cycle->maybe_off && !switch_power(cycle, true))
		result = bpv_complain("%s may still be OFF", cycle->device);
	else if (interrupted)
		result = bpv_complain("interrupted; %s is on", cycle->device);
	json_decref(attend(cycle, false, 0));
	return result;
}

static int cycle_main(struct bpv_usage usage, bool enrolling, int argc, char **argv)
{
	struct cycle cycle = { .off_s = DEFAULT_OFF_S, .enrol = enrolling };
	double count = 0;
	const GOptionEntry entries[] = {
		{ "on", 0, 0, G_OPTION_ARG_FILENAME, &cycle.on, "Switches the device on",
		  "COMMAND" },
		{ "off", 0, 0, G_OPTION_ARG_FILENAME, &cycle.off, "Switches it off", "COMMAND" },
		{ 0 },
	};
	const struct bpv_number_option numbers[] = {
		{ "off-time", &cycle.off_s, BPV_POSITIVE, "How long it stays off (5)", "S" },
		{ "timeout", &cycle.timeout_s, BPV_POSITIVE, "How long to wait for a boot", "S" },
		/* The list ends here for a reboot. */
		{ enrolling ? "boot-time" : NULL, &cycle.boot_s, BPV_POSITIVE,
		  "It has surely booted after this long", "S" },
		{ "count", &count, BPV_WHOLE, "Stop after so many boots", "N" },
		{ 0 },
	};
	int result;

	usage.operands = "DEVICE --on COMMAND --off COMMAND";
	usage.min_operands = usage.max_operands = 1;
	usage.entries = entries;
	usage.numbers = numbers;
	usage.json = &cycle.remote.json;
	usage.socket = &cycle.remote.socket;
	cycle.device = *bpv_parse_arguments(&usage, argc, argv);
	result = run(&cycle, count);
	json_decref(cycle.outcome);
	bpv_remote_clear(&cycle.remote);
	g_free(cycle.on);
	g_free(cycle.off);
	return result;
}

int bpv_enrol_main(int argc, char **argv)
{
	const struct bpv_usage usage = {
		.summary = "Switches a device off and on until bpvd has the boots that it needs.",
		.example =
			"bpv enrol router --on 'gpioset 0 17=1' --off 'gpioset 0 17=0' --boot-time 60",
	};

	return cycle_main(usage, true, argc, argv);
}

int bpv_reboot_main(int argc, char **argv)
{
	const struct bpv_usage usage = {
		.summary =
			"Switches a device off and on. The exit status is the verdict on that boot.",
		.example = "bpv reboot router --on 'gpioset 0 17=1' --off 'gpioset 0 17=0'",
	};

	return cycle_main(usage, false, argc, argv);
}
