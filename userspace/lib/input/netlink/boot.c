// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A window as a source, and the boot that the time base makes of it. */
#include <inttypes.h>

#include "input/netlink/format.h"
#include "input/netlink/window.h"
#include "signal/grid.h"
#include "signal/timeline.h"

/* Fewer samples than this say less of the rate than the kernel does. */
#define MIN_SAMPLES 9
/* Whole microseconds are too coarse to show a shorter interval's jitter. */
#define MIN_STAMPED_NS 4000
/* A full window may end this many samples early without a gap. */
#define END_SAMPLES 5
#define SHORT_GAP_SAMPLES 2
#define SHORT_GAP_SHARE 0.01
/* Further gaps in a window are cut short. Such a boot is far from nominal either way. */
#define MAX_MISSING (1 << 24)

struct window_source {
	struct bpv_source source;
	const struct bpv_window *window;
	size_t taken;
	float values[BPV_BLOCK_READINGS];
	double times_s[BPV_BLOCK_READINGS];
};

static uint32_t stamp(const struct bpv_window *window, size_t i)
{
	return g_array_index(window->times_us, uint32_t, i);
}

static double time_s(const struct bpv_window *window, size_t i)
{
	return (stamp(window, i) & ~BPV_TIME_GAP) / 1e6;
}

static bool window_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct window_source *reader = (struct window_source *)source;
	const struct bpv_window *window = reader->window;
	struct bpv_calibration calibration = bpv_format_calibration(&window->info.format);
	size_t count = 0;

	for (; reader->taken < window->values->len && count + 2 <= BPV_BLOCK_READINGS; count++) {
		size_t i = reader->taken++;

		if (i && stamp(window, i) & BPV_TIME_GAP) {
			reader->times_s[count] = time_s(window, i - 1);
			reader->values[count++] = NAN;
			readings->has_marks = true;
		}
		reader->times_s[count] = time_s(window, i);
		reader->values[count] =
			calibration.zero +
			g_array_index(window->values, int32_t, i) * calibration.step;
	}
	readings->values = reader->values;
	readings->times_s = reader->times_s;
	readings->count = count;
	return true;
}

static void window_free(struct bpv_source *source)
{
	g_free(source);
}

static const struct bpv_source_ops window_ops = { .read = window_read, .free = window_free };

/* NULL if its times give no rate, unless @rate_hz does. */
static struct bpv_source *open_timeline(const struct bpv_window *window, double rate_hz)
{
	struct window_source *reader = g_new(struct window_source, 1);
	struct bpv_signal *signal = &reader->source.signal;
	const struct bpv_window_info *info = &window->info;

	reader->source = bpv_source_init(&window_ops);
	reader->source.name = info->name;
	reader->window = window;
	reader->taken = 0;
	signal->rate_hz = rate_hz;
	if (rate_hz || info->time_source == BPV_TIME_DRIVER)
		signal->timing = BPV_TIMING_SAMPLED;
	else
		signal->timing = BPV_TIMING_POLLED;
	if (info->time_source == BPV_TIME_COUNTED || info->interval_ns < MIN_STAMPED_NS)
		signal->timing = BPV_TIMING_COUNTED;
	return bpv_timeline_open(&reader->source, true, NULL);
}

struct filling {
	struct bpv_grid grid;
	GArray *samples;
	uint64_t missing;
};

static void append_gap(struct filling *filling, uint64_t count)
{
	size_t from = filling->samples->len;

	count = MIN(count, MAX_MISSING - filling->missing);
	filling->missing += count;
	g_array_set_size(filling->samples, from + count);
	for (size_t i = from; i < filling->samples->len; i++)
		g_array_index(filling->samples, float, i) = NAN;
}

static void place(struct filling *filling, const struct bpv_readings *readings)
{
	struct bpv_block block;

	bpv_grid_put(&filling->grid, readings);
	while (bpv_grid_take(&filling->grid, &block)) {
		append_gap(filling, block.gap);
		g_array_append_vals(filling->samples, block.samples, block.count);
	}
}

/* Places all readings. Returns the sample of the one that is the @edge, or SIZE_MAX if none is. */
static size_t place_all(struct filling *filling, struct bpv_source *timeline, size_t edge)
{
	struct bpv_readings readings;
	size_t found = SIZE_MAX, passed = 0;

	do {
		struct bpv_readings part;

		bpv_source_read(timeline, &readings, NULL);
		part = readings;
		if (passed <= edge && edge - passed < readings.count) {
			part.count = edge - passed + 1;
			place(filling, &part);
			found = filling->samples->len + filling->grid.gap;
			part = (struct bpv_readings){ part.values + part.count,
						      part.times_s + part.count,
						      .count = readings.count - part.count };
		}
		if (part.count || !readings.count)
			place(filling, &part);
		passed += readings.count;
	} while (readings.count);
	return found;
}

/* A full window that ends in a gap is as long as it should be. */
static void fill_to_length(struct filling *filling, const struct bpv_window *window)
{
	const struct bpv_window_info *info = &window->info;
	size_t last = window->values->len - 1;
	double missing_s = time_s(window, MIN(info->edge, last)) + info->length_us / 1e6 -
			   time_s(window, last);

	if (info->end == BPV_END_FULL && missing_s * filling->grid.rate_hz > END_SAMPLES)
		append_gap(filling, llround(missing_s * filling->grid.rate_hz) - 1);
}

/* A boot that began somewhere in a gap starts with that gap, or with the last of a long one. */
static void start_in_gap(struct bpv_boot *boot, double length_s)
{
	size_t missing = 0;

	while (boot->edge < boot->count && missing < boot->edge &&
	       isnan(boot->samples[boot->edge - missing - 1]))
		missing++;
	boot->edge -=
		missing <= fmax(SHORT_GAP_SAMPLES, SHORT_GAP_SHARE * length_s * boot->rate_hz) ?
			missing :
			1;
}

static void resample(struct bpv_boot *boot, const struct bpv_window *window)
{
	g_autoptr(bpv_source) timeline =
		window->values->len >= MIN_SAMPLES ? open_timeline(window, 0) : NULL;
	g_autofree struct filling *filling = g_new(struct filling, 1);

	timeline = timeline ?:
			      open_timeline(window,
					    CLAMP(boot->rate_hz, BPV_MIN_RATE_HZ, BPV_MAX_RATE_HZ));
	boot->rate_hz = timeline->signal.rate_hz;
	boot->rate_changed = !bpv_timeline_is_steady(timeline);
	bpv_grid_init(&filling->grid, &timeline->signal);
	filling->samples = g_array_sized_new(FALSE, FALSE, sizeof(float), window->values->len);
	filling->missing = 0;
	/* Nothing tells how long a gap before the first sample was. */
	append_gap(filling, !window->info.edge && stamp(window, 0) & BPV_TIME_GAP);
	boot->edge = place_all(filling, timeline, window->info.edge);
	fill_to_length(filling, window);

	boot->count = filling->samples->len;
	boot->samples = (float *)g_array_free(filling->samples, FALSE);
	boot->edge = MIN(boot->edge, boot->count);
	start_in_gap(boot, window->info.length_us / 1e6);
}

static enum bpv_boot_end boot_end(enum bpv_end end)
{
	switch (end) {
	case BPV_END_OPEN:
		return BPV_BOOT_OPEN;
	case BPV_END_FULL:
		return BPV_BOOT_FULL;
	case BPV_END_POWER_LOST:
		return BPV_BOOT_POWER_LOST;
	default:
		return BPV_BOOT_CUT;
	}
}

struct bpv_boot *bpv_window_to_boot(const struct bpv_window *window)
{
	const struct bpv_window_info *info = &window->info;
	struct bpv_calibration calibration = bpv_format_calibration(&info->format);
	g_autofree char *name = g_strdup_printf("%016" PRIx64, info->id);
	struct bpv_boot *boot = bpv_boot_new(name, 0, 1e9 / info->interval_ns);

	if (window->values->len)
		resample(boot, window);
	boot->start_s = boot->edge / boot->rate_hz;
	boot->recorded_us = info->edge_unix_us;
	boot->clip_low = calibration.clip_low;
	boot->clip_high = calibration.clip_high;
	boot->unit = calibration.unit;
	boot->end = boot_end(info->end);
	boot->trigger = info->warm ? BPV_TRIGGER_WARM : BPV_TRIGGER_EDGE;
	boot->skipped_s = info->skipped_us / 1e6;
	return boot;
}
