// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <stdio.h>

#include "cli.h"
#include "input/parts.h"
#include "model/model.h"

#define LINE_S 1.0

/* One line's samples. Sums are taken from the first, so that small noise is not rounded away. */
struct period {
	double start_s, last_s;
	uint64_t count, clipped, lost;
	double first, sum, squares;
	float min, max;
};

static void add(struct period *period, const struct bpv_signal *signal, double time_s, float value)
{
	if (!period->count++) {
		period->start_s = time_s;
		period->first = period->min = period->max = value;
	}
	period->last_s = time_s;
	period->sum += value - period->first;
	period->squares += (value - period->first) * (value - period->first);
	period->min = MIN(period->min, value);
	period->max = MAX(period->max, value);
	period->clipped += value <= signal->clip_low || value >= signal->clip_high;
}

static void print_period(const struct period *period, enum bpv_unit unit, bool json)
{
	double shift = period->sum / period->count, level = period->first + shift;
	double noise = sqrt(MAX(period->squares / period->count - shift * shift, 0));
	double rate_hz = (period->count + period->lost - 1) / (period->last_s - period->start_s);
	double clipped = (double)period->clipped / period->count;
	g_autoptr(json_t) line = NULL;

	if (!json) {
		bpv_print("%7.1f %11.5g %10.3g %11.5g %11.5g %7.1f%% %9.6g %6" G_GUINT64_FORMAT
			  "\n",
			  period->start_s, level, noise, period->min, period->max, 100 * clipped,
			  isfinite(rate_hz) ? rate_hz : 0, period->lost);
		fflush(stdout);
		return;
	}
	line = json_pack("{sf ss sf sf sf sf sf so sI}", "time_s", period->start_s, "unit",
			 bpv_unit_name(unit), "level", level, "noise", noise, "min", period->min,
			 "max", period->max, "clipped", clipped, "rate_hz",
			 bpv_json_number(rate_hz), "lost", (json_int_t)period->lost);
	bpv_json_print(line);
}

static void print_heading(const struct bpv_source *source)
{
	const struct bpv_signal *signal = &source->signal;

	bpv_print("%s, channel %s, in %s", source->name, source->channel,
		  bpv_unit_words(signal->unit));
	if (!isnan(signal->clip_low))
		bpv_print(" from %.5g to %.5g", signal->clip_low, signal->clip_high);
	bpv_print("\n%7s %11s %10s %11s %11s %8s %9s %6s\n", "time/s", "level", "noise", "min",
		  "max", "clipped", "rate/Hz", "lost");
}

static bool probe(struct bpv_source *source, bool json, GError **error)
{
	const struct bpv_signal *signal = &source->signal;
	struct bpv_readings readings;
	struct period period = { 0 };
	uint64_t index = 0;

	do {
		if (!bpv_source_read(source, &readings, error))
			return false;
		period.lost += readings.lost;
		index += readings.lost;
		for (size_t i = 0; i < readings.count; i++, index++) {
			double time_s =
				readings.times_s ? readings.times_s[i] : index / signal->rate_hz;

			if (period.count && time_s - period.start_s >= LINE_S) {
				print_period(&period, signal->unit, json);
				period = (struct period){ 0 };
			}
			add(&period, signal, time_s, readings.values[i]);
		}
	} while (readings.count);
	if (period.count)
		print_period(&period, signal->unit, json);
	return true;
}

int bpv_probe_main(int argc, char **argv)
{
	g_auto(bpv_read_options) read = { 0 };
	gboolean json = FALSE;
	const struct bpv_usage usage = {
		.operands = "iio:[//HOST/]ADC",
		.summary = "Show a channel's level, noise and clipping each second.",
		.example = "bpv probe --channel current3 iio:ina226",
		.min_operands = 1,
		.max_operands = 1,
		.json = &json,
		.read = &read,
	};
	char **names = bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_source) source = bpv_parts_open(names, 1, &read, NULL, &error);

	if (source && !json)
		print_heading(source);
	return source && probe(source, json, &error) ? BPV_EXIT_OK :
						       bpv_complain("%s", error->message);
}
