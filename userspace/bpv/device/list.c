// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv status, history and models. */
#include <math.h>

#include "control/client.h"
#include "period.h"
#include "store/cells.h"
#include "listing.h"
#include "web/event.h"

#define DEFAULT_HISTORY 20
#define OUTPUT_BYTES (64 << 10) /* what a pipe holds */

/* @gateway is NULL where there is only one. */
static void add_device(struct bpv_listing *listing, const char *gateway, const char *device)
{
	g_autofree char *both = gateway ? g_strconcat(gateway, "/", device ?: "-", NULL) : NULL;

	bpv_listing_add(listing, both ?: device);
}

static void add_time(struct bpv_listing *listing, const json_t *row, const char *key)
{
	bpv_listing_add_time(listing, bpv_time_at(row, key) / G_USEC_PER_SEC);
}

static void print_statuses(const GString *cells)
{
	const char *row[BPV_STATUS_CELLS];
	g_auto(bpv_listing) listing = { 0 };
	bool fleet = false;

	for (size_t at = 0; !fleet && bpv_cells_next(cells, &at, row, BPV_STATUS_CELLS);)
		fleet = !g_str_equal(row[BPV_CELL_GATEWAY], cells->str);
	bpv_listing_init(&listing, "DEVICE,FIRMWARE,LAST BOOT,BOOT ID,STATE");
	for (size_t at = 0; bpv_cells_next(cells, &at, row, BPV_STATUS_CELLS);) {
		add_device(&listing, fleet ? row[BPV_CELL_GATEWAY] : NULL, row[BPV_CELL_DEVICE]);
		bpv_listing_add(&listing, row[BPV_CELL_FIRMWARE]);
		bpv_listing_add_time(&listing, g_ascii_strtoll(row[BPV_CELL_BOOTED], NULL, 10));
		bpv_listing_add(&listing, row[BPV_CELL_BOOT]);
		bpv_listing_add(&listing, row[BPV_CELL_SUMMARY]);
	}
	bpv_listing_print(&listing);
}

static void print_lines(const GString *cells)
{
	static char buffer[OUTPUT_BYTES];
	const char *row[3];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	for (size_t at = 0; bpv_cells_next(cells, &at, row, G_N_ELEMENTS(row));)
		printf("{\"gateway\":%s,\"device\":%s,%s\n", row[0], row[1], row[2] + !!*row[2]);
}

int bpv_status_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "[DEVICE]",
		.summary = "Shows the state of each device, trouble first.",
		.example = "bpv status",
		.max_operands = 1,
		BPV_HUB_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) cells = bpv_control_ask_text(
		remote.socket,
		json_pack("{ss ss* ss* sb}", "command", "listing", "gateway", remote.gateway,
			  "device", device, "json", remote.json),
		&error);

	if (!cells)
		return bpv_complain("%s", error->message);
	(remote.json ? print_lines : print_statuses)(cells);
	return BPV_EXIT_OK;
}

static void print_json(const json_t *rows, void *data)
{
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		bpv_json_print(row);
}

struct history {
	struct bpv_listing listing;
	bool boots, fleet;
};

static bool has_several_gateways(const json_t *rows)
{
	for (size_t i = 1; i < json_array_size(rows); i++)
		if (!json_equal(json_object_get(json_array_get(rows, i), "gateway"),
				json_object_get(json_array_get(rows, 0), "gateway")))
			return true;
	return false;
}

static void print_events(const json_t *events, void *data)
{
	struct history *history = data;
	struct bpv_listing *listing = &history->listing;
	const json_t *event;
	size_t i;

	history->fleet |= has_several_gateways(events);
	json_array_foreach(events, i, event) {
		g_autofree char *review = history->boots ? bpv_event_review(event) : NULL;

		add_time(listing, event,
			 history->boots && json_object_get(event, "boot_time") ? "boot_time" :
										 "time");
		add_device(listing, history->fleet ? bpv_field(event, "gateway") : NULL,
			   bpv_text_at(event, "device"));
		bpv_listing_add(listing, bpv_text_at(event, history->boots ? "boot" : "code"));
		if (history->boots)
			bpv_listing_add(listing, bpv_text_at(event, "trigger"));
		bpv_listing_addf(listing, "%s%s%s", bpv_field(event, "message"), review ? "; " : "",
				 review ?: "");
	}
	bpv_listing_print(listing);
}

int bpv_history_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	gboolean events = FALSE, changes = FALSE;
	g_auto(bpv_period) period = { 0 };
	double limit = NAN;
	const GOptionEntry entries[] = {
		{ "events", 0, 0, G_OPTION_ARG_NONE, &events, "Every event, and not only boots",
		  NULL },
		{ "changes", 0, 0, G_OPTION_ARG_NONE, &changes, "Who changed what, and when",
		  NULL },
		BPV_PERIOD_ENTRIES(period),
		{ 0 },
	};
	const struct bpv_number_option numbers[] = {
		{ "limit", &limit, BPV_WHOLE,
		  "Show the newest N (20, or all of a period); 0 is all", "N" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "[DEVICE]",
		.summary = "Lists the boots of one device or of all, oldest first.",
		.example = "bpv history router --limit 100",
		.max_operands = 1,
		.entries = entries,
		.numbers = numbers,
		BPV_HUB_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);
	struct history history = { .boots = !events && !changes };
	bool ok;

	if (!bpv_period_parse(&period))
		return BPV_EXIT_ERROR;
	if (isnan(limit))
		limit = period.since || period.until ? 0 : DEFAULT_HISTORY;
	bpv_listing_init(&history.listing, history.boots ? "TIME,DEVICE,BOOT ID,TRIGGER,OUTCOME" :
							   "TIME,DEVICE,CODE,MESSAGE");
	ok = bpv_read_events(&remote,
			     json_pack("{ss* sb sb sb sI}", "device", device, "boots_only",
				       history.boots, "reviews", history.boots, "changes_only",
				       changes, "newest", (json_int_t)limit),
			     &period, remote.json ? print_json : print_events, &history);
	bpv_listing_clear(&history.listing);
	return ok ? BPV_EXIT_OK : BPV_EXIT_ERROR;
}

static void print_models(const json_t *models, void *data)
{
	g_auto(bpv_listing) listing = { 0 };
	const json_t *model;
	size_t i;

	bpv_listing_init(&listing, "MODEL,MADE,FIRMWARE,BOOTS,MODES,BY,HOW");
	json_array_foreach(models, i, model) {
		bpv_listing_addf(&listing, "%" G_GINT64_FORMAT "%s",
				 bpv_integer_at(model, "number"),
				 bpv_flag_at(model, "in_use") ? " *" : "");
		add_time(&listing, model, "time");
		bpv_listing_add(&listing, bpv_text_at(model, "firmware"));
		bpv_listing_addf(&listing, "%zu", json_array_size(json_object_get(model, "boots")));
		bpv_listing_addf(&listing, "%zu", json_array_size(json_object_get(model, "modes")));
		bpv_listing_add(&listing, bpv_text_at(model, "by"));
		bpv_listing_addf(&listing, "%s%s%s",
				 bpv_text_at(model, "change") ?: bpv_field(model, "reason"),
				 bpv_flag_at(model, "provisional") ? " (provisional)" : "",
				 bpv_flag_at(model, "superseded") ? " (of an earlier store)" : "");
	}
	bpv_listing_print(&listing);
}

int bpv_models_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "DEVICE",
		.summary = "Lists every model that a device has had. A star marks the one in use.",
		.example = "bpv models router",
		.min_operands = 1,
		.max_operands = 1,
		BPV_HUB_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(json_t) models = bpv_remote_ask(
		&remote, json_pack("{ss ss}", "command", "models", "device", device));

	if (!models)
		return BPV_EXIT_ERROR;
	(remote.json ? print_json : print_models)(models, NULL);
	return BPV_EXIT_OK;
}
