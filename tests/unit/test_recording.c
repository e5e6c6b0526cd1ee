// SPDX-License-Identifier: GPL-2.0 OR MIT
/* WAV files, pipes, and recordings in several files. */
#include <signal.h>
#include <sndfile.h>
#include <sys/socket.h>

#include "input/writer.h"
#include "unit/reading.h"

#define FRAMES 20000
#define RATE_HZ 8000

static float wave(size_t frame)
{
	return ((int)(frame % 256) - 128) / 128.0f;
}

/* The last channel holds wave(), and the others 0. */
static GBytes *new_wav(int format, int channels, size_t frames)
{
	g_auto(memory_file) file = memory_file_new("", 0);
	SF_INFO info = { .samplerate = RATE_HZ, .channels = channels, .format = format };
	SNDFILE *out = sf_open(file.name, SFM_WRITE, &info);
	int codes[3] = { 0 };
	char *bytes;
	size_t size;

	sf_command(out, SFC_SET_SCALE_INT_FLOAT_WRITE, NULL, SF_TRUE);
	for (size_t i = 0; i < frames; i++) {
		codes[channels - 1] = ldexp(wave(i), 31);
		sf_writef_int(out, codes, 1);
	}
	sf_close(out);
	assert_true(g_file_get_contents(file.name, &bytes, &size, NULL));
	return g_bytes_new_take(bytes, size);
}

struct feed {
	int fd;
	const char *bytes;
	size_t size, split;
};

static void *feed_pipe(void *data)
{
	struct feed *feed = data;

	for (size_t at = 0, count; at < feed->size; at += count) {
		count = MIN(at ? 4096 : feed->split, feed->size - at);
		if (send(feed->fd, feed->bytes + at, count, MSG_NOSIGNAL) < 0)
			break;
	}
	close(feed->fd);
	return NULL;
}

/* From standard input, whose first read gives exactly @split bytes. */
static samples read_piped(const void *bytes, size_t size, size_t split,
			  const struct bpv_read_options *options)
{
	struct feed feed = { .bytes = bytes, .size = size, .split = split };
	GThread *writer;
	samples read;
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	feed.fd = ends[1];
	dup2(ends[0], STDIN_FILENO);
	close(ends[0]);
	writer = g_thread_new(NULL, feed_pipe, &feed);
	read = read_files((char *[]){ "-", NULL }, options);
	shutdown(STDIN_FILENO, SHUT_RDWR);
	g_thread_join(writer);
	return read;
}

static void assert_wave(const samples *read, size_t frames)
{
	assert_no_error(read);
	assert_int_equal(read->values->len, frames);
	assert_float_equal(read->signal.rate_hz, RATE_HZ, 0);
	for (size_t i = 0; i < frames; i++)
		assert_float_equal(sample(read, i), wave(i), 1e-7);
}

static void every_wav_format_gives_the_same_samples(void **state)
{
	static const int formats[] = {
		SF_FORMAT_WAV | SF_FORMAT_PCM_U8,
		SF_FORMAT_WAV | SF_FORMAT_PCM_16,
		SF_FORMAT_WAVEX | SF_FORMAT_PCM_24,
		SF_FORMAT_WAV | SF_FORMAT_PCM_32,
		SF_FORMAT_WAV | SF_FORMAT_FLOAT,
		SF_FORMAT_WAV | SF_FORMAT_DOUBLE,
		SF_FORMAT_RF64 | SF_FORMAT_PCM_16,
		SF_FORMAT_WAV | SF_FORMAT_PCM_16 | SF_ENDIAN_BIG,
	};

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(formats); i++) {
		struct bpv_read_options options = { .channel = i % 2 ? "3" : NULL };
		g_autoptr(GBytes) wav = new_wav(formats[i / 2], i % 2 ? 3 : 1, FRAMES);
		size_t size;
		const char *bytes = g_bytes_get_data(wav, &size);
		g_auto(samples) file = read_bytes(bytes, size, &options);
		g_auto(samples) piped = read_piped(bytes, size, 1, &options);
		g_auto(samples) cut = read_bytes(bytes, size - 9, &options);
		g_auto(samples) cut_pipe = read_piped(bytes, size - 9, 1, &options);

		assert_wave(&file, FRAMES);
		assert_wave(&piped, FRAMES);
		assert_error(&cut, "cut short");
		assert_error(&cut_pipe, "cut short");
	}
}

static void wav_limits_and_faults(void **state)
{
	g_autoptr(GBytes) pcm = new_wav(SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2, 10);
	g_autoptr(GBytes) floats = new_wav(SF_FORMAT_WAV | SF_FORMAT_FLOAT, 1, 10);
	size_t size, float_size;
	const char *bytes = g_bytes_get_data(pcm, &size);
	char *float_bytes = (char *)g_bytes_get_data(floats, &float_size);
	g_auto(samples) second =
		read_bytes(bytes, size, &(struct bpv_read_options){ .channel = "2" });
	g_auto(samples) unchosen = read_bytes(bytes, size, NULL),
			header = read_bytes(bytes, 30, NULL);
	g_auto(samples) infinite = { 0 };

	assert_true(second.signal.clip_low == -1 && second.signal.clip_high == 32767 / 32768.0f);
	assert_error(&unchosen, "--channel");
	assert_error(&header, "header is damaged or cut short");
	memcpy(float_bytes + float_size - sizeof(float), &(float){ INFINITY }, sizeof(float));
	infinite = read_bytes(float_bytes, float_size, NULL);
	assert_error(&infinite, "sample 10: inf");
}

/* As `arecord -f S24_LE` writes them. */
static void samples_of_24_bits_in_4_bytes_are_refused(void **state)
{
	static const char wav[] = "RIFF\60\0\0\0WAVEfmt \20\0\0\0\1\0\1\0\n\0\0\0(\0\0\0\4\0\30\0"
				  "data\14\0\0\0\1\0\0\0\2\0\0\0\3\0\0\0";
	g_auto(samples) read = read_bytes(wav, sizeof(wav) - 1, NULL);

	assert_error(&read, "S24_3LE");
}

/* A recorder that is killed leaves the length that it last wrote, or none. */
static void a_wav_is_read_past_an_understated_length(void **state)
{
	static const char trailer[] = "LIST\5\0\0\0INFO!\0cue \4\0\0\0\0\0\0\0";
	const size_t length_at = 40;

	for (int format = SF_FORMAT_PCM_16; format <= SF_FORMAT_PCM_24; format++) {
		g_autoptr(GBytes) wav = new_wav(SF_FORMAT_WAV | format, 1, FRAMES + 1);
		g_autoptr(GString) bytes =
			g_string_new_len(g_bytes_get_data(wav, NULL), g_bytes_get_size(wav));
		g_auto(samples) tagged = { 0 }, twice = { 0 };

		for (uint32_t length = 0; length < 3000; length += 13) {
			g_auto(samples) read = { 0 };

			memcpy(bytes->str + length_at, &(uint32_t){ GUINT32_TO_LE(length) }, 4);
			read = read_bytes(bytes->str, bytes->len, NULL);
			assert_wave(&read, FRAMES + 1);
		}
		memcpy(bytes->str, g_bytes_get_data(wav, NULL), bytes->len);
		g_string_append_len(bytes, trailer, sizeof(trailer) - 1);
		tagged = read_bytes(bytes->str, bytes->len, NULL);
		assert_wave(&tagged, FRAMES + 1);
		g_string_append_len(bytes, g_bytes_get_data(wav, NULL), g_bytes_get_size(wav));
		twice = read_bytes(bytes->str, bytes->len, NULL);
		assert_error(&twice, "several files in one");
	}
}

static void options_give_a_wav_its_rate_and_unit(void **state)
{
	g_autoptr(GBytes) wav = new_wav(SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, 10);
	g_auto(samples) read =
		read_bytes(g_bytes_get_data(wav, NULL), g_bytes_get_size(wav),
			   &(struct bpv_read_options){ .rate_hz = 50, .unit = "mA" });

	assert_true(read.signal.rate_hz == 50 && read.signal.unit == BPV_UNIT_AMPERE);
	assert_true(sample(&read, 0) == -1e-3f && read.signal.clip_low == -1e-3f);
}

static void input_may_be_split_at_any_byte(void **state)
{
	g_autoptr(GBytes) wav = new_wav(SF_FORMAT_WAV | SF_FORMAT_PCM_24, 1, 100);
	g_autoptr(GString) csv = g_string_new("\xef\xbb\xbftime_s,current_A\r\n");

	for (size_t i = 0; i < 700; i++)
		g_string_append_printf(csv, "%.6f,%.7f\r\n", (double)i / RATE_HZ, wave(i));
	for (size_t split = 1; split < g_bytes_get_size(wav); split++) {
		g_auto(samples) read =
			read_piped(g_bytes_get_data(wav, NULL), g_bytes_get_size(wav), split, NULL);

		assert_wave(&read, 100);
	}
	/* Every byte of the first and the last rows. */
	for (size_t split = 1; split < csv->len;
	     split = split == 100 ? csv->len - 100 : split + 1) {
		g_auto(samples) read = read_piped(csv->str, csv->len, split, NULL);

		assert_wave(&read, 700);
	}
}

static samples read_parts(const char *first, const char *second)
{
	g_auto(memory_file) a = memory_file_new(first, strlen(first));
	g_auto(memory_file) b = memory_file_new(second, strlen(second));

	return read_files((char *[]){ a.name, b.name, NULL },
			  &(struct bpv_read_options){ .continuous = TRUE });
}

static void assert_counts(const samples *read, size_t count, size_t gaps)
{
	assert_no_error(read);
	assert_int_equal(read->values->len, count);
	for (size_t i = 0; i < count; i++) {
		gaps -= !!isnan(sample(read, i));
		assert_true(isnan(sample(read, i)) || sample(read, i) == i);
	}
	assert_int_equal(gaps, 0);
}

static void parts_join_by_their_times(void **state)
{
	const char *first = "t_s,W\n0,0\n1,1\n2,2\n",
		   *dated = "t_s,W\n2024-03-25 23:59:58,0\n2024-03-25 23:59:59,1\n";
	g_auto(samples) onward = read_parts(first, "t_s,W\n3,3\n4,4\n");
	g_auto(samples) again = read_parts(first, "t_s,mW\n0,3000\n1,4000\n");
	g_auto(samples) hole = read_parts(first, "t_s,W\n10,10\n11,11\n");
	g_auto(samples) midnight = read_parts(dated, "t_s,W\n2024-03-26 00:00:00,2\n");
	g_auto(samples) swapped = read_parts("t_s,W\n3,3\n4,4\n", first),
			twice = read_parts(dated, dated);
	g_auto(samples) mixed = read_parts(first, "t_s,A\n3,3\n4,4\n");

	assert_counts(&onward, 5, 0);
	assert_counts(&again, 5, 0);
	assert_counts(&hole, 12, 7);
	assert_counts(&midnight, 3, 0);
	assert_error(&swapped, "time goes backwards");
	assert_error(&twice, "time goes backwards");
	assert_error(&mixed, "its unit is 'A'");
}

static void a_saved_boot_keeps_its_gaps_limits_and_date(void **state)
{
	g_autoptr(bpv_boot) boot = bpv_boot_new("", 1000, 3000);
	g_autofree char *text = NULL;
	g_auto(samples) read = { 0 };
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	for (size_t i = 0; i < boot->count; i++)
		boot->samples[i] = i == 400 || (i >= 700 && i < 800) ? NAN : i;
	boot->edge = 300;
	boot->unit = BPV_UNIT_VOLT;
	boot->clip_low = -5;
	boot->clip_high = 999;
	boot->recorded_us = 1711324800123456;
	bpv_write_boot(stream, boot);
	fclose(stream);

	read = read_text(text);
	assert_counts(&read, 1000, 101);
	assert_float_equal(read.signal.rate_hz, 3000, 0.1);
	assert_int_equal(read.signal.unit, BPV_UNIT_VOLT);
	assert_true(read.signal.clip_low == -5 && read.signal.clip_high == 999);
	assert_int_equal(read.signal.epoch_us, boot->recorded_us - G_USEC_PER_SEC / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_wav_format_gives_the_same_samples),
		cmocka_unit_test(wav_limits_and_faults),
		cmocka_unit_test(samples_of_24_bits_in_4_bytes_are_refused),
		cmocka_unit_test(a_wav_is_read_past_an_understated_length),
		cmocka_unit_test(options_give_a_wav_its_rate_and_unit),
		cmocka_unit_test(input_may_be_split_at_any_byte),
		cmocka_unit_test(parts_join_by_their_times),
		cmocka_unit_test(a_saved_boot_keeps_its_gaps_limits_and_date),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
