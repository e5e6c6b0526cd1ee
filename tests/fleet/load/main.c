// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * bpv-fleet-load: many gateways connect at once, each with a verdict and a boot for every device,
 * as after a power cut. It prints when the hub had acknowledged all verdicts, and all the rest.
 */
#include <err.h>
#include <signal.h>
#include <sys/resource.h>

#include "core/timer.h"
#include "gateway.h"

#define POLL_S 0.05
#define ATTACKED_EVERY 10

static char *profile = "demo";
static double rate_hz = 10000, limit_s = 240;
static int victim;
static gboolean beat;

static const GOptionEntry entries[] = {
	{ "profile", 0, 0, G_OPTION_ARG_STRING, &profile, "The kind of device (demo)", "NAME" },
	{ "rate", 0, 0, G_OPTION_ARG_DOUBLE, &rate_hz, "Samples a second (10000)", "HZ" },
	{ "limit", 0, 0, G_OPTION_ARG_DOUBLE, &limit_s, "Give up after this long (240)", "S" },
	{ "kill", 0, 0, G_OPTION_ARG_INT, &victim,
	  "Kill this process in mid-run; half of the devices boot only then", "PID" },
	{ "heartbeat", 0, 0, G_OPTION_ARG_NONE, &beat, "Send a heartbeat in place of boots", NULL },
	{},
};

static struct event_base *base;
static struct fixture fixture;
static struct gateway *gateways;
static int gateway_count;

/* Runs the loop until the first @count gateways have emptied that outbox. */
static void await(const char *output, int count, double deadline_s)
{
	for (int i = 0; i < count; i++) {
		while (!gateway_done(&gateways[i], output)) {
			if (bpv_now_s() > deadline_s)
				errx(1, "%s of %s is not delivered", output, gateways[i].name);
			event_base_loopexit(base, &(struct timeval){ 0, POLL_S * G_USEC_PER_SEC });
			event_base_dispatch(base);
		}
	}
}

static void kill_and_boot_the_rest(void)
{
	if (kill(victim, SIGKILL))
		err(2, "process %d", victim);
	for (int i = 0; i < gateway_count; i++) {
		gateway_boot(&gateways[i], &fixture, DEVICES / 2, DEVICES);
		bpv_outputs_wake(gateways[i].outputs);
	}
}

static void run(void)
{
	double start_s = bpv_now_s(), verdicts_s;
	g_autoptr(json_t) result = NULL;

	for (int i = 0; i < gateway_count; i++)
		gateway_start(&gateways[i], base);
	if (victim) {
		await("fleet", (gateway_count + 1) / 2, start_s + limit_s);
		kill_and_boot_the_rest();
	}
	await("fleet", gateway_count, start_s + limit_s);
	verdicts_s = bpv_now_s() - start_s;
	await("fleet samples", gateway_count, start_s + limit_s);
	result = json_pack("{sf sf sI}", "verdicts_s", verdicts_s, "samples_s",
			   bpv_now_s() - start_s, "packed_bytes",
			   (json_int_t)g_bytes_get_size(fixture.samples[0]));
	bpv_json_print(result);
}

/* A gateway takes about eight descriptors. */
static void allow_many_files(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

int main(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("GATEWAY...");
	g_autoptr(GError) error = NULL;

	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		errx(2, "%s", error->message);
	allow_many_files();
	base = event_base_new();
	fixture_init(&fixture, profile, rate_hz);
	gateway_count = argc - 1;
	gateways = g_new0(struct gateway, gateway_count);
	for (int i = 0; i < gateway_count; i++) {
		gateways[i].name = argv[i + 1];
		gateways[i].attacked = (i + 1) % ATTACKED_EVERY == 0;
		gateway_open(&gateways[i], &fixture);
		if (beat)
			gateway_beat(&gateways[i]);
		else
			gateway_boot(&gateways[i], &fixture, 0, victim ? DEVICES / 2 : DEVICES);
	}
	run();
	for (int i = 0; i < gateway_count; i++) {
		bpv_outputs_free(gateways[i].outputs);
		bpv_store_close(gateways[i].store);
	}
	return 0;
}
