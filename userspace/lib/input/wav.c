// SPDX-License-Identifier: GPL-2.0 OR MIT
/* libsndfile reads the header. It would take a wrong length at its word, so it reads no more. */
#include <inttypes.h>
#include <sndfile.h>
#include <string.h>

#include "core/error.h"
#include "input/formats.h"
#include "input/frames.h"
#include "input/units.h"

/* What libsndfile is told of the file's size. */
#define ENDLESS (G_MAXINT64 / 2)
/* A program that writes to a pipe cannot know the length, and claims about 2 or 4 GiB. */
#define UNKNOWN_LENGTH(bytes) \
	((bytes) % 0x80000000u >= 0x7fff0000u || (bytes) == 0x80000000u || (bytes) > ENDLESS / 2)
#define ID_BYTES 4
#define CHUNK_HEAD_BYTES 8
#define BLOCK_ALIGN_AT (CHUNK_HEAD_BYTES + 12)
/* Samples can look like a chunk's name, but hardly like such a small size as well. */
#define MAX_CHUNK_BYTES (1 << 24)

struct wav {
	struct bpv_source source;
	struct bpv_input *input;
	char *channel;
	sf_count_t position, header_end; /* where libsndfile is, and how far it may go */
	sf_count_t format_at; /* where the chunk starts that describes the samples */
	uint64_t promised; /* frames, or UINT64_MAX for as many as there are */
	struct bpv_frames frames;
};

static sf_count_t header_length(void *data)
{
	return ENDLESS;
}

static sf_count_t header_tell(void *data)
{
	return ((struct wav *)data)->position;
}

static sf_count_t header_seek(sf_count_t offset, int whence, void *data)
{
	struct wav *wav = data;

	wav->position = (uint64_t)offset + (whence == SEEK_CUR ? wav->position : 0);
	return wav->position;
}

/* Takes nothing from the input. The samples read as the end, lest they be taken for chunks. */
static sf_count_t header_read(void *to, sf_count_t count, void *data)
{
	struct wav *wav = data;
	struct bpv_input *input = wav->input;

	if (wav->position < 0 || wav->position >= wav->header_end ||
	    !bpv_input_fill(input, MIN(wav->position + count, BPV_INPUT_BYTES), NULL))
		return 0;
	count = MIN(count, (sf_count_t)bpv_input_held(input) - wav->position);
	if (count <= 0)
		return 0;
	memcpy(to, input->next + wav->position, count);
	if (count == ID_BYTES && !memcmp(to, "data", ID_BYTES))
		wav->header_end = MIN(wav->position + CHUNK_HEAD_BYTES, BPV_INPUT_BYTES);
	if (count == ID_BYTES && !memcmp(to, "fmt ", ID_BYTES))
		wav->format_at = wav->position;
	wav->position += count;
	return count;
}

/* The bytes of the chunk that starts @at in the input, with its head, or 0 if none does. */
static size_t chunk_bytes(const struct wav *wav, size_t at)
{
	const char *head = wav->input->next + at;
	uint32_t size;

	if (bpv_input_held(wav->input) < at + CHUNK_HEAD_BYTES || !memcmp(head, "RIFF", ID_BYTES) ||
	    !memcmp(head, "data", ID_BYTES))
		return 0;
	for (size_t i = 0; i < ID_BYTES; i++)
		if (!g_ascii_isprint(head[i]))
			return 0;
	memcpy(&size, head + ID_BYTES, sizeof(size));
	size = wav->frames.big_endian ? GUINT32_FROM_BE(size) : GUINT32_FROM_LE(size);
	return size < MAX_CHUNK_BYTES ? CHUNK_HEAD_BYTES + size : 0;
}

/* Whether what is left is too little to be anything, or a tag that a player put there. */
static bool is_at_end(const struct bpv_input *input)
{
	return bpv_input_held(input) < CHUNK_HEAD_BYTES || bpv_input_starts_with(input, "ID3") ||
	       bpv_input_starts_with(input, "TAG");
}

/* After the promised samples come other chunks, or else the header understates their number. */
static bool pass_promised_end(struct wav *wav, GError **error)
{
	struct bpv_input *input = wav->input;
	size_t bytes = wav->promised * wav->frames.frame_bytes;

	for (bool first = true;; first = false) {
		size_t pad;

		if (!bpv_input_fill(input, 1 + CHUNK_HEAD_BYTES, error))
			return false;
		if (is_at_end(input))
			return true;
		/* Not every program pads a chunk of odd size. */
		pad = bytes % 2 && chunk_bytes(wav, 1) && !*input->next;
		bytes = chunk_bytes(wav, pad);
		if (!bytes && first && !bpv_input_starts_with(input, "RIFF")) {
			wav->promised = UINT64_MAX;
			return true;
		}
		if (!bytes || !bpv_input_skip(input, pad + bytes))
			return bpv_fail(error,
					"more follows its %" PRIu64
					" samples than its header says; "
					"if it is several files in one, split it",
					wav->frames.taken);
	}
}

static bool wav_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct wav *wav = (struct wav *)source;
	struct bpv_frames *frames = &wav->frames;

	if ((frames->taken == wav->promised && !pass_promised_end(wav, error)) ||
	    !bpv_frames_take(frames, wav->input, wav->promised - frames->taken, readings, error))
		return false;
	if (!readings->count && frames->taken < wav->promised && wav->promised != UINT64_MAX)
		return bpv_fail(
			error, "the file is cut short: it holds %" PRIu64 " of %" PRIu64 " samples",
			frames->taken, wav->promised);
	return frames->taken || bpv_fail(error, "the file holds no samples");
}

static void wav_free(struct bpv_source *source)
{
	struct wav *wav = (struct wav *)source;

	bpv_input_free(wav->input);
	g_free(wav->channel);
	g_free(wav);
}

static const struct bpv_source_ops wav_ops = { .read = wav_read, .free = wav_free };

/* The size of a frame by the header, which libsndfile does not tell; or 0. */
static size_t block_align(const struct wav *wav)
{
	size_t at = wav->format_at + BLOCK_ALIGN_AT;
	uint16_t bytes;

	if (!bpv_input_starts_with(wav->input, "RIFF") ||
	    bpv_input_held(wav->input) < at + sizeof(bytes))
		return 0;
	memcpy(&bytes, wav->input->next + at, sizeof(bytes));
	return GUINT16_FROM_LE(bytes);
}

/* Leaves the input at the first sample. */
static bool read_header(struct wav *wav, SF_INFO *info, GError **error)
{
	static SF_VIRTUAL_IO io = { header_length, header_seek, header_read, NULL, header_tell };
	/* libsndfile keeps the error of a failed open in a global. */
	static GMutex lock;
	sf_count_t start;
	SNDFILE *file;

	g_mutex_lock(&lock);
	file = sf_open_virtual(&io, SFM_READ, info, wav);
	if (!file)
		(void)bpv_fail(error, "the WAV header is damaged or cut short: %s",
			       sf_strerror(NULL));
	g_mutex_unlock(&lock);
	if (!file)
		return false;
	start = wav->position;
	sf_close(file);
	wav->frames.frame_bytes = block_align(wav);
	wav->frames.big_endian = bpv_input_starts_with(wav->input, "RIFX");
	return (start > 0 && bpv_input_skip(wav->input, start)) ||
	       bpv_fail(error, "the WAV header is damaged or cut short");
}

static bool describe_frames(struct wav *wav, const SF_INFO *info, GError **error)
{
	static const struct {
		int format, bytes;
		bool floating;
	} kinds[] = {
		{ SF_FORMAT_PCM_U8, 1, false }, { SF_FORMAT_PCM_16, 2, false },
		{ SF_FORMAT_PCM_24, 3, false }, { SF_FORMAT_PCM_32, 4, false },
		{ SF_FORMAT_FLOAT, 4, true },	{ SF_FORMAT_DOUBLE, 8, true },
	};
	struct bpv_frames *frames = &wav->frames;

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (kinds[i].format != (info->format & SF_FORMAT_SUBMASK))
			continue;
		/* arecord pads above a sample's bits, and other programs below them. */
		if (frames->frame_bytes > (size_t)kinds[i].bytes * info->channels)
			return bpv_fail(error,
					"its samples are padded, and it does not say at which end; "
					"record them without padding, as S24_3LE or S32_LE");
		frames->sample_bytes = kinds[i].bytes;
		frames->frame_bytes = frames->sample_bytes * info->channels;
		frames->floating = kinds[i].floating;
		wav->promised = info->frames;
		if (UNKNOWN_LENGTH(wav->promised * frames->frame_bytes))
			wav->promised = UINT64_MAX;
		return true;
	}
	return bpv_fail(error, "the WAV file is compressed; save it as PCM or floating point");
}

static bool choose_channel(struct wav *wav, int channels, const char *wanted, GError **error)
{
	guint64 number = 1;

	if (!wanted && channels > 1)
		return bpv_fail(error, "choose one of its %d channels with --channel", channels);
	if (wanted && !g_ascii_string_to_unsigned(wanted, 10, 1, channels, &number, NULL))
		return bpv_fail(error, "no channel '%s': --channel takes 1 to %d", wanted,
				channels);
	wav->frames.offset = (number - 1) * wav->frames.sample_bytes;
	wav->source.channel = wav->channel = g_strdup_printf("%d", (int)number);
	return true;
}

struct bpv_source *bpv_wav_open(struct bpv_input *input, const struct bpv_read_options *options,
				GError **error)
{
	struct wav *wav = g_new0(struct wav, 1);
	g_autoptr(bpv_source) source = &wav->source;
	SF_INFO info = { 0 };

	*source = bpv_source_init(&wav_ops);
	wav->input = input;
	wav->header_end = BPV_INPUT_BYTES;
	if (!read_header(wav, &info, error) || !describe_frames(wav, &info, error) ||
	    !choose_channel(wav, info.channels, options->channel, error) ||
	    !bpv_frames_describe(&wav->frames, &source->signal, &BPV_NO_MEASURE, info.samplerate,
				 options, error))
		return NULL;
	return g_steal_pointer(&source);
}
