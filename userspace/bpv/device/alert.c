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

	if (!quiet)
		bpv_print("%-*s %-7s %6" G_GINT64_FORMAT " waiting%s%s\n", NAME_WIDTH,
			  bpv_text_at(row, "output"), problem ? "failing" : "ok",
			  bpv_integer_at(row, "backlog"), problem ? "  " : "", problem ?: "");
	return problem;
}

static int ask(const struct bpv_remote *remote, const char *command, row_fn *show)
{
	g_autoptr(json_t) rows = bpv_remote_ask(remote, json_pack("{ss}", "command", command));
	bool failed = false;
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		failed |= show(row, remote->json);
		if (remote->json)
			bpv_json_print(row);
	}
	return failed || !rows ? BPV_EXIT_ERROR : BPV_EXIT_OK;
}

int bpv_alert_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "test|status",
		.summary =
			"test sends an alert to every destination by the real path, and says how each\n"
			"fared. status shows which destinations fail, and how many events wait.\n"
			"The exit status is 2 if any fails.",
		.example = "bpv alert test",
		.min_operands = 1,
		.max_operands = 1,
		BPV_REMOTE_OPTIONS(remote),
	};
	const char *action = *bpv_parse_arguments(&usage, argc, argv);

	if (g_str_equal(action, "test"))
		return ask(&remote, "alert-test", show_result);
	if (g_str_equal(action, "status"))
		return ask(&remote, "alert-status", show_status);
	return bpv_complain("alert: '%s' is neither test nor status", action);
}
