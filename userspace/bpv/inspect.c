// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>

#include "cli.h"
#include "core/json.h"
#include "core/vector.h"
#include "extract/summary.h"
#include "input/adc/live.h"
#include "input/parts.h"
#include "paths.h"
#include "signal/grid.h"

#define LANES 8
/* Mains or bursts are sought in the first minute. */
#define OPENING_STEPS 1200

struct levels {
	uint64_t count;
	double sum;
	float min, max;
};

struct summary {
	struct levels readings; /* as the files hold them */
	double duration_s;
	struct levels held; /* the samples of a logger that reports on change */
	uint64_t holes, missing;
	double first_hole_s;
	struct bpv_reduction reduction;
};

static BPV_VECTORIZED void add_levels(struct levels *levels, const float *values, size_t count)
{
	float mins[LANES], maxs[LANES];
	double sums[LANES] = { 0 };
	size_t i = 0;

	for (int lane = 0; lane < LANES; lane++)
		mins[lane] = maxs[lane] = count ? *values : NAN;
	for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 1
		for (int lane = 0; lane < LANES; lane++) {
			sums[lane] += values[i + lane];
			mins[lane] = MIN(values[i + lane], mins[lane]);
			maxs[lane] = MAX(values[i + lane], maxs[lane]);
		}
	}
	for (; i < count; i++) {
		sums[0] += values[i];
		mins[0] = MIN(values[i], mins[0]);
		maxs[0] = MAX(values[i], maxs[0]);
	}
	for (int lane = 0; lane < LANES; lane++) {
		levels->sum += sums[lane];
		levels->min = MIN(mins[lane], levels->min);
		levels->max = MAX(maxs[lane], levels->max);
	}
	levels->count += count;
}

static bool summarise(struct summary *summary, struct bpv_source *timeline, GError **error)
{
	g_autofree struct bpv_grid *grid = g_new(struct bpv_grid, 1);
	g_autoptr(bpv_summary) opening = bpv_summary_new(timeline->signal.rate_hz);
	struct bpv_readings readings;
	struct bpv_block block;
	uint64_t samples = 0;

	*summary = (struct summary){ .readings = { .min = INFINITY, .max = -INFINITY } };
	bpv_grid_init(grid, &timeline->signal);
	while (!grid->ended) {
		if (!bpv_source_read(timeline, &readings, error))
			return false;
		add_levels(&summary->readings, readings.values, readings.count);
		bpv_grid_put(grid, &readings);
		while (bpv_grid_take(grid, &block)) {
			if (block.gap && !summary->holes++)
				summary->first_hole_s = samples / grid->rate_hz;
			summary->missing += block.gap;
			samples += block.gap + block.count;
			if (bpv_summary_length(opening) < OPENING_STEPS)
				bpv_summary_add(opening, &block);
			if (grid->timing == BPV_TIMING_ON_CHANGE)
				add_levels(&summary->held, block.samples, block.count);
		}
		if (!timeline->clock)
			summary->duration_s = samples / grid->rate_hz;
		else if (readings.count)
			summary->duration_s = readings.times_s[readings.count - 1] - grid->start_s;
	}
	summary->reduction = bpv_summary_reduction(opening);
	return true;
}

static double mean_rate_hz(const struct summary *summary, const struct bpv_source *source)
{
	return (summary->readings.count - !!source->clock) / summary->duration_s;
}

/* Where each value holds until the next, it is the mean over time. */
static double mean(const struct summary *summary)
{
	const struct levels *levels = summary->held.count ? &summary->held : &summary->readings;

	return levels->sum / levels->count;
}

static void print_text(const struct summary *summary, const struct bpv_source *source)
{
	const struct bpv_signal *signal = &source->signal;
	const char *unit = bpv_unit_name(signal->unit), *space = *unit ? " " : "";

	bpv_print("%s: channel '%s', %" PRIu64 " samples at %.6g Hz over %.6g s\n"
		  "  mean %.4g%s%s, min %.4g%s%s, max %.4g%s%s\n",
		  source->name, source->channel, summary->readings.count,
		  mean_rate_hz(summary, source), summary->duration_s, mean(summary), space, unit,
		  summary->readings.min, space, unit, summary->readings.max, space, unit);
	if (source->clock)
		bpv_print("  time from column '%s'", source->clock);
	else
		bpv_print("  evenly spaced");
	bpv_print("; bpv works at %.6g Hz%s\n", summary->reduction.level_hz ?: signal->rate_hz,
		  summary->reduction.mains		 ? ", on the RMS of mains current" :
		  summary->reduction.level_hz		 ? ", on the means of bursts" :
		  signal->timing == BPV_TIMING_POLLED	 ? ", at which the meter really reads" :
		  signal->timing == BPV_TIMING_ON_CHANGE ? ", and holds each value until the next" :
							   "");
	if (summary->holes)
		bpv_print("  %" PRIu64 " hole%s, %.4g s in all; the first is at %.4g s\n",
			  summary->holes, summary->holes == 1 ? "" : "s",
			  summary->missing / signal->rate_hz, summary->first_hole_s);
	else
		bpv_print("  no holes\n");
}

/* Samples are floats, whose further digits mean nothing. */
static json_t *json_sample(double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	return bpv_json_number(
		g_ascii_strtod(g_ascii_formatd(text, sizeof(text), "%.7g", value), NULL));
}

static void print_json(const struct summary *summary, const struct bpv_source *source)
{
	const struct levels *readings = &summary->readings;
	double rate_hz = source->signal.rate_hz;
	g_autoptr(json_t) line = json_pack(
		"{so so sI so so ss so so so}", "file", bpv_json_text(source->name), "channel",
		bpv_json_text(source->channel), "samples", (json_int_t)readings->count, "rate_hz",
		bpv_json_number(mean_rate_hz(summary, source)), "duration_s",
		bpv_json_number(summary->duration_s), "unit", bpv_unit_name(source->signal.unit),
		"mean", json_sample(mean(summary)), "min", json_sample(readings->min), "max",
		json_sample(readings->max));

	json_object_update_new(line,
			       json_pack("{so? sf sI sf}", "time",
					 source->clock ? bpv_json_text(source->clock) : NULL,
					 "working_rate_hz", summary->reduction.level_hz ?: rate_hz,
					 "holes", (json_int_t)summary->holes, "missing_s",
					 summary->missing / rate_hz));
	bpv_json_print(line);
}

static enum bpv_exit inspect(char **names, size_t count, const struct bpv_read_options *read,
			     bool json)
{
	g_autoptr(bpv_source) timeline = NULL;
	g_autoptr(GError) error = NULL;
	struct summary summary;

	for (size_t i = 0; i < count && !error; i++)
		if (g_str_has_prefix(names[i], BPV_LIVE_PREFIX))
			(void)bpv_fail(&error, "%s: an ADC has no end; use 'bpv probe'", names[i]);
	if (!error)
		timeline = bpv_parts_open(names, count, read, NULL, &error);
	if (!timeline || !summarise(&summary, timeline, &error))
		return bpv_complain_of_file(*names, error, json);
	(json ? print_json : print_text)(&summary, timeline);
	return BPV_EXIT_OK;
}

int bpv_inspect_main(int argc, char **argv)
{
	g_auto(bpv_read_options) read = { 0 };
	gboolean json = FALSE;
	const struct bpv_usage usage = {
		.operands = "RECORDING...",
		.summary = "Show each recording's channel, levels, time column, rate and holes.",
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
	return status;
}
