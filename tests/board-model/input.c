// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input.h"

#include <math.h>

#include "core/error.h"
#include "log.h"
#include "input/recording.h"

/* 1 GiB of floats. */
#define MAX_CLIP_SAMPLES (1U << 28)

static void clip_free(void *data)
{
	struct clip *clip = data;

	g_array_unref(clip->volts);
	g_free(clip);
}

/* A gap in the recording keeps its length, at the last level before it. */
static bool read_volts(struct bpv_recording *recording, double volts_per_unit, GArray *volts,
		       GError **error)
{
	struct bpv_block block;
	float level = 0;

	while (bpv_recording_read(recording, &block, error)) {
		if (!block.count)
			return true;
		if (volts->len + block.gap + block.count > MAX_CLIP_SAMPLES)
			return bpv_fail(error, "%s: more than %u samples",
					bpv_recording_name(recording, 0), MAX_CLIP_SAMPLES);
		for (uint64_t i = 0; i < block.gap; i++)
			g_array_append_val(volts, level);
		for (size_t i = 0; i < block.count; i++) {
			level = block.samples[i] * volts_per_unit;
			g_array_append_val(volts, level);
		}
	}
	return false;
}

struct clip *clip_load(const char *path, double volts_per_unit, GError **error)
{
	char *const names[] = { (char *)path, NULL };
	char *const *next = names;
	const struct bpv_read_options options = { 0 };
	g_autoptr(bpv_recording) recording = bpv_recording_open(&next, &options, error);
	g_autoptr(GArray) volts = g_array_new(false, false, sizeof(float));
	struct clip *clip;

	if (!recording || !read_volts(recording, volts_per_unit, volts, error))
		return NULL;
	clip = g_new0(struct clip, 1);
	clip->volts = g_steal_pointer(&volts);
	clip->interval_ns = NS_PER_S / bpv_recording_signal(recording)->rate_hz;
	return clip;
}

double clip_end_ns(const struct clip *clip)
{
	return clip->start_ns + clip->volts->len * clip->interval_ns;
}

static void input_clear(struct input *input, enum input_kind kind)
{
	g_queue_clear_full(&input->clips, clip_free);
	*input = (struct input){ .kind = kind };
}

void input_hold(struct input *input, double volts)
{
	input_clear(input, INPUT_VOLTAGE);
	input->volts = volts;
}

void input_count(struct input *input)
{
	input_clear(input, INPUT_COUNTER);
}

void input_tell_time(struct input *input, double tick_ns)
{
	input_clear(input, INPUT_CLOCK);
	input->tick_ns = tick_ns;
}

void input_queue(struct input *input, struct clip *clip, double earliest_ns)
{
	const struct clip *last = g_queue_peek_tail(&input->clips);

	input->kind = INPUT_VOLTAGE;
	clip->start_ns = last ? fmax(clip_end_ns(last), earliest_ns) : earliest_ns;
	g_queue_push_tail(&input->clips, clip);
}

static double input_volts(struct input *input, double time_ns)
{
	const struct clip *clip;

	while ((clip = g_queue_peek_head(&input->clips))) {
		double position = (time_ns - clip->start_ns) / clip->interval_ns + 0.5;

		if (position < 0)
			break;
		if (position < clip->volts->len)
			return g_array_index(clip->volts, float, (size_t)position);
		input->volts = g_array_index(clip->volts, float, clip->volts->len - 1);
		clip_free(g_queue_pop_head(&input->clips));
	}
	return input->volts + input->noise_volts * (g_random_double() - 0.5);
}

int16_t input_convert(struct input *input, double time_ns, double full_scale_volts)
{
	long code;

	switch (input->kind) {
	case INPUT_COUNTER:
		return input->conversions++;
	case INPUT_CLOCK:
		return (int64_t)(time_ns / input->tick_ns);
	default:
		code = lrint(input_volts(input, time_ns) / full_scale_volts * -INT16_MIN);
		return CLAMP(code, INT16_MIN, INT16_MAX);
	}
}
