// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv-bench: times parts of libbpv on samples in memory, and prints the least of several runs. */
#include <err.h>
#include <math.h>
#include <stdlib.h>

#include <sndfile.h>

#include "core/vector.h"
#include "capture/edge.h"
#include "extract/collect.h"
#include "model/train.h"
#include "model/judge.h"
#include "detect/warm/matcher.h"

#define EXIT_ERROR 2
/* As in timing.py. */
#define LEAST_RUNS 3
#define LEAST_TOTAL_S 1.0
/* As the extractor gives them to the edge code. */
#define SLICE 2048
#define CACHE_LINE_BYTES 64

static const char usage[] = "usage: bpv-bench edge WAV SAMPLES THRESHOLD\n"
			    "       bpv-bench train LENGTH POINTS RECORDING...\n"
			    "       bpv-bench judge MODEL RECORDING...\n"
			    "       bpv-bench match MODEL RECORDING";

/* @work returns what it found, so that the caller can check it against the peer. */
static void report(size_t (*work)(const void *data), const void *data, size_t items)
{
	double least_s = INFINITY, total_s = 0;
	g_autoptr(json_t) line = NULL;
	size_t found = 0;

	for (int run = 0; run < LEAST_RUNS || total_s < LEAST_TOTAL_S; run++) {
		int64_t start_us = g_get_monotonic_time();
		double seconds;

		found = work(data);
		seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
		least_s = MIN(least_s, seconds);
		total_s += seconds;
	}
	line = json_pack("{sf sI}", "seconds", least_s / (double)items, "found", (json_int_t)found);
	bpv_json_print(line);
}

struct codes {
	int16_t *samples;
	size_t count;
	uint32_t span;
	int32_t threshold;
};

static BPV_VECTORIZED void widen(int32_t *restrict to, const int16_t *restrict from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
}

static size_t count_edges(const void *data)
{
	const struct codes *codes = data;
	g_autofree uint8_t *history = g_malloc(codes->span);
	enum bpv_edge_event event;
	struct bpv_edge edge;
	size_t rises = 0;

	bpv_edge_init(&edge, history, codes->span);
	bpv_edge_set_levels(&edge, codes->threshold, codes->threshold, false);
	for (size_t first = 0; first < codes->count; first += SLICE) {
		size_t count = MIN(SLICE, codes->count - first);
		_Alignas(CACHE_LINE_BYTES) int32_t slice[SLICE];

		widen(slice, &codes->samples[first], count);
		for (size_t i = 0; i < count;) {
			i += bpv_edge_scan(&edge, &slice[i], count - i, &event);
			rises += event == BPV_EDGE_RISE;
		}
	}
	return rises;
}

static void bench_edge(const char *path, size_t count, double threshold)
{
	g_autofree int16_t *samples = g_new(int16_t, count);
	struct codes codes = { samples, count, 0, (int32_t)(threshold * -INT16_MIN) };
	SF_INFO info = {};
	SNDFILE *file = sf_open(path, SFM_READ, &info);

	if (!file || sf_read_short(file, samples, (sf_count_t)count) != (sf_count_t)count)
		errx(EXIT_ERROR, "%s: cannot read %zu samples", path, count);
	sf_close(file);
	codes.span = bpv_edge_span(info.samplerate);
	report(count_edges, &codes, 1);
}

struct training_set {
	struct bpv_example *examples;
	size_t count;
	struct bpv_train_options options;
};

static size_t count_points(const void *data)
{
	const struct training_set *set = data;
	g_auto(bpv_training) training = {};
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_model) model =
		bpv_train(set->examples, set->count, &set->options, &training, &error);

	if (!model)
		errx(EXIT_ERROR, "%s", error->message);
	return model->points;
}

static void bench_train(double length_s, double points, char **names)
{
	struct bpv_extract_options extract = { NAN, length_s * (1 + BPV_SLACK) };
	g_autofree struct bpv_example *examples = NULL;
	g_auto(bpv_collection) good = {};
	g_autoptr(GError) error = NULL;
	struct training_set set = { .options = { .length_s = length_s,
						 .resolution_s = length_s / points } };

	if (!bpv_collect(names, &(struct bpv_read_options){}, &extract, &good, &error))
		errx(EXIT_ERROR, "%s", error->message);
	set.count = good.boots->len;
	set.examples = examples = g_new0(struct bpv_example, set.count);
	set.options.extraction = good.extraction;
	for (size_t i = 0; i < set.count; i++)
		examples[i].boot = good.boots->pdata[i];
	report(count_points, &set, 1);
}

struct trial {
	const struct bpv_model *model;
	const GPtrArray *boots;
};

static size_t count_judged(const void *data)
{
	const struct trial *trial = data;
	size_t judged = 0;

	for (size_t i = 0; i < trial->boots->len; i++) {
		struct bpv_verdict verdict;

		bpv_judge(trial->model, trial->boots->pdata[i], &verdict);
		judged += verdict.result != BPV_INCONCLUSIVE;
	}
	return judged;
}

static size_t count_matches(const void *data)
{
	const struct trial *trial = data;
	const struct bpv_boot *stream = trial->boots->pdata[0];
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(trial->model->opening, stream->rate_hz);
	struct bpv_match match;
	size_t matches = 0;

	if (!matcher)
		errx(EXIT_ERROR, "the model cannot find warm reboots in %s", stream->name);
	for (size_t i = 0; i < stream->count;) {
		i += bpv_matcher_feed(matcher, &stream->samples[i], stream->count - i, &match);
		matches += match.found;
	}
	return matches;
}

/* Times judging for each boot, or matching for each second that follows the first edge. */
static void bench_model(const char *path, char **names, bool judge)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_model) model = bpv_model_load(path, &error);
	g_auto(bpv_collection) boots = {};
	struct bpv_extraction extraction;
	struct trial trial = { .model = model };

	if (!model)
		errx(EXIT_ERROR, "%s", error->message);
	extraction = model->extraction;
	if (!judge)
		extraction.window_s = BPV_MAX_WINDOW_S;
	if (!bpv_collect_with(names, &(struct bpv_read_options){}, &extraction, NULL, &boots,
			      &error))
		errx(EXIT_ERROR, "%s", error->message);
	if (!boots.boots->len)
		errx(EXIT_ERROR, "the recordings hold no boot");
	trial.boots = boots.boots;
	if (judge)
		report(count_judged, &trial, boots.boots->len);
	else
		report(count_matches, &trial, (size_t)bpv_boot_length_s(boots.boots->pdata[0]));
}

int main(int argc, char **argv)
{
	const char *work = argc > 3 ? argv[1] : "";

	if (g_str_equal(work, "edge") && argc == 5)
		bench_edge(argv[2], strtoul(argv[3], NULL, 10), strtod(argv[4], NULL));
	else if (g_str_equal(work, "train") && argc > 4)
		bench_train(strtod(argv[2], NULL), strtod(argv[3], NULL), &argv[4]);
	else if (g_str_equal(work, "judge") || g_str_equal(work, "match"))
		bench_model(argv[2], &argv[3], g_str_equal(work, "judge"));
	else
		errx(EXIT_ERROR, "%s", usage);
	return 0;
}
