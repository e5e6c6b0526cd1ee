// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "source/stream.h"

#include <math.h>
#include <string.h>

#include "device/capture.h"
#include "extract/extractor.h"
#include "extract/onset.h"
#include "signal/reduction.h"

/* As often as the module's levels are read while the first boot is awaited. */
#define CHUNK_LEVELS 4
/* What is kept holds all the levels in which a rise is sought, and the boot's lead. */
#define HISTORY_LEVELS (BPVD_RECENT_LEVELS + 40)
#define MAX_HISTORY_SAMPLES (1 << 22)
#define LEAD_LEVELS 20
/* With another threshold the same boot starts a little later, and must not be taken again. */
#define SAME_BOOT_S 1.0
#define SURELY_OFF_S 1.0

struct chunk {
	uint64_t start; /* the first sample's number; the gap lies before it */
	struct bpv_block block;
	float samples[];
};

struct bpvd_stream {
	struct bpvd_device *device;
	struct bpvd_follower *follower;
	struct bpv_signal signal;
	char *name, id[BPVD_DIGEST_SIZE];
	size_t per_level;

	/* A chunk goes through these in turn, and back from the last to the second for a new start. */
	GQueue unread, uncut, history;
	uint64_t pushed;

	struct bpv_reduced *reduced; /* if not NULL, the levels are means of its own */
	double reduced_hz;
	double level_sum;
	size_t level_count;
	double off_s; /* how long the levels have shown the device off */

	struct bpv_extractor *extractor; /* NULL without a threshold */
	struct bpv_signal extractor_signal;
	struct bpvd_model *model; /* whose opening it uses */
	uint64_t origin; /* its first sample */
	uint64_t settled; /* no boot that began well before this sample is still open */
	bool stale;
	struct bpv_boot *boot; /* the next to deliver */
};

static size_t samples_per_level(double rate_hz)
{
	return CLAMP(round(BPVD_LEVEL_PERIOD_S * rate_hz), 1,
		     (double)MAX_HISTORY_SAMPLES / LEAD_LEVELS);
}

struct bpvd_stream *bpvd_stream_new(struct bpvd_device *device, struct bpvd_follower *follower,
				    const struct bpv_signal *signal, const char *name,
				    const char *version)
{
	struct bpvd_stream *stream = g_new(struct bpvd_stream, 1);
	g_autofree char *text = g_strconcat(name, "\n", version, NULL);

	*stream = (struct bpvd_stream){
		.device = device,
		.follower = follower,
		.signal = *signal,
		.name = g_strdup(name),
		.per_level = samples_per_level(signal->rate_hz),
		.stale = true,
	};
	bpvd_digest_text(stream->id, text);
	bpvd_follower_break(follower);
	return stream;
}

void bpvd_stream_free(struct bpvd_stream *stream)
{
	if (!stream)
		return;
	g_queue_clear_full(&stream->unread, g_free);
	g_queue_clear_full(&stream->uncut, g_free);
	g_queue_clear_full(&stream->history, g_free);
	bpv_extractor_free(stream->extractor);
	bpv_reduced_free(stream->reduced);
	bpvd_model_unref(stream->model);
	bpv_boot_free(stream->boot);
	g_free(stream->name);
	g_free(stream);
}

void bpvd_stream_push(struct bpvd_stream *stream, const struct bpv_block *block)
{
	size_t done = 0;

	stream->pushed += block->gap;
	do {
		size_t count = MIN(block->count - done, CHUNK_LEVELS * stream->per_level);
		struct chunk *chunk = g_malloc(sizeof(*chunk) + count * sizeof(float));

		chunk->start = stream->pushed;
		chunk->block = (struct bpv_block){ .samples = chunk->samples,
						   .count = count,
						   .gap = done ? 0 : block->gap };
		if (count)
			memcpy(chunk->samples, block->samples + done, count * sizeof(float));
		g_queue_push_tail(&stream->unread, chunk);
		stream->pushed += count;
		done += count;
	} while (done < block->count);
}

void bpvd_stream_update(struct bpvd_stream *stream)
{
	stream->stale = true;
}

bool bpvd_stream_gave_a_boot(const struct bpvd_stream *stream)
{
	return g_str_equal(stream->device->position.stream, stream->id) ||
	       g_str_equal(stream->device->position.file, stream->name);
}

static bool is_taken(const struct bpvd_stream *stream, double time_s)
{
	return time_s <= stream->device->position.until_s && bpvd_stream_gave_a_boot(stream);
}

static bool is_cutting(const struct bpvd_stream *stream)
{
	return stream->extractor && bpv_extractor_is_busy(stream->extractor);
}

/* Cuts anew from the oldest sample that is kept. */
static void restart(struct bpvd_stream *stream)
{
	const struct bpvd_state *state = &stream->device->state;
	double interval_s = bpvd_preview_interval_s(state);
	struct bpv_signal *signal = &stream->extractor_signal;
	struct bpv_extraction extraction;
	bool known = bpvd_extraction(state, &extraction);
	struct bpv_signal reduced = stream->signal;
	struct chunk *first;

	bpv_reduced_free(stream->reduced);
	stream->reduced = bpv_reduced_new(&extraction, &reduced);
	if (reduced.rate_hz != stream->reduced_hz)
		stream->level_sum = stream->level_count = 0;
	stream->reduced_hz = reduced.rate_hz;
	g_clear_pointer(&stream->extractor, bpv_extractor_free);
	stream->stale = false;
	bpvd_tell(stream->device, bpvd_on_signal, reduced.rate_hz, reduced.unit);
	if (!known)
		return;
	while (stream->history.length)
		g_queue_push_head_link(&stream->uncut, g_queue_pop_tail_link(&stream->history));
	first = g_queue_peek_head(&stream->uncut);
	stream->origin = first ? first->start - first->block.gap : 0;
	stream->settled = stream->origin;
	*signal = stream->signal;
	if (signal->epoch_us)
		signal->epoch_us += llround(stream->origin / signal->rate_hz * G_USEC_PER_SEC);
	bpvd_model_assign(&stream->model, state->model);
	stream->extractor = bpv_extractor_new_for(signal, stream->name, &extraction);
	bpv_extractor_find_warm(stream->extractor, bpvd_opening(state));
	if (bpvd_model_in_use(state) && !stream->origin)
		bpv_extractor_find_onset(stream->extractor, bpv_onset_fits_model,
					 (void *)bpvd_model_in_use(state));
	if (interval_s)
		bpv_extractor_show_open(stream->extractor, interval_s);
}

/* Not while that would lose the start of an open boot. */
static bool can_restart(const struct bpvd_stream *stream)
{
	const struct chunk *oldest = stream->history.head ? stream->history.head->data : NULL;

	return !is_cutting(stream) || !oldest || oldest->start <= stream->origin ||
	       oldest->start + LEAD_LEVELS * stream->per_level <= stream->settled;
}

static void place(const struct bpvd_stream *stream, struct bpv_boot *boot)
{
	double rate_hz = stream->signal.rate_hz;

	boot->start_s = (stream->origin + round(boot->start_s * rate_hz)) / rate_hz;
	/* Over months the ADC's clock drifts from the gateway's, which may also be set. */
	if (stream->signal.live)
		boot->recorded_us = g_get_real_time() -
				    llround((stream->pushed / rate_hz - boot->start_s) * 1e6);
	/* A recording is as long as its maker thought that the boot was. */
	if (boot->end == BPV_BOOT_CUT && !stream->signal.live)
		boot->end = BPV_BOOT_FULL;
}

static bool deliver(struct bpvd_stream *stream, struct bpv_boot *boot)
{
	struct bpvd_device *device = stream->device;
	struct bpvd_position *position = &device->position;
	g_autofree char *seed = g_strdup_printf("%s\n%s\n%s\n%.6f", device->daemon->name,
						device->name, stream->id, boot->start_s);
	char id[BPVD_DIGEST_SIZE];
	struct bpvd_step *step;

	bpvd_digest_text(id, seed);
	/* Only a recording's boots are said to come from a file. */
	if (stream->signal.live) {
		g_free(boot->name);
		boot->name = g_strdup(id);
	}
	step = bpvd_begin(device);
	bpvd_on_power(step, 0);
	if (boot->end == BPV_BOOT_OPEN) {
		bpvd_on_open_boot(step, id, boot);
		bpvd_commit(device);
		return true;
	}
	bpvd_set_text(position->file, NULL);
	bpvd_set_text(position->stream, stream->id);
	position->until_s = boot->start_s + fmin(SAME_BOOT_S, bpv_boot_length_s(boot) / 2);
	if (!bpvd_take_boot(device, id, boot))
		return false;
	if (boot->end == BPV_BOOT_POWER_LOST)
		bpvd_tell(device, bpvd_on_power, g_get_real_time());
	return true;
}

/* While a boot is being cut, its delivery tells of the power. */
static void follow_power(struct bpvd_stream *stream, const float *levels, size_t count,
			 double period_s)
{
	struct bpvd_device *device = stream->device;
	struct bpv_extraction extraction;

	if (!count || !bpvd_extraction(&device->state, &extraction))
		return;
	for (size_t i = 0; i < count; i++)
		stream->off_s =
			bpv_level_is_off(&extraction, levels[i]) ? stream->off_s + period_s : 0;
	if (device->state.off_since_us) {
		if (bpv_level_is_on(&extraction, levels[count - 1]))
			bpvd_tell(device, bpvd_on_power, 0);
	} else if (stream->off_s >= SURELY_OFF_S && !is_cutting(stream)) {
		bpvd_tell(device, bpvd_on_power, g_get_real_time());
	}
}

static ssize_t follow_levels(struct bpvd_stream *stream, const struct bpv_block *block)
{
	size_t per_level = samples_per_level(stream->reduced_hz), count = 0;
	g_autofree float *levels = g_new(float, block->count / per_level + 2);
	double period_s = per_level / stream->reduced_hz;

	if (block->gap >= per_level) {
		levels[count++] = NAN;
		stream->level_sum = stream->level_count = 0;
	}
	for (size_t i = 0; i < block->count; i++) {
		stream->level_sum += block->samples[i];
		if (++stream->level_count < per_level)
			continue;
		levels[count++] = stream->level_sum / stream->level_count;
		stream->level_sum = stream->level_count = 0;
	}
	follow_power(stream, levels, count, period_s);
	return bpvd_follow_levels(stream->follower, stream->device, levels, count, period_s);
}

static bool follow(struct bpvd_stream *stream, const struct chunk *chunk)
{
	struct bpv_block block = chunk->block;
	ssize_t rise;

	if (stream->reduced)
		bpv_reduced_feed(stream->reduced, &chunk->block, &block);
	if (is_taken(stream, chunk->start / stream->signal.rate_hz))
		return true;
	rise = bpvd_follow_samples(stream->follower, stream->device, &chunk->block, stream->signal.rate_hz, stream->signal.clip_high - stream->signal.clip_low) ?:
		       follow_levels(stream, &block);
	/* What the old threshold is cutting was no boot. */
	if (rise > 0)
		g_clear_pointer(&stream->extractor, bpv_extractor_free);
	return rise >= 0;
}

static void cut(struct bpvd_stream *stream, struct chunk *chunk)
{
	uint64_t most = MIN(HISTORY_LEVELS * stream->per_level, MAX_HISTORY_SAMPLES);
	bool was_cutting = is_cutting(stream);

	if (!was_cutting)
		stream->settled = chunk->start;
	if (stream->extractor)
		bpv_extractor_feed(stream->extractor, &chunk->block);
	if (stream->signal.live && !was_cutting && is_cutting(stream) && !stream->uncut.length &&
	    !is_taken(stream, chunk->start / stream->signal.rate_hz))
		bpvd_tell(stream->device, bpvd_on_start);
	g_queue_push_tail(&stream->history, chunk);
	while (((struct chunk *)g_queue_peek_head(&stream->history))->start + most < chunk->start)
		g_free(g_queue_pop_head(&stream->history));
}

static bool find_boot(struct bpvd_stream *stream)
{
	while (!stream->boot && stream->extractor) {
		stream->boot = bpv_extractor_pop(stream->extractor);
		if (!stream->boot)
			break;
		place(stream, stream->boot);
		if (stream->boot->end != BPV_BOOT_OPEN)
			stream->settled = MAX(stream->settled, (stream->boot->start_s +
								bpv_boot_length_s(stream->boot)) *
								       stream->signal.rate_hz);
		if (is_taken(stream, stream->boot->start_s))
			g_clear_pointer(&stream->boot, bpv_boot_free);
	}
	return stream->boot;
}

enum bpvd_progress bpvd_stream_run(struct bpvd_stream *stream)
{
	while (!find_boot(stream)) {
		struct chunk *chunk;

		if (stream->stale && can_restart(stream))
			restart(stream);
		if (stream->uncut.length) {
			cut(stream, g_queue_pop_head(&stream->uncut));
			continue;
		}
		chunk = g_queue_pop_head(&stream->unread);
		if (!chunk)
			return BPVD_STREAM_EMPTY;
		g_queue_push_tail(&stream->uncut, chunk);
		if (!follow(stream, chunk))
			return BPVD_STREAM_FAILED;
	}
	if (!deliver(stream, stream->boot))
		return BPVD_STREAM_FAILED;
	g_clear_pointer(&stream->boot, bpv_boot_free);
	return BPVD_STREAM_BUSY;
}
