// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "model/evaluate.h"

#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/stats.h"
#include "model/judge.h"

const struct bpv_protocol bpv_protocols[BPV_PROTOCOLS] = {
	{ "consecutive", .training_boots = 10, .least_tests = 20, .most_tests = 50, .repeats = 50,
	  .consecutive = true },
	{ "few", .training_boots = 5, .least_tests = 50, .most_tests = 50, .repeats = 30 },
};

struct tally {
	size_t judged, flagged;
};

/* Each repeat writes only its own places. */
struct run {
	const struct bpv_protocol *protocol;
	const struct bpv_labelled *boots;
	const struct bpv_train_options *options;
	float *f1;
	char **refusals;
	struct tally *tallies; /* for each repeat: the kinds of changed boots, then the good ones */
};

static size_t count_changed(const struct bpv_labelled *boots)
{
	size_t count = 0;

	for (size_t kind = 0; kind < boots->kinds; kind++)
		count += boots->changed[kind]->len;
	return count;
}

bool bpv_protocol_fit(struct bpv_protocol *protocol, const struct bpv_labelled *boots,
		      GError **error)
{
	size_t good = boots->good->len, tests;

	if (good <= BPV_MIN_TRAINING_BOOTS)
		return bpv_fail(error, "evaluation needs at least %d good boots, and has %zu",
				BPV_MIN_TRAINING_BOOTS + 1, good);
	/* Of a few boots, a quarter is kept for testing. */
	protocol->training_boots =
		CLAMP(good * 3 / 4, BPV_MIN_TRAINING_BOOTS, protocol->training_boots);
	tests = MIN(good - protocol->training_boots, count_changed(boots));
	protocol->least_tests = MIN(protocol->least_tests, tests);
	protocol->most_tests = MIN(protocol->most_tests, tests);
	return true;
}

/* Moves a random choice of @chosen among the @count @indices to the front. */
static void choose(GRand *random, size_t *indices, size_t count, size_t chosen)
{
	for (size_t i = 0; i < chosen; i++) {
		size_t other = g_rand_int_range(random, i, count), index = indices[other];

		indices[other] = indices[i];
		indices[i] = index;
	}
}

/* A new array of the indices below @count, from @first and round to the one before it. */
static size_t *rotation(size_t count, size_t first)
{
	size_t *indices = g_new0(size_t, count);

	for (size_t i = 0; i < count; i++)
		indices[i] = (first + i) % count;
	return indices;
}

static int compare_indices(const void *left, const void *right)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;

	return (a > b) - (a < b);
}

/* The training boots in order, then the good test boots. */
static size_t *pick_good(const struct run *run, GRand *random, size_t tests)
{
	size_t count = run->boots->good->len, training = run->protocol->training_boots;
	size_t *indices = rotation(count, g_rand_int_range(random, 0, count - training + 1));

	if (!run->protocol->consecutive) {
		choose(random, indices, count, training);
		qsort(indices, training, sizeof(*indices), compare_indices);
	}
	choose(random, indices + training, count - training, tests);
	return indices;
}

static size_t *pick_changed(const struct run *run, GRand *random, size_t tests)
{
	size_t count = count_changed(run->boots);
	/* A run may wrap round, or the first and last boots would seldom be tested. */
	size_t *indices = rotation(count, g_rand_int_range(random, 0, count));

	if (!run->protocol->consecutive)
		choose(random, indices, count, tests);
	return indices;
}

static struct bpv_model *train(const struct run *run, const size_t *good, uint32_t seed,
			       GError **error)
{
	size_t count = run->protocol->training_boots;
	g_autofree struct bpv_example *examples = g_new0(struct bpv_example, count);
	struct bpv_train_options options = *run->options;
	g_auto(bpv_training) training = { 0 };

	options.seed = seed;
	options.coarse = true; /* a weak model is to be measured, not refused */
	for (size_t i = 0; i < count; i++)
		examples[i].boot = run->boots->good->pdata[good[i]];
	return bpv_train(examples, count, &options, &training, error);
}

static bool judge(const struct bpv_model *model, const struct bpv_boot *boot, bool good,
		  struct tally *tally)
{
	struct bpv_verdict verdict;
	bool flagged;

	bpv_judge(model, boot, &verdict);
	flagged = good ? verdict.result != BPV_NOMINAL : verdict.result == BPV_ANOMALOUS;
	tally->judged++;
	tally->flagged += flagged;
	return flagged;
}

static void run_repeat(gpointer number, gpointer data)
{
	const struct run *run = data;
	const struct bpv_protocol *protocol = run->protocol;
	const struct bpv_labelled *boots = run->boots;
	size_t repeat = GPOINTER_TO_SIZE(number) - 1, caught = 0, alarms = 0;
	struct tally *tallies = run->tallies + repeat * (boots->kinds + 1);
	g_autoptr(GRand) random =
		g_rand_new_with_seed_array((guint32[]){ run->options->seed, repeat }, 2);
	size_t tests = g_rand_int_range(random, protocol->least_tests, protocol->most_tests + 1);
	g_autofree size_t *good = pick_good(run, random, tests);
	g_autofree size_t *changed = pick_changed(run, random, tests);
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_model) model = train(run, good, g_rand_int(random), &error);

	if (!model) {
		run->f1[repeat] = NAN;
		run->refusals[repeat] = g_strdup(error->message);
		return;
	}
	for (size_t i = 0; i < tests; i++) {
		size_t index = changed[i], kind = 0;

		while (index >= boots->changed[kind]->len)
			index -= boots->changed[kind++]->len;
		caught += judge(model, boots->changed[kind]->pdata[index], false, &tallies[kind]);
		alarms += judge(model, boots->good->pdata[good[protocol->training_boots + i]], true,
				&tallies[boots->kinds]);
	}
	run->f1[repeat] = 2.0 * caught / (caught + alarms + tests);
}

static double flagged_share(const struct run *run, size_t kind)
{
	struct tally sum = { 0 };

	for (size_t repeat = 0; repeat < run->protocol->repeats; repeat++) {
		const struct tally *tally = &run->tallies[repeat * (run->boots->kinds + 1) + kind];

		sum.judged += tally->judged;
		sum.flagged += tally->flagged;
	}
	return sum.judged ? (double)sum.flagged / sum.judged : NAN;
}

void bpv_evaluate(const struct bpv_protocol *protocol, const struct bpv_labelled *boots,
		  const struct bpv_train_options *options, struct bpv_evaluation *evaluation)
{
	size_t repeats = protocol->repeats;
	g_autofree struct tally *tallies = g_new0(struct tally, repeats * (boots->kinds + 1));
	g_autofree char **refusals = g_new0(char *, repeats);
	g_autofree float *f1 = g_new(float, repeats);
	struct run run = { protocol, boots, options, f1, refusals, tallies };
	GThreadPool *pool = bpv_pool_new(run_repeat, &run, protocol->repeats);

	/* A pool takes no NULL, so the numbers start at 1. */
	for (size_t number = 1; number <= repeats; number++)
		g_thread_pool_push(pool, GSIZE_TO_POINTER(number), NULL);
	g_thread_pool_free(pool, FALSE, TRUE);

	*evaluation = (struct bpv_evaluation){
		.f1 = bpv_mean(f1, repeats),
		.f1_deviation = bpv_deviation(f1, repeats),
		.false_alarms = flagged_share(&run, boots->kinds),
		.caught = g_new(double, boots->kinds),
	};
	for (size_t kind = 0; kind < boots->kinds; kind++)
		evaluation->caught[kind] = flagged_share(&run, kind);
	for (size_t repeat = 0; repeat < repeats; repeat++) {
		if (refusals[repeat] && !evaluation->refused++)
			evaluation->refusal = g_steal_pointer(&refusals[repeat]);
		g_free(refusals[repeat]);
	}
}

void bpv_evaluation_clear(struct bpv_evaluation *evaluation)
{
	g_free(evaluation->caught);
	g_free(evaluation->refusal);
}
