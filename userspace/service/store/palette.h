/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An ADC's samples take few distinct values, and their ranks among those are the ADC's codes in
 * all but name. Ranks pack to a fraction of what the floats' bits do. Nothing is lost.
 */
#ifndef BPV_STORE_PALETTE_H
#define BPV_STORE_PALETTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <glib.h>

/*
 * Replaces the floats' bits in @words with their ranks, and returns a new array of the distinct
 * bits in that order. If there are too many for it to pay, the array is empty and @words unchanged.
 */
GArray *bpv_palette_encode(uint32_t *words, size_t count);

/* The reverse. False if a rank is not in the palette. */
bool bpv_palette_decode(uint32_t *words, size_t count, const uint32_t *palette, size_t size);

#endif
