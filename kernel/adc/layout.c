// SPDX-License-Identifier: GPL-2.0
#include <linux/bitmap.h>
#include <linux/iio/buffer.h>
#include <linux/slab.h>

#include "layout.h"

static bool is_valid(struct iio_dev *adc, const unsigned long *mask)
{
	return !adc->setup_ops->validate_scan_mask || adc->setup_ops->validate_scan_mask(adc, mask);
}

/* Widens @mask as the core will. */
static bool widen(struct iio_dev *adc, unsigned long *mask)
{
	const unsigned long *available = adc->available_scan_masks;
	unsigned int bits = iio_get_masklength(adc);

	if (!available)
		return is_valid(adc, mask);
	for (; *available; available += BITS_TO_LONGS(bits)) {
		if (bitmap_subset(mask, available, bits)) {
			bitmap_copy(mask, available, bits);
			return is_valid(adc, mask);
		}
	}
	return false;
}

static void add_wanted(const struct bpv_intake *intake, unsigned long *mask)
{
	struct iio_dev *adc = intake->adc;

	for (unsigned int i = 0; i < intake->channel_count; i++)
		__set_bit(intake->channels[i]->scan_index, mask);
	if (!bpv_quirks_of(adc)->whole_scan)
		return;
	for (int i = 0; i < adc->num_channels; i++)
		if (adc->channels[i].scan_index >= 0 && adc->channels[i].type != IIO_TIMESTAMP)
			__set_bit(adc->channels[i].scan_index, mask);
}

static bool choose_mask(const struct bpv_intake *intake, unsigned long *mask)
{
	unsigned int bits = iio_get_masklength(intake->adc);

	for (unsigned int i = 0; i < intake->channel_count; i++)
		if (intake->channels[i]->scan_index < 0 || intake->channels[i]->scan_index >= bits)
			return false;

	add_wanted(intake, mask);
	return widen(intake->adc, mask);
}

static unsigned int storage_bytes(struct iio_dev *adc, unsigned int scan_index)
{
	for (int i = 0; i < adc->num_channels; i++) {
		const struct iio_scan_type *type;

		if (adc->channels[i].scan_index != scan_index)
			continue;
		type = iio_get_current_scan_type(adc, &adc->channels[i]);
		if (!IS_ERR(type) && type->storagebits >= BITS_PER_BYTE)
			return type->storagebits / BITS_PER_BYTE * max_t(u8, type->repeat, 1);
	}
	return 1;
}

static bool has_timestamp(const struct iio_dev *adc)
{
	for (int i = 0; i < adc->num_channels; i++)
		if (adc->channels[i].type == IIO_TIMESTAMP && adc->channels[i].scan_index >= 0)
			return true;
	return false;
}

int bpv_layout_init(struct bpv_layout *layout, const struct bpv_intake *intake)
{
	struct iio_dev *adc = intake->adc;
	unsigned int index, bits = iio_get_masklength(adc);

	layout->mask = bitmap_zalloc(bits, GFP_KERNEL);
	layout->offsets = kcalloc(bits, sizeof(*layout->offsets), GFP_KERNEL);
	layout->spans = kcalloc(bits, sizeof(*layout->spans), GFP_KERNEL);
	if (!layout->mask || !layout->offsets || !layout->spans)
		return -ENOMEM;
	if (!choose_mask(intake, layout->mask))
		return -EOPNOTSUPP;

	for_each_set_bit(index, layout->mask, bits) {
		unsigned int bytes = storage_bytes(adc, index);

		layout->offsets[index] = ALIGN(layout->bytes, bytes);
		layout->bytes = layout->offsets[index] + bytes;
	}
	layout->has_timestamp = has_timestamp(adc);
	return 0;
}

void bpv_layout_free(struct bpv_layout *layout)
{
	bitmap_free(layout->mask);
	kfree(layout->offsets);
	kfree(layout->spans);
}

/*
 * The core never has the union of its buffers' masks validated. Drivers that take one channel at
 * a time then read the lowest.
 */
static bool keeps_channels(struct iio_dev *adc, const unsigned long *mask)
{
	unsigned int bits = iio_get_masklength(adc);

	return is_valid(adc, adc->active_scan_mask) ||
	       find_last_bit(mask, bits) == find_first_bit(adc->active_scan_mask, bits);
}

static void add_span(struct bpv_layout *layout, struct bpv_span span)
{
	struct bpv_span *last = layout->span_count ? &layout->spans[layout->span_count - 1] : NULL;

	if (last && span.from - last->from == span.to - last->to)
		last->bytes = span.to + span.bytes - last->to;
	else
		layout->spans[layout->span_count++] = span;
}

bool bpv_layout_follow(struct bpv_layout *layout, struct iio_dev *adc)
{
	unsigned int index, end = 0;

	layout->span_count = 0;
	for_each_set_bit(index, adc->active_scan_mask, iio_get_masklength(adc)) {
		unsigned int bytes = storage_bytes(adc, index);
		struct bpv_span span = { ALIGN(end, bytes), layout->offsets[index], bytes };

		end = span.from + bytes;
		if (!test_bit(index, layout->mask))
			continue;
		/* Since Linux 6.11 a channel's scan type can change. */
		if (span.to + bytes > layout->bytes || end > adc->scan_bytes)
			return false;
		add_span(layout, span);
	}
	return keeps_channels(adc, layout->mask);
}
