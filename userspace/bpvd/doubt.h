/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A level far from zero may be that of a device that is off beside a standing load, or of one that
 * idles. Rises from it are candidates. They are boots only if the operator says so, or if the first
 * ones all stay up and share a course. That is asked once: load steps would pass in the end.
 */
#ifndef BPVD_DOUBT_H
#define BPVD_DOUBT_H

#include "lesson.h"

/* A device that draws more than this share of its usual level may be idle rather than off. */
#define BPVD_SURELY_OFF_SHARE 0.1

/* Whether there have been candidates, and nothing has settled them. */
bool bpvd_is_in_doubt(const struct bpvd_device *device);

bool bpvd_is_candidate(const struct bpvd_device *device, const struct bpv_boot *boot);

/* Whether @boot is one candidate too many to store. A busy device makes thousands a day. */
bool bpvd_skip_candidate(struct bpvd_device *device, const struct bpv_boot *boot);

/* Whether the lesson's examples are alike. A detector would fit wide limits to any. */
bool bpvd_share_a_course(const struct bpvd_device *device, const struct bpvd_lesson *lesson);

#endif
