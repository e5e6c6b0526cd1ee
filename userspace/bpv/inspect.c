// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>

#include "cli.h"
#include "core/error.h"
#include "core/json.h"
#include "paths.h"

/* Of the readings as the files hold them, before any are averaged or interpolated. */
struct summary {
	const char *file;
	char *channel;
	enum bpv_unit unit;
	uint64_t samples, intervals;
	double duration_s, sum;
	float min, max;
};

static void add_values(struct summary *summary, const struct bpv_readings *readings)
{
	float min = summary->min, max = summary->max;
	double sum = 0;

	for (size_t i = 0; i < readings->count; i++) {
		sum += readings->values[i];
		min = MIN(min, readings->values[i]);
		max = MAX(max, readings->values[i]);
	}
	summary->samples += readings->count;
	summary->sum += sum;
	summary->min = min;
	summary->max = max;
}

static bool add_source(struct summary *summary, struct bpv_source *source, GError **error)
{
	double first_s = NAN, last_s = 0;
	struct bpv_readings readings;
	uint64_t count = 0, lost = 0;

	if (source->signal.live)
		return bpv_fail(error, "%s: an ADC has no end; use 'bpv probe'", source->name);
	if (summary->channel && source->signal.unit != summary->unit)
		return bpv_fail(error, "%s: its unit differs from that of %s", source->name,
				summary->file);
	summary->unit = source->signal.unit;
	summary->channel = summary->channel ?: g_strdup(source->channel);
	do {
		if (!bpv_source_read(source, &readings, error))
			return false;
		add_values(summary, &readings);
		count += readings.count;
		lost += readings.lost;
		if (readings.count && readings.times_s) {
			first_s = isnan(first_s) ? readings.times_s[0] : first_s;
			last_s = readings.times_s[readings.count - 1];
		}
	} while (readings.count);

	summary->intervals += count - !isnan(first_s);
	summary->duration_s +=
		isnan(first_s) ? (count + lost) / source->signal.rate_hz : last_s - first_s;
	return summary->duration_s > 0 ||
	       bpv_fail(error, "%s: its times never advance, so it has no sample rate",
			source->name);
}

/* Samples are floats, whose further digits mean nothing. */
static json_t *json_sample(double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	return bpv_json_number(
		g_ascii_strtod(g_ascii_formatd(text, sizeof(text), "%.7g", value), NULL));
}

static void print_summary(const struct summary *summary, bool json)
{
	const char *unit = bpv_unit_name(summary->unit), *space = *unit ? " " : "";
	double rate_hz = summary->intervals / summary->duration_s;
	double mean = summary->sum / summary->samples;
	g_autoptr(json_t) line = NULL;

	if (!json) {
		bpv_print("%s: channel '%s', %" G_GUINT64_FORMAT " samples at %.6g Hz over %.6g s\n"
			  "  mean %.4g%s%s, min %.4g%s%s, max %.4g%s%s\n",
			  summary->file, summary->channel, summary->samples, rate_hz,
			  summary->duration_s, mean, space, unit, summary->min, space, unit,
			  summary->max, space, unit);
		return;
	}
	line = json_pack("{so so sI so so ss so so so}", "file", bpv_json_text(summary->file),
			 "channel", bpv_json_text(summary->channel), "samples",
			 (json_int_t)summary->samples, "rate_hz", bpv_json_number(rate_hz),
			 "duration_s", bpv_json_number(summary->duration_s), "unit", unit, "mean",
			 json_sample(mean), "min", json_sample(summary->min), "max",
			 json_sample(summary->max));
	bpv_json_print(line);
}

static enum bpv_exit inspect(char **names, size_t count, const struct bpv_read_options *read,
			     bool json)
{
	struct summary summary = { .file = names[0], .min = INFINITY, .max = -INFINITY };
	g_autoptr(GError) error = NULL;

	for (size_t i = 0; i < count && !error; i++) {
		g_autoptr(bpv_source) source = bpv_source_open(names[i], read, &error);

		if (source)
			add_source(&summary, source, &error);
	}
	if (!error)
		print_summary(&summary, json);
	g_free(summary.channel);
	return error ? bpv_complain("%s", error->message) : BPV_EXIT_OK;
}

int bpv_inspect_main(int argc, char **argv)
{
	struct bpv_read_options read = { 0 };
	gboolean json = FALSE;
	const struct bpv_usage usage = {
		.operands = "RECORDING...",
		.summary = "Show each recording's channel, samples, rate, unit and levels.",
		.example = "bpv inspect --channel CH2 scope.csv",
		.min_operands = 1,
		.max_operands = BPV_MANY,
		.json = &json,
		.read = &read,
	};
	bool failed;
	g_autoptr(GPtrArray) names =
		bpv_names_expand(bpv_parse_arguments(&usage, argc, argv), &failed);
	size_t parts = read.continuous ? names->len : 1;
	enum bpv_exit status = failed ? BPV_EXIT_ERROR : BPV_EXIT_OK;

	for (size_t i = 0; i < names->len; i += parts)
		status = bpv_worse_exit(status,
					inspect((char **)names->pdata + i, parts, &read, json));
	g_free(read.channel);
	return status;
}
