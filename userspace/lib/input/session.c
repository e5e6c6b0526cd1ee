// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The sessions of Nordic's Power Profiler (.ppk2) and of sigrok (.sr): floats in a ZIP file. */
#include <string.h>

#include "core/error.h"
#include "core/json.h"
#include "input/formats.h"
#include "input/frames.h"
#include "input/units.h"
#include "input/zip.h"

/* A current in microamperes, and the digital inputs. */
#define PPK2_FRAME_BYTES (sizeof(float) + sizeof(uint16_t))
#define PPK2_CHANNEL "current"
#define PPK2_VERSION 2
/* Stands for a sample that was lost on its way from the kit. A lower reading is stored as 0. */
#define PPK2_LOST_UA 0.2f
#define MAX_UNIX_MS 1e14

#define SIGROK_DEVICE "device 1"
#define SIGROK_CHANNEL_KEY "analog"

struct session {
	struct bpv_source source;
	struct bpv_input *input;
	char *channel;
	struct bpv_frames frames;
	float lost; /* the value that stands for a missing reading, or NaN */
};

static void mark_lost(struct session *session, struct bpv_readings *readings)
{
	float *values = session->frames.values;
	const float lost = session->lost;
	int any = 0;

	for (size_t i = 0; i < readings->count; i++) {
		any |= values[i] == lost;
		values[i] = values[i] == lost ? NAN : values[i];
	}
	readings->has_marks |= any;
}

static bool session_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct session *session = (struct session *)source;

	if (!bpv_frames_take(&session->frames, session->input, UINT64_MAX, readings, error))
		return false;
	mark_lost(session, readings);
	if (!readings->count && bpv_input_held(session->input))
		return bpv_fail(error, "its last sample is cut short");
	return session->frames.taken || bpv_fail(error, "the file holds no samples");
}

static void session_free(struct bpv_source *source)
{
	struct session *session = (struct session *)source;

	bpv_input_free(session->input);
	g_free(session->channel);
	g_free(session);
}

static const struct bpv_source_ops session_ops = { .read = session_read, .free = session_free };

static struct session *new_session(size_t frame_bytes)
{
	struct session *session = g_new0(struct session, 1);

	session->source = bpv_source_init(&session_ops);
	session->frames.frame_bytes = frame_bytes;
	session->frames.sample_bytes = sizeof(float);
	session->frames.floating = true;
	session->lost = NAN;
	return session;
}

static bool check_ppk2_metadata(const json_t *root, GError **error)
{
	double version = json_number_value(json_object_get(root, "formatVersion"));

	if (!root)
		return bpv_fail(error, "the Power Profiler session's metadata is damaged");
	return version <= PPK2_VERSION ||
	       bpv_fail(error, "its format is version %g, and bpv reads up to %d; export it as CSV",
			version, PPK2_VERSION);
}

struct bpv_source *bpv_ppk2_open(struct bpv_zip *given, const struct bpv_read_options *options,
				 GError **error)
{
	struct session *session = new_session(PPK2_FRAME_BYTES);
	g_autoptr(bpv_source) source = &session->source;
	g_autoptr(bpv_zip) zip = given;
	g_autofree char *text = bpv_zip_read_text(zip, "metadata.json", error);
	g_autoptr(json_t) root = text ? json_loads(text, 0, NULL) : NULL;
	const json_t *metadata = json_object_get(root, "metadata");
	double rate_hz = json_number_value(json_object_get(metadata, "samplesPerSecond"));
	double start_ms = json_number_value(json_object_get(metadata, "startSystemTime"));

	if (!text || !check_ppk2_metadata(root, error) ||
	    !bpv_frames_describe(&session->frames, &source->signal,
				 &(struct bpv_measure){ BPV_CURRENT, 1e-6 }, rate_hz, options,
				 error))
		return NULL;
	if (options->channel && !bpv_is_one_of(options->channel, "1 " PPK2_CHANNEL)) {
		(void)bpv_fail(error, "no channel '%s': it has only '" PPK2_CHANNEL "'",
			       options->channel);
		return NULL;
	}
	source->channel = PPK2_CHANNEL;
	session->lost = PPK2_LOST_UA * session->frames.scale;
	source->signal.epoch_us = start_ms > 0 && start_ms < MAX_UNIX_MS ? start_ms * 1000 : 0;
	session->input = bpv_zip_unpack(g_steal_pointer(&zip), "session.raw", 0);
	return g_steal_pointer(&source);
}

/* Sets the channel's name, and returns the start of its chunks' names, which the caller frees. */
static char *choose_analog(struct session *session, GKeyFile *metadata, const char *wanted,
			   GError **error)
{
	g_auto(GStrv) keys = g_key_file_get_keys(metadata, SIGROK_DEVICE, NULL, NULL);
	g_autoptr(GString) list = g_string_new(NULL);
	const char *chosen = NULL;
	size_t count = 0, matches = 0;

	for (char **key = keys; key && *key; key++) {
		g_autofree char *name = NULL, *number = NULL;

		if (!g_str_has_prefix(*key, SIGROK_CHANNEL_KEY))
			continue;
		name = g_key_file_get_value(metadata, SIGROK_DEVICE, *key, NULL);
		number = g_strdup_printf("%zu", ++count);
		g_string_append_printf(list, "%s%s '%.60s'", count > 1 ? ", " : "", number, name);
		if (wanted && g_ascii_strcasecmp(wanted, name) && strcmp(wanted, number) != 0)
			continue;
		matches++;
		chosen = *key + strlen(SIGROK_CHANNEL_KEY);
		g_free(session->channel);
		session->source.channel = session->channel = g_steal_pointer(&name);
	}
	if (matches == 1)
		return g_strdup_printf("analog-1-%s-", chosen);
	if (count)
		(void)bpv_fail(error, "choose one channel with --channel from: %s", list->str);
	else
		(void)bpv_fail(error, "the sigrok session has no analog channel");
	return NULL;
}

static double sigrok_rate_hz(GKeyFile *metadata)
{
	g_autofree char *text = g_key_file_get_value(metadata, SIGROK_DEVICE, "samplerate", NULL);
	struct bpv_measure measure;
	double value;

	return text && bpv_parse_amount(text, '.', &value, &measure) ? value * measure.scale : 0;
}

struct bpv_source *bpv_sigrok_open(struct bpv_zip *given, const struct bpv_read_options *options,
				   GError **error)
{
	struct session *session = new_session(sizeof(float));
	g_autoptr(bpv_source) source = &session->source;
	g_autoptr(GKeyFile) metadata = g_key_file_new();
	g_autoptr(bpv_zip) zip = given;
	g_autofree char *text = bpv_zip_read_text(zip, "metadata", error), *chunks = NULL;
	size_t count;

	if (!text)
		return NULL;
	if (!g_key_file_load_from_data(metadata, text, -1, G_KEY_FILE_NONE, NULL)) {
		(void)bpv_fail(error, "the sigrok session's metadata is damaged");
		return NULL;
	}
	chunks = choose_analog(session, metadata, options->channel, error);
	if (!chunks || !bpv_frames_describe(&session->frames, &source->signal, &BPV_NO_MEASURE,
					    sigrok_rate_hz(metadata), options, error))
		return NULL;
	count = bpv_zip_count(zip, chunks);
	session->input = bpv_zip_unpack(g_steal_pointer(&zip), chunks, MAX(count, 1));
	return g_steal_pointer(&source);
}
