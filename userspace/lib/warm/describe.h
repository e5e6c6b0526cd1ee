/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds the steps that good boots share, and how exactly the stages between them repeat. */
#ifndef BPV_WARM_DESCRIBE_H
#define BPV_WARM_DESCRIBE_H

#include "warm/steps.h"

/* More boots would add little but time. */
#define BPV_OPENING_BOOTS 16

/*
 * Sets and weighs the stages of @opening from the @steps of @count boots, each from its edge.
 * The first boot may go on beyond the others, to show what else the device does.
 */
void bpv_describe_stages(const struct bpv_steps *steps, size_t count, struct bpv_opening *opening);

#endif
