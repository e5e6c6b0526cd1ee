// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/survey.h"

#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "capture/edge.h"
#include "extract/threshold.h"

/* A level is the median of samples picked at this rate, or at up to twice it. */
#define PICK_RATE_HZ 1000
enum {
	MAX_PICKS = 2 * PICK_RATE_HZ / BPV_EDGE_SPANS_PER_S + 1
};
/* The levels kept: 7 hours in all, but at least 13 minutes of each recording. */
#define MOST_ROOM (1 << 19)
#define LEAST_ROOM (1 << 14)
/* Whether it may stop sooner is asked from here on, each time the levels have doubled. */
#define FIRST_LOOK_LEVELS 512
#define ENOUGH_RISES 6

/* Half a period later, an AC waveform has the opposite sign. */
#define MAINS_CORRELATION (-0.6)
#define MIN_MAINS_RATE_HZ 200
static const double mains_hz[] = { 50, 60 };

struct bpv_survey {
	struct bpv_extract_options options;
	GArray *stretches; /* of struct bpv_stretch */
	size_t level_count;
	double mains_rms; /* the strongest AC seen for several levels in a row */
};

/* Turns one recording into levels. */
struct picker {
	GArray *levels;
	uint64_t stride, skip;
	size_t per_level, count;
	double rate_hz;
	float picks[MAX_PICKS];
	float recent_rms[3];
};

static void clear_stretch(void *stretch)
{
	g_free((float *)((struct bpv_stretch *)stretch)->values);
}

struct bpv_survey *bpv_survey_new(const struct bpv_extract_options *options)
{
	struct bpv_survey *survey = g_new0(struct bpv_survey, 1);

	survey->options = *options;
	survey->stretches = g_array_new(FALSE, FALSE, sizeof(struct bpv_stretch));
	g_array_set_clear_func(survey->stretches, clear_stretch);
	return survey;
}

void bpv_survey_free(struct bpv_survey *survey)
{
	if (!survey)
		return;
	g_array_unref(survey->stretches);
	g_free(survey);
}

/* The root mean square of the picks about their mean if they are a mains waveform, or else 0. */
static float measure_mains(const struct picker *picker)
{
	float mean = bpv_mean(picker->picks, picker->count);

	for (size_t i = 0; i < G_N_ELEMENTS(mains_hz) && picker->rate_hz >= MIN_MAINS_RATE_HZ;
	     i++) {
		size_t lag = lround(picker->rate_hz / mains_hz[i] / 2);
		float product = 0, square = 0;

		for (size_t j = lag; j < picker->count; j++) {
			float now = picker->picks[j] - mean, then = picker->picks[j - lag] - mean;

			product += now * then;
			square += (now * now + then * then) / 2;
		}
		if (product < MAINS_CORRELATION * square)
			return sqrtf(square / (picker->count - lag));
	}
	return 0;
}

static void close_level(struct bpv_survey *survey, struct picker *picker)
{
	float *rms = picker->recent_rms, level;

	rms[picker->levels->len % G_N_ELEMENTS(picker->recent_rms)] = measure_mains(picker);
	survey->mains_rms = MAX(survey->mains_rms, MIN(MIN(rms[0], rms[1]), rms[2]));
	level = bpv_quantile_in_place(picker->picks, picker->count, 0.5);
	g_array_append_val(picker->levels, level);
	picker->count = 0;
}

static void pick(struct bpv_survey *survey, struct picker *picker, const struct bpv_block *block)
{
	uint64_t at = picker->skip;

	if (block->gap >= picker->stride * picker->per_level) {
		g_array_append_val(picker->levels, (float){ NAN });
		picker->count = 0;
	}
	for (; at < block->count; at += picker->stride) {
		picker->picks[picker->count++] = block->samples[at];
		if (picker->count == picker->per_level)
			close_level(survey, picker);
	}
	picker->skip = at - block->count;
}

static struct bpv_stretch picked_levels(const struct picker *picker)
{
	return (struct bpv_stretch){ (float *)picker->levels->data, picker->levels->len,
				     picker->rate_hz / picker->per_level };
}

/* How many starts the levels show. Sets *@sure if more levels would change nothing. */
static size_t count_rises(const struct picker *picker, double threshold, bool *sure)
{
	struct bpv_stretch levels = picked_levels(picker);
	struct bpv_extraction extraction;
	struct bpv_power_levels found;

	if (!bpv_find_threshold(&levels, 1, threshold, &extraction, &found, NULL) ||
	    (!isnan(threshold) && (found.off < threshold) != (threshold < found.on)))
		return 0;
	if (isnan(threshold))
		*sure = found.rises >= ENOUGH_RISES && fabs(found.off) < fabs(found.on) / 4;
	else
		*sure = found.rises;
	return found.rises;
}

/* When the levels fill their @room without a start, the oldest make way. */
static bool read_levels(struct bpv_survey *survey, struct picker *picker,
			struct bpv_recording *recording, size_t room, GError **error)
{
	double threshold = survey->options.threshold;
	/* All that is read from a pipe is kept, so a given threshold does not wait long. */
	bool hurried = !isnan(threshold) && !bpv_recording_can_reopen(recording), sure = false;
	size_t next_look = FIRST_LOOK_LEVELS;
	GArray *levels = picker->levels;
	struct bpv_block block;

	while (!sure) {
		size_t rises;

		if (!bpv_recording_read(recording, &block, error))
			return false;
		if (!block.count)
			break;
		pick(survey, picker, &block);
		if (levels->len < next_look)
			continue;
		rises = count_rises(picker, threshold, &sure);
		if ((levels->len >= room && rises) || (hurried && levels->len >= LEAST_ROOM))
			break;
		if (levels->len >= room)
			g_array_remove_range(levels, 0, levels->len - room / 4);
		next_look = MIN(2 * levels->len, room);
	}
	return true;
}

bool bpv_survey_add(struct bpv_survey *survey, struct bpv_recording *recording, GError **error)
{
	const struct bpv_signal *signal = bpv_recording_signal(recording);
	g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(float));
	struct picker picker = { .levels = levels,
				 .stride = CLAMP(signal->rate_hz / PICK_RATE_HZ, 1, G_MAXUINT32) };
	size_t room = MOST_ROOM - MIN(survey->level_count, MOST_ROOM - LEAST_ROOM);
	struct bpv_stretch stretch;

	if (signal->live && isnan(survey->options.threshold))
		return bpv_fail(error, "%s: an ADC needs --threshold; 'bpv probe' shows its levels",
				bpv_recording_name(recording, 0));
	picker.rate_hz = signal->rate_hz / picker.stride;
	picker.per_level = CLAMP(round(picker.rate_hz / BPV_EDGE_SPANS_PER_S), 1, MAX_PICKS);
	if (!bpv_recording_mark(recording, error) ||
	    !read_levels(survey, &picker, recording, room, error))
		return false;
	stretch = picked_levels(&picker);
	g_array_free(g_steal_pointer(&levels), FALSE);
	g_array_append_val(survey->stretches, stretch);
	survey->level_count += stretch.count;
	return true;
}

/* Ripple on a boot is small beside the boot. The levels of an AC waveform are small beside it. */
static bool is_raw_ac(const struct bpv_survey *survey)
{
	const double least_share_of_level = 0.02;
	float least = INFINITY, most = -INFINITY;

	for (size_t i = 0; i < survey->stretches->len; i++) {
		const struct bpv_stretch *stretch =
			&g_array_index(survey->stretches, struct bpv_stretch, i);

		for (size_t j = 0; j < stretch->count; j++) {
			least = fminf(least, stretch->values[j]);
			most = fmaxf(most, stretch->values[j]);
		}
	}
	return survey->mains_rms > MAX((most - least) / 2, least_share_of_level * fabsf(most));
}

bool bpv_survey_finish(const struct bpv_survey *survey, struct bpv_extraction *extraction,
		       GError **error)
{
	struct bpv_power_levels found;

	if (is_raw_ac(survey))
		return bpv_fail(error,
				"the signal is a raw AC waveform; measure on the DC side, or "
				"record RMS current or power");
	*extraction = (struct bpv_extraction){ .window_s = survey->options.length_s ?:
								   BPV_GENEROUS_WINDOW_S };
	return bpv_find_threshold((struct bpv_stretch *)survey->stretches->data,
				  survey->stretches->len, survey->options.threshold, extraction,
				  &found, error);
}
