/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What all commands share: options, errors and the exit status. */
#ifndef BPV_CLI_H
#define BPV_CLI_H

#include "commands.h"
#include "core/error.h"
#include "extract/collect.h"
#include "model/model.h"

enum bpv_exit {
	BPV_EXIT_OK = 0,
	BPV_EXIT_ANOMALOUS = 1,
	BPV_EXIT_ERROR = BPV_ERROR_STATUS,
	BPV_EXIT_INCONCLUSIVE = 3, /* also a recording without a boot */
};

/* An option that takes a finite number. The value stays as it is if the option is not given. */
struct bpv_number_option {
	const char *name;
	double *value;
	enum {
		BPV_ANY_NUMBER,
		BPV_POSITIVE,
		BPV_WHOLE /* 0 to 2^32 - 1 */
	} range;
	const char *help;
	const char *placeholder;
};

/* A command's command line. Members that are NULL add no option. */
struct bpv_usage {
	const char *operands; /* for the help: "RECORDING..." */
	const char *summary;
	const char *example;
	int min_operands, max_operands; /* BPV_MANY for no limit */
	const GOptionEntry *entries; /* ends in an empty entry */
	const struct bpv_number_option *numbers; /* likewise */
	gboolean *json; /* --json */
	char **socket, **gateway; /* --socket, --gateway */
	struct bpv_read_options *read; /* --channel, --rate, --time and the like */
	struct bpv_extract_options *extract; /* --threshold, --length */
};

#define BPV_MANY G_MAXINT

/*
 * Sets the options, and returns the operands as a NULL-terminated list inside @argv. Exits after
 * --help or a mistake.
 */
char **bpv_parse_arguments(const struct bpv_usage *usage, int argc, char **argv);

/* Prints "bpv: " and a line to standard error, safely for a terminal. Returns BPV_EXIT_ERROR. */
int bpv_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Complains that the file @name cannot be read. With @json, it gets its line of output too. */
int bpv_complain_of_file(const char *name, const GError *error, bool json);

/* Prints to standard output, with control characters other than newline made harmless. */
void bpv_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Fails on another unit than the model's. Sets @warning, which the caller frees, or NULL. */
bool bpv_check_signal(const struct bpv_model *model, const char *name,
		      const struct bpv_signal *signal, char **warning, GError **error);

/* The status that takes precedence: error, anomalous, inconclusive, then success. */
enum bpv_exit bpv_worse_exit(enum bpv_exit a, enum bpv_exit b);

#endif
