// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "core/error.h"
#include "input/parts.h"
#include "input/writer.h"

/* Times of samples that have their own are written to the nanosecond. */
#define FINEST_RATE_HZ 1e7

struct tally {
	uint64_t samples, lost, gaps;
	double time_s;
};

static void write_readings(FILE *stream, const struct bpv_signal *signal,
			   const struct bpv_readings *readings, struct tally *tally)
{
	if (readings->lost && readings->count) {
		bpv_write_gap(stream, readings->lost);
		tally->lost += readings->lost;
		tally->gaps++;
	}
	for (size_t i = 0; i < readings->count; i++, tally->samples++) {
		tally->time_s = readings->times_s ?
					readings->times_s[i] :
					(tally->samples + tally->lost) / signal->rate_hz;
		bpv_write_sample(stream, tally->time_s,
				 readings->times_s ? FINEST_RATE_HZ : signal->rate_hz,
				 readings->values[i]);
	}
}

/* Each block is flushed, so that a reader on a pipe is up to date and a kill loses nothing. */
static bool record(struct bpv_source *source, FILE *stream, const char *path, struct tally *tally,
		   GError **error)
{
	struct bpv_readings readings;

	bpv_write_header(stream, &source->signal);
	do {
		if (!bpv_source_read(source, &readings, error))
			return false;
		write_readings(stream, &source->signal, &readings, tally);
		if (fflush(stream) || ferror(stream))
			return bpv_fail(error, "%s: %s", path, g_strerror(errno));
	} while (readings.count);
	return true;
}

static int record_to(struct bpv_source *source, const char *path)
{
	FILE *stream = strcmp(path, "-") ? fopen(path, "wxe") : fdopen(dup(STDOUT_FILENO), "w");
	g_autoptr(GError) error = NULL;
	struct tally tally = { 0 };

	if (!stream)
		return bpv_complain("%s: %s", path, g_strerror(errno));
	record(source, stream, path, &tally, &error);
	if (fclose(stream) && !error)
		(void)bpv_fail(&error, "%s: %s", path, g_strerror(errno));
	fprintf(stderr,
		"Recorded %" G_GUINT64_FORMAT " samples over %.1f s; lost %" G_GUINT64_FORMAT
		" in %" G_GUINT64_FORMAT " gap%s.\n",
		tally.samples, tally.time_s, tally.lost, tally.gaps, tally.gaps == 1 ? "" : "s");
	return error ? bpv_complain("%s", error->message) : BPV_EXIT_OK;
}

int bpv_record_main(int argc, char **argv)
{
	g_auto(bpv_read_options) read = { 0 };
	g_autofree char *path = NULL;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "The new CSV file (default: standard output)", "FILE" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "iio:[//HOST/]ADC",
		.summary = "Write a channel as CSV, with its gaps marked.",
		.example = "bpv record --duration 60 -o boot.csv iio://bench-pi/ina226",
		.min_operands = 1,
		.max_operands = 1,
		.entries = entries,
		.read = &read,
	};
	char **names = bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(bpv_source) source = NULL;
	g_autoptr(GError) error = NULL;

	if (path && (g_str_has_suffix(path, ".wav") || g_str_has_suffix(path, ".WAV")))
		return bpv_complain(
			"%s: a WAV file holds no unit and no gaps; record to a .csv file", path);
	source = bpv_parts_open(names, 1, &read, NULL, &error);
	return source ? record_to(source, path ?: "-") : bpv_complain("%s", error->message);
}
