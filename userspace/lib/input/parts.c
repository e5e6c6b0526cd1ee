// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/parts.h"

#include "core/error.h"
#include "input/adc/live.h"
#include "input/formats.h"
#include "signal/timeline.h"

struct parts {
	struct bpv_source source;
	char *const *names;
	size_t count, opened;
	const struct bpv_read_options *options;
	GArray *starts;
	char *channel, *clock; /* the first part's */

	struct bpv_source *part;
	bool fresh; /* it has given nothing yet */
	uint64_t readings;

	double first_s; /* the part's first time, on its own clock */
	double shift_s; /* from that clock to the first part's */
	double last_s, step_s; /* on the latter */
	double *times_s;
};

static struct bpv_source *open_one(const char *name, const struct bpv_read_options *options,
				   GError **error)
{
	bool live = g_str_has_prefix(name, BPV_LIVE_PREFIX);
	g_autoptr(bpv_source) source = NULL;

	if (options->duration_s && !live) {
		(void)bpv_fail(error, "--duration is for an ADC, not a file");
		return NULL;
	}
	source = (live ? bpv_live_open : bpv_file_open)(name, options, error);
	if (source && options->time && !source->clock) {
		(void)bpv_fail(error, "--time is for a CSV file; this has no time column");
		return NULL;
	}
	return g_steal_pointer(&source);
}

static bool open_part(struct parts *parts, GError **error)
{
	const struct bpv_signal *first = &parts->source.signal, *signal;

	bpv_source_free(parts->part);
	parts->part = open_one(parts->names[parts->opened++], parts->options, error);
	if (!parts->part)
		return false;
	parts->fresh = true;
	if (parts->starts)
		g_array_append_val(parts->starts, parts->readings);
	signal = &parts->part->signal;
	if (parts->opened == 1)
		parts->source.signal = *signal;
	if (signal->unit != first->unit)
		return bpv_fail(error, "its unit is '%s', but that of %s is '%s'",
				bpv_unit_name(signal->unit), parts->names[0],
				bpv_unit_name(first->unit));
	if (signal->rate_hz != first->rate_hz || signal->timing != first->timing ||
	    !signal->epoch_us != !first->epoch_us)
		return bpv_fail(error, "its rate or its kind of time differs from that of %s",
				parts->names[0]);
	return true;
}

/* A file's times either go on from the last file's, or count from the same start again. */
static bool join_times(struct parts *parts, double first_s, GError **error)
{
	int64_t epoch_us = parts->part->signal.epoch_us;
	double overlap_s;

	if (epoch_us)
		parts->shift_s =
			(epoch_us - parts->source.signal.epoch_us) / (double)G_USEC_PER_SEC;
	else if (fabs(first_s - parts->first_s) < parts->step_s)
		parts->shift_s = parts->last_s + parts->step_s - first_s;
	overlap_s = parts->last_s - (first_s + parts->shift_s);
	return overlap_s <= parts->step_s / 2 ||
	       bpv_fail(error, "time goes backwards: it starts %g s before %s ends", overlap_s,
			parts->names[parts->opened - 2]);
}

static bool follow_times(struct parts *parts, struct bpv_readings *readings, GError **error)
{
	const double *times_s = readings->times_s;
	size_t last = readings->count - 1;

	if (parts->fresh && parts->opened > 1 && !join_times(parts, times_s[0], error))
		return false;
	if (parts->fresh)
		parts->first_s = times_s[0];
	if (last && times_s[last] > times_s[0])
		parts->step_s = (times_s[last] - times_s[0]) / last;
	parts->last_s = times_s[last] + parts->shift_s;
	if (!parts->shift_s)
		return true;
	readings->times_s = parts->times_s = parts->times_s ?: g_new(double, BPV_BLOCK_READINGS);
	for (size_t i = 0; i <= last; i++)
		parts->times_s[i] = times_s[i] + parts->shift_s;
	return true;
}

static bool read_any(struct parts *parts, struct bpv_readings *readings, GError **error)
{
	for (;;) {
		if (!bpv_source_read(parts->part, readings, error))
			return false;
		if (readings->count)
			break;
		if (parts->opened == parts->count)
			return true;
		if (!open_part(parts, error))
			return false;
	}
	if (readings->times_s && !follow_times(parts, readings, error))
		return false;
	parts->fresh = false;
	parts->readings += readings->count;
	for (size_t i = 0; readings->has_marks && i < readings->count; i++)
		parts->readings -= !!isnan(readings->values[i]);
	return true;
}

static bool name_part(const struct parts *parts, GError **error)
{
	g_prefix_error(error, "%s: ", parts->names[parts->opened - 1]);
	return false;
}

static bool parts_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct parts *parts = (struct parts *)source;

	return read_any(parts, readings, error) || name_part(parts, error);
}

static void parts_free(struct bpv_source *source)
{
	struct parts *parts = (struct parts *)source;

	bpv_source_free(parts->part);
	g_free(parts->channel);
	g_free(parts->clock);
	g_free(parts->times_s);
	g_free(parts);
}

static const struct bpv_source_ops parts_ops = { .read = parts_read, .free = parts_free };

struct bpv_source *bpv_parts_open(char *const *names, size_t count,
				  const struct bpv_read_options *options, GArray *starts,
				  GError **error)
{
	struct parts *parts = g_new(struct parts, 1);
	g_autoptr(bpv_source) source = &parts->source;

	*parts = (struct parts){ bpv_source_init(&parts_ops), names, count, .options = options,
				 .starts = starts };
	if (!open_part(parts, error)) {
		name_part(parts, error);
		return NULL;
	}
	source->name = names[0];
	source->channel = parts->channel = g_strdup(parts->part->channel);
	source->clock = parts->clock = g_strdup(parts->part->clock);
	return bpv_timeline_open(g_steal_pointer(&source), false, error);
}
