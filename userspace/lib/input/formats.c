// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/formats.h"

#include <string.h>

#define MAGIC_BYTES 4

static bool is_wav(const struct bpv_input *input)
{
	static const char *const magics[] = { "RIFF", "RIFX", "RF64", "riff" };

	for (size_t i = 0; i < G_N_ELEMENTS(magics) && bpv_input_held(input) >= MAGIC_BYTES; i++)
		if (!memcmp(input->next, magics[i], MAGIC_BYTES))
			return true;
	return false;
}

struct bpv_source *bpv_file_open(const char *name, const struct bpv_read_options *options,
				 GError **error)
{
	g_autoptr(bpv_input) input = bpv_input_open(name, options, error);

	if (!input || !bpv_input_fill(input, MAGIC_BYTES, error))
		return NULL;
	if (is_wav(input))
		return bpv_wav_open(g_steal_pointer(&input), options, error);
	return bpv_csv_open(g_steal_pointer(&input), options, error);
}
