// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "enrolment.h"

#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/json.h"
#include "mock.h"
#include "input/netlink/listener.h"
#include "input/netlink/watch.h"
#include "sim/sim.h"
#include "system.h"

/* bpvd wants ten, and does not count those that its provisional model rejects. */
#define MAX_TRAINING_BOOTS 20
#define TAPE_HZ 1000
#define OFF_S 1
#define ON_S 4

/* Every event so far, as JSON. */
static json_t *events;
static struct bpv_listener *listener;
static size_t rounds;
static char *config;
static GPid bpvd;

static void keep_event(const struct bpv_alert *alert, void *context)
{
	json_array_append_new(events, json_loads(alert->json, 0, NULL));
}

static void receive_events(void)
{
	g_autoptr(GError) error = NULL;

	if (!bpv_listener_dispatch(listener, &error))
		give_up("%s", error->message);
}

static void end_with_parent(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void spawn_bpvd(void)
{
	char *argv[] = { "bpvd", "--config", config, NULL };
	g_autoptr(GError) error = NULL;

	if (!g_spawn_async(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
			   end_with_parent, NULL, &bpvd, &error))
		give_up("%s", error->message);
}

void enrolment_start_bpvd(const char *sections)
{
	static const struct bpv_listener_ops ops = { .alert = keep_event };
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *text = g_strdup_printf(
		"[gateway]\nstore = %s/store.db\nsocket = %s/socket\n%s", folder, folder, sections);
	g_autoptr(GError) error = NULL;

	load_module("bpv");
	config = g_build_filename(folder, "bpvd.conf", NULL);
	events = json_array();
	listener = bpv_listener_open(&ops, NULL, false, &error);
	if (!listener || !g_file_set_contents(config, text, -1, &error))
		give_up("%s", error->message);
	spawn_bpvd();
	receive_events();
}

void enrolment_restart_bpvd(void (*meanwhile)(void))
{
	kill(bpvd, SIGTERM);
	waitpid(bpvd, NULL, 0);
	meanwhile();
	spawn_bpvd();
}

static const char *text_of(const json_t *event, const char *key)
{
	return json_string_value(json_object_get(event, key)) ?: "";
}

static const json_t *find_event(const char *device, const char *code)
{
	const json_t *event;
	size_t i;

	receive_events();
	json_array_foreach(events, i, event)
		if (g_str_equal(text_of(event, "device"), device) &&
		    g_str_equal(text_of(event, "code"), code))
			return event;
	return NULL;
}

const char *enrolment_await_event(const char *device, const char *code)
{
	const json_t *event;

	return EVENTUALLY(event = find_event(device, code)) ? text_of(event, "message") : NULL;
}

bool enrolment_had_event(const char *device, const char *code)
{
	return find_event(device, code);
}

bool enrolment_is_watching(const char *device)
{
	g_autoptr(bpv_netlink) netlink = bpv_netlink_open(NULL);
	struct bpv_watch_status status;

	return netlink && bpv_netlink_get_watch(netlink, device, &status, NULL) &&
	       status.state == BPV_STATE_RUNNING && status.counters.samples;
}

static void play_boot(const struct wiring *wiring, uint32_t device_seed, enum sim_attack attack)
{
	struct sim_sensor sensor = { .rate_hz = TAPE_HZ };
	g_autoptr(sim_device) device = sim_device_new("demo", device_seed);
	g_autoptr(sim_recording) recording = sim_recording_new(device, &sensor, rounds + 1);
	struct sim_start start = { .attack = attack };
	float amperes[(OFF_S + ON_S) * TAPE_HZ];
	int32_t microvolts[G_N_ELEMENTS(amperes)];
	size_t count;

	sim_play(recording, &start, ON_S);
	sim_off(recording, OFF_S);
	count = sim_read(recording, amperes, G_N_ELEMENTS(amperes));
	for (size_t i = 0; i < count; i++)
		microvolts[i] = lround(amperes[i] * wiring->volts_per_ampere * 1e6);
	mock_play(wiring->chip, wiring->input, microvolts, count);
}

static bool has_final_model(const char *device)
{
	const json_t *event;
	size_t i;

	receive_events();
	json_array_foreach(events, i, event)
		if (g_str_equal(text_of(event, "device"), device) &&
		    g_str_equal(text_of(event, "code"), "model.trained") &&
		    json_is_false(json_object_get(event, "provisional")))
			return true;
	return false;
}

/* Boots every device once. */
static void play_round(const struct wiring *wirings, size_t count, enum sim_attack attack)
{
	for (size_t i = 0; i < count; i++)
		play_boot(&wirings[i], i + 1, attack);
	for (size_t i = 0; i < count; i++)
		mock_wait_played(wirings[i].chip, wirings[i].input);
	rounds++;
}

void enrolment_play(const struct wiring *wirings, size_t count)
{
	g_usleep(2 * OFF_S * G_TIME_SPAN_SECOND);
	for (size_t i = 0; i < count; i++)
		while (!has_final_model(wirings[i].device) && rounds < MAX_TRAINING_BOOTS)
			play_round(wirings, count, SIM_GOOD);
	play_round(wirings, count, SIM_GOOD);
	play_round(wirings, count, SIM_GOOD);
	play_round(wirings, count, SIM_REPLACED);
}

/* The codes of the final events about the device's boots. */
static size_t collect_outcomes(const char *device, GPtrArray *codes)
{
	const json_t *event;
	size_t i;

	receive_events();
	g_ptr_array_set_size(codes, 0);
	json_array_foreach(events, i, event)
		if (g_str_equal(text_of(event, "device"), device) &&
		    json_is_true(json_object_get(event, "final")))
			g_ptr_array_add(codes, (void *)text_of(event, "code"));
	return codes->len;
}

/* How rare false alarms are is for the accuracy tests, so one of the two good boots may be one. */
bool enrolment_succeeded(const char *device)
{
	g_autoptr(GPtrArray) codes = g_ptr_array_new();

	return EVENTUALLY(collect_outcomes(device, codes) >= rounds) && codes->len == rounds &&
	       has_final_model(device) &&
	       (g_str_equal(codes->pdata[rounds - 3], "boot.nominal") ||
		g_str_equal(codes->pdata[rounds - 2], "boot.nominal")) &&
	       g_str_equal(codes->pdata[rounds - 1], "boot.anomalous");
}
