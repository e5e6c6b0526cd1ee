// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "edge.h"

/* Samples taken at once: long enough for vector code, short enough to redo near an event. */
#define BATCH 128

static void enter(struct bpv_edge *edge, enum bpv_edge_state state)
{
	int32_t sign = edge->inverted ? ~0 : 0;

	if (state == BPV_EDGE_OFF) {
		edge->flip = sign;
		edge->limit = edge->threshold ^ sign;
	} else {
		/* Reaching @rearm is enough, unless that would take in every sample. */
		edge->flip = ~sign;
		edge->limit = edge->rearm ^ ~sign;
		edge->limit -= edge->limit != ~INT32_MAX;
	}
	edge->state = state;
	edge->unsettled = state == BPV_EDGE_UNKNOWN ? edge->span : 0;
	edge->votes = 0;
	memset(edge->history, 0, edge->span);
}

void bpv_edge_init(struct bpv_edge *edge, uint8_t *history, uint32_t span)
{
	memset(edge, 0, sizeof(*edge));
	edge->history = history;
	edge->span = span;
	edge->threshold = INT32_MAX;
	edge->rearm = INT32_MAX;
	bpv_edge_restart(edge);
}

void bpv_edge_set_levels(struct bpv_edge *edge, int32_t threshold, int32_t rearm, bool inverted)
{
	if (threshold == edge->threshold && rearm == edge->rearm && inverted == edge->inverted)
		return;
	edge->threshold = threshold;
	edge->rearm = rearm;
	edge->inverted = inverted;
	bpv_edge_restart(edge);
}

void bpv_edge_restart(struct bpv_edge *edge)
{
	enter(edge, BPV_EDGE_UNKNOWN);
}

static void advance(struct bpv_edge *edge, uint32_t count)
{
	edge->next += count;
	if (edge->next == edge->span)
		edge->next = 0;
}

enum bpv_edge_event bpv_edge_vote(struct bpv_edge *edge, bool vote)
{
	enum bpv_edge_state was = edge->state;

	edge->votes += vote - edge->history[edge->next];
	edge->history[edge->next] = vote;
	advance(edge, 1);

	if (edge->votes > edge->span / 2) {
		enter(edge, was == BPV_EDGE_OFF ? BPV_EDGE_ON : BPV_EDGE_OFF);
		if (was == BPV_EDGE_UNKNOWN)
			return BPV_EDGE_FOUND_OFF;
		return was == BPV_EDGE_OFF ? BPV_EDGE_RISE : BPV_EDGE_DROP;
	}
	if (edge->unsettled && !--edge->unsettled) {
		edge->state = BPV_EDGE_ON;
		return BPV_EDGE_FOUND_ON;
	}
	return BPV_EDGE_NONE;
}

/* A loop for each direction saves flipping every sample. */
static inline bool has_vote(const int32_t *samples, size_t count, int32_t flip, int32_t limit)
{
	int32_t bound = limit ^ flip, extreme = bound;

	if (flip)
		for (size_t i = 0; i < count; i++)
			extreme = samples[i] < extreme ? samples[i] : extreme;
	else
		for (size_t i = 0; i < count; i++)
			extreme = samples[i] > extreme ? samples[i] : extreme;
	return extreme != bound;
}

/* How many samples come before the first batch with a vote. */
static BPV_VECTORIZED size_t count_quiet(const int32_t *samples, size_t count, int32_t flip,
					 int32_t limit)
{
	size_t done;

	for (done = 0; count - done >= BATCH; done += BATCH)
		if (has_vote(samples + done, BATCH, flip, limit))
			return done;
	return has_vote(samples + done, count - done, flip, limit) ? done : count;
}

/* Enters @count samples in the history at once, unless they might hold an event. */
static BPV_VECTORIZED bool take_batch(struct bpv_edge *edge, const int32_t *samples, uint32_t count)
{
	uint8_t *history = edge->history + edge->next;
	int32_t flip = edge->flip, limit = edge->limit;
	uint8_t votes[BATCH], fresh = 0, stale = 0;

	for (uint32_t i = 0; i < count; i++) {
		votes[i] = (samples[i] ^ flip) > limit;
		fresh += votes[i];
		stale += history[i];
	}
	if (edge->unsettled || edge->votes + fresh > edge->span / 2)
		return false;
	memcpy(history, votes, count);
	edge->votes += fresh - stale;
	advance(edge, count);
	return true;
}

size_t bpv_edge_scan(struct bpv_edge *edge, const int32_t *samples, size_t count,
		     enum bpv_edge_event *event)
{
	size_t done = 0;

	*event = BPV_EDGE_NONE;
	while (done < count && !*event) {
		size_t batch = edge->span - edge->next;

		if (!edge->votes && !edge->unsettled)
			done += count_quiet(samples + done, count - done, edge->flip, edge->limit);
		if (batch > BATCH)
			batch = BATCH;
		if (batch > count - done)
			batch = count - done;

		if (take_batch(edge, samples + done, batch))
			done += batch;
		else
			while (batch-- && !*event)
				*event = bpv_edge_step(edge, samples[done++]);
	}
	return done;
}
