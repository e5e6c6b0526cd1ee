// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compressed files, Nordic's and sigrok's sessions, and formats that bpv does not read. */
#include "unit/archives.h"
#include "unit/reading.h"

#define SAMPLES 30000
#define CHUNKS 12

#define TEXT(name, text)                 \
	{                                \
		name, text, strlen(text) \
	}

static GString *compress(const char *filter, const GString *plain)
{
	return pack(filter, (struct member[]){ { "", plain->str, plain->len }, { 0 } });
}

static samples read_string(const GString *bytes, const char *channel)
{
	return read_bytes(bytes->str, bytes->len,
			  &(struct bpv_read_options){ .channel = (char *)channel });
}

/* Sample i is i times @scale. */
static void assert_counts(const GString *bytes, const char *channel, double rate_hz, double scale)
{
	g_auto(samples) read = read_string(bytes, channel);

	assert_no_error(&read);
	assert_int_equal(read.values->len, SAMPLES);
	assert_float_equal(read.signal.rate_hz, rate_hz, 0);
	for (size_t i = 0; i < SAMPLES; i++)
		assert_true(fabs(sample(&read, i) / scale - i) < 0.01);
}

static void assert_refused(GString *taken, const char *channel, const char *words)
{
	g_autoptr(GString) bytes = taken;
	g_auto(samples) read = read_string(bytes, channel);

	assert_error(&read, words);
}

static GString *new_rows(int from, int to)
{
	GString *text = g_string_new(from ? "" : "time_ms,power_W\n");

	for (int i = from; i < to; i++)
		g_string_append_printf(text, "%d,%d\n", i, i);
	return text;
}

/* Each float is followed by @padding bytes. */
static GString *new_floats(size_t padding)
{
	GString *bytes = g_string_new(NULL);

	for (int i = 0; i < SAMPLES; i++) {
		g_string_append_len(bytes, (char *)&(float){ i }, sizeof(float));
		g_string_append_len(bytes, "\xff\xff", padding);
	}
	return bytes;
}

/* The Power Profiler writes the metadata last. */
static GString *new_ppk2(const GString *frames)
{
	return ZIP({ "session.raw", frames->str, frames->len }, TEXT("minimap.raw", "{}"),
		   TEXT("metadata.json", "{\"metadata\": {\"samplesPerSecond\": 100000, "
					 "\"startSystemTime\": 1711324800500}}"));
}

static void any_format_may_be_compressed(void **state)
{
	g_autoptr(GString) csv = new_rows(0, SAMPLES), frames = new_floats(2);
	g_autoptr(GString) head = new_rows(0, 100), rest = new_rows(100, SAMPLES);
	g_autoptr(GString) ppk2 = new_ppk2(frames);

	for (int zstd = 0; zstd < 2; zstd++) {
		const char *filter = zstd ? "zstd" : "gzip";
		g_autoptr(GString) packed = compress(filter, csv), zip = compress(filter, ppk2);
		g_autoptr(GString) joined = compress(filter, head), more = compress(filter, rest);

		assert_counts(packed, NULL, 1000, 1);
		assert_counts(zip, NULL, 100000, 1e-6);
		assert_counts(g_string_append_len(joined, more->str, more->len), NULL, 1000, 1);
		assert_refused(g_string_new_len(packed->str, packed->len - 1), NULL, "cut short");
		assert_refused(g_string_new_len(packed->str, 12), NULL, "cut short");
	}
}

static void gzip_may_be_padded_to_a_block(void **state)
{
	g_autoptr(GString) csv = new_rows(0, SAMPLES), gzip = compress("gzip", csv);

	assert_counts(g_string_append_len(gzip, "\0\0\0", 3), NULL, 1000, 1);
}

static void a_wrong_checksum_is_an_error(void **state)
{
	g_autoptr(GString) csv = new_rows(0, SAMPLES), frames = new_floats(2);
	GString *gzip = compress("gzip", csv), *zip = new_ppk2(frames);

	gzip->str[gzip->len - 8] ^= 1;
	assert_refused(gzip, NULL, "gzip data is damaged");
	zip->str[zip->len / 2] ^= 1;
	assert_refused(zip, NULL, "ZIP data is damaged");
}

static void unpacking_has_a_limit(void **state)
{
	static const char header[] = "RIFF\0\0\0\0WAVEfmt \20\0\0\0\3\0\1\0\n\0\0\0(\0\0\0\4\0 \0"
				     "data\377\377\377\377";
	g_autoptr(GString) plain = g_string_new_len(header, sizeof(header) - 1);
	g_autoptr(GString) packed = compress("zstd", plain), zeros = NULL;
	g_autoptr(bpv_recording) recording = NULL;
	g_auto(memory_file) file = { 0 };
	g_autoptr(GError) error = NULL;
	char *const *names = (char *[]){ file.name, NULL };
	const struct bpv_read_options options = { 0 };
	struct bpv_block block;

	memset(g_string_set_size(plain, 1 << 20)->str, 0, 1 << 20);
	zeros = compress("zstd", plain);
	for (int i = 0; i < 1000; i++)
		g_string_append_len(packed, zeros->str, zeros->len);
	file = memory_file_new(packed->str, packed->len);
	recording = bpv_recording_open(&names, &options, NULL);
	while (bpv_recording_read(recording, &block, &error) && block.count)
		;
	assert_error(&(samples){ .error = error }, "more than the limit of 256 MiB");
}

static void a_ppk2_session_has_a_unit_a_date_and_holes(void **state)
{
	g_autoptr(GString) frames = new_floats(2), whole = new_ppk2(frames), holed = NULL;
	g_auto(samples) read = { 0 };

	assert_counts(whole, "current", 100000, 1e-6);
	memcpy(frames->str + (size_t)6 * 8192, &(float){ NAN }, sizeof(float));
	/* The Power Profiler's own mark for a lost sample. */
	memcpy(frames->str + (size_t)6 * 100, &(float){ 0.2f }, sizeof(float));
	holed = new_ppk2(frames);
	read = read_string(holed, NULL);
	assert_int_equal(read.values->len, SAMPLES);
	assert_true(isnan(sample(&read, 8192)) && !isnan(sample(&read, 8193)));
	assert_true(isnan(sample(&read, 100)) && !isnan(sample(&read, 101)));
	assert_int_equal(read.signal.unit, BPV_UNIT_AMPERE);
	assert_int_equal(read.signal.epoch_us, 1711324800500000);

	assert_refused(new_ppk2(frames), "2", "no channel '2'");
	assert_refused(new_ppk2(g_string_truncate(frames, frames->len - 1)), NULL, "cut short");
	assert_refused(ZIP(TEXT("session.raw", "123456"), TEXT("metadata.json", "{}")), NULL,
		       "--rate");
	assert_refused(ZIP(TEXT("session.raw", "123456"), TEXT("metadata.json", "{")), NULL,
		       "metadata is damaged");
	assert_refused(
		ZIP(TEXT("session.raw", "123456"), TEXT("metadata.json", "{\"formatVersion\": 3}")),
		NULL, "version 3");
}

/* The second analog channel is in chunks that are sorted as text, without the @missing one. */
static GString *new_sigrok(int missing)
{
	static const int order[CHUNKS] = { 1, 10, 11, 12, 2, 3, 4, 5, 6, 7, 8, 9 };
	g_autoptr(GString) floats = new_floats(0);
	struct member members[CHUNKS + 4] = {
		TEXT("version", "2"),
		TEXT("metadata", "[device 1]\nsamplerate=2.5 kHz\ntotal probes=8\nprobe1=D0\n"
				 "total analog=2\nanalog9=A0\nanalog10=A1\n"),
		TEXT("analog-1-9-1", "1234"),
	};
	size_t count = 3, size = floats->len / CHUNKS;
	char names[CHUNKS][32];

	for (int i = 0; i < CHUNKS; i++) {
		g_snprintf(names[i], sizeof(names[i]), "analog-1-10-%d", order[i]);
		if (order[i] != missing)
			members[count++] =
				(struct member){ names[i], floats->str + (order[i] - 1) * size,
						 size };
	}
	return pack(NULL, members);
}

static void a_sigrok_session_joins_its_chunks(void **state)
{
	g_autoptr(GString) session = new_sigrok(0);

	assert_counts(session, "a1", 2500, 1);
	assert_counts(session, "2", 2500, 1);
	assert_refused(new_sigrok(0), NULL, "--channel from: 1 'A0', 2 'A1'");
	assert_refused(new_sigrok(5), "A1", "'analog-1-10-5' is missing");
	assert_refused(ZIP(TEXT("version", "2"), TEXT("metadata", "[device 1]\nprobe1=D0\n")), NULL,
		       "no analog channel");
}

static void other_formats_are_named(void **state)
{
	g_autoptr(GString) csv = new_rows(0, SAMPLES), titled = new_rows(0, SAMPLES);

	assert_refused(ZIP(TEXT("xl/workbook.xml", "<")), NULL, "Excel workbook; save it as CSV");
	assert_refused(ZIP(TEXT("content.xml", "<")), NULL, "OpenDocument");
	assert_refused(ZIP(TEXT("a.csv", "1")), NULL, "ZIP archive");
	assert_refused(compress("xz", csv), NULL, "xz; unpack it first");
	assert_refused(g_string_new_len("MATLAB 5.0\n\0", 12), NULL, "MATLAB file");
	assert_refused(g_string_new_len("\1\2\0", 3), NULL, "binary file");
	assert_counts(g_string_prepend(titled, "MATLAB export\n"), NULL, 1000, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_format_may_be_compressed),
		cmocka_unit_test(gzip_may_be_padded_to_a_block),
		cmocka_unit_test(a_wrong_checksum_is_an_error),
		cmocka_unit_test(unpacking_has_a_limit),
		cmocka_unit_test(a_ppk2_session_has_a_unit_a_date_and_holes),
		cmocka_unit_test(a_sigrok_session_joins_its_chunks),
		cmocka_unit_test(other_formats_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
