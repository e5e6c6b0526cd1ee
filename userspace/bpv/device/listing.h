/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Text in columns. Rows may come in several batches, and columns only ever widen. */
#ifndef BPV_DEVICE_LISTING_H
#define BPV_DEVICE_LISTING_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#define BPV_MAX_COLUMNS 8

struct bpv_listing {
	size_t columns;
	size_t widths[BPV_MAX_COLUMNS];
	GString *cells; /* that are not printed yet, each ending in a NUL */
	size_t next_column;
};

/* @heading has commas between its titles. */
void bpv_listing_init(struct bpv_listing *listing, const char *heading);
void bpv_listing_clear(struct bpv_listing *listing);

typedef struct bpv_listing bpv_listing;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_listing, bpv_listing_clear)

/* Adds the next cell. NULL or "" shows as a dash, and control characters are made harmless. */
void bpv_listing_add(struct bpv_listing *listing, const char *text);
void bpv_listing_addf(struct bpv_listing *listing, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* In the local zone. 0 is none. */
void bpv_listing_add_time(struct bpv_listing *listing, int64_t unix_s);

/* Prints the rows that were added since the last call. */
void bpv_listing_print(struct bpv_listing *listing);

#endif
