// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "remote.h"

#define NAME_WIDTH 20

/* Each prints a row for people, unless @quiet, and tells whether its destination fails. */
typedef bool row_fn(const json_t *row, bool quiet);

static bool show_result(const json_t *row, bool quiet)
{
	const char *result = bpv_text_at(row, "result"), *reason = bpv_text_at(row, "reason");

	if (!quiet)
		bpv_print("%-*s %s%s%s\n", NAME_WIDTH, bpv_text_at(row, "output"), result,
			  reason ? ": " : "", reason ?: "");
	return !g_strcmp0(result, "failed");
}

static bool show_status(const json_t *row, bool quiet)
{
	const char *problem = bpv_text_at(row, "problem");
	int64_t refused = bpv_integer_at(row, "refused");
	const char *state = problem ? "failing" : refused ? "refuses" : "ok";

	if (quiet)
		return problem || refused;
	bpv_print("%-*s %-7s %6" G_GINT64_FORMAT " waiting", NAME_WIDTH, bpv_text_at(row, "output"),
		  state, bpv_integer_at(row, "backlog"));
	if (refused)
		bpv_print(", %" G_GINT64_FORMAT " set aside", refused);
	bpv_print("%s%s\n", problem || refused ? "  " : "",
		  problem			     ?:
			  bpv_text_at(row, "answer") ?:
						       "");
	return problem || refused;
}

static bool show_refused(const json_t *row, bool quiet)
{
	g_autofree char *time = bpv_local_time(row, "time");

	if (!quiet)
		bpv_print("%-*s %s  %s  %s  %s\n", NAME_WIDTH, bpv_text_at(row, "output"), time,
			  bpv_text_at(row, "device") ?: bpv_text_at(row, "gateway"),
			  bpv_text_at(row, "code"), bpv_text_at(row, "answer"));
	return false;
}

static bool show_message(const json_t *row, bool quiet)
{
	if (!quiet)
		bpv_print("%s\n", bpv_text_at(row, "message"));
	return false;
}

static const struct action {
	const char *name;
	row_fn *show;
	bool about_refused;
} actions[] = {
	{ "test", show_result, false },	   { "status", show_status, false },
	{ "refused", show_refused, true }, { "resend", show_result, true },
	{ "discard", show_message, true },
};

static int ask(const struct bpv_remote *remote, const struct action *action, char **words)
{
	g_autofree char *output = g_strjoinv(" ", words);
	g_autoptr(json_t) rows = NULL;
	bool failed = false;
	const json_t *row;
	size_t i;

	if (*words && !action->about_refused)
		return bpv_complain("alert: %s takes no destination", action->name);
	rows = bpv_remote_ask(remote, json_pack("{ss+ so*}", "command", "alert-", action->name,
						"output", *words ? bpv_json_text(output) : NULL));
	json_array_foreach(rows, i, row) {
		failed |= action->show(row, remote->json);
		if (remote->json)
			bpv_json_print(row);
	}
	if (rows && !json_array_size(rows) && !remote->json)
		bpv_print("no event is set aside\n");
	return failed || !rows ? BPV_EXIT_ERROR : BPV_EXIT_OK;
}

int bpv_alert_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "test|status|refused|resend|discard [DESTINATION]",
		.summary =
			"test sends an alert to every destination by the real path, and says how each\n"
			"fared. status shows which destinations fail, and how many events wait.\n"
			"refused lists the events that a receiver would not take, with its answers;\n"
			"resend sends them again, and discard gives them up.\n"
			"The exit status is 2 if any destination fails.",
		.example = "bpv alert test",
		.min_operands = 1,
		.max_operands = 3,
		BPV_REMOTE_OPTIONS(remote),
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);

	for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
		if (g_str_equal(*operands, actions[i].name))
			return ask(&remote, &actions[i], operands + 1);
	return bpv_complain("alert: '%s' is not test, status, refused, resend or discard",
			    *operands);
}
