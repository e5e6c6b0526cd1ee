// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/palette.h"

#include "core/stats.h"

#define MAX_LEVELS (1u << 16)
#define LEAST_USES 4 /* of a level, on average */
#define GOLDEN_RATIO 0x9e3779b1u
#define SIGN (1u << 31)

/* Open addressing, at most half full: GHashTable would take longer than all the rest of packing. */
struct table {
	unsigned int order;
	struct slot {
		uint32_t bits;
		uint32_t place; /* 0 if it is free, else 1 + the rank */
	} * slots;
};

static struct slot *find(const struct table *table, uint32_t bits)
{
	uint32_t at = bits * GOLDEN_RATIO >> (32 - table->order);

	while (table->slots[at].place && table->slots[at].bits != bits)
		at = (at + 1) & ((1u << table->order) - 1);
	return &table->slots[at];
}

/* Sorts as the floats do, and has a place for each NaN too. */
static uint32_t sort_key(const uint32_t *bits)
{
	return *bits & SIGN ? ~*bits : *bits | SIGN;
}

static int compare(const void *a, const void *b)
{
	return BPV_COMPARE(sort_key(a), sort_key(b));
}

GArray *bpv_palette_encode(uint32_t *words, size_t count)
{
	size_t most = MIN(count / LEAST_USES, MAX_LEVELS);
	unsigned int order = g_bit_storage(most) + 1;
	g_autofree struct slot *slots = g_new0(struct slot, 1u << order);
	struct table table = { order, slots };
	GArray *palette = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (size_t i = 0; i < count; i++) {
		struct slot *slot = find(&table, words[i]);

		if (slot->place)
			continue;
		if (palette->len == most)
			return g_array_set_size(palette, 0);
		*slot = (struct slot){ words[i], 1 };
		g_array_append_val(palette, words[i]);
	}
	g_array_sort(palette, compare);
	for (uint32_t rank = 0; rank < palette->len; rank++)
		find(&table, g_array_index(palette, uint32_t, rank))->place = rank + 1;
	for (size_t i = 0; i < count; i++)
		words[i] = find(&table, words[i])->place - 1;
	return palette;
}

bool bpv_palette_decode(uint32_t *words, size_t count, const uint32_t *palette, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		if (words[i] >= size)
			return false;
		words[i] = palette[words[i]];
	}
	return true;
}
