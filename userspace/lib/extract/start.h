/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * False starts: a contact that bounces, or a pulse by which Power over Ethernet classifies a
 * device. They belong to the boot that follows them, whose edge is the last rise.
 */
#ifndef BPV_EXTRACT_START_H
#define BPV_EXTRACT_START_H

#include "core/boot.h"

/* The window that one rise opened. */
struct bpv_power_on {
	double rise_s, length_s;
	bool open, power_lost;
};

enum bpv_start {
	BPV_START_BOOT,
	BPV_START_FALSE,
	BPV_START_UNDECIDED, /* ask again later */
};

/*
 * What the first of @count power-ons is, given all that came after it until @now_s. A short one is
 * false only if a far longer one follows at once, so a boot loop never is.
 */
enum bpv_start bpv_classify_start(const struct bpv_power_on *ons, size_t count, double now_s);

/* Whether an open window of @length_s may yet prove false, and so must raise no early alarm. */
bool bpv_start_may_be_false(double length_s, const struct bpv_extraction *extraction);

/* Moves a cold @boot's edge past breaks in the power that were too short to end its window. */
void bpv_skip_bounce(struct bpv_boot *boot, const struct bpv_extraction *extraction);

/* Drops what comes before the rise of an onset: so few samples would give a wrong off level. */
void bpv_cut_to_first_rise(struct bpv_boot *boot, const struct bpv_extraction *extraction);

#endif
