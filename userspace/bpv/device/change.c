// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that change what bpvd takes a device's good boots to be. */
#include "order.h"

#define DEFAULT_DEADLINE "7d"

/* Runs a command that takes "DEVICE BOOT..." and no option of its own. */
static int run_plain(const char *command, struct bpv_usage usage, int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	char **operands;

	usage.json = &remote.json;
	usage.socket = &remote.socket;
	operands = bpv_parse_arguments(&usage, argc, argv);
	if (!operands[0])
		return bpv_remote_change(&remote, json_pack("{ss}", "command", command));
	return bpv_remote_change_boots(&remote, json_pack("{ss}", "command", command), operands[0],
				       operands + 1);
}

int bpv_ack_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	g_autofree char *note = NULL;
	const GOptionEntry entries[] = {
		{ "note", 0, 0, G_OPTION_ARG_FILENAME, &note, "Why, for the audit trail", "TEXT" },
		BPV_ORDER_ENTRIES(remote),
		BPV_YES_ENTRY(remote),
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE [BOOT...]",
		.summary = "Closes a device's alarms, without calling their boots good.",
		.example = "bpv ack router --note 'reflashed; ticket 4711'",
		.max_operands = BPV_MANY,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	char **boots = bpv_take_target(&remote, bpv_parse_arguments(&usage, argc, argv));

	if (!boots)
		return BPV_EXIT_ERROR;
	return bpv_change_target(
		&remote,
		json_pack("{ss so*}", "command", "ack", "note", note ? bpv_json_text(note) : NULL),
		boots);
}

int bpv_accept_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	g_autofree char *mode = NULL;
	gboolean force = FALSE;
	const GOptionEntry entries[] = {
		{ "mode", 0, 0, G_OPTION_ARG_FILENAME, &mode, "Put the boots in this mode",
		  "NAME" },
		{ "force", 0, 0, G_OPTION_ARG_NONE, &force,
		  "Even a rollback, a hang or a start with no boot", NULL },
		BPV_ORDER_ENTRIES(remote),
		BPV_YES_ENTRY(remote),
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE BOOT...",
		.summary = "Takes flagged boots as good, and retrains with them.",
		.example = "bpv accept router 7f3a9c01d2e4b856 --mode fsck",
		.max_operands = BPV_MANY,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	char **boots = bpv_take_target(&remote, bpv_parse_arguments(&usage, argc, argv));

	if (!boots)
		return BPV_EXIT_ERROR;
	return bpv_change_target(
		&remote,
		json_pack("{ss ss* sb}", "command", "accept", "mode", mode, "force", force), boots);
}

int bpv_split_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "DEVICE MODE BOOT...",
		.summary = "Moves training boots into a mode of that name, and retrains.",
		.example = "bpv split router fsck 7f3a9c01d2e4b856 7f3a9c01d2e4b859",
		.min_operands = 3,
		.max_operands = BPV_MANY,
		BPV_REMOTE_OPTIONS(remote),
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);

	return bpv_remote_change_boots(
		&remote, json_pack("{ss ss}", "command", "split", "mode", operands[1]), operands[0],
		operands + 2);
}

int bpv_retrain_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	gboolean merge = FALSE, dated = FALSE;
	g_auto(GStrv) without = NULL;
	const GOptionEntry entries[] = {
		{ "without", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &without,
		  "Leave out a training boot", "BOOT" },
		{ "merge", 0, 0, G_OPTION_ARG_NONE, &merge, "Undo `bpv split`", NULL },
		{ "dated-modes", 0, 0, G_OPTION_ARG_NONE, &dated, "Allow modes that split by date",
		  NULL },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE",
		.summary = "Trains again on a device's training boots, with its present settings.",
		.example = "bpv retrain router --without 7f3a9c01d2e4b856",
		.min_operands = 1,
		.max_operands = 1,
		.entries = entries,
		BPV_REMOTE_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);

	return bpv_remote_change_boots(
		&remote,
		json_pack("{ss sb sb}", "command", "retrain", "merge", merge, "dated_modes", dated),
		device, without);
}

int bpv_rebase_main(int argc, char **argv)
{
	const struct bpv_usage usage = {
		.operands = "DEVICE BOOT",
		.summary =
			"Moves the model to the gain and offset of a good boot, after a change of power\n"
			"supply or sensor. It refuses a boot that differs in anything else.",
		.example = "bpv rebase router 7f3a9c01d2e4b856",
		.min_operands = 2,
		.max_operands = 2,
	};

	return run_plain("rebase", usage, argc, argv);
}

int bpv_relearn_main(int argc, char **argv)
{
	const struct bpv_usage usage = {
		.operands = "DEVICE",
		.summary =
			"Sets the model aside and learns anew. The device is unprotected meanwhile.",
		.example = "bpv relearn router",
		.min_operands = 1,
		.max_operands = 1,
	};

	return run_plain("relearn", usage, argc, argv);
}

int bpv_revert_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "DEVICE [NUMBER]",
		.summary =
			"Goes back to an earlier model: by default, the one before the last change.",
		.example = "bpv revert router 7",
		.min_operands = 1,
		.max_operands = 2,
		BPV_REMOTE_OPTIONS(remote),
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);
	int64_t number = 0;

	if (!bpv_take_number(operands[1], &number))
		return BPV_EXIT_ERROR;
	return bpv_remote_change(&remote, json_pack("{ss ss sI}", "command", "revert", "device",
						    operands[0], "number", (json_int_t)number));
}

int bpv_update_main(int argc, char **argv)
{
	g_autofree char *deadline = NULL, *old = NULL, *model = NULL;
	g_auto(bpv_remote) remote = { 0 };
	const GOptionEntry entries[] = {
		{ "model", 'm', 0, G_OPTION_ARG_FILENAME, &model,
		  "A type model of the new firmware, in place of FIRMWARE", "FILE" },
		{ "deadline", 0, 0, G_OPTION_ARG_STRING, &deadline,
		  "It must be done within this (" DEFAULT_DEADLINE ")", "TIME" },
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &old, "The name of the present firmware",
		  "NAME" },
		BPV_ORDER_ENTRIES(remote),
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE [FIRMWARE]",
		.summary =
			"Plans a firmware update. With --model, the device's next boots are judged by the old\n"
			"model and the new. Without, the old stays valid while the new is learned.",
		.example = "bpv update switch-7 --model sw24-7.2.model --deadline 30d",
		.max_operands = 2,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	char **rest = bpv_take_target(&remote, bpv_parse_arguments(&usage, argc, argv));
	double deadline_s;
	json_t *request;

	if (!rest || !bpv_take_seconds("deadline", deadline ?: DEFAULT_DEADLINE, &deadline_s))
		return BPV_EXIT_ERROR;
	if (!model == !*rest)
		return bpv_complain("update: give either --model or the firmware's name");
	request = json_pack("{ss so* so* sf}", "command", "update", "firmware",
			    *rest ? bpv_json_text(*rest) : NULL, "old_firmware",
			    old ? bpv_json_text(old) : NULL, "deadline_s", deadline_s);
	return model ? bpv_send_model(&remote, request, model) :
		       bpv_change_target(&remote, request, NULL);
}

#define FIRMWARE_ENTRY(firmware)                                                   \
	{                                                                          \
		"firmware", 0, 0, G_OPTION_ARG_FILENAME, &(firmware),              \
			"Only if the update is to this; an order needs it", "NAME" \
	}

/* Takes over @request. */
static int end_update(struct bpv_remote *remote, char **operands, json_t *request,
		      const char *firmware)
{
	char **rest = bpv_take_target(remote, operands);

	if (firmware)
		json_object_set_new(request, "firmware", bpv_json_text(firmware));
	if (rest && !*rest)
		return bpv_change_target(remote, request, NULL);
	json_decref(request);
	return rest ? bpv_complain("give either --type or a device") : BPV_EXIT_ERROR;
}

int bpv_confirm_main(int argc, char **argv)
{
	g_autofree char *grace = NULL, *firmware = NULL;
	g_auto(bpv_remote) remote = { 0 };
	const GOptionEntry entries[] = {
		{ "grace", 0, 0, G_OPTION_ARG_STRING, &grace,
		  "Let the old firmware pass for so long", "TIME" },
		FIRMWARE_ENTRY(firmware),
		BPV_ORDER_ENTRIES(remote),
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE",
		.summary =
			"Confirms a planned update. The old firmware's boots are then a named rollback.",
		.example = "bpv confirm router",
		.max_operands = 1,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);
	double grace_s = 0;

	if (!bpv_take_seconds("grace", grace, &grace_s))
		return BPV_EXIT_ERROR;
	return end_update(&remote, operands,
			  json_pack("{ss sf}", "command", "confirm", "grace_s", grace_s), firmware);
}

int bpv_cancel_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	g_autofree char *firmware = NULL;
	const GOptionEntry entries[] = {
		FIRMWARE_ENTRY(firmware),
		BPV_ORDER_ENTRIES(remote),
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "DEVICE",
		.summary = "Gives up a planned update. Only the old firmware is valid.",
		.example = "bpv cancel router",
		.max_operands = 1,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	char **operands = bpv_parse_arguments(&usage, argc, argv);

	return end_update(&remote, operands, json_pack("{ss}", "command", "cancel"), firmware);
}

int bpv_reload_main(int argc, char **argv)
{
	const struct bpv_usage usage = {
		.operands = "",
		.summary =
			"Has bpvd read its configuration again. One with a mistake changes nothing.",
		.example = "bpv reload",
	};

	return run_plain("reload", usage, argc, argv);
}
