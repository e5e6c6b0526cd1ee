/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Finds where the median of 50 ms of samples passes a threshold. bpv.ko and libbpv share this.
 *
 * A median is beyond a level when more than half of the samples are, so nothing is sorted. Each
 * sample that contradicts the present state is a vote, and a majority in the span changes it.
 */
#ifndef BPV_EDGE_H
#define BPV_EDGE_H

#include "portable.h"

#define BPV_EDGE_SPANS_PER_S 20
#define BPV_EDGE_MIN_SPAN 3
/* A device could go off and on again within a longer gap. */
#define BPV_EDGE_BLIND_MS 250

enum bpv_edge_state {
	BPV_EDGE_UNKNOWN, /* for up to a span after a restart */
	BPV_EDGE_OFF,
	BPV_EDGE_ON,
};

enum bpv_edge_event {
	BPV_EDGE_NONE,
	BPV_EDGE_RISE, /* from off to on: a boot */
	BPV_EDGE_DROP, /* from on to off */
	BPV_EDGE_FOUND_ON, /* the first state after a restart: no boot was seen */
	BPV_EDGE_FOUND_OFF,
};

/* Only @state is for callers to read. */
struct bpv_edge {
	int32_t flip; /* all ones if lower samples vote: it reverses their order */
	int32_t limit; /* a flipped sample above this is a vote */
	uint32_t votes; /* the sum of @history */
	uint32_t unsettled; /* samples left until an unknown state counts as on */
	uint32_t span;
	uint32_t next; /* the oldest entry in @history */
	uint8_t *history;
	enum bpv_edge_state state;
	int32_t threshold, rearm;
	bool inverted;
};

/* The samples in 50 ms, as an odd number so that there is no tie. Round @rate_hz to nearest. */
static inline uint32_t bpv_edge_span(uint32_t rate_hz)
{
	uint32_t span = rate_hz / BPV_EDGE_SPANS_PER_S;

	return span < BPV_EDGE_MIN_SPAN ? BPV_EDGE_MIN_SPAN : span | 1;
}

/* @history is @span bytes that the caller owns. Nothing is on until the levels are set. */
void bpv_edge_init(struct bpv_edge *edge, uint8_t *history, uint32_t span);

/*
 * The device is on when the median is above @threshold, and off when it is at or below @rearm.
 * If @inverted: below, and at or above. A change restarts, so that it cannot look like a boot.
 */
void bpv_edge_set_levels(struct bpv_edge *edge, int32_t threshold, int32_t rearm, bool inverted);

/* Forgets the state, as is needed after a gap. */
void bpv_edge_restart(struct bpv_edge *edge);

/* A rise or a drop dates from this many samples before the one that reported it. */
static inline uint32_t bpv_edge_delay(const struct bpv_edge *edge)
{
	return edge->span / 2;
}

/* The part of bpv_edge_step() that a steady signal never reaches. */
enum bpv_edge_event bpv_edge_vote(struct bpv_edge *edge, bool vote);

static inline enum bpv_edge_event bpv_edge_step(struct bpv_edge *edge, int32_t sample)
{
	bool vote = (sample ^ edge->flip) > edge->limit;

	/* A history without votes looks the same from every position. */
	if (!(vote | edge->votes | edge->unsettled))
		return BPV_EDGE_NONE;
	return bpv_edge_vote(edge, vote);
}

/* Steps through @samples until one reports an @event. Returns how many it took, with that one. */
size_t bpv_edge_scan(struct bpv_edge *edge, const int32_t *samples, size_t count,
		     enum bpv_edge_event *event);

#endif
