// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/recording.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "input/input.h"
#include "input/parts.h"
#include "signal/grid.h"

struct bpv_recording {
	char *const *names;
	size_t name_count;
	const struct bpv_read_options *options;
	struct bpv_signal signal;

	struct bpv_source *timeline;
	uint64_t readings; /* taken from it so far */
	GArray *first_readings, *first_samples; /* of each file that it has reached; uint64_t */
	struct bpv_grid grid;

	FILE *copy; /* of the blocks since the mark */
	bool replaying;
	float *replayed;
};

/* Notes the sample at which each file starts, if it does so among @readings. */
static void find_parts(struct bpv_recording *recording, const struct bpv_readings *readings,
		       int64_t index)
{
	const struct bpv_grid *grid = &recording->grid;

	while (recording->first_samples->len < recording->first_readings->len) {
		uint64_t at = g_array_index(recording->first_readings, uint64_t,
					    recording->first_samples->len) -
			      recording->readings;

		if (at >= readings->count)
			break;
		if (readings->times_s)
			at = fmin((readings->times_s[at] - grid->start_s) * grid->rate_hz + 0.5,
				  (double)G_MAXINT64);
		else
			at += index + 1 + readings->lost;
		g_array_append_val(recording->first_samples, at);
	}
	recording->readings += readings->count;
}

static bool feed_grid(struct bpv_recording *recording, GError **error)
{
	int64_t index = recording->grid.index;
	struct bpv_readings readings;

	if (!bpv_source_read(recording->timeline, &readings, error))
		return false;
	bpv_grid_put(&recording->grid, &readings);
	find_parts(recording, &readings, index);
	return true;
}

static bool start(struct bpv_recording *recording, GError **error)
{
	struct bpv_signal *signal = &recording->signal;

	bpv_source_free(recording->timeline);
	g_array_set_size(recording->first_readings, 0);
	g_array_set_size(recording->first_samples, 0);
	recording->readings = 0;
	recording->timeline = bpv_parts_open(recording->names, recording->name_count,
					     recording->options, recording->first_readings, error);
	if (!recording->timeline)
		return false;
	*signal = recording->timeline->signal;
	bpv_grid_init(&recording->grid, signal);
	if (!feed_grid(recording, error))
		return false;
	if (signal->epoch_us && fabs(recording->grid.start_s) < G_MAXUINT32)
		signal->epoch_us += llround(recording->grid.start_s * G_USEC_PER_SEC);
	return true;
}

struct bpv_recording *bpv_recording_open(char *const **names,
					 const struct bpv_read_options *options, GError **error)
{
	g_autoptr(bpv_recording) recording = g_new0(struct bpv_recording, 1);

	recording->names = *names;
	recording->name_count = options->continuous ? g_strv_length((char **)*names) : 1;
	recording->options = options;
	recording->first_readings = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	recording->first_samples = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	*names += recording->name_count;
	return start(recording, error) ? g_steal_pointer(&recording) : NULL;
}

void bpv_recording_free(struct bpv_recording *recording)
{
	if (!recording)
		return;
	if (recording->copy)
		fclose(recording->copy);
	bpv_source_free(recording->timeline);
	g_array_unref(recording->first_readings);
	g_array_unref(recording->first_samples);
	g_free(recording->replayed);
	g_free(recording);
}

const struct bpv_signal *bpv_recording_signal(const struct bpv_recording *recording)
{
	return &recording->signal;
}

const char *bpv_recording_name(const struct bpv_recording *recording, uint64_t index)
{
	size_t i = MAX(recording->first_samples->len, 1) - 1;

	while (i && g_array_index(recording->first_samples, uint64_t, i) > index)
		i--;
	return recording->names[i];
}

static bool read_block(struct bpv_recording *recording, struct bpv_block *block, GError **error)
{
	while (!bpv_grid_take(&recording->grid, block) && !recording->grid.ended)
		if (!feed_grid(recording, error))
			return false;
	return true;
}

static bool copy_failed(const struct bpv_recording *recording, GError **error)
{
	bpv_scratch_file_failed(error);
	g_prefix_error(error, "%s: ", recording->names[0]);
	return false;
}

bool bpv_recording_read(struct bpv_recording *recording, struct bpv_block *block, GError **error)
{
	FILE *copy = recording->copy;

	if (recording->replaying && fread(block, sizeof(*block), 1, copy)) {
		block->samples = recording->replayed;
		return fread(recording->replayed, sizeof(float), block->count, copy) ==
			       block->count ||
		       copy_failed(recording, error);
	}
	if (recording->replaying && ferror(copy))
		return copy_failed(recording, error);
	if (!read_block(recording, block, error))
		return false;
	if (!copy || recording->replaying || !block->count)
		return true;
	return (fwrite(block, sizeof(*block), 1, copy) &&
		fwrite(block->samples, sizeof(float), block->count, copy) == block->count) ||
	       copy_failed(recording, error);
}

bool bpv_recording_can_reopen(const struct bpv_recording *recording)
{
	for (size_t i = 0; i < recording->name_count; i++)
		if (!strcmp(recording->names[i], "-") ||
		    !g_file_test(recording->names[i], G_FILE_TEST_IS_REGULAR))
			return false;
	return true;
}

bool bpv_recording_mark(struct bpv_recording *recording, GError **error)
{
	int fd;

	if (bpv_recording_can_reopen(recording))
		return true;
	fd = bpv_open_scratch_file();
	if (fd < 0)
		return copy_failed(recording, error);
	recording->copy = fdopen(fd, "w+");
	recording->replayed = g_new(float, BPV_BLOCK_READINGS);
	return recording->copy || copy_failed(recording, error);
}

bool bpv_recording_rewind(struct bpv_recording *recording, GError **error)
{
	if (!recording->copy)
		return start(recording, error);
	recording->replaying = true;
	return !fseek(recording->copy, 0, SEEK_SET) || copy_failed(recording, error);
}
