// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/collect.h"

#include "core/error.h"
#include "extract/onset.h"
#include "extract/survey.h"
#include "extract/buffer.h"

#define MAX_BOOTS 10000
/* 256 MiB. Beyond it, all boots are averaged to half their rate. */
#define MAX_SAMPLES (1 << 26)

struct collector {
	struct bpv_collection *collection;
	const struct bpv_read_options *read;
	/* Surveyed recordings that cannot be opened again, by their first name. */
	GHashTable *pipes;
	const struct bpv_opening *opening;
	bool from_reset;
	const char *first_name;
	enum bpv_unit unit;
	size_t samples;
	uint64_t factor;
};

static void start(struct collector *collector, struct bpv_collection *collection,
		  const struct bpv_read_options *read)
{
	*collection = (struct bpv_collection){
		.boots = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_boot_free),
		.empty = g_ptr_array_new_with_free_func(g_free),
	};
	*collector = (struct collector){ .collection = collection, .read = read, .factor = 1 };
}

static struct bpv_recording *open_next(struct collector *collector, char *const **names,
				       GError **error)
{
	const char *name = **names;
	g_autoptr(bpv_recording) recording = NULL;
	enum bpv_unit unit;

	if (collector->pipes &&
	    g_hash_table_steal_extended(collector->pipes, *names, NULL, (void **)&recording)) {
		*names += collector->read->continuous ? g_strv_length((char **)*names) : 1;
		return bpv_recording_rewind(recording, error) ? g_steal_pointer(&recording) : NULL;
	}
	recording = bpv_recording_open(names, collector->read, error);
	if (!recording)
		return NULL;
	if (bpv_recording_signal(recording)->live && !collector->read->duration_s) {
		(void)bpv_fail(error, "%s: an ADC has no end; give --duration", name);
		return NULL;
	}
	unit = bpv_recording_signal(recording)->unit;
	if (!collector->first_name) {
		collector->first_name = name;
		collector->unit = unit;
	}
	if (unit == collector->unit)
		return g_steal_pointer(&recording);
	(void)bpv_fail(error, "%s: its unit is '%s', but that of %s is '%s'", name,
		       bpv_unit_name(unit), collector->first_name, bpv_unit_name(collector->unit));
	return NULL;
}

static bool keep(struct collector *collector, struct bpv_boot *boot, GError **error)
{
	GPtrArray *boots = collector->collection->boots;

	g_ptr_array_add(boots, boot);
	if (boots->len > MAX_BOOTS)
		return bpv_fail(error, "%s: more than %d boots", boot->name, MAX_BOOTS);
	if (collector->factor > 1)
		bpv_boot_average(boot, collector->factor);
	collector->samples += boot->count;
	if (collector->samples > MAX_SAMPLES) {
		for (size_t i = 0; i < boots->len; i++)
			bpv_boot_average(boots->pdata[i], 2);
		collector->factor *= 2;
		collector->samples /= 2;
	}
	return true;
}

static bool note_onset(const struct bpv_boot *onset, void *onsets)
{
	return g_hash_table_add(onsets, (void *)onset);
}

/* Lists the recordings in @names that gave no boot. */
static void list_empty(struct collector *collector, char *const *names)
{
	struct bpv_collection *collection = collector->collection;
	g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < collection->boots->len; i++)
		g_hash_table_add(used, ((struct bpv_boot *)collection->boots->pdata[i])->name);
	for (; *names && !collector->read->continuous; names++)
		if (!g_hash_table_contains(used, *names))
			g_ptr_array_add(collection->empty, g_strdup(*names));
	if (*names && !collection->boots->len)
		g_ptr_array_add(collection->empty, g_strdup(*names));
}

static bool cut_all(struct collector *collector, char *const *all, GError **error)
{
	g_autoptr(GHashTable) onsets = g_hash_table_new(NULL, NULL);
	struct bpv_collection *collection = collector->collection;

	for (char *const *names = all; *names;) {
		g_autoptr(bpv_recording) recording = open_next(collector, &names, error);
		g_autoptr(bpv_extractor) extractor = NULL;
		struct bpv_boot *boot;

		if (!recording)
			return false;
		extractor = bpv_extractor_new(recording, &collection->extraction);
		bpv_extractor_find_warm(extractor, collector->opening);
		bpv_extractor_ignore_blind_gaps(extractor);
		if (collector->from_reset)
			bpv_extractor_start_warm(extractor);
		else
			bpv_extractor_find_onset(extractor, note_onset, onsets);
		do {
			if (!bpv_extractor_next(extractor, &boot, error) ||
			    (boot && !keep(collector, boot, error)))
				return false;
		} while (boot);
	}
	bpv_drop_unlike_onsets(collection->boots, onsets, &collection->extraction);
	list_empty(collector, all);
	return true;
}

static bool survey_all(struct collector *collector, struct bpv_survey *survey, char *const *names,
		       GError **error)
{
	while (*names) {
		char *const *place = names;
		g_autoptr(bpv_recording) recording = open_next(collector, &names, error);

		if (!recording || !bpv_survey_add(survey, recording, error))
			return false;
		if (!bpv_recording_can_reopen(recording))
			g_hash_table_insert(collector->pipes, (void *)place,
					    g_steal_pointer(&recording));
	}
	return true;
}

bool bpv_collect(char *const *names, const struct bpv_read_options *read,
		 const struct bpv_extract_options *options, struct bpv_collection *collection,
		 GError **error)
{
	g_autoptr(GHashTable) pipes =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)bpv_recording_free);
	g_autoptr(bpv_survey) survey = bpv_survey_new(options);
	struct bpv_extraction *extraction = &collection->extraction;
	g_autoptr(GError) cause = NULL;
	struct collector collector;
	bool found;

	start(&collector, collection, read);
	collector.pipes = pipes;
	if (!survey_all(&collector, survey, names, error))
		return false;
	found = bpv_survey_finish(survey, extraction, &cause);
	found |= bpv_survey_assume_onsets(survey, extraction);
	if (found && !cut_all(&collector, names, error))
		return false;
	if (collection->boots->len)
		return true;
	if (cause)
		return bpv_fail(error, "no boot found: %s", cause->message);
	return bpv_fail(error, "no boot found: the level never passes %.4g from off",
			extraction->threshold);
}

bool bpv_collect_with(char *const *names, const struct bpv_read_options *read,
		      const struct bpv_extraction *extraction, const struct bpv_opening *opening,
		      struct bpv_collection *collection, GError **error)
{
	struct collector collector;

	start(&collector, collection, read);
	collector.opening = opening;
	collection->extraction = *extraction;
	return cut_all(&collector, names, error);
}

bool bpv_collect_resets(char *const *names, const struct bpv_read_options *read,
			const struct bpv_extraction *extraction, struct bpv_collection *collection,
			GError **error)
{
	struct collector collector;

	start(&collector, collection, read);
	collector.from_reset = true;
	collection->extraction = *extraction;
	return cut_all(&collector, names, error);
}

void bpv_collection_clear(struct bpv_collection *collection)
{
	g_clear_pointer(&collection->boots, g_ptr_array_unref);
	g_clear_pointer(&collection->empty, g_ptr_array_unref);
}
