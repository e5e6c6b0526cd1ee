/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How a device's boots are to be cut from its stream. */
#ifndef BPVD_DEVICE_CAPTURE_H
#define BPVD_DEVICE_CAPTURE_H

#include "device/state.h"

/* A device that draws more than this share of its usual level may be idle rather than off. */
#define BPVD_SURELY_OFF_SHARE 0.1
/* Another threshold moves an edge along its ramp. What is further off is another rise. */
#define BPVD_SAME_EDGE_S 0.25

/* The window is always set. False if the threshold is yet to be found. */
bool bpvd_extraction(const struct bpvd_state *state, struct bpv_extraction *extraction);

/* Whether a source would cut boots in the same way for both. */
bool bpvd_same_capture(const struct bpvd_state *one, const struct bpvd_state *other);

/* What finds the device's warm reboots, or NULL. It lives until the source's next update. */
const struct bpv_opening *bpvd_opening(const struct bpvd_state *state);

/* The level that the device is known to have when it is off, or NaN. */
double bpvd_off_level(const struct bpvd_state *state);

/* Whether @level shows that what was taken for off was not: the device can draw far less. */
bool bpvd_is_below_off(const struct bpvd_state *state, double level);

/* Whether there is no threshold, or only one that bpvd found and no model has confirmed. */
bool bpvd_seeks_threshold(const struct bpvd_state *state);

/* Whether a rise with these levels is the first, or so large that the earlier were no boots. */
bool bpvd_wants_threshold(const struct bpvd_state *state, double threshold, double off_level);

/* As in bpvd_extraction(), which need not have a threshold. */
struct bpv_reduction bpvd_reduction(const struct bpvd_state *state);

/* Whether the signal may yet prove to be mains or bursts, or not to be. */
bool bpvd_seeks_reduction(const struct bpvd_state *state);

/* Whether a rise needs another reduction, or none, and is large enough to overrule the earlier. */
bool bpvd_wants_reduction(const struct bpvd_state *state, const struct bpv_extraction *extraction,
			  double off_level);

/* Whether only a threshold that has since been given up would find @boot. */
bool bpvd_is_outdated(const struct bpvd_state *state, const struct bpv_boot *boot);

/* The index at which @samples first rise, as the kernel dates it, or -1. */
ssize_t bpvd_find_edge(const float *samples, size_t count, double rate_hz,
		       const struct bpv_extraction *extraction);

#endif
