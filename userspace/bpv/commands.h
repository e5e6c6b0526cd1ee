/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_COMMANDS_H
#define BPV_COMMANDS_H

/*
 * COMMAND(ID, name, summary) for each command, in the order of the help. bpv_ID_main() gets
 * the arguments from the command's name on, and returns the exit status.
 */
/* clang-format off */
#define BPV_COMMANDS(COMMAND) \
	COMMAND(train, "train", "Learn a model from recordings of good boots") \
	COMMAND(verify, "verify", "Judge the boots in recordings") \
	COMMAND(compare, "compare", "Draw two boots, or two sets of boots, over each other") \
	COMMAND(evaluate, "evaluate", "Measure the detectors on good and changed boots") \
	COMMAND(inspect, "inspect", "Show how a recording is read") \
	COMMAND(extract, "extract", "List or save the boots in recordings") \
	COMMAND(monitor, "monitor", "Print events as bpvd publishes them") \
	COMMAND(sources, "sources", "List the ADCs and their channels") \
	COMMAND(probe, "probe", "Show an ADC's level, noise and clipping") \
	COMMAND(record, "record", "Write an ADC's channel to a file") \
	COMMAND(status, "status", "Show the state of each device") \
	COMMAND(history, "history", "List boots, events or changes") \
	COMMAND(show, "show", "Show one boot's findings, or draw it") \
	COMMAND(models, "models", "List a device's models") \
	COMMAND(export, "export", "Save boots or a model") \
	COMMAND(report, "report", "Report a period's boots, alarms and watched time") \
	COMMAND(import, "import", "Give a device a model or recordings from the bench") \
	COMMAND(enrol, "enrol", "Collect a device's boots by cycling its power") \
	COMMAND(reboot, "reboot", "Cycle a device's power, and verify that boot") \
	COMMAND(ack, "ack", "Close a device's alarms, without calling the boots good") \
	COMMAND(accept, "accept", "Take a flagged boot as good") \
	COMMAND(split, "split", "Move training boots into a mode") \
	COMMAND(retrain, "retrain", "Train a device's model again") \
	COMMAND(rebase, "rebase", "Adapt a model to a new power supply or sensor") \
	COMMAND(relearn, "relearn", "Learn a device anew") \
	COMMAND(revert, "revert", "Go back to an earlier model") \
	COMMAND(update, "update", "Plan a firmware update") \
	COMMAND(confirm, "confirm", "Confirm a firmware update") \
	COMMAND(cancel, "cancel", "Give up a firmware update") \
	COMMAND(rollout, "rollout", "Show how far the update of a type has come") \
	COMMAND(orders, "orders", "At a hub: list the signed orders and their answers") \
	COMMAND(reload, "reload", "Have bpvd read its configuration again") \
	COMMAND(alert, "alert", "Test the alerts, or show which destinations fail") \
	COMMAND(forget, "forget", "At a hub: drop a gateway that is gone for good") \
	/* end */
/* clang-format on */

#define BPV_DECLARE_COMMAND(id, name, summary) int bpv_##id##_main(int argc, char **argv);
BPV_COMMANDS(BPV_DECLARE_COMMAND)

#endif
