/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The first half of the time base. A timeline is a source around another one. It gives the same
 * readings, with times that never go back and without marks, and says where they have holes.
 */
#ifndef BPV_SIGNAL_TIMELINE_H
#define BPV_SIGNAL_TIMELINE_H

#include "signal/source.h"

/*
 * Takes over @source, also on failure, and reads it until its pace is found: as little as will do,
 * or else the @whole of it. The timeline's signal has the rate to work at, and a timing that is known.
 */
struct bpv_source *bpv_timeline_open(struct bpv_source *source, bool whole, GError **error);

/* Whether the readings that gave the pace kept to it. Ask before the first read. */
bool bpv_timeline_is_steady(const struct bpv_source *timeline);

#endif
