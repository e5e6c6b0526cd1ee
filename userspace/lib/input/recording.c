// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/recording.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "input/formats.h"
#include "signal/grid.h"

/* Where a file starts: in samples, or in seconds if the readings have times. */
struct part {
	const char *name;
	double start;
};

struct bpv_recording {
	char *const *names;
	size_t name_count;
	const struct bpv_read_options *options;
	struct bpv_signal signal;

	struct bpv_source *source;
	GArray *parts; /* those opened so far; the last is @source */
	struct bpv_signal first_signal;
	bool ended;
	uint64_t sample_count; /* if the readings have no times */

	struct bpv_grid *grid; /* if they do */
	double start_s, last_s, step_s; /* on the whole recording's clock */
	double shift_s; /* from the present file's clock to that one */
	double file_start_s; /* on the file's own clock, with its date */

	FILE *copy; /* of the blocks since the mark */
	bool replaying;
	float *replayed;
};

static bool open_part(struct bpv_recording *recording, GError **error)
{
	const struct bpv_signal *first = &recording->first_signal, *signal;
	struct part part = { recording->names[recording->parts->len], NAN };

	bpv_source_free(recording->source);
	recording->source = bpv_source_open(part.name, recording->options, error);
	if (!recording->source)
		return false;
	signal = &recording->source->signal;
	if (!recording->parts->len)
		recording->first_signal = *signal;
	g_array_append_val(recording->parts, part);

	if (signal->unit != first->unit)
		return bpv_fail(error, "%s: its unit is '%s', but that of %s is '%s'", part.name,
				bpv_unit_name(signal->unit), recording->names[0],
				bpv_unit_name(first->unit));
	if (signal->rate_hz != first->rate_hz || !signal->epoch_us != !first->epoch_us)
		return bpv_fail(error, "%s: its rate or its kind of time differs from that of %s",
				part.name, recording->names[0]);
	return true;
}

/* A file's times either go on from the last file's, or count from the same start again. */
static bool join_times(struct bpv_recording *recording, struct part *part, double first_s,
		       GError **error)
{
	int64_t epoch_us = recording->source->signal.epoch_us;
	double date_s = (epoch_us - recording->first_signal.epoch_us) / (double)G_USEC_PER_SEC;
	bool later = recording->parts->len > 1;

	if (later && !epoch_us && fabs(first_s - recording->file_start_s) < recording->step_s)
		recording->shift_s = recording->last_s + recording->step_s - first_s;
	else if (epoch_us)
		recording->shift_s = date_s;
	recording->file_start_s = first_s;
	part->start = first_s + recording->shift_s;
	if (later && part->start < recording->last_s - recording->step_s / 2)
		return bpv_fail(error, "%s: time goes backwards: it starts %g s before %s ends",
				part->name, recording->last_s - part->start, part[-1].name);
	return true;
}

/* The next readings of any of the files. */
static bool read_parts(struct bpv_recording *recording, struct bpv_readings *readings,
		       GError **error)
{
	struct part *part;
	size_t count;

	for (;;) {
		if (!bpv_source_read(recording->source, readings, error))
			return false;
		if (readings->count || recording->parts->len == recording->name_count)
			break;
		if (!open_part(recording, error))
			return false;
	}
	count = readings->count;
	recording->ended = !count;
	part = &g_array_index(recording->parts, struct part, recording->parts->len - 1);
	if (!readings->times_s || !count) {
		part->start = isnan(part->start) ? recording->sample_count : part->start;
		recording->sample_count += readings->lost + count;
		return true;
	}
	if (isnan(part->start) && !join_times(recording, part, readings->times_s[0], error))
		return false;
	recording->last_s = readings->times_s[count - 1] + recording->shift_s;
	if (recording->signal.rate_hz)
		recording->step_s = 1 / recording->signal.rate_hz;
	else if (count > 1)
		recording->step_s =
			(readings->times_s[count - 1] - readings->times_s[0]) / (count - 1);
	return true;
}

static bool feed_grid(struct bpv_recording *recording, GError **error)
{
	struct bpv_readings readings;

	if (!read_parts(recording, &readings, error))
		return false;
	bpv_grid_add(recording->grid, &readings, recording->shift_s);
	return true;
}

static bool start(struct bpv_recording *recording, GError **error)
{
	struct bpv_signal *signal = &recording->signal;

	g_array_set_size(recording->parts, 0);
	g_clear_pointer(&recording->grid, bpv_grid_free);
	recording->ended = false;
	recording->sample_count = 0;
	recording->shift_s = 0;
	if (!open_part(recording, error))
		return false;
	*signal = recording->first_signal;
	if (signal->rate_hz)
		return true;

	recording->grid = bpv_grid_new(signal->live);
	while (!bpv_grid_has_enough(recording->grid))
		if (!feed_grid(recording, error))
			return false;
	if (!bpv_grid_start(recording->grid, &signal->rate_hz, &recording->start_s, error)) {
		g_prefix_error(error, "%s: ", recording->names[0]);
		return false;
	}
	if (signal->epoch_us)
		signal->epoch_us += llround(recording->start_s * G_USEC_PER_SEC);
	return true;
}

struct bpv_recording *bpv_recording_open(char *const **names,
					 const struct bpv_read_options *options, GError **error)
{
	g_autoptr(bpv_recording) recording = g_new0(struct bpv_recording, 1);

	recording->names = *names;
	recording->name_count = options->continuous ? g_strv_length((char **)*names) : 1;
	recording->options = options;
	recording->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	*names += recording->name_count;
	return start(recording, error) ? g_steal_pointer(&recording) : NULL;
}

void bpv_recording_free(struct bpv_recording *recording)
{
	if (!recording)
		return;
	if (recording->copy)
		fclose(recording->copy);
	bpv_source_free(recording->source);
	bpv_grid_free(recording->grid);
	g_array_unref(recording->parts);
	g_free(recording->replayed);
	g_free(recording);
}

const struct bpv_signal *bpv_recording_signal(const struct bpv_recording *recording)
{
	return &recording->signal;
}

const char *bpv_recording_name(const struct bpv_recording *recording, uint64_t index)
{
	const struct part *parts = (struct part *)recording->parts->data;
	size_t i = recording->parts->len - 1;
	double place = index + 0.5;

	if (recording->grid)
		place = recording->start_s + place / recording->signal.rate_hz;
	while (i && !(parts[i].start <= place))
		i--;
	return parts[i].name;
}

static bool read_block(struct bpv_recording *recording, struct bpv_block *block, GError **error)
{
	struct bpv_readings readings = { 0 };

	if (!recording->grid) {
		if (!recording->ended && !read_parts(recording, &readings, error))
			return false;
		*block = (struct bpv_block){ readings.values, readings.count, readings.lost };
		return true;
	}
	for (;;) {
		bpv_grid_take(recording->grid, block);
		if (block->count || recording->ended)
			return true;
		if (!feed_grid(recording, error))
			return false;
	}
}

static bool copy_failed(const struct bpv_recording *recording, GError **error)
{
	return bpv_fail(error, "%s: cannot keep a copy in %s: %s", recording->names[0],
			g_get_tmp_dir(), g_strerror(errno));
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
	g_autofree char *path = NULL;
	int fd;

	if (bpv_recording_can_reopen(recording))
		return true;
	fd = g_file_open_tmp("bpv-XXXXXX", &path, NULL);
	if (fd < 0)
		return copy_failed(recording, error);
	unlink(path);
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
