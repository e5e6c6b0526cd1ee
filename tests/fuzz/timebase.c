// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Any times and values give finite samples, and the same ones however they are split into blocks. */
#include "fuzz/fuzz.h"
#include "signal/grid.h"
#include "signal/timeline.h"

#define MAX_READINGS 2048
/* A value that is held may stand for a million samples. */
#define MOST_SAMPLES 100000
#define MARK 0xff

struct replay {
	struct bpv_source source;
	size_t count, taken, block;
	double times_s[MAX_READINGS];
	float values[MAX_READINGS];
};

static bool replay_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct replay *replay = (struct replay *)source;

	readings->values = replay->values + replay->taken;
	readings->times_s = replay->times_s + replay->taken;
	readings->count = MIN(replay->block, replay->count - replay->taken);
	readings->has_marks = true;
	replay->taken += readings->count;
	return true;
}

static void replay_free(struct bpv_source *source)
{
	g_free(source);
}

static const struct bpv_source_ops replay_ops = { .read = replay_read, .free = replay_free };

/* After the byte that picks the timing, each pair is a step in time and a value. */
static struct bpv_source *new_replay(const uint8_t *data, size_t size, size_t block)
{
	static const double steps_s[] = { 1, 1, 1, 1,	0,    1e-4, 0.6,  1.4,
					  2, 3, 8, 600, -0.5, -9,   1e17, -1e17 };
	struct replay *replay = g_new0(struct replay, 1);
	double time_s = 0;

	replay->source = bpv_source_init(&replay_ops);
	replay->source.name = "replay";
	replay->source.signal.timing = BPV_TIMING_UNKNOWN + data[0] % BPV_TIMING_ON_CHANGE;
	replay->source.signal.live = data[0] & 0x80;
	replay->block = block;
	for (size_t i = 1; i + 1 < size && replay->count < MAX_READINGS; i += 2) {
		/* The upper bits repeat the pair, since patterns are what the time base looks for. */
		for (int left = data[i] / 16; left >= 0 && replay->count < MAX_READINGS; left--) {
			replay->times_s[replay->count] = time_s += steps_s[data[i] % 16];
			replay->values[replay->count++] = data[i + 1] == MARK ? NAN : data[i + 1];
		}
	}
	return &replay->source;
}

static uint64_t hash_samples(struct bpv_source *source)
{
	g_autoptr(bpv_source) timeline = bpv_timeline_open(source, false, NULL);
	g_autofree struct bpv_grid *grid = g_new(struct bpv_grid, 1);
	uint64_t hash = 0, count = 0;
	struct bpv_readings readings;
	double last_s = -INFINITY;
	struct bpv_block block;

	if (!timeline)
		return 0;
	bpv_timeline_is_steady(timeline);
	bpv_grid_init(grid, &timeline->signal);
	while (!grid->ended && count < MOST_SAMPLES) {
		g_assert_true(bpv_source_read(timeline, &readings, NULL));
		for (size_t i = 0; i < readings.count; last_s = readings.times_s[i++])
			g_assert_true(readings.times_s[i] >= last_s);
		bpv_grid_put(grid, &readings);
		while (count < MOST_SAMPLES && bpv_grid_take(grid, &block)) {
			hash += block.gap;
			for (size_t i = 0; i < block.count && count++ < MOST_SAMPLES; i++) {
				g_assert_true(block.samples[i] > -1 && block.samples[i] < MARK);
				hash = hash * 31 + lroundf(block.samples[i] * 16);
			}
		}
	}
	return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size)
		g_assert_true(hash_samples(new_replay(data, size, MAX_READINGS)) ==
			      hash_samples(new_replay(data, size, 1 + size % 7)));
	return 0;
}
