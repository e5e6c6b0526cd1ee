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
	/* end */
/* clang-format on */

#define BPV_DECLARE_COMMAND(id, name, summary) int bpv_##id##_main(int argc, char **argv);
BPV_COMMANDS(BPV_DECLARE_COMMAND)

#endif
