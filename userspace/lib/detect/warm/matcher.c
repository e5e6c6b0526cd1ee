// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Nothing tells where a warm boot joins a cold one, or where the boot ROM ends. So each step in
 * the stream starts a chain at each early step of the opening that is as high, and the first chain
 * with enough evidence is the match. Between steps, the cost is a few additions a bin.
 */
#include "detect/warm/matcher.h"

#include <math.h>

#include "detect/warm/chain.h"

/* With more chains than this, the weakest gives way. */
#define MOST_CHAINS 64

/*
 * Alpha spending. The opening's own goal allows for a device that is always busy. One that seldom
 * draws anything like the opening risks far fewer false alerts than it may, so a budget accrues,
 * and is spent on the few chains that reach a mark. Each goes on to gain evidence E at most once in
 * e^E, so the false alerts stay within it. Busy or hostile running can use up the budget, but
 * cannot raise the goal. The low mark serves a still device, and the high one a livelier one.
 */
static const double marks[] = { 5, 9 };
#define MARKS G_N_ELEMENTS(marks)

/* The search for one opening. */
struct search {
	const struct bpv_opening *opening;
	struct bpv_steps steps;
	double *last_edge_s; /* the matcher's */
	double surcharge; /* on the goal, for a slow stream */
	struct bpv_chain chains[MOST_CHAINS];
	size_t count;
	double due_s; /* of the first chain that is due */
	double budget[MARKS], accrued_s[MARKS]; /* and until when they were added to */
};

struct bpv_matcher {
	double last_edge_s; /* matched, or told of */
	struct bpv_plateau_search plateau; /* in place of the searches, if there are none */
	size_t count;
	struct search searches[];
};

static bool is_within(const struct bpv_opening *opening, double rate_hz, double bin_periods)
{
	return rate_hz * opening->period_s * bin_periods >= 1;
}

char *bpv_matcher_rate_warning(const struct bpv_opening *opening, double rate_hz)
{
	if (!opening || is_within(opening, rate_hz, bpv_warm.safe_bin_periods))
		return NULL;
	return g_strdup_printf("warm reboots %s at %.6g S/s; the model needs %.6g S/s for them",
			       is_within(opening, rate_hz, bpv_warm.most_bin_periods) ?
				       "may be missed" :
				       "are not found",
			       rate_hz, 1 / opening->period_s);
}

struct bpv_matcher *bpv_matcher_new(const struct bpv_opening *opening, double rate_hz)
{
	struct bpv_matcher *matcher;

	if (!opening || !is_within(opening, rate_hz, bpv_warm.most_bin_periods))
		return NULL;
	matcher = g_malloc0(sizeof(*matcher) + (opening->other ? 2 : 1) * sizeof(struct search));
	matcher->last_edge_s = -INFINITY;
	bpv_plateau_search_init(&matcher->plateau, opening, rate_hz);
	for (; opening && opening->count; opening = opening->other) {
		struct search *search = &matcher->searches[matcher->count++];

		search->opening = opening;
		search->last_edge_s = &matcher->last_edge_s;
		search->surcharge =
			bpv_warm.slowness_evidence * fmax(0, -log(rate_hz * opening->period_s));
		search->due_s = INFINITY;
		search->budget[0] = bpv_warm.first_budget;
		bpv_steps_init(&search->steps, opening, rate_hz, bpv_opening_delay_s(opening));
	}
	return matcher;
}

void bpv_matcher_free(struct bpv_matcher *matcher)
{
	for (size_t i = 0; matcher && i < matcher->count; i++)
		bpv_steps_clear(&matcher->searches[i].steps);
	g_free(matcher);
}

/* Whether this is another boot than the last one, which had an edge or was matched before. */
static bool is_new(const struct search *search, const struct bpv_chain *chain)
{
	const struct bpv_opening *opening = search->opening;
	const struct bpv_steps *steps = &search->steps;
	double on_since_s = steps->on_since ? (double)steps->on_since * steps->bin_s : -INFINITY;
	double since_s = chain->edge_s - MAX(on_since_s, *search->last_edge_s);

	return since_s > opening->quiet_s &&
	       (since_s > opening->length_s ||
		chain->joined_s <= bpv_warm.latest_join_in_boot * opening->length_s);
}

static bool is_remembered(const struct search *search, const struct bpv_chain *chain)
{
	return bpv_steps_now_s(&search->steps) - chain->edge_s <=
	       bpv_opening_delay_s(search->opening);
}

static void report(struct search *search, const struct bpv_chain *chain, struct bpv_match *match)
{
	const struct bpv_opening *opening = search->opening;

	*search->last_edge_s = chain->edge_s;
	*match = (struct bpv_match){
		/* A boot that began before the stream did was not seen. */
		.found = chain->edge_s >= 0,
		.edge_s = chain->edge_s,
		/* The step out of the reset is not a cold boot's. */
		.skipped_s = chain->sure_s + opening->step_width_s + opening->period_s,
		.evidence = chain->peak,
	};
}

static void keep(struct search *search, const struct bpv_chain *chain)
{
	struct bpv_chain *place = search->chains;

	if (search->count < MOST_CHAINS) {
		place += search->count++;
	} else {
		for (size_t i = 1; i < MOST_CHAINS; i++) {
			struct bpv_chain *other = &search->chains[i];

			if (other->evidence - other->handicap < place->evidence - place->handicap)
				place = other;
		}
	}
	*place = *chain;
	search->due_s = MIN(search->due_s, chain->due_s);
}

static double spend_budget(struct search *search, size_t mark)
{
	double now_s = bpv_steps_now_s(&search->steps);
	double accrued = bpv_warm.yearly_budget * (now_s - search->accrued_s[mark]) / BPV_YEAR_S;
	double budget = MIN(search->budget[mark] + accrued, bpv_warm.most_budget);

	search->budget[mark] = (1 - bpv_warm.budget_share) * budget;
	search->accrued_s[mark] = now_s;
	return bpv_warm.budget_share * budget;
}

/* Lowers the goal for each mark that @chain has newly passed. Returns whether it now meets that. */
static bool lower_goal(struct search *search, struct bpv_chain *chain)
{
	bool met = false;

	while (!chain->handicap && chain->marks < MARKS && chain->peak >= marks[chain->marks]) {
		double goal = marks[chain->marks] - log(spend_budget(search, chain->marks)) +
			      search->opening->likeness + search->surcharge;

		chain->marks++;
		chain->goal = MIN(chain->goal, goal);
		met |= chain->peak >= goal;
	}
	return met;
}

static void settle(struct search *search, struct bpv_chain *chain, enum bpv_chain_state state,
		   struct bpv_match *match)
{
	if ((state == BPV_CHAIN_BROKEN && chain->peak < marks[0]) || !is_new(search, chain))
		return;
	if (state == BPV_CHAIN_MATCHED || lower_goal(search, chain)) {
		if (!match->found)
			report(search, chain, match);
	} else if (state == BPV_CHAIN_WAITING) {
		keep(search, chain);
	}
}

static void start_chains(struct search *search, struct bpv_match *match)
{
	const struct bpv_opening *opening = search->opening;
	const struct bpv_step *step = bpv_step(&search->steps, search->steps.count - 1);

	for (size_t i = 0; i < opening->joinable; i++) {
		enum bpv_chain_state state;
		struct bpv_chain chain;

		if (!bpv_chain_may_start(opening, i, step))
			continue;
		state = bpv_chain_start(&chain, &search->steps, i, step->at_s,
					bpv_goal(opening) + search->surcharge);
		settle(search, &chain, state, match);
	}
}

/* The oldest go first: of two chains in one boot, the older shows more of it. */
static void follow_chains(struct search *search, struct bpv_match *match)
{
	double now_s = bpv_steps_now_s(&search->steps);
	size_t count = search->count;

	search->count = 0;
	search->due_s = INFINITY;
	for (size_t i = 0; i < count; i++) {
		struct bpv_chain *chain = &search->chains[i];

		if (chain->due_s > now_s)
			keep(search, chain);
		else if (is_remembered(search, chain))
			settle(search, chain, bpv_chain_follow(chain, &search->steps), match);
	}
}

static size_t feed(struct search *search, const float *samples, size_t count,
		   struct bpv_match *match)
{
	struct bpv_steps *steps = &search->steps;
	size_t taken = 0;

	do {
		uint64_t due =
			search->count ? (uint64_t)(search->due_s / steps->bin_s) + 1 : UINT64_MAX;
		uint64_t steps_before = steps->count;

		/* A gap may have passed that already. */
		due = MAX(due, steps->bins + 1);
		taken += bpv_steps_feed(steps, &samples[taken], count - taken, due);
		if (steps->bins >= due)
			follow_chains(search, match);
		if (steps->count != steps_before)
			start_chains(search, match);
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
		return feed(matcher->searches, samples, count, match);
	/* Two searches go in step, so that neither gets past the other's match. */
	while (taken < count && !match->found) {
		const struct bpv_steps *steps = &matcher->searches->steps;
		size_t bin = MIN(count - taken, steps->per_bin - steps->filled);

		for (size_t i = 0; i < matcher->count; i++)
			feed(&matcher->searches[i], &samples[taken], bin, match);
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
		bpv_steps_skip(&matcher->searches[i].steps, count);
}
