// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Nothing tells where a warm boot joins a cold one, or where the boot ROM ends. So each step in
 * the stream starts a chain at each early step of the opening that is as high, and the first chain
 * with enough evidence is the match.
 */
#include "detect/warm/matcher.h"

#include "detect/warm/chain.h"

/* With more chains than this, the weakest gives way. */
#define MOST_CHAINS 64
/* A stream this much slower than the opening's period is not searched. */
#define MOST_SLOWNESS 4
/* The most that a warm boot may skip, in trusted lengths of a boot ROM. */
#define LATEST_JOIN 1.5

/* The search for one opening. */
struct search {
	const struct bpv_opening *opening;
	struct bpv_bins bins;
	struct bpv_chain chains[MOST_CHAINS];
	size_t count;
	double due_s; /* of the first chain that is due */
};

struct bpv_matcher {
	double last_edge_s; /* matched, or told of */
	struct bpv_match *best; /* in a trial, of the chains whose edge is after @last_edge_s */
	double enough; /* what ends a trial */
	struct bpv_plateau_search plateau; /* in place of the searches, if there are none */
	size_t count;
	struct search searches[];
};

static bool is_within(const struct bpv_opening *opening, double rate_hz, double slowness)
{
	return rate_hz * opening->period_s * slowness >= 1;
}

char *bpv_matcher_rate_warning(const struct bpv_opening *opening, double rate_hz)
{
	if (!opening || is_within(opening, rate_hz, BPV_SAFE_SLOWNESS))
		return NULL;
	return g_strdup_printf("warm reboots %s at %.6g S/s; the model needs %.6g S/s for them",
			       is_within(opening, rate_hz, MOST_SLOWNESS) ? "may be missed" :
									    "are not found",
			       rate_hz, 1 / opening->period_s);
}

struct bpv_matcher *bpv_matcher_new(const struct bpv_opening *opening, double rate_hz)
{
	struct bpv_matcher *matcher;

	if (!opening || !is_within(opening, rate_hz, MOST_SLOWNESS))
		return NULL;
	matcher = g_malloc0(sizeof(*matcher) + (opening->other ? 2 : 1) * sizeof(struct search));
	matcher->last_edge_s = -INFINITY;
	bpv_plateau_search_init(&matcher->plateau, opening, rate_hz);
	for (; opening && opening->count; opening = opening->other) {
		struct search *search = &matcher->searches[matcher->count++];

		search->opening = opening;
		search->due_s = INFINITY;
		bpv_bins_init(&search->bins, opening, rate_hz, bpv_opening_delay_s(opening));
	}
	return matcher;
}

void bpv_matcher_free(struct bpv_matcher *matcher)
{
	for (size_t i = 0; matcher && i < matcher->count; i++)
		bpv_bins_clear(&matcher->searches[i].bins);
	g_free(matcher);
}

/*
 * Whether this is another boot than the last one, which had an edge or was matched before. During
 * a boot it may skip less, since the parts after a delay would look like one that skips.
 */
static bool is_new(const struct bpv_matcher *matcher, const struct search *search,
		   const struct bpv_chain *chain)
{
	const struct bpv_opening *opening = search->opening;
	const struct bpv_bins *bins = &search->bins;
	double on_since_s = bins->on_since ? (double)bins->on_since * bins->bin_s : -INFINITY;
	double since_s = chain->edge_s - MAX(on_since_s, matcher->last_edge_s);

	if (matcher->best)
		return chain->edge_s > matcher->last_edge_s;
	return since_s > opening->quiet_s &&
	       (since_s > opening->length_s || chain->joined_s <= bpv_opening_rom_s(opening) / 2);
}

static void keep(struct search *search, const struct bpv_chain *chain)
{
	struct bpv_chain *place = search->chains;

	if (search->count < MOST_CHAINS) {
		place += search->count++;
	} else {
		for (size_t i = 1; i < MOST_CHAINS; i++) {
			if (search->chains[i].evidence < place->evidence)
				place = &search->chains[i];
		}
	}
	*place = *chain;
	search->due_s = MIN(search->due_s, chain->due_s);
}

static struct bpv_match to_match(const struct bpv_chain *chain)
{
	return (struct bpv_match){
		/* A boot that began before the stream did was not seen. */
		.found = chain->edge_s >= 0,
		.edge_s = chain->edge_s,
		/* The step out of the reset is not a cold boot's. */
		.skipped_s = chain->sure_s + chain->opening->step_width_s,
		.reached_s = chain->reached_s,
		.evidence = chain->score,
	};
}

static void settle(struct bpv_matcher *matcher, struct search *search,
		   const struct bpv_chain *chain, struct bpv_match *match)
{
	if (!is_new(matcher, search, chain) ||
	    chain->joined_s > LATEST_JOIN * bpv_opening_rom_s(chain->opening))
		return;
	if (matcher->best && chain->score > matcher->best->evidence)
		*matcher->best = to_match(chain);
	if (matcher->best) {
		match->found |= chain->score >= matcher->enough;
	} else if (chain->score >= bpv_opening_threshold(chain->opening)) {
		matcher->last_edge_s = chain->edge_s;
		*match = to_match(chain);
		return;
	}
	if (chain->segment)
		keep(search, chain);
}

static void start_chains(struct bpv_matcher *matcher, struct search *search,
			 const struct bpv_step *step, struct bpv_match *match)
{
	const struct bpv_opening *opening = search->opening;
	const struct bpv_segment *segment = opening->segments, *end = segment + opening->count;
	struct bpv_chain chain;

	for (; segment < end && segment->start_s < LATEST_JOIN * bpv_opening_rom_s(opening);
	     segment++) {
		if (bpv_chain_start(&chain, opening, segment, &search->bins, step))
			settle(matcher, search, &chain, match);
	}
}

/* The oldest go first: of two chains in one boot, the older shows more of it. */
static void follow_chains(struct bpv_matcher *matcher, struct search *search,
			  struct bpv_match *match)
{
	double now_s = bpv_bins_now_s(&search->bins);
	size_t count = search->count;

	search->count = 0;
	search->due_s = INFINITY;
	for (size_t i = 0; i < count; i++) {
		struct bpv_chain *chain = &search->chains[i];

		if (chain->due_s > now_s) {
			keep(search, chain);
		} else if (now_s - chain->edge_s <= bpv_opening_delay_s(search->opening)) {
			bpv_chain_follow(chain, &search->bins);
			settle(matcher, search, chain, match);
		}
	}
}

static size_t feed(struct bpv_matcher *matcher, struct search *search, const float *samples,
		   size_t count, struct bpv_match *match)
{
	struct bpv_bins *bins = &search->bins;
	size_t taken = 0;

	do {
		uint64_t due =
			search->count ? (uint64_t)(search->due_s / bins->bin_s) + 1 : UINT64_MAX;
		struct bpv_step step;

		/* A gap may have passed that already. */
		due = MAX(due, bins->count + 1);
		taken += bpv_bins_feed(bins, &samples[taken], count - taken, due, &step);
		if (bins->count >= due)
			follow_chains(matcher, search, match);
		if (step.height)
			start_chains(matcher, search, &step, match);
	} while (taken < count && !match->found);
	return taken;
}

size_t bpv_matcher_feed(struct bpv_matcher *matcher, const float *samples, size_t count,
			struct bpv_match *match)
{
	size_t taken = 0;

	match->found = false;
	if (!matcher->count)
		return bpv_plateau_feed(&matcher->plateau, samples, count, match);
	if (matcher->count == 1)
		return feed(matcher, matcher->searches, samples, count, match);
	/* Two searches go in step, so that neither gets past the other's match. */
	while (taken < count && !match->found) {
		const struct bpv_bins *bins = &matcher->searches->bins;
		size_t bin = MIN(count - taken, bins->per_bin - bins->filled);

		for (size_t i = 0; i < matcher->count; i++)
			feed(matcher, &matcher->searches[i], &samples[taken], bin, match);
		taken += bin;
	}
	return taken;
}

void bpv_matcher_edge(struct bpv_matcher *matcher, double edge_s)
{
	matcher->last_edge_s = MAX(matcher->last_edge_s, edge_s);
}

void bpv_matcher_skip(struct bpv_matcher *matcher, uint64_t count)
{
	bpv_plateau_skip(&matcher->plateau, count);
	for (size_t i = 0; i < matcher->count; i++)
		bpv_bins_skip(&matcher->searches[i].bins, count);
}

struct bpv_match bpv_best_match(const struct bpv_opening *opening, const struct bpv_boot *boot,
				double from_s, double enough)
{
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(opening, boot->rate_hz);
	struct bpv_match best = { .evidence = -INFINITY }, match;

	if (!matcher)
		return (struct bpv_match){ .evidence = NAN };
	matcher->last_edge_s = from_s;
	matcher->best = &best;
	matcher->enough = enough;
	/* The device has run for long enough before. */
	matcher->plateau.high = G_MAXUINT32;
	bpv_matcher_feed(matcher, boot->samples + boot->edge, boot->count - boot->edge, &match);
	if (match.found && !matcher->count)
		best = match;
	best.found = match.found;
	return best;
}
