// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Any bytes as a recording: an error, or finite samples and boots that are within their bounds. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "extract/extractor.h"
#include "extract/survey.h"
#include "fuzz/fuzz.h"
#include "input/parts.h"
#include "unit/archives.h"

/* Times are free to claim any gap, and a window within one takes its full size. */
#define WINDOW_SAMPLES 1000

static bool check_source(char *name, const struct bpv_read_options *options)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_source) source = bpv_parts_open(&name, 1, options, NULL, &error);
	struct bpv_readings readings;
	double last_s = -INFINITY;

	while (source && bpv_source_read(source, &readings, &error) && readings.count) {
		for (size_t i = 0; i < readings.count; i++) {
			g_assert_true(isfinite(readings.values[i]));
			if (readings.times_s) {
				g_assert_true(readings.times_s[i] >= last_s);
				last_s = readings.times_s[i];
			}
		}
	}
	g_assert_true(!error || g_str_has_prefix(error->message, name));
	return !error;
}

static void check_boots(char *const *names, const struct bpv_read_options *options)
{
	const struct bpv_extract_options choices = BPV_EXTRACT_DEFAULTS;
	g_autoptr(bpv_recording) recording = bpv_recording_open(&names, options, NULL);
	g_autoptr(bpv_survey) survey = bpv_survey_new(&choices);
	struct bpv_extraction extraction = { .threshold = 0.2, .rearm = 0.1 };
	g_autoptr(bpv_extractor) extractor = NULL;
	struct bpv_boot *boot;

	if (!recording || !bpv_survey_add(survey, recording, NULL) ||
	    !bpv_recording_rewind(recording, NULL))
		return;
	bpv_survey_finish(survey, &extraction, NULL);
	g_assert_true(isfinite(extraction.threshold) && isfinite(extraction.rearm));
	extraction.window_s = WINDOW_SAMPLES / bpv_recording_signal(recording)->rate_hz;
	extractor = bpv_extractor_new(recording, &extraction);
	while (bpv_extractor_next(extractor, &boot, NULL) && boot) {
		g_assert_true(boot->edge <= boot->count &&
			      boot->count - boot->edge <= WINDOW_SAMPLES + 1);
		g_assert_true(isfinite(boot->start_s));
		bpv_boot_free(boot);
	}
}

/* No mutation gets past a checksum, so a session's metadata is packed here, as its samples too. */
static GString *new_file(const char *data, size_t size)
{
	if (size && *data == '{')
		return ZIP({ "metadata.json", data, size },
			   { "session.raw", data, size - size % 6 });
	if (size && *data == '[')
		return ZIP({ "version", "2", 1 }, { "metadata", data, size },
			   { "analog-1-1-2", data, size },
			   { "analog-1-1-1", data, MIN(size, -size % 4) });
	return g_string_new_len(data, size);
}

/* The last byte also picks the options, so that a seed is an ordinary file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned int choice = size ? data[size - 1] ^ '\n' : 0;
	struct bpv_read_options options = { .channel = choice & 1 ? "1" : NULL,
					    .rate_hz = choice & 4 ? 10 : 0,
					    .time = (choice & 12) == 8 ? ":ms" : NULL,
					    .unit = choice & 16 ? "mA" : NULL,
					    .continuous = choice & 2 };
	g_autoptr(GString) file = new_file((const char *)data, size);
	int fd = memfd_create("input", 0);
	g_autofree char *name = g_strdup_printf("/proc/self/fd/%d", fd);

	g_assert_true(write(fd, file->str, file->len) == (ssize_t)file->len);
	if (check_source(name, &options))
		check_boots((char *[]){ name, name, NULL }, &options);
	close(fd);
	return 0;
}
