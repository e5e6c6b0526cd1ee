// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/formats.h"

#include <string.h>

#include "core/error.h"
#include "input/unpack.h"
#include "input/zip.h"

#define MAGIC_BYTES 4
/* Enough for each of the marks of formats that bpv does not read. */
#define FOREIGN_BYTES 512
#define MAX_LAYERS 2

#define AS_CSV "; save it as CSV"
#define EXPORT "; export it as CSV with the program that wrote it"
#define UNPACK "; unpack it first"

/* By the start of a member's name. */
static const char *const foreign_zips[][2] = {
	{ "xl/", "an Excel workbook" AS_CSV },
	{ "content.xml", "an OpenDocument spreadsheet" AS_CSV },
	{ "Index/Document.iwa", "a Numbers spreadsheet" AS_CSV },
	{ "meta.json", "a Saleae capture; export its raw analog data as CSV" },
	{ "", "a ZIP archive, and no .ppk2 or .sr session" UNPACK },
};

static const struct {
	size_t offset;
	const char *mark, *what;
} foreign_files[] = {
	{ 0, "\xd0\xcf\x11\xe0", "an Excel workbook or another Office file" AS_CSV },
	{ 0, "%PDF-", "a PDF document" EXPORT },
	{ 0, "\x89PNG", "a PNG picture" EXPORT },
	{ 0, "\xff\xd8\xff", "a JPEG picture" EXPORT },
	{ 0, "\x89HDF", "an HDF5 file" EXPORT },
	{ 0, "MATLAB ", "a MATLAB file; save it as CSV with writematrix()" },
	{ 0, "\x93NUMPY", "a NumPy array; save it as CSV with numpy.savetxt()" },
	{ 0, "PAR1\x15", "a Parquet file" AS_CSV },
	{ 0, "SQLite format", "an SQLite database; export its table with sqlite3 -csv -header" },
	{ 0, "TDSm", "a LabVIEW TDMS file" EXPORT },
	{ 0, "jlsfmt", "a Joulescope JLS file; export it as CSV with pyjls" },
	{ 0, "<SALEAE>", "a Saleae binary export" EXPORT },
	{ 0, "%RLD", "a RocketLogger RLD file" EXPORT },
	{ 2, ":WFM#", "a Tektronix waveform" EXPORT },
	{ 0, "fLaC", "a FLAC file; convert it to WAV" },
	{ 0, "OggS", "an Ogg file; record it as WAV" },
	{ 0, "\3757zXZ", "compressed with xz" UNPACK },
	{ 4, "1AY&SY", "compressed with bzip2" UNPACK },
	{ 0, "7z\xbc\xaf", "a 7-Zip archive" UNPACK },
	{ 0, "Rar!\x1a", "a RAR archive" UNPACK },
	{ 257, "ustar", "a tar archive" UNPACK },
};

static struct bpv_source *open_zip(struct bpv_input *input, const struct bpv_read_options *options,
				   GError **error)
{
	g_autoptr(bpv_zip) zip = bpv_zip_open(input, error);
	size_t i = 0;

	if (!zip)
		return NULL;
	if (bpv_zip_count(zip, "session.raw"))
		return bpv_ppk2_open(g_steal_pointer(&zip), options, error);
	if (bpv_zip_count(zip, "metadata") && bpv_zip_count(zip, "version"))
		return bpv_sigrok_open(g_steal_pointer(&zip), options, error);
	while (*foreign_zips[i][0] && !bpv_zip_count(zip, foreign_zips[i][0]))
		i++;
	(void)bpv_fail(error, "it is %s", foreign_zips[i][1]);
	return NULL;
}

static bool check_not_foreign(struct bpv_input *input, GError **error)
{
	if (!bpv_input_fill(input, FOREIGN_BYTES, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(foreign_files); i++) {
		size_t offset = foreign_files[i].offset, length = strlen(foreign_files[i].mark);

		/* A title may start as a mark does, but text has no NUL. */
		if (bpv_input_held(input) >= offset + length &&
		    !memcmp(input->next + offset, foreign_files[i].mark, length) &&
		    (memchr(input->next, '\0', bpv_input_held(input)) ||
		     !g_ascii_isalpha(*foreign_files[i].mark)))
			return bpv_fail(error, "it is %s", foreign_files[i].what);
	}
	return true;
}

static bool is_wav(const struct bpv_input *input)
{
	return bpv_input_starts_with(input, "RIFF") || bpv_input_starts_with(input, "RIFX") ||
	       bpv_input_starts_with(input, "RF64") || bpv_input_starts_with(input, "riff");
}

/* pzstd starts with a frame that is to be skipped. */
static bool is_zstd(const struct bpv_input *input)
{
	return bpv_input_starts_with(input, "\x28\xb5\x2f\xfd") ||
	       bpv_input_starts_with(input, "\x50\x2a\x4d\x18");
}

struct bpv_source *bpv_file_open(const char *name, const struct bpv_read_options *options,
				 GError **error)
{
	g_autoptr(bpv_input) input = bpv_input_open(name, options, error);

	for (int layers = 0;; layers++) {
		if (!input || !bpv_input_fill(input, MAGIC_BYTES, error))
			return NULL;
		if (!bpv_input_starts_with(input, "\x1f\x8b") && !is_zstd(input))
			break;
		if (layers == MAX_LAYERS) {
			(void)bpv_fail(error, "it is compressed more than twice" UNPACK);
			return NULL;
		}
		input = is_zstd(input) ? bpv_unpack_zstd(input) : bpv_unpack_gzip(input);
	}
	if (is_wav(input))
		return bpv_wav_open(g_steal_pointer(&input), options, error);
	if (bpv_input_starts_with(input, "PK\3\4"))
		return open_zip(g_steal_pointer(&input), options, error);
	return check_not_foreign(input, error) ?
		       bpv_csv_open(g_steal_pointer(&input), options, error) :
		       NULL;
}
