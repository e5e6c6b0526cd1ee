// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <string.h>

#include "input/adc/live.h"
#include "core/error.h"
#include "input/formats.h"

#define MAGIC_BYTES 4

void bpv_source_init(struct bpv_source *source, const struct bpv_source_ops *ops)
{
	*source =
		(struct bpv_source){ .ops = ops, .signal = { .clip_low = NAN, .clip_high = NAN } };
}

static bool is_wav(const struct bpv_input *input)
{
	static const char *const magics[] = { "RIFF", "RIFX", "RF64", "riff" };

	for (size_t i = 0; i < G_N_ELEMENTS(magics) && bpv_input_held(input) >= MAGIC_BYTES; i++)
		if (!memcmp(input->next, magics[i], MAGIC_BYTES))
			return true;
	return false;
}

static struct bpv_source *open_file(const char *name, const struct bpv_read_options *options,
				    GError **error)
{
	g_autoptr(bpv_input) input = bpv_input_open(name, options, error);

	if (!input || !bpv_input_fill(input, MAGIC_BYTES, error))
		return NULL;
	if (is_wav(input))
		return bpv_wav_open(g_steal_pointer(&input), options, error);
	return bpv_csv_open(g_steal_pointer(&input), options, error);
}

struct bpv_source *bpv_source_open(const char *name, const struct bpv_read_options *options,
				   GError **error)
{
	g_autofree char *own_name = g_strdup(name);
	struct bpv_source *source = g_str_has_prefix(name, BPV_LIVE_PREFIX) ?
					    bpv_live_open(name, options, error) :
					    open_file(own_name, options, error);

	if (source && options->duration_s && !source->signal.live) {
		(void)bpv_fail(error, "--duration is for an ADC, not a file");
		g_clear_pointer(&source, bpv_source_free);
	}
	if (!source) {
		g_prefix_error(error, "%s: ", name);
		return NULL;
	}
	source->name = g_steal_pointer(&own_name);
	return source;
}

bool bpv_source_read(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	*readings = (struct bpv_readings){ 0 };
	if (source->ops->read(source, readings, error))
		return true;
	g_prefix_error(error, "%s: ", source->name);
	return false;
}

void bpv_source_free(struct bpv_source *source)
{
	g_autofree char *name = NULL;

	if (!source)
		return;
	name = source->name;
	g_free(source->channel);
	source->ops->free(source);
}
