// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/survey.h"

#include <math.h>

#include "core/error.h"
#include "extract/onset.h"
#include "extract/summary.h"

/* The steps kept: 7 hours in all, but at least 13 minutes of each recording. */
#define MOST_ROOM (1 << 19)
#define LEAST_ROOM (1 << 14)
/* Whether it may stop sooner is asked from here on, each time the steps have doubled. */
#define FIRST_LOOK_STEPS 512
#define ENOUGH_RISES 6
#define ABRUPT_SHARE 0.75

struct bpv_survey {
	struct bpv_extract_options options;
	GPtrArray *summaries;
	size_t step_count;
};

struct bpv_survey *bpv_survey_new(const struct bpv_extract_options *options)
{
	struct bpv_survey *survey = g_new0(struct bpv_survey, 1);

	survey->options = *options;
	survey->summaries = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_summary_free);
	return survey;
}

void bpv_survey_free(struct bpv_survey *survey)
{
	if (!survey)
		return;
	g_ptr_array_unref(survey->summaries);
	g_free(survey);
}

/* How many starts the @summary shows. Sets *@sure if more of it would change nothing. */
static size_t count_rises(struct bpv_summary *summary, double threshold, bool *sure)
{
	struct bpv_extraction extraction;
	struct bpv_power_levels found;

	if (!bpv_summary_find(&summary, 1, threshold, false, &extraction, &found, NULL) ||
	    (!isnan(threshold) && (found.off < threshold) != (threshold < found.on)))
		return 0;
	if (isnan(threshold))
		*sure = found.rises >= ENOUGH_RISES && fabs(found.off) < fabs(found.on) / 4;
	else
		*sure = found.rises;
	return found.rises;
}

/* When the @summary fills its @room without a start, the oldest steps make way. */
static bool summarise(struct bpv_summary *summary, struct bpv_recording *recording,
		      double threshold, size_t room, GError **error)
{
	/* All that is read from a pipe is kept, so a given threshold does not wait long. */
	bool hurried = !isnan(threshold) && !bpv_recording_can_reopen(recording), sure = false;
	size_t next_look = FIRST_LOOK_STEPS;
	struct bpv_block block;

	while (!sure) {
		size_t rises, length;

		if (!bpv_recording_read(recording, &block, error))
			return false;
		if (!block.count)
			break;
		bpv_summary_add(summary, &block);
		length = bpv_summary_length(summary);
		if (length < next_look)
			continue;
		rises = count_rises(summary, threshold, &sure);
		if ((length >= room && rises) || (hurried && length >= LEAST_ROOM))
			break;
		if (length >= room)
			bpv_summary_keep_last(summary, room / 4);
		next_look = MIN(2 * bpv_summary_length(summary), room);
	}
	return true;
}

bool bpv_survey_add(struct bpv_survey *survey, struct bpv_recording *recording, GError **error)
{
	const struct bpv_signal *signal = bpv_recording_signal(recording);
	size_t room = MOST_ROOM - MIN(survey->step_count, MOST_ROOM - LEAST_ROOM);
	struct bpv_summary *summary;

	if (signal->live && isnan(survey->options.threshold))
		return bpv_fail(error, "%s: an ADC needs --threshold; 'bpv probe' shows its levels",
				bpv_recording_name(recording, 0));
	summary = bpv_summary_new(signal->rate_hz);
	g_ptr_array_add(survey->summaries, summary);
	if (!bpv_recording_mark(recording, error) ||
	    !summarise(summary, recording, survey->options.threshold, room, error))
		return false;
	survey->step_count += bpv_summary_length(summary);
	return true;
}

static bool find(const struct bpv_survey *survey, bool from_zero, struct bpv_extraction *extraction,
		 struct bpv_power_levels *found, GError **error)
{
	extraction->window_s = survey->options.length_s ?: BPV_GENEROUS_WINDOW_S;
	return bpv_summary_find((struct bpv_summary **)survey->summaries->pdata,
				survey->summaries->len, survey->options.threshold, from_zero,
				extraction, found, error);
}

bool bpv_survey_finish(const struct bpv_survey *survey, struct bpv_extraction *extraction,
		       GError **error)
{
	struct bpv_power_levels found;

	return find(survey, false, extraction, &found, error);
}

/* A level far from 0 may be taken for off, and yet be a stage of boots that began before it. */
static bool shows_off(const struct bpv_survey *survey)
{
	struct bpv_extraction extraction;
	struct bpv_power_levels found;
	size_t abrupt = 0;

	if (!find(survey, false, &extraction, &found, NULL) ||
	    (found.off < extraction.threshold) == extraction.inverted)
		return false;
	for (size_t i = 0; i < survey->summaries->len; i++)
		abrupt += bpv_summary_begins_abruptly(survey->summaries->pdata[i]);
	return fabs(found.off) < fabs(found.on - found.off) / 2 ||
	       abrupt < MAX(BPV_MIN_ONSETS, ABRUPT_SHARE * survey->summaries->len);
}

bool bpv_survey_assume_onsets(const struct bpv_survey *survey, struct bpv_extraction *extraction)
{
	struct bpv_power_levels found;
	struct bpv_extraction tried;

	if (survey->summaries->len < BPV_MIN_ONSETS || shows_off(survey) ||
	    !find(survey, true, &tried, &found, NULL))
		return false;
	*extraction = tried;
	return true;
}
