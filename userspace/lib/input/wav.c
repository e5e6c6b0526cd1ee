// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "core/vector.h"
#include "input/formats.h"

/* A program that writes to a pipe cannot know the length, and claims about 2 or 4 GiB. */
#define UNKNOWN_LENGTH(bytes) ((bytes) % 0x80000000u >= 0x7fff0000u || (bytes) == 0x80000000u)
#define MAX_BLOCK_SAMPLES (16 * BPV_BLOCK_READINGS)
#define PIPE_BLOCKS_PER_S 10
#define RF64_LENGTH_OFFSET 28
#define PCM16_FULL_SCALE 32768.0f

struct wav {
	struct bpv_source source;
	struct bpv_input *input;
	SNDFILE *file;
	SF_INFO info;
	int channel;
	char *channel_name;
	sf_count_t frames_read, frames_promised;
	uint64_t rf64_bytes;
	sf_count_t position, taken; /* in a pipe: where libsndfile is, and where input->next is */
	void *frames;
	float values[BPV_BLOCK_READINGS];
};

static sf_count_t pipe_length(void *data)
{
	return G_MAXINT64 / 2;
}

static sf_count_t pipe_tell(void *data)
{
	return ((struct wav *)data)->position;
}

static sf_count_t pipe_seek(sf_count_t offset, int whence, void *data)
{
	struct wav *wav = data;

	wav->position = offset + (whence == SEEK_CUR ? wav->position : 0);
	return wav->position;
}

/* Keeps the header while libsndfile moves about in it. What is out of reach reads as the end. */
static sf_count_t pipe_read(void *to, sf_count_t count, void *data)
{
	struct wav *wav = data;
	struct bpv_input *input = wav->input;
	sf_count_t skip = wav->position - wav->taken;

	if (skip < 0 || skip >= BPV_INPUT_BYTES ||
	    !bpv_input_fill(input, MIN(skip + count, BPV_INPUT_BYTES), NULL))
		return 0;
	count = MIN(count, (sf_count_t)bpv_input_held(input) - skip);
	if (count <= 0)
		return 0;
	memcpy(to, input->next + skip, count);
	wav->position += count;
	if (wav->file) {
		input->next += skip + count;
		wav->taken = wav->position;
	}
	return count;
}

static BPV_VECTORIZED void scale_pcm16(float *restrict values, const short *restrict codes,
				       size_t count, size_t stride)
{
	if (stride == 1)
		for (size_t i = 0; i < count; i++)
			values[i] = codes[i] / PCM16_FULL_SCALE;
	else
		for (size_t i = 0; i < count; i++)
			values[i] = codes[i * stride] / PCM16_FULL_SCALE;
}

static sf_count_t frames_per_block(const struct wav *wav)
{
	sf_count_t most = MIN(BPV_BLOCK_READINGS, MAX_BLOCK_SAMPLES / wav->info.channels);

	/* A pipe may be live, and a read waits until its block is full. */
	return wav->input->size < 0 ? MIN(most, wav->info.samplerate / PIPE_BLOCKS_PER_S + 1) :
				      most;
}

/* libsndfile's own conversion to float takes longer than all else that is done with a sample. */
static sf_count_t read_pcm16(struct wav *wav)
{
	sf_count_t count = sf_readf_short(wav->file, wav->frames, frames_per_block(wav));

	scale_pcm16(wav->values, (short *)wav->frames + wav->channel, count, wav->info.channels);
	return count;
}

static bool read_any(struct wav *wav, size_t *count, GError **error)
{
	const float *frames = wav->frames;

	*count = sf_readf_float(wav->file, wav->frames, frames_per_block(wav));
	for (size_t i = 0; i < *count; i++) {
		wav->values[i] = frames[i * wav->info.channels + wav->channel];
		if (!(fabsf(wav->values[i]) <= BPV_MAX_READING))
			return bpv_fail(error, "sample %" G_GUINT64_FORMAT ": %g is not a reading",
					(uint64_t)wav->frames_read + i + 1, wav->values[i]);
	}
	return true;
}

static bool check_length(const struct wav *wav, sf_count_t frames, GError **error)
{
	if (frames < wav->frames_promised)
		return bpv_fail(error, "the file is cut short: it holds %lld of %lld samples",
				(long long)frames, (long long)wav->frames_promised);
	return frames ||
	       bpv_fail(error, "the file holds no samples, or its header was left unfinished");
}

static bool wav_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct wav *wav = (struct wav *)source;

	if ((wav->info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_PCM_16)
		readings->count = read_pcm16(wav);
	else if (!read_any(wav, &readings->count, error))
		return false;
	if (sf_error(wav->file))
		return bpv_fail(error, "%s", sf_strerror(wav->file));
	readings->values = wav->values;
	wav->frames_read += readings->count;
	bpv_input_show_progress(wav->input);
	return readings->count || check_length(wav, wav->frames_read, error);
}

static void wav_free(struct bpv_source *source)
{
	struct wav *wav = (struct wav *)source;

	if (wav->file)
		sf_close(wav->file);
	bpv_input_free(wav->input);
	g_free(wav->channel_name);
	g_free(wav->frames);
	g_free(wav);
}

static const struct bpv_source_ops wav_ops = { .read = wav_read, .free = wav_free };

/* An RF64 file has its length in a chunk of its own, which always comes first. */
static bool read_rf64_length(struct wav *wav, GError **error)
{
	const size_t end = RF64_LENGTH_OFFSET + sizeof(wav->rf64_bytes);
	struct bpv_input *input = wav->input;

	if (!bpv_input_fill(input, end, error))
		return false;
	if (bpv_input_held(input) >= end && !memcmp(input->next, "RF64", strlen("RF64")))
		memcpy(&wav->rf64_bytes, input->next + RF64_LENGTH_OFFSET, sizeof(wav->rf64_bytes));
	wav->rf64_bytes = GUINT64_FROM_LE(wav->rf64_bytes);
	return true;
}

static bool open_file(struct wav *wav, GError **error)
{
	static SF_VIRTUAL_IO pipe_io = { pipe_length, pipe_seek, pipe_read, NULL, pipe_tell };
	/* libsndfile keeps the error of a failed open in a global. */
	static GMutex lock;
	struct bpv_input *input = wav->input;

	g_mutex_lock(&lock);
	if (input->size < 0)
		wav->file = sf_open_virtual(&pipe_io, SFM_READ, &wav->info, wav);
	else if (lseek(input->fd, -(off_t)bpv_input_held(input), SEEK_CUR) >= 0)
		wav->file = sf_open_fd(dup(input->fd), SFM_READ, &wav->info, SF_TRUE);
	if (!wav->file)
		(void)bpv_fail(error, "the WAV header is damaged or cut short: %s",
			       sf_strerror(NULL));
	g_mutex_unlock(&lock);
	return wav->file;
}

/* libsndfile passes over a missing end in silence, so the data chunk's own length is needed. */
static sf_count_t promised_frames(const struct wav *wav, int sample_bytes)
{
	SF_CHUNK_INFO chunk = { .id = "data", .id_size = 4 };
	SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(wav->file, &chunk);

	if (wav->rf64_bytes)
		return MIN(wav->rf64_bytes, G_MAXINT64) / (sample_bytes * wav->info.channels);
	if (!found || sf_get_chunk_size(found, &chunk) || UNKNOWN_LENGTH(chunk.datalen))
		return 0;
	return chunk.datalen / (sample_bytes * wav->info.channels);
}

static bool describe_samples(struct wav *wav, GError **error)
{
	static const struct {
		int format, bytes;
		bool clips;
	} kinds[] = {
		{ SF_FORMAT_PCM_U8, 1, true }, { SF_FORMAT_PCM_16, 2, true },
		{ SF_FORMAT_PCM_24, 3, true }, { SF_FORMAT_PCM_32, 4, true },
		{ SF_FORMAT_FLOAT, 4, false }, { SF_FORMAT_DOUBLE, 8, false },
	};
	struct bpv_signal *signal = &wav->source.signal;

	signal->rate_hz = wav->info.samplerate;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (kinds[i].format != (wav->info.format & SF_FORMAT_SUBMASK))
			continue;
		if (kinds[i].clips) {
			signal->clip_low = -1;
			signal->clip_high = 1 - ldexp(1, 1 - 8 * kinds[i].bytes);
		}
		wav->frames_promised = promised_frames(wav, kinds[i].bytes);
		return check_length(wav, wav->info.frames, error);
	}
	return bpv_fail(error, "the WAV file is compressed; save it as PCM or floating point");
}

static bool choose_channel(struct wav *wav, const char *wanted, GError **error)
{
	int channels = wav->info.channels;
	guint64 number = 1;

	if (!wanted && channels > 1)
		return bpv_fail(error, "choose one of its %d channels with --channel", channels);
	if (wanted && !g_ascii_string_to_unsigned(wanted, 10, 1, channels, &number, NULL))
		return bpv_fail(error, "no channel '%s': --channel takes 1 to %d", wanted,
				channels);
	wav->channel = number - 1;
	wav->source.channel = wav->channel_name = g_strdup_printf("%d", wav->channel + 1);
	return true;
}

struct bpv_source *bpv_wav_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error)
{
	struct wav *wav = g_new0(struct wav, 1);
	g_autoptr(bpv_source) source = &wav->source;

	*source = bpv_source_init(&wav_ops);
	wav->input = input;
	if (!read_rf64_length(wav, error) || !open_file(wav, error) ||
	    !describe_samples(wav, error) || !choose_channel(wav, options->channel, error))
		return NULL;
	wav->frames = g_new(float, frames_per_block(wav) * wav->info.channels);
	return g_steal_pointer(&source);
}
